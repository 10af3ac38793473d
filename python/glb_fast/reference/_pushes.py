"""How steadily clicks and misses have pushed each coefficient one way, which decides the next one's step."""

import numpy as np

from glb_fast._types import Array


class Pushes:
    def __init__(self, size: int) -> None:
        self.last, self.steadiness = np.zeros((2, size))

    def call_for_conjugate_step(self, x: Array, weight: float) -> bool:
        features = np.count_nonzero(x)
        if features <= 1 or weight > 1:
            return True
        return bool(self.steadiness[x != 0].max() >= np.clip(2 * (features - 3), 0, 40))

    def observe(self, x: Array, reward: float) -> None:
        push = np.sign(x) * (1 if reward > 0.5 else -1)
        self.steadiness += (x != 0) * (1 - self.steadiness / 128) - 20 * (push * self.last < 0)
        self.last = np.where(x != 0, push, self.last)
