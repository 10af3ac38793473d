"""The prior that the columns and the rewards so far call for: one under which logits are of order 1."""

import numpy as np

from glb_fast._types import Array
from glb_fast.reference._columns import Columns
from glb_fast.reference._noise import Noise
from glb_fast.reference._prior import Target
from glb_fast.reference._settings import Settings

TERM_VARIANCE = 2.5


def _total_variance(s: Settings, columns: Columns) -> float:
    """Of the terms of all the features that are always there."""
    if s.kind != "contextual" or s.landmarks:
        return TERM_VARIANCE
    length2 = sum(column.centre**2 + column.spread**2 for column in columns.scales)
    if columns.density >= 16 and abs(length2 - 1) < 0.25:
        return 1.5
    return max(1.5, 20 / max(1, columns.density / 48) ** 1.5)


def choose_prior(s: Settings, columns: Columns, noise: Noise, fit: Array) -> Target:
    """``fit`` has the squared length of the landmarks' coefficients, and how many are determined."""
    anchor = columns.centres - columns.origin
    spreads = columns.each("spread")
    varies = spreads > 0
    intercepts = ~varies & (anchor != 0)
    weight = noise.slope_weight() if intercepts.any() else noise.level_weight()
    hold = noise.level_weight() / (2 if s.kind == "contextual" and s.family == "logistic" else 4)

    crowding = columns.density / _total_variance(s, columns)
    axes = weight * spreads**2 * np.maximum(1 / TERM_VARIANCE, crowding * columns.each("presence"))
    met = [*axes[varies], *([] if s.centres else hold * anchor[intercepts] ** 2)]
    axes[~varies] = min(met, default=weight)
    variance_at_anchor = np.sum(anchor[varies] ** 2 / axes[varies])
    axes[intercepts] = anchor[intercepts] ** 2 / (1000 * (1 / hold + variance_at_anchor))
    if s.centres:
        axes[-1] = 0

    length2 = fit[0] * noise.slope_weight() / noise.variance()
    axes[s.curve] = weight / min((8 * 36 + length2) / (8 + fit[1]), 72)
    return Target(axes, columns.centres, hold if anchor.any() else 0)
