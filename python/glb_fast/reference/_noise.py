"""What the practical tuning estimates of the rewards: their noise, their size, and which are wild."""

import numpy as np

from glb_fast.reference._settings import Settings


class Noise:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.count = 0
        self.pearson = self.spread = self.mean = 0.0

    def observe(self, reward: float, pearson: float) -> None:
        self.count += 1
        rate = max(2 / (self.count + 1), 1 - self.settings.discount)
        self.pearson += rate * (pearson - self.pearson)
        self.spread = (1 - rate) * (self.spread + rate * (reward - self.mean) ** 2)
        self.mean += rate * (reward - self.mean)

    def variance(self) -> float:
        if not self.settings.estimates_noise:
            return 1
        if self.settings.family == "poisson":
            return max(1, self.pearson)
        power = self.spread + self.mean**2
        left = max(2 * power / 2 ** min(self.count, 80), min(power / 2**39, self.spread / 100))
        start = 4 * self.spread / (self.count + 1) ** 2 + left
        return min(self.pearson, self.spread) + start if power else 1

    def level_weight(self) -> float:
        """The factor on the prior's precision that lets a logit reach the rewards' level."""
        if self.settings.family == "logistic":
            return 1
        if self.settings.family == "poisson":
            return 6 / max(6, np.log1p(self.mean) ** 2)
        return self._weight_to_reach(self.spread + 10 * self.mean**2)

    def slope_weight(self) -> float:
        """The factor that lets it cross their spread."""
        if self.settings.family != "gaussian":
            return 1
        return self._weight_to_reach(max(self.spread, self.variance()))

    def _weight_to_reach(self, size2: float) -> float:
        if not self.settings.estimates_noise:
            return 1 / max(size2, self.settings.g)
        return min(4 * self.variance() / size2, 2) if self.spread or self.mean else 1


class RewardRange:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.count = 0
        self.lowest, self.highest = np.inf, -np.inf

    def observe(self, reward: float) -> None:
        self.count += 1
        self.lowest, self.highest = min(self.lowest, reward), max(self.highest, reward)

    def is_wild(self, reward: float, weight: float, familiar: bool) -> bool:
        """It is ``familiar`` if its arm and features have had rewards. A weight above 1 marks a total."""
        if not self.settings.estimates_noise or self.count < 4 or weight > 1:
            return False
        span = max(self.highest - self.lowest, 1 if self.settings.family == "poisson" else 0)
        reach = (10 if familiar else 1000) * span
        return span > 0 and not self.lowest - reach <= reward <= self.highest + reach
