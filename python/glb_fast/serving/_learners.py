"""How a loop asks each kind of learner, writes its request down, and teaches it."""

import json
from collections.abc import Mapping, Sequence
from itertools import compress, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from glb_fast import Catalogue, ContextualBandit, RecordBandit, _core
from glb_fast._cells import as_text
from glb_fast._frames import features_in
from glb_fast.serving._journal import Choice, Outcome

Learner = RecordBandit | ContextualBandit
_MOST_SLOTS, _MOST_PAIRS = 4096, 10_000_000  # the learners' limits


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
    """The actions of a decision: as given, as a RecordBandit takes them, and as JSON."""

    actions: Sequence[Any]
    prepared: Any
    text: bytes


def offer_of(learner: Learner, actions: Any) -> Offer:
    if isinstance(learner, RecordBandit):
        catalogue = actions if isinstance(actions, Catalogue) else learner.prepare(actions)
        return Offer(catalogue, catalogue, to_json(list(catalogue)).encode())  # type: ignore[arg-type]
    if isinstance(actions, str):
        raise TypeError(f"actions must be a list of the learner's arms, got {actions!r}")
    labels = learner.arms if actions is None else list(islice(actions, _core.most_actions))
    labels = [label.item() if isinstance(label, np.generic) else label for label in labels]
    if len(set(labels)) < len(labels):
        raise ValueError("actions must not name an arm twice")
    return Offer(labels, None, to_json(labels).encode())


def choose(
    learner: Learner, context: Any, offer: Offer, slots: int | Sequence[str], mask: ArrayLike | None
) -> Choice:
    """Fill each slot from the actions that it allows and that no earlier one took, while there are any."""
    count, names = _slots(slots)
    masks = _masks(mask, count, len(offer.actions))
    choice = Choice(_context(learner, context), [], [], [], [], names)
    for given in masks:
        allowed = given
        if choice.rows:
            allowed = np.ones(len(offer.actions), bool) if given is None else given.copy()
            allowed[choice.rows] = False
            if not allowed.any():
                break
        if isinstance(learner, RecordBandit):
            row, probability = learner.sample(context, offer.prepared, allowed)
        else:
            among = offer.actions if allowed is None else list(compress(offer.actions, allowed))
            arm, probability = learner.sample(context, among)
            row = offer.actions.index(arm)
        choice.played.append(offer.actions[row])
        choice.rows.append(row)
        choice.probabilities.append(probability)
        choice.excluded.append([] if given is None else np.flatnonzero(~given).tolist())
    return choice


def written(learner: Learner, choice: Choice) -> str:
    """As JSON. A request that could be decided but not learned is refused now, while its caller can hear."""
    text = to_json(choice)
    if isinstance(learner, RecordBandit) and len(text) ** 2 > _MOST_PAIRS:  # a term takes a character or more
        context, played, *_ = json.loads(text)
        if (pairs := (1 + _terms(context)) * (1 + max(map(_terms, played)))) > _MOST_PAIRS:
            raise ValueError(
                f"the context and the action make up to {pairs:,} pairs, and an update takes {_MOST_PAIRS:,}"
            )
    return text


def _terms(value: Any) -> int:
    """At most. A number has a trend, two knots and a tail."""
    if isinstance(value, dict):
        return sum(map(_terms, value.values()))
    return len(value) if isinstance(value, list) else 1 if isinstance(value, str) else 4


def _slots(slots: Any) -> tuple[int, list[str] | None]:
    if isinstance(slots, int | np.integer) and not isinstance(slots, bool):
        count, names = int(slots), None
    elif isinstance(slots, list | tuple) and all(isinstance(name, str) for name in slots):
        count, names = len(slots), list(slots)
        if len(set(slots)) < count:
            raise ValueError("slots must have different names")
    else:
        raise TypeError(f"slots must be a count or a list of names, got {slots!r:.60}")
    if not 1 <= count <= _MOST_SLOTS:
        raise ValueError(f"slots must number from 1 to {_MOST_SLOTS}, got {count}")
    return count, names


def _masks(mask: ArrayLike | None, slots: int, actions: int) -> Any:
    if mask is None:
        return [None] * slots
    array = np.asarray(mask)
    if array.dtype != bool or array.shape not in ((actions,), (slots, actions)):
        raise ValueError(
            f"mask must hold {actions} booleans, or a row of them for each slot, got shape {array.shape} "
            f"of {array.dtype}"
        )
    return np.broadcast_to(array, (slots, actions))


def _context(learner: Learner, context: Any) -> Any:
    """As it will be learned. A record stays one, so that other learners can read the journal by name."""
    if isinstance(learner, RecordBandit) or context is None or isinstance(context, Mapping):
        return context
    return np.asarray(features_in(context, "context", learner._columns, learner.dim))


def learn(learner: Learner, outcomes: Sequence[Outcome]) -> None:
    """All or nothing."""
    rows = [
        (choice.context, played, reward, slot)
        for _, choice, rewards, _ in outcomes
        if rewards is not None
        for slot, (played, reward) in enumerate(zip(choice.played, rewards, strict=True))
    ]
    if not rows:
        return
    contexts, played, rewards, slots = map(list, zip(*rows, strict=True))
    if isinstance(learner, RecordBandit):
        learner.update_many(contexts, played, rewards, slots=slots)
    else:
        features = features_in(contexts, "contexts", learner._columns, learner.dim) if learner.dim else None
        learner.update_many(features, played, rewards)


def describe(learner: Learner) -> dict[str, Any]:
    """What `fit` needs to make another like it."""
    if isinstance(learner, RecordBandit):
        return {"family": learner.family, "categorical": learner.categorical}
    return {"family": learner.family, "dim": learner.dim, "arms": learner.arms, "columns": learner._columns}
