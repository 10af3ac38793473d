"""From a table's columns to what a learner takes. A learner saves its encoder with itself, as JSON.

An `Encoding` makes rows of features: numbers stay raw, since the default tuning follows their scale, and text
is one-hot. `Fields` makes the records of a `RecordBandit`.
"""

import json
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np

from glb_fast._cells import LARGEST, Cells, Frame, Names, TableWarning, as_number, as_text, level, spelling
from glb_fast._types import Array, Label

_COLUMNS, _FIELDS = "glb-fast columns 1", "glb-fast fields 1"
PANDAS_INDEX = "__index_level_"
_NOT_A_NUMBER = "is not a number of size up to 1e50"


def checked_numbers(frame: Frame, name: str, *, may_be_missing: bool = True) -> Array:
    values = frame.cells(name).numbers
    valid = ~(np.abs(values) > LARGEST) if may_be_missing else np.abs(values) <= LARGEST
    advice = " (for 12,5 use --decimal-comma; for text, --categorical or --ignore)" if frame.first_row else ""
    frame.require(name, valid, _NOT_A_NUMBER + advice)
    return values


@dataclass(frozen=True)
class NumberColumn:
    """One feature. `mean` stands in for a missing value, and if `flagged` a second feature marks it."""

    name: str
    mean: float | None = None
    flagged: bool = False

    @property
    def width(self) -> int:
        return 1 + self.flagged

    def write(self, frame: Frame, features: Array) -> None:
        values = checked_numbers(frame, self.name, may_be_missing=self.mean is not None)
        missing = np.isnan(values)
        features[:, 0] = np.where(missing, self.mean or 0.0, values)
        if self.flagged:
            features[:, 1] = missing

    def write_one(self, value: Any, features: Array, start: int) -> None:
        number = as_number(value)
        if math.isnan(number) and self.mean is not None:
            features[start : start + self.width] = (self.mean, 1.0)[: self.width]
        elif abs(number) <= LARGEST:
            features[start] = number
        else:
            raise ValueError(f"column {self.name!r}: {value!r:.60} {_NOT_A_NUMBER}")


@dataclass(frozen=True)
class TextColumn:
    """One feature per level. An empty cell or an unknown level sets none of them."""

    name: str
    levels: list[str]

    @property
    def width(self) -> int:
        return len(self.levels)

    def write(self, frame: Frame, features: Array) -> None:
        distinct, codes = frame.cells(self.name).coded
        places = np.array([self._place(cell) for cell in distinct], dtype=np.intp)[codes]
        known = np.flatnonzero(places >= 0)
        features[known, places[known]] = 1.0

    def write_one(self, value: Any, features: Array, start: int) -> None:
        if (place := self._place(as_text(value))) >= 0:
            features[start + place] = 1.0

    @cached_property
    def _places(self) -> dict[str, int]:
        return {level: place for place, level in enumerate(self.levels)}

    def _place(self, cell: str) -> int:
        place = self._places[cell] if cell in self._places else self._places.get(level(cell), -1)
        if place < 0 and spelling(cell):
            message = (
                f"column {self.name!r} has values that the model has not seen; they count as empty cells"
            )
            warnings.warn(message, TableWarning, stacklevel=1)
        return place


@dataclass(frozen=True)
class Encoding:
    """The columns that make a dense learner's features, in their order."""

    numbers: list[NumberColumn]
    texts: list[TextColumn] = field(default_factory=list)

    @cached_property
    def spans(self) -> list[tuple[NumberColumn | TextColumn, slice]]:
        """Each column, and where its features are."""
        columns: list[NumberColumn | TextColumn] = [*self.numbers, *self.texts]
        ends = np.cumsum([column.width for column in columns]).tolist()
        return [(column, slice(end - column.width, end)) for column, end in zip(columns, ends, strict=True)]

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column, _ in self.spans]

    @property
    def dim(self) -> int:
        return self.spans[-1][1].stop if self.spans else 0

    def rows(self, frame: Frame) -> Array:
        features = np.zeros((frame.size, self.dim))
        for column, span in self.spans:
            if column.name.startswith(PANDAS_INDEX) and frame.first_row:  # older models have it, files not
                column.write_one(None, features[0], span.start)
                features[:, span] = features[0, span]
            else:
                column.write(frame, features[:, span])
        return features

    def row(self, record: Mapping[Any, Any]) -> Array:
        """A field that the record lacks is an empty cell."""
        features, names = np.zeros(self.dim), None
        for column, span in self.spans:
            name: str | None = column.name
            if name not in record:
                names = names or Names((key for key in record if isinstance(key, str)), "the record")
                name = names.get(column.name)
            column.write_one(record.get(name), features, span.start)
        if names and names.all and not any(map(names.get, self.names)):
            message = f"the record has none of the model's columns, which are {self.names!r:.200}"
            warnings.warn(message, TableWarning, stacklevel=1)
        return features

    def difference_from(self, other: "Encoding") -> str | None:
        """In words, why the two do not make the same features. Their means may differ."""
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
        return json.dumps({"format": _COLUMNS, **asdict(self)})


Kinds = dict[str, Literal["number", "text"]]


@dataclass(frozen=True)
class Fields:
    """How the records that a `RecordBandit` was fitted on were made.

    Attributes:
        context: The columns, if they came from a table.
        action: The columns of the table of actions, if there was one. The first is its key.
        arms: The arms, if they came as labels and were few enough to list.
        ignore: The names and patterns that were left out.
    """

    context: Kinds | None = None
    action: Kinds | None = None
    arms: list[Label] | None = None
    ignore: list[str] = field(default_factory=list)

    def to_json(self) -> str:
        return json.dumps({"format": _FIELDS, **asdict(self)})


class Rows(Sequence[dict[str, Any]]):
    """A batch of a table's rows. It is a list of records, and a fitted learner reads it column by column."""

    def __init__(self, frame: Frame, kinds: Kinds) -> None:
        self.frame, self._kinds = frame, kinds

    def __len__(self) -> int:
        return self.frame.size

    def __getitem__(self, row: Any) -> Any:
        return Rows(self.frame.part(row), self._kinds) if isinstance(row, slice) else self._records[row]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self._records)

    @cached_property
    def _records(self) -> list[dict[str, Any]]:
        names = list(self._kinds)
        columns = [self._values(name) for name in names]
        rows = zip(*columns, strict=True) if names else [()] * len(self)
        return [dict(zip(names, row, strict=False)) for row in rows]

    def _values(self, name: str) -> list[Any]:
        cells = self.frame.cells(name)
        if self._kinds[name] == "text":
            return cells.spread([_field(cell, cells) for cell in cells.coded[0]])
        numbers = checked_numbers(self.frame, name)
        return np.where(np.isnan(numbers), np.array(None), numbers).tolist()


def _field(cell: str, cells: Cells) -> Any:
    text = spelling(cell)
    if cells.nested:
        return json.loads(text or "null")
    return {"true": True, "false": False, "": None}.get(text.lower(), text)


@lru_cache(maxsize=16)
def encoder_in(text: str) -> Encoding | Fields | None:
    """The encoder that `to_json` gave this text of, or None if it is anything else."""
    try:
        saved = json.loads(text)
        if (kind := saved.pop("format")) == _FIELDS:
            return Fields(**saved)
        numbers = [NumberColumn(**column) for column in saved["numbers"]]
        return (
            Encoding(numbers, [TextColumn(**column) for column in saved["texts"]])
            if kind == _COLUMNS
            else None
        )
    except (ValueError, TypeError, KeyError, AttributeError):
        return None
