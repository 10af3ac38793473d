"""How a loop asks each kind of learner, writes its request down, and teaches it."""

import json
from collections.abc import Mapping, Sequence
from itertools import compress, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glb_fast import Catalogue, ContextualBandit, RecordBandit, _core
from glb_fast._types import Array
from glb_fast.journal import Choice
from glb_fast.schema._cells import as_text
from glb_fast.schema._frames import features_in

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


class Standing(NamedTuple):
    """How each action stood when a decision was drawn.

    Attributes:
        scores: As the learner's `scores` gives them.
        probabilities: The chance of filling the first slot.
    """

    scores: Array
    probabilities: Array


def offer_of(learner: Learner, actions: Any, text: bytes | None) -> Offer:
    if isinstance(learner, RecordBandit):
        catalogue = actions if isinstance(actions, Catalogue) else learner.prepare(actions)
        return Offer(catalogue, text or to_json(list(catalogue)).encode())
    if isinstance(actions, str):
        raise TypeError(f"actions must be a list of the learner's arms, got {actions!r}")
    labels = learner.arms if actions is None else list(islice(actions, _core.limits.actions))
    labels = [label.item() if isinstance(label, np.generic) else label for label in labels]
    if len(set(labels)) < len(labels):
        raise ValueError("actions must not name an arm twice")
    return Offer(labels, text or to_json(labels).encode())


def choose(
    learner: Learner, context: Any, actions: Any, slots: int | Sequence[str], mask: ArrayLike | None
) -> tuple[Choice, Standing]:
    """Fill each slot from the actions that it allows and that no earlier one took, while there are any."""
    count, names = _slots(slots)
    masks = _masks(mask, count, len(actions))
    if isinstance(learner, RecordBandit):
        _refuse_the_unlearnable(learner, context, actions)
        flat = None if masks is None else masks.ravel()
        rows, chances, scores, probabilities = learner._answer(context, actions, count, flat)
    else:
        features = features_in(context, "context", learner._columns, learner.dim)
        rows, chances, scores, probabilities = _answer_by_label(learner, features, actions, count, masks)
        # A record stays one, so that other learners can read the journal by name.
        if context is not None and not isinstance(context, Mapping):
            context = np.asarray(features)
    played = [actions[row] for row in rows]
    excluded = [[] if masks is None else np.flatnonzero(~masks[slot]).tolist() for slot in range(len(rows))]
    return Choice(context, played, rows, chances, excluded, names), Standing(scores, probabilities)


def _refuse_the_unlearnable(learner: RecordBandit, context: Any, actions: Catalogue) -> None:
    """Now, while its caller can hear."""
    _, pairs = learner.count_pairs(context, actions)
    if pairs > _core.limits.pairs_per_update:
        raise ValueError(
            f"the context and an action make {pairs:,} pairs, and an update takes "
            f"{_core.limits.pairs_per_update:,}"
        )


def _answer_by_label(
    learner: ContextualBandit, features: Any, labels: list[Any], slots: int, masks: NDArray[np.bool_] | None
) -> tuple[list[int], list[float], Array, Array]:
    left = np.ones(len(labels), bool)
    first = labels if masks is None else list(compress(labels, masks[0]))
    probabilities = learner.probabilities(features, first)
    rows: list[int] = []
    chances = []
    for slot in range(slots):
        among = list(compress(labels, left if masks is None else left & masks[slot]))
        if not among:
            break
        arm, chance = learner.sample(features, among)
        rows.append(labels.index(arm))
        chances.append(chance)
        left[rows[-1]] = False
    places = {arm: place for place, arm in enumerate(learner.arms)}
    offered = [places[label] for label in labels]
    return rows, chances, learner.scores(features)[offered], probabilities[offered]


def _slots(slots: Any) -> tuple[int, list[str] | None]:
    if isinstance(slots, int | np.integer) and not isinstance(slots, bool):
        count, names = int(slots), None
    elif isinstance(slots, list | tuple) and all(isinstance(name, str) for name in slots):
        count, names = len(slots), list(slots)
        if len(set(slots)) < count:
            raise ValueError("slots must have different names")
    else:
        raise TypeError(f"slots must be a count or a list of names, got {slots!r:.60}")
    if not 1 <= count <= _core.limits.slots:
        raise ValueError(f"slots must number from 1 to {_core.limits.slots}, got {count}")
    return count, names


def _masks(mask: ArrayLike | None, slots: int, actions: int) -> NDArray[np.bool_] | None:
    if mask is None:
        return None
    array = np.asarray(mask)
    if array.dtype != bool or array.shape not in ((actions,), (slots, actions)):
        raise ValueError(
            f"mask must hold {actions} booleans, or a row of them for each slot, got shape {array.shape} "
            f"of {array.dtype}"
        )
    return np.broadcast_to(array, (slots, actions))


def learn(learner: Learner, choice: Choice, rewards: list[float]) -> None:
    """All its slots or none."""
    slots = len(rewards)
    if isinstance(learner, ContextualBandit):
        features = features_in(choice.context, "context", learner._columns, learner.dim)
        learner.update_many([features] * slots if learner.dim else None, choice.played, rewards)
    elif slots == 1:  # as most are, and this call is quicker
        learner.update(choice.context, choice.played[0], rewards[0])
    else:
        learner.update_many([choice.context] * slots, choice.played, rewards, slots=range(slots))


def describe(learner: Learner) -> dict[str, Any]:
    """What `fit` needs to make another like it."""
    if isinstance(learner, RecordBandit):
        return {"family": learner.family, "categorical": learner.categorical}
    return {"family": learner.family, "dim": learner.dim, "arms": learner.arms, "columns": learner._columns}
