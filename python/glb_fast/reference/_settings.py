"""The options, and the constants that a tuning derives from them."""

from dataclasses import dataclass, field
from statistics import NormalDist
from typing import get_args

import numpy as np

from glb_fast._types import Family
from glb_fast.reference._maths import largest_slope


@dataclass
class Settings:
    size: int  # d, the number of coefficients
    models: int
    family: Family = "logistic"
    tuning: str = "practical"
    norm_bound: float | None = None
    regularization: float | None = None
    step_size: float | None = None
    radius: float | None = None
    confidence_scale: float = 1.0
    delta: float = 0.05
    dispersion: float | None = None
    explore: str = "ucb"
    epsilon: float = 0.0
    half_life: float | None = None
    seed: int | None = None
    kind: str = "shared"  # or contextual, or dueling
    intercept: bool = False
    curve: slice = field(default_factory=lambda: slice(0, 0))  # the landmarks' coefficients

    def __post_init__(self) -> None:
        if self.family not in get_args(Family) or self.tuning not in ("practical", "theorem", "certified"):
            raise ValueError(f"unknown family or tuning, in {self.family!r} and {self.tuning!r}")
        for name in "norm_bound", "regularization", "step_size", "dispersion", "half_life":
            if getattr(self, name) is not None and not getattr(self, name) > 0:
                raise ValueError(f"{name} must be positive, got {getattr(self, name)}")
        if self.tuning != "practical" and self.norm_bound is None:
            raise ValueError(f"norm_bound must be given for the {self.tuning} tuning")
        self.landmarks = self.curve.stop - self.curve.start
        self.S = self.norm_bound or 0.0
        self.g = self.dispersion or 1.0
        self.discount = 0.5 ** (1 / self.half_life) if self.half_life else 1.0
        self.log_level = np.log(self.models / self.delta)
        self.normal_quantile = NormalDist().inv_cdf(1 - self.delta / 2)
        self.L = largest_slope(self.family, -self.S, self.S)

        R = 0 if self.family == "gaussian" else 1
        self.eta = self.step_size or (1 + R * self.S if self.tuning == "theorem" else 1.0)
        theorem = max(14 * self.size * self.eta * R**2, 6 * self.eta * R * self.S * self.L / self.g, 1)
        self.lam = self.regularization or (theorem if self.tuning == "theorem" else 1.0)
        self.certified_radius2 = self.lam * self.S**2 + 2 * self.log_level

        practical = self.tuning == "practical"
        self.adaptive = practical and self.regularization is None
        self.centres = self.adaptive and self.intercept and self.norm_bound is None
        self.conjugate = practical and self.step_size is None
        self.follows_change = self.adaptive and self.norm_bound is None and self.half_life is None
        self.estimates_noise = practical and self.family != "logistic" and self.dispersion is None
        self.draws_radius = practical and self.radius is None and self.explore != "thompson"

    def theorem_radius2(self, updates: float) -> float:
        growth = self.size * (6 * self.eta**2 + self.eta) * np.log1p(self.L * updates / (self.lam * self.g))
        return 4 * self.lam * self.S**2 + 2 * self.eta * self.log_level + growth
