"""What a RecordBandit learns: against worked values and the reference, and then by what it achieves."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit

import glb_fast
from glb_fast import RecordBandit, reference


def test_one_gaussian_step_matches_a_worked_value():
    """The level goes to the bias. Then b's weight, of variance 0.2, shares an error of 1 with the bias, of
    variance 1.2, and the noise, of 1."""
    bandit = RecordBandit("gaussian")
    bandit.update(None, "a", 5)
    bandit.update(None, "b", 6)
    assert_allclose(bandit.predict(None, ["a", "b", "c"]), 5 + np.array([1.2, 1.4, 1.2]) / 2.4, rtol=1e-3)


def varied_record(rng, turn):
    record = {
        "id": f"a rather long id {rng.integers(12)}",
        "zip": int(rng.integers(3)),
        "amount": rng.lognormal() + 100 * (turn > 300),
        "rare": float(rng.integers(1, 30) * (turn > 280) * (rng.random() < 0.2)),
        "tags": [f"t{n}" for n in rng.integers(4, size=rng.integers(3))],
        "more": {"new": bool(rng.integers(2)), "taste": rng.normal(size=2)},
    }
    return {name: value for name, value in record.items() if rng.random() < 0.7}


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("logistic", {}),
        ("logistic", {"half_life": 1}),
        ("poisson", {"confidence_scale": 2}),
        ("gaussian", {"half_life": 200, "delta": 0.2}),
    ],
)
def test_it_matches_the_reference(family, options, rng):
    ours, theirs = (
        module.RecordBandit(family, categorical=["zip"], **options) for module in (glb_fast, reference)
    )
    for turn in range(400):
        context, *actions = (varied_record(rng, turn) for _ in range(4))
        if turn % 20 == 0 or turn < 5:
            for call in "predict", "scores", "interval":
                assert_allclose(
                    getattr(ours, call)(context, actions),
                    getattr(theirs, call)(context, actions),
                    rtol=1e-4,
                    atol=1e-6,
                )
        reward = rng.poisson(1 + context.get("zip", 0)) + 1e6 * (turn == 50)
        lesson = (
            context,
            actions[0],
            min(reward / 2, 1) if family == "logistic" else reward,
            rng.choice([1, 1, 0.5, 3]),
            turn % 3,
        )
        ours.update(*lesson)
        theirs.update(*lesson)
    assert ours.explain(context, actions[1]) == pytest.approx(theirs.explain(context, actions[1]), abs=1e-4)
    assert ours.importance() == pytest.approx(theirs.importance(), abs=1e-4)


def test_thousands_of_ids_each_get_their_own_action(rng):
    """A user's device says which action is better for four in five."""
    devices = rng.integers(2, size=5000)
    better = devices ^ (rng.random(5000) < 0.2)
    users = [{"id": f"u{n}", "device": "ab"[device]} for n, device in enumerate(devices)]
    seen, played = rng.permutation(np.repeat(np.arange(5000), 20)), rng.integers(2, size=100_000)
    bandit = RecordBandit(confidence_scale=0)
    clicks = rng.random(100_000) < np.where(played == better[seen], 0.8, 0.2)
    bandit.update_many([users[n] for n in seen], ["xy"[arm] for arm in played], clicks)
    assert np.mean([bandit.select(user, ["x", "y"]) for user in users] == better) > 0.95
    assert [bandit.select({"id": "new", "device": device}, ["x", "y"]) for device in "ab"] == [0, 1]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("family", ["logistic", "poisson", "gaussian"])
def test_each_kind_of_user_gets_its_favourite_of_forty_dishes(family, seed):
    rng, bandit = np.random.default_rng(seed), RecordBandit(family, seed=seed)
    dishes, favourites = [f"dish {n}" for n in range(40)], rng.choice(40, 2, replace=False)
    for kind in rng.integers(2, size=20_000):
        row = bandit.select({"kind": "ab"[kind]}, dishes)
        bandit.update(
            {"kind": "ab"[kind]}, dishes[row], rng.random() < (0.8 if row == favourites[kind] else 0.2)
        )
    assert [bandit.predict({"kind": kind}, dishes).argmax() for kind in "ab"] == list(favourites)


