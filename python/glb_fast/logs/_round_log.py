"""A log that is a stream of rounds, each with a record for its context, and often one for each action."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from operator import lt
from pathlib import Path
from types import NoneType
from typing import Any

from glb_fast._log import Log
from glb_fast._types import Family, Label
from glb_fast.logs._bytes import BadLines, Example, warn
from glb_fast.logs._ignorer import Ignorer
from glb_fast.logs._rounds import Round
from glb_fast.logs._source import (
    MOST_LISTED_ARMS,
    NO_PROPENSITIES,
    NOT_A_PROPENSITY,
    Options,
    Propensities,
    Source,
    as_labels,
    reward_rule,
    warn_of_twins,
)
from glb_fast.schema import Schema

_BATCH_LINES = 1024
_BATCH_BYTES = 1 << 20  # a batch ends with the line that passes this
_NUMBERS = {float, int, bool}
_USUAL = {"weights": 1.0}  # in a round that does not say

Examples = Callable[[Path, BadLines], Iterable[Example]]


class RoundLog(Source):
    """`examples` gives those of a file, and `parse` the round of one that has an outcome."""

    def __init__(
        self,
        path: Path,
        files: list[Path],
        options: Options,
        propensities: Propensities,
        examples: Examples,
        parse: Callable[[Any], Round | None],
    ) -> None:
        super().__init__(path, files, options, propensities)
        self._examples = examples
        self._parse = parse
        self._has_offers: bool | None = None
        self._of_the_whole: dict[str, Any] = {}  # more arguments of each Log

    def record_schema(self) -> Schema:
        return Schema(None, self.items.columns if self.items else None, self.labels(), self.ignore)

    def labels(self) -> list[Label] | None:
        names: set[str] = set()
        for log in self._batches(Schema(), None, self.categorical):
            names.update(map(str, log.arms))
            if log.actions is not None or len(names) > MOST_LISTED_ARMS:
                return None
        warn_of_twins(names, str(self.path))
        return as_labels(names)

    def _batches(self, schema: Schema, family: Family | None, categorical: Collection[str]) -> Iterator[Log]:
        ignorer = Ignorer([*schema.ignore, *self.ignore])
        read = partial(
            self._read, labels=schema.arms, family=family, categorical=categorical, ignorer=ignorer
        )
        rounds = undecided = 0
        for file in self.files:
            bad_lines = BadLines(file, self.options.get("skip_bad_lines", False))
            examples = iter(self._examples(file, bad_lines))
            while lines := _next_lines(examples, min(_BATCH_LINES, self.most_rounds - rounds)):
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
        lines: list[Example],
        labels: Sequence[Label] | None,
        family: Family | None,
        categorical: Collection[str],
        ignorer: Ignorer,
    ) -> Log:
        """Each check is of a whole column, which is quick. Its message is for when there is just one line."""
        rounds = [parsed for _, _, example in lines if (parsed := self._parse(example))]
        if not rounds:
            return Log([], [], [], [])
        if ignorer.patterns:
            rounds = [
                (ignorer.record(context), offer and list(map(ignorer.record, offer)), *rest)  # type: ignore[misc]
                for context, offer, *rest in rounds
            ]
        contexts, offers, slates, more = map(list, zip(*rounds, strict=True))
        plays = [play for slate in slates for play in slate]
        slots = None
        if len(plays) > len(slates):
            if any(len({repr(play[0]) for play in slate}) < len(slate) for slate in slates):
                raise ValueError("its slate has an action twice")
            slots = [slot for slate in slates for slot in range(len(slate))]
            contexts, offers, more = (_for_each_slot(column, slates) for column in (contexts, offers, more))
        arms, rewards, propensities, excluded = map(list, zip(*plays, strict=True))
        if not set(map(type, contexts)) <= {dict, NoneType} and not self.has_vectors:
            raise ValueError(f"its context must be an object, got {contexts[0]!r:.60}")
        self._check_arms(offers, arms)
        if not self._has_offers and labels:
            known = {str(arm): arm for arm in labels}
            arms = [known.get(str(arm), arm) for arm in arms]
            excluded = [allowed and _labels_outside(allowed, labels) for allowed in excluded]
        elif not self._has_offers:
            excluded = []
        elif any(rows and arm in rows for arm, rows in zip(arms, excluded, strict=True)):
            raise ValueError("it played an action that its slot does not allow")
        _check_numbers(rewards, *reward_rule(family))
        return Log(
            contexts,
            arms,
            rewards,
            self._propensities(propensities),
            actions=offers if self._has_offers else None,
            slots=slots,
            excluded=[rows or [] for rows in excluded] if any(excluded) else None,
            labels=labels,
            **self._of_the_whole | _arguments_in(more),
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
            raise ValueError(f"it has no {self.propensity!r}. {NO_PROPENSITIES}")
        if self.propensities == "ignored":
            return given if all(type(each) in _NUMBERS and 0 < each <= 1 for each in given) else None
        _check_numbers([each for each in given if each is not None], math.ulp(0), 1, NOT_A_PROPENSITY)
        return None if None in given else given


def _next_lines(examples: Iterator[Example], most: int) -> list[Example]:
    lines = []
    size = 0
    for line in islice(examples, most):
        lines.append(line)
        if (size := size + line[1]) > _BATCH_BYTES:
            break
    return lines


def _for_each_slot(column: list[Any], slates: list[Any]) -> list[Any]:
    return [value for value, slate in zip(column, slates, strict=True) for _ in slate]


def _labels_outside(allowed: Collection[str], labels: Sequence[Label]) -> list[int]:
    return [row for row, label in enumerate(labels) if str(label) not in allowed]


def _arguments_in(rows: list[dict[str, Any] | None]) -> dict[str, Any]:
    """Each row's other arguments of a Log, by column."""
    names = {name for row in filter(None, rows) for name in row}
    columns: dict[str, Any] = {
        name: [(row or {}).get(name, _USUAL.get(name)) for row in rows] for name in names
    }
    if "has_page_rewards" in columns:
        columns["has_page_rewards"] = True
    return columns


def _check_numbers(values: list[Any], low: float, high: float, complaint: str) -> None:
    for value in values:
        if type(value) not in _NUMBERS or not low <= value <= high:
            raise ValueError(f"{value!r:.60} {complaint}")


def _is_readable(line: Example, read: Callable[[list[Example]], Log], bad_lines: BadLines) -> bool:
    try:
        read([line])
    except (TypeError, ValueError) as error:
        number = line[0] + getattr(error, "offset", 0)
        bad_lines.meet(number, re.sub(r" in row \d+ of actions$", "", str(error)))
        return False
    return True
