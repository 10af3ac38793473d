"""Running statistics of the features, which leave wild values out."""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glb_fast._types import Array
from glb_fast.reference._settings import Settings


def reach2(presences: float) -> float:
    """How many scales away a value may lie, squared."""
    return 1000**2 if presences < 4 else 10**2


def trust(excess2: float) -> float:
    """What a row counts for, from its worst squared deviation over the allowed."""
    return max(1, excess2) ** -2.0


class Scales:
    def __init__(self, settings: Settings, origin: Array) -> None:
        self.settings = settings
        self.origin = origin
        self.rows, self.unit_rows = 0.0, False
        self.sums, self.squares = np.zeros((2, len(origin)))  # of deviations from the origin
        self.nonzeros, self.departures = np.zeros((2, len(origin)))
        self.leeway = np.ones(len(origin))
        self.last_far, self.alike = np.zeros((2, len(origin)))
        self.new_squares, self.reviewed = np.zeros((2, len(origin)))  # since, and departures until, a review
        self.recent: deque[tuple[float, ...]] = deque(maxlen=32)

    @property
    def shift(self) -> Array:
        """The mean less the origin. Differences are of either sign, and so deviate from 0."""
        return self.sums / self.rows if self.rows and self.settings.kind != "dueling" else 0 * self.sums

    @property
    def mean(self) -> Array:
        return self.origin + self.shift

    @property
    def presences(self) -> Array:
        return np.minimum(self.nonzeros, self.departures)

    @property
    def density(self) -> float:
        return max(1, self.presences.sum() / self.rows) if self.rows else 1

    @property
    def scales2(self) -> Array:
        """Squared deviations for each presence, or 0 for a feature that is constant or has long been so."""
        spread = self.squares - self.sums * self.shift
        varies = (self.presences > 1e-3) & (spread > 1e-10 * self.squares)
        return spread / np.where(varies, self.presences, np.inf)

    @property
    def dormant(self) -> NDArray[np.bool_]:
        return (self.squares > 0) & (self.scales2 == 0)

    def note_lengths(self) -> None:
        """Whether the rows are dense, of some width, and of length 1 but for an intercept."""
        powers = self.squares + self.origin * (2 * self.sums + self.rows * self.origin)
        length2 = powers.sum() / max(self.rows, 1) - (self.origin[-1] == 1 and self.squares[-1] == 0)
        self.unit_rows = self.density >= max(16, 0.8 * len(self.origin)) and abs(length2 - 1) < 0.01

    def is_repeat(self, x: Array) -> bool:
        """A favourite arm counts once. Contexts are not chosen, so they all count."""
        return self.settings.kind != "contextual" and (not x.any() or tuple(x) in self.recent)

    def count(self, x: Array, remember: bool = True) -> None:
        if remember:
            self.recent.append(tuple(x))
        kept = max(self.settings.discount, 1 - 1 / 256)
        self.rows = kept * self.rows + 1
        self.sums = kept * self.sums + (x - self.origin)
        self.squares = kept * self.squares + (x - self.origin) ** 2
        self.nonzeros = kept * self.nonzeros + (x != 0)
        self.departures = kept * self.departures + (x != self.origin)
        self.new_squares = kept * self.new_squares + (x - self.origin) ** 2
        self.reviewed *= kept

    def review(self, j: int) -> bool:
        """Whether feature j has been tiny beside its scale since its last review. If so, that shrinks."""
        count = self.departures[j] - self.reviewed[j]
        if count < 16:
            return False
        squares_if_so = self.new_squares[j] / count * self.departures[j]
        self.new_squares[j], self.reviewed[j] = 0, self.departures[j]
        if not 0 < squares_if_so < self.squares[j] / 100**2:
            return False
        self.squares[j], self.sums[j] = squares_if_so, 0
        return True

    def observe(self, x: Array) -> float:
        """Counts the row without its wild values, and returns the trust that it deserves."""
        if self.is_repeat(x):
            return 1
        usual = np.where(self.scales2 > 0, self.scales2, self.origin**2)
        allowed = usual * self.leeway * [reach2(presences) for presences in self.presences]
        departs = x != self.origin
        excess2 = departs * (x - self.mean) ** 2 / np.where(allowed > 0, allowed, np.inf)
        wild, plain_excess2 = excess2 > 1, excess2 * self.leeway
        self.leeway[wild] *= np.where(x - self.origin == self.last_far, 4, 16)[wild]
        self.leeway[departs & ~wild] = np.maximum(1, 0.8 * self.leeway[departs & ~wild])
        for j in np.flatnonzero(wild):
            wild[j] = not self._believes(j, x[j] - self.origin[j])
        self.count(np.where(wild, self.origin, x), remember=not wild.any())
        return trust(plain_excess2[wild].max(initial=0))

    def _believes(self, j: Any, far: float) -> bool:
        """A sentinel is one exact value. The third in a row of different ones of like size is real."""
        before, self.last_far[j] = self.last_far[j], far
        if before == far:
            return False
        self.alike[j] = self.alike[j] + 1 if abs(before) / 10 < abs(far) < 10 * abs(before) else 0
        return bool(self.alike[j] >= 2)
