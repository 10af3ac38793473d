"""Decisions, their rewards, and a learner that keeps up with them."""

import math
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from glb_fast import Catalogue, ContextualBandit, RecordBandit
from glb_fast._types import REWARD_RANGES
from glb_fast.serving import _learners
from glb_fast.serving._checkpoints import Checkpoints
from glb_fast.serving._journal import Choice, Journal, Outcome, Window
from glb_fast.serving._learners import Learner, Offer

_LONGEST_ID = 256
_MOST_REPLAYED = 100_000  # a few seconds of a restart

COUNTS = {
    "decisions": "Decisions made",
    "repeated_decisions": "Decisions whose event id had been used, and got its first answer",
    "rewards": "Rewards that counted",
    "repeated_rewards": "Rewards after a slot's first",
    "late_rewards": "Rewards after their window had closed",
    "unknown_rewards": "Rewards for an event that the journal does not have",
    "activations": "Activations in time",
    "late_activations": "Activations after their window had closed",
    "unknown_activations": "Activations of an event that the journal does not have",
    "learned": "Decisions learned",
    "never_activated": "Deferred decisions that were dropped",
    "unlearnable": "Decisions that the learner refused, as for an arm that was removed",
    "checkpoints": "Checkpoints saved",
}


@dataclass(frozen=True)
class Decision:
    """An answer of `Loop.decide`. Each list has an entry for each slot.

    Attributes:
        event_id: The name to send its reward under.
        rows: The chosen rows of the actions.
        probabilities: Each one's chance, given the slots before it.
        actions: What is in those rows.
    """

    event_id: str
    rows: list[int]
    probabilities: list[float]
    actions: list[Any]