def test_no_run_settles_on_the_worse_of_two_actions():
    for seed in range(60):
        bandit = RecordBandit(seed=seed)
        for luck in np.random.default_rng(seed).random(10_000).tolist():
            row = bandit.select(None, ["a", "b"])
            bandit.update(None, "ab"[row], luck < (0.5, 0.6)[row])
        assert bandit.predict(None, ["a", "b"]).argmax() == 1


@pytest.mark.parametrize("rates", [(1e-4, 1e-4), (5e-4, 2e-3), (1e-3, 0.1), (0.5, 0.999)])
def test_rare_clicks_are_calibrated(rates, rng):
    played = rng.integers(2, size=400_000)
    clicks, bandit = rng.random(len(played)) < np.take(rates, played), RecordBandit()
    bandit.update_many(None, np.array(["a", "b"])[played].tolist(), clicks)
    assert_allclose(
        bandit.predict(None, ["a", "b"]), [clicks[played == arm].mean() for arm in (0, 1)], rtol=0.25
    )


@pytest.mark.parametrize(("offset", "unit"), [(0, 1e-6), (1.8e9, 1e3), (-5e12, 1)])
@pytest.mark.parametrize("start", ["as later", "all alike", "sentinels", "elsewhere"])
def test_a_curve_is_learned_in_any_unit_whatever_came_first(offset, unit, start, rng):
    def rate(x):
        return expit(2 - 3 * x**2)

    xs = rng.uniform(-1.5, 1.5, 20_000)
    clicks, raw = rng.random(len(xs)) < rate(xs), offset + unit * xs
    first = {
        "all alike": offset,
        "sentinels": rng.choice([raw[0], 9e18], 1000),
        "elsewhere": raw[:1000] - 500 * unit,
    }
    raw[:1000] = first.get(start, raw[:1000])
    bandit, asked = RecordBandit(), np.linspace(-1.3, 1.3, 14)
    bandit.update_many(None, [{"x": x} for x in raw], clicks)
    assert np.abs(bandit.predict(None, [{"x": offset + unit * x} for x in asked]) - rate(asked)).mean() < 0.06


@pytest.mark.parametrize("usual", [[0, 1], [10, 20, 30]])
def test_a_few_new_values_erase_nothing(usual, rng):
    bandit, contexts = RecordBandit(), [{"x": x} for x in usual]
    rates = np.linspace(0.2, 0.8, len(usual))
    bandit.update_many(
        contexts * 3000, ["a"] * 3000 * len(usual), np.ravel(rng.random((3000, len(usual))) < rates)
    )
    for odd in -1, 9999, *np.linspace(11, 19, 12):
        bandit.update({"x": odd}, "a", 0)
    assert_allclose([bandit.predict(context, ["a"])[0] for context in contexts], rates, atol=0.04)


@pytest.mark.parametrize("unit", [1e-3, 1e4])
def test_vectors_are_crossed_by_position_and_sign(unit, rng):
    users, items = rng.normal(size=(2, 3000, 4))
    bandit = RecordBandit("gaussian")
    bandit.update_many(
        [{"e": unit * x} for x in users], [{"e": x} for x in items], 100 + np.sum(users * items, axis=1)
    )
    assert_allclose(
        bandit.predict({"e": unit * users[0]}, [{"e": x} for x in items[:20]]),
        100 + items[:20] @ users[0],
        atol=0.2,
    )


def test_a_field_may_be_a_number_and_then_text(rng):
    bandit, values = RecordBandit(), [1, 2, 3, "none", "all"]
    bandit.update_many(None, [{"size": value} for value in values] * 200, [0, 0, 1, 0, 1] * 200)
    assert_allclose(bandit.predict(None, [{"size": value} for value in values]), [0, 0, 1, 0, 1], atol=0.1)


