"""What a table's cells mean, whether they come from a file, a data frame or a record."""

import json
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glb_fast._core import limits
from glb_fast._types import Array, Label

LARGEST = limits.magnitude

# Each is a whole cell, in any letter case, without its outer spaces. Python and Arrow both run them.
NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?"
WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(
    ["", "?", "-", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "\\n"], math.nan
)


class TableWarning(UserWarning):
    """Something in a table or a log was passed over, or may not be read as it was meant."""


@lru_cache(maxsize=8192)
def column_key(name: str) -> str:
    """A column's name without what an export may change: letter case, outer spaces, the form of accents."""
    return unicodedata.normalize("NFC", name).strip().lower()


def spelling(cell: str) -> str:
    """A cell without what an export may change: outer spaces, the form of accents, the .0 of 12.0."""
    text = unicodedata.normalize("NFC", cell).strip().strip("\0")
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text) if text.endswith("0") else text


def level(cell: str) -> str:
    """A feature's value is never printed, so it can lose more: letter case, and the kind of each space."""
    return " ".join(unicodedata.normalize("NFKC", spelling(cell)).lower().split())


def twins_in(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The pairs of names that may be one, spelt in two ways."""
    firsts: dict[str, str] = {}
    for name in sorted(names):
        if (first := firsts.setdefault(level(name).rstrip("."), name)) != name:
            yield first, name


def as_text(value: Any) -> str:
    """The cell that a value would be in a CSV file."""
    if isinstance(value, str):
        return value
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, list | tuple | dict | np.ndarray):
        plain = value.tolist() if isinstance(value, np.ndarray) else value
        return json.dumps(plain, ensure_ascii=False, default=str)
    return "" if value != value else str(value)


def text_of(value: Any) -> str:
    """The same for 17, 17.0 and "17"."""
    return spelling(as_text(value))


def field_of(record: Any, path: str) -> Any:
    """None if it is absent. A nested field is named by its path, as user.id."""
    if not isinstance(record, Mapping):
        return None
    if path in record:
        return record[path]
    head, _, rest = path.partition(".")
    return field_of(record.get(head), rest) if rest else None


def as_number(value: Any) -> float:
    """NaN if the value is missing, and infinite if it is anything else but a number."""
    if isinstance(value, float | int | np.bool_ | Real | Decimal):
        try:
            return float(value)
        except OverflowError:
            return math.inf
    text = as_text(value).strip().lower()
    return float(text) if re.fullmatch(NUMBER, text) else WORDS.get(text, math.inf)


class Cells:
    """A column of some rows."""

    nested = False  # whether its text is the JSON of lists or records

    def __init__(self, values: Any) -> None:
        self._values = values

    @cached_property
    def numbers(self) -> Array:
        """Each row by `as_number`."""
        if isinstance(self._values, np.ndarray) and self._values.dtype.kind in "biuf":
            return self._values.astype(float)
        return np.fromiter(map(as_number, self._values), float, len(self._values))

    @cached_property
    def coded(self) -> tuple[list[str], NDArray[np.integer]]:
        """The different cells as text, and each row's position among them."""
        places: dict[str, int] = {}
        codes = [places.setdefault(as_text(value), len(places)) for value in self._values]
        return list(places), np.array(codes, dtype=np.intp)

    def text(self, row: int) -> str:
        distinct, codes = self.coded
        return distinct[codes[row]]

    def first_text(self) -> str | None:
        """The first cell that is neither a number, of whatever size, nor missing."""
        texts = map(self.text, np.flatnonzero(np.isinf(self.numbers)).tolist())
        return next((text for text in texts if not re.fullmatch(f"{NUMBER}|-?inf", text)), None)

    def spread(self, values: Sequence[Any]) -> list[Any]:
        """From a value for each different cell, to one for each row."""
        return np.fromiter(values, object, len(values))[self.coded[1]].tolist()

    def part(self, rows: slice) -> "Cells":
        return Cells(self._values[rows])


class Frame:
    """Consecutive rows of a table, by column. `source` and `first_row` are for messages."""

    def __init__(self, columns: Mapping[str, Cells], size: int, source: str, first_row: int = 0) -> None:
        self.columns = dict(columns)
        self.size = size
        self.source = source
        self.first_row = first_row

    @cached_property
    def names(self) -> "Names":
        return Names(self.columns, self.source)

    def cells(self, name: str) -> Cells:
        return self.columns[self.names.find(name)]

    def part(self, rows: slice) -> "Frame":
        start, stop, _ = rows.indices(self.size)
        if (start, stop) == (0, self.size):
            return self
        columns = {name: cells.part(slice(start, stop)) for name, cells in self.columns.items()}
        return Frame(columns, max(0, stop - start), self.source, self.first_row + start)

    def arms(self, name: str, known: Sequence[Label]) -> list[Label]:
        """The arm that each row names in this column: one of `known`, or else the cell's text."""
        cells = self.cells(name)
        distinct, codes = cells.coded
        texts = list(map(spelling, distinct))
        self.require(name, np.array([text != "" for text in texts])[codes], "names no arm")
        by_text = {str(arm): arm for arm in known}
        return cells.spread([by_text.get(text, text) for text in texts])

    def require(self, name: str, valid: Any, complaint: str) -> None:
        """Refuse the first row of this column that is not `valid`."""
        if not valid.all():
            row = int(valid.argmin())
            cell = self.cells(name).text(row)
            what = f"{cell!r:.60}" if cell.strip() else "an empty cell"
            raise ValueError(
                f"{self.source}, row {self.first_row + row:,}, column {name!r}: {what} {complaint}"
            )


class Names:
    """A table's columns, found by their exact names, or else by `column_key`."""

    def __init__(self, names: Iterable[str], source: str) -> None:
        self.all = list(names)
        self._source = source
        self._found = {column_key(name): name for name in self.all} | {name: name for name in self.all}

    def get(self, name: str) -> str | None:
        return self._found.get(name) or self._found.get(column_key(name))

    def matching(self, patterns: Iterable[str]) -> list[str]:
        """The names that these patterns stand for. One that is itself a name stands for that alone."""
        found = []
        for pattern in patterns:
            if exact := self.get(pattern):
                found.append(exact)
            else:
                found += [name for name in self.all if fnmatchcase(column_key(name), column_key(pattern))]
        return found

    def find(self, name: str) -> str:
        if (found := self.get(name)) is None:
            shown = ", ".join(f"{column!r:.60}" for column in self.all[:20]) or "none"
            more = ", ..." if len(self.all) > 20 else ""
            raise ValueError(f"{self._source} has no column {name!r}; its columns are {shown}{more}")
        return found
