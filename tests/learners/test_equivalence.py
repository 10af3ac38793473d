"""Native and reference, driven with the same data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import glb_fast
from glb_fast import reference
from glb_fast.environments import Assortments, Duels, FreshArms, MultinomialArms, on_sphere

FAMILIES = ["logistic", "poisson", "gaussian"]
# The true θ is 2 long, so a bound of 1 keeps the projection busy.
TUNINGS = {
    "theorem": {"tuning": "theorem", "norm_bound": 1},
    "paper": {"tuning": "theorem", "norm_bound": 1, "regularization": 5},
    "projected": {"norm_bound": 1},
    "practical": {},
    "known noise": {"dispersion": 2, "step_size": 1.5},
    "implicit": {"step_size": 1},
    "forgetting": {"half_life": 60},
    "quick forgetting": {"half_life": 2, "regularization": 1},
    "certified": {"tuning": "certified", "norm_bound": 2.5},
}


def assert_agree(native, plain, offer):
    for name in "theta", "precision", "radius", "rounds", "alarms":
        assert_allclose(getattr(native, name), getattr(plain, name), rtol=1e-8, atol=1e-8, err_msg=name)
    assert_allclose(native.scores(offer), plain.scores(offer), rtol=1e-8, atol=1e-8)


def play_both(native, plain, environment, rounds, rng):
    for number, (offer, respond) in zip(range(1, rounds + 1), environment.play(rng), strict=False):
        weight = rng.choice([1, 1, 1, 0.5, 0])
        for arguments in respond(native.select(*offer)).updates:
            native.update(*arguments, weight)
            plain.update(*arguments, weight)
        if number < 10 or number % 100 == 0:
            assert_agree(native, plain, offer[0])
    return offer


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("tuning", TUNINGS)
def test_shared(family, tuning, rng):
    options = TUNINGS[tuning]
    native, plain = glb_fast.GLBOMD(5, family, seed=0, **options), reference.GLBOMD(5, family, **options)
    projects = options.get("norm_bound") == 1
    (arms,) = play_both(
        native, plain, FreshArms(20, on_sphere(rng, 5, 2), family), 2500 if projects else 400, rng
    )
    assert_allclose(native.predict(arms), plain.predict(arms), rtol=1e-8)
    assert_allclose(native.interval(arms), plain.interval(arms), rtol=1e-8)
    if projects:
        assert np.linalg.norm(native.theta) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("tuning", ["paper", "projected", "practical", "forgetting", "certified"])
@pytest.mark.filterwarnings("ignore:alarm")
def test_contextual_on_mixed_columns(family, intercept, tuning, rng):
    """Columns with an offset, a constant, one that wakes late, and a rare one."""
    learners = [
        module.ContextualBandit(5, ["a", "b", 3], family, intercept=intercept, **TUNINGS[tuning])
        for module in (glb_fast, reference)
    ]
    for number in range(400):
        context = (
            np.array([rng.normal(), 2 + rng.random(), 1, (number > 50) * rng.normal(), rng.random() < 0.1])
            / 3
        )
        context[0] *= 30 if number == 200 else 1  # an outlier
        arm = learners[0].arms[rng.integers(len(learners[0].arms))]
        reward = float(3 * context[0] > rng.logistic())
        for learner in learners:
            learner.update(context, arm, reward)
            if number == 100:
                learner.add_arm("late")
                learner.remove_arm("b")
        if number < 10 or number % 50 == 0:
            assert_agree(*learners, context)
    assert_allclose(*(learner.predict(context) for learner in learners), rtol=1e-8)
    assert_allclose(*(learner.interval(context) for learner in learners), rtol=1e-8)


@pytest.mark.parametrize("options", [{}, {"half_life": 300}], ids=str)
@pytest.mark.parametrize("constant", [0, 3])
def test_reviving_a_feature(driver, constant, options, rng):
    native, plain = (driver.make(3, module, **options) for module in (glb_fast, reference))
    for turn in range(200):
        x = np.array([constant, 2 + (1500 if turn == 12 else (turn > 12) * rng.normal()), rng.normal()])
        for learner in native, plain:
            driver.update(learner, x, int(x[1] + np.sin(turn) > 2), turn=turn)
    assert_allclose(native.theta, plain.theta, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("tuning", ["paper", "practical", "forgetting", "certified"])
def test_dueling(tuning, rng):
    native, plain = (module.DuelingBandit(5, seed=0, **TUNINGS[tuning]) for module in (glb_fast, reference))
    play_both(native, plain, Duels(on_sphere(rng, (20, 5), 0.5), on_sphere(rng, 5, 2)), 300, rng)
    arms = on_sphere(rng, (30, 5))
    assert (native.query(arms), native.best(arms)) == (plain.query(arms), plain.best(arms))
    assert_allclose(native.predict(arms[:15], arms[15:]), plain.predict(arms[:15], arms[15:]), rtol=1e-8)
    if tuning in ("paper", "certified"):  # the others draw their radius
        assert native.select(arms) == plain.select(arms)


@pytest.mark.parametrize("tuning", ["theorem", "paper", "projected", "practical", "implicit", "forgetting"])
def test_softmax(tuning, rng):
    arms, payoffs = on_sphere(rng, (8, 3)), [0.2, 1, -0.5, 0.6]
    games = {
        "MultinomialBandit": (payoffs, MultinomialArms(arms, on_sphere(rng, (3, 3), 2), payoffs)),
        "AssortmentBandit": (3, Assortments(arms, on_sphere(rng, 3, 2), 3, rng.random(8))),
    }
    for name, (shape, environment) in games.items():
        native, plain = (
            getattr(module, name)(3, shape, seed=0, **TUNINGS[tuning]) for module in (glb_fast, reference)
        )
        play_both(native, plain, environment, 200, rng)
        assert_allclose(native.predict(arms[:3]), plain.predict(arms[:3]), rtol=1e-8)


def learn_both(learners, updates, offer):
    """They must agree through the opening and just after it, and now and then from there on."""
    for number, arguments in enumerate(updates):
        for learner in learners:
            learner.update(*arguments)
        if number < 12 or number % 20 == 0:
            assert_agree(*learners, offer)
    assert_agree(*learners, offer)


def both(name, *arguments, **options):
    return [getattr(module, name)(*arguments, **options) for module in (glb_fast, reference)]


def draw_rewards(family, logits, rng):
    if family == "logistic":
        return (logits > rng.logistic(size=len(logits))).astype(float)
    return rng.poisson(np.exp(logits)).astype(float) if family == "poisson" else rng.normal(logits)


def one_hot(rng):
    """The last column is first met long after the opening."""
    return np.eye(6)[np.append(rng.integers(5, size=270), rng.integers(6, size=30))]


def constant_and_year(rng):
    return np.column_stack([np.ones(300), rng.integers(1990, 2025, 300), rng.normal(size=300)])


def wild_early(rng):
    rows = rng.normal(size=(100, 3))
    rows[2, 1] = -99_999
    return rows


def wild_late(rng):
    """A sentinel that comes back, and a value only just out of reach."""
    rows = rng.normal(size=(200, 3))
    rows[[40, 150], 1], rows[90, 2] = -99_999, 13
    return rows


def moving_column(rng):
    rows = rng.normal(size=(200, 3))
    rows[60:, 1] += 40
    return rows


def favourites(rng):
    """Rows that repeat, and one that is zero."""
    return np.vstack([np.zeros(3), rng.normal(size=(40, 3))])[rng.geometric(0.1, 200) % 41]


@pytest.mark.parametrize(
    "columns", [one_hot, constant_and_year, wild_early, wild_late, moving_column, favourites]
)
@pytest.mark.parametrize("half_life", [None, 150])
def test_raw_columns(driver, columns, half_life, rng):
    rows = columns(rng)
    learners = [driver.make(rows.shape[1], module, half_life=half_life) for module in (glb_fast, reference)]
    for turn, x in enumerate(rows):
        feedback = int(rng.integers(driver.outcomes))
        for learner in learners:
            driver.update(learner, x, feedback, turn=turn)
        if turn < 12 or turn % 20 == 19:
            assert_agree(*learners, driver.offer(rows[-3:]))


@pytest.mark.parametrize("rate", [0.01, 0.99])
@pytest.mark.parametrize("dim", [2, 12])
def test_rare_clicks_and_rare_misses(rate, dim, rng):
    rows, clicks = rng.normal(size=(600, dim)), rng.random(600) < rate
    rows[:, 0] = 1
    learn_both(both("GLBOMD", dim), zip(rows, clicks, strict=True), rows[:3])
    learn_both(both("ContextualBandit", dim, 2), zip(rows, np.arange(600) % 2, clicks, strict=True), rows[0])


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("options", [{}, {"dispersion": 2}])
def test_totals_of_many_trials(family, options, rng):
    rows = rng.normal(size=(60, 6))
    updates = zip(rows, rng.beta(1, 9, 60), rng.integers(1, 500, 60), strict=True)
    learn_both(both("GLBOMD", 6, family, **options), updates, rows[:3])


@pytest.mark.parametrize("family", ["poisson", "gaussian"])
@pytest.mark.parametrize("turns", [[0], [6], [30], [30, 40]], ids=str)
def test_a_wild_reward(family, turns, rng):
    rows = np.column_stack([np.ones(60), rng.normal(size=(60, 2))])
    rewards = draw_rewards(family, rows @ [1, 0.3, 0], rng)
    rewards[turns] = 1000
    learn_both(both("GLBOMD", 3, family), zip(rows, rewards, strict=True), rows[:3])


@pytest.mark.parametrize(("family", "level"), [("poisson", 8), ("gaussian", 1000)])
def test_rewards_of_a_high_level(family, level, rng):
    contexts = rng.normal(size=(100, 2))
    rewards = draw_rewards(family, level + contexts @ [0.3, 0], rng)
    updates = zip(contexts, rng.integers(3, size=100), rewards, strict=True)
    learn_both(both("ContextualBandit", 2, 3, family), updates, contexts[0])


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("change", ["slope", "season"])
def test_a_surprise(family, change, rng):
    contexts = rng.normal(size=(3000, 2))
    later = np.arange(3000) >= 2000
    logits = contexts[:, 0] * (1 - 2 * later) if change == "slope" else 0.8 * later
    rewards = draw_rewards(family, logits, rng)
    learners = both("ContextualBandit", 2, 3, family)
    learn_both(learners, zip(contexts, np.arange(3000) % 3, rewards, strict=True), contexts[0])
    assert learners[0].changes == learners[1].changes > 0


@pytest.mark.parametrize(("scale", "shift"), [(1000, 0), (0.001, 0), (1, 500)])
def test_a_column_that_starts_anew(scale, shift, rng):
    rows = np.c_[np.ones(1500), rng.normal(size=(1500, 2))]
    clicks = rows[:, 1] > rng.logistic(size=1500)
    rows[300:, 1] = scale * rows[300:, 1] + shift
    learners = both("GLBOMD", 3, half_life=1e6)
    for learner in learners:
        learner.update_many(rows, clicks)
    assert learners[0].changes == learners[1].changes == 1
    assert_allclose(*(learner.predict(rows[-9:]) for learner in learners), rtol=1e-4)


def test_wide_contexts(rng):
    """They get a narrower prior."""
    contexts = rng.normal(size=(60, 70)) * np.linspace(1, 3, 60)[:, None]
    updates = zip(contexts, rng.integers(3, size=60), contexts[:, 0] > 0, strict=True)
    learn_both(both("ContextualBandit", 70, 3), updates, contexts[0])


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("options", [{}, {"confidence_scale": 2}, {"regularization": 1}])
def test_neglected_arms(family, options, rng):
    contexts, arms = rng.normal(size=(300, 2)), rng.choice(3, 300, p=[0.97, 0.03, 0])
    rewards = draw_rewards(family, contexts[:, 0] / 2 + (arms == 0) / 4, rng)
    native, _ = learners = both("ContextualBandit", 2, 3, family, **options)
    learn_both(learners, zip(contexts, arms, rewards, strict=True), np.zeros(2))
    width = np.sqrt(np.linalg.inv(native.precision[2])[-1, -1])
    assert native.scores(np.zeros(2))[2] > 1.2 * native.radius[2] * width


@pytest.mark.parametrize("change", ["add_arm", "remove_arm"])
def test_arms_that_change_in_the_opening(change, rng):
    learners, contexts = both("ContextualBandit", 2, 3, half_life=50), rng.normal(size=(2, 20, 2))
    learn_both(learners, [(x, 1, x[0] > 0) for x in contexts[0, :3]], np.ones(2))
    for learner in learners:
        getattr(learner, change)(3 if change == "add_arm" else 0)
    learn_both(learners, [(x, learners[0].arms[-1], x[0] > 0) for x in contexts[1]], np.ones(2))


def test_offers_of_any_size(rng):
    """An empty one teaches nothing, and one item is a click."""
    offers = [rng.normal(size=(size, 3)) for size in np.arange(60) % 4]
    updates = [(offer, rng.choice([None, *range(len(offer))])) for offer in offers]
    learn_both(both("AssortmentBandit", 3, 3), updates, np.eye(3))
