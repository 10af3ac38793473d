"""Logs whose columns or order would mislead a learner, and rounds that a learner has seen."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import glb_fast
from glb_fast import logs, offline

ROWS = 6000
ARMS = np.array(["a", "b", "c"])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def table(rng):
    """Each country has a best arm, which pays 0.3 where the others pay 0.1."""
    country, arm = rng.integers(3, size=(2, ROWS))
    reward = 1 * (rng.random(ROWS) < np.where(country == arm, 0.3, 0.1))
    columns = {"country": np.take(["PT", "SE", "BR"], country), "arm": ARMS[arm], "reward": reward}
    return pd.DataFrame(columns).assign(propensity=1 / 3)


@pytest.fixture
def fit(tmp_path):
    def fit(table, **options):
        table.to_csv(tmp_path / "log.csv", index=False)
        return logs.fit(tmp_path / "log.csv", **options)

    return fit


MISLEADING = {
    "revenue": lambda log, rng: log.reward * rng.gamma(4, 10, ROWS),
    "converted": lambda log, rng: log.reward * (rng.random(ROWS) < 0.1),
    "order": lambda log, rng: np.where(log.reward, [f"o{n}" for n in range(ROWS)], ""),
    "dwell": lambda log, rng: 5 * log.reward + rng.uniform(0, 5, ROWS),
    "price": lambda log, rng: log.arm.map({"a": 10, "b": 20, "c": 30}) * rng.uniform(0.8, 1, ROWS),
    "brand": lambda log, rng: log.arm.map({"a": "x", "b": "y", "c": "x"}),
    "when": lambda log, rng: 1_700_000_000_000 + rng.integers(10**8, size=ROWS),
    "stamp": lambda log, rng: 20240101 + np.arange(ROWS) // 300,
    "visit": lambda log, rng: np.cumsum(rng.integers(1, 4, ROWS)),
    "uptime": lambda log, rng: np.cumsum(rng.exponential(size=ROWS)),
}


@pytest.mark.parametrize("records", [False, True])
@pytest.mark.parametrize("name", MISLEADING)
def test_a_column_that_would_mislead_is_left_out(name, records, table, fit, rng):
    with pytest.warns(logs.TableWarning, match=f"{name!r} is left out"):
        learner = fit(table.assign(**{name: MISLEADING[name](table, rng)}), records=records)
    assert learner.schema.names == ["country"]


def test_a_field_of_a_request_is_left_out_too(table, tmp_path):
    lines = [
        {"visit": {"country": country, "paid": 7.5 * reward}, "arm": arm, "reward": reward}
        for country, arm, reward, _ in table.itertuples(index=False)
    ]
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, lines)))
    with pytest.warns(logs.TableWarning, match="'visit.paid' is left out"):
        learner = logs.fit(tmp_path / "log.jsonl")
    assert learner.predict({"visit": {"country": "PT"}}, ARMS.tolist()) == pytest.approx(
        [0.3, 0.1, 0.1], abs=0.05
    )


def test_feature_keeps_a_column(table, fit):
    assert fit(table.assign(visit=range(ROWS)), feature=["visit"]).schema.names == ["visit", "country"]


def test_without_propensities_a_column_of_the_arm_is_refused(table, fit):
    with pytest.raises(ValueError, match=r"'price' has one value for each arm.*--ignore"):
        fit(table.drop(columns="propensity").assign(price=table.arm.map({"a": 1, "b": 2, "c": 3})))


def test_strong_features_and_those_that_chose_the_arm_are_kept(fit, rng):
    age, strong = rng.integers(18, 80, ROWS), rng.normal(size=ROWS)
    explores = rng.random(ROWS) < 0.05
    arm = np.where(explores, rng.integers(2, size=ROWS), age > 40)
    reward = 1 * (rng.random(ROWS) < expit(4 * strong + (age > 50) * arm))
    table = pd.DataFrame({"age": age, "strong": strong, "arm": arm, "reward": reward})
    for log in (
        table,
        table.assign(propensity=np.where(arm == (age > 40), 0.975, 0.025)),
        table.sort_values("strong"),
    ):
        with warnings.catch_warnings(action="error"):
            learner = fit(log)
        assert learner.dim == 2
        assert learner.theta[:, 1] == pytest.approx([4, 4], abs=0.7)


@pytest.mark.parametrize("name", ["store_id", "branch"])
def test_whole_numbers_that_name_things_are_names(name, table, fit, rng):
    kinds = rng.integers(3, size=12)
    store = rng.integers(12, size=ROWS)
    table["reward"] = 1 * (rng.random(ROWS) < np.where(ARMS[kinds[store]] == table.arm, 0.4, 0.1))
    learner = fit(table.drop(columns="country").assign(**{name: 100 + store}))
    assert [learner.predict({name: 100 + n}).argmax() for n in range(12)] == kinds.tolist()


@pytest.mark.parametrize("records", [False, True])
@pytest.mark.parametrize("by", [["reward"], ["day", "reward"], ["arm"]])
def test_a_sorted_log_is_learned_as_a_shuffled_one(by, records, table, fit, rng):
    long = pd.concat([table] * 8, ignore_index=True)
    long = long.assign(day=long.index // 12_000).sort_values(by, kind="stable").drop(columns="day")
    learner = fit(long, records=records)
    predicted = learner.predict({"country": "SE"}, *[ARMS.tolist()] * records)
    assert predicted == pytest.approx(table[table.country == "SE"].groupby("arm").reward.mean(), abs=0.02)
    assert learner.rounds == 8 * ROWS


def test_a_sorted_log_has_no_holdout(table, command):
    table.sort_values("reward").to_csv("log.csv", index=False)
    for options in "", "--holdout 0.3":
        with pytest.raises(SystemExit, match="sorted by its rewards"):
            command(f"evaluate log.csv {options}")


@pytest.mark.parametrize(
    "options", [{}, {"records": True}, {"family": "poisson"}, {"family": "gaussian"}], ids=str
)
def test_an_arm_that_was_ramped_up_in_a_sale_gets_no_credit_for_it(options, fit, rng):
    late = np.arange(60_000) >= 30_000
    is_b = rng.random(60_000) < np.where(late, 0.9, 0.1)
    reward = 1 * (rng.random(60_000) < np.where(late, 0.3, 0.2) * np.where(is_b, 0.8, 1))
    learner = fit(pd.DataFrame({"arm": np.where(is_b, "b", "a"), "reward": reward}), **options)
    a, b = learner.predict(None, *[["a", "b"]] * ("records" in options))
    assert b / a == pytest.approx(0.8, abs=0.07)  # by counting, it is 1.12
    assert b == pytest.approx(0.24, abs=0.025)


def test_contexts_that_come_in_turn_are_no_season(fit, rng):
    late = np.arange(20_000) >= 10_000
    is_b = rng.random(20_000) < np.where(late, 0.9, 0.1)
    reward = 1 * (rng.random(20_000) < np.where(late, 0.3, 0.1))
    learner = fit(pd.DataFrame({"shop": np.where(late, "y", "x"), "arm": 1 * is_b, "reward": reward}))
    assert learner.predict({"shop": "x"}) == pytest.approx([0.1, 0.1], abs=0.03)


@pytest.mark.parametrize("options", [{}, {"half_life": 10_000}, {"family": "gaussian"}], ids=str)
def test_resuming_adds_new_values_and_keeps_the_old(options, table, fit):
    table["size"] = np.take(["s", "m"], table.index % 2)
    first = fit(table[table.country != "BR"], **options)
    visitor = {"country": "SE", "size": "m"}
    wide = logs._levels.with_new_levels(first, [glb_fast.Log([{"country": "BR"}], ["a"], [0], None)])
    assert (first.dim, wide.dim) == (4, 5)
    assert wide.predict(visitor) == pytest.approx(first.predict(visitor), rel=1e-9)
    assert np.array(wide.interval(visitor)) == pytest.approx(np.array(first.interval(visitor)), rel=1e-6)
    later = glb_fast.from_bytes(fit(table[table.country == "BR"], resume=first).to_bytes())
    assert later.predict({"country": "BR", "size": "s"}) == pytest.approx([0.1, 0.1, 0.3], abs=0.05)
    assert later.predict(visitor).argmax() == 1
    assert json.loads(later.metadata)["texts"][0]["levels"] == ["pt", "se", "br"]


def test_a_fitted_record_bandit_reads_a_request_as_it_read_its_columns(table, fit, rng, tmp_path):
    table = table.assign(
        zip=rng.choice([1100, 2200], ROWS), age=rng.integers(60, size=ROWS), member=rng.random(ROWS) < 0.5
    )
    (tmp_path / "items.csv").write_text("id,price,kind\na,1,Tea\nb,2.5,Ice\nc,4,Tea\n")
    learner = glb_fast.from_bytes(fit(table, actions=tmp_path / "items.csv").to_bytes())
    expected = learner.predict(
        {"country": "SE", "zip": 2200, "age": 30, "member": True}, [{"id": "b", "price": 2.5, "kind": "Ice"}]
    )
    visitor, item = (
        {"Country": " se", "zip": "2200.0", "age": "30", "member": 1},
        {"id": "b", "price": "2.5", "kind": "ICE"},
    )
    assert learner.predict(visitor, [item]) == expected
    assert learner.predict(visitor, learner.prepare([item])) == expected
    with pytest.raises(ValueError, match="'age': 'old' is not a number"):
        learner.predict({"age": "old"}, [item])


def test_evaluate_leaves_out_the_rounds_that_were_learned(table, command):
    table[2000:4000].to_csv("middle.csv", index=False)
    table.to_parquet("whole.parquet")
    table[2000:4000].sample(frac=1, random_state=0).to_csv("shuffled.csv", index=False)
    table[2500:3500].to_json("part.jsonl", orient="records", lines=True)
    table[4000:].to_csv("later.csv", index=False)
    command("fit middle.csv -o model.glb")
    assert json.loads(command("evaluate whole.parquet --policy model.glb --json").out)["rounds"] == 4000
    assert json.loads(command("evaluate later.csv --policy model.glb --json").out)["rounds"] == 2000
    for name in "middle.csv", "shuffled.csv", "part.jsonl":
        with pytest.raises(SystemExit, match="has learned all"):
            command(f"evaluate {name} --policy model.glb")
    command("fit later.csv -o other.glb")
    merged = glb_fast.merge([glb_fast.load("model.glb"), glb_fast.load("other.glb")])
    rest, seen = logs.LogFile("whole.parquet").unseen_by([merged])
    assert (seen, offline.evaluate(merged, rest.batches([merged])).rounds) == (4000, 2000)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "logistic"])
def test_a_strong_feature_is_no_leak(family, fit, rng):
    is_large = rng.random(3000) < 0.5
    reward = {
        "gaussian": np.where(is_large, 100, 20) + rng.normal(0, 8, 3000),
        "poisson": rng.poisson(np.where(is_large, 20, 0.5)),
        "logistic": 1 * (is_large & (rng.random(3000) < 0.6)),
    }[family]
    table = pd.DataFrame({"plan": np.where(is_large, "l", "s"), "arm": np.arange(3000) % 2, "reward": reward})
    learner = fit(table, family=family)
    assert learner.predict({"plan": "l"}) == pytest.approx([reward[is_large].mean()] * 2, rel=0.1)


def test_a_column_that_rises_hides_no_season(fit, rng):
    turn = np.arange(90_000)
    is_b = rng.random(90_000) < np.where(turn > 54_000, 0.9, 0.1)
    rates = np.where(is_b, 0.08, 0.11) * np.where((turn > 54_000) & (turn < 81_000), 3, 1)
    table = pd.DataFrame(
        {"month": turn // 30_000, "arm": 1 * is_b, "reward": 1 * (rng.random(90_000) < rates)}
    )
    a, b = fit(table).predict({"month": 2})
    assert b < 0.9 * a


def test_a_column_that_only_a_later_file_has_is_not_lost_in_silence(tmp_path):
    (tmp_path / "1.csv").write_text("arm,reward\na,1\nb,0\n")
    (tmp_path / "2.csv").write_text("vip,arm,reward\n1,a,1\n0,b,0\n")
    with pytest.raises(ValueError, match="has a column 'vip'"):
        logs.fit(tmp_path)
    assert logs.fit(tmp_path, ignore="vip").rounds == 4


def test_a_day_with_few_clicks_is_known_again(tmp_path, rng):
    for day in "123":
        reward = rng.permutation([1] * 14 + [0] * 1486)
        pd.DataFrame({"arm": [0, 1] * 750, "reward": reward}).to_csv(tmp_path / f"{day}.csv", index=False)
    learner = logs.fit([tmp_path / "1.csv", tmp_path / "2.csv"])
    assert [logs.LogFile(tmp_path / f"{day}.csv").unseen_by([learner])[1] for day in "123"] == [1500, 1500, 0]


@pytest.mark.parametrize("by_arm", [False, True])
@pytest.mark.parametrize(("first", "last", "rows"), [(0.1, 0.9, 60_000), (0.01, 0.5, 400_000)])
def test_propensities_show_a_ramp_in_a_log_that_is_out_of_order(by_arm, first, last, rows, fit, rng):
    late = rng.random(rows) < 0.5
    share = np.where(late, last, first)
    is_b = rng.random(rows) < share
    reward = 1 * (rng.random(rows) < np.where(late, 0.3, 0.1) * np.where(is_b, 0.8, 1))
    table = pd.DataFrame({"arm": 1 * is_b, "reward": reward, "propensity": np.where(is_b, share, 1 - share)})
    learner = fit(table.sort_values("arm", kind="stable") if by_arm else table)
    assert learner.predict(None) == pytest.approx([0.2, 0.16], abs=0.015)  # by counting, b is ahead


@pytest.mark.parametrize("its_reward", [0, 1])
def test_one_tiny_propensity_neither_hides_a_ramp_nor_decides_its_arm(its_reward, fit, rng):
    late = rng.random(60_000) < 0.5
    share = np.where(late, 0.9, 0.1)
    is_b = rng.random(60_000) < share
    reward = 1 * (rng.random(60_000) < np.where(late, 0.3, 0.1) * np.where(is_b, 0.8, 1))
    table = pd.DataFrame({"arm": 1 * is_b, "reward": reward, "propensity": np.where(is_b, share, 1 - share)})
    table.loc[[500, 501]] = [[0, its_reward, 1e-6], [1, its_reward, 1e-6]]
    assert fit(table).predict(None) == pytest.approx([0.2, 0.16], abs=0.015)


def test_a_ramp_is_found_where_the_shares_differ_by_segment_too(fit, rng):
    late, keen = rng.random((2, 60_000)) < 0.5
    share = np.where(keen, np.where(late, 0.9, 0.3), np.where(late, 0.5, 0.1))
    is_b = rng.random(60_000) < share
    rate = np.where(late, 1.3, 0.7) * np.where(keen, 0.4, 0.05) * np.where(is_b, 0.9, 1)
    table = pd.DataFrame({"keen": 1 * keen, "arm": 1 * is_b, "reward": 1 * (rng.random(60_000) < rate)})
    learner = fit(table.assign(propensity=np.where(is_b, share, 1 - share)))
    assert learner.predict({"keen": 1}) == pytest.approx([0.4, 0.36], abs=0.02)


def test_a_policy_that_goes_by_the_features_is_no_ramp(fit, rng):
    """The rewards are curved, so the learner's errors do go with the propensities."""
    x = rng.normal(size=40_000)
    share = np.where(x > 1, 0.99, 0.01)
    is_b = rng.random(40_000) < share
    reward = 1 * (rng.random(40_000) < np.where(is_b, np.where(x > 1, 0.8, 0.1), 0.3))
    table = pd.DataFrame({"x": x, "arm": 1 * is_b, "reward": reward})
    logged = table.assign(propensity=np.where(is_b, share, 1 - share))
    assert fit(logged).theta == pytest.approx(fit(table).theta)
