import math
import pickle
from functools import partial

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from glb_fast.baselines import GLMUCB, GLOC, OFUGLB, OFUL, ECOLog, RSGLinCB
from glb_fast.environments import FixedArms, FreshArms, LateRewards, on_sphere
from glb_fast.simulation import simulate

CUMULANT = {"logistic": lambda z: np.logaddexp(0, z), "poisson": np.exp, "gaussian": lambda z: z**2 / 2}
MEAN = {"logistic": expit, "poisson": np.exp, "gaussian": lambda z: z}
SLOPE = {"logistic": lambda z: expit(z) * expit(-z), "poisson": np.exp, "gaussian": np.ones_like}
BASELINES = {
    "OFUL": OFUL,
    "GLMUCB": GLMUCB,
    "GLOC": GLOC,
    "OFUGLB": OFUGLB,
    "OFUGLB-e": partial(OFUGLB, ellipsoid=True),
    "RSGLinCB": partial(RSGLinCB, horizon=300, tuned=True),
    "ECOLog": ECOLog,
}
each_baseline = pytest.mark.parametrize("make", BASELINES.values(), ids=BASELINES)
each_family = pytest.mark.parametrize("family", MEAN)


def observations(family, count, dim=3, norm=2.0, seed=0):
    rng = np.random.default_rng(seed)
    X = on_sphere(rng, (count, dim)) * rng.uniform(0.5, 1, (count, 1))
    means = MEAN[family](X @ on_sphere(rng, dim, norm))
    draw = {"logistic": partial(rng.binomial, 1), "poisson": rng.poisson, "gaussian": rng.normal}[family]
    return X, draw(means).astype(float)


def trained(learner, X, rewards):
    for x, reward in zip(X, rewards, strict=True):
        learner.update(x, reward)
    return learner


def loss_of(family, X, rewards):
    return lambda theta: np.sum(CUMULANT[family](X @ theta) - rewards * (X @ theta))


def solve(objective, start, radius, *constraints):
    """SciPy's general solver, over the part of a ball where each constraint is at least 0."""
    limits = [{"type": "ineq", "fun": f} for f in (lambda theta: radius**2 - theta @ theta, *constraints)]
    return minimize(objective, start, method="SLSQP", constraints=limits, options={"ftol": 1e-12}).x


def norms(arms, matrix):
    return np.sqrt([x @ np.linalg.solve(matrix, x) for x in arms])


ARMS = on_sphere(np.random.default_rng(1), (6, 3)) * np.linspace(0.5, 1, 6)[:, None]


def test_oful_by_hand():
    """d = λ = 1 and three updates at x = 1: V = 4, θ = 6/4, and the width of x is |x|/2."""
    learner = trained(OFUL(1, "gaussian", norm_bound=2, delta=0.1, dispersion=9), [[1]] * 3, [1, 2, 3])
    radius = 3 * math.sqrt(math.log(4) + 2 * math.log(10)) + 2
    assert learner.scores([[1], [-0.5]]) == pytest.approx([1.5 + radius / 2, -0.75 + radius / 4])


def test_gloc_by_hand():
    """d = λ = S = c = σ = 1, δ = ½, and x = 1 twice, so B starts at 2.

    r = 3: z = 0, V = 2, B = 2 + 9/4, and the Newton learner's 3/2 is projected to 1.
    r = 0: z = 1, V = 3, B = 17/4 + 1/6 = 53/12. The ridge fit to z = (0, 1) is 1/3, with a misfit of 2/3.
    """
    learner = trained(GLOC(1, "gaussian", norm_bound=1, delta=0.5), [[1], [1]], [3, 0])
    squared = 1 + 53 / 3 + 8 * math.log(4 * math.sqrt(1 + 53 / 6 + 16)) + 1 - 2 / 3
    assert learner.scores([[1]]) == pytest.approx([1 / 3 + math.sqrt(squared / 3)])


