"""Logged decisions."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from operator import getitem
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glb_fast import _core
from glb_fast._types import Action, Array, Label
from glb_fast.schema._frames import records_in


class Log:
    """Logged rounds: what was seen, what was played, what it earned, and how likely that play was.

    A log cannot be changed. Each argument up to `labels` is an attribute too.

    Args:
        contexts: What the policy is given in each round: a context for a `ContextualBandit` or a
            `RecordBandit`, the matrix of arms for a `GLBOMD`. A data frame stays one.
        arms: The arm played. With `actions` it is a row of those. Without, it is its label if the policy has
            `.arms`, and otherwise its position.
        rewards: The reward of that arm.
        propensities: The probability with which the logging policy played it, in (0, 1]. A log without them
            can be learned from, but not judged.
        actions: The actions that were on offer in each round, as records or labels.
        slots: For slates, which take a row for each slot: 0 in a slate's first row, then 1, and so on. A
            propensity is given the slots before it.
        excluded: For each row, the rows of its `actions` that were not allowed.
        labels: Every arm that the log could name, for a policy that has no arms of its own.
        names: Each row's arm by name, where its action has no `id` to say that.
        encoded_for: The `categorical` of a `RecordBandit`. The records are then checked and encoded now, and
            not when it learns them.
    """

    contexts: Any
    arms: list[Any]
    rewards: Array
    propensities: Any
    actions: Sequence[Sequence[Any]] | None
    slots: NDArray[np.intp] | None
    excluded: Sequence[Sequence[int]] | None
    labels: Sequence[Label] | None
    _names: Sequence[Label] | None = None
    _encoded: tuple[set[str], Any, Any] | None = None

    def __init__(
        self,
        contexts: Sequence[Any] | Array,
        arms: Sequence[Label] | ArrayLike,
        rewards: ArrayLike,
        propensities: ArrayLike | None,
        *,
        actions: Sequence[Sequence[Any]] | None = None,
        slots: ArrayLike | None = None,
        excluded: Sequence[Sequence[int]] | None = None,
        labels: Sequence[Label] | None = None,
        names: Sequence[Label] | None = None,
        encoded_for: Collection[str] | None = None,
    ) -> None:
        if hasattr(contexts, "__array__") and not hasattr(contexts, "columns"):
            contexts = np.asarray(contexts)
        rows = len(contexts)
        vars(self).update(
            contexts=contexts,
            arms=_column("arms", arms, object, rows).tolist(),
            rewards=_column("rewards", rewards, float, rows),
            propensities=None if propensities is None else _column("propensities", propensities, float, rows),
            actions=actions,
            slots=None if slots is None else _column("slots", slots, np.intp, rows),
            excluded=excluded,
            labels=None if labels is None else list(labels),
            _names=None if names is None else _column("names", names, object, rows).tolist(),
        )
        self._check()
        if encoded_for is not None:
            categorical = set(encoded_for)
            records = [context or {} for context in records_in(contexts, "contexts")]
            catalogues = [_core.Catalogue(each, categorical) for each in (records, self.played)]
            vars(self).update(_encoded=(categorical, *catalogues))

    def _check(self) -> None:
        require("rewards", self.rewards, np.isfinite(self.rewards), "finite")
        if self.propensities is not None:
            valid = (self.propensities > 0) & (self.propensities <= 1)
            require("propensities", self.propensities, valid, "above 0 and at most 1")
        if self.excluded is not None and (self.actions is None or len(self.excluded) != len(self)):
            raise ValueError(f"excluded must be {len(self)} lists of rows, and needs actions")
        if self.actions is not None:
            _check_offers(self.actions, self.arms)
        if self.slots is not None:
            follows = (self.slots == 0) | (self.slots == np.append(-1, self.slots[:-1]) + 1)
            require("slots", self.slots, follows, "0, or one more than in the row before")

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a Log cannot be changed: make another with the {name} that you want")

    def __len__(self) -> int:
        return len(self.arms)

    def __getitem__(self, rounds: slice) -> "Log":
        """Consecutive rounds. A slate is one round."""
        start, stop, _ = rounds.indices(self.rounds)
        ends = np.append(self.starts, len(self))
        rows = slice(int(ends[start]), int(ends[max(start, stop)]))
        return self._part(lambda column: column[rows], self.contexts)

    def first_slots(self) -> "Log":
        """The log without the later slots of its slates."""
        if self.rounds == len(self):
            return self
        contexts = self.records if hasattr(self.contexts, "columns") else self.contexts
        return self._part(lambda column: [column[row] for row in self.starts], contexts)

    def _part(self, choose: Callable[[Any], Any], contexts: Any) -> "Log":
        def chosen(column: Any) -> Any:
            return None if column is None else choose(column)

        return Log(
            choose(contexts),
            choose(self.arms),
            choose(self.rewards),
            chosen(self.propensities),
            actions=chosen(self.actions),
            slots=chosen(self.slots),
            excluded=chosen(self.excluded),
            labels=self.labels,
            names=chosen(self._names),
        )

    @property
    def rounds(self) -> int:
        """The number of decisions, in which a slate counts once."""
        return len(self.starts)

    @cached_property
    def starts(self) -> NDArray[np.intp]:
        """The first row of each round."""
        return np.arange(len(self)) if self.slots is None else np.flatnonzero(self.slots == 0)

    @cached_property
    def played(self) -> list[Action]:
        """Each row's action, as `RecordBandit.update_many` takes it."""
        if self.actions is None:
            return list(map(str, self.arms))
        return list(map(as_action, map(getitem, self.actions, self.arms)))

    @cached_property
    def names(self) -> list[Label]:
        """Each row's arm by name: its label, its action's `id`, or else that action as JSON."""
        if self._names is not None:
            return list(self._names)
        if self.actions is None:
            return self.arms
        return list(map(name_of, map(getitem, self.actions, self.arms)))

    @property
    def records(self) -> Sequence[Any]:
        """The contexts, with the rows of a data frame as records."""
        return list(records_in(self.contexts, "contexts"))

    def _encoded_for(self, categorical: Collection[str]) -> tuple[Any, Any] | None:
        """The contexts and the played actions, if they were encoded for a learner with these fields."""
        return self._encoded[1:] if self._encoded and self._encoded[0] == set(categorical) else None


