"""A loop through decisions, rewards, restarts, outages and jumps of the clock, beside a plain model of it."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from glb_fast import RecordBandit, logs
from glb_fast.serving import Loop

ITEMS = ["a", "b", "c"]
USERS = [{"user": name} for name in "xy"]
EVENTS = st.sampled_from("efghijkl")
OPTIONS = {
    "window": st.sampled_from([4, 10, 60]),
    "default_reward": st.sampled_from([0, 0.25]),
    "aggregate": st.sampled_from(["first", "sum"]),
    "retention": st.sampled_from([20, 500, 1e9]),
    "checkpoint_every": st.sampled_from([0, 30, 1e9]),
}


@dataclass
class Made:
    user: dict
    actions: list
    rewards: list
    is_active: bool
    seconds_left: float  # of its window, and once it is settled, minus its age
    time: float
    is_void: bool = False
    rewarded: frozenset = frozenset()
    is_settled: bool = False
    is_saved: bool = False


class LoopMachine(RuleBasedStateMachine):
    @initialize(options=st.fixed_dictionaries(OPTIONS))
    def start(self, options):
        self.root = Path(tempfile.mkdtemp())
        self.path = Path(tempfile.mkdtemp(dir=self.root), "state.db")
        self.now = self.latest = 1e6
        self.options = options
        self.made = {}  # in the order made
        self.learned = []  # in the order learned
        self.history = []  # the same, with those that are past the retention
        self.twin = RecordBandit()
        self.has_forgotten = False  # which leaves a learner that no twin can be taught to be
        self.since_checkpoint = 0
        self.loop = Loop(self.path, RecordBandit(epsilon=1, seed=0), clock=lambda: self.now, **options)

    def teardown(self):
        self.loop.close()
        shutil.rmtree(self.root)

    def open_window(self, event):
        made = self.made.get(event)
        return made if made and not made.is_settled and made.seconds_left > 0 else None

    def teach(self, made):
        for slot, action in enumerate(made.actions if made.is_active else []):
            self.twin.update(made.user, action, made.rewards[slot], slot=slot)

    def save(self):
        self.since_checkpoint = 0
        for made in self.learned:
            made.is_saved = True

    @rule(event=EVENTS, user=st.sampled_from(USERS), slots=st.integers(1, 2), deferred=st.booleans())
    def decide(self, event, user, slots, deferred):
        decision = self.loop.decide(user, ITEMS, event_id=event, slots=slots, deferred=deferred)
        rewards = [self.options["default_reward"]] * slots
        new = Made(user, decision.actions, rewards, not deferred, self.options["window"], self.now)
        assert decision.actions == self.made.setdefault(event, new).actions

    @precondition(lambda self: self.made)
    @rule(data=st.data(), value=st.sampled_from([0, 0.75, 1]))
    def reward(self, data, value):
        event = data.draw(st.sampled_from(list(self.made)))
        slot = data.draw(st.sampled_from(range(len(self.made[event].actions))))
        made = self.open_window(event)
        counts = made is not None and (slot not in made.rewarded or self.options["aggregate"] == "sum")
        assert self.loop.reward(event, value, slot) == counts
        if counts:
            made.rewards[slot] = min(1, value + made.rewards[slot] * (slot in made.rewarded))
            made.rewarded |= {slot}

    @rule(event=EVENTS)
    def activate(self, event):
        made = self.open_window(event)
        assert self.loop.activate(event) == (made is not None)
        if made:
            made.is_active = not made.is_void

    @rule(seconds=st.sampled_from([2, 5, 40, 3e7, -5, -3e7]), settles=st.booleans())
    def move_the_clock(self, seconds, settles):
        self.now += seconds
        self.latest = max(self.latest, self.now)
        self.loop.reward("nobody", 0)  # so that it sees each jump, and not their sum
        self.since_checkpoint += max(seconds, 0)
        for made in self.made.values():
            made.seconds_left -= max(seconds, 0)
        if settles:
            self.settle()

    @rule()
    def settle(self):
        closed = [made for made in self.made.values() if not made.is_settled and made.seconds_left <= 0]
        assert self.loop.settle() == sum(made.is_active for made in closed)
        for made in closed:
            made.is_settled = True
            made.seconds_left = 0
            self.learned.append(made)
            self.history.append(made)
            self.teach(made)
        is_due = self.since_checkpoint >= self.options["checkpoint_every"]
        if is_due and not all(made.is_saved for made in self.learned):
            self.save()
        old = [
            made for made in self.learned if made.is_saved and -made.seconds_left >= self.options["retention"]
        ]
        self.learned = self.learned[len(old) :]
        self.made = {
            event: made for event, made in self.made.items() if not any(made is each for each in old)
        }

    @rule(
        is_killed=st.booleans(),
        outage=st.sampled_from([0, 3, 1000, -1000]),
        options=st.fixed_dictionaries({}, optional=OPTIONS),
    )
    def restart(self, is_killed, outage, options):
        if (
            is_killed
        ):  # a killed loop knows the time up to its last settling, and leaves its files as they are
            self.move_the_clock(2, settles=True)
            folder = shutil.copytree(self.path.parent, tempfile.mkdtemp(dir=self.root), dirs_exist_ok=True)
            self.path = Path(folder, "state.db")
        else:
            self.save()
        self.loop.close()
        self.now += outage
        self.options |= options
        self.since_checkpoint = 0
        for made in self.learned:
            made.seconds_left -= max(self.now - self.latest, 0)
        self.latest = max(self.latest, self.now)
        self.loop = Loop(self.path, clock=lambda: self.now, **options)

    @precondition(lambda self: self.made and not self.has_forgotten)
    @rule(data=st.data(), length=st.sampled_from([1, 10, 1e9]))
    def rollback(self, data, length):
        since = data.draw(st.sampled_from([made.time for made in self.made.values()]))
        voided = [
            made for made in self.made.values() if since <= made.time < since + length and not made.is_void
        ]
        try:
            assert self.loop.rollback(since, since + length) == len(voided)
        except ValueError:
            assert len(self.history) > len(self.learned)
            return
        if any(made.is_settled and made.is_active for made in voided):
            self.save()
        for made in voided:
            made.is_void = True
            made.is_active = False
        self.twin = RecordBandit()
        for made in self.history:
            self.teach(made)

    @rule(user=st.sampled_from(USERS))
    def forget(self, user):
        others = {event: made for event, made in self.made.items() if made.user != user}
        assert self.loop.forget("user", user["user"]) == len(self.made) - len(others)
        self.save()
        self.made = others
        self.learned = [made for made in self.learned if made.user != user]
        self.twin._erase([user])
        self.has_forgotten = True

    @rule()
    def go_on_from_a_backup(self):
        self.move_the_clock(2, settles=True)
        self.path = Path(tempfile.mkdtemp(dir=self.root), "state.db")
        self.loop.backup(self.path)
        self.loop.close()
        self.since_checkpoint = 0
        self.loop = Loop(self.path, clock=lambda: self.now)

    @precondition(lambda self: self.made)
    @rule(data=st.data())
    def explain(self, data):
        event, made = data.draw(st.sampled_from(list(self.made.items())))
        known = self.loop.explain(event)
        assert (known.actions, known.time, known.is_void) == (made.actions, made.time, made.is_void)
        assert known.rewards == (made.rewards if made.is_settled and made.is_active else None)

    @invariant()
    def it_has_learned_what_the_twin_has(self):
        assert self.loop.learner.rounds == self.twin.rounds
        for user in USERS:
            assert self.loop.learner.predict(user, ITEMS) == pytest.approx(
                self.twin.predict(user, ITEMS), 1e-12
            )

    @invariant()
    def its_journal_has_what_is_within_retention(self):
        with closing(sqlite3.connect(self.path)) as database:
            assert {event for (event,) in database.execute("SELECT event FROM decisions")} == set(self.made)
        rewards = [reward for made in self.learned if made.is_active for reward in made.rewards]
        if rewards:
            assert [reward for log in logs.read(self.path) for reward in log.rewards] == rewards


TestLoop = LoopMachine.TestCase
TestLoop.settings = settings(max_examples=100, stateful_step_count=40)
