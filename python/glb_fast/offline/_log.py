"""Logged decisions."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glb_fast._frames import records_in
from glb_fast._types import Action, Array, Label


class Log:
    """Logged rounds: what was seen, what was played, what it earned, and how likely that play was.

    Args:
        contexts: What the policy is given in each round: a context for a `ContextualBandit` or a
            `RecordBandit`, the matrix of arms for a `GLBOMD`.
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
    """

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
    ) -> None:
        self._given = contexts  # a learner reads a data frame by its names
        self.contexts = np.asarray(contexts) if hasattr(contexts, "__array__") else contexts
        rounds = len(self.contexts)
        self.arms: list[Any] = _column("arms", arms, object, rounds).tolist()
        self.rewards = _column("rewards", rewards, float, rounds)
        require("rewards", self.rewards, np.isfinite(self.rewards), "finite")
        self.propensities: Any = propensities
        if propensities is not None:
            self.propensities = _column("propensities", propensities, float, rounds)
            valid = (self.propensities > 0) & (self.propensities <= 1)
            require("propensities", self.propensities, valid, "above 0 and at most 1")
        self.actions, self.excluded, self.labels = actions, excluded, labels
        if excluded is not None and (actions is None or len(excluded) != rounds):
            raise ValueError(f"excluded must be {rounds} lists of rows, and needs actions")
        if actions is not None:
            _check_offers(actions, self.arms)
        self.slots = None if slots is None else _column("slots", slots, np.intp, rounds)
        if self.slots is not None:
            follows = (self.slots == 0) | (self.slots == np.append(-1, self.slots[:-1]) + 1)
            require("slots", self.slots, follows, "0, or one more than in the row before")

    def __len__(self) -> int:
        return len(self.arms)

    def __getitem__(self, rounds: slice) -> "Log":
        """Consecutive rounds. A slate is one round."""
        start, stop, _ = rounds.indices(self.rounds)
        ends = np.append(self.starts, len(self))
        rows = slice(int(ends[start]), int(ends[max(start, stop)]))
        return self._with(lambda column: column[rows], self._given)

    def first_slots(self) -> "Log":
        """The log without the later slots of its slates."""
        if self.rounds == len(self):
            return self
        is_frame = hasattr(self._given, "columns")
        return self._with(
            lambda column: [column[row] for row in self.starts], self.records if is_frame else self._given
        )

    def _with(self, choose: Callable[[Any], Any], contexts: Any) -> "Log":
        propensities, actions, slots, excluded = (
            None if column is None else choose(column)
            for column in (self.propensities, self.actions, self.slots, self.excluded)
        )
        contexts, arms, rewards = map(choose, (contexts, self.arms, self.rewards))
        return Log(
            contexts,
            arms,
            rewards,
            propensities,
            actions=actions,
            slots=slots,
            excluded=excluded,
            labels=self.labels,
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
        return [as_action(offer[arm]) for offer, arm in zip(self.actions, self.arms, strict=True)]

    @cached_property
    def prepared(self) -> tuple[Any, ...]:
        """The contexts and the played actions, which a reader may have encoded already."""
        return self._given, self.played

    @cached_property
    def names(self) -> list[Label]:
        """Each row's arm by name: its label, its action's `id`, or else that action as JSON."""
        if self.actions is None:
            return self.arms
        return [name_of(offer[arm]) for offer, arm in zip(self.actions, self.arms, strict=True)]

    @cached_property
    def records(self) -> Sequence[Any]:
        """The contexts, with the rows of a data frame as records."""
        return list(records_in(self._given, "contexts"))


def as_action(offered: Any) -> Action:
    return str(offered) if isinstance(offered, (int, np.integer)) else offered


def name_of(offered: Any) -> Label:
    if not isinstance(offered, Mapping):
        return offered
    name = offered.get("id")
    return name if isinstance(name, str | int) else json.dumps(dict(offered), sort_keys=True, default=str)


def batches(logs: Log | Iterable[Log]) -> Iterator[Log]:
    """Those that have rounds. They must have propensities."""
    empty = True
    for log in filter(len, [logs] if isinstance(logs, Log) else logs):
        if log.propensities is None:
            raise ValueError("the log must have propensities: the probability with which each arm was played")
        empty = False
        yield log
    if empty:
        raise ValueError("logs must hold at least one round")


def require(name: str, values: NDArray[Any], valid: Any, wanted: str) -> None:
    if not valid.all():
        row = valid.argmin()
        raise ValueError(f"{name} must be {wanted}, got {values[row]} in row {row}")


def _column(name: str, values: Any, dtype: type, rounds: int) -> NDArray[Any]:
    column: NDArray[Any] = np.array(values, dtype=dtype)
    if column.shape != (rounds,):
        raise ValueError(f"{name} must have shape ({rounds},), one per context, got {column.shape}")
    return column


def _check_offers(actions: Sequence[Sequence[Any]], arms: list[Any]) -> None:
    if len(actions) != len(arms) or any(isinstance(offer, str | Mapping) for offer in actions[:1]):
        raise ValueError(f"actions must be {len(arms)} lists, with what was on offer in each row")
    for row, (offer, arm) in enumerate(zip(actions, arms, strict=True)):
        if not isinstance(arm, int | np.integer) or not 0 <= arm < len(offer):
            raise ValueError(
                f"arms must be rows of the {len(offer)} actions on offer, got {arm!r} in row {row}"
            )
