"""The one way to measure a column of raw numbers, and what a dense model makes of its far values."""

import math
from dataclasses import dataclass

import numpy as np

SAMPLE = 64
YOUTH = 256
PRECISION_KEPT = 2**-8
SENTINELS = 2
ESTABLISHED = 16
REACH = 4


def is_milestone(count: int) -> bool:
    return count <= 4 or count.bit_count() == 1


def _power_of_two_within(value: float) -> float:
    return math.ldexp(0.5, math.frexp(value)[1]) if value else 0


class ColumnScale:
    def __init__(self) -> None:
        self.sample: list[float] = []  # distinct values
        self.measured = [0.0]  # that sample, sorted, as it was when the measure was taken
        self.count = self.starts = self.waited = self.oldest = 0
        self.centre = self.spread = self.reach = self.presence = self.grain = self.strays = 0.0

    @property
    def is_constant(self) -> bool:
        return len(self.measured) == 1

    @property
    def is_binary(self) -> bool:
        return len(self.measured) <= 2

    def blurred(self, value: float) -> float:
        step = self.blur_at(value)
        return round(value / step) * step if step else value

    def blur_at(self, value: float) -> float:
        return self.grain and self.grain * min(1, _power_of_two_within(value / self.grain) * PRECISION_KEPT)

    def observe(self, value: float) -> bool:
        """Returns whether the measure has changed."""
        due = self._observe_young(value) if self.count < YOUTH else self._observe_held(value)
        if due:
            self.measure()
        return due

    def measure(self) -> None:
        self._coarsen()
        self.measured = list(self.sample)
        self.strays = 0
        size = len(self.sample)
        mostly_zero = self.presence < 0.5 and size > 1
        self.centre = 0 if mostly_zero else self.sample[(size - 1) // 2]
        deviations = np.sort(np.abs(np.subtract(self.sample, self.centre)))
        self.reach = REACH * SAMPLE / size * deviations[-1 - min(SENTINELS, (size - 1) // 2)]
        near = deviations[deviations <= self.reach]
        self.spread = math.sqrt(np.sum(near**2) / max(len(near) - 1, 1))

    def _observe_young(self, value: float) -> bool:
        self.count += 1
        self._note_presence(value)
        added = len(self.sample) < SAMPLE and self._add(value)
        return (added and is_milestone(len(self.sample))) or self.count == YOUTH

    def _observe_held(self, value: float) -> bool:
        if self._is_stray(value):
            self.strays += 1
        elif value != 0:
            self.strays = max(0, self.strays - 1 / 3)
        if self.strays <= (0 if self.is_constant else SAMPLE / 8):
            return False
        self._note_presence(value)
        self.waited += 1
        stride = 2**self.starts
        if self.waited % stride == 0 and self._add(value):
            self.oldest = (self.oldest + 1) % SAMPLE
        if self.is_constant:
            return True
        due = self.strays >= 2 * stride * SAMPLE
        self.starts += due
        return due

    def _is_stray(self, value: float) -> bool:
        if self.is_binary:
            return value not in self.measured
        tiny = min(abs(each) for each in self.measured if each) / 2
        is_inside = self.measured[0] - self.grain <= value <= self.measured[-1] + self.grain
        return not is_inside or 0 < abs(value) < tiny

    def _note_presence(self, value: float) -> None:
        self.presence += ((value != 0) - self.presence) / min(self.count, SAMPLE)

    def _add(self, value: float) -> bool:
        value = self.blurred(value)
        if value in self.sample:
            return False
        if len(self.sample) == SAMPLE:
            self.sample[self.oldest] = value
        else:
            self.sample.append(value)
        if len(self.sample) == 3:
            self._coarsen()
        return True

    def _coarsen(self) -> None:
        self.sample.sort()
        if len(self.sample) > 2:
            gap = np.sort(np.diff(self.sample))[(len(self.sample) - 2) // 2]
            self.grain = self.grain or gap * PRECISION_KEPT
            while 3 * self.grain < gap * PRECISION_KEPT:
                self.grain *= 3
            self.sample = [self.blurred(value) for value in self.sample]


@dataclass
class Sentinel:
    value: float
    blur: float
    repeats: int = 0


class Column(ColumnScale):
    """A far value is doubted when it first comes, missing if it comes again, and believed if others come.

    One that has repeated often is established, and is missing whatever else comes.
    """

    def __init__(self) -> None:
        super().__init__()
        self.forget_far_values()

    def measure(self) -> None:
        super().measure()
        self.forget_far_values()

    def forget_far_values(self) -> None:
        self.believed = self.reach
        self._doubted: list[Sentinel] = []
        self._established: list[Sentinel] = []

    def is_within_reach(self, value: float) -> bool:
        return abs(value - self.centre) <= (self.reach if self._established else self.believed)

    def read(self, value: float) -> float:
        return self.centre if self._sentinel_of(value) else value

    def judge(self, value: float) -> bool:
        """Returns whether its row can be learned."""
        if not self._is_far(value):
            return True
        if sentinel := self._sentinel_of(value):
            sentinel.repeats += 1
            if (
                sentinel in self._doubted
                and sentinel.repeats >= ESTABLISHED
                and len(self._established) < SENTINELS
            ):
                self._doubted.remove(sentinel)
                self._established.append(sentinel)
            return True
        self._doubted.append(Sentinel(self.blurred(value), max(self.blur_at(value), 4 * math.ulp(value))))
        if len(self._doubted) > SENTINELS:
            nearest = min(self._doubted, key=lambda each: abs(each.value - self.centre))
            self._doubted.remove(nearest)
            self.believed = max(self.believed, REACH * abs(nearest.value - self.centre))
        return not self._is_far(value)

    def _sentinel_of(self, value: float) -> Sentinel | None:
        known = self._established + (self._doubted if self._is_far(value) else [])
        return next((each for each in known if abs(value - each.value) <= each.blur), None)

    def _is_far(self, value: float) -> bool:
        return value != 0 and abs(value - self.centre) > self.believed