class Loop:
    """Journals each decision, joins its reward, and learns it exactly once, when its window closes.

    Call `settle` every second or so. Threads may share a loop, and a second one on the same file is refused.
    Bad input raises `ValueError` or `TypeError`, and a full disk `OSError`. Neither changes the file.

    Args:
        path: The journal, an SQLite file. Its snapshots go in a folder beside it, named `PATH-checkpoints`.
        learner: The `RecordBandit` or `ContextualBandit` that starts a new file, by default a `RecordBandit`
            with an epsilon of 0.05. An existing file brings its own.
        window: The seconds for which a decision takes rewards.
        default_reward: The reward of one that gets none.
        aggregate: Whether the `"first"` of several rewards counts, or their `"sum"`, capped to the family's
            range.
        retention: The seconds for which a settled decision stays in the journal, by default a week.
        checkpoint_every: The seconds after which `settle` saves a checkpoint. A restart replays the rest.
        durable: Wait for the disk in each call, so that not even a power cut loses one.
        clock: In place of `time.time`.

    Attributes:
        learner: The learner as it stands. Options that you assign to it are saved with the next checkpoint.
        counts: What has happened since it was opened, by the names in `COUNTS`, such as `"late_rewards"`.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        learner: Learner | None = None,
        *,
        window: float = 600,
        default_reward: float = 0,
        aggregate: Literal["first", "sum"] = "first",
        retention: float = 7 * 86_400,
        checkpoint_every: float = 60,
        durable: bool = False,
        clock: Callable[[], float] = time.time,
    ) -> None:
        if not isinstance(learner, Learner | None):
            raise TypeError(
                f"learner must be a RecordBandit or a ContextualBandit, got {type(learner).__name__}"
            )
        if aggregate not in ("first", "sum"):
            raise ValueError(f'aggregate must be "first" or "sum", got {aggregate!r}')
        self._window = _number("window", window, 0, 1e9)
        self._retention = _number("retention", retention, 0, math.inf)
        self._checkpoint_every = _number("checkpoint_every", checkpoint_every, 0, math.inf)
        self._sums, self._clock, path = aggregate == "sum", clock, Path(path).resolve()
        self.learner: Any = RecordBandit(epsilon=0.05) if learner is None else learner
        self.counts: Counter[str] = Counter()
        self._learning, self._counting = threading.RLock(), threading.Lock()
        self._last_catalogue: Offer | None = None
        self._is_closed = False
        if not path.exists():
            self._reward("default_reward", default_reward)  # before there is a file to leave behind

        with ExitStack() as opened:
            self._journal = Journal(path, durable)
            opened.callback(self._journal.close)
            self._checkpoints = Checkpoints(path)
            opened.callback(self._checkpoints.close)
            self._journal.start_writing()
            self._progress, self._saved = (0, math.inf, 0), (0, clock())
            if not self._journal.is_new:
                self._restore()
            self._default_reward = self._reward("default_reward", default_reward)
            if self._journal.is_new:
                self.checkpoint()
            opened.callback(setattr, self, "_is_closed", True)
            self._opened = opened.pop_all()

    def decide(
        self,
        context: Any = None,
        actions: Any = None,
        *,
        event_id: str | None = None,
        slots: int | Sequence[str] = 1,
        mask: ArrayLike | None = None,
        deferred: bool = False,
    ) -> Decision:
        """Draw a decision, and write it to the journal.

        Args:
            context: As the learner takes it.
            actions: Records or a catalogue. For a `ContextualBandit`, labels: by default all its arms.
            event_id: Your name for it, of up to 256 characters. A repeated one gets its first answer.
            slots: How many different actions to choose, or the slots' names. Fewer are filled if too few
                are allowed.
            mask: Which rows are allowed, or a row of that for each slot.
            deferred: It is learned only if `activate` is called before its window closes.
        """
        if isinstance(actions, Catalogue):  # which would take longer to write out than to score
            offer = self._last_catalogue
            if offer is None or offer.actions is not actions:
                offer = self._last_catalogue = _learners.offer_of(self.learner, actions)
        else:
            offer = _learners.offer_of(self.learner, actions)
        event_id, choice, _ = self._decide(context, offer, event_id, slots, mask, deferred)
        return Decision(event_id, choice.rows, choice.probabilities, choice.played)

    def reward(self, event_id: str, value: float, slot: int | str = 0) -> bool:
        """Reward a decision, or one of its slots. A reward that is repeated, late or unknown gives False."""
        return self._give(event_id, [(slot, value)])

    def activate(self, event_id: str) -> bool:
        """Say that a deferred decision was shown. If that is late, or it is unknown, this gives False."""
        with self._journal.transaction():
            if isinstance(window := self._journal.window(_checked_id(event_id), self._clock()), Window):
                self._journal.activate(window)
        self._count("activations" if isinstance(window, Window) else f"{window}_activations")
        return isinstance(window, Window)

    def settle(self) -> int:
        """Learn from every window that has closed, and give their number. Save a checkpoint if one is due."""
        with self._learning:
            before, now = self.counts["learned"], self._clock()
            self._journal.settle(now)
            self._catch_up()
            unsaved = self._place - self._saved[0]
            if unsaved and (abs(now - self._saved[1]) >= self._checkpoint_every or unsaved >= _MOST_REPLAYED):
                self.checkpoint()
            self._journal.prune(self._saved[0], now - self._retention)
            self._journal.flush()
            return self.counts["learned"] - before

    def checkpoint(self) -> None:
        """Save the learner now. Decisions and rewards go on meanwhile."""
        with self._learning:
            if self._is_closed:
                raise ValueError("the loop is closed")
            place, description = self._place, _learners.describe(self.learner)
            name = self._checkpoints.save(self.learner, place)
            self._journal.set_checkpoint(name, place, description)
            self._checkpoints.keep_only(name)
            self._saved, self._saved_arms = (place, self._clock()), description.get("arms")
            self._count("checkpoints")

    def close(self) -> None:
        """Save a checkpoint, and let go of the file. Open windows stay open in it."""
        with self._learning:
            if not self._is_closed:
                with self._opened:
                    self.checkpoint()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _decide(
        self,
        context: Any,
        offer: Offer,
        event_id: str | None,
        slots: int | Sequence[str],
        mask: ArrayLike | None,
        deferred: bool,
        answer: Callable[[str, Choice], bytes] | None = None,
    ) -> tuple[str, Choice, bytes | None]:
        """`answer` makes the server's reply, which is kept with the decision."""
        if event_id is None:  # ours rise with time, which keeps their index compact
            event_id = f"{time.time_ns():016x}{secrets.token_hex(8)}"
        elif first := self._journal.decision(_checked_id(event_id)):
            self._count("repeated_decisions")
            return event_id, *first
        if isinstance(self.learner, ContextualBandit) and self.learner.arms != self._saved_arms:
            self.checkpoint()  # or a restart could meet an arm that its learner lacks
        choice = _learners.choose(self.learner, context, offer, slots, mask)
        reply = answer(event_id, choice) if answer else None
        defaults = [self._default_reward] * len(choice.rows)
        text, deadline = _learners.written(self.learner, choice), self._clock() + self._window
        if not self._journal.add(event_id, offer.text, text, reply, deadline, defaults, not deferred):
            return self._decide(context, offer, event_id, slots, mask, deferred)  # another thread was first
        self._count("decisions")
        return event_id, choice, reply

    def _give(self, event_id: str, rewards: Sequence[tuple[int | str, float]]) -> bool:
        """To several slots, all or nothing."""
        values, results = [self._reward("a reward", value) for _, value in rewards], []
        low, high = REWARD_RANGES[self.learner.family]
        with self._journal.transaction():
            window = self._journal.window(_checked_id(event_id), self._clock())
            for (name, _), value in zip(rewards, values, strict=True):
                if not isinstance(window, Window):
                    results.append(f"{window}_rewards")
                elif (slot := _slot_of(window.choice, name)) not in window.rewarded:
                    window.rewarded.append(slot)
                    window.rewards[slot] = value
                    results.append("rewards")
                elif self._sums:
                    window.rewards[slot] = min(max(window.rewards[slot] + value, low), high)
                    results.append("rewards")
                else:
                    results.append("repeated_rewards")
            if isinstance(window, Window) and "rewards" in results:
                self._journal.set_rewards(window)
        for result in results:
            self._count(result)
        return "rewards" in results

    def _restore(self) -> None:
        name, place, description = self._journal.checkpoint()
        self.learner = self._checkpoints.load(name)
        self.learner.reseed()  # its saved stream has been drawn from since
        self._checkpoints.keep_only(name)
        self._progress, self._saved = (place, math.inf, place), (place, self._clock())
        self._saved_arms = description.get("arms")
        self._catch_up()
        self.counts.clear()

    @property
    def _place(self) -> int:
        """Of the last outcome learned. The learner's own count says whether an interrupted batch was."""
        before, rounds, after = self._progress
        return after if self.learner.rounds > rounds else before

    def _catch_up(self) -> None:
        for outcomes in self._journal.outcomes(self._place, self._journal.last_place()):
            self._learn(outcomes)

    def _learn(self, outcomes: list[Outcome]) -> None:
        last = outcomes[-1].place
        self._progress = self._place, self.learner.rounds, last
        try:
            _learners.learn(self.learner, outcomes)
        except (ValueError, KeyError):  # an arm that was removed, or a request too large to learn from
            if len(outcomes) == 1:
                self._count("unlearnable")
            for outcome in outcomes if len(outcomes) > 1 else ():
                self._learn([outcome])
        else:
            dropped = sum(outcome.rewards is None for outcome in outcomes)
            self._count("never_activated", dropped)
            self._count("learned", len(outcomes) - dropped)
        self._progress = last, math.inf, last

    def _reward(self, name: str, value: Any) -> float:
        family = self.learner.family
        return _number(f"{name} of the {family} family", value, *REWARD_RANGES[family])

    def _count(self, name: str, count: int = 1) -> None:
        with self._counting:
            self.counts[name] += count


