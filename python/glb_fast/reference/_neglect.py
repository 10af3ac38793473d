"""What a contextual bandit adds to β² for the arms that it neglects, overall or at one context."""

import numpy as np

from glb_fast._types import Array, Family
from glb_fast.reference._maths import mean


def neglect(family: Family, logits: Array, variances: Array, plays: Array, density: float) -> Array:
    """At unit noise. Each array has an entry for each arm."""
    leader = np.argmax(logits)
    due = min(plays.mean(), 2 * np.sqrt(plays.sum()))
    shortfall = np.maximum(1, due / (1 + plays))
    if variances[leader] > 0:
        ratio = 10 if family == "gaussian" else np.clip(mean("poisson", -logits[leader]), 10, 100)
        shortfall *= np.maximum(1, np.minimum(variances, 1) / (ratio * variances[leader]))
    room = min(1, max(2 * mean(family, -logits[leader]), 1 / density)) if family == "logistic" else 1
    return 0.5 * room**2 * np.log(shortfall)
