"""Reward families, and the two root-finds that the steps need."""

from typing import Any

import numpy as np

from glb_fast._types import Array, Family


def cumulant(family: Family, z: Any) -> Any:
    """m(z)"""
    if family == "logistic":
        return np.logaddexp(0, z)
    return np.exp(z) if family == "poisson" else z**2 / 2


def mean(family: Family, z: Any) -> Any:
    """μ(z) = m′(z)"""
    if family == "logistic":
        return np.exp(-np.logaddexp(0, -z))
    return np.exp(np.minimum(z, 200)) if family == "poisson" else z


def slope(family: Family, z: Any) -> Any:
    """μ′(z)"""
    if family == "logistic":
        return mean(family, z) * mean(family, -z)
    return mean(family, z) if family == "poisson" else 1.0


def largest_slope(family: Family, low: float, high: float) -> float:
    return max(slope(family, z) for z in (low, high, min(max(0, low), high)))


def softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max())
    return odds / odds.sum()


def implicit_logit(family: Family, p: float, a: float, reward: float) -> float:
    """The root of z = p − a(μ(z) − r), by Newton's method inside a shrinking bracket."""
    if family == "gaussian":
        return (p + a * reward) / (1 + a)
    low, high = sorted((p, p - a * (mean(family, p) - reward)))
    z, last_size = p, np.inf
    for _ in range(2000):
        value = z - p + a * (mean(family, z) - reward)
        low, high = (low, z) if value > 0 else (z, high)
        step = value / (1 + a * slope(family, z))
        if min(abs(step), high - low) <= 1e-14 * (1 + abs(z)):
            return z - step
        z = z - step if low < z - step < high and abs(value) < last_size / 2 else (low + high) / 2
        last_size = abs(value)
    raise ArithmeticError("the implicit step did not converge")


def project(point: Array, metric: Array, radius: float | None) -> Array:
    """The nearest point of the ball in the metric's norm: (H + νI)⁻¹H·point, for the ν that fits it."""
    if radius is None or np.linalg.norm(point) <= radius:
        return point
    eigenvalues, basis = np.linalg.eigh(metric)
    pulls = eigenvalues * (basis.T @ point)
    nu = 0.0
    for _ in range(100):
        v = pulls / (eigenvalues + nu)
        length = np.linalg.norm(v)
        if length <= radius * (1 + 1e-14):
            break
        nu += (length / radius - 1) * length**2 / np.sum(v**2 / (eigenvalues + nu))
    return basis @ v * (radius / length)


def worth(family: Family, logits: Array, scores: Array, values: Any, costs: Any) -> Array:
    """Value × optimistic mean − cost, or with neither given the scores as they are."""
    if values is None and costs is None:
        return scores
    high, low = mean(family, scores), mean(family, 2 * logits - scores)
    values = np.asarray(1 if values is None else values)
    return np.maximum(values * high, values * low) - (0 if costs is None else np.asarray(costs))
