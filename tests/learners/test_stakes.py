"""Deciding by known values and costs."""

import drivers
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import norm

import glb_fast
from glb_fast import reference
from glb_fast.environments import on_sphere

ONE_ARM = [drivers.SHARED, drivers.CONTEXTUAL, drivers.CURVED, drivers.MULTINOMIAL]
each_policy = pytest.mark.parametrize("driver", ONE_ARM, ids=drivers.name_of)


def offer_of(driver, rng):
    return driver.offer(on_sphere(rng, (4, 3), 0.5))


def position(learner, arm):
    return learner.arms.index(arm) if hasattr(learner, "arms") else arm


def test_worked_values():
    """Each logit is 0 ± 1, so each mean lies from 0.269 to 0.731."""
    bandit, arms = glb_fast.GLBOMD(3, regularization=1, radius=1), np.eye(3)
    assert bandit.rank(arms, 3, values=[10, 20, 1], costs=[0, 8, -6]).tolist() == [0, 2, 1]  # 7.3, 6.6, 6.7
    assert bandit.rank(arms, 3, values=[-10, 0, 1], costs=[0, 2.6, 3.5]).tolist() == [
        1,
        0,
        2,
    ]  # −2.7, −2.6, −2.8
    assert bandit.select(arms, costs=[0.2, 0.1, 0.3]) == 1
    assert bandit.select(arms, [True, False, True], values=[1, 9, 2]) == 2


@pytest.mark.parametrize("driver", ONE_ARM[:3], ids=drivers.name_of)
@pytest.mark.parametrize("family", ["logistic", "poisson", "gaussian"])
def test_it_chooses_as_the_reference_does(driver, family, rng):
    native, plain = (driver.make(3, module, family=family, radius=1.5) for module in (glb_fast, reference))
    driver.play(native, 40, onlooker=plain)
    for _ in range(100):
        offer, stakes = offer_of(driver, rng), {"values": rng.normal(size=4), "costs": rng.normal(0, 0.3, 4)}
        assert native.select(offer, **stakes) == plain.select(offer, **stakes)
        assert native.rank(offer, 1, **stakes)[0] == plain.select(offer, **stakes)


@each_policy
def test_equal_stakes_change_nothing(driver, rng):
    learner, offer = driver.trained(epsilon=0.1), offer_of(driver, rng)
    stakes = {"values": [3] * 4, "costs": [-1] * 4}
    assert_allclose(learner.probabilities(offer, **stakes), learner.probabilities(offer))
    assert list(learner.rank(offer, 4, **stakes)) == list(learner.rank(offer, 4))


@each_policy
@pytest.mark.parametrize("explore", ["ucb", "thompson"])
def test_probabilities_are_those_of_select_and_sample(driver, explore, rng):
    learner, offer = driver.trained(epsilon=0.1, explore=explore), offer_of(driver, rng)
    values = np.array([5, -2, 0, 1])
    for costs in np.linspace([0, -1, 0, 0], [6, 0, 0, 0.5], 3000):  # until no arm is sure to win
        chances = learner.probabilities(offer, values=values, costs=costs)
        if chances.max() < 0.7:
            break
    assert chances.max() < 0.7
    assert chances.sum() == pytest.approx(1)
    picks = [position(learner, learner.select(offer, None, values, costs)) for _ in range(8000)]
    assert np.bincount(picks, minlength=4) / 8000 == pytest.approx(
        chances, abs=0.02 if explore == "ucb" else 0.06
    )
    chances = learner.probabilities(offer, values=values, costs=costs)
    arm, chance = learner.sample(offer, values=values, costs=costs)
    assert chance == chances[position(learner, arm)]


def test_thompson_shares_have_their_closed_form():
    """The worths are N(0, 9) and N(−2, 16)."""
    bandit = glb_fast.GLBOMD(2, "gaussian", regularization=1, dispersion=1, explore="thompson", seed=0)
    chances = bandit.probabilities(np.eye(2), values=[3, -4], costs=[0, 2])
    assert chances[0] == pytest.approx(norm.cdf(2 / 5), abs=0.05)


@each_policy
@pytest.mark.parametrize("explore", ["ucb", "thompson"])
def test_arms_of_no_value_tie(driver, explore, rng):
    learner, offer = driver.trained(explore=explore), offer_of(driver, rng)
    stakes = {"values": [0, 0, -1, 0], "costs": [0, 0, 5, 1]}
    assert learner.probabilities(offer, **stakes) == pytest.approx([0.5, 0.5, 0, 0])
    picks = [position(learner, learner.select(offer, **stakes)) for _ in range(1000)]
    assert np.bincount(picks, minlength=4) == pytest.approx([500, 500, 0, 0], abs=60)


@each_policy
@pytest.mark.parametrize("name", ["values", "costs"])
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([1, 2, 3], "have 4 entries"),
        ([1, 2, np.nan, 4], "be finite"),
        ([1, 2, 1e60, 4], "be finite"),
        (2.0, "be one-dimensional"),
        (list("abcd"), "hold real numbers"),
    ],
)
def test_bad_stakes_are_refused_and_change_nothing(driver, name, bad, message, rng):
    learner, offer = driver.trained(), offer_of(driver, rng)
    before = learner.to_bytes()
    for call in learner.select, learner.sample, learner.probabilities:
        with pytest.raises((ValueError, TypeError), match=f"{name} must {message}"):
            call(offer, **{name: bad})
    assert learner.to_bytes() == before


def test_stakes_may_be_mapped_from_labels():
    bandit = glb_fast.ContextualBandit(1, ["a", "b", 3])
    assert bandit.select([0], costs={3: 0.1, "b": 0.3, "a": 0.2}) == 3
    assert bandit.select_many([[0], [1]], among=["a", "b"], values={"b": 2, "a": 1}) == ["b", "b"]
    with pytest.raises(ValueError, match="values must have an entry for the arm 3"):
        bandit.select([0], values={"b": 2, "a": 1})
    with pytest.raises(KeyError, match="unknown arm 'c'"):
        bandit.select([0], values={"b": 2, "a": 1, 3: 1, "c": 1})


def test_a_price_is_found(rng):
    prices, earned, best = np.linspace(10, 49, 14), 0, 0
    bandit = glb_fast.GLBOMD(4, seed=0)
    for customer in rng.normal(size=(5000, 2)):
        offers = np.column_stack([np.ones(14), prices, np.tile(customer, (14, 1))])
        chances = expit(offers @ [2, -0.12, 0.8, -0.5])
        i = bandit.select(offers, values=prices - 8)
        bandit.update(offers[i], rng.random() < chances[i])
        earned, best = earned + (prices[i] - 8) * chances[i], best + max((prices - 8) * chances)
    assert earned > 0.95 * best


def test_a_series_is_read_by_its_labels():
    pandas = pytest.importorskip("pandas")
    bandit = glb_fast.ContextualBandit(0, ["a", "b"])
    assert bandit.select(None, values=pandas.Series({"b": 2, "a": 1})) == "b"
    with pytest.raises(ValueError, match=r"costs must be finite .* for the arm 'b'"):
        bandit.select(None, costs=pandas.Series({"b": np.nan, "a": 1}))


def test_a_test_between_high_rates_does_not_abandon_the_best_arm():
    for seed in range(60):
        bandit = glb_fast.ContextualBandit(0, 2, seed=seed)
        for luck in np.random.default_rng(seed).random(10_000):
            arm = bandit.select(None)
            bandit.update(None, arm, luck < (0.9, 0.95)[arm])
        assert bandit.counts.argmax() == 1
