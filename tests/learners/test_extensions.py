"""Preferences, choices, MDPs and infinite arm sets."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import glb_fast
from glb_fast import Ball, Box, mdp, reference
from glb_fast.environments import Assortments, Duels, MultinomialArms, on_sphere

seeds = st.integers(0, 2**32)


@pytest.mark.parametrize(
    "options",
    [{}, {"half_life": 50}, {"norm_bound": 1}, {"tuning": "theorem", "norm_bound": 1, "regularization": 1}],
)
def test_with_two_outcomes_the_softmax_learners_are_the_logistic_one(options, rng):
    logistic, multinomial = glb_fast.GLBOMD(4, **options), glb_fast.MultinomialBandit(4, [0, 1], **options)
    assortment = glb_fast.AssortmentBandit(4, 1, **options)
    for x in rng.normal(size=(500, 4)):
        outcome = int(2 * x[0] > rng.logistic())
        logistic.update(x, outcome)
        multinomial.update(x, outcome)
        assortment.update([x], 0 if outcome else None)
    for softmax in multinomial, assortment:
        assert_allclose(softmax.theta.ravel(), logistic.theta, atol=1e-8)
        assert_allclose(softmax.precision, logistic.precision, atol=1e-8)


@given(seeds, st.integers(1, 9), st.integers(1, 5), st.booleans(), st.sampled_from([None, 1]))
def test_the_assortment_solver_matches_enumeration(seed, count, size, priced, bound):
    rng = np.random.default_rng(seed)
    items, revenues = rng.normal(size=(count, 3)), rng.random(count) if priced else None
    learners = [
        module.AssortmentBandit(3, size, radius=1, norm_bound=bound) for module in (glb_fast, reference)
    ]
    for x, learner in itertools.product(rng.normal(size=(5, 1, 3)), learners):
        learner.update(x, 0)
    assert sorted(learners[0].select(items, revenues)) == sorted(learners[1].select(items, revenues))


@pytest.mark.parametrize("price", np.linspace(1, 2, 26))
def test_a_cheap_item_of_huge_odds_does_not_crowd_out_a_dear_one(price):
    assert glb_fast.AssortmentBandit(2, 2, radius=2).select([[40, 0], [0, 1]], [price, 10]).tolist() == [1]


def test_a_batch_of_offers_is_a_loop_and_all_or_nothing():
    batched, looped = (glb_fast.AssortmentBandit(2, 2, seed=0) for _ in range(2))
    offers = [np.eye(2), [[1, 2]], np.eye(2)]
    with pytest.raises(ValueError, match="row 1"):
        batched.update_many(offers, [0, 1, None])
    with pytest.raises(TypeError, match="chosen"):
        batched.update(offers[0], False)
    batched.update_many(offers, [1, 0, None])
    for customer in zip(offers, [1, 0, None], strict=True):
        looped.update(*customer)
    assert batched.to_bytes() == looped.to_bytes()


def test_assortment_revenues_are_checked():
    bandit = glb_fast.AssortmentBandit(2, 2)
    assert len(bandit.select(np.eye(2), [0, 0])) == 0
    with pytest.raises(ValueError, match="revenues must not be negative, got -1 in row 1"):
        bandit.select(np.eye(2), [1, -1])
    with pytest.raises(ValueError, match="offered items must be at most 2"):
        bandit.update(np.ones((3, 2)), None)


def test_every_choice_learner_closes_in_on_the_best(rng):
    arms, payoffs = on_sphere(rng, (12, 4)), [0, 0.3, 1]
    for bandit, game in [
        (glb_fast.DuelingBandit(4, seed=0), Duels(arms, on_sphere(rng, 4, 2))),
        (
            glb_fast.MultinomialBandit(4, payoffs, seed=0),
            MultinomialArms(arms, on_sphere(rng, (2, 4), 2), payoffs),
        ),
        (glb_fast.AssortmentBandit(4, 3, seed=0), Assortments(arms, on_sphere(rng, 4, 2), 3, rng.random(12))),
    ]:
        regret = glb_fast.simulate(bandit, game, 3000, 0).regret
        assert regret[-500:].mean() < regret[:50].mean() / 5


def test_a_duel_is_symmetric_and_a_draw_favours_nobody():
    a, b = np.eye(2)
    won, lost, drawn = (glb_fast.DuelingBandit(2) for _ in range(3))
    won.update(a, b)
    lost.update(b, a, 0)
    drawn.update(a, b, 0.5)
    assert won.predict(a, b) == pytest.approx(lost.predict(a, b))
    assert won.predict(a, b) > drawn.predict(a, b) == 0.5
    assert won.query([a, b, a], [True, False, True]) == (0, 2)
    with pytest.raises(ValueError, match="allowed arms must be at least 2"):
        won.query([a])


@pytest.mark.parametrize(("hard", "value"), [(False, 3.397264), (True, 3.444174)])
def test_river_swim_has_its_known_values(hard, value):
    river, theta = mdp.river_swim(hard)
    assert np.linalg.norm(theta) == pytest.approx(5.117609, abs=1e-6)
    assert river.value(theta) == pytest.approx(value, abs=1e-6)


def test_only_an_optimist_crosses_the_hard_river():
    river, theta = mdp.river_swim(hard=True)
    assert mdp.episode_regrets(mdp.OptimisticAgent(river), theta, 200, seed=0).sum() < 10
    assert_allclose(
        mdp.episode_regrets(mdp.OptimisticAgent(river, confidence_scale=0), theta, 5), 1.444174, atol=1e-6
    )


def test_impossible_mdps_and_transitions_are_refused():
    with pytest.raises(ValueError, match="action 0 of state 0 must lead to distinct states"):
        mdp.MDP([[mdp.Action(0, [0, 1], np.eye(2))]], horizon=3)
    with pytest.raises(ValueError, match="next_state must be one of"):
        mdp.OptimisticAgent(mdp.river_swim()[0]).update(0, 1, 5)


@pytest.mark.parametrize(
    ("theta", "point", "score"),
    [
        ([1, 0.5], [0.6428417, 0.7659991], 1.8565433),
        ([0.5, 0], [0.5773503, 0.8164966], 1.1547005),
        ([0, 0], [0, 1], 1),
    ],
)
def test_the_best_point_of_a_ball(theta, point, score):
    """With H = diag(4, 1) and β = 1. In the last two cases θ has nothing along the longest axis."""
    bandit = glb_fast.GLBOMD(2, "gaussian", regularization=0.5, dispersion=1, radius=1)
    bandit.update_many(np.eye(2), np.multiply(theta, [4 / 3.5, 2]), [3.5, 0.5])
    best = bandit.maximize(Ball(2))
    assert_allclose(np.abs(best) / 2, point, atol=1e-6)
    assert bandit.scores([best])[0] / 2 == pytest.approx(score, abs=1e-6)


def trained(rng, dim, radius):
    bandit = glb_fast.GLBOMD(dim, radius=radius)
    bandit.update_many(rng.normal(size=(20, dim)), rng.integers(2, size=20))
    return bandit


@given(seeds, st.integers(1, 5), st.sampled_from([0, 0.3, 5]))
def test_no_point_of_a_region_beats_its_best(seed, dim, radius):
    rng = np.random.default_rng(seed)
    bandit, low = trained(rng, dim, radius), rng.normal(size=dim)
    on_ball, in_box = bandit.maximize(Ball(3)), bandit.maximize(Box(low, low + 1))
    assert np.linalg.norm(on_ball) == pytest.approx(3)
    assert bandit.scores([on_ball])[0] >= bandit.scores(on_sphere(rng, (5000, dim), 3)).max() - 1e-9
    corners = low + np.array(list(itertools.product([0, 1], repeat=dim)))
    assert_allclose(in_box, corners[bandit.scores(corners).argmax()])


def test_a_box_gives_a_neglected_corner_the_bonus_that_scores_does(rng):
    corners = np.array(list(itertools.product([-1, 1], repeat=3)))
    bandit = glb_fast.GLBOMD(3, "gaussian")
    for _ in range(3000):
        x = bandit.maximize(Box(-1, 1))
        assert bandit.scores([x])[0] == pytest.approx(bandit.scores(corners).max())
        bandit.update(x, x @ [1, -0.3, 0.2] + rng.normal())


def test_a_large_box_gives_a_good_corner(rng):
    bandit = trained(rng, 40, 1)
    best = bandit.maximize(Box(-1, 2))
    assert set(best) == {-1, 2}
    assert bandit.scores([best])[0] > bandit.scores(rng.choice([-1, 2], (20_000, 40))).max()


@pytest.mark.parametrize(
    ("region", "message"),
    [
        (lambda: Ball(0), "radius"),
        (lambda: Box(1, 0), "above"),
        (lambda: Box(np.nan, 1), "low"),
        (lambda: Box([0, 0, 0], 1), "2 features"),
        (lambda: np.eye(2), "Ball or a Box"),
    ],
)
def test_bad_regions_are_refused(region, message):
    with pytest.raises((ValueError, TypeError), match=message):
        glb_fast.GLBOMD(2).maximize(region())
