"""Infinite arm sets, for ``GLBOMD.maximize``.

The score U(x) = xᵀθ + β‖x‖ in the H⁻¹ norm is convex, so it peaks at an extreme point of the region, and
a local peak need not be the highest.
"""

import numpy as np
from numpy.typing import ArrayLike

from glb_fast._types import Array

__all__ = ["Ball", "Box"]


class Ball:
    """The points with |x| ≤ ``radius``. Its best point is exact."""

    def __init__(self, radius: float = 1.0) -> None:
        if not isinstance(radius, int | float | np.integer | np.floating):
            raise TypeError(f"radius must be a number, got {radius!r}")
        if not 0 < radius < np.inf:
            raise ValueError(f"radius must be positive and finite, got {radius}")
        self.radius = float(radius)

    def __repr__(self) -> str:
        return f"Ball({self.radius})"

    def _peaks(self, theta: Array, precision: Array, beta: float) -> Array:
        """The one best x points at the confidence ellipsoid's farthest point from 0, θ + Q(axes ⊙ v)."""
        variances, basis = np.linalg.eigh(_covariance(precision))
        axes = beta * np.sqrt(np.maximum(variances, 0))
        pulls, gaps = axes * (basis.T @ theta), axes[-1] ** 2 - axes**2
        live = pulls != 0
        v = np.zeros_like(theta)

        # Solve |v| = 1 for v = pulls/(gaps + ν), by Newton's method on 1/|v| from the left.
        nu = np.max(np.abs(pulls) - gaps, initial=0.0)
        for _ in range(100):
            v[live] = pulls[live] / (gaps[live] + nu)
            length = np.linalg.norm(v)
            if length <= 1 + 1e-13:
                break
            nu += (length - 1) * length**2 / np.sum(v[live] ** 2 / (gaps[live] + nu))
        if nu == 0:  # θ has nothing along the longest axis, which takes what is left
            v[-1] = np.sqrt(np.maximum(0, 1 - v @ v))

        farthest = theta + basis @ (axes * v)
        if not farthest.any():
            return self.radius * basis[None, :, -1]
        return self.radius * farthest[None] / np.linalg.norm(farthest)


class Box:
    """The points with ``low`` ≤ x ≤ ``high``; each bound is a number or has an entry for each feature.

    Its best point is exact when at most 16 features are free to move, or when β = 0. Past that the problem is
    NP-hard, and the answer is the highest of several local peaks, so optimism is not guaranteed.
    """

    EXACT_UP_TO = 16

    def __init__(self, low: ArrayLike, high: ArrayLike) -> None:
        self.low, self.high = _bound(low, "low"), _bound(high, "high")
        if self.low.ndim and self.high.ndim and self.low.shape != self.high.shape:
            raise ValueError(f"low and high must be of one length, got {self.low.size} and {self.high.size}")
        if np.any(self.low > self.high):
            raise ValueError(f"low must not be above high, got {self.low} and {self.high}")

    def __repr__(self) -> str:
        return f"Box({self.low.tolist()}, {self.high.tolist()})"

    def _peaks(self, theta: Array, precision: Array, beta: float) -> Array:
        for bound in self.low, self.high:
            if bound.ndim and bound.shape != theta.shape:
                raise ValueError(f"the box must have {theta.size} features, got {bound.size}")
        low, high = np.broadcast_to(self.low, theta.shape), np.broadcast_to(self.high, theta.shape)
        covariance = _covariance(precision)

        def widths(points: Array) -> Array:
            return np.sqrt(np.maximum(np.einsum("kd,kd->k", points @ covariance, points), 1e-300))

        free = np.flatnonzero(low < high)
        if len(free) <= self.EXACT_UP_TO:
            corners = np.tile(low, (2 ** len(free), 1))
            bits = np.arange(len(corners))[:, None] >> np.arange(len(free)) & 1
            corners[:, free] = np.where(bits, high[free], low[free])
        else:
            # Alternate between the best corner for a θ in the ellipsoid, and the best such θ for that
            # corner. The score never falls. Start from the centre, and the ends of the longest axes.
            variances, basis = np.linalg.eigh(covariance)
            axes = (beta * np.sqrt(np.maximum(variances, 0)) * basis).T[-32:]
            corners = np.where(np.vstack([theta, theta + axes, theta - axes]) > 0, high, low)
            for _ in range(100):
                previous = corners
                corners = np.where(
                    theta + beta * corners @ covariance / widths(corners)[:, None] > 0, high, low
                )
                if np.array_equal(corners, previous):
                    break
        return corners


def _covariance(precision: Array) -> Array:
    """The inverse, even where duplicated columns have left H singular to working precision."""
    scales = np.outer(*[np.diag(precision) ** -0.5] * 2)
    eigenvalues, basis = np.linalg.eigh(precision * scales)
    return basis / np.maximum(eigenvalues, 1e-15) @ basis.T * scales


def _bound(value: ArrayLike, name: str) -> Array:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, got dtype {array.dtype}")
    if array.ndim > 1 or not np.isfinite(array).all():
        raise ValueError(f"{name} must be a finite number or vector, got {array}")
    return array.astype(np.float64)
