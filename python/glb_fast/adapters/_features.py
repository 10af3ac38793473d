"""River's and coba's contexts and actions, as a dense learner takes them and as a `RecordBandit` does."""

import math
from collections.abc import Hashable, Iterable
from numbers import Real
from typing import Any

import numpy as np

from glb_fast._types import Array

Fields = dict[Hashable, float | str]
Features = dict[Hashable, float]

_SPARE_SLOTS = 64
_NUMBERS = float, int, Real, np.bool_  # the common ones first, since Real is slow to test


def fields_of(values: Any) -> Fields:
    """Of a mapping, a sequence, a single value or None."""
    if hasattr(values, "items"):
        pairs = values.items()
    elif isinstance(values, Iterable) and not isinstance(values, str):
        pairs = enumerate(values)
    else:
        pairs = [(0, values)]
    fields: Fields = {}
    for name, value in pairs:
        if isinstance(value, _NUMBERS):
            if not math.isfinite(value):
                raise ValueError(f"feature {name!r} must be finite, got {value}")
            fields[name] = float(value)
        elif isinstance(value, str):
            fields[name] = value
        elif value is not None:
            raise TypeError(f"feature {name!r} must be a number or text, got {type(value).__name__}")
    return fields


def features_of(fields: Fields) -> Features:
    """Text is one-hot."""
    features: Features = {}
    for name, value in fields.items():
        if isinstance(value, str):
            features[name, value] = 1.0
        else:
            features[name] = value
    return features


def record_of(fields: Fields) -> dict[str, float | str]:
    """A zero is as good as absent, which makes a one-hot vector a single field."""
    return {str(name): value for name, value in fields.items() if value != 0}


class FeatureSlots:
    """Gives each feature the next free coordinate, the first time that it appears."""

    def __init__(self, max_features: int | None) -> None:
        self._dim = max_features
        self._slots: dict[Hashable, int] = {}

    def vector(self, features: Features) -> Array:
        dim = len(features) + _SPARE_SLOTS if self._dim is None else self._dim
        new = [name for name in features if name not in self._slots]
        if len(self._slots) + len(new) > dim:
            raise ValueError(
                f"no room for the feature {new[-1]!r}: raise max_features, which is {dim}, or omit it"
            )
        self._dim = dim
        for name in new:
            self._slots[name] = len(self._slots)
        vector = np.zeros(dim)
        vector[[self._slots[name] for name in features]] = list(features.values())
        return vector
