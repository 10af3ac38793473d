"""The learners in pure NumPy, as a reader would write them: dense solves and no caching.

They follow the native code's formulas and constants, but share none of its code. So they catch a slip in it,
and not a wrong formula. They have its constructors and its learning and scoring methods, but no snapshots,
merging, pruning or checks of data.
Their ``select`` takes the best of ``scores``, so ``explore`` and ``epsilon`` do not randomise it.
"""

from glb_fast.reference._bandits import (
    GLBOMD,
    AssortmentBandit,
    DuelingBandit,
    MultinomialBandit,
)
from glb_fast.reference._contextual import ContextualBandit
from glb_fast.reference._records import RecordBandit

__all__ = [
    "GLBOMD",
    "AssortmentBandit",
    "ContextualBandit",
    "DuelingBandit",
    "MultinomialBandit",
    "RecordBandit",
]
