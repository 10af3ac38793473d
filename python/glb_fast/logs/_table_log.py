"""A log that is a table: a row for each round, with its context's columns beside its arm and reward."""

from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from glb_fast._log import Log, code_of
from glb_fast._types import Array, Family, Label
from glb_fast.logs._screening import Sample
from glb_fast.logs._source import (
    NO_PROPENSITIES,
    NOT_A_PROPENSITY,
    Options,
    Propensities,
    Source,
    listed,
    reward_rule,
)
from glb_fast.logs._survey import Survey
from glb_fast.logs._table import Table
from glb_fast.schema import Schema, TextColumn
from glb_fast.schema._cells import Frame, spelling
from glb_fast.schema._columns import Rows

_ADVICE = " (for 0,5 use --decimal-comma)"


class TableLog(Source):
    def __init__(
        self,
        path: Path,
        files: list[Path],
        options: Options,
        propensities: Propensities,
        keys: list[str] | None,
    ) -> None:
        super().__init__(path, files, options, propensities)
        self._table = Table(path, [self.arm, self.reward, self.propensity], keys, files, **options)
        names = self._table.names
        self.arm = names.find(self.arm)
        self.reward = names.find(self.reward)
        self._slot = (slot := options.get("slot")) and names.find(slot)
        self.needs_records = options.get("actions") is not None or bool(self._slot)
        is_named = options.get("propensity") and self.stated_propensity is None
        self._propensity = names.find(self.propensity) if is_named else names.get(self.propensity)
        self._roles = [name for name in (self.arm, self.reward, self._propensity, self._slot) if name]
        self._features, self.categorical = self._table.feature_columns(
            self._roles, self.ignore, self.categorical, self.items.table if self.items else None
        )

    def _ignored_in_items(self) -> list[str]:
        """A log that has a copy of an item's column loses only its own."""
        return [name for name in self.ignore if not self._table.names.get(name)]

    def _frames(self, columns: list[str]) -> Iterator[Frame]:
        """The option `rows` counts rows, and a head's size rounds. They differ only in a log of slates."""
        if not self._slot:
            yield from self._table.frames(columns, self.most_rounds)
            return
        left = self.most_rounds
        for frame in self._table.frames({*columns, self._slot}, slot=self._slot):
            starts = np.flatnonzero(self._slots_in(frame) == 0)
            yield frame if len(starts) <= left else frame.part(slice(starts[left]))
            if (left := left - len(starts)) <= 0:
                return

    @cached_property
    def _survey(self) -> Survey:
        kept = [self._table.names.find(name) for name in listed(self.options.get("feature"))]
        sample = Sample(self._features)

        def sampled() -> Iterator[Frame]:
            for frame in _read_ahead(self._frames([*self._roles, *self._features])):
                names, codes = frame.cells(self.arm).coded
                arms = np.array([code_of(spelling(name)) for name in names])[codes]
                propensities = np.ones(frame.size)
                if self.stated_propensity is not None:
                    propensities *= (
                        1 / len(names) if self.stated_propensity == "even" else self.stated_propensity
                    )
                elif self._propensity:
                    propensities = frame.cells(self._propensity).numbers
                sample.add(frame.columns, arms, frame.cells(self.reward).numbers, propensities)
                yield Frame(
                    {name: frame.columns[name] for name in [self.arm, *self._features]},
                    frame.size,
                    frame.source,
                )

        survey = Survey(sampled(), self.arm, self.categorical)
        survey.screen(sample, kept, self._table.index)
        self.known_rounds = None if self._slot else survey.rows
        self.is_sorted_by_a_feature = survey.is_sorted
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
        return Survey(self._frames([self.arm]), self.arm).labels()

    def count(self) -> int:
        return (
            super().count() if self._slot or self.skipped else sum(frame.size for frame in self._frames([]))
        )

    def _batches(self, schema: Schema, family: Family | None, categorical: Collection[str]) -> Iterator[Log]:
        columns = self._survey.record_columns() if schema.context is None else schema.context
        low, high, complaint = reward_rule(family)
        if self.propensities == "required" and not self._propensity:
            try:
                self._table.names.find(self.propensity)
            except ValueError as error:
                raise ValueError(f"{error}. {NO_PROPENSITIES}") from None
        for frame in self._frames([*self._roles, *self._features]):
            arms = frame.arms(self.arm, schema.arms or [])
            rewards = frame.cells(self.reward).numbers
            self._require(frame, self.reward, (rewards >= low) & (rewards <= high), complaint)
            features = {name: frame.columns[name] for name in self._features}
            contexts = Rows(Frame(features, frame.size, frame.source, frame.first_row), columns)
            slots = self._slots_in(frame) if self._slot else None
            yield Log(contexts, arms, rewards, self._propensities_in(frame), slots=slots, labels=schema.arms)

    def _propensities_in(self, frame: Frame) -> Array | None:
        if not self._propensity:
            return None
        propensities = frame.cells(self._propensity).numbers
        are_sound = (propensities > 0) & (propensities <= 1)
        if self.propensities == "ignored" and not are_sound.all():
            return None
        self._require(frame, self._propensity, are_sound, NOT_A_PROPENSITY)
        return propensities

    def _slots_in(self, frame: Frame) -> NDArray[np.intp]:
        """Counted from 0. The frame starts with a slate."""
        name = self._slot or ""
        slots = frame.cells(name).numbers
        steps = np.diff(slots, prepend=np.nan)
        complaint = (
            "does not follow its slate: a slate's rows come together, with slots that count up from 0 or 1"
        )
        frame.require(name, np.isin(slots[0], (0, 1)) & ((slots == slots[0]) | (steps == 1)), complaint)
        return (slots - slots[0]).astype(np.intp)

    def _require(self, frame: Frame, name: str, valid: NDArray[np.bool_], complaint: str) -> None:
        has_comma = not valid.all() and "," in frame.cells(name).text(int(valid.argmin()))
        frame.require(
            name, valid, complaint + _ADVICE * (has_comma and not self.options.get("decimal_comma"))
        )


def _read_ahead(frames: Iterator[Frame]) -> Iterator[Frame]:
    """On a second thread, where Arrow parses while this one works on the frame before."""
    with ThreadPoolExecutor(1) as thread:
        reading = thread.submit(next, frames, None)
        while (frame := reading.result()) is not None:
            reading = thread.submit(next, frames, None)
            yield frame
