"""Taking back what a loop has learned: a span of time, or one user. Each changes the journal in one step."""

import math
import re
from typing import Any

from glb_fast._learners import ContextualBandit, RecordBandit, from_bytes
from glb_fast.journal import Writer
from glb_fast.schema._cells import as_number, field_of, text_of
from glb_fast.serving._student import Student


def rolled_back(student: Student, journal: Writer, since: float, until: float) -> tuple[Student, int]:
    """A student that has learned all that this one has but the decisions of that span, and their number."""
    voided, first_place = journal.made_between(since, until)
    if first_place is None or first_place > student.place:
        with journal.transaction() as database:
            journal.void(database, voided)
        journal.sync()
        return student, len(voided)
    base = journal.checkpoint(before=first_place)
    if base is None:
        raise ValueError(
            "no checkpoint is left from before the first of those decisions: give a later time, restore a "
            "backup, or start a new journal"
        )
    again = Student(_like(student.learner, from_bytes(base.snapshot)), base.place, student.journal_name)
    again.catch_up(journal, lambda *_: None, student.place, set(voided))
    if isinstance(again.learner, ContextualBandit) and isinstance(student.learner, ContextualBandit):
        for arm in set(again.learner.arms) - set(student.learner.arms):
            again.learner.remove_arm(arm)
    again = Student(again.learner, student.place, student.journal_name)
    journal.drop_spare_parts()
    with journal.replacing([journal.stage(again.checkpoint())], first_place) as database:
        journal.void(database, voided)
    return again, len(voided)


def _like(present: Any, earlier: Any) -> Any:
    """With the options and the arms that have been given to the learner since."""
    for name in "epsilon", "confidence_scale", "half_life", "metadata":
        setattr(earlier, name, getattr(present, name))
    known = set(getattr(earlier, "arms", ()))
    for arm in getattr(present, "arms", ()):
        if arm not in known:
            earlier.add_arm(arm)
    earlier.reseed()
    return earlier


def forget(student: Student, journal: Writer, field: str, value: Any) -> int:
    """The latest checkpoint must be up to date. Gives the number of decisions that were deleted."""
    if not isinstance(field, str) or not (name := text_of(value)):
        raise ValueError(f"forget needs a field's name and a value, got {field!r:.60} and {value!r:.60}")

    spellings = {}  # the value as each request had it

    def is_theirs(context: Any) -> bool:
        found = field_of(context, field)
        theirs = [each for each in (found if isinstance(found, list) else [found]) if text_of(each) == name]
        spellings.update({repr(each): each for each in theirs})
        return bool(theirs)

    decisions = journal.decisions_where(is_theirs)
    learner = student.learner
    staged = []
    journal.drop_spare_parts()
    if isinstance(learner, RecordBandit):
        contexts = _contexts_with(field, name, learner, list(spellings.values()))
        checkpoint = journal.checkpoint()
        while checkpoint:
            older: Any = from_bytes(checkpoint.snapshot)
            older._erase(contexts)
            staged.append(journal.stage(checkpoint._replace(snapshot=older.to_bytes())))
            checkpoint = journal.checkpoint(before=checkpoint.place)
    with journal.replacing(staged, 0 if staged else student.place + 1) as database:
        journal.delete(database, decisions)
    if isinstance(learner, RecordBandit):
        learner._erase(contexts)
    journal.note_erasure()
    journal.empty_log()
    return len(decisions)


def _contexts_with(field: str, name: str, learner: RecordBandit, spellings: list[Any]) -> list[Any]:
    """Also as a plain text and a number, for the requests that are no longer kept."""
    values: list[Any] = [name]
    if re.fullmatch("-?[1-9][0-9]*|0", name):
        values.append(int(name))
    if field in [column.name for column in learner.schema.numbers]:
        values = values[1:] if math.isfinite(as_number(name)) else []
    return [context for value in values + spellings for context in _nestings(field, value)]


def _nestings(path: str, value: Any) -> list[Any]:
    """Each record in which `field_of` would find it."""
    head, _, rest = path.partition(".")
    return [{path: value}, *({head: inner} for inner in (_nestings(rest, value) if rest else ()))]
