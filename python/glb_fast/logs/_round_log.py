"""A log that is a stream of rounds, each with a record for its context, and often one for each action."""

import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from operator import getitem, lt
from pathlib import Path
from types import NoneType
from typing import Any

from glb_fast import _core
from glb_fast._cells import Names
from glb_fast._encoding import Fields
from glb_fast._types import Family, Label
from glb_fast.logs._bytes import BadLines, warn
from glb_fast.logs._file import MAX_ARMS, NOT_A_PROPENSITY, LogFile, Options, as_labels, matching, reward_rule
from glb_fast.logs._json import Round
from glb_fast.offline import Log
from glb_fast.offline._log import as_action

_BATCH_LINES = 256  # few enough to stay in the processor's cache
_NUMBERS = {float, int, bool}

Line = tuple[int, Any]  # its number, and what it holds
Examples = Callable[[BadLines], Iterable[Line]]


class RoundLog(LogFile):
    """`examples` gives each line's number and content, and `parse` its round if it has an outcome."""

    def __init__(
        self, path: Path, options: Options, examples: Examples, parse: Callable[[Any], Round | None]
    ) -> None:
        super().__init__(path, options)
        self._examples, self._parse = examples, parse
        self._has_offers: bool | None = None

    def fields(self) -> Fields:
        return Fields(None, self.items.kinds if self.items else None, self.labels(), self.ignore)

    def labels(self) -> list[Label] | None:
        names: set[str] = set()
        for log in self._batches(Fields(), None):
            names.update(map(str, log.arms))
            if log.actions is not None or len(names) > MAX_ARMS:
                return None
        return as_labels(names)

    def _batches(self, fields: Fields, family: Family | None) -> Iterator[Log]:
        bad_lines = BadLines(self.path, self.options.get("skip_bad_lines", False))
        ignorer, examples = Ignorer([*fields.ignore, *self.ignore]), iter(self._examples(bad_lines))
        read = partial(self._read, fields=fields, family=family, ignorer=ignorer)
        rounds, undecided, most = 0, 0, self.options.get("rows") or sys.maxsize
        while some := list(islice(examples, min(_BATCH_LINES, most - rounds))):
            try:
                log = read(some)
            except (TypeError, ValueError):
                some = [line for line in some if _is_readable(line, read, bad_lines)]
                log = read(some)
            rounds, undecided = rounds + log.rounds, undecided + len(some) - log.rounds
            if log.rounds:
                yield log
        bad_lines.sum_up()
        if undecided:
            warn(
                f"passed over {undecided:,} of the examples in {self.path}: they have no outcome to learn "
                "from"
            )
        if rounds == 0:
            raise ValueError(f"{self.path} has no decision with a reward")
        for pattern in set(self.ignore) - ignorer.used if self.items is None else []:
            warn(f"{self.path} has no field {pattern!r} to ignore")

    def _read(self, lines: list[Line], fields: Fields, family: Family | None, ignorer: "Ignorer") -> Log:
        """Each check is of a whole column, which is quick. Its message is for when there is just one line."""
        rounds = [parsed for _, example in lines if (parsed := self._parse(example))]
        if not rounds:
            return Log([], [], [], [])
        if any(
            len(slate) > 1 and len({repr(arm) for arm, *_ in slate}) < len(slate) for _, _, slate in rounds
        ):
            raise ValueError("its slate has an action twice")
        rows = [
            (context, offer, slot, *outcome)
            for context, offer, slate in ignorer.without(rounds)
            for slot, outcome in enumerate(slate)
        ]
        contexts, offers, slots, arms, rewards, propensities, *excluded = map(list, zip(*rows, strict=True))
        if not set(map(type, contexts)) <= {dict, NoneType} and not self.has_vectors:
            raise ValueError(f"its context must be an object, got {contexts[0]!r:.60}")
        played = self._played(offers, arms)
        if not self._has_offers and fields.arms:
            known = {str(arm): arm for arm in fields.arms}
            arms = [known.get(str(arm), arm) for arm in arms]
        _check_numbers(rewards, *reward_rule(family))
        log = Log(
            contexts,
            arms,
            rewards,
            self._propensities(propensities),
            slots=slots if any(slots) else None,
            labels=fields.arms,
        )
        log.actions, log.played = offers if self._has_offers else None, played
        if excluded:  # only a journal has them
            log.excluded = excluded[0]
        if not self.has_vectors:
            records = [context or {} for context in contexts], played
            log.prepared = tuple(_core.Catalogue(each, set(self.encoded_for)) for each in records)
        return log

    def _played(self, offers: list[Any], arms: list[Any]) -> list[Any]:
        if self._has_offers is None:
            self._has_offers = offers[0] is not None
        if any((offer is None) == self._has_offers for offer in offers):
            raise ValueError("it must list its actions if the first line does, and not otherwise")
        if not self._has_offers:
            if not set(map(type, arms)) <= {int, str} or "" in arms:
                raise ValueError(f"its arm must be a text or a whole number, got {arms[0]!r:.60}")
            return list(map(str, arms))
        if set(map(type, arms)) != {int} or min(arms) < 0 or not all(map(lt, arms, map(len, offers))):
            wanted = f"a row of its {len(offers[0])} actions, counted from 0, or an id as text"
            raise ValueError(f"its arm must be {wanted}, got {arms[0] if len(arms) == 1 else arms!r:.60}")
        return list(map(as_action, map(getitem, offers, arms)))

    def _propensities(self, given: list[Any]) -> list[float] | None:
        if self.propensities == "required" and None in given:
            raise ValueError(f"it has no {self.propensity!r}")
        if self.propensities == "ignored":
            return None
        _check_numbers([each for each in given if each is not None], math.ulp(0), 1, NOT_A_PROPENSITY)
        return None if None in given else given


def _check_numbers(values: list[Any], low: float, high: float, complaint: str) -> None:
    for value in values:
        if type(value) not in _NUMBERS or not low <= value <= high:
            raise ValueError(f"{value!r:.60} {complaint}")


def _is_readable(line: Line, read: Callable[[list[Line]], Log], bad_lines: BadLines) -> bool:
    try:
        read([line])
    except (TypeError, ValueError) as error:
        bad_lines.meet(
            line[0] + getattr(error, "offset", 0), re.sub(r" in row \d+ of actions$", "", str(error))
        )
        return False
    return True


class Ignorer:
    """Leaves fields out of records. A nested one is named by its path, as user.zip."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = patterns
        self.used: set[str] = set()
        self._dropped: dict[tuple[str, ...], set[str]] = {}  # for records of a shape that was met before

    def without(self, rounds: list[Round]) -> list[Round]:
        if not self._patterns:
            return rounds
        return [
            (self.record(context), offer and list(map(self.record, offer)), slate)
            for context, offer, slate in rounds
        ]

    def record(self, record: Any, path: str = "", depth: int = 0) -> Any:
        if not isinstance(record, dict) or depth > 32:  # the learner refuses deeper ones
            return record
        if (dropped := self._dropped.get(shape := (path, *record))) is None:
            found = matching(self._patterns, Names((path + key for key in record), ""))
            self.used.update(pattern for pattern, names in found.items() if names)
            dropped = {name.removeprefix(path) for names in found.values() for name in names}
            if len(self._dropped) < 1000:
                self._dropped[shape] = dropped
        return {
            key: self.record(value, f"{path}{key}.", depth + 1)
            for key, value in record.items()
            if key not in dropped
        }