def test_gloc_against_a_general_solver():
    X, rewards = observations("logistic", 15)
    slope, V, online = SLOPE["logistic"](2.0), 3 * np.eye(3), np.zeros(3)
    regret, longest, logits = 0, 0, []
    for x, reward in zip(X, rewards, strict=True):
        logits.append(x @ online)
        gradient = (expit(x @ online) - reward) * x
        V += np.outer(x, x)
        regret += gradient @ np.linalg.solve(V, gradient) / (2 * slope)
        online = solve(
            lambda t, o=online, g=gradient, V=V: g @ t + slope / 2 * (t - o) @ V @ (t - o), online, 2
        )
        longest = max(longest, np.linalg.norm(online))
    assert longest == pytest.approx(2)  # the projection was at work
    centre = np.linalg.solve(V, X.T @ logits)
    B, noise = (regret + 2 * slope * 4 * 3) / slope, 0.25 / slope**2
    misfit = np.sum((logits - X @ centre) ** 2) + 3 * centre @ centre
    squared = 1 + 4 * B + 8 * noise * math.log(40 * math.sqrt(1 + 2 * B + 1600 * noise**2)) + 12 - misfit
    expected = ARMS @ centre + math.sqrt(squared) * norms(ARMS, V)
    assert trained(GLOC(3, norm_bound=2), X, rewards).scores(ARMS) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("bound", [0.5, 4])
@pytest.mark.parametrize(("family", "noise"), [("logistic", 0.5), ("poisson", 50), ("gaussian", 1)])
def test_glmucb_against_a_general_solver(family, noise, bound):
    X, rewards = observations(family, 60)
    slopes, ridge = SLOPE[family](np.array([-bound, 0.0, bound])), 3 * math.log(1 + 61)
    loss = loss_of(family, X, rewards)
    fit = solve(lambda theta: loss(theta) + slopes.min() * ridge * theta @ theta / 2, np.zeros(3), bound)
    V = ridge * np.eye(3) + X.T @ X
    radius = noise / slopes.min() * math.sqrt(math.log(np.linalg.det(V / ridge) * 400)) + ridge**0.5 * bound
    expected = MEAN[family](ARMS @ fit) + slopes.max() * radius * norms(ARMS, V)
    learner = trained(GLMUCB(3, family, norm_bound=bound), X, rewards)
    assert learner.scores(ARMS) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("ellipsoid", [False, True])
@pytest.mark.parametrize(("count", "bound"), [(2, 2), (40, 6), (400, 1.5), (2000, 2), (2000, 6)])
@each_family
def test_ofuglb_against_a_general_solver(family, count, bound, ellipsoid):
    X, rewards = observations(family, count)
    loss = loss_of(family, X, rewards)
    learner = trained(OFUGLB(3, family, norm_bound=bound, ellipsoid=ellipsoid), X, rewards)
    fit = solve(lambda theta: loss(theta) / count, np.zeros(3), bound)
    errors = np.abs(MEAN[family](np.array([[-bound], [bound]])) - rewards).max(axis=0)
    budget = math.log(20) + 3 * math.log(2 * math.e * bound * (np.linalg.norm(X, axis=1) @ errors) / 3)
    inflation = 1 if family == "gaussian" else 1 + bound
    B = (X.T * SLOPE[family](X @ fit)) @ X + inflation / (2 * bound**2) * np.eye(3)

    def room(theta):
        if ellipsoid:
            return 1 - (theta - fit) @ B @ (theta - fit) / (2 * inflation * (1 + budget))
        return 1 - (loss(theta) - loss(fit)) / budget

    expected = [x @ solve(lambda theta, x=x: -x @ theta, fit, bound, room) for x in ARMS]
    assert learner.select(ARMS) == np.argmax(expected)
    assert learner.scores(ARMS) == pytest.approx(expected, abs=1e-3)


