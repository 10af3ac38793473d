"""What the practical tuning estimates of the rewards: their noise and their size."""

import numpy as np

from glb_fast.reference._settings import Settings
from glb_fast.reference._step import Step


class Noise:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.count = self.mean = self.spread = 0.0  # of the rewards
        self.degrees = self.squares = self.fourths = 0.0  # sums over the steps

    def observe_reward(self, reward: float) -> None:
        self.count = self.settings.discount * self.count + 1
        share = 1 / self.count
        self.spread = (1 - share) * (self.spread + share * (reward - self.mean) ** 2)
        self.mean += share * (reward - self.mean)

    def observe_step(self, step: Step) -> None:
        discount = self.settings.discount
        self.degrees = discount * self.degrees + step.degrees
        self.squares = discount * self.squares + step.residual2
        self.fourths = discount * self.fourths + step.residual2**2

    def forget_steps(self) -> None:
        self.degrees = self.squares = self.fourths = 0

    def variance(self) -> float:
        if not self.settings.estimates_noise:
            return 1
        if self.settings.family == "poisson":
            return max(1, self.squares / (self.degrees + 1))
        return (self.squares + self._first_variance() / (self.degrees + 1)) / (self.degrees + 1)

    def size2(self) -> float:
        """The square of the size of the rewards that make the noise."""
        if not self.settings.estimates_noise:
            return 1
        return max(self.variance(), self.fourths / self.squares if self.squares else 0)

    def spikiness(self) -> float:
        return max(0, self.size2() / self.variance() - 3) if self.settings.family == "gaussian" else 0

    def level_weight(self) -> float:
        """The factor on the prior's precision that lets a logit reach the rewards' level."""
        if self.settings.family == "logistic":
            return 1
        if self.settings.family == "poisson":
            return 1 / (1 + np.log1p(self.mean) ** 2 / 4)
        return self._weight_to_reach(self._first_variance() + 4 * self.mean**2)

    def slope_weight(self) -> float:
        """The factor that lets it cross their spread."""
        return self._weight_to_reach(self._first_variance()) if self.settings.family == "gaussian" else 1

    def _first_variance(self) -> float:
        return self.spread or self.mean**2 or 1

    def _weight_to_reach(self, size2: float) -> float:
        if not self.settings.estimates_noise:
            return 1 / max(size2, self.settings.g)
        return 2 * min(self.variance() / size2, 1)
