"""Evidence about a mean that stays valid however often it is looked at.

Let an arm have weights w = 1 / propensity where it was played and 0 elsewhere, and rewards r scaled to [0,
1]. If its mean is m, then both ξ = w·r − m and ξ = w·(r − m) have mean 0 in every round. The first is at
least −b with b = m. The second varies far less, but needs a bound on the weights, and has b = m·max w. For
any bet λ < 1/b, exp(λ·Σξ − ψ·Σξ²) with ψ = (−ln(1 − λb) − λb) / b² is then a supermartingale (Fan, Grama and
Liu 2015), so it seldom ever grows large. An interval is the m that no bet of a fixed ladder has refuted. This
is the betting construction of Waudby-Smith, Wu, Ramdas, Karampatziakis and Mineiro (2022), in a form of ours
that needs five running sums.
"""

from dataclasses import dataclass, replace

import numpy as np

from glb_fast._types import Array

BETS = np.append(0, 2.0 ** -np.arange(-1, 18))


@dataclass(frozen=True)
class Evidence:
    """That some means are above m, from terms ξ = x − m·y with x ≥ 0, and y from 0 to `largest_y`."""

    x: Array  # these five are sums, with an entry for each mean
    y: Array
    xx: Array
    xy: Array
    yy: Array
    largest_y: float

    def of(self, place: int) -> "Evidence":
        sums = {name: getattr(self, name)[place] for name in ("x", "y", "xx", "xy", "yy")}
        return replace(self, **sums)

    def squares_about(self, m: Array) -> Array:
        return np.maximum(self.xx - 2 * m * self.xy + m * m * self.yy, 0)

    def against(self, m: Array) -> Array:
        """The logarithm of the best bet's wealth, against a mean of at most m."""
        bets = BETS[:, None]
        stake = np.clip(bets * m * self.largest_y, 1e-4, 1)  # λb
        with np.errstate(divide="ignore", invalid="ignore"):
            psi = bets**2 * (-np.log1p(-stake) - stake) / stake**2
            wealth = bets * (self.x - m * self.y) - psi * self.squares_about(m)
        return np.where(stake < 1, wealth, 0).max(axis=0)

    def low_ends(self, bar: float) -> Array:
        low = np.zeros(len(self.x))
        high = np.clip(self.x / self.y, 0, 1)
        for _ in range(30):
            middle = (low + high) / 2
            refuted = self.against(middle) >= bar
            low = np.where(refuted, middle, low)
            high = np.where(refuted, high, middle)
        return low
