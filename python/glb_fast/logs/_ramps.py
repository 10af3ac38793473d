"""Finds a ramp-up that the rows' order does not show, by their propensities.

If an arm earned more in the rows in which it was more likely, and no feature says why, then something else
moved with its traffic. Weighting each row by 1/propensity gives every arm the same mix of those times.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from glb_fast._log import Log
from glb_fast._types import Array
from glb_fast.logs._seasons import ARM_PLACES, arm_places

_AMPLE_SHARE = 1 / 8  # of an arm's rows. If weighting keeps that much, a false alarm costs little
_FEWEST_EVENTS = 40  # of an arm
_SURPRISE = 14  # squared deviations, for one arm
_LEAST_PROPENSITY = 1e-9  # which keeps the sums finite
_LEAST_UNEVENNESS = 1e-3  # propensities that differ by a few percent are rounded, not ramped


class Ramps:
    def __init__(self) -> None:
        # Each arm's sums
        self._rows = np.zeros(ARM_PLACES)
        self._propensities = np.zeros(ARM_PLACES)
        self._weights = np.zeros((2, ARM_PLACES))  # of w and w²
        self._events = np.zeros(ARM_PLACES)
        self._errors = np.zeros((4, ARM_PLACES))  # of x, x², w·x and w²x²
        self._predictions = np.zeros((4, ARM_PLACES))  # the same
        self._applies = True

    def add(self, log: Log, predictions: Array | None = None) -> None:
        """With a learner's `predictions`, what the contexts explain is not taken for a ramp."""
        self._applies &= log.propensities is not None and log.slots is None and not log.journal
        if not self._applies:
            return
        arms = arm_places(log)
        self._rows += np.bincount(arms, None, ARM_PLACES)
        self._propensities += np.bincount(arms, log.propensities, ARM_PLACES)
        w = self._truncated_weights(arms, log.propensities)

        def by_arm(*terms: Array) -> Array:
            return np.array([np.bincount(arms, term, ARM_PLACES) for term in terms])

        self._weights += by_arm(w, w * w)
        self._events += np.bincount(arms, log.rewards != 0, ARM_PLACES)
        errors = log.rewards
        if predictions is not None:
            errors = errors - predictions
            self._predictions += by_arm(predictions, predictions**2, w * predictions, (w * predictions) ** 2)
        self._errors += by_arm(errors, errors**2, w * errors, (w * errors) ** 2)

    @property
    def is_found(self) -> bool:
        """Whether weighting moves some arm's mean error, and the features do not say why."""
        if not self._applies:
            return False
        judged = self._events >= _FEWEST_EVENTS
        unexplained = self._shifts(self._errors, judged)
        if not unexplained.any():
            return False
        w, w2 = self._weights[:, judged]
        if (w**2 / w2 >= _AMPLE_SHARE * self._rows[judged]).all():
            return True
        # A policy that goes by the features moves the predictions too. Its errors are the model's misfit.
        return not (self._shifts(self._predictions, judged) > unexplained).any()

    def _truncated_weights(self, arms: NDArray[np.intp], propensities: Array) -> Array:
        """Among n rows, none gets over √n times the usual weight, or it alone would decide its arm."""
        least = self._propensities[arms] / self._rows[arms] ** 1.5
        return 1 / np.maximum(propensities, np.maximum(least, _LEAST_PROPENSITY))

    def _shifts(self, sums: Array, judged: NDArray[np.bool_]) -> Array:
        """How far each arm's weighted mean is from its plain one, or 0 if chance could account for that."""
        rows = self._rows[judged]
        w, w2 = self._weights[:, judged]
        x, x2, wx, w2x2 = sums[:, judged]
        unevenness = 1 - w**2 / (rows * w2)
        # The second keeps a few heavy rows that happen to be rewarded from passing for a ramp.
        spread = np.maximum(x2 / rows, w2x2 / w2) - (x / rows) ** 2
        variance = spread * unevenness * w2 / w**2
        shifts = np.abs(wx / w - x / rows)
        is_real = shifts**2 > (_SURPRISE + 2 * np.log(max(len(rows), 1))) * variance
        return np.where(is_real & (spread > 0) & (unevenness > _LEAST_UNEVENNESS), shifts, 0)

    def weighted(self, batches: Iterable[Log]) -> Iterator[Log]:
        """An arm's weights add up to its effective number of rows, (Σw)²/Σw²."""
        w, w2 = self._weights
        for log in batches:
            arms = arm_places(log)
            weights = w[arms] / w2[arms] * self._truncated_weights(arms, log.propensities)
            yield log.replace(weights=weights if log.weights is None else weights * log.weights)
