"""Types shared by the package."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import NDArray

from glb_fast._core import limits

Array = NDArray[np.float64]
Family = Literal["logistic", "poisson", "gaussian"]
REWARD_RANGES: dict[Family, tuple[float, float]] = {
    "logistic": (0.0, 1.0),
    "poisson": (0.0, limits.magnitude),
    "gaussian": (-limits.magnitude, limits.magnitude),
}
Label = int | str
Record = Mapping[str, Any]
Action = Record | str
Actions = Iterable[Action] | Any  # or a pandas or Polars frame


class RecordOptions(TypedDict, total=False):
    """The keyword options of every learner; ``GLBOMD`` describes them."""

    confidence_scale: float
    delta: float
    epsilon: float
    half_life: float | None
    seed: int | None


class Options(RecordOptions, total=False):
    """Those, and the ones of the learners over rows of features."""

    tuning: Literal["practical", "theorem", "certified"]
    norm_bound: float | None
    regularization: float | None
    step_size: float | None
    radius: float | None
    dispersion: float | None
    explore: Literal["ucb", "thompson"]
