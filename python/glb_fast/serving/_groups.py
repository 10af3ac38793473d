"""Who gets the learner's choice, and who the baseline's: the first actions that are allowed."""

import hashlib
import secrets
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glb_fast._requests import Request, allowed_after
from glb_fast.schema._cells import field_of, text_of

_BITS = 53  # of a draw, which a double holds whole


def draw_for(context: Any, unit: str | None) -> int:
    """The same for a unit on any machine. A request that names none gets a new one."""
    if not (name := unit and text_of(field_of(context, unit))):
        return secrets.randbits(_BITS)
    digest = hashlib.blake2b(name.encode(errors="replace"), digest_size=8, person=b"glb_fast").digest()
    return int.from_bytes(digest) >> 64 - _BITS


def gets_the_learner(draw: int, share: float) -> bool:
    return draw < share * 2**_BITS


def baseline_rows(
    masks: NDArray[np.bool_] | None, slots: int, actions: int, preferred: Sequence[int | None]
) -> list[int]:
    """Each slot's preferred row, or else the first that it allows, sparing those that later ones prefer."""
    if masks is None and not preferred:
        return list(range(min(slots, actions)))
    rows: list[int] = []
    for slot in range(slots):
        allowed = np.ones(actions, bool) if masks is None else masks[slot]
        own = [row for row in preferred[slot : slot + 1] if row is not None and allowed[row]]
        firsts = np.flatnonzero(allowed)[:slots].tolist()
        spare = [row for row in firsts if row not in preferred[slot:]]
        left = [row for row in own + spare + firsts if row not in rows]
        if not left:
            break
        rows.append(left[0])
    return rows


def chances_of(
    request: Request, rows: list[int], masks: NDArray[np.bool_] | None, actions: int, first: float
) -> list[float]:
    """The learner's chance of each of these rows, given those before it. `first` is that of the first."""
    chances = [first]
    for slot in range(1, len(rows)):
        allowed = allowed_after(rows[:slot], masks, actions)
        chances.append(float(request.probabilities(allowed)[rows[slot]]) if chances[-1] > 0 else 0.0)
    return chances


def mixed(
    rows: Sequence[int], chances: Sequence[float], baseline: Sequence[int], share: float
) -> list[float]:
    """Each slot's chance given those before it, over both groups.

    So every estimate can use all the rounds.
    """
    probabilities = []
    by_learner = share  # the chance that it was the learner, given the slots so far
    for slot, (row, chance) in enumerate(zip(rows, chances, strict=True)):
        is_baselines = slot < len(baseline) and baseline[slot] == row
        probabilities.append(min(1.0, by_learner * chance + (1 - by_learner) * is_baselines))
        by_learner *= chance / probabilities[-1]
    return probabilities
