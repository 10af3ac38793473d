"""Data frames as records. pandas and Polars are known by what they offer, so neither is imported."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any


def records_in(rows: Any, name: str) -> Iterable[Any]:
    """The rows of a data frame as dicts, or a collection of records as it is. `name` is for messages."""
    if hasattr(type(rows), "columns") and hasattr(type(rows), "__len__"):
        return _rows_of(rows, name)
    if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
        raise TypeError(f"{name} must be a list of records or a data frame, got {type(rows).__name__}")
    return rows


def _rows_of(frame: Any, name: str) -> Iterator[dict[str, Any]]:
    fields = list(frame.columns)
    if repeated := [field for field, count in Counter(fields).items() if count > 1]:
        raise ValueError(f"{name} must have each column once, got {repeated[0]!r} twice")
    # Column by column, since a row of a frame would give all its numbers one type.
    for _, *values in zip(range(len(frame)), *(frame[field].to_list() for field in fields), strict=True):
        yield dict(zip(fields, values, strict=True))
