"""What a learner knows of the table that it was fitted on, and the JSON in which a snapshot keeps that."""

import json
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any

import numpy as np

from glb_fast._types import Array, Label
from glb_fast.schema._cells import Frame, Names, TableWarning
from glb_fast.schema._columns import Column, NumberColumn, TextColumn

PANDAS_INDEX = "__index_level_"
_DENSE_FORMAT = "glb-fast columns 1"
_RECORDS_FORMAT = "glb-fast fields 1"


@dataclass(frozen=True)
class Schema:
    """The columns that a learner was fitted on. `Schema()` is that of a learner that knows none.

    Attributes:
        context: The context's columns, if it came from a table.
        action: The columns of the table of actions, if there was one. The first is its key.
        arms: The arms of a `RecordBandit`'s log, if they came as labels and were few enough to list.
        ignore: The names and patterns that were left out of a `RecordBandit`'s records.
        dense: Whether the context's columns make a row of features, the numbers first, and not a record.
    """

    context: Sequence[Column] | None = None
    action: Sequence[Column] | None = None
    arms: Sequence[Label] | None = None
    ignore: Sequence[str] = ()
    dense: bool = False

    def __post_init__(self) -> None:
        # Learners with the same columns share one schema, so it holds nothing that can be changed.
        for name in ("context", "action", "arms", "ignore"):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, tuple(given))

    @property
    def names(self) -> list[str]:
        """The names of the context's columns."""
        return [column.name for column in self.context or []]

    @property
    def numbers(self) -> list[NumberColumn]:
        """The context's columns of numbers."""
        return [column for column in self.context or [] if isinstance(column, NumberColumn)]

    @property
    def texts(self) -> list[TextColumn]:
        """The context's columns of text."""
        return [column for column in self.context or [] if isinstance(column, TextColumn)]

    @property
    def key(self) -> str:
        """The field that names an action."""
        return self.action[0].name if self.action else "id"

    @cached_property
    def spans(self) -> Sequence[tuple[Column, slice]]:
        """Each column of a dense schema, and where its features are."""
        columns = self.context or []
        ends = accumulate(column.width for column in columns)
        return tuple(
            (column, slice(end - column.width, end)) for column, end in zip(columns, ends, strict=True)
        )

    @property
    def dim(self) -> int:
        """The number of features of a dense schema."""
        return self.spans[-1][1].stop if self.spans else 0

    def rows(self, frame: Frame) -> Array:
        """The features of a batch of a table's rows."""
        features = np.zeros((frame.size, self.dim))
        for column, span in self.spans:
            # A snapshot may list pandas' index, which is never read from a file.
            if column.name.startswith(PANDAS_INDEX) and frame.first_row:
                column._write_one(None, features[0], span.start)
                features[:, span] = features[0, span]
            else:
                column._write(frame, features[:, span])
        return features

    def row(self, record: Mapping[Any, Any]) -> Array:
        """The features of a record. A field that it lacks is an empty cell."""
        features = np.zeros(self.dim)
        given = None  # made only if a name is spelt otherwise, since that takes a while
        for column, span in self.spans:
            name: str | None = column.name
            if name not in record:
                given = given or Names((key for key in record if isinstance(key, str)), "the record")
                name = given.get(column.name)
            column._write_one(record.get(name), features, span.start)
        if given and given.all and not any(map(given.get, self.names)):
            message = f"the record has none of the model's columns, which are {self.names!r:.200}"
            warnings.warn(message, TableWarning, stacklevel=1)
        return features

    def difference_from(self, other: "Schema") -> str | None:
        """In words, why two dense schemas do not make the same features. Their means may differ."""
        if lone := set(self.names) ^ set(other.names):
            return f"only some have the column {min(lone)!r}"
        if self.names != other.names or len(self.texts) != len(other.texts):
            return "their columns differ in order, or in which are text"
        for (ours, _), (theirs, _) in zip(self.spans, other.spans, strict=True):
            if isinstance(ours, TextColumn) and ours != theirs:
                return f"they know different values of the column {ours.name!r}"
            if ours.width != theirs.width:
                return f"only some had empty cells in the column {ours.name!r}"
        return None

    def to_json(self) -> str:
        """As a snapshot keeps it."""
        if self.dense:
            numbers = list(map(asdict, self.numbers))
            texts = list(map(asdict, self.texts))
            return json.dumps({"format": _DENSE_FORMAT, "numbers": numbers, "texts": texts})
        tables = {"context": _kinds_of(self.context), "action": _kinds_of(self.action)}
        levels = {"context": _levels_of(self.context), "action": _levels_of(self.action)}
        return json.dumps(
            {"format": _RECORDS_FORMAT, **tables, "levels": levels, "arms": self.arms, "ignore": self.ignore}
        )

    @staticmethod
    @lru_cache(maxsize=16)  # a learner asks at every call that has names in it
    def from_json(text: str) -> "Schema":
        """The schema that `to_json` gave this text of, or `Schema()` if it is anything else."""
        try:
            saved = json.loads(text)
            if saved["format"] == _RECORDS_FORMAT:
                context = _columns_of(saved, "context")
                return Schema(context, _columns_of(saved, "action"), saved.get("arms"), saved["ignore"])
            if saved["format"] == _DENSE_FORMAT:
                numbers = [NumberColumn(**column) for column in saved["numbers"]]
                texts = [TextColumn(**column) for column in saved["texts"]]
                return Schema([*numbers, *texts], dense=True)
        except (ValueError, TypeError, KeyError, AttributeError):
            pass
        return Schema()


def plain_numbers(names: Sequence[str]) -> Schema:
    """The dense schema in which each column is one feature, and none may be missing."""
    return Schema([NumberColumn(name) for name in names], dense=True)


def _kinds_of(columns: Sequence[Column] | None) -> dict[str, str] | None:
    if columns is None:
        return None
    return {column.name: "text" if isinstance(column, TextColumn) else "number" for column in columns}


def _levels_of(columns: Sequence[Column] | None) -> dict[str, list[str]]:
    return {column.name: column.levels for column in columns or [] if isinstance(column, TextColumn)}


def _columns_of(saved: dict[str, Any], table: str) -> list[Column] | None:
    if saved.get(table) is None:
        return None
    levels = saved.get("levels", {}).get(table, {})
    return [
        TextColumn(name, levels.get(name, [])) if kind == "text" else NumberColumn(name)
        for name, kind in saved[table].items()
    ]
