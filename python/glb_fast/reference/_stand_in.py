"""What a sentinel is read as: its column's centre, plus an offset that its rows' errors move."""

import numpy as np

from glb_fast.reference._step import Step
from glb_fast.reference._surprise import SURPRISE


class StandIn:
    def __init__(self) -> None:
        self.offset = 0.0
        self._errors = 0.0
        self._information = 0.0

    def observe(self, slope: float, step: Step, noise: float, is_slope_known: bool, furthest: float) -> None:
        error = slope * step.error / noise
        self._errors += error
        self._information += (3 * slope**2 * step.information / noise + error**2) / 4
        if self._errors**2 <= SURPRISE * self._information:
            return
        if is_slope_known:
            self.offset = float(np.clip(self.offset + self._errors / self._information, -furthest, furthest))
        self._errors = 0.0
        self._information = 0.0
