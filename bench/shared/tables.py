"""The real tables in $GLB_FAST_DATA and the generated ones, as columns and as features."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bench.shared.generated import SHAPES, generate

LABELLED = "covertype", "shuttle", "pendigits", "adult", "mushroom"  # each has its class in `label`


class Labelled(NamedTuple):
    name: str
    raw: np.ndarray
    standardised: np.ndarray
    labels: np.ndarray


def data_folder() -> str | None:
    return os.environ.get("GLB_FAST_DATA")


def table_path(name: str) -> Path:
    return Path(os.environ["GLB_FAST_DATA"], f"{name}.csv.gz")


def read(name: str, rows: int | None = None) -> dict[str, np.ndarray]:
    """By column: as numbers if it holds nothing else, and otherwise as text."""
    table = pd.read_csv(table_path(name), nrows=rows, na_filter=False)
    return {
        column: cells.to_numpy(None if pd.api.types.is_numeric_dtype(cells) else str)
        for column, cells in table.items()
    }


def encode(columns: dict[str, np.ndarray], standardise: bool = False) -> np.ndarray:
    """The numbers and then the texts, one-hot, each sorted by name, as `glb-fast run` has them.

    Numbers stay as they are, unless standardised.
    """
    numbers = []
    texts = []
    for name in sorted(columns, key=str.lower):
        values = columns[name]
        if values.dtype.kind == "U":
            levels = np.unique(np.char.lower(values[values != ""]))
            texts.append(np.char.lower(values)[:, None] == levels)
        else:
            numbers.append(values)
    features = np.column_stack([*numbers, *texts]).astype(float)
    if standardise:
        raw = features[:, : len(numbers)]
        raw[:] = (raw - raw.mean(axis=0)) / raw.std(axis=0)
    return features


def real_tables(rows: int) -> Iterator[Labelled]:
    for name in LABELLED:
        columns = read(name, rows)
        labels = columns.pop("label")
        yield Labelled(name, encode(columns), encode(columns, standardise=True), labels)


def generated_tables(rows: int, seed: int) -> Iterator[Labelled]:
    for index, (name, shape) in enumerate(SHAPES.items()):
        columns, labels = generate(shape, rows, np.random.default_rng([seed, index]))
        yield Labelled(name, encode(columns), encode(columns, standardise=True), labels)
