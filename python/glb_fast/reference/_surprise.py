"""The watch on coefficients or weights: whether their errors keep one sign, and their own noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from glb_fast.reference._noise import Noise
from glb_fast.reference._step import Step

WINDOW = 50
LEAN = 4


def surprise_among(count: int) -> float:
    return 14 + 2 * np.log(count)


@dataclass
class Watch:
    """Each field is a number, or an array of them."""

    sum: Any = 0  # S
    variance: Any = 0  # I
    squares: Any = 0
    degrees: Any = 0

    def observe_noise(self, z: Any, step: Step, discount: float) -> None:
        self.squares = discount * self.squares + z**2 * step.residual2
        self.degrees = discount * self.degrees + z**2 * step.degrees

    def observe(self, z: Any, step: Step, noise: Noise) -> None:
        self.observe_noise(z, step, noise.settings.discount)
        error = z * step.error / np.sqrt(noise.size2())
        information = z**2 * step.information * self.own_noise(noise) / noise.size2()
        fading = 1 - np.minimum(information, 1) / WINDOW
        self.sum = fading * self.sum + error
        self.variance = fading**2 * self.variance + (3 * information + error**2) / 4

    def exceeds(self, deviations2: float) -> Any:
        return self.sum**2 > deviations2 * (self.variance + 1)

    def known(self, noise: Noise) -> Any:
        """The degrees behind its own noise, which starts as the pooled one, worth one reward."""
        return self.degrees + noise.size2() / noise.variance()

    def own_noise(self, noise: Noise) -> Any:
        return (self.squares + noise.size2()) / self.known(noise) if noise.settings.estimates_noise else 1
