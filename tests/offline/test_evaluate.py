import math
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest

import glb_fast
from glb_fast.offline import Log, compare, evaluate, replay

# Three kinds of user and three arms. Each table has a row per kind of user.
MEANS = np.array([[0.7, 0.3, 0.2], [0.2, 0.6, 0.4], [0.3, 0.2, 0.8]])
LOGGING = np.array([[0.2, 0.5, 0.3], [0.5, 0.2, 0.3], [0.3, 0.3, 0.4]])
TARGET = np.array([[0.8, 0.1, 0.1], [0.1, 0.7, 0.2], [0.0, 0.1, 0.9]])
TRUE_VALUE = (TARGET * MEANS).sum(axis=1).mean()


def simulate(rounds, rng):
    users = rng.integers(3, size=rounds)
    arms = (rng.random((rounds, 1)) > LOGGING[users].cumsum(axis=1)).sum(axis=1)
    return Log(users, arms, rng.random(rounds) < MEANS[users, arms], LOGGING[users, arms])


def split(log, size):
    for start in range(0, len(log), size):
        part = slice(start, start + size)
        yield Log(log.contexts[part], log.arms[part], log.rewards[part], log.propensities[part])


def test_hand_worked_estimates():
    """Always playing arm 0 gives the weights (2, 0, 0.5 / 1), with the last round's policy undecided.

    With μ = (0.5, 0.25), the doubly robust terms are 0.5 + 2·0.5, 0.5 + 0 and 0.375 + 0.5·(0 − 0.5).
    """
    policy = [[1, 0], [1, 0], [0.5, 0.5]]
    log = Log([0, 1, 2], [0, 1, 0], [1, 1, 0], [0.5, 0.5, 1])
    result = evaluate(policy.__getitem__, log, reward_model=lambda _: [0.5, 0.25], level=0.9)
    values = {name: estimate.value for name, estimate in result.estimates.items()}
    assert values == pytest.approx({"logged": 2 / 3, "ips": 2 / 3, "snips": 0.8, "doubly_robust": 2.125 / 3})
    assert result.effective_size == pytest.approx(1.4705882)
    assert result.estimates["ips"].standard_error == pytest.approx(2 / 3)  # of the terms (2, 0, 0)
    counts = evaluate(policy.__getitem__, Log([0, 1, 2], [0, 1, 0], [3, 3, 0], log.propensities), level=0.9)
    assert counts.estimates["ips"].high == pytest.approx(
        2 * (1 + NormalDist().inv_cdf(0.95))
    )  # no range is known


def test_estimates_are_unbiased_and_their_intervals_cover():
    rng, runs = np.random.default_rng(0), 1000
    wrong_model = 0.5 * MEANS + 0.1
    results = [
        evaluate(TARGET.__getitem__, simulate(300, rng), reward_model=wrong_model.__getitem__)
        for _ in range(runs)
    ]
    spread = {}
    for name in ("ips", "snips", "doubly_robust"):
        value, low, high, _ = np.array([result.estimates[name] for result in results]).T
        spread[name] = value.std()
        assert abs(value.mean() - TRUE_VALUE) < 3 * spread[name] / math.sqrt(runs)
        assert 0.93 <= np.mean((low <= TRUE_VALUE) & (high >= TRUE_VALUE)) <= 0.97
    assert spread["doubly_robust"] < 0.8 * spread["ips"]


def test_batches_give_the_same_answer_as_the_whole_log():
    log = simulate(1000, np.random.default_rng(1))
    whole, parts = (evaluate(TARGET.__getitem__, logs) for logs in (log, split(log, 37)))
    assert list(whole.estimates) == ["logged", "ips", "snips"]
    for name, estimate in whole.estimates.items():
        assert parts.estimates[name] == pytest.approx(estimate)
    assert whole.warnings == parts.warnings == []


