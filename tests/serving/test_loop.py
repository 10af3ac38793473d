"""What a loop learns is checked against a twin learner that is told the right rewards directly."""

import copy
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from glb_fast import GLBOMD, ContextualBandit, RecordBandit
from glb_fast.serving import Loop

USER, ITEMS = {"country": "PT", "age": 34}, [{"id": name, "price": k} for k, name in enumerate("abcd")]


def assert_learned(loop, rounds, family="logistic"):
    twin = RecordBandit(family)
    for context, action, reward, *slot in rounds:
        twin.update(context, action, reward, slot=slot[0] if slot else 0)
    assert loop.learner.rounds == len(rounds)
    np.testing.assert_allclose(loop.learner.predict(USER, ITEMS), twin.predict(USER, ITEMS), rtol=1e-12)


def test_decisions_are_learned_in_the_order_made_once_their_windows_close(open_loop, clock):
    loop, made = open_loop(), []
    for _ in range(6):
        made.append(loop.decide(USER, ITEMS))
        clock.now += 1
    assert loop.reward(made[4].event_id, 1)
    assert loop.reward(made[1].event_id, 1)
    assert loop.settle() == 0
    rounds = [(USER, each.actions[0], k in (1, 4)) for k, each in enumerate(made)]
    clock.now = 1012
    assert loop.settle() == 3
    assert_learned(loop, rounds[:3])
    clock.now = 1100
    assert (loop.settle(), loop.settle()) == (3, 0)
    assert_learned(loop, rounds)


@pytest.mark.parametrize(
    ("aggregate", "click", "none"), [("first", [1, 1], [0]), ("sum", [0, 1], [0]), ("sum", [1, 1], [])]
)
def test_clicks_that_come_twice_or_after_a_zero_or_alone_give_the_true_rate(
    open_loop, clock, aggregate, click, none
):
    loop = open_loop(aggregate=aggregate)
    for k in range(2000):
        event = loop.decide(None, ["a"]).event_id
        for value in click if k % 5 == 2 else none:
            loop.reward(event, value)
    clock.now += 10
    assert loop.settle() == 2000
    assert loop.learner.predict(None, ["a"])[0] == pytest.approx(0.2, abs=0.01)


def test_early_clicks_do_not_inflate_the_estimate_on_the_way(open_loop, clock):
    loop, estimates = open_loop(window=600), []
    for k in range(3000):
        clock.now += 1
        event = loop.decide(None, ["a"]).event_id
        if k % 14 == 7:
            loop.reward(event, 1)
        loop.settle()
        estimates.append(loop.learner.predict(None, ["a"])[0])
    assert max(estimates[:600]) == 0.5
    assert 0.05 < min(estimates[800:]) < max(estimates[800:]) < 0.1


def test_repeated_late_and_unknown_rewards_are_counted_and_change_nothing(open_loop, clock):
    loop = open_loop(default_reward=0.25)
    first, second = loop.decide(USER, ITEMS), loop.decide(USER, ITEMS)
    assert loop.reward(first.event_id, 0)
    assert not loop.reward(first.event_id, 1)
    assert not loop.reward("nobody", 1)
    clock.now += 10
    assert not loop.reward(second.event_id, 1)
    loop.settle()
    clock.now -= 10  # a settled reward is final, even if the clock is put back
    assert not loop.reward(second.event_id, 1)
    assert [loop.counts[f"{kind}_rewards"] for kind in ("repeated", "unknown", "late")] == [1, 1, 2]
    assert_learned(loop, [(USER, first.actions[0], 0), (USER, second.actions[0], 0.25)])


@pytest.mark.parametrize(("family", "total"), [("logistic", 1), ("poisson", 2.25), ("gaussian", 2.25)])
def test_a_sum_replaces_the_default_and_is_capped(open_loop, clock, family, total):
    loop = open_loop(RecordBandit(family), aggregate="sum", default_reward=0.5)
    decision = loop.decide(USER, ITEMS)
    assert all(loop.reward(decision.event_id, 0.75) for _ in range(3))
    clock.now += 10
    loop.settle()
    assert_learned(loop, [(USER, decision.actions[0], total)], family)


def test_a_repeated_event_gets_its_first_answer_even_after_a_restart(open_loop, clock):
    with open_loop() as loop:
        first = loop.decide(USER, ITEMS, event_id="e", slots=2)
        assert loop.decide(None, ["other"], event_id="e") == first
        clock.now += 10
        loop.settle()
    loop = open_loop()
    assert loop.decide(USER, ITEMS, event_id="e") == first
    clock.now += 10
    assert (loop.settle(), loop.learner.rounds) == (0, 2)


def test_a_deferred_event_holds_up_no_other_and_is_learned_only_if_activated(open_loop, clock):
    loop = open_loop()
    hidden, shown = (loop.decide(USER, ITEMS, deferred=True) for _ in range(2))
    plain = loop.decide(USER, ITEMS)
    loop.reward(hidden.event_id, 1)
    loop.reward(shown.event_id, 1)
    assert loop.activate(shown.event_id)
    clock.now += 10
    assert loop.settle() == 2
    assert not loop.activate(hidden.event_id)
    assert not loop.activate("nobody")
    assert loop.counts["never_activated"] == loop.counts["late_activations"] == 1
    assert_learned(loop, [(USER, shown.actions[0], 1), (USER, plain.actions[0], 0)])


