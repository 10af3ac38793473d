"""A round as a parser gives it, before it is checked."""

from collections.abc import Sequence
from typing import Any

# A slot's arm, reward and propensity, and the rows of the actions that were not allowed in it. Where arms are
# labels, the last is the set of those that were allowed. None allows all.
Play = tuple[Any, ...]
# The context, the actions if it lists them, its slots, and any other arguments of a Log.
Round = tuple[Any, Sequence[Any] | None, Sequence[Play], dict[str, Any] | None]


def rows_outside(allowed: Sequence[int] | None, count: int) -> list[int] | None:
    """To Vowpal Wabbit an empty list allows all."""
    if not allowed:
        return None
    if not 0 <= min(allowed) <= max(allowed) < count:
        raise ValueError(
            f"the actions that a slot allows must be among its {count}, counted from 0, got {allowed!r:.60}"
        )
    return sorted(set(range(count)).difference(allowed))


def slate_of_a_page(
    plays: Sequence[tuple[int, float | None]], ties: Sequence[Any], cost: float
) -> list[Play]:
    """Each action is tied to one slot, and a play counts among those of its slot. All share one cost."""
    slate = []
    for slot, (place, propensity) in enumerate(plays):
        rows = [row for row, tie in enumerate(ties) if tie == slot]
        if not 0 <= place < len(rows):
            raise ValueError(f"its slot {slot} has {len(rows)} actions, counted from 0, and played {place}")
        slate.append((rows[place], 0.0 - cost, propensity, rows_outside(rows, len(ties))))
    return slate