@pytest.mark.parametrize("propensity", [0, 1.2, -0.1, math.nan])
def test_an_impossible_propensity_is_refused(propensity):
    with pytest.raises(ValueError, match=r"propensities must be above 0 and at most 1, got .* in row 1"):
        Log([0, 0], [0, 0], [1, 1], [0.5, propensity])


def test_a_tiny_propensity_shows_in_the_effective_size_and_is_clipped_only_on_request():
    log = Log([0] * 1000, [0] * 1000, [1] * 1000, [1e-9] + [1] * 999)
    result = evaluate(lambda _: [1], log)
    assert result.estimates["ips"].value == pytest.approx((1e9 + 999) / 1000)
    assert result.effective_size == pytest.approx(1, abs=1e-5)
    assert "effective sample size is only 1" in result.warnings[0]
    assert evaluate(lambda _: [1], log, clip=10).estimates["ips"].value == pytest.approx(1.009)


def test_a_policy_outside_the_log_could_earn_anything():
    result = evaluate(lambda _: [0, 1], Log([0] * 200, [0] * 200, [1] * 200, [1] * 200))
    assert result.estimates["ips"][:3] == (0, 0, 1)
    assert math.isnan(result.estimates["snips"].value)
    assert "the weights average 0, not 1" in result.warnings[-1]
    counts = evaluate(lambda _: [0, 1], Log([0] * 200, [0] * 200, [5] * 200, [1] * 200))
    assert counts.estimates["ips"] == (0, -math.inf, math.inf, math.inf)


@pytest.mark.parametrize(("clicks", "rounds"), [(0, 1000), (3, 1000), (40, 100), (10, 10)])
def test_the_interval_of_a_click_rate_is_the_binomial_likelihoods(clicks, rounds):
    """Each end has half an observation added on its side, and lies z²/2 under the best log-likelihood."""
    log = Log([0] * rounds, [0] * rounds, np.arange(rounds) < clicks, [1] * rounds)
    _, low, high, _ = evaluate(lambda _: [1], log).estimates["logged"]
    for end, hits in ((low, clicks), (high, clicks + 0.5)):
        misses = rounds + 0.5 - hits
        if hits and misses:
            best = hits / (hits + misses)
            lost = hits * math.log(best / end) + misses * math.log((1 - best) / (1 - end))
            assert lost == pytest.approx(1.959964**2 / 2, rel=1e-3)
        else:
            assert end == pytest.approx(clicks / rounds)


@pytest.mark.parametrize(
    ("arms", "rate", "rounds"), [(80, 0.0038, 3000), (2, 0.001, 2000), (100, 0.3, 100), (10, 0.02, 1000)]
)
def test_intervals_cover_where_clicks_are_rare_and_weights_large(arms, rate, rounds):
    rng, policy = np.random.default_rng(arms), np.full(arms, 0.1 / arms) + 0.9 * np.eye(arms)[0]
    means, covered = np.full(arms, 2 * rate), []
    for _ in range(40):
        log = Log(
            [0] * rounds,
            rng.integers(arms, size=rounds),
            rng.random(rounds) < rate,
            np.full(rounds, 1 / arms),
        )
        estimates = evaluate(lambda _: policy, log, reward_model=lambda _: means).estimates
        covered.append([each.low <= rate <= each.high for each in estimates.values()])
    assert (np.mean(covered, axis=0) >= 0.875).all()


def test_on_an_easy_log_intervals_are_about_the_normal_ones():
    result = evaluate(
        TARGET.__getitem__, simulate(3000, np.random.default_rng(5)), reward_model=MEANS.__getitem__
    )
    for method, (_, low, high, error) in result.estimates.items():
        least = result.estimates["snips"].standard_error if method == "ips" else error
        assert high - low == pytest.approx(2 * 1.96 * least, rel=0.05)


def test_clipping_widens_the_interval_by_what_it_leaves_out():
    ips = evaluate(TARGET.__getitem__, simulate(20_000, np.random.default_rng(6)), clip=1).estimates["ips"]
    assert ips.value + 0.2 < TRUE_VALUE < ips.high


