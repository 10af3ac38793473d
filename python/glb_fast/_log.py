"""Logged decisions."""

import json
import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from operator import getitem
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glb_fast import _core
from glb_fast._types import Action, Array, Label
from glb_fast.schema._frames import records_in

_OF_A_JOURNAL = ("places", "times", "event_ids", "groups", "shares", "units", "predictions", "earnings")
_BY_ROW = ("arms", "rewards", "propensities", "actions", "slots", "excluded", "weights", *_OF_A_JOURNAL)
_OF_THE_WHOLE = ("labels", "has_page_rewards", "journal")


class Log:
    """Logged rounds: what was seen, what was played, what it earned, and how likely that play was.

    A log cannot be changed. Each argument but the last two is an attribute too.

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
        excluded: For each row, the rows of its `actions`, or else of `labels`, that were not allowed.
        labels: Every arm that the log could name, for a policy that has no arms of its own.
        weights: How many rounds each row stands for, in a log that was thinned.
        has_page_rewards: Whether a slate has one reward for all its slots, which each of its rows repeats.
        journal: The name of the journal that it is from.
        places: Each row's place in the order in which that journal's loop learned.
        times: When each was decided, in seconds. NaN if that is not known.
        event_ids: Each one's name.
        groups: Whose choice each was, `"learner"` or `"baseline"`.
        shares: The chance that it would be the learner's.
        units: A whole number that is the same in all the rounds that share one draw of the group.
        predictions: The mean reward that the learner expected of the first slot.
        earnings: Each round's value × reward − cost, summed over its slots. Each of its rows repeats that.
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
    weights: Array | None
    has_page_rewards: bool
    journal: str | None
    places: NDArray[np.int64] | None
    times: Array | None
    event_ids: NDArray[Any] | None
    groups: NDArray[Any] | None
    shares: Array | None
    units: NDArray[np.int64] | None
    predictions: Array | None
    earnings: Array | None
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
        weights: ArrayLike | None = None,
        has_page_rewards: bool = False,
        journal: str | None = None,
        places: ArrayLike | None = None,
        times: ArrayLike | None = None,
        event_ids: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        shares: ArrayLike | None = None,
        units: ArrayLike | None = None,
        predictions: ArrayLike | None = None,
        earnings: ArrayLike | None = None,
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
            propensities=_optional("propensities", propensities, float, rows),
            actions=actions,
            slots=_optional("slots", slots, np.intp, rows),
            excluded=excluded,
            labels=None if labels is None else list(labels),
            weights=_optional("weights", weights, float, rows),
            has_page_rewards=has_page_rewards,
            journal=journal,
            places=_optional("places", places, np.int64, rows),
            times=_optional("times", times, float, rows),
            event_ids=_optional("event_ids", event_ids, object, rows),
            groups=_optional("groups", groups, object, rows),
            shares=_optional("shares", shares, float, rows),
            units=_optional("units", units, np.int64, rows),
            predictions=_optional("predictions", predictions, float, rows),
            earnings=_optional("earnings", earnings, float, rows),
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
        if self.weights is not None:
            require(
                "weights", self.weights, (self.weights > 0) & np.isfinite(self.weights), "above 0 and finite"
            )
        if self.shares is not None:
            require("shares", self.shares, (self.shares >= 0) & (self.shares <= 1), "from 0 to 1")
        if self.groups is not None:
            is_known = (self.groups == "learner") | (self.groups == "baseline")
            require("groups", self.groups, is_known, '"learner" or "baseline"')
        has_offers = self.actions is not None or self.labels is not None
        if self.excluded is not None and (not has_offers or len(self.excluded) != len(self)):
            raise ValueError(f"excluded must be {len(self)} lists of rows, and needs actions or labels")
        if self.actions is not None:
            _check_offers(self.actions, self.arms)
        if self.slots is not None:
            follows = (self.slots == 0) | (self.slots == np.append(-1, self.slots[:-1]) + 1)
            require("slots", self.slots, follows, "0, or one more than in the row before")

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a Log cannot be changed: make another, as by replace({name}=...)")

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
        return self._rows(self.starts)

    def since(self, time: float) -> "Log":
        """The rounds that were decided at this time or later."""
        if self.times is None:
            raise ValueError("this log has no times")
        return self._rows(np.flatnonzero(self.times >= time))

    def _rows(self, rows: NDArray[np.intp]) -> "Log":
        if len(rows) == len(self):
            return self
        contexts = self.records if hasattr(self.contexts, "columns") else self.contexts
        return self._part(lambda column: [column[row] for row in rows], contexts)

    def replace(self, **changes: Any) -> "Log":
        """A log with these arguments in place of its own."""
        own = {name: getattr(self, name) for name in ("contexts", *_BY_ROW, *_OF_THE_WHOLE)}
        arguments: dict[str, Any] = own | {"names": self._names} | changes
        return Log(**arguments)

    def _part(self, choose: Callable[[Any], Any], contexts: Any) -> "Log":
        columns = {name: getattr(self, name) for name in _BY_ROW} | {"names": self._names}
        chosen = {name: choose(column) for name, column in columns.items() if column is not None}
        return self.replace(contexts=choose(contexts), **chosen)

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

    @cached_property
    def codes(self) -> NDArray[np.uint64]:
        """A number for each row's arm, which is the same in any process, and for 7 and "7"."""
        arms = self._names or self.arms
        if self._names is None and self.actions is not None:
            ids = (action.get("id") if isinstance(action, dict) else action for action in self.played)
            arms = [name if isinstance(name, str | int) else row for name, row in zip(ids, arms, strict=True)]
        codes = {arm: code_of(arm) for arm in set(arms)}
        return np.fromiter(map(codes.__getitem__, arms), np.uint64, len(self))

    def choices(self, arms: int) -> NDArray[np.intp]:
        """How many each row could choose from. `arms` is their number in a log without `actions`."""
        counts = (
            np.full(len(self), arms) if self.actions is None else np.fromiter(map(len, self.actions), np.intp)
        )
        if self.excluded is None:
            return counts if self.slots is None else counts - self.slots
        for row, excluded in enumerate(self.excluded):
            slot = 0 if self.slots is None else self.slots[row]
            earlier = self.arms[row - slot : row]
            counts[row] -= len(excluded) + slot - sum(arm in excluded for arm in earlier if self.actions)
        return counts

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


def _optional(name: str, values: Any, dtype: type, rounds: int) -> NDArray[Any] | None:
    return None if values is None else _column(name, values, dtype, rounds)


def code_of(arm: Label) -> int:
    return zlib.crc32(str(arm).encode(errors="replace"))


def _check_offers(actions: Sequence[Sequence[Any]], arms: list[Any]) -> None:
    if len(actions) != len(arms) or any(isinstance(offer, str | Mapping) for offer in actions[:1]):
        raise ValueError(f"actions must be {len(arms)} lists, with what was on offer in each row")
    for row, (offer, arm) in enumerate(zip(actions, arms, strict=True)):
        if not isinstance(arm, (int, np.integer)) or not 0 <= arm < len(offer):
            raise ValueError(
                f"arms must be rows of the {len(offer)} actions on offer, got {arm!r} in row {row}"
            )
