"""A learner beside a baseline: groups, their chances, the lift, known prices and a stored catalogue."""

from collections import Counter

import numpy as np
import pytest

from glb_fast import ContextualBandit, RecordBandit, logs, offline
from glb_fast.serving import Loop

ITEMS = ["a", "b", "c", "d"]


def keen_on_c(kind):
    if kind == "records":
        learner = RecordBandit(epsilon=0.4, seed=0)
    else:
        learner = ContextualBandit(0, ITEMS, epsilon=0.4, seed=0)
    for name, rate in zip(ITEMS, [0.1, 0.2, 0.8, 0.4], strict=True):
        learner.update_many(None, [name] * 10, [rate] * 10, [50] * 10)
    return learner


@pytest.mark.parametrize("kind", ["records", "labels"])
def test_a_slates_logged_chance_is_how_often_it_is_shown(kind, open_loop):
    loop = open_loop(keen_on_c(kind), share=0.3)
    decisions = [loop.decide(None, ITEMS, slots=2, mask=np.array([0, 1, 1, 1], bool)) for _ in range(4000)]
    assert {tuple(each.actions) for each in decisions if each.group == "baseline"} == {("b", "c")}
    chances = {tuple(each.actions): np.prod(each.probabilities) for each in decisions}
    assert chances["b", "c"] == pytest.approx(0.7 + 0.3 * (0.4 / 3) * (0.6 + 0.4 / 2))
    assert sum(chances.values()) == pytest.approx(1)
    for slate, count in Counter(tuple(each.actions) for each in decisions).items():
        assert abs(count - 4000 * chances[slate]) < 5 * np.sqrt(4000 * chances[slate])


def test_a_unit_keeps_its_group_as_the_share_rises_and_over_a_restart(open_loop):
    def learners(loop):
        return {n for n in range(500) if loop.decide({"user": {"id": n}}, ITEMS).group == "learner"}

    loop = open_loop(share=0.2, unit="user.id")
    few = learners(loop)
    assert learners(loop) == few
    assert 70 < len(few) < 130
    loop.share = 0.6
    with pytest.raises(ValueError, match="share must be from 0 to 1"):
        loop.share = 60
    loop.close()
    many = learners(open_loop())
    assert few < many
    assert 260 < len(many) < 340


def test_an_apprentice_shows_the_baseline_and_learns_from_it(open_loop, clock):
    loop = open_loop(share=0)
    for turn in range(200):
        decision = loop.decide(None, ITEMS[turn % 2 :])
        assert (decision.rows, decision.probabilities, decision.group) == ([0], [1], "baseline")
        loop.reward(decision.event_id, turn % 2)
    clock.now += 11
    loop.settle()
    assert loop.learner.predict(None, ["a", "b"]) == pytest.approx([0, 1], abs=0.1)
    assert "Only one group" in offline.lift(logs.read(loop.path)).verdict


def test_the_lift_of_a_journal_by_segment(open_loop, clock):
    loop = open_loop(keen_on_c("records"), share=0.5)
    for turn in range(3000):
        clock.now += 1
        country = "PT" if turn % 3 else "SE"
        decision = loop.decide({"country": country}, ["a", "c"])
        loop.reward(decision.event_id, 0.2 + 0.5 * (decision.actions == ["c"] and country == "PT"))
    clock.now += 11
    loop.settle()
    result = offline.lift(logs.read(loop.path), by="country")
    assert result.baseline.value == pytest.approx(0.2)
    assert 0 < result.low < 0.5 * 0.8 * 2 / 3 < result.high
    assert result.segments["SE"].value == pytest.approx(0)
    assert sum(sum(each.rounds) for each in result.periods.values()) == 3000
    assert sum(offline.lift(logs.read(loop.path), since=3001).rounds) == 1000


def launch(rng, gain, rate):
    """Users differ and return, the share rises, and so does everyone's rate."""
    draws = rng.integers(2**53, size=1500)
    keenness = rng.gamma(0.7, rate / 0.7, 1500)
    visits = rng.lognormal(0, 1.2, 1500)
    for day, share in enumerate(np.repeat([0.05, 0.2, 0.5, 0.9], 3)):
        users = rng.choice(1500, 1000, p=visits / visits.sum())
        is_learners = draws[users] < share * 2**53
        rewards = rng.random(1000) < keenness[users] * (1 + day / 12) + gain * is_learners
        groups = np.where(is_learners, "learner", "baseline")
        more = {"groups": groups, "shares": [share] * 1000, "units": draws[users]}
        yield offline.Log([None] * 1000, [0] * 1000, rewards, None, **more)


