import math
from itertools import islice

import numpy as np
import pytest

from glb_fast.environments import (
    Assortments,
    Duels,
    FixedArms,
    FreshArms,
    LabelledTable,
    LateRewards,
    MultinomialArms,
    on_sphere,
)

LN2, LN3 = math.log(2), math.log(3)
DRAWS = 4000


def outcomes(environment, choice, rounds=DRAWS):
    return [each.respond(choice) for each in islice(environment.play(np.random.default_rng(0)), rounds)]


def offered_arms(environment, choice, rounds):
    seen = []
    for offer, respond in islice(environment.play(np.random.default_rng(0)), rounds):
        seen.append(offer[0])
        respond(choice)
    return np.array(seen)


@pytest.mark.parametrize(
    ("family", "mean", "variance", "regret"),
    [("logistic", 2 / 3, 2 / 9, 3 / 4 - 2 / 3), ("poisson", 2, 2, 1), ("gaussian", LN2, 0.25, LN3 - LN2)],
)
def test_fixed_arms_pay_as_their_family_says(family, mean, variance, regret):
    played = outcomes(FixedArms(np.eye(2), [LN2, LN3], family, noise=0.5), 0)
    rewards = [outcome.reward for outcome in played]
    assert np.mean(rewards) == pytest.approx(mean, abs=4 * math.sqrt(variance / DRAWS))
    assert np.var(rewards) == pytest.approx(variance, rel=0.1)
    assert played[0].regret == pytest.approx(regret)
    ((x, reward),) = played[0].updates
    assert (x.tolist(), reward) == ([1, 0], rewards[0])


def test_saturated_logits_do_not_overflow():
    assert FixedArms([[1], [-1]], [800]).means.tolist() == [1, 0]


def test_an_environment_keeps_its_own_copy_of_the_arms():
    arms = np.eye(2)
    environment = FixedArms(arms, [1, 0])
    arms[0, 0] = 7
    assert environment.arms[0, 0] == 1
    with pytest.raises(ValueError, match="read-only"):
        environment.arms[0, 0] = 7


def test_fresh_arms_do_not_depend_on_the_choices():
    environment = FreshArms(5, [3.0, 0.0], "poisson")
    arms = offered_arms(environment, 0, 50)
    assert np.array_equal(arms, offered_arms(environment, 4, 50))
    assert not np.array_equal(arms[0], arms[1])
    assert np.linalg.norm(arms, axis=2) == pytest.approx(np.ones((50, 5)))
    regrets = [outcome.regret for outcome in outcomes(environment, 0, 50)]
    assert regrets == pytest.approx(np.exp(3 * arms[:, :, 0].max(axis=1)) - np.exp(3 * arms[:, 0, 0]))


def test_an_eighth_of_the_ball_lies_within_half_its_radius():
    norms = np.linalg.norm(offered_arms(FreshArms(100, np.ones(3), ball=True), 0, 100), axis=2)
    assert norms.max() <= 1
    assert np.mean(norms < 0.5) == pytest.approx(1 / 8, abs=0.015)


def test_a_coordinate_of_the_sphere_is_uniform():
    """Archimedes' theorem, in three dimensions."""
    heights = on_sphere(np.random.default_rng(0), (20_000, 3), radius=2)[:, 0]
    assert np.quantile(heights, [0.1, 0.25, 0.5, 0.9]) == pytest.approx([-1.6, -1, 0, 1.6], abs=0.05)


@pytest.mark.parametrize("labels", [["b", "a", "b"], np.array([7, 2, 7]), ["b", 1, "b"]])
def test_a_table_pays_for_the_right_class_and_then_ends(labels):
    table = LabelledTable([[1], [2], [3]], labels)
    assert (table.dim, table.arms) == (1, [labels[1], labels[0]])
    played = outcomes(table, labels[0])
    assert [(outcome.reward, outcome.regret) for outcome in played] == [(1, 0), (0, 1), (1, 0)]
    assert played[1].updates == [([2], labels[0], 0)]


def test_late_rewards_arrive_in_order_and_in_batches():
    prompt = FixedArms([[1.0]], [0.0], "gaussian")
    rewards = [outcome.reward for outcome in outcomes(prompt, 0, 7)]
    late = LateRewards(prompt, 3)
    for _ in range(2):  # the unfinished batch of one run must not leak into the next
        played = outcomes(late, 0, 7)
        delivered = [[reward for _, reward in outcome.updates] for outcome in played]
        assert delivered == [[], [], rewards[:3], [], [], rewards[3:6], []]
        assert [outcome.reward for outcome in played] == rewards


