"""Decisions, their rewards, and a learner that keeps up with them."""

import logging
import math
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from glb_fast._catalogue import Catalogue
from glb_fast._learners import ContextualBandit, RecordBandit
from glb_fast._requests import Standing
from glb_fast._types import REWARD_RANGES
from glb_fast.journal import Choice, Entry, Times, Window, Writer
from glb_fast.serving import _learners
from glb_fast.serving._learners import Learner, Offer
from glb_fast.serving._options import Options, checked_id, checked_reward
from glb_fast.serving._student import Student, new_journal_name, restored
from glb_fast.serving._timeline import Timeline

_MOST_REPLAYED = 100_000  # a few seconds of a restart
# In seconds
_SETTLE_EVERY = 0.025  # on a timer. Decisions wait for each burst of learning, so those are short
_RETRY_AFTER = 1.0  # a failure
_CHORES_EVERY = 1.0  # noting the time, and deleting what is old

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

    Call `settle` every second or so, or have `settling` do it. Threads may share a loop, and a second one on
    the same file is refused. Bad input raises `ValueError` or `TypeError`, and a full disk `OSError`. Neither
    changes the file. The journal keeps each option until another value is given.

    Args:
        path: The journal, an SQLite file. It holds the learner too.
        learner: The `RecordBandit` or `ContextualBandit` that starts a new file, by default a `RecordBandit`
            with an epsilon of 0.05. An existing file brings its own.
        window: The seconds for which a decision takes rewards, at first 600. Time in which the loop is
            closed, or cannot write a reward down, does not count.
        default_reward: The reward of one that gets none, at first 0.
        aggregate: Whether the `"first"` of several rewards counts, as at first, or their `"sum"`, capped to
            the family's range.
        retention: The seconds for which a settled decision stays in the journal, at first a week.
        checkpoint_every: The seconds after which `settle` saves a checkpoint, at first 60. A restart replays
            the rest.
        durable: Wait for the disk in each call, so that not even a power cut loses one. At first it is off.
        clock: Gives the time in seconds, in place of the system's.

    Attributes:
        counts: What has happened since it was opened, by the names in `COUNTS`, such as `"late_rewards"`.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        learner: Learner | None = None,
        *,
        window: float | None = None,
        default_reward: float | None = None,
        aggregate: Literal["first", "sum"] | None = None,
        retention: float | None = None,
        checkpoint_every: float | None = None,
        durable: bool | None = None,
        clock: Callable[[], float] | None = None,
    ) -> None:
        if not isinstance(learner, Learner | None):
            raise TypeError(
                f"learner must be a RecordBandit or a ContextualBandit, got {type(learner).__name__}"
            )
        arguments: dict[str, Any] = {
            "window": window,
            "default_reward": default_reward,
            "aggregate": aggregate,
            "retention": retention,
            "checkpoint_every": checkpoint_every,
            "durable": durable,
        }
        given = {name: value for name, value in arguments.items() if value is not None}
        self._options = Options(**given)
        self._student = Student(
            RecordBandit(epsilon=0.05) if learner is None else learner, 0, new_journal_name()
        )
        self.counts: Counter[str] = Counter()
        self._learning = threading.RLock()
        self._counting = threading.Lock()
        self._last_catalogue: Offer | None = None
        self._timer_failure: Exception | None = None
        self._is_closed = False
        path = Path(path).resolve()
        if not path.exists():  # before there is a file to leave behind
            checked_reward("default_reward", self._options.default_reward, self.learner.family)
        with ExitStack() as opened:
            self._journal = Writer(path)
            opened.callback(self._journal.close)
            self._start(given, clock)
            opened.pop_all()

    def _start(self, given: dict[str, Any], clock: Callable[[], float] | None) -> None:
        """Nothing is written until all that is stored has been read and checked."""
        moment = (clock or time.time)()
        if self._journal.is_new:
            checkpoint = self._student.checkpoint()
            last = Times(moment, moment, moment)
        else:
            self._student, checkpoint = restored(self._journal)
            self._options = Options(**self._journal.options(moment, Options.retention) | given)
            last = self._journal.times(moment, self._options.window)
        checked_reward("default_reward", self._options.default_reward, self.learner.family)
        self._timeline = Timeline(clock, last)
        self._timeline.is_down = True
        now = self._timeline.now()
        self._journal.start(checkpoint, self.options, now)
        self._saved_place = checkpoint.place
        self._saved_arms = checkpoint.learner.get("arms")
        self._saved_at = now.age
        self._noted_at = now.age
        self._pruned_at = -math.inf
        self._student.catch_up(self._journal, lambda _: None)
        self._timeline.now()
        self._timeline.is_down = False

    @property
    def learner(self) -> Any:
        """The learner as it stands. Options that you assign to it are saved with the next checkpoint."""
        return self._student.learner

    @learner.setter
    def learner(self, learner: Learner) -> None:
        with self._learning:
            self._student = Student(learner, self._student.place, self._student.journal_name)

    @property
    def options(self) -> dict[str, Any]:
        """The options in force, from `window` to `durable`."""
        return asdict(self._options)

    @property
    def trouble(self) -> Exception | None:
        """Why it cannot write or learn just now, such as a full disk. A `settle` that succeeds ends that."""
        return self._journal.failure or self._timer_failure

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
        offer = self._offer(actions, None)
        decision, _, _ = self._decide(context, offer, event_id, slots, mask, deferred, None)
        return decision

    def respond(
        self,
        write_reply: Callable[[Decision, Standing], bytes],
        context: Any = None,
        actions: Any = None,
        *,
        actions_json: bytes | None = None,
        event_id: str | None = None,
        slots: int | Sequence[str] = 1,
        mask: ArrayLike | None = None,
        deferred: bool = False,
    ) -> bytes:
        """`decide` for a server: the reply is kept with the decision, and a repeated event gets it again.

        Args:
            write_reply: Makes the reply. If it raises, nothing is written.
            actions_json: The actions as a JSON list, if you have a quicker way to make that.
        """
        offer = self._offer(actions, actions_json)
        _, names, reply = self._decide(context, offer, event_id, slots, mask, deferred, write_reply)
        if reply is None or (names is None) == isinstance(slots, list | tuple):
            raise ValueError(f"the event id {event_id!r} is taken by a decision that another call made")
        return reply

    def reward(self, event_id: str, value: float, slot: int | str = 0) -> bool:
        """Reward a decision, or one of its slots. A reward that is repeated, late or unknown gives False."""
        return self.reward_slots(event_id, [(slot, value)])

    def reward_slots(self, event_id: str, rewards: Iterable[tuple[int | str, float]]) -> bool:
        """Give several slots their rewards, all or nothing. This gives True if any counted."""
        family = self.learner.family
        checked = [(slot, checked_reward("a reward", value, family)) for slot, value in rewards]
        low, high = REWARD_RANGES[family]
        results = []

        def add_to(window: Window) -> None:
            for name, value in checked:
                slot = _slot_of(window.choice, name)
                if slot not in window.rewarded:
                    window.rewarded.append(slot)
                    window.rewards[slot] = value
                    results.append("rewards")
                elif self._options.aggregate == "sum":
                    window.rewards[slot] = min(max(window.rewards[slot] + value, low), high)
                    results.append("rewards")
                else:
                    results.append("repeated_rewards")

        with self._taking_feedback() as uptime:
            missed = self._journal.reward(checked_id(event_id), uptime, add_to)
        for result in [f"{missed}_rewards"] * len(checked) if missed else results:
            self._count(result)
        return "rewards" in results

    def activate(self, event_id: str) -> bool:
        """Say that a deferred decision was shown. If that is late, or it is unknown, this gives False."""
        with self._taking_feedback() as uptime:
            missed = self._journal.activate(checked_id(event_id), uptime)
        self._count(f"{missed}_activations" if missed else "activations")
        return not missed

    def settle(self) -> int:
        """Learn from every window that has closed, and give their number. Save a checkpoint if one is due."""
        with self._learning:
            before = self.counts["learned"]
            now = self._timeline.now()
            if self._journal.failure:
                self._journal.recover()
            self._timeline.is_down = False
            if now.age - self._noted_at >= _CHORES_EVERY:
                self._journal.set_times(now)
                self._noted_at = now.age
            self._journal.settle(now)
            self._student.catch_up(self._journal, self._count)
            if self._is_checkpoint_due(now):
                self.checkpoint()
            self._prune(now)
            self._journal.tidy()
            return self.counts["learned"] - before

    @contextmanager
    def settling(self) -> Iterator[None]:
        """Within this, a thread keeps settling. A failure is logged, and shows in `trouble`."""
        stop = threading.Event()
        timer = threading.Thread(target=self._keep_settling, args=[stop], name="settling", daemon=True)
        self._timeline.now()
        self._timeline.is_watched = True
        timer.start()
        try:
            yield
        finally:
            stop.set()
            timer.join()
            self._timeline.is_watched = False

    def pause(self) -> None:
        """Stop the windows until the next `settle`, since rewards cannot come, as while a server stops."""
        self._timeline.now()
        self._timeline.is_down = True

    def checkpoint(self) -> None:
        """Save the learner now. Decisions and rewards go on meanwhile."""
        with self._learning:
            checkpoint = self._student.checkpoint()
            self._journal.set_checkpoint(checkpoint)
            self._saved_place = checkpoint.place
            self._saved_arms = checkpoint.learner.get("arms")
            self._saved_at = self._timeline.now().age
            self._pruned_at = -math.inf
            self._count("checkpoints")

    def close(self) -> None:
        """Save a checkpoint, and let go of the file. Open windows keep the time that they have left."""
        with self._learning:
            if self._is_closed:
                return
            self._is_closed = True
            try:
                self._journal.set_times(self._timeline.now())
                self.checkpoint()
            finally:
                self._journal.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _offer(self, actions: Any, text: bytes | None) -> Offer:
        if text or not isinstance(actions, Catalogue):
            return _learners.offer_of(self.learner, actions, text)
        offer = self._last_catalogue  # which would take longer to write out again than to score
        if offer is None or offer.actions is not actions:
            offer = self._last_catalogue = _learners.offer_of(self.learner, actions, None)
        return offer

    def _decide(
        self,
        context: Any,
        offer: Offer,
        event_id: str | None,
        slots: int | Sequence[str],
        mask: ArrayLike | None,
        deferred: bool,
        write_reply: Callable[[Decision, Standing], bytes] | None,
    ) -> tuple[Decision, list[str] | None, bytes | None]:
        """With its slots' names, and its reply."""
        if event_id is None:  # ours rise with time, which keeps their index compact
            event_id = f"{time.time_ns():016x}{secrets.token_hex(8)}"
        elif first := self._journal.decision(checked_id(event_id)):
            self._count("repeated_decisions")
            choice, reply = first
            return _decision(event_id, choice), choice.slot_names, reply
        if isinstance(self.learner, ContextualBandit) and self.learner.arms != self._saved_arms:
            self.checkpoint()  # or a restart could meet an arm that its learner lacks
        choice, standing = _learners.choose(self.learner, context, offer.actions, slots, mask)
        decision = _decision(event_id, choice)
        reply = write_reply(decision, standing) if write_reply else None
        uptime = self._timeline.now().uptime
        entry = Entry(
            event=event_id,
            actions=offer.text,
            choice=_learners.to_json(choice),
            reply=reply,
            made=uptime,
            deadline=uptime + self._options.window,
            default_rewards=repr([self._options.default_reward] * len(choice.rows)),
            active=not deferred,
        )
        if not self._journal.add(entry):  # another thread was first
            return self._decide(context, offer, event_id, slots, mask, deferred, write_reply)
        self._count("decisions")
        return decision, choice.slot_names, reply

    @contextmanager
    def _taking_feedback(self) -> Iterator[float]:
        """Gives the uptime. If the feedback cannot be written, windows wait for its sender to try again."""
        try:
            yield self._timeline.now().uptime
        except OSError:
            self._timeline.is_down = True
            raise

    def _is_checkpoint_due(self, now: Times) -> bool:
        unsaved = self._student.place - self._saved_place
        is_time = now.age - self._saved_at >= self._options.checkpoint_every
        return unsaved >= _MOST_REPLAYED or (unsaved > 0 and is_time)

    def _prune(self, now: Times) -> None:
        """Not at every call, since the log must then be emptied, for which decisions wait."""
        if now.age - self._pruned_at < _CHORES_EVERY:
            return
        if self._journal.prune(self._saved_place, now.age - self._options.retention):
            self._pruned_at = now.age

    def _keep_settling(self, stop: threading.Event) -> None:
        while not stop.wait(_RETRY_AFTER if self._timer_failure else _SETTLE_EVERY) and not self._is_closed:
            try:
                self.settle()
                self._timer_failure = None
            except Exception as error:  # such as a full disk, which may pass
                if str(error) != str(self._timer_failure) and not self._is_closed:
                    logging.getLogger("glb_fast").error("cannot settle: %s", error)
                self._timer_failure = error.with_traceback(None)

    def _count(self, name: str) -> None:
        with self._counting:
            self.counts[name] += 1


def _decision(event_id: str, choice: Choice) -> Decision:
    return Decision(event_id, choice.rows, choice.probabilities, choice.played)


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
