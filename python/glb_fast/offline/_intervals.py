"""Confidence intervals for the mean of a stream of terms.

For bounded terms they are by empirical likelihood (Owen 2001), with the bound added to the support, as
Karampatziakis, Langford and Mineiro (2020) do for logged bandits. Half an observation at that bound is our
addition: without it, the interval after no event at all covers as little as 85%.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from glb_fast._types import Array

Range = tuple[float, float]


class Estimate(NamedTuple):
    """A mean reward per round, with its confidence interval."""

    value: float
    low: float
    high: float
    standard_error: float


UNKNOWN = Estimate(math.nan, -math.inf, math.inf, math.inf)


def quantile(level: float) -> float:
    if not 0 < level < 1:
        raise ValueError(f"level must be between 0 and 1, got {level}")
    return NormalDist().inv_cdf((1 + level) / 2)


def check_range(reward_range: Range | None) -> None:
    if reward_range is not None and not -math.inf < reward_range[0] < reward_range[1] < math.inf:
        raise ValueError(f"reward_range must be two finite numbers, the lower first, got {reward_range}")


class Terms:
    """Terms x with weights w, of which it estimates E[x] / E[w]. Without weights that is a plain mean.

    Memory does not grow with their number: terms that agree to within a quarter share a bin, which keeps
    their sums and their sums of squares.
    """

    def __init__(self) -> None:
        self._keys = np.zeros(0, np.uint64)
        self._sums = np.zeros((6, 0))  # of 1, x, w, x², x·w and w²
        self.least, self.most = math.inf, -math.inf
        self._most_times = 1.0

    @property
    def count(self) -> int:
        return round(self._sums[0].sum())

    def add(self, x: Array, w: Array | None = None, times: Array | None = None) -> None:
        """In a thinned log, a term stands for itself so many `times`."""
        if len(x) == 0:
            return
        ones = np.ones(len(x))
        w = ones if w is None else w
        self.least, self.most = min(self.least, float(x.min())), max(self.most, float(x.max()))
        if times is not None:
            x = x * times
            w = w * times
            self._most_times = max(self._most_times, float(times.max()))
        keys = np.append(self._keys, _bin(x) << np.uint64(14) | _bin(w))
        self._keys, bins = np.unique(keys, return_inverse=True)
        sums = np.hstack([self._sums, [ones, x, w, x * x, x * w, w * w]])
        self._sums = np.array([np.bincount(bins, row) for row in sums])

    def effective_size(self) -> float:
        """(Σ|x|)²/Σx²: how many equal terms would be as steady as these."""
        squares = self._sums[3].sum()
        return float(np.abs(self._sums[1]).sum() ** 2 / squares) if squares else 0.0

    def carriers(self) -> float:
        """About how many terms carry the variance: (Σd²)²/Σd⁴, over their deviations d."""
        deviations, counts, _ = self._atoms(float(self._sums[1].sum() / self._sums[2].sum()))
        shares = (deviations / (np.abs(deviations).max() or 1)) ** 2
        return float((counts @ shares) ** 2 / (counts @ shares**2)) if shares.any() else math.inf

    def normal(self, z: float) -> Estimate:
        count, x, w = self._sums[:3].sum(axis=1).tolist()
        if w == 0:
            return UNKNOWN
        if count < 2:
            return UNKNOWN._replace(value=x / w)
        # To first order, a ratio errs as the mean of (x − ratio·w) / mean(w) does.
        deviations, counts, _ = self._atoms(x / w)
        error = math.sqrt(counts @ deviations**2 * count / (count - 1)) / w
        return Estimate(x / w, x / w - z * error, x / w + z * error, error)

    def likelihood(self, z: float, ratios: Range, weight: float = 1.0) -> Estimate:
        """`ratios` bounds x / w, and `weight` bounds w."""
        estimate = self.normal(z)
        if math.isnan(estimate.value):
            return estimate._replace(low=ratios[0], high=ratios[1])
        low, high = (
            self._end(estimate.value, bound, weight * self._most_times, z * z / 2) for bound in ratios
        )
        return estimate._replace(low=low, high=high)

    def _end(self, value: float, bound: float, weight: float, deviance: float) -> float:
        """The furthest ratio towards `bound`, among distributions that the terms do not refute.

        At that ratio, the extreme mean of x − ratio·w is 0. Each step finds it by Dinkelbach's method.
        """
        end, side = value, math.copysign(1, bound - value)
        for _ in range(20):
            deviations, counts, weights = self._atoms(end)
            deviations = np.append(deviations, weight * (bound - end))
            chances = _tilted(side * deviations, np.append(counts, 0.5), deviance)
            step = float(chances @ deviations / (chances @ np.append(weights, weight)))
            end += step
            if abs(step) <= 1e-4 * abs(end - value):
                break
        return end

    def _atoms(self, ratio: float) -> tuple[Array, Array, Array]:
        """Values of x − ratio·w, their counts and their w. Two for each bin have its mean and variance."""
        count, x, w, xx, xw, ww = self._sums
        mean = (x - ratio * w) / count
        variance = (xx - 2 * ratio * xw + ratio**2 * ww) / count - mean**2
        spread = np.sqrt(np.maximum(variance, 0))
        return np.append(mean - spread, mean + spread), np.tile(count / 2, 2), np.tile(w / count, 2)


def _bin(values: Array) -> np.ndarray:
    """The sign, the exponent and two more bits."""
    return (values + 0.0).view(np.uint64) >> np.uint64(50)


def _tilted(values: Array, counts: Array, deviance: float) -> Array:
    """The distribution of greatest mean on these values whose log-likelihood is `deviance` under the best.

    Its chances are proportional to counts / (1 + slope · distance from the largest value).
    """
    distances = values.max() - values
    distances /= distances.max() or 1
    total, low, high = counts.sum(), -40.0, 60.0  # of the slope's logarithm
    for _ in range(27):
        middle = (low + high) / 2
        lifts = math.exp(middle) * distances
        chances = counts / (1 + lifts)
        lost = counts @ np.log1p(lifts) + total * math.log(chances.sum() / total)
        low, high = (middle, high) if lost < deviance else (low, middle)
    return chances / chances.sum()
