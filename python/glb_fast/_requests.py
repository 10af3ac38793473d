"""A request put to a learner, whichever way that learner takes its actions.

There are three ways: as rows of features, as labels, and as records. Here each answers in rows of the actions
on offer. Only the learner's public calls are used, so any object that has them will do.
"""

from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glb_fast._core import limits
from glb_fast._types import Array

Mask = NDArray[np.bool_] | None


class Standing(NamedTuple):
    """How each action stood when a decision was drawn.

    Attributes:
        scores: As the learner's `scores` gives them.
        probabilities: The chance of filling the first slot.
    """

    scores: Array
    probabilities: Array


class Answer(NamedTuple):
    """What a learner's `decide` gives. Each list has an entry for each slot that was filled.

    Attributes:
        rows: The chosen rows of the actions.
        probabilities: Each one's chance, given the slots before it.
        actions: What is in those rows.
        standing: How every action stood, if that was asked for.
    """

    rows: list[int]
    probabilities: list[float]
    actions: list[Any]
    standing: Standing | None


class Request:
    """For a learner whose one argument is a matrix, with a row for each action."""

    __slots__ = ("arguments", "learner", "stakes")

    def __init__(self, learner: Any, *arguments: Any) -> None:
        self.learner = learner
        self.arguments = arguments
        self.stakes: dict[str, Any] = {}  # the values and the costs, as the learner takes them

    def set_stakes(self, **stakes: Array | None) -> None:
        """`values` and `costs`, with a number for each action on offer."""
        self.stakes = {name: numbers for name, numbers in stakes.items() if numbers is not None}

    def select(self, mask: Mask = None) -> int:
        return self.learner.select(*self.arguments, **self._allowing(mask))

    def sample(self, mask: Mask = None) -> tuple[int, float]:
        return self.learner.sample(*self.arguments, **self._allowing(mask))

    def probabilities(self, mask: Mask = None) -> Array:
        """A policy that is a plain function gives them itself."""
        return getattr(self.learner, "probabilities", self.learner)(*self.arguments, **self._allowing(mask))

    def predict(self) -> Array:
        return self.learner.predict(*self.arguments)

    def update(self, row: int, reward: float) -> None:
        (arms,) = self.arguments
        self.learner.update(arms[row], reward)

    def _allowing(self, mask: Mask) -> dict[str, Any]:
        return self.stakes if mask is None else {"mask": mask, **self.stakes}

    def _slate_in_turn(self, slots: int, masks: Mask, actions: int) -> tuple[list[int], list[float]]:
        rows: list[int] = []
        chances = []
        allowed = None if masks is None else masks[0]
        for _ in range(slots):
            if rows:
                allowed = allowed_after(rows, masks, actions)
                if not allowed.any():
                    break
            row, chance = self.sample(allowed)
            rows.append(row)
            chances.append(chance)
        return rows, chances


class RecordRequest(Request):
    """For a learner that takes a context and a record for each action."""

    __slots__ = ()

    def update(self, row: int, reward: float) -> None:
        context, actions = self.arguments
        self.learner.update(context, actions[row], reward)

    def update_slate(self, rewards: Sequence[float]) -> None:
        """The actions filled the slots in their order. All are learned, or none."""
        context, actions = self.arguments
        if len(actions) == 1:  # as most are, and this call is quicker
            self.learner.update(context, actions[0], rewards[0])
        else:
            self.learner.update_many([context] * len(actions), actions, rewards, slots=range(len(actions)))

    def answer(self, slots: int, mask: ArrayLike | None, standing: bool) -> Answer:
        context, actions = self.arguments
        masks = masks_of(mask, slots, len(actions))
        if self.stakes:
            rows, chances = self._slate_by_worth(slots, masks)
            scores = self.learner.scores(context, actions)
            probabilities = self.probabilities(None if masks is None else masks[0])
        else:
            flat = None if masks is None else masks.ravel()
            rows, chances, scores, probabilities = self.learner._answer(context, actions, slots, flat)
        chosen = [actions[row] for row in rows]
        return Answer(rows, chances, chosen, Standing(scores, probabilities) if standing else None)

    def predict_rows(self, rows: list[int]) -> list[float]:
        return self.learner.predict(*self.arguments, rows).tolist()

    def _slate_by_worth(self, slots: int, masks: Mask) -> tuple[list[int], list[float]]:
        if masks is not None and (masks != masks[0]).any():
            return self._slate_in_turn(slots, masks, masks.shape[1])
        allowing = self._allowing(None if masks is None else masks[0])
        rows, chances = self.learner.sample_slate(*self.arguments, slots, **allowing)
        return rows.tolist(), chances.tolist()