def test_forgetting_follows_a_change(rng):
    bandit, played = RecordBandit(half_life=500, seed=0), []
    for rates in [(0.6, 0.3, 0.2)] * 3000 + [(0.6, 0.3, 0.9)] * 6000:
        played.append(bandit.select(None, ["a", "b", "c"]))
        bandit.update(None, "abc"[played[-1]], rng.random() < rates[played[-1]])
    assert np.mean(np.equal(played[-1000:], 2)) > 0.8


@pytest.mark.parametrize("others", [(0.2, 0.1), (0.25, 0.2, 0.15, 0.1), (0.2,) * 9])
def test_slots_keep_the_best_item_first_though_it_is_shown_last(others, rng):
    rates, shown = np.array([0.3, *others]), []
    for _ in range(15_000):
        slate = list(1 + rng.permutation(len(others))[:2])
        slate.insert(2 if rng.random() < 0.9 else rng.integers(2), 0)
        shown += slate
    slots, items = np.arange(len(shown)) % 3, [f"item {n}" for n in range(len(rates))]
    log = None, [items[n] for n in shown], rng.random(len(shown)) < rates[shown] * 0.5**slots
    told, untold = RecordBandit(), RecordBandit()
    told.update_many(*log, slots=slots)
    untold.update_many(*log)
    assert_allclose(told.predict(None, items), rates, atol=0.06)
    assert told.rank(None, items, 1) == 0 != untold.rank(None, items, 1)


def test_a_flood_of_ids_stays_within_memory_and_spares_the_frequent_ones(rng):
    bandit, regulars = RecordBandit(max_memory=2**20), [{"user": f"regular {n}"} for n in range(100)]

    def flood(first):
        for start in range(first, first + 500_000, 1000):
            users = [{"user": f"once {n}", f"note {n}": n} for n in range(start, start + 1000)] + regulars
            bandit.update_many(users, ["a"] * 1100, rng.random(1100) < [0.5] * 1000 + [0.1, 0.9] * 50)
        return psutil.Process().memory_info().rss

    full = flood(0)
    assert flood(10**6) - full < 2**20
    assert bandit.table_load == 1
    assert len(bandit.to_bytes()) < 2**20
    assert_allclose([bandit.predict(user, ["a"])[0] for user in regulars], [0.1, 0.9] * 50, atol=0.15)
    assert glb_fast.from_bytes(bandit.to_bytes()).to_bytes() == bandit.to_bytes()


def test_a_snapshot_follows_what_was_learned():
    bandit = RecordBandit(max_memory=2**32)
    assert len(bandit.to_bytes()) < 1000
    bandit.update_many(None, [str(n) for n in range(1000)], np.ones(1000))
    assert 36_000 < len(bandit.to_bytes()) < 38_000


def tastes(rng, rows):
    """A log in which the country goes with the kind, and the age and the id matter alone."""
    by_country, appeal = rng.normal(0, 0.8, (8, 6)), rng.normal(0, 0.6, 60)
    country, device, age, item = rng.integers([8, 3, 80, 60], size=(rows, 4)).T.tolist()
    contexts = [
        {"country": f"c{c}", "device": f"d{d}", "age": a}
        for c, d, a in zip(country, device, age, strict=True)
    ]
    actions = [{"id": f"i{n}", "kind": f"k{n % 6}", "colour": f"c{n % 7}"} for n in item]
    rates = expit(-1 + by_country[country, np.mod(item, 6)] + appeal[item] + np.subtract(age, 40) / 40)
    return contexts, actions, rng.random(rows) < rates, rates


