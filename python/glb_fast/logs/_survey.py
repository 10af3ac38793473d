"""One pass over a table, to find what each column holds and how to encode it."""

import math
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from glb_fast._core import limits
from glb_fast._types import Label
from glb_fast.logs._bytes import warn
from glb_fast.logs._levels import MOST_LEVELS, first_spellings
from glb_fast.logs._screening import Sample
from glb_fast.logs._source import MOST_LISTED_ARMS, as_labels, warn_of_twins
from glb_fast.logs._table import ArrowCells
from glb_fast.schema import NumberColumn, Schema, TextColumn
from glb_fast.schema._cells import LARGEST, Frame, column_key, level, spelling, twins_in
from glb_fast.schema._columns import Column

_SPELLINGS = 3  # that are allowed for, of each value

# 2024-01-31, 31.01.2024, 31 Jan 2024, Jan 31, 2024 or 12:30, with anything after it.
_DATE = (
    r"^\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}"
    r"|[A-Za-z]{3,9} \d\d?, \d{4}|\d\d?:\d\d)([ T:,].*)?$"
)
# 1,234.5, 12,5, $12, 12% or 12 kg.
_DRESSED_NUMBER = r"^\s*[-+]?\p{Sc}?\d[\d.,'\pZ]*(%|\p{Sc}|\pZ[A-Za-z°]{1,3})?\s*$"
_NAME_OF_AN_ID = re.compile(r"(?i:(^|[\W_])(id|uid|userid|itemid|key|sku|zip|(zip|post)?code))$|[a-z]I[dD]$")
_NAME_OF_A_PERSON = re.compile(r"user|customer|visitor|mail|phone|name", re.IGNORECASE)
_FEWEST_REPEATS = 10  # of a value on average, for a record's levels to be kept
_MOST_ROUGH_LEVELS = 300


@dataclass
class Profile:
    """What a column holds. Each cell is one of `numbers`, `missing` or `texts`."""

    most_cells: int
    numbers: int = 0
    missing: int = 0
    texts: int = 0
    dates: int = 0  # among the texts
    dressed_numbers: int = 0  # among the texts: numbers with a unit, or with separators
    total: float = 0.0
    least: float = math.inf
    most: float = -math.inf
    whole: bool = True
    boolean: bool = True
    # The different ones, until they are too many.
    cells: pa.Array | None = field(default_factory=lambda: pa.array([], pa.string()))

    def add(self, cells: ArrowCells) -> None:
        if self.cells is not None:
            known = pa.concat_arrays([self.cells, cells.distinct]).unique()
            self.cells = known if len(known) <= self.most_cells else None
        self.boolean = self.boolean and cells.is_boolean
        values, counts = cells.distinct_numbers, np.bincount(cells.codes)
        finite, texts = np.isfinite(values), np.isinf(values)
        self.missing += int(counts[np.isnan(values)].sum())
        if finite.any():
            numbers = values[finite].clip(-2 * LARGEST, 2 * LARGEST)
            self.numbers += int(counts[finite].sum())
            self.total += float((counts[finite] * numbers).sum())
            self.least, self.most = min(self.least, numbers.min()), max(self.most, numbers.max())
            self.whole = self.whole and bool((numbers == numbers.round()).all())
        if texts.any():
            self.texts += int(counts[texts].sum())
            words, counts = cells.distinct.filter(texts), counts[texts]
            dates = np.asarray(pc.match_substring_regex(words, _DATE))
            self.dates += int(counts[dates].sum())
            dressed = np.asarray(pc.match_substring_regex(words.filter(~dates), _DRESSED_NUMBER))
            self.dressed_numbers += int(counts[~dates] @ dressed)

    @property
    def filled(self) -> int:
        return self.numbers + self.texts

    @property
    def holds_numbers(self) -> bool:
        """Any other cell is then refused when it is read."""
        return 2 * (self.numbers + self.dressed_numbers) > self.filled

    def values(self) -> list[str] | None:
        """In the order in which they first came."""
        if self.cells is None:
            return None
        return [value for value in dict.fromkeys(map(spelling, self.cells.to_pylist())) if value]


