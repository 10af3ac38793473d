"""A log that is a table: a row for each round, with its context's columns beside its arm and reward."""

from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path

from glb_fast._log import Log
from glb_fast._types import Array, Family, Label
from glb_fast.logs._source import NOT_A_PROPENSITY, Options, Propensities, Source, reward_rule
from glb_fast.logs._survey import Survey
from glb_fast.logs._table import Table
from glb_fast.schema import Schema, TextColumn
from glb_fast.schema._cells import Frame
from glb_fast.schema._columns import Rows


class TableLog(Source):
    def __init__(
        self, path: Path, options: Options, propensities: Propensities, keys: list[str] | None
    ) -> None:
        super().__init__(path, options, propensities)
        self.needs_records = options.get("actions") is not None
        self._table = Table(path, [self.arm, self.reward, self.propensity], keys, **options)
        names = self._table.names
        self.arm = names.find(self.arm)
        self.reward = names.find(self.reward)
        self._roles = [self.arm, self.reward]
        self._has_propensities = bool(options.get("propensity") or names.get(self.propensity))
        if self._has_propensities:
            self._roles.append(names.find(self.propensity))
        self._features, self.categorical = self._table.feature_columns(
            self._roles, self.ignore, self.categorical, self.items.table if self.items else None
        )

    @cached_property
    def _survey(self) -> Survey:
        survey = Survey(self._table.frames([self.arm, *self._features]), self.arm, self.categorical)
        self.known_rounds = survey.rows
        return survey

    def dense_schema_and_arms(self) -> tuple[Schema, list[Label]]:
        return self._survey.encoding(), self._survey.arms()

    def record_schema(self) -> Schema:
        context = self._survey.record_columns()
        return Schema(context, self.items.columns if self.items else None, self._survey.labels(), self.ignore)

    def categorical_fields(self) -> list[str]:
        """Its columns of text too, so that a caller's 1 is the file's "1"."""
        texts = [column.name for column in self._survey.record_columns() if isinstance(column, TextColumn)]
        return [*super().categorical_fields(), *texts]

    def labels(self) -> list[Label] | None:
        return Survey(self._table.frames([self.arm]), self.arm).labels()

    def count(self) -> int:
        return sum(frame.size for frame in self._table.frames([]))

    def _batches(self, schema: Schema, family: Family | None, categorical: Collection[str]) -> Iterator[Log]:
        columns = self._survey.record_columns() if schema.context is None else schema.context
        low, high, complaint = reward_rule(family)
        if self.propensities == "required":
            self._table.names.find(self.propensity)
        for frame in self._table.frames([*self._roles, *self._features]):
            arms = frame.arms(self.arm, schema.arms or [])
            rewards = frame.cells(self.reward).numbers
            frame.require(self.reward, (rewards >= low) & (rewards <= high), complaint)
            features = {name: frame.columns[name] for name in self._features}
            contexts = Rows(Frame(features, frame.size, frame.source, frame.first_row), columns)
            yield Log(contexts, arms, rewards, self._propensities_in(frame), labels=schema.arms)

    def _propensities_in(self, frame: Frame) -> Array | None:
        if not self._has_propensities or self.propensities == "ignored":
            return None
        propensities = frame.cells(self.propensity).numbers
        frame.require(self.propensity, (propensities > 0) & (propensities <= 1), NOT_A_PROPENSITY)
        return propensities
