"""The reward families, and the constants of each that the baselines' radii use."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import get_args

import numpy as np

from glb_fast._types import Array, Family
from glb_fast.extras import needs_extra

with needs_extra("baselines"):
    from scipy.special import expit

# Counts have no bound. Where an algorithm needs one, this is what the GLB-OMD paper's experiments assume.
ASSUMED_LARGEST_COUNT = 100.0


@dataclass(frozen=True)
class Link:
    """A family on logits z in [−S, S]. An observation's loss is (m(z) − rz)/g, and its mean is μ = m′."""

    mean: Callable[[Array], Array]  # μ
    expand: Callable[[Array], tuple[Array, Array, Array]]  # m, μ and μ′ together, since they share an exp
    least_slope: float  # c_μ = 1/κ
    greatest_slope: float  # L_μ
    concordance: float  # R, a bound on |μ″|/μ′
    noise: float  # σ, the sub-Gaussian scale
    rewards: tuple[float, float]  # the valid range
    dispersion: float = 1.0  # g


def _expand_logistic(z: Array) -> tuple[Array, Array, Array]:
    odds = np.exp(z)  # far from overflow, given the limit on S below
    total = 1 + odds
    mean = odds / total
    return np.log(total), mean, mean / total


def _expand_poisson(z: Array) -> tuple[Array, Array, Array]:
    mean = np.exp(z)
    return mean, mean, mean


def _expand_gaussian(z: Array) -> tuple[Array, Array, Array]:
    return z * z / 2, z, np.ones_like(z)


def make_link(family: Family, norm_bound: float, dispersion: float) -> Link:
    if family not in get_args(Family):
        raise ValueError(f"family must be one of {', '.join(get_args(Family))}, got {family!r}")
    if family == "gaussian":
        noise = math.sqrt(dispersion)
        return Link(np.positive, _expand_gaussian, 1, 1, 0, noise, (-math.inf, math.inf), dispersion)
    if dispersion != 1:
        raise ValueError(f"dispersion must be 1 for the {family} family, got {dispersion}")
    if norm_bound > 15:  # curvatures span exp(2S), and beyond this a Hessian has no digits left
        raise ValueError(f"norm_bound must be at most 15 for a {family} baseline, got {norm_bound}")
    if family == "logistic":
        return Link(expit, _expand_logistic, 1 / (2 + 2 * math.cosh(norm_bound)), 0.25, 1, 0.5, (0, 1))
    least, greatest = math.exp(-norm_bound), math.exp(norm_bound)
    return Link(np.exp, _expand_poisson, least, greatest, 1, ASSUMED_LARGEST_COUNT / 2, (0, math.inf))
