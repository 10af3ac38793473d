"""A learner that keeps up with a journal's outcomes, and learns each exactly once."""

import math
import secrets
from collections.abc import Callable, Container

from glb_fast._learners import from_bytes
from glb_fast._seen import Seen
from glb_fast.journal import Checkpoint, Outcome, Writer
from glb_fast.serving import _learners
from glb_fast.serving._learners import Learner


class Student:
    def __init__(self, learner: Learner, place: int, journal_name: str) -> None:
        self.learner = learner
        self.journal_name = journal_name
        # The place before an update, the learner's rounds then, and the place after. It is one value, so that
        # Ctrl-C cannot come between its parts.
        self._progress = place, math.inf, place

    @property
    def place(self) -> int:
        """Of the last outcome learned. The learner's own count says whether an interrupted update was."""
        before, rounds, after = self._progress
        return after if self.learner.rounds > rounds else before

    def catch_up(
        self,
        journal: Writer,
        count: Callable[[str, Outcome], None],
        last: int | None = None,
        void: Container[int] = (),
    ) -> None:
        """One decision at a time, so that no other waits for more than that."""
        last = journal.last_place() if last is None else last
        if last > self.place:  # first, so that no snapshot holds a round that it does not know of
            seen = Seen.of(self.learner)
            seen.note_journal(self.journal_name, last)
            seen.keep_in(self.learner)
        for outcome in journal.outcomes(self.place, last):
            self._progress = self.place, self.learner.rounds, outcome.place
            result = self._learn(outcome._replace(rewards=None) if outcome.decision in void else outcome)
            self._progress = outcome.place, math.inf, outcome.place
            count(result, outcome)

    def checkpoint(self) -> Checkpoint:
        description = _learners.describe(self.learner)  # first: the snapshot has at least these arms
        return Checkpoint(self.learner.to_bytes(), self.place, description | {"journal": self.journal_name})

    def _learn(self, outcome: Outcome) -> str:
        if outcome.rewards is None:
            return "never_activated"
        try:
            self.learner._request(outcome.choice.context, outcome.choice.played).update_slate(outcome.rewards)
        except (ValueError, TypeError, KeyError, MemoryError):  # no one decision may block all the later ones
            return "unlearnable"
        return "learned"


def new_journal_name() -> str:
    return secrets.token_hex(8)


def restored(journal: Writer) -> tuple[Student, Checkpoint]:
    checkpoint = journal.checkpoint()
    try:
        if checkpoint is None:
            raise ValueError("it is missing")
        learner = from_bytes(checkpoint.snapshot)
    except ValueError as error:
        raise ValueError(
            f"the checkpoint in {journal.checkpoint_path()} does not load: {error}. Restore a backup, or run "
            f"`glb-fast fit {journal.path} --output model.glb` to learn the decisions that are kept, and "
            "start a new journal with `--model model.glb`"
        ) from error
    assert isinstance(learner, Learner)
    learner.reseed()  # its saved stream has been drawn from since
    checkpoint.learner.setdefault("journal", new_journal_name())
    return Student(learner, checkpoint.place, checkpoint.learner["journal"]), checkpoint
