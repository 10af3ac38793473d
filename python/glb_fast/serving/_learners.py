"""How a loop writes a request down, has its learner decide it, and teaches it the outcome."""

import json
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from glb_fast._catalogue import Catalogue
from glb_fast._core import limits
from glb_fast._learners import ContextualBandit, RecordBandit
from glb_fast._requests import Standing
from glb_fast.journal import Choice
from glb_fast.schema._cells import as_text

Learner = RecordBandit | ContextualBandit


def _plain(value: Any) -> Any:
    """What JSON has no form for, as a learner would read it."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype != np.longdouble:
        return value.tolist()
    if isinstance(value, set | frozenset | np.ndarray):
        return list(value)
    if hasattr(value, "items"):
        return dict(value.items())
    return float(value) if hasattr(value, "__float__") else as_text(value) or None


to_json = json.JSONEncoder(default=_plain, separators=(",", ":"), skipkeys=True, check_circular=False).encode


class Offer(NamedTuple):
    """The actions of a decision, and the same as JSON."""

    actions: Any  # a catalogue, or a list of labels
    text: bytes


def offer_of(learner: Learner, actions: Any, text: bytes | None) -> Offer:
    if isinstance(learner, RecordBandit):
        catalogue = actions if isinstance(actions, Catalogue) else learner.prepare(actions)
        return Offer(catalogue, text or to_json(list(catalogue)).encode())
    if isinstance(actions, str):
        raise TypeError(f"actions must be a list of the learner's arms, got {actions!r}")
    labels = learner.arms if actions is None else list(islice(actions, limits.actions))
    labels = [label.item() if isinstance(label, np.generic) else label for label in labels]
    if len(set(labels)) < len(labels):
        raise ValueError("actions must not name an arm twice")
    return Offer(labels, text or to_json(labels).encode())


def choose(
    learner: Learner, context: Any, actions: Any, slots: int | Sequence[str], mask: ArrayLike | None
) -> tuple[Choice, Standing]:
    count, names = _slots(slots)
    if isinstance(learner, RecordBandit):
        _refuse_the_unlearnable(learner, context, actions)
    elif not isinstance(context, Mapping | None):  # a record stays one, for other learners to read by name
        context = np.asarray(learner._features(context, "context"))
    rows, chances, played, standing = learner.decide(context, actions, slots=count, mask=mask, standing=True)
    assert standing is not None
    excluded: list[list[int]] = [[] for _ in rows]
    if mask is not None:
        masks = np.broadcast_to(mask, (count, len(actions)))
        excluded = [np.flatnonzero(~allowed).tolist() for allowed in masks[: len(rows)]]
    return Choice(context, played, rows, chances, excluded, names), standing


def _refuse_the_unlearnable(learner: RecordBandit, context: Any, actions: Catalogue) -> None:
    """Now, while its caller can hear."""
    _, pairs = learner.count_pairs(context, actions)
    if pairs > limits.pairs_per_update:
        raise ValueError(
            f"the context and an action make {pairs:,} pairs, and an update takes {limits.pairs_per_update:,}"
        )


def _slots(slots: Any) -> tuple[int, list[str] | None]:
    """Their number, and their names if they have any."""
    if isinstance(slots, int | np.integer) and not isinstance(slots, bool):
        return int(slots), None
    if not isinstance(slots, list | tuple) or not all(isinstance(name, str) for name in slots):
        raise TypeError(f"slots must be a count or a list of names, got {slots!r:.60}")
    if len(set(slots)) < len(slots):
        raise ValueError("slots must have different names")
    return len(slots), list(slots)


def describe(learner: Learner) -> dict[str, Any]:
    """What `fit` needs to make another like it."""
    if isinstance(learner, RecordBandit):
        return {"family": learner.family, "categorical": learner.categorical}
    return {"family": learner.family, "dim": learner.dim, "arms": learner.arms, "columns": learner._columns}
