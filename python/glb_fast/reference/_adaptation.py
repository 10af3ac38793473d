"""A target that follows the chosen prior where it has drifted, and models that follow it term by term."""

from typing import Any

import numpy as np

from glb_fast._types import Array
from glb_fast.reference._model import Model
from glb_fast.reference._prior import Target

DRIFT, LAG, STEEPEST_FALL, TIE = 2.0183, 0.0503, 1e-3, 1 + 1e-9


def _has_drifted(old: Any, new: Any) -> Any:
    return (new > DRIFT * old) | (old > DRIFT * new)


class Adaptation:
    def __init__(self, target: Target, offset: Array) -> None:
        self.target = target
        self.offset = offset  # at which a feature says nothing of its coefficient
        self.coupled = target.anchor != offset  # to other coefficients, by data or by an anchor

    def is_news(self, rows: Array) -> bool:
        return bool(np.any((rows != self.offset) & ~self.coupled))

    def couple(self, rows: Array) -> None:
        self.coupled |= np.any(rows != self.offset, axis=0)

    def retarget(self, chosen: Target, varies: Any, models: list[Model]) -> None:
        target, lone = self.target, ~self.coupled
        target.axes = np.where(
            _has_drifted(target.axes, chosen.axes) | (lone & varies), chosen.axes, target.axes
        )
        for model in models:  # a lone coefficient moves at once
            with model.changing_prior() as prior:
                terms = np.flatnonzero(np.tile(lone, prior.blocks))
                prior.precisions[terms] = target.precisions(prior.blocks)[terms]

        # The prior variance of the logit's change between the two anchors, against the variance at one.
        gap = chosen.anchor - target.anchor
        lag = np.sum(gap[gap != 0] ** 2 / target.axes[gap != 0]) * chosen.hold
        if lag > LAG or _has_drifted(target.hold, chosen.hold):
            target.anchor, target.hold = chosen.anchor, chosen.hold
        self.couple(target.anchor[None])

    def catch_up(self, model: Model, moves: int) -> None:
        """Each move takes the furthest term (first of equals) to its target, dividing it by 1000 at most."""
        prior, size = model.prior, len(model.theta)
        wanted = self.target.precisions(prior.blocks)
        for _ in range(moves):
            low, high = np.sort([prior.precisions, wanted], axis=0)
            with np.errstate(divide="ignore"):
                ratios = np.divide(high, low, out=np.ones(len(low)), where=low != high)
            ratios[size:][np.any(prior.anchors != self.target.anchor, axis=1)] *= DRIFT**2
            term = np.argmax((ratios > 1) & (TIE * ratios >= ratios.max()))
            if ratios[term] == 1:
                return
            with model.changing_prior():
                least = STEEPEST_FALL * prior.precisions[term] if wanted[term] else 0
                prior.precisions[term] = max(wanted[term], least)
                if term >= size:
                    prior.anchors[term - size] = self.target.anchor