@each_family
def test_ofuglb_drops_no_arm_that_would_have_won(family):
    rng = np.random.default_rng(2)
    learner = OFUGLB(3, family, norm_bound=3)
    X, rewards = observations(family, 300, norm=3)
    for batch in np.split(np.arange(300), 20):
        trained(learner, X[batch], rewards[batch])
        arms = on_sphere(rng, (30, 3)) * rng.uniform(0.9, 1, (30, 1))
        choice, scores = learner.select(arms), learner.scores(arms)
        assert scores[choice] >= scores.max() - 1e-3


@pytest.mark.parametrize("bound", [0.3, 4])
def test_ecolog_against_a_general_solver(bound):
    X, rewards = observations("logistic", 15)
    theta, W, excess = np.zeros(3), 3 * np.eye(3), 0

    def proximal(start, loss):
        return solve(lambda t: (t - start) @ W @ (t - start) / 2 + loss(t), start, bound)

    for x, reward in zip(X, rewards, strict=True):
        loss = loss_of("logistic", x[None], reward)
        theta = proximal(theta, loss)
        hedged = proximal(theta, loss_of("logistic", np.array([x, x]), np.array([0, 1])))
        gap = theta - hedged
        excess += 2 * (1 + bound) * (loss(hedged) - loss(theta)) - math.sqrt(gap @ W @ gap) / 2
        W += SLOPE["logistic"](x @ theta) * np.outer(x, x)
    gamma = math.sqrt(3) / 2 + 2 / math.sqrt(3) * math.log(40 * math.sqrt(1 + 16 / 12))
    expected = ARMS @ theta + math.sqrt(6 * bound**2 + (1 + bound) ** 2 * gamma + excess) * norms(ARMS, W)
    learner = trained(ECOLog(3, norm_bound=bound), X, rewards)
    assert learner.scores(ARMS) == pytest.approx(expected, abs=1e-4)
    assert learner.violations == 0


def test_rsglincb_only_explores_with_the_theorys_constants():
    """It alternates between orthogonal arms, however much better the first is."""
    run = simulate(RSGLinCB(2, norm_bound=3, horizon=200), FixedArms(np.eye(2), [3, 0]), 200, seed=0)
    assert (run.regret > 0).tolist() == [False, True] * 100


def test_rsglincb_by_hand():
    """d = 1, S = 2, tuned constants scaled by 2, and x = 1 throughout.

    1/τ = 16κ/100 = 1.52 and V = ½ + t, so two rounds are the warm-up. Their rewards of 1 and 0 give a fit of
    0, so each later round adds ¼ to H = ½. That has grown by over half after two of them, and not before.
    """
    learner = RSGLinCB(1, norm_bound=2, horizon=50, tuned=True, confidence_scale=2)
    radius = 2 * 4 * math.sqrt(math.log(1000))
    assert trained(learner, [[1]], [1]).scores([[1]]) == pytest.approx([1.5**-0.5])
    assert trained(learner, [[1]], [0]).scores([[1]]) == pytest.approx([radius * 0.5**-0.5])
    learner.update([1], 0.9)
    expected = math.log(2) + radius * (0.5 + 2 / 4) ** -0.5  # a mean reward of ⅔
    assert trained(learner, [[1]], [4 / 3 - 0.9]).scores([[1]]) == pytest.approx([expected])


def test_rsglincb_rules_out_arms_after_its_warm_up():
    """With γ = 0.25√J and τ = 1/(γ²κ), margins are below 1 once the warm-up ends, and the logits are ±2."""
    learner = RSGLinCB(1, norm_bound=5, horizon=1000, confidence_scale=0.002)
    simulate(learner, FixedArms([[1], [-1]], [-4]), 200, seed=0)
    assert np.isfinite(learner.scores([[1], [-1]])).tolist() == [False, True]


