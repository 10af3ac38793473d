"""A log that is a table: a row for each round, with its context's columns beside its arm and reward."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from glb_fast._cells import Frame, spelling
from glb_fast._encoding import Encoding, Fields, Rows
from glb_fast._types import Family, Label
from glb_fast.logs._file import NOT_A_PROPENSITY, LogFile, Options, matching, reward_rule
from glb_fast.logs._survey import Survey
from glb_fast.logs._table import Table
from glb_fast.offline import Log


def open_table(path: Path, expected: Sequence[str], options: Options) -> Table:
    return Table(
        path,
        expected,
        rows=options.get("rows"),
        separator=options.get("separator"),
        decimal_comma=options.get("decimal_comma", False),
        skip_bad_lines=options.get("skip_bad_lines", False),
    )


def feature_columns(
    table: Table,
    roles: Sequence[str],
    ignore: Sequence[str],
    categorical: Sequence[str],
    others: Sequence[Table] = (),
) -> tuple[list[str], list[str]]:
    """Those that are left, and those of them that are categorical. Each name must be in some table."""
    for pattern in [*ignore, *categorical]:
        if not any(matching([pattern], each.names)[pattern] for each in [table, *others]):
            table.names.find(pattern)
    left_out = {*roles, *(name for names in matching(ignore, table.names).values() for name in names)}
    forced = [name for names in matching(categorical, table.names).values() for name in names]
    return [name for name in table.names.all if name not in left_out], [
        name for name in forced if name not in left_out
    ]


def read_arms(frame: Frame, column: str, arms: Sequence[Label]) -> list[Label]:
    """The arm that each row names: one of `arms`, or else the cell's text."""
    cells, known = frame.cells(column), {str(arm): arm for arm in arms}
    names = list(map(spelling, cells.coded[0]))
    frame.require(column, np.array([name != "" for name in names])[cells.coded[1]], "names no arm")
    return cells.spread([known.get(name, name) for name in names])


class TableLog(LogFile):
    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(path, options)
        self.needs_records = options.get("actions") is not None
        self.table = open_table(path, [self.arm, self.reward, self.propensity], options)
        names = self.table.names
        self.arm, self.reward = names.find(self.arm), names.find(self.reward)
        self._has_propensities = bool(options.get("propensity") or names.get(self.propensity))
        self.roles = [
            self.arm,
            self.reward,
            *([names.find(self.propensity)] if self._has_propensities else []),
        ]
        others = [self.items.table] if self.items else []
        self._features, self.categorical = feature_columns(
            self.table, self.roles, self.ignore, self.categorical, others
        )

    @cached_property
    def survey(self) -> Survey:
        survey = Survey(self.table.frames([self.arm, *self._features]), self.arm, self.categorical)
        self.known_rounds = survey.rows
        return survey

    def encoding_and_arms(self) -> tuple[Encoding, list[Label]]:
        return self.survey.encoding(), self.survey.arms()

    def fields(self) -> Fields:
        return Fields(
            self.survey.kinds(), self.items.kinds if self.items else None, self.survey.labels(), self.ignore
        )

    def categorical_fields(self) -> list[str]:
        """Its columns of text too, so that a caller's 1 is the file's "1"."""
        texts = [name for name, kind in self.survey.kinds().items() if kind == "text"]
        return [*super().categorical_fields(), *texts]

    def labels(self) -> list[Label] | None:
        return Survey(self.table.frames([self.arm]), self.arm).labels()

    def count(self) -> int:
        return sum(frame.size for frame in self.table.frames([]))

    def _batches(self, fields: Fields, family: Family | None) -> Iterator[Log]:
        kinds = self.survey.kinds() if fields.context is None else fields.context
        low, high, complaint = reward_rule(family)
        if self.propensities == "required":
            self.table.names.find(self.propensity)
        for frame in self.table.frames([*self.roles, *self._features]):
            arms = read_arms(frame, self.arm, fields.arms or [])
            rewards, propensities = frame.cells(self.reward).numbers, None
            frame.require(self.reward, (rewards >= low) & (rewards <= high), complaint)
            if self._has_propensities and self.propensities != "ignored":
                propensities = frame.cells(self.propensity).numbers
                frame.require(self.propensity, (propensities > 0) & (propensities <= 1), NOT_A_PROPENSITY)
            columns = {name: frame.columns[name] for name in self._features}
            contexts = Rows(Frame(columns, frame.size, frame.source, frame.first_row), kinds)
            yield Log(contexts, arms, rewards, propensities, labels=fields.arms)