def _number(name: str, value: Any, low: float, high: float) -> float:
    if not isinstance(value, Real | np.bool_):
        raise TypeError(f"{name} must be a number, got {value!r:.60}")
    if not low <= value <= high:  # type: ignore[operator]
        raise ValueError(f"{name} must be from {low:g} to {high:g}, got {value!r:.60}")
    return float(value)


def _checked_id(event_id: str) -> str:
    if not isinstance(event_id, str):
        raise TypeError(f"event_id must be a str, got {type(event_id).__name__}")
    if not 0 < len(event_id) <= _LONGEST_ID:
        raise ValueError(f"event_id must have from 1 to {_LONGEST_ID} characters, got {len(event_id)}")
    if "\n" in event_id:  # no path could name it
        raise ValueError(f"event_id must be one line, got {event_id!r:.60}")
    return event_id


def _slot_of(choice: Choice, slot: int | str) -> int:
    names = (choice.slot_names or [])[: len(choice.rows)]
    if slot in names:
        return names.index(str(slot))
    if not isinstance(slot, int | np.integer) or not 0 <= slot < len(choice.rows):
        raise ValueError(
            f"slot must be one of this decision's, {names or list(range(len(choice.rows)))!r:.200}, got "
            f"{slot!r:.60}"
        )
    return int(slot)
