"""Arguments as arrays."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glb_fast._types import Array


def reals(values: ArrayLike) -> Array:
    return np.asarray(values, dtype=np.float64)


def rows_of(values: ArrayLike, dim: int) -> Array:
    """A copy, since the first observations are kept."""
    return reals(values).reshape(-1, dim).copy()


def batch(columns: tuple[Any, ...], weights: Any) -> Iterable[tuple[Any, ...]]:
    return zip(*columns, np.ones(len(columns[0])) if weights is None else weights, strict=True)
