"""Sentinels, ids, totals and private numbers, under default options."""

import copy
import os
from itertools import product

import drivers
import numpy as np
import pytest
from scipy.special import expit

import glb_fast
from glb_fast import reference


@pytest.mark.parametrize("share", [0.001, 0.1, 0.6])
@pytest.mark.parametrize("sentinel", [-999, 999_999_999])
@pytest.mark.parametrize(
    "driver", [d for d in drivers.ALL if d not in (drivers.DUELING, drivers.ASSORTMENT)], ids=lambda d: d.name
)
def test_a_sentinel_is_read_as_missing(driver, share, sentinel, rng):
    """A twin that is given the middle value in its place learns the same slope."""
    ages = rng.uniform(18, 80, 6000)
    outcomes = 1 * ((ages - 49) / 18 > rng.logistic(size=6000))
    missing = rng.random(6000) < share
    slopes = []
    for filler in sentinel, 49:
        learner = driver.make(2)
        for turn, age in enumerate(np.where(missing, filler, ages)):
            driver.update(learner, np.array([1, age]), outcomes[turn], turn=turn)
        slopes.append(np.atleast_2d(learner.theta)[0, 1])
    assert slopes[0] == pytest.approx(slopes[1], abs=0.01)


@pytest.mark.parametrize("kind", ["duel", "offer"])
def test_a_choice_between_rows_reads_sentinels_as_missing(kind, rng):
    ages = rng.uniform(18, 80, (6000, 2, 1))
    appeals = (ages[:, :, 0] - 49) / 18 + rng.gumbel(size=(6000, 2))
    first = appeals[:, 0] > appeals[:, 1]
    sold = appeals.max(axis=1) > rng.gumbel(size=6000)
    ages[rng.random(ages.shape) < 0.1] = -999
    if kind == "duel":
        bandit = glb_fast.DuelingBandit(1)
        bandit.update_many(ages[:, 0], ages[:, 1], first)
    else:
        bandit = glb_fast.AssortmentBandit(2, 2)
        bandit.update_many(
            np.concatenate([ages, np.ones_like(ages)], axis=2), np.where(sold, 1 - first, None)
        )
    assert bandit.theta[0] == pytest.approx(1 / 18, rel=0.25)


@pytest.mark.parametrize("explore", ["ucb", "thompson"])
def test_an_arm_with_a_sentinel_is_scored_as_a_usual_one(explore, rng):
    rows = np.c_[np.ones(3000), rng.normal(30, 5, 3000)]
    clicks = rng.random(3000) < expit((rows[:, 1] - 30) / 5)
    rows[::10, 1] = -999
    bandit = glb_fast.GLBOMD(2, explore=explore, seed=0)
    bandit.update_many(rows, clicks)
    arms = np.c_[np.ones(40), np.append(np.linspace(15, 40, 39), -999)]
    assert bandit.predict(arms)[-1] == pytest.approx(0.5, abs=0.1)
    assert bandit.rank(arms, 40).tolist() == np.argsort(-bandit.scores(arms)).tolist()
    assert bandit.probabilities(arms, mask=np.arange(40) >= 38)[38] == 1
    assert bandit.select(arms[[0, 1, 39]]) == 2


@pytest.mark.parametrize("sentinel", [999, -999, 999_999_999])
@pytest.mark.parametrize("has_base", [False, True])
def test_a_merge_keeps_a_sentinel(sentinel, has_base, rng):
    """Each shard has blurred it in its own way."""

    def taught(learner):
        learner.update_many(*ages_and_clicks(rng, sentinel))
        return learner

    for _ in range(5):
        base = glb_fast.ContextualBandit(1, 1)
        base = taught(base) if has_base else base
        merged = glb_fast.merge([taught(copy.copy(base)) for _ in range(4)], base)
        restored = glb_fast.from_bytes(merged.to_bytes())
        assert restored.predict([sentinel])[0] == pytest.approx(0.5, abs=0.15)


def ages_and_clicks(rng, sentinel):
    ages = rng.uniform(18, 80, 2000)
    clicks = (ages - 49) / 18 > rng.logistic(size=2000)
    return np.where(rng.random(2000) < 0.2, sentinel, ages)[:, None], [0] * 2000, clicks


def knows_ages(learner, sentinel):
    predicted = learner.predict_many([[23], [sentinel], [75]])[:, 0]
    return predicted == pytest.approx(expit([-26 / 18, 0, 26 / 18]), abs=0.15)


@pytest.mark.parametrize("sentinel", [1e15, 2.0**63, 9.97e36, -3.4028234663852886e38])
def test_a_huge_sentinel_is_known_again(sentinel, rng):
    for _ in range(20):
        bandit = glb_fast.ContextualBandit(1, 1)
        bandit.update_many(*ages_and_clicks(rng, sentinel))
        assert knows_ages(bandit, sentinel)