def test_revenue_needs_a_range_or_gets_a_warning_when_a_few_rows_carry_it():
    rng = np.random.default_rng(0)
    revenue = np.minimum(rng.lognormal(0, 1.8, 2000), 500)
    log = Log([0] * 2000, [0] * 2000, revenue, np.ones(2000))
    normal, bounded = (evaluate(lambda _: [1], log, reward_range=given) for given in (None, (0, 500)))
    assert "a few rows carry" in normal.warnings[0]
    assert bounded.warnings == []
    assert bounded.estimates["ips"].high > normal.estimates["ips"].high + 0.2
    with pytest.raises(ValueError, match="rewards must be within their range, from 0 to 10"):
        evaluate(lambda _: [1], log, reward_range=(0, 10))


def test_a_paired_difference_is_known_better_than_either_value():
    rng, other = np.random.default_rng(7), 0.95 * TARGET + 0.05 * LOGGING
    truth = TRUE_VALUE - (other * MEANS).sum(axis=1).mean()
    result = compare({"new": TARGET.__getitem__, "old": other.__getitem__}, split(simulate(20_000, rng), 999))
    gain, new, old = (
        result.differences["new", "old"],
        result.estimates["new"]["ips"],
        result.estimates["old"]["ips"],
    )
    assert gain.value == pytest.approx(new.value - old.value)
    assert 0 < gain.low < truth < gain.high
    assert new.low < old.high
    assert result.differences["old", "new"][:3] == (-gain.value, -gain.high, -gain.low)


ITEMS = [{"id": name, "size": size} for name, size in zip("abcd", (1, 2, 3, 4), strict=True)]


def slate_log(rounds, rng):
    """Uniform slates of 2 from 4. An item is clicked at a tenth of its size, and at half that in slot 1."""
    rows = np.argsort(rng.random((rounds, 4)))[:, :2].ravel()
    slots = np.tile([0, 1], rounds)
    clicks = rng.random(2 * rounds) < (rows + 1) / 10 / (1 + slots)
    return Log([None] * 2 * rounds, rows, clicks, 1 / (4 - slots), actions=[ITEMS] * 2 * rounds, slots=slots)


def test_slates_of_records_are_evaluated_by_their_mean_reward_per_slot():
    rng, bandit = np.random.default_rng(9), glb_fast.RecordBandit(confidence_scale=0)
    train, test = slate_log(5000, rng), slate_log(5000, rng)
    bandit.update_many(train.contexts, train.played, train.rewards, slots=train.slots)
    assert list(bandit.rank(None, ITEMS, 2)) == [3, 2]
    result = compare(
        {"learned": bandit, "last": lambda _, actions: np.eye(len(actions))[0]}, [test[:700], test[700:]]
    )
    assert result.evaluations["learned"].rounds == 5000
    for method in "ips", "snips", "doubly_robust":
        assert (
            result.estimates["learned"][method].low
            < (0.4 + 0.15) / 2
            < result.estimates["learned"][method].high
        )
    last = result.estimates["last"]["ips"]  # the first item, and then any other
    assert last.low < (0.1 + 0.15) / 2 < last.high < 0.2
    assert 0.3 < replay(glb_fast.RecordBandit(seed=0), test, seed=0).estimates["replay"].value < 0.45