def as_action(offered: Any) -> Action:
    return str(offered) if isinstance(offered, (int, np.integer)) else offered


def name_of(offered: Any) -> Label:
    if not isinstance(offered, Mapping):
        return offered
    name = offered.get("id")
    return name if isinstance(name, str | int) else json.dumps(dict(offered), sort_keys=True, default=str)


def require(name: str, values: NDArray[Any], valid: Any, wanted: str) -> None:
    if not valid.all():
        row = valid.argmin()
        raise ValueError(f"{name} must be {wanted}, got {values[row]} in row {row}")


def _column(name: str, values: Any, dtype: type, rounds: int) -> NDArray[Any]:
    column: NDArray[Any] = np.array(values, dtype=dtype)
    if column.shape != (rounds,):
        raise ValueError(f"{name} must have shape ({rounds},), one per context, got {column.shape}")
    column.flags.writeable = False
    return column


def _check_offers(actions: Sequence[Sequence[Any]], arms: list[Any]) -> None:
    if len(actions) != len(arms) or any(isinstance(offer, str | Mapping) for offer in actions[:1]):
        raise ValueError(f"actions must be {len(arms)} lists, with what was on offer in each row")
    for row, (offer, arm) in enumerate(zip(actions, arms, strict=True)):
        if not isinstance(arm, (int, np.integer)) or not 0 <= arm < len(offer):
            raise ValueError(
                f"arms must be rows of the {len(offer)} actions on offer, got {arm!r} in row {row}"
            )
