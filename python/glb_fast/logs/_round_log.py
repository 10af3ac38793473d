"""A log that is a stream of rounds, each with a record for its context, and often one for each action."""

import math
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from operator import lt
from pathlib import Path
from types import NoneType
from typing import Any

from glb_fast._log import Log
from glb_fast._types import Family, Label
from glb_fast.logs._bytes import BadLines, warn
from glb_fast.logs._ignorer import Ignorer
from glb_fast.logs._json import Round
from glb_fast.logs._source import (
    MOST_LISTED_ARMS,
    NOT_A_PROPENSITY,
    Options,
    Propensities,
    Source,
    as_labels,
    reward_rule,
)
from glb_fast.schema import Schema

_BATCH_LINES = 256  # few enough to stay in the processor's cache
_NUMBERS = {float, int, bool}

Line = tuple[int, Any]  # its number, and what it holds
Examples = Callable[[BadLines], Iterable[Line]]


class RoundLog(Source):
    """`examples` gives each line's number and content, and `parse` its round if it has an outcome."""

    def __init__(
        self,
        path: Path,
        options: Options,
        propensities: Propensities,
        examples: Examples,
        parse: Callable[[Any], Round | None],
    ) -> None:
        super().__init__(path, options, propensities)
        self._examples = examples
        self._parse = parse
        self._has_offers: bool | None = None

    def record_schema(self) -> Schema:
        return Schema(None, self.items.columns if self.items else None, self.labels(), self.ignore)

    def labels(self) -> list[Label] | None:
        names: set[str] = set()
        for log in self._batches(Schema(), None, self.categorical):
            names.update(map(str, log.arms))
            if log.actions is not None or len(names) > MOST_LISTED_ARMS:
                return None
        return as_labels(names)

    def _batches(self, schema: Schema, family: Family | None, categorical: Collection[str]) -> Iterator[Log]:
        bad_lines = BadLines(self.path, self.options.get("skip_bad_lines", False))
        ignorer = Ignorer([*schema.ignore, *self.ignore])
        examples = iter(self._examples(bad_lines))
        read = partial(
            self._read, labels=schema.arms, family=family, categorical=categorical, ignorer=ignorer
        )
        most = self.options.get("rows") or sys.maxsize
        rounds = undecided = 0
        while lines := list(islice(examples, min(_BATCH_LINES, most - rounds))):
            try:
                log = read(lines)
            except (TypeError, ValueError):
                lines = [line for line in lines if _is_readable(line, read, bad_lines)]
                log = read(lines)
            rounds += log.rounds
            undecided += len(lines) - log.rounds
            if log.rounds:
                yield log
        bad_lines.sum_up()
        if undecided:
            passed = f"passed over {undecided:,} of the examples in {self.path}"
            warn(f"{passed}: they have no outcome to learn from")
        if rounds == 0:
            raise ValueError(f"{self.path} has no decision with a reward")
        if self.items is None:
            for pattern in set(self.ignore) - ignorer.used:
                warn(f"{self.path} has no field {pattern!r} to ignore")

    def _read(
        self,
        lines: list[Line],
        labels: Sequence[Label] | None,
        family: Family | None,
        categorical: Collection[str],
        ignorer: Ignorer,
    ) -> Log:
        """Each check is of a whole column, which is quick. Its message is for when there is just one line."""
        rounds = [parsed for _, example in lines if (parsed := self._parse(example))]
        if not rounds:
            return Log([], [], [], [])
        if any(
            len(slate) > 1 and len({repr(arm) for arm, *_ in slate}) < len(slate) for _, _, slate in rounds
        ):
            raise ValueError("its slate has an action twice")
        if ignorer.patterns:
            rounds = [
                (ignorer.record(context), offer and list(map(ignorer.record, offer)), slate)
                for context, offer, slate in rounds
            ]
        rows = [
            (context, offer, slot, *outcome)
            for context, offer, slate in rounds
            for slot, outcome in enumerate(slate)
        ]
        contexts, offers, slots, arms, rewards, propensities, *excluded = map(list, zip(*rows, strict=True))
        if not set(map(type, contexts)) <= {dict, NoneType} and not self.has_vectors:
            raise ValueError(f"its context must be an object, got {contexts[0]!r:.60}")
        self._check_arms(offers, arms)
        if not self._has_offers and labels:
            known = {str(arm): arm for arm in labels}
            arms = [known.get(str(arm), arm) for arm in arms]
        _check_numbers(rewards, *reward_rule(family))
        return Log(
            contexts,
            arms,
            rewards,
            self._propensities(propensities),
            actions=offers if self._has_offers else None,
            slots=slots if any(slots) else None,
            excluded=excluded[0] if excluded else None,  # only a journal has them
            labels=labels,
            encoded_for=None if self.has_vectors else categorical,  # now, while a bad record has its line
        )

    def _check_arms(self, offers: list[Any], arms: list[Any]) -> None:
        if self._has_offers is None:
            self._has_offers = offers[0] is not None
        if any((offer is None) == self._has_offers for offer in offers):
            raise ValueError("it must list its actions if the first line does, and not otherwise")
        if not self._has_offers:
            if not set(map(type, arms)) <= {int, str} or "" in arms:
                raise ValueError(f"its arm must be a text or a whole number, got {arms[0]!r:.60}")
        elif set(map(type, arms)) != {int} or min(arms) < 0 or not all(map(lt, arms, map(len, offers))):
            wanted = f"a row of its {len(offers[0])} actions, counted from 0, or an id as text"
            raise ValueError(f"its arm must be {wanted}, got {arms[0] if len(arms) == 1 else arms!r:.60}")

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
        number = line[0] + getattr(error, "offset", 0)
        bad_lines.meet(number, re.sub(r" in row \d+ of actions$", "", str(error)))
        return False
    return True
