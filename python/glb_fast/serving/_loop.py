"""Decisions, their rewards, and a learner that keeps up with them."""

import copy
import logging
import math
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from glb_fast._learners import ContextualBandit, RecordBandit
from glb_fast._requests import Standing
from glb_fast._types import REWARD_RANGES
from glb_fast.journal import Choice, Entry, Outcome, Times, Window, Writer, remove_drafts
from glb_fast.schema._cells import field_of
from glb_fast.serving import _learners, _undo
from glb_fast.serving._choosing import choose
from glb_fast.serving._counts import SUMS
from glb_fast.serving._journals import Explanation, backup, explain
from glb_fast.serving._learners import Learner, Offer
from glb_fast.serving._options import Options, checked_id, checked_reward, checked_time
from glb_fast.serving._stock import Stock, by_id, ids_in, with_stakes
from glb_fast.serving._student import Student, new_journal_name, restored
from glb_fast.serving._timeline import Timeline

_MOST_REPLAYED = 100_000  # a few seconds of a restart
# In seconds
_SETTLE_EVERY = 0.025  # on a timer. Decisions wait for each burst of learning, so those are short
_RETRY_AFTER = 1.0  # a failure
_CHORES_EVERY = 1.0  # noting the time, and deleting what is old


@dataclass(frozen=True)
class Decision:
    """An answer of `Loop.decide`. Each list has an entry for each slot.

    Attributes:
        event_id: The name to send its reward under.
        rows: The chosen rows of the actions.
        probabilities: Each one's chance, given the slots before it.
        actions: What is in those rows.
        group: Whose choice it is, `"learner"` or `"baseline"`.
    """

    event_id: str
    rows: list[int]
    probabilities: list[float]
    actions: list[Any]
    group: str = "learner"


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
        share: The part of the traffic that the learner decides, at first 1. The rest gets the baseline: the
            first actions that are allowed. It learns from both.
        unit: A field of the context, such as `"user.id"`, whose value keeps its group from call to call and
            as `share` rises.
        value_field: The field of each action that has its known value. `""` ends that, and the next.
        cost_field: The field that has its known cost, which is 0 where it is absent.
        clock: Gives the time in seconds, in place of the system's.

    Attributes:
        counts: What has happened since it was opened, by the names in `COUNTS`, such as `"late_rewards"`.
        sums: Since it was opened, for each group, by the names in `SUMS`.
        path: Of the journal.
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
        share: float | None = None,
        unit: str | None = None,
        value_field: str | None = None,
        cost_field: str | None = None,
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
            "share": share,
            "unit": unit,
            "value_field": value_field,
            "cost_field": cost_field,
        }
        given = {name: value for name, value in arguments.items() if value is not None}
        self._options = Options(**given)
        self._student = Student(
            RecordBandit(epsilon=0.05) if learner is None else learner, 0, new_journal_name()
        )
        self.counts: Counter[str] = Counter()
        self._learning = threading.RLock()
        self._counting = threading.Lock()
        self.sums = {group: dict.fromkeys(SUMS, 0.0) for group in ("learner", "baseline")}
        self._clock = clock or time.time
        self._is_replaced = False  # the learner, so that older checkpoints are another's
        self._timer_failure: Exception | None = None
        self._is_closed = False
        self.path = path = Path(path).resolve()
        if not path.exists():  # before there is a file to leave behind
            checked_reward("default_reward", self._options.default_reward, self.learner.family)
        with ExitStack() as opened:
            self._journal = Writer(path)
            opened.callback(self._journal.close)
            self._start(given, clock)
            opened.pop_all()

    def _start(self, given: dict[str, Any], clock: Callable[[], float] | None) -> None:
        """Nothing is written until all that is stored has been read and checked."""
        moment = self._clock()
        if self._journal.is_new:
            checkpoint = self._student.checkpoint()
            last = Times(moment, moment, moment)
        else:
            self._student, checkpoint = restored(self._journal)
            self._options = Options(**self._journal.options(moment, Options.retention) | given)
            last = self._journal.times(moment, self._options.window)
        checked_reward("default_reward", self._options.default_reward, self.learner.family)
        self._stock = Stock(*self._journal.items(), self.learner, self._options)
        self._stock.check()
        self._timeline = Timeline(clock, last)
        self._timeline.is_down = True
        now = self._timeline.now()
        self._journal.start(checkpoint, self.options, now)
        self._saved_place = checkpoint.place
        self._saved_arms = checkpoint.learner.get("arms")
        self._saved_at = now.age
        self._noted_at = now.age
        self._pruned_at = -math.inf
        remove_drafts(self.path)
        self._student.catch_up(self._journal, lambda *_: None)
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
            self._stock = Stock(self._stock.version, self._stock.items, learner, self._options)
            self._is_replaced = True

    @property
    def options(self) -> dict[str, Any]:
        """The options in force, from `window` to `cost_field`."""
        return asdict(self._options)

    @property
    def share(self) -> float:
        """The part of the traffic that the learner decides. Assign to it at any time."""
        return self._options.share

    @share.setter
    def share(self, share: float) -> None:
        with self._learning:
            options = replace(self._options, share=share)
            self._journal.set_options(asdict(options))
            self._options = options

    @property
    def catalogue(self) -> dict[str, Any]:
        """A copy of the stored items, by id."""
        return copy.deepcopy(self._stock.items)

    @property
    def totals(self) -> dict[str, int]:
        """As `counts`, over all the runs of its journal."""
        with self._counting:
            return dict(self.counts + Counter(self._journal.earlier_counts))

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
        among: Iterable[str | int] | None = None,
        values: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        actions_json: bytes | None = None,
        admit: Callable[[Any], None] | None = None,
    ) -> Decision:
        """Draw a decision, and write it to the journal.

        Args:
            context: As the learner takes it.
            actions: Records or a catalogue, by default the stored one. For a `ContextualBandit`, labels: by
                default all its arms. Put the baseline's choice first.
            event_id: Your name for it, of up to 256 characters. A repeated one gets its first answer.
            slots: How many different actions to choose, or the slots' names. Fewer are filled if too few
                are allowed.
            mask: Which rows are allowed, or a row of that for each slot.
            deferred: It is learned only if `activate` is called before its window closes.
            among: The ids of the stored items to offer, in the baseline's order.
            values: What a reward of 1 is worth, for each action on offer.
            costs: What each costs to play.
            actions_json: As for `respond`.
            admit: Is given the actions on offer before any is scored, and may refuse them by raising.
        """
        offer = self._stock.offer(actions, actions_json, among)
        offer = with_stakes(offer, values, costs)
        if admit:
            admit(offer.actions)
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
        baseline: Sequence[int | None] = (),
    ) -> bytes:
        """`decide` for a server: the reply is kept with the decision, and a repeated event gets it again.

        Args:
            write_reply: Makes the reply. If it raises, nothing is written.
            actions_json: The actions as a JSON list, if you have a quicker way to make that.
            baseline: The row that the baseline puts in each slot, if not the first that is allowed.
        """
        offer = self._stock.offer(actions, actions_json, None)._replace(baseline=baseline)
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
                self._journal.set_counts(self.totals)
                self._noted_at = now.age
            self._journal.settle(now)
            self._student.catch_up(self._journal, self._count_outcome)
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
            self._journal.set_checkpoint(checkpoint, alone=self._is_replaced)
            self._is_replaced = False
            self._saved_place = checkpoint.place
            self._saved_arms = checkpoint.learner.get("arms")
            self._saved_at = self._timeline.now().age
            self._pruned_at = -math.inf
            self._count("checkpoints")

    def put(self, items: Any) -> int:
        """Store records, each with an `id`, in place of any with the same ids. Gives the catalogue's size."""
        return self._restock(by_id(items, self.learner), [])

    def drop(self, ids: Iterable[str | int]) -> int:
        """Take items out of the stored catalogue, and give its size. An id that it lacks is passed over."""
        return self._restock({}, ids_in(ids, "ids"))

    def explain(self, event_id: str) -> Explanation:
        """What was known when a decision was made."""
        return explain(self.path, checked_id(event_id))

    def rollback(self, since: float | datetime, until: float | datetime | None = None) -> int:
        """Void the decisions made in this span of the clock, and give their number. Later ones stay.

        `learner` is then a new one, which has learned the others again from an older checkpoint.
        """
        start = checked_time("since", since)
        end = math.inf if until is None or until == math.inf else checked_time("until", until)
        if end <= start:
            raise ValueError(f"until must be later than since, got {until} and {since}")
        with self._learning:
            if start < self._clock() - self._options.retention and not self._journal.checkpoint(before=1):
                raise ValueError(
                    "since is past the retention, and those decisions are gone: give a later time"
                )
            if self._is_replaced:
                self.checkpoint()
            student, count = _undo.rolled_back(self._student, self._journal, start, end)
            if student is not self._student:
                self.learner = student.learner
                self._is_replaced = False
                self._saved_place = student.place
            return count

    def forget(self, field: str, value: str | int) -> int:
        """Delete the decisions whose context had this value, and its weights. Gives the decisions' number."""
        with self._learning:
            self.checkpoint()
            return _undo.forget(self._student, self._journal, field, value)

    def backup(self, path: str | PathLike[str]) -> None:
        """Write a whole copy, which opens as a loop. Decisions and rewards go on meanwhile."""
        self._journal.set_times(self._timeline.now())
        backup(self.path, path)

    def announce(self, address: str) -> None:
        """Note where it is served, so that commands on its journal can find the server."""
        self._journal.set_address(address)

    def close(self) -> None:
        """Save a checkpoint, and let go of the file. Open windows keep the time that they have left."""
        with self._learning:
            if self._is_closed:
                return
            self._is_closed = True
            try:
                self._journal.set_times(self._timeline.now())
                self.checkpoint()
                self._journal.set_counts(self.totals)
            finally:
                self._journal.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _restock(self, records: dict[str, Any], dropped: list[str]) -> int:
        with self._learning:
            stock, texts = self._stock.changed(records, dropped)
            if texts or len(stock.items) != len(self._stock.items):
                self._journal.change_items(stock.version, texts, dropped)
                self._stock = stock
            return len(stock.items)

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
        choice, standing = choose(self.learner, context, offer, slots, mask, self._options, self._saved_place)
        decision = _decision(event_id, choice)
        reply = write_reply(decision, standing) if write_reply else None
        uptime = self._timeline.now().uptime
        entry = Entry(
            event=event_id,
            actions=offer.text,
            choice=_learners.to_json(choice),
            reply=reply,
            made=uptime,
            time=self._clock(),
            version=self._stock.version,
            deadline=uptime + self._options.window,
            default_rewards=repr([self._options.default_reward] * len(choice.rows)),
            active=not deferred,
        )
        if not self._journal.add(entry):  # another thread was first
            return self._decide(context, offer, event_id, slots, mask, deferred, write_reply)
        self._count("decisions")
        if self._options.unit and field_of(context, self._options.unit) is None:
            self._count("decisions_without_unit")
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

    def _count_outcome(self, name: str, outcome: Outcome) -> None:
        self._count(name)
        known = outcome.choice.knowledge
        if outcome.rewards and known.prediction is not None:
            sums = self.sums[known.group]
            sums["settled_decisions"] += 1
            sums["observed_reward"] += outcome.rewards[0]
            sums["predicted_reward"] += known.prediction

    def _count(self, name: str) -> None:
        with self._counting:
            self.counts[name] += 1


def _decision(event_id: str, choice: Choice) -> Decision:
    return Decision(event_id, choice.rows, choice.probabilities, choice.played, choice.knowledge.group)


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
