"""Ties, masks, probabilities and changing arms."""

from collections import Counter

import drivers
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import expon, norm

import glb_fast

choosers = pytest.mark.parametrize(
    "driver", [drivers.SHARED, drivers.CONTEXTUAL, drivers.MULTINOMIAL], ids=drivers.name_of
)
ARMS = np.array([[1.0, 0, 0], [0, 1, 0], [0, 0, 1], [0, -1, 0]])


def labels(learner, count=4):
    return getattr(learner, "arms", list(range(count)))


def frequencies(choose, names, draws=4000):
    counts = Counter(choose() for _ in range(draws))
    return np.array([counts[name] / draws for name in names])


def restrict(learner, mask):
    """The mask in the form that this learner takes."""
    return (
        [arm for arm, allowed in zip(learner.arms, mask, strict=True) if allowed]
        if hasattr(learner, "arms")
        else mask
    )


@choosers
@pytest.mark.parametrize("scale", [0, 1])
def test_ties_are_broken_evenly(driver, scale):
    learner = driver.make(confidence_scale=scale)
    assert_allclose(learner.probabilities(driver.offer(ARMS)), 0.25)
    assert_allclose(frequencies(lambda: learner.select(driver.offer(ARMS)), labels(learner)), 0.25, atol=0.03)


@pytest.mark.parametrize("driver", [drivers.DUELING, drivers.ASSORTMENT], ids=drivers.name_of)
def test_ties_are_broken_evenly_in_sets(driver):
    learner = driver.make()
    assert_allclose(frequencies(lambda: learner.select(ARMS)[0], range(4)), 0.25, atol=0.03)


def test_arms_of_one_length_tie_at_first(rng):
    assert_allclose(glb_fast.GLBOMD(20).probabilities(glb_fast.environments.on_sphere(rng, (50, 20))), 0.02)


def test_a_batch_of_choices_is_a_loop_of_them(rng):
    batched, looped = drivers.CONTEXTUAL.make(), drivers.CONTEXTUAL.make()
    contexts = rng.normal(size=(200, 3))
    assert batched.select_many(contexts) == [looped.select(context) for context in contexts]
    assert set(batched.select_many(contexts, among=["a", 7])) == {"a", 7}
    before = batched.to_bytes()
    contexts[57] = np.nan
    with pytest.raises(ValueError, match="row 57"):
        batched.select_many(contexts)
    assert batched.to_bytes() == before


@choosers
def test_epsilon_is_spread_over_the_allowed_arms(driver):
    learner = driver.make(epsilon=0.2, confidence_scale=0)
    driver.update(learner, ARMS[0], 1)
    offer = driver.offer(ARMS)
    assert_allclose(learner.probabilities(offer), [0.85, 0.05, 0.05, 0.05])
    assert_allclose(
        learner.probabilities(offer, restrict(learner, [True, False, False, True])), [0.9, 0, 0, 0.1]
    )


@choosers
@pytest.mark.parametrize("options", [{}, {"epsilon": 0.3}, {"explore": "thompson"}])
@pytest.mark.parametrize("mask", [[True] * 4, [False, True, True, True]])
def test_probabilities_match_what_select_and_sample_do(driver, options, mask):
    learner = driver.trained(**options)
    offer, allowed, names = driver.offer(ARMS), restrict(learner, mask), labels(learner)
    chances = learner.probabilities(offer, allowed)
    assert chances.sum() == pytest.approx(1)
    assert (chances >= 0).all()
    assert not chances[~np.array(mask)].any()
    assert_allclose(frequencies(lambda: learner.select(offer, allowed), names), chances, atol=0.05)

    def sample():
        expected = learner.probabilities(offer, allowed)
        arm, chance = learner.sample(offer, allowed)
        assert chance == expected[names.index(arm)] > 0
        return arm

    assert_allclose(frequencies(sample, names, 400), chances, atol=0.09)


def test_the_random_radius_has_exact_probabilities():
    """On a parabola of (width, mean), the arm whose width is nearest to β wins. β² = 3.2 + 0.1·E."""
    bandit = glb_fast.GLBOMD(2, "gaussian", regularization=1, dispersion=1, seed=0)
    bandit.update([1, 0], 1, 1e30)  # θ = (1, 0), and only the second feature has width
    widths = np.linspace(1.7, 2.1, 41)
    arms = np.column_stack([-(widths**2) / 2, widths])
    radii = np.sqrt(3.2 + 0.1 * expon.ppf((np.arange(16) + 0.5) / 16))
    chances = np.bincount(np.abs(radii[:, None] - widths).argmin(axis=1), minlength=41) / 16
    assert_allclose(bandit.probabilities(arms), chances, atol=1e-9)
    assert_allclose(frequencies(lambda: bandit.select(arms), range(41), 20_000), chances, atol=0.01)