def test_a_labelled_policy_chooses_among_what_was_on_offer():
    bandit = glb_fast.ContextualBandit(0, ["a", "b", "c"], confidence_scale=0)
    bandit.update_many(None, ["a", "b", "c"] * 20, [1, 0.5, 0] * 20)
    log = Log([None] * 2, [0, 1], [1, 1], [0.5, 0.5], actions=[["b", "c"], ["b", "a"]])
    assert evaluate(bandit, log).estimates["ips"].value == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Log([0, 0], [0, 0], [[1], [1]], [1, 1]), r"rewards must have shape \(2,\)"),
        (lambda: Log([0], [0], [math.inf], [1]), "rewards must be finite"),
        (lambda: evaluate(lambda _: [1], Log([], [], [], [])), "at least one round"),
        (lambda: evaluate(lambda _: [1], Log([0], [-1], [1], [1])), "arms must be integers from 0 to 0"),
        (lambda: evaluate(lambda _: [0.5, 0.4], Log([0], [0], [1], [1])), "sum to 1"),
        (lambda: evaluate(lambda _: [1], Log([0], [0], [1], [1]), reward_model=lambda _: 1), "reward_model"),
        (lambda: evaluate(lambda _: [1], [], level=95), "level"),
        (lambda: evaluate(lambda _: [1], [], clip=0), "clip"),
        (lambda: evaluate(lambda _: [1], [], reward_range=(1, 0)), "reward_range"),
        (lambda: evaluate(lambda _: [1], Log([0], [0], [1], None)), "must have propensities"),
        (lambda: evaluate(glb_fast.RecordBandit(), Log([{}], [0], [1], [1])), "what was on offer"),
        (lambda: compare({}, []), "at least one name"),
        (lambda: Log([0], [2], [1], [1], actions=[["a", "b"]]), "rows of the 2 actions"),
        (lambda: Log([0, 0], [0, 1], [1, 1], [1, 1], actions=["a", "b"]), "actions must be 2 lists"),
        (lambda: Log([0, 0], [0, 1], [1, 1], [1, 1], slots=[0, 2]), "slots must be 0, or one more"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_learner_is_evaluated_by_label_with_its_own_predictions():
    rng, labels = np.random.default_rng(2), np.array(["c", "a", "b"])
    train, test = simulate(2000, rng), simulate(2000, rng)
    bandit = glb_fast.ContextualBandit(3, labels.tolist(), epsilon=0.1, seed=0)
    bandit.update_many(np.eye(3)[train.contexts], labels[train.arms].tolist(), train.rewards)
    frame = pd.DataFrame(np.eye(3)[test.contexts])
    result = evaluate(bandit, Log(frame, labels[test.arms], test.rewards, test.propensities))
    truth = np.mean(
        [bandit.probabilities(user) @ means for user, means in zip(np.eye(3), MEANS, strict=True)]
    )
    assert result.estimates["doubly_robust"].low < truth < result.estimates["doubly_robust"].high
    assert result.estimates["logged"].high < result.estimates["doubly_robust"].low


class ByRote:
    """Plays a fixed arm for each kind of user, whatever it is told."""

    arms = (0, 1, 2)

    def select(self, user):
        return user

    def update(self, user, arm, reward):
        pass


def test_replay_undoes_the_logging_policys_preferences():
    # Without thinning, the third kind of user would count double and the value would be 0.725.
    result = replay(ByRote(), simulate(200_000, np.random.default_rng(3)), seed=0)
    assert result.estimates["replay"].value == pytest.approx(MEANS.diagonal().mean(), abs=0.008)
    assert result.effective_size == pytest.approx(200_000 * LOGGING.min(), rel=0.02)


@pytest.mark.parametrize("shared", [False, True])
def test_replay_trains_a_copy_of_the_learner(shared):
    log = simulate(10_000, np.random.default_rng(4))
    if shared:
        learner, contexts = glb_fast.GLBOMD(9, seed=0), np.eye(9).reshape(3, 3, 9)[log.contexts]
    else:
        learner, contexts = glb_fast.ContextualBandit(3, 3, seed=0), np.eye(3)[log.contexts]
    log = Log(contexts, log.arms, log.rewards, log.propensities)
    value = replay(learner, log, seed=0).estimates["replay"].value
    assert 0.62 < value < 0.73  # random play earns 0.41, and the best 0.7
    assert learner.rounds == 0


def test_replay_refuses_a_propensity_below_the_stated_lowest():
    with pytest.raises(ValueError, match="at least min_propensity"):
        replay(ByRote(), [Log([0], [0], [1], [0.5]), Log([0], [0], [1], [0.1])])