@pytest.mark.parametrize("name", ["GLOC", "OFUGLB", "OFUGLB-e", "ECOLog"])
def test_scores_are_optimistic_and_tighten(name):
    """A confidence set holds θ only if every direction's score is at least its true logit."""
    rng = np.random.default_rng(3)
    theta, directions = on_sphere(rng, 2, 1.5), on_sphere(rng, (16, 2))
    learner, gaps = BASELINES[name](2, norm_bound=2), []
    for _ in range(5):
        X = on_sphere(rng, (150, 2))
        trained(learner, X, rng.binomial(1, expit(X @ theta)))
        gaps.append(learner.scores(directions) - directions @ theta)
    assert np.min(gaps) > 0
    assert gaps[-1].mean() < 0.7 * gaps[0].mean()


@each_baseline
def test_it_learns_from_late_rewards(make):
    """Choosing at random loses about 0.26 a round here."""
    environment = LateRewards(FreshArms(10, [1.2, -1.0], ball=True), 5)
    run = simulate(make(2, norm_bound=2, confidence_scale=0.3), environment, 150, seed=0)
    assert run.regret[-50:].mean() < 0.1


@each_baseline
def test_a_scale_of_zero_is_greedy(make):
    learner = trained(make(2, norm_bound=3, confidence_scale=0), [[1, 0]] * 30, [1, 1, 1, 0, 1] * 6)
    assert learner.select([[0, 1], [0, 0], [0.1, 0]]) == 2


@pytest.mark.parametrize("family", ["logistic", "poisson"])
@pytest.mark.parametrize("name", ["GLMUCB", "OFUGLB", "OFUGLB-e"])
def test_the_fit_survives_separable_and_repeated_arms(name, family):
    learner = BASELINES[name](3, family, norm_bound=15)
    arms = np.array([[1, 0, 0], [1, 0, 0], [0, 0, 0], [-0.6, 0.8, 0]])
    run = simulate(learner, FixedArms(arms, [12, 0, 0], family), 30, seed=0)
    assert np.isfinite(learner.scores(arms)).all()
    assert run.regret.min() == 0


@each_baseline
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda learner: learner.update([np.nan, 0], 1), "x must be finite"),
        (lambda learner: learner.update([1e200, 0], 1), "x must be finite"),
        (lambda learner: learner.update([1, 1], 1), "length at most 1, got a length of 1.414"),
        (lambda learner: learner.update([1], 1), r"x must have shape \(2,\)"),
        (lambda learner: learner.update([1, 0], 2), "reward"),
        (lambda learner: learner.update([1, 0], math.nan), "reward"),
        (lambda learner: learner.select([1, 0]), r"arms must have shape \(K, 2\)"),
        (lambda learner: learner.select(np.empty((0, 2))), "arms must have shape"),
        (lambda learner: learner.select([[1j, 0]]), "complex"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(make, call, message):
    learner = trained(make(2, norm_bound=1), [[1, 0]], [1])
    before = pickle.dumps(learner)
    with pytest.raises((ValueError, TypeError), match=message):
        call(learner)
    assert pickle.dumps(learner) == before


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: OFUL(0, norm_bound=1), "dim"),
        (lambda: OFUL(2, "binomial", norm_bound=1), "family"),
        (lambda: OFUL(2, norm_bound=math.nan), "norm_bound"),
        (lambda: OFUL(2, norm_bound=16), "at most 15"),
        (lambda: OFUL(2, norm_bound=1, delta=1), "delta"),
        (lambda: OFUL(2, norm_bound=1, confidence_scale=-1), "confidence_scale"),
        (lambda: OFUL(2, norm_bound=1, dispersion=2), "dispersion must be 1"),
        (lambda: ECOLog(2, "poisson", norm_bound=1), "logistic family only"),
        (lambda: RSGLinCB(2, "gaussian", norm_bound=1, horizon=9), "never negative"),
        (lambda: RSGLinCB(2, norm_bound=1, horizon=0), "horizon"),
    ],
)
def test_bad_options_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