def test_each_slot_has_its_own_mask_and_reward(open_loop, clock):
    loop = open_loop()
    mask = np.array([[1, 0, 0, 0], [1, 1, 1, 0], [1, 1, 1, 0], [1, 1, 1, 0]], bool)
    decision = loop.decide(USER, ITEMS, slots=["top", "left", "right", "foot"], mask=mask)
    assert decision.rows in ([0, 1, 2], [0, 2, 1])
    assert decision.probabilities[0] == decision.probabilities[2] == 1
    loop.reward(decision.event_id, 1, slot="right")
    loop.reward(decision.event_id, 0.5, slot=0)
    with pytest.raises(ValueError, match="slot must be one of"):
        loop.reward(decision.event_id, 1, slot="foot")
    clock.now += 10
    loop.settle()
    assert_learned(loop, [(USER, decision.actions[k], reward, k) for k, reward in enumerate([0.5, 0, 1])])


def test_a_decision_keeps_its_own_deadline_and_default(open_loop, clock):
    with open_loop(window=100, default_reward=1) as loop:
        slow = loop.decide(USER, ITEMS)
    loop = open_loop(window=1, default_reward=0)
    quick = loop.decide(USER, ITEMS)
    for seconds in (1, 99):
        clock.now += seconds
        assert loop.settle() == 1
    assert_learned(loop, [(USER, quick.actions[0], 0), (USER, slow.actions[0], 1)])


def test_a_request_is_learned_as_it_was_asked(open_loop, clock):
    loop = open_loop()
    context = {
        "vector": np.float32([0.1, -2]),
        "tags": {"x", "y"},
        "count": np.int64(3),
        "absent": float("nan"),
        "missing": pd.NA,
        "nested": {"flag": np.True_, "name": "Zoë\n'"},
    }
    asked = copy.deepcopy(context)
    twin = RecordBandit()
    for actions in (loop.learner.prepare(ITEMS), pd.DataFrame(ITEMS), ITEMS):
        decision = loop.decide(context, actions)
        loop.reward(decision.event_id, 1)
        twin.update(asked, ITEMS[decision.rows[0]], 1, slot=0)
    context["count"] = 99
    clock.now += 10
    loop.settle()
    assert loop.learner.predict(asked, ITEMS) == pytest.approx(twin.predict(asked, ITEMS), rel=1e-12)


@pytest.mark.parametrize("dim", [0, 2])
def test_a_contextual_bandit_learns_by_label_and_survives_a_removed_arm(open_loop, clock, dim):
    loop, twin = open_loop(ContextualBandit(dim, ["a", "b", 7])), ContextualBandit(dim, ["a", 7])
    for k, arm in enumerate(["a", "b", 7, "a"]):
        context = np.array([k, 1.0]) if dim else None
        assert loop.decide(context, [arm], event_id=str(k)).actions == [arm]
        loop.reward(str(k), k % 2)
        if arm != "b":
            twin.update(context, arm, k % 2)
    loop.learner.remove_arm("b")
    clock.now += 10
    assert (loop.settle(), loop.counts["unlearnable"]) == (3, 1)
    assert loop.learner.predict(context) == pytest.approx(twin.predict(context), rel=1e-9)
    assert loop.decide(context).actions[0] in ("a", 7)


def test_threads_share_a_loop(open_loop):
    loop = open_loop(window=0, checkpoint_every=0)

    def work(_):
        made = []
        for k in range(200):
            made.append(loop.decide(USER, ITEMS, event_id=str(k)))
            if k % 50 == 0:
                loop.settle()
        return made

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(work, range(4)))
    loop.settle()
    assert all(each == answers[0] for each in answers)
    assert_learned(loop, [(USER, each.actions[0], 0) for each in answers[0]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda loop: loop.decide(USER, []), "action"),
        (lambda loop: loop.decide({"x": float("inf")}, ITEMS), "'x'"),
        (lambda loop: loop.decide(USER, ITEMS, slots=0), "slots"),
        (lambda loop: loop.decide(USER, ITEMS, mask=[True]), "mask"),
        (lambda loop: loop.decide(USER, ITEMS, mask=[False] * 4), "mask"),
        (lambda loop: loop.decide(USER, ITEMS, event_id=7), "event_id"),
        (lambda loop: loop.decide(USER, ITEMS, event_id="x" * 257), "event_id"),
        (lambda loop: loop.reward("e", 2), "logistic family"),
        (lambda loop: loop.reward("e", float("nan")), "logistic family"),
        (lambda loop: loop.reward("e", "1"), "number"),
        (lambda loop: loop.reward("e", 1, slot=1), "slot"),
    ],
)
def test_bad_input_is_named_and_leaves_the_journal_alone(open_loop, tmp_path, call, message):
    loop = open_loop()
    loop.decide(USER, ITEMS, event_id="e")
    with closing(sqlite3.connect(tmp_path / "state.db")) as database:
        before = list(database.iterdump())
        with pytest.raises((ValueError, TypeError), match=message):
            call(loop)
        assert list(database.iterdump()) == before


@pytest.mark.parametrize(
    "options",
    [
        {"window": -1},
        {"default_reward": 2},
        {"aggregate": "last"},
        {"learner": GLBOMD(2)},
        {"retention": "a"},
    ],
)
def test_a_bad_option_leaves_no_file(tmp_path, options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        Loop(tmp_path / "state.db", **options)
    assert not list(tmp_path.iterdir())


def test_an_ab_test_learns_from_a_decision_on_a_record(open_loop, clock):
    loop = open_loop(ContextualBandit(0, ["a", "b"]))
    loop.reward(loop.decide({"user": 1}, ["a"]).event_id, 1)
    clock.now += 10
    assert loop.settle() == 1
    by_hand = ContextualBandit(0, ["a", "b"])
    by_hand.update(None, "a", 1)
    assert loop.learner.predict(None) == pytest.approx(by_hand.predict(None))
