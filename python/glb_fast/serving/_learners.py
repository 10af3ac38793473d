"""How a loop writes its learner and a request down."""

import json
from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from glb_fast._catalogue import Catalogue
from glb_fast._core import limits
from glb_fast._learners import ContextualBandit, RecordBandit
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
    values: Any = None
    costs: Any = None
    baseline: Sequence[int | None] = ()  # the row that it prefers in each slot


def offer_of(learner: Learner, actions: Any, text: bytes | None) -> Offer:
    if isinstance(learner, RecordBandit):
        catalogue = actions if isinstance(actions, Catalogue) else learner.prepare(actions)
        return Offer(catalogue, text or to_json(list(catalogue)).encode())
    if isinstance(actions, str):
        raise TypeError(f"actions must be a list of the learner's arms, got {actions!r}")
    labels = learner.arms if actions is None else list(islice(actions, limits.actions))
    labels = [label.item() if isinstance(label, np.generic) else label for label in labels]
    if dict in map(type, labels):
        raise TypeError(
            "this journal's learner is a ContextualBandit, whose actions are its arms and not records"
        )
    if len(set(labels)) < len(labels):
        raise ValueError("actions must not name an arm twice")
    return Offer(labels, text or to_json(labels).encode())


def describe(learner: Learner) -> dict[str, Any]:
    """What `fit` needs to make another like it."""
    if isinstance(learner, RecordBandit):
        return {"family": learner.family, "categorical": learner.categorical}
    return {"family": learner.family, "dim": learner.dim, "arms": learner.arms, "columns": learner._columns}