class Survey:
    """The profiles of a table's columns. `arm` is the one that names the arms, if any."""

    def __init__(
        self, frames: Iterable[Frame], arm: str | None = None, categorical: Collection[str] = ()
    ) -> None:
        self.rows, self._arm, self._categorical = 0, arm, categorical
        self._profiles: dict[str, Profile] = {}
        # What screen() finds
        self.is_sorted = False  # by a column that is kept
        self._left_out: set[str] = set()
        self._rough: set[str] = set()
        self._amounts: Collection[str] = ()  # whatever their names
        for frame in frames:
            self.rows += frame.size
            for name, cells in frame.columns.items():
                most_cells = _SPELLINGS * (MOST_LISTED_ARMS if name == arm else MOST_LEVELS)
                self._profiles.setdefault(name, Profile(most_cells)).add(cells)  # type: ignore[arg-type]

    def screen(self, sample: Sample, kept: Collection[str], index: Collection[str]) -> None:
        """Leave out what would mislead, unless it is `kept`, and find the numbers that are names."""
        for name, profile in self._profiles.items():
            if name == self._arm or profile.filled == 0 or 2 * profile.dates > profile.filled:
                continue
            is_amount = profile.holds_numbers and name not in self._categorical
            if name in kept:
                pass
            elif is_amount and name in index and not self._has_few(name, MOST_LEVELS):
                warn(f"column {name!r} is left out: it is a data frame's index (--feature keeps it)")
                self._left_out.add(name)
            elif sample.misleads(name, is_amount and not self._is_named_as_an_id(name)):
                self._left_out.add(name)
            elif (
                is_amount
                and profile.whole
                and self._has_few(name, _MOST_ROUGH_LEVELS)
                and sample.is_rough(name)
            ):
                self._rough.add(name)
            if is_amount and name not in self._left_out and sample.is_in_order(name):
                self.is_sorted = True
        self._amounts = kept

    def record_columns(self) -> list[Column]:
        """The columns as the fields of a record, in which true and false are categories."""
        columns: list[Column] = []
        for name, is_text in self._texts().items():
            if self._profiles[name].boolean:
                columns.append(TextColumn(name, ["false", "true"]))
            elif is_text or self._is_named_as_an_id(name):
                columns.append(TextColumn(name, self._spellings(name)))
            else:
                columns.append(NumberColumn(name))
        return columns

    def _spellings(self, name: str) -> list[str]:
        """The first of each level that has others.

        A snapshot keeps them, so there are none for people or ids.
        """
        values = self._profiles[name].values()
        if values is None or len(values) > min(MOST_LEVELS, max(20, self.rows / _FEWEST_REPEATS)):
            return []
        if _NAME_OF_A_PERSON.search(name) and len(values) > 20:
            return []
        return first_spellings(values)

    def encoding(self, advice: str = "learn it with --records, or leave it out with --ignore") -> Schema:
        """The dense schema. Its columns are sorted by name, so that their order in a file does not matter."""
        numbers = []
        texts = []
        for name, is_text in sorted(self._texts().items(), key=lambda pair: column_key(pair[0])):
            profile = self._profiles[name]
            if not is_text and self._is_named_as_an_id(name) and not self._has_few(name, MOST_LEVELS):
                warn(f"column {name!r} is left out: it looks like an identifier, which --records can learn")
            elif is_text or name in self._rough or self._is_named_as_an_id(name):
                levels = set(map(level, self._few(name, MOST_LEVELS, advice)))
                for first, other in twins_in(levels):
                    warn(f"column {name!r} holds both {first!r:.60} and {other!r:.60}, which are two values")
                texts.append(TextColumn(column_key(name), sorted(levels)))
            else:
                mean = profile.total / max(profile.numbers, 1)
                numbers.append(NumberColumn(column_key(name), mean, profile.missing > 0))
        schema = Schema([*numbers, *texts], dense=True)
        if schema.dim > limits.dim:
            widest = max((column for column, _ in schema.spans), key=lambda column: column.width)
            raise ValueError(
                f"the columns make {schema.dim:,} features, and the limit is {limits.dim:,}. "
                f"The column {widest.name!r} makes {widest.width:,}: {advice}"
            )
        return schema

    def labels(self) -> list[Label] | None:
        """The arms, unless they are too many to list."""
        names = self._profiles[self._arm or ""].values()
        if names is None or len(names) > MOST_LISTED_ARMS:
            return None
        warn_of_twins(names, f"column {self._arm!r}")
        return as_labels(names)

    def arms(self) -> list[Label]:
        """The arms, if each can have a model of its own."""
        column = self._arm or ""
        names = self._few(column, MOST_LISTED_ARMS, "it cannot name the arms, except with --records")
        if len(names) < 2:
            found = f"only {min(names)!r}" if names else "no value"
            raise ValueError(f"column {column!r} holds {found}: a bandit needs two arms or more")
        warn_of_twins(names, f"column {column!r}")
        return as_labels(names)

    def _texts(self) -> dict[str, bool]:
        """For each column that is kept, whether it holds text and not numbers."""
        is_text = {}
        for name, profile in self._profiles.items():
            if name == self._arm or name in self._left_out:
                continue
            if name in self._categorical:
                is_text[name] = True
            elif profile.filled == 0:
                warn(f"column {name!r} is left out: it is empty")
            elif 2 * profile.dates > profile.filled:
                warn(f"column {name!r} is left out: it holds dates or times")
            else:
                is_text[name] = not profile.holds_numbers
        return is_text

    def _is_named_as_an_id(self, name: str) -> bool:
        profile = self._profiles[name]
        is_whole = profile.holds_numbers and profile.whole and profile.most - profile.least > 1
        return is_whole and name not in self._amounts and bool(_NAME_OF_AN_ID.search(name))

    def _has_few(self, name: str, limit: int) -> bool:
        values = self._profiles[name].values()
        return values is not None and len(values) <= min(limit, max(20, 0.9 * self._profiles[name].filled))

    def _few(self, name: str, limit: int, advice: str) -> list[str]:
        values, rows = self._profiles[name].values(), self._profiles[name].filled
        if values is None or not self._has_few(name, limit):
            found = f"more than {limit:,}" if values is None or len(values) > limit else f"{len(values):,}"
            raise ValueError(
                f"column {name!r} looks like an identifier, with {found} different values in {rows:,} "
                f"rows: {advice}"
            )
        return values
