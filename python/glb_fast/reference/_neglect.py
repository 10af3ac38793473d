"""What is added to β² for an arm that is known far less well than those being played."""

import numpy as np

from glb_fast._types import Array
from glb_fast.reference._noise import Noise


class Neglect:
    def __init__(self) -> None:
        self.played: list[float] = []  # variances, since the rule last changed
        self.usual_precision = self.spikes = 0.0

    def observe(self, variance: float, rounds: int, noise: Noise) -> None:
        self.played.append(min(variance, 1))
        if rounds % 2 ** max(rounds.bit_length() - 3, 3) == 0:
            self.usual_precision = len(self.played) / sum(self.played) if any(self.played) else rounds
            self.spikes = 3 * noise.spikiness() / np.sqrt(rounds)
            self.played = []

    def added(self, variances: Array, gain: float, ratio: float = 1) -> Array:
        """At unit noise."""
        excess = np.maximum(1, np.minimum(variances, 1) * self.usual_precision / ratio)
        return gain * np.log(excess) + self.spikes * ratio * (excess - 1)