def test_duels_follow_bradley_terry():
    played = outcomes(Duels([[LN3], [0], [2]], [1]), (0, 1))
    assert np.mean([outcome.updates[0][2] for outcome in played]) == pytest.approx(0.75, abs=0.03)
    assert played[0].updates[0][:2] == ([LN3], [0])
    assert played[0].regret == pytest.approx(2 - LN3 / 2)


def test_multinomial_outcomes_follow_the_softmax():
    """Arm 0 has weights 1, 2, 3 and so a mean of (2 + 12)/6; arm 1 has equal weights and a mean of 5/3."""
    environment = MultinomialArms([[1], [0]], [[LN2], [LN3]], [0, 1, 4])
    played = outcomes(environment, 0)
    drawn = [outcome.updates[0][1] for outcome in played]
    assert np.bincount(drawn) / DRAWS == pytest.approx([1 / 6, 2 / 6, 3 / 6], abs=0.03)
    assert [outcome.reward for outcome in played] == [[0, 1, 4][k] for k in drawn]
    assert outcomes(environment, 1, 1)[0].regret == pytest.approx(14 / 6 - 5 / 3)


def test_the_best_assortment_leaves_out_a_popular_cheap_item():
    """Weights 1, 2, 3 and revenues 4, 3, 1: {0, 1} earns 10/4, all three 13/7, and {2, 0} 7/5."""
    shop = Assortments([[0], [LN2], [LN3]], [1], size=3, revenues=[4, 3, 1])
    assert shop.best == [0, 1]
    played = outcomes(shop, [2, 0])
    assert played[0].regret == pytest.approx(10 / 4 - 7 / 5)
    assert played[0].updates[0][0].tolist() == [[LN3], [0]]
    sales = [(outcome.updates[0][1], outcome.reward) for outcome in played]
    shares = [sales.count(sale) / DRAWS for sale in [(None, 0), (0, 1), (1, 4)]]
    assert shares == pytest.approx([1 / 5, 3 / 5, 1 / 5], abs=0.03)
    assert outcomes(shop, [], 1) == [([], 0, pytest.approx(10 / 4))]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: FixedArms(np.eye(3), [1, 2]), r"arms must have shape \(1 or more, 2\), got \(3, 3\)"),
        (lambda: FixedArms(np.empty((0, 1)), [1]), "arms must have shape"),
        (lambda: FixedArms([[1]], [np.nan]), "theta must be finite"),
        (lambda: FixedArms([[1]], [1], "binomial"), "family must be one of"),
        (lambda: FixedArms([[1]], [1], "gaussian", noise=-1), "noise"),
        (lambda: FixedArms([[1]], [50], "poisson"), "Poisson logits"),
        (lambda: FreshArms(0, [1]), "count"),
        (lambda: LateRewards(FreshArms(1, [1]), 0), "batch"),
        (lambda: LabelledTable([[1], [2]], ["a"]), "labels must have shape"),
        (lambda: LabelledTable([[1], [2]], ["a", np.nan]), "nan in row 1"),
        (lambda: MultinomialArms([[1]], [[1]], [0, 1, 2]), "payoffs"),
        (lambda: Assortments([[1]], [1], 1, revenues=[-1]), "revenues"),
        (lambda: Assortments(np.ones((100_000, 1)), [1], 50_000), "too many"),
    ],
)
def test_a_bad_problem_is_refused(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


@pytest.mark.parametrize(
    ("environment", "choice"),
    [
        (FixedArms(np.eye(2), [1, 0]), -1),
        (FixedArms(np.eye(2), [1, 0]), 2),
        (FixedArms(np.eye(2), [1, 0]), 0.5),
        (LabelledTable([[1]], ["a"]), 0),
        (Duels(np.eye(2), [1, 0]), (0, 2)),
        (Assortments(np.eye(3), [1, 0, 0], 2), [0, 0]),
        (Assortments(np.eye(3), [1, 0, 0], 2), [0, 1, 2]),
    ],
)
def test_an_impossible_choice_is_refused(environment, choice):
    with pytest.raises(ValueError, match="select must choose"):
        outcomes(environment, choice, 1)
