"""How steadily clicks and misses have pushed each coefficient one way, which decides the next one's step."""

import numpy as np

from glb_fast._types import Array


class Pushes:
    def __init__(self, size: int) -> None:
        self.last, self.steadiness = np.zeros((2, size))
        self.last_heavy: Array | None = None

    def repeats(self, rows: Array) -> bool:
        """For a weight above 1: whether the last such was on the same rows, as hits and misses are."""
        before, self.last_heavy = self.last_heavy, rows.copy()
        return before is not None and np.array_equal(before, rows)

    def call_for_conjugate_step(self, x: Array, weight: float) -> bool:
        features = np.count_nonzero(x)
        if features <= 1:
            return True
        run = 40 if weight > 1 else np.clip(2 * (features - 3), 0, 40)
        return bool(self.steadiness[x != 0].max() >= run)

    def observe(self, x: Array, reward: float) -> None:
        push = np.sign(x) * (1 if reward > 0.5 else -1)
        self.steadiness += (x != 0) * (1 - self.steadiness / 128) - 20 * (push * self.last < 0)
        self.last = np.where(x != 0, push, self.last)
