"""One update, as the learners pass it on and keep it."""

from typing import Any, NamedTuple

from glb_fast._types import Array


class Observation(NamedTuple):
    rows: Array  # one, or the two of a duel, or those that a choice was among
    feedback: float
    weight: float
    model: int = 0
    context: Any = None  # as it came, for landmarks