def test_thompson_draws_one_theta_for_all_arms():
    bandit = glb_fast.GLBOMD(1, explore="thompson", seed=0)
    assert_allclose(frequencies(lambda: bandit.select([[1], [2], [3]]), range(3)), [0.5, 0, 0.5], atol=0.03)
    assert bandit.probabilities([[1], [2], [3]])[1] == 0


def test_thompson_draws_follow_the_current_posterior(rng):
    bandit = glb_fast.GLBOMD(
        2, "gaussian", regularization=1, dispersion=1, explore="thompson", half_life=20, seed=0
    )
    for x in rng.normal(size=(4, 2)):
        bandit.select(np.eye(2))
        bandit.update(rng.normal(size=2), 1)
        bandit = glb_fast.from_bytes(bandit.to_bytes())
        chance = norm.cdf(x @ bandit.theta / np.sqrt(x @ np.linalg.solve(bandit.precision, x)))
        wins = sum(bandit.select([[0, 0], x]) for _ in range(10_000))
        assert wins / 10_000 == pytest.approx(chance, abs=0.015)


def test_masks_hold_for_every_learner(driver):
    learner = driver.make(confidence_scale=0)
    for x in np.eye(3):
        driver.update(learner, x, 0)  # so that scores are negative
    offer, names = driver.offer(np.abs(ARMS) * [[1], [2], [3], [4]]), labels(learner)
    order = list(learner.rank(offer, 4))
    assert sorted(learner.scores(offer), reverse=True) == [
        learner.scores(offer)[names.index(arm)] for arm in order
    ]

    def only(arms):
        return {
            "among" if hasattr(learner, "arms") else "mask": restrict(
                learner, [name in arms for name in names]
            )
        }

    assert list(learner.rank(offer, 3, **only(order[2:]))) == order[2:]
    assert set(np.ravel(learner.select(offer, **only(order[3:]))).tolist()) == {order[3]}
    assert len(learner.rank(offer, 0)) == 0
    with pytest.raises(ValueError, match="at least one arm"):
        learner.select(offer, **only([]))
    with pytest.raises(ValueError, match="k must not be negative"):
        learner.rank(offer, -1)


def test_masks_and_lists_of_arms_are_not_confused():
    with pytest.raises(TypeError, match="mask must hold booleans"):
        glb_fast.GLBOMD(3).select(ARMS, [0, 1, 1, 0])
    with pytest.raises(ValueError, match="mask must have 4 entries"):
        glb_fast.GLBOMD(3).select(ARMS, [True])
    for mask in [True, False], (True, False), np.array([True, False]):
        with pytest.raises(TypeError, match="among"):
            glb_fast.ContextualBandit(1, 2).select([1], mask)
    with pytest.raises(KeyError, match="unknown arm 'z'"):
        glb_fast.ContextualBandit(1, 2).select([1], [0, "z"])


def test_arms_keep_their_identity_as_others_come_and_go(rng):
    bandit = glb_fast.ContextualBandit(2, ["a", "b", "c"], seed=0)
    for context in rng.normal(size=(300, 2)):
        bandit.update(context, "abc"[rng.integers(3)], rng.random() < 0.2)
    before = bandit.predict([1, 1])
    bandit.remove_arm("b")
    bandit.add_arm("d")
    assert bandit.arms == ["a", "c", "d"]
    assert bandit.predict([1, 1]).tolist() == [before[0], before[2], 0.5]
    assert bandit.select([1, 1]) == "d"
    with pytest.raises(KeyError, match="unknown arm 'b'"):
        bandit.update([1, 1], "b", 1)
    with pytest.raises(ValueError, match="'a' twice"):
        bandit.add_arm("a")
    with pytest.raises(ValueError, match="last one"):
        glb_fast.ContextualBandit(2, 1).remove_arm(0)


def test_late_rewards_reach_their_own_arm_and_context():
    bandit = glb_fast.ContextualBandit(3, 3, "gaussian", intercept=False, regularization=1, seed=0)
    choices = [(context, bandit.select(context)) for context in np.eye(3)]
    expected = np.zeros((3, 3))
    for reward, (context, arm) in enumerate(reversed(choices), start=1):
        bandit.update(context, arm, reward)
        expected[arm] += context * reward / 2
    assert_allclose(bandit.theta, expected)