@pytest.mark.parametrize("strays", [(400, 600), (5000, 20_000), (500, 700, 1200)])
def test_stray_values_leave_a_frequent_sentinel_missing(strays, rng):
    shards = [glb_fast.ContextualBandit(1, 1) for _ in strays]
    whole, twin = glb_fast.ContextualBandit(1, 1), reference.ContextualBandit(1, 1)
    for shard, stray in zip(shards, strays, strict=True):
        rows = ages_and_clicks(rng, -999)
        for learner in shard, whole, twin:
            learner.update_many(*rows)
            learner.update([stray], 0, 1)
    assert whole.theta == pytest.approx(twin.theta, rel=1e-5)
    for learner in whole, glb_fast.merge(shards):
        learner = glb_fast.from_bytes(learner.to_bytes())
        learner.update_many(*ages_and_clicks(rng, -999))
        assert knows_ages(learner, -999)


def test_a_merge_keeps_the_far_values_that_were_believed(rng):
    shards = [glb_fast.ContextualBandit(1, 1) for _ in range(2)]
    for shard in shards:
        is_dear = (rng.random(4000) < 0.05) & (np.arange(4000) > 500)
        prices = np.where(is_dear, rng.uniform(1000, 1300, 4000), rng.uniform(1, 100, 4000))
        shard.update_many(prices[:, None], [0] * 4000, prices / 300 - 2 > rng.logistic(size=4000))
    merged = glb_fast.merge(shards)
    merged.update([1200], 0, 1)
    assert merged.predict([1200])[0] == pytest.approx(expit(2), abs=0.1)


@pytest.mark.parametrize("first_id", [0, 1000, 2**60])
def test_whole_numbers_are_learned_as_names(first_id, rng):
    rates = rng.permutation(np.geomspace(0.02, 0.3, 25))
    actions = [{"id": first_id + n} for n in range(25)]
    played = rng.integers(25, size=50_000)
    bandit = glb_fast.RecordBandit()
    bandit.update_many(None, [actions[n] for n in played], rng.random(50_000) < rates[played])
    assert bandit.predict(None, actions) == pytest.approx(rates, abs=0.035)


def test_each_store_gets_its_own_action(rng):
    best = rng.integers(3, size=20)
    stores = rng.integers(20, size=30_000)
    played = rng.integers(3, size=30_000)
    bandit = glb_fast.RecordBandit()
    clicks = rng.random(30_000) < np.where(played == best[stores], 0.25, 0.1)
    bandit.update_many([{"store_id": 900 + n} for n in stores], ["abc"[n] for n in played], clicks)
    assert [bandit.predict({"store_id": 900 + n}, list("abc")).argmax() for n in range(20)] == list(best)


@pytest.mark.parametrize("sizes", [(2, 2), (3, 4, 2), (2, 2, 2, 2)], ids=str)
def test_a_taste_of_fields_together_is_learned(sizes, rng):
    cells = list(product(*map(range, sizes)))
    contexts = [{f"field {n}": f"value {value}" for n, value in enumerate(cell)} for cell in cells]
    best = np.sum(cells, axis=1) % 2
    seen = rng.integers(len(cells), size=8000)
    played = rng.integers(2, size=8000)
    bandit = glb_fast.RecordBandit()
    bandit.update_many([contexts[n] for n in seen], ["ab"[n] for n in played], played == best[seen])
    assert [bandit.predict(context, ["a", "b"]).argmax() for context in contexts] == list(best)
    assert " & " in next(iter(bandit.importance()))[0]


@pytest.mark.parametrize("form", ["rate", "clicks first", "misses first"])
def test_records_learn_from_totals(form, rng):
    clicks = rng.binomial(20_000, expit(rng.normal(-2, 0.5, (5, 3))))
    bandit = glb_fast.RecordBandit()
    for (country, action), count in np.ndenumerate(clicks):
        pair = [(1, count), (0, 20_000 - count)]
        updates = {"rate": [(count / 20_000, 20_000)], "clicks first": pair, "misses first": pair[::-1]}
        for reward, weight in updates[form]:
            bandit.update({"country": f"c{country}"}, "abc"[action], reward, weight)
    predicted = [bandit.predict({"country": f"c{country}"}, list("abc")) for country in range(5)]
    np.testing.assert_allclose(predicted, clicks / 20_000, rtol=0.12)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_every_reward_counts(family, rng):
    rewards = 1.0 * rng.poisson(10, 1000)
    rewards[500] = 1e5
    bandit = glb_fast.GLBOMD(1, family)
    bandit.update_many(np.ones((1000, 1)), rewards)
    assert bandit.predict([[1]])[0] == pytest.approx(rewards.mean(), rel=0.01)


def test_intervals_cover_under_strong_features(rng):
    covered = []
    for _ in range(10):
        rows = np.c_[np.ones(8000), rng.normal(size=(8000, 9))]
        rates = expit(rows @ np.append(-3, rng.choice([-1, 1], 9)))
        bandit = glb_fast.GLBOMD(10)
        bandit.update_many(rows, rng.random(8000) < rates)
        low, high = bandit.interval(rows[:500])
        covered.append(np.mean((low < rates[:500]) & (rates[:500] < high)))
    assert np.mean(covered) > 0.87