def looks(batches):
    sums = offline.Launch()
    for batch in batches:
        sums.add(batch)
        yield sums.lift()


@pytest.mark.parametrize("rate", [0.01, 0.15])
def test_equal_groups_seldom_differ_however_often_one_looks(rate):
    rng = np.random.default_rng(0)
    alarms = [any(each.low > 0 or each.high < 0 for each in looks(launch(rng, 0, rate))) for _ in range(150)]
    assert np.mean(alarms) <= 0.05


def test_a_real_gain_is_found():
    result = offline.lift(launch(np.random.default_rng(0), 0.2, 0.05))
    assert 0 < result.low < 0.2 < result.high


@pytest.mark.parametrize("kind", ["records", "labels"])
def test_values_and_costs_reach_the_learner(kind, open_loop):
    loop = open_loop(keen_on_c(kind))
    loop.learner.epsilon = 0
    assert loop.decide(None, ["d", "c", "a"], slots=2, values=[1, 1, 100]).actions == ["a", "c"]
    assert loop.decide(None, ["d", "c", "a"], costs=[0, 0.6, 0]).actions == ["d"]
    with pytest.raises(ValueError, match="a number for each of the 4 actions"):
        loop.decide(None, ITEMS, values=[1, 2])


def test_a_stored_catalogue_changes_by_id_and_each_decision_keeps_its_own(open_loop, clock):
    loop = open_loop(keen_on_c("records"), value_field="price")
    loop.learner.epsilon = 0
    loop.put([{"id": name, "price": 1} for name in ITEMS])
    assert loop.decide(None).actions == [{"id": "c", "price": 1}]
    loop.put([{"id": "a", "price": 500}, {"id": 7, "price": 0}])
    loop.drop(["b"])
    with pytest.raises(ValueError, match="must have a number in 'price'"):
        loop.put([{"id": "e"}])
    with pytest.raises(ValueError, match="has no item 'b'"):
        loop.decide(None, among=["b"])
    loop.close()
    loop = open_loop()
    assert loop.decide(None).actions == [{"id": "a", "price": 500}]
    assert loop.decide(None, among=[7, "d"]).rows == [1]
    clock.now += 11
    loop.settle()
    (log,) = logs.read(loop.path)
    assert ["".join(each["id"] for each in offer) for offer in log.actions] == ["abcd", "acd7", "7d"]
    assert log.actions[0][0]["price"] == 1


def test_a_prepared_catalogue_that_changes_is_journalled_as_it_was(open_loop, clock):
    loop = open_loop(share=0)
    catalogue = loop.learner.prepare(["a", "b"])
    loop.decide(None, catalogue)
    catalogue.remove(0)
    catalogue.replace(1, "c")
    loop.decide(None, catalogue)
    clock.now += 11
    loop.settle()
    assert [log.names for log in logs.read(loop.path)] == [["a", "c"]]


def test_a_decision_on_a_large_catalogue_takes_little_room(tmp_path):
    def size_after(decisions):
        with Loop(tmp_path / "state.db") as loop:
            loop.put([{"id": f"item{n}", "kind": n % 9} for n in range(5000)])
            for turn in range(decisions):
                loop.decide({"user": turn}, slots=10)
        return loop.path.stat().st_size

    before = size_after(0)
    assert size_after(500) - before < 500 * 2000


def test_the_lift_is_in_money_where_prices_are_known(open_loop, clock):
    loop = open_loop(share=0.5, value_field="price", cost_field="cost")
    loop.put([{"id": "cheap", "price": 1, "cost": 0.25}, {"id": "dear", "price": 100}])
    for _ in range(2000):
        decision = loop.decide(None)
        loop.reward(decision.event_id, [0.5, 0.2][decision.rows[0]])
    clock.now += 11
    loop.settle()
    result = offline.lift(logs.read(loop.path))
    assert result.baseline.value == pytest.approx(0.25)
    assert result.learner.value == pytest.approx(0.975 * 20, abs=0.5)


def test_an_item_is_changed_by_put_alone_and_a_wrong_field_is_not_stored(open_loop):
    loop = open_loop(value_field="price")
    loop.put([{"id": "a", "price": 1}])
    item = loop.catalogue["a"]
    item["price"] = 2
    loop.put([item])
    loop.close()
    with pytest.raises(ValueError, match="'prise'"):
        open_loop(value_field="prise")
    assert open_loop().decide(None).actions == [{"id": "a", "price": 2}]
