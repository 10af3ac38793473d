"""A synthetic problem, and the command-line options that describe one."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

import numpy as np
from typer import Option

from glb_fast import Family, limits
from glb_fast.environments import Environment, FixedArms, FreshArms, LateRewards, on_sphere

_MOST_NUMBERS = 10**8  # in one arm set: 800 MB


@dataclass(frozen=True)
class Problem:
    """A kind of bandit problem, from which each trial draws its own θ and arms."""

    family: Family
    dim: int
    arms: int
    norm: float
    rounds: int
    fresh: bool = False
    noise: float = 1.0
    batch: int = 1

    def __post_init__(self) -> None:
        for name, value in (("--norm", self.norm), ("--noise", self.noise)):
            if not 0 < value < math.inf:
                raise ValueError(f"{name} must be finite and above 0, got {value}")
        if self.noise != 1 and self.family != "gaussian":
            raise ValueError(f"--noise is for the gaussian family only, got {self.family}")
        if self.arms * self.dim > _MOST_NUMBERS:
            raise ValueError(
                f"--arms times --dim must be at most {_MOST_NUMBERS:,}, got {self.arms * self.dim:,}"
            )

    def __str__(self) -> str:
        arms = f"{self.arms} {'fresh' if self.fresh else 'fixed'} arms"
        return f"{self.family}, d = {self.dim}, S = {self.norm:g}, {arms}"

    def draw(self, rng: np.random.Generator) -> Environment:
        """θ is uniform on its sphere. Fixed arms are on the unit sphere, and fresh ones in the unit ball."""
        theta = on_sphere(rng, self.dim, self.norm)
        prompt = (
            FreshArms(self.arms, theta, self.family, noise=self.noise, ball=True)
            if self.fresh
            else FixedArms(on_sphere(rng, (self.arms, self.dim)), theta, self.family, noise=self.noise)
        )
        return prompt if self.batch == 1 else LateRewards(prompt, self.batch)


class FamilyName(StrEnum):
    logistic = "logistic"
    poisson = "poisson"
    gaussian = "gaussian"


FamilyOption = Annotated[FamilyName, Option(help="Clicks, counts or real rewards.")]
Dim = Annotated[int, Option(min=1, max=limits.dim, help="The number of features.")]
Arms = Annotated[int, Option(min=1, help="The number of arms.")]
Norm = Annotated[float, Option(help="S, the length of the true coefficients.")]
Rounds = Annotated[int, Option(min=1, max=10**7, help="The length of a run.")]
Fresh = Annotated[bool, Option("--fresh", help="Draw new arms in every round.")]
Noise = Annotated[float, Option(help="The standard deviation of Gaussian rewards.")]
Batch = Annotated[int, Option(min=1, help="Hand over the rewards after every so many rounds.")]
Seed = Annotated[int, Option(min=0, help="Fixes the problems, the rewards and the learners' own draws.")]
