"""The encoder: each kind of column turns its cells into features, or into the fields of records.

Numbers stay raw, since the default tuning follows their scale, and text is one-hot.
"""

import json
import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from glb_fast._types import Array
from glb_fast.schema._cells import LARGEST, Frame, TableWarning, as_number, as_text, level, spelling

_NOT_A_NUMBER = f"is not a number of size up to {LARGEST:g}".replace("e+", "e")
_ADVICE_FOR_FILES = " (for 12,5 use --decimal-comma; for text, --categorical or --ignore)"
_WORDS_IN_RECORDS = {"true": True, "false": False, "": None, "\\n": None}


@dataclass(frozen=True)
class NumberColumn:
    """One feature. `mean` stands in for a missing value, and if `flagged` a second feature marks it."""

    name: str
    mean: float | None = None
    flagged: bool = False

    @property
    def width(self) -> int:
        """The number of its features."""
        return 1 + self.flagged

    def _write(self, frame: Frame, features: Array) -> None:
        values = self._checked(frame, may_be_missing=self.mean is not None)
        missing = np.isnan(values)
        features[:, 0] = np.where(missing, self.mean or 0.0, values)
        if self.flagged:
            features[:, 1] = missing

    def _write_one(self, value: Any, features: Array, start: int) -> None:
        number = as_number(value)
        if math.isnan(number) and self.mean is not None:
            features[start : start + self.width] = (self.mean, 1.0)[: self.width]
        elif abs(number) <= LARGEST:
            features[start] = number
        else:
            raise ValueError(f"column {self.name!r}: {value!r:.60} {_NOT_A_NUMBER}")

    def _fields(self, frame: Frame) -> list[Any]:
        values = self._checked(frame, may_be_missing=True)
        return np.where(np.isnan(values), np.array(None), values).tolist()

    def _field(self, value: Any) -> Any:
        if type(value) is float:
            return value
        number = as_number(value)
        if math.isinf(number):
            raise ValueError(f"column {self.name!r}: {value!r:.60} {_NOT_A_NUMBER}")
        return value if type(value) is int else number

    def _checked(self, frame: Frame, may_be_missing: bool) -> Array:
        values = frame.cells(self.name).numbers
        valid = ~(np.abs(values) > LARGEST) if may_be_missing else np.abs(values) <= LARGEST
        frame.require(self.name, valid, _NOT_A_NUMBER + (_ADVICE_FOR_FILES if frame.first_row else ""))
        return values


@dataclass(frozen=True)
class TextColumn:
    """One feature per level. An empty cell or an unknown level sets none of them.

    In records, a text that differs from a level only in letter case or spaces is that level. Ids have none.
    """

    name: str
    levels: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        """The number of its features."""
        return len(self.levels)

    def _write(self, frame: Frame, features: Array) -> None:
        distinct, codes = frame.cells(self.name).coded
        places = np.array([self._place(cell) for cell in distinct], dtype=np.intp)[codes]
        known = np.flatnonzero(places >= 0)
        features[known, places[known]] = 1.0

    def _write_one(self, value: Any, features: Array, start: int) -> None:
        if (place := self._place(as_text(value))) >= 0:
            features[start + place] = 1.0

    def _fields(self, frame: Frame) -> list[Any]:
        cells = frame.cells(self.name)
        if cells.nested:
            return cells.spread([json.loads(spelling(text) or "null") for text in cells.coded[0]])
        return cells.spread(list(map(self._field, cells.coded[0])))

    def _field(self, value: Any) -> Any:
        if isinstance(value, list | tuple | set | frozenset | dict | np.ndarray):
            return value
        text = as_text(value)
        if text not in self._places:
            text = spelling(text)
            text = self._spellings.get(level(text), text) if self.levels else text
        return _WORDS_IN_RECORDS.get(text.lower(), text)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return _synonyms({level(text): text for text in self.levels})

    @cached_property
    def _places(self) -> dict[str, int]:
        return {level: place for place, level in enumerate(self.levels)}

    @cached_property
    def _places_by_level(self) -> dict[str, int]:
        return _synonyms(self._places)

    def _place(self, cell: str) -> int:
        place = self._places[cell] if cell in self._places else self._places_by_level.get(level(cell), -1)
        if place < 0 and spelling(cell):
            message = (
                f"column {self.name!r} has values that the model has not seen; they count as empty cells"
            )
            warnings.warn(message, TableWarning, stacklevel=1)
        return place


Column = NumberColumn | TextColumn


def _synonyms(by_level: dict[str, Any]) -> dict[str, Any]:
    """True is 1 and false is 0, in a column that has just one way to say each."""
    pairs = [("true", "1"), ("1", "true"), ("false", "0"), ("0", "false")]
    return {other: by_level[word] for word, other in pairs if word in by_level} | by_level


class Rows(Sequence[dict[str, Any]]):
    """A batch of a table's rows. It is a list of records, and a dense learner reads it column by column."""

    def __init__(self, frame: Frame, columns: Sequence[Column]) -> None:
        self.frame = frame
        self._columns = columns

    def __len__(self) -> int:
        return self.frame.size

    def __getitem__(self, row: Any) -> Any:
        return Rows(self.frame.part(row), self._columns) if isinstance(row, slice) else self._records[row]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self._records)

    @cached_property
    def _records(self) -> list[dict[str, Any]]:
        names = [column.name for column in self._columns]
        fields = [column._fields(self.frame) for column in self._columns]
        rows = zip(*fields, strict=True) if names else [()] * len(self)
        return [dict(zip(names, row, strict=False)) for row in rows]