def test_importance_finds_the_pairs_that_matter_and_explain_adds_up(rng):
    contexts, actions, clicks, _ = tastes(rng, 30_000)
    bandit = RecordBandit()
    assert bandit.importance() == {}
    bandit.update_many(contexts, actions, clicks)
    importance, shares = bandit.importance(), bandit.explain(contexts[0], actions[0])
    assert set(list(importance)[:3]) == {("country", "kind"), (None, "id"), ("age", None)}
    assert sum(importance.values()) == pytest.approx(1)
    assert set(shares) == {*importance, (None, None)}
    assert sum(shares.values()) == pytest.approx(logit(bandit.predict(contexts[0], actions[:1])[0]))
    assert list(shares.values()) == sorted(shares.values(), key=abs, reverse=True)


@pytest.mark.parametrize("start", [0, 2000])
def test_four_shards_come_within_two_percent_of_one_pass(start, rng):
    *log, rates = tastes(rng, 24_000)

    def trained(bandit, rows):
        bandit = copy.copy(bandit)
        bandit.update_many(*(column[rows] for column in log))
        return bandit

    def loss(bandit):
        p = np.array(
            [bandit.predict(c, [a])[0] for c, a in zip(log[0][20_000:], log[1][20_000:], strict=True)]
        )
        return -np.mean(rates[20_000:] * np.log(p) + (1 - rates[20_000:]) * np.log1p(-p))

    base = trained(RecordBandit(), slice(start))
    shards = [trained(base, slice(start + n, 20_000, 4)) for n in range(4)]
    merged = glb_fast.merge(shards, base)
    assert merged.rounds == 20_000
    assert loss(merged) < min(1.02 * loss(trained(base, slice(start, 20_000))), *map(loss, shards))
    assert_allclose(loss(glb_fast.merge([base, base, base], base)), loss(base))


def test_a_merge_keeps_what_one_shard_alone_has_seen_and_refuses_unlike_bandits():
    east, west = RecordBandit(), RecordBandit()
    east.update_many(None, ["a", "b"] * 50, [1, 0] * 50)
    west.update_many(None, ["c", "d"] * 50, [0, 1] * 50)
    assert_allclose(glb_fast.merge([east, west]).predict(None, list("abcd")), [1, 0, 0, 1], atol=0.1)
    for other in RecordBandit(categorical=["id"]), RecordBandit("poisson"), glb_fast.ContextualBandit(0, 1):
        with pytest.raises(ValueError, match="learners must"):
            glb_fast.merge([east, other])


def test_readers_never_see_half_an_update():
    bandit = RecordBandit("gaussian")
    catalogue, context = bandit.prepare([str(n % 2) for n in range(5000)]), {"a": "x"}
    twin, states = copy.copy(bandit), set()
    for reward in range(300):
        states.add(twin.predict(context, ["0"])[0])
        twin.update(context, "0", reward)
    states.add(twin.predict(context, ["0"])[0])
    with ThreadPoolExecutor(3) as pool:
        readers = [
            pool.submit(lambda: {bandit.predict(context, catalogue)[0] for _ in range(300)}) for _ in range(3)
        ]
        for reward in range(300):
            bandit.update(context, "0", reward)
    assert all(reader.result() <= states for reader in readers)


@pytest.mark.parametrize("family", ["logistic", "poisson", "gaussian"])
def test_the_largest_magnitudes_leave_it_whole(family, rng):
    bandit, sizes = RecordBandit(family, half_life=3), [0, 1e-300, 1e-50, 1, 1e50]
    for _ in range(3000):
        x, y, reward, weight = rng.choice(sizes, 4)
        record = {"x": x * rng.normal(0, 0.1), "v": [y, -x]}
        bandit.update(record, record, min(reward, 1) if family == "logistic" else reward, weight)
        assert bandit.probabilities(record, [record, "a"]).sum() == pytest.approx(1)
        assert np.isfinite(bandit.scores(record, [record, "a"])).all()
    assert glb_fast.from_bytes(bandit.to_bytes()).rounds == bandit.rounds
