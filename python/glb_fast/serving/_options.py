"""The options that a journal keeps, and checks of a loop's arguments."""

import math
from dataclasses import dataclass
from datetime import datetime
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glb_fast._types import REWARD_RANGES, Array, Family

_LONGEST_ID = 256


@dataclass
class Options:
    """With their defaults for a new journal. `Loop` describes them."""

    window: float = 600
    default_reward: float = 0
    aggregate: str = "first"
    retention: float = 7 * 86_400
    checkpoint_every: float = 60
    durable: bool = False
    share: float = 1
    unit: str | None = None
    value_field: str | None = None
    cost_field: str | None = None

    def __post_init__(self) -> None:
        if self.aggregate not in ("first", "sum"):
            raise ValueError(f'aggregate must be "first" or "sum", got {self.aggregate!r}')
        self.window = _number("window", self.window, 0, 1e9)
        self.default_reward = _number("default_reward", self.default_reward, *REWARD_RANGES["gaussian"])
        self.retention = _number("retention", self.retention, 0, math.inf)
        self.checkpoint_every = _number("checkpoint_every", self.checkpoint_every, 0, math.inf)
        self.durable = bool(self.durable)
        self.share = _number("share", self.share, 0, 1)
        self.unit = _field("unit", self.unit)
        self.value_field = _field("value_field", self.value_field)
        self.cost_field = _field("cost_field", self.cost_field)


def checked_reward(name: str, value: Any, family: Family) -> float:
    low, high = REWARD_RANGES[family]
    number = _number(f"{name} of the {family} family", value, *REWARD_RANGES["gaussian"])
    if not low <= number <= high:
        raise ValueError(
            f"{name} of the {family} family must be from {low:g} to {high:g}, got {value!r:.60}. For any "
            'number, start a new journal with --family gaussian, or with RecordBandit("gaussian")'
        )
    return number


def checked_id(event_id: str) -> str:
    if not isinstance(event_id, str):
        raise TypeError(f"event_id must be a str, got {type(event_id).__name__}")
    if not 0 < len(event_id) <= _LONGEST_ID:
        raise ValueError(f"event_id must have from 1 to {_LONGEST_ID} characters, got {len(event_id)}")
    if "\n" in event_id:  # no path could name it
        raise ValueError(f"event_id must be one line, got {event_id!r:.60}")
    return event_id


def checked_time(name: str, value: Any) -> float:
    """The bound refuses milliseconds."""
    seconds = value.timestamp() if isinstance(value, datetime) else value
    return _number(f"{name}, in seconds,", seconds, -math.inf, 1e11)


def checked_stakes(name: str, numbers: ArrayLike, actions: int) -> Array:
    array = np.asarray(numbers)
    if array.dtype.kind not in "iuf" or array.shape != (actions,):
        raise ValueError(f"{name} must hold a number for each of the {actions} actions, got {numbers!r:.60}")
    return array.astype(float)


def _field(name: str, value: Any) -> str | None:
    if not isinstance(value, str | None):
        raise TypeError(f"{name} must be the name of a field, got {value!r:.60}")
    return value or None


def _number(name: str, value: Any, low: float, high: float) -> float:
    if not isinstance(value, Real | np.bool_):
        raise TypeError(f"{name} must be a number, got {value!r:.60}")
    if not low <= value <= high:  # type: ignore[operator]
        raise ValueError(f"{name} must be from {low:g} to {high:g}, got {value!r:.60}")
    return float(value)
