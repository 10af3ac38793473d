"""Finds a ramp-up that the rows' order does not show, by their propensities.

If an arm earned more in the rows in which it was more likely, and no feature says why, then something else
moved with its traffic. Weighting each row by 1/propensity gives every arm the same mix of those times.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from glb_fast._log import Log
from glb_fast._types import Array
from glb_fast.logs._seasons import ARM_PLACES, arm_places

_MOST_RATIO = 25  # between an arm's propensities. Past it, weighting would keep too little of the log
_FEWEST_EVENTS = 40  # of an arm
_DEVIATIONS = 5


class Ramps:
    def __init__(self) -> None:
        self._sums = np.zeros((7, ARM_PLACES))  # of 1, w, w², e, e², w·e and r ≠ 0, for the errors e
        self._least = np.ones(ARM_PLACES)  # of the propensities
        self._most = np.zeros(ARM_PLACES)
        self._applies = True

    def add(self, log: Log, predictions: Array | None = None) -> None:
        """With a learner's `predictions`, what the contexts explain is not taken for a ramp."""
        self._applies &= log.propensities is not None and log.slots is None and not log.journal
        if not self._applies:
            return
        arms = arm_places(log)
        w = 1 / log.propensities
        e = log.rewards if predictions is None else log.rewards - predictions
        for sums, term in zip(self._sums, (None, w, w * w, e, e * e, w * e, log.rewards != 0), strict=True):
            sums += np.bincount(arms, term, ARM_PLACES)
        np.minimum.at(self._least, arms, log.propensities)
        np.maximum.at(self._most, arms, log.propensities)

    @property
    def is_found(self) -> bool:
        """Whether some arm's weighted mean differs from its plain one by more than chance."""
        if not self._applies or (self._most > _MOST_RATIO * self._least).any():
            return False
        judged = (self._sums[-1] >= _FEWEST_EVENTS) & (self._most > 1.1 * self._least)
        rows, w, w2, e, e2, we, _ = self._sums[:, judged]
        variance = (e2 / rows - (e / rows) ** 2) * (w2 / w**2 - 1 / rows)
        return bool((((we / w - e / rows) ** 2 > _DEVIATIONS**2 * variance) & (variance > 0)).any())

    def weighted(self, batches: Iterable[Log]) -> Iterator[Log]:
        """No row counts for more than it did."""
        for log in batches:
            weights = self._least[arm_places(log)] / log.propensities
            yield log.replace(weights=weights if log.weights is None else weights * log.weights)
