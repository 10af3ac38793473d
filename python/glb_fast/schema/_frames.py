"""Data frames and records as the learners' arguments.

pandas and Polars are known by what they offer, so neither is imported.
"""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from glb_fast._types import Array
from glb_fast.schema._cells import LARGEST, Cells, Frame, Names, TableWarning
from glb_fast.schema._columns import Rows
from glb_fast.schema._schema import Schema, plain_numbers

_BATCH_CELLS = 1 << 20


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


def features_in(value: Any, name: str, schema: Schema, dim: int) -> Any:
    """The features in a frame or in records, by the learner's schema. Anything else stays as it is."""
    if hasattr(value, "nnz"):
        raise TypeError(
            f"{name} must be dense, got a sparse {type(value).__name__}: pass its toarray(), or give a "
            "RecordBandit the features that are present as a record"
        )
    takes_records = schema.dense or dim == 0  # an A/B test reads none of their fields
    if takes_records and isinstance(value, list):
        return [features_in(record, name, schema, dim) for record in value]
    if takes_records and isinstance(value, Mapping):
        return schema.row(value)
    names = _names_in(value) if schema.dense else None
    if names is None or _is_renamed(names, schema, name, dim):
        return _by_position(value, name)
    if names == schema.names and not schema.texts and len(names) == dim and _is_frame(value):
        plain = np.asarray(value)
        if _is_usable(plain):  # as it mostly is, and far quicker than column by column
            return plain
    return schema.row(value.to_dict()) if _is_row(value) else schema.rows(_frame(value, names, name))


def schema_of(value: Any) -> Schema | None:
    """What a learner that has no schema takes for one, once it has learned from this argument."""
    names = _names_in(value)
    return plain_numbers(names) if names and len(value) else None


def slices(rows: int, dim: int) -> Iterator[slice]:
    """Of so few rows that their features take a few megabytes."""
    step = _BATCH_CELLS // max(dim, 1)
    return (slice(start, start + step) for start in range(0, rows, step))


def _is_frame(value: Any) -> bool:
    return hasattr(type(value), "columns") and hasattr(type(value), "dtypes")


def _is_row(value: Any) -> bool:
    """Whether it is a pandas Series."""
    return hasattr(type(value), "iloc") and not _is_frame(value)


def _is_usable(array: np.ndarray) -> bool:
    return array.dtype.kind in "biuf" and bool((np.abs(array, dtype=float) <= LARGEST).all())


def _names_in(value: Any) -> list[str] | None:
    """Its columns, if each has a name of its own."""
    if isinstance(value, Rows):
        return list(value.frame.columns)
    names = list(value.columns) if _is_frame(value) else list(value.index) if _is_row(value) else []
    named = names and all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
    return names if named else None


def _is_renamed(names: list[str], schema: Schema, name: str, dim: int) -> bool:
    """Whether these are the learner's features in their order, under other names."""
    if len(names) != dim or names == schema.names:
        return False
    found = Names(names, name)
    places = {column: place for place, column in enumerate(names)}
    matches = [(found.get(column.name), span.start) for column, span in schema.spans]
    if all(match for match, _ in matches) or any(
        match and places[match] != start for match, start in matches
    ):
        return False
    missing = next(column for column in schema.names if not found.get(column))
    warnings.warn(f"{name} has no column {missing!r}, so its columns are read by position", TableWarning, 3)
    return True


def _frame(value: Any, names: list[str], name: str) -> Frame:
    if isinstance(value, Rows):
        return value.frame
    columns = [column for _, column in value.items()] if hasattr(value, "items") else value.get_columns()
    arrays = [np.asarray(column) for column in columns]
    cells = [
        Cells(array if array.dtype.kind in "biuf" else column.to_list())
        for column, array in zip(columns, arrays, strict=True)
    ]
    return Frame(dict(zip(names, cells, strict=True)), len(value), name)


def _by_position(value: Any, name: str) -> Array | Any:
    if _is_row(value) and value.dtype == object and _names_in(value):  # a row of a frame of mixed types
        return _by_position(value.to_frame().T, name)[0]
    if not isinstance(value, Rows) and not _is_frame(value):
        return value
    if not isinstance(value, Rows) and _is_usable(plain := np.asarray(value)):
        return plain
    names = _names_in(value)
    if names is None:
        names = [str(place) for place in range(len(value.columns))]
    frame = _frame(value, names, name)
    for column, cells in frame.columns.items():
        if (text := cells.first_text()) is not None:
            raise TypeError(f"{name} must hold real numbers, got {text!r:.60} in the column {column!r}")
    return plain_numbers(names).rows(frame)