def test_records_merge_though_their_numbers_lie_apart(rng):
    def rate(x, action):
        return expit(np.sin(x) * np.where(action, 1, -1) - 1)

    shards = [glb_fast.RecordBandit() for _ in range(3)]
    for level, shard in zip([-1, 0, 1], shards, strict=True):
        numbers = rng.normal(level, 0.7, 15_000)
        played = rng.integers(2, size=15_000)
        clicks = rng.random(15_000) < rate(numbers, played)
        shard.update_many([{"x": x} for x in numbers], ["ab"[n] for n in played], clicks)
    merged = glb_fast.merge(shards)
    for x in np.linspace(-1.5, 1.5, 7):
        assert merged.predict({"x": x}, ["a", "b"]) == pytest.approx(rate(x, np.arange(2)), abs=0.05)


@pytest.mark.parametrize("rows", [3, 40, 300, 3000])
def test_a_snapshot_holds_nobodys_number(rows, rng):
    numbers = np.c_[
        rng.integers(351_910_000_000, 351_970_000_000, rows), rng.uniform(1e4, 2e5, rows).round(2)
    ]
    clicks = rng.random(rows) < 0.1
    dense = glb_fast.ContextualBandit(2, 1)
    dense.update_many(numbers, [0] * rows, clicks)
    records = glb_fast.RecordBandit()
    records.update_many(
        [{"phone": phone, "income": income} for phone, income in numbers], ["a"] * rows, clicks
    )
    snapshots = dense.to_bytes() + records.to_bytes()
    assert not [number for number in numbers.ravel() if number.tobytes() in snapshots]


def draws(learner):
    return bytes(learner.select(np.eye(8)) for _ in range(30))


def forked_draws(learner):
    source, sink = os.pipe()
    if (child := os.fork()) == 0:
        os.write(sink, draws(learner))
        os._exit(0)
    os.waitpid(child, 0)
    drawn = os.read(source, 30)
    os.close(source)
    os.close(sink)
    return drawn


@pytest.mark.parametrize(("seed", "runs"), [(None, 3), (7, 1)])
@pytest.mark.parametrize(
    "twins_draws",
    [
        lambda learner: draws(copy.copy(learner)),
        lambda learner: draws(glb_fast.from_bytes(learner.to_bytes())),
        lambda learner: draws(glb_fast.merge([learner])),
        forked_draws,
    ],
    ids=["copy", "load", "merge", "fork"],
)
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_only_a_seeded_learner_repeats_its_draws(seed, runs, twins_draws):
    learner = glb_fast.GLBOMD(8, seed=seed)
    assert len({twins_draws(learner) for _ in range(3)}) == runs


@pytest.mark.parametrize("first", [0, 1])
def test_a_batch_of_totals_may_be_grouped_by_reward(first):
    clicks = np.array([300, 900, 150])
    counts = {1: clicks, 0: 10_000 - clicks}
    bandit = glb_fast.RecordBandit()
    bandit.update_many(
        None, list("abcabc"), np.repeat([first, 1 - first], 3), [*counts[first], *counts[1 - first]]
    )
    assert bandit.predict(None, list("abc")) == pytest.approx(clicks / 10_000, rel=0.1)
    assert bandit.rounds == 6


def test_a_learner_resumes_exactly_at_any_round_of_its_opening(rng):
    bandit = glb_fast.ContextualBandit(6, 3, seed=1)
    for turn, context in enumerate(rng.normal(size=(300, 6)) * (rng.random((300, 6)) < 0.6)):
        twin = glb_fast.from_bytes(bandit.to_bytes())
        assert twin.scores(context).tolist() == bandit.scores(context).tolist()
        for learner in bandit, twin:
            learner.update(context, turn % 3, context[0] > 0)
        assert twin.to_bytes() == bandit.to_bytes()


def test_pruning_is_exact_under_spiky_rewards_and_forgetting(rng):
    bandit = glb_fast.GLBOMD(30, "gaussian", half_life=1000, seed=0)
    arms = bandit.prepare(np.eye(30))
    for arm in rng.integers(30, size=4000) * (rng.random(4000) < 0.1):
        bandit.update(np.eye(30)[arm], 100.0 * (rng.random() < 0.003))
        scores = bandit.scores(arms)
        assert scores[bandit.rank(arms, 1)[0]] == pytest.approx(scores.max(), rel=1e-9)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_column_may_cross_the_whole_range_of_magnitudes(family, rng):
    rows = rng.normal(size=(1200, 2))
    rows[:, 0] *= np.repeat([1e-60, 1e49], 600)
    bandit = glb_fast.GLBOMD(2, family)
    bandit.update_many(rows, rng.integers(2, size=1200))
    assert glb_fast.from_bytes(bandit.to_bytes()).rounds == 1200