class LabelRequest(Request):
    """For a learner that has `arms` of its own. `labels` are on offer, and `are_all` says they are those."""

    __slots__ = ("_are_all", "_labels")

    def __init__(self, learner: Any, context: Any, labels: list[Any], are_all: bool = False) -> None:
        super().__init__(learner, context)
        self._labels = labels
        self._are_all = are_all

    def set_stakes(self, **stakes: Array | None) -> None:
        super().set_stakes(**stakes)
        for name, numbers in self.stakes.items():
            self.stakes[name] = dict(zip(self._labels, numbers, strict=True))

    def predict_rows(self, rows: list[int]) -> list[float]:
        return self.predict()[rows].tolist()

    def select(self, mask: Mask = None) -> int:
        return self._labels.index(super().select(mask))

    def sample(self, mask: Mask = None) -> tuple[int, float]:
        label, probability = self.learner.sample(*self.arguments, **self._allowing(mask))
        return self._labels.index(label), probability

    def probabilities(self, mask: Mask = None) -> Array:
        return self._offered(super().probabilities(mask))

    def predict(self) -> Array:
        return self._offered(super().predict())

    def update(self, row: int, reward: float) -> None:
        self.learner.update(*self.arguments, self._labels[row], reward)

    def update_slate(self, rewards: Sequence[float]) -> None:
        """The labels filled the slots in their order. All are learned, or none."""
        (context,) = self.arguments
        self.learner.update_many([context] * len(self._labels), self._labels, rewards)

    def answer(self, slots: int, mask: ArrayLike | None, standing: bool) -> Answer:
        masks = masks_of(mask, slots, len(self._labels))
        allowed = None if masks is None else masks[0]
        if not self._labels or (allowed is not None and not allowed.any()):
            raise ValueError("there must be an action that is allowed in the first slot")
        stood = None
        if standing:
            probabilities = self.probabilities(allowed)
            stood = Standing(self._offered(self.learner.scores(*self.arguments)), probabilities)
        rows, chances = self._slate_in_turn(slots, masks, len(self._labels))
        return Answer(rows, chances, [self._labels[row] for row in rows], stood)

    def _allowing(self, mask: Mask) -> dict[str, Any]:
        if mask is not None:
            return {"among": list(compress(self._labels, mask)), **self.stakes}
        return self.stakes if self._are_all else {"among": self._labels, **self.stakes}

    def _offered(self, values: Array) -> Array:
        """From a value for each of the learner's arms, to one for each label on offer."""
        if self._are_all:
            return values
        places = {arm: place for place, arm in enumerate(self.learner.arms)}
        return values[[places[label] for label in self._labels]]


def allowed_after(rows: list[int], masks: Mask, actions: int) -> NDArray[np.bool_]:
    """What the next slot of a slate may take, once these rows have filled the slots before it."""
    allowed = np.ones(actions, bool) if masks is None else masks[len(rows)].copy()
    allowed[rows] = False
    return allowed


def masks_of(mask: ArrayLike | None, slots: int, actions: int) -> Mask:
    """A row for each slot."""
    if not isinstance(slots, int | np.integer):
        raise TypeError(f"slots must be a count, got {slots!r:.60}")
    if not 1 <= slots <= limits.slots:
        raise ValueError(f"slots must number from 1 to {limits.slots}, got {slots}")
    if mask is None:
        return None
    array = np.asarray(mask)
    if array.dtype != bool or array.shape not in ((actions,), (slots, actions)):
        raise ValueError(
            f"mask must hold {actions} booleans, or a row of them for each slot, got shape {array.shape} "
            f"of {array.dtype}"
        )
    return np.broadcast_to(array, (slots, actions))
