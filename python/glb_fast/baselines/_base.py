"""What every baseline shares: its options, and the checks of its input."""

import math
import operator
from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from glb_fast._core import limits
from glb_fast._types import Array, Family
from glb_fast.baselines._links import make_link

_LONGEST_ARM = 1 + 1e-6  # 1, and room for the rounding of an arm that was normalised in float32


class Baseline(ABC):
    """An optimistic bandit on arms of length at most 1.

    Args:
        dim: The number of features.
        family: `"logistic"`, `"poisson"` or `"gaussian"`.
        norm_bound: S, a bound on the length of the true coefficients.
        delta: The failure level of the confidence set.
        confidence_scale: Multiplies the radius of the confidence set.
        dispersion: The variance of Gaussian rewards.
    """

    def __init__(
        self,
        dim: int,
        family: Family = "logistic",
        *,
        norm_bound: float,
        delta: float = 0.05,
        confidence_scale: float = 1.0,
        dispersion: float = 1.0,
    ) -> None:
        for name, value, valid, wanted in (
            ("dim", dim, 1 <= operator.index(dim) <= limits.dim, f"from 1 to {limits.dim}"),
            ("norm_bound", norm_bound, 0 < norm_bound < math.inf, "finite and above 0"),
            ("delta", delta, 0 < delta < 1, "between 0 and 1"),
            ("confidence_scale", confidence_scale, 0 <= confidence_scale < math.inf, "finite and at least 0"),
            ("dispersion", dispersion, 0 < dispersion < math.inf, "finite and above 0"),
        ):
            if not valid:
                raise ValueError(f"{name} must be {wanted}, got {value}")
        self.dim = dim
        self.family = family
        self.norm_bound = norm_bound
        self.delta = delta
        self.confidence_scale = confidence_scale
        self.rounds = 0
        self._link = make_link(family, norm_bound, dispersion)
        self._start()

    def select(self, arms: ArrayLike) -> int:
        """The row of `arms`, shaped (K, dim), with the largest optimistic score."""
        return int(self._contest(self._checked("arms", arms, 2)).argmax())

    def scores(self, arms: ArrayLike) -> Array:
        """Each arm's optimistic score."""
        return self._scores(self._checked("arms", arms, 2))

    def update(self, x: ArrayLike, reward: float) -> None:
        """Learn from one observation."""
        x = self._checked("x", x, 1)
        low, high = self._link.rewards
        if not (math.isfinite(reward) and low <= reward <= high):
            raise ValueError(f"a {self.family} reward must be finite and in [{low}, {high}], got {reward}")
        self.rounds += 1
        self._learn(x, float(reward))

    def _checked(self, name: str, values: ArrayLike, ndim: int) -> Array:
        array = np.asarray(values).astype(np.float64, casting="same_kind", copy=False)
        if array.ndim != ndim or array.shape[-1] != self.dim or array.size == 0:
            wanted = f"(K, {self.dim})" if ndim == 2 else f"({self.dim},)"
            raise ValueError(f"{name} must have shape {wanted}, got {array.shape}")
        longest = math.sqrt(np.einsum("...i,...i->...", array, array).max())
        if not longest <= _LONGEST_ARM:  # true of NaN too
            raise ValueError(f"{name} must be finite and of length at most 1, got a length of {longest:g}")
        return array

    def _contest(self, arms: Array) -> Array:
        """Values with the same winner as the scores, for an algorithm that can find these sooner."""
        return self._scores(arms)

    @abstractmethod
    def _start(self) -> None:
        """Make the initial state."""

    @abstractmethod
    def _scores(self, arms: Array) -> Array: ...

    @abstractmethod
    def _learn(self, x: Array, reward: float) -> None: ...
