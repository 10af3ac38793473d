"""The real tables in $GLB_FAST_DATA, as columns and as features."""

import os
from pathlib import Path

import numpy as np
import pyarrow as pa

from glb_fast._cells import Frame
from glb_fast.logs import _table
from glb_fast.logs._survey import Survey


def data_folder() -> str | None:
    return os.environ.get("GLB_FAST_DATA")


def read(name: str, rows: int | None = None) -> dict[str, np.ndarray]:
    """By column: as numbers if it holds nothing else, and otherwise as text."""
    frames = list(_table.Table(Path(os.environ["GLB_FAST_DATA"], f"{name}.csv.gz"), rows=rows).frames())
    columns = {}
    for column in frames[0].columns:
        cells = [frame.columns[column] for frame in frames]
        numbers = np.concatenate([each.numbers for each in cells])
        if not np.isfinite(numbers).all():
            columns[column] = np.concatenate([each.spread(each.coded[0]) for each in cells])
        else:  # classes may be whole numbers, and a label cannot be a float
            columns[column] = numbers.astype(int) if (numbers % 1 == 0).all() else numbers
    return columns


def encode(columns: dict[str, np.ndarray], standardise: bool = False) -> np.ndarray:
    """As `glb-fast run` would. Numbers stay as they are, unless standardised."""
    cells = {name: _table.ArrowCells(pa.array(values)) for name, values in columns.items()}
    frame = Frame(cells, len(next(iter(columns.values()))), "the table")
    texts = [name for name, values in columns.items() if values.dtype.kind == "U"]
    encoding = Survey([frame], categorical=texts).encoding()
    features = encoding.rows(frame)
    if standardise:
        numbers = features[:, : sum(column.width for column in encoding.numbers)]
        numbers[:] = (numbers - numbers.mean(axis=0)) / numbers.std(axis=0)
    return features
