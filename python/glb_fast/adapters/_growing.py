"""River and coba reveal features and arms as they go, whereas a dense learner's size is fixed.

So the first request picks the learner. Text may take any number of values, and gets a `RecordBandit`. Numbers
get a dense learner with some room to spare. Users' pickles name these classes and their attributes.
"""

import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from glb_fast._core import limits
from glb_fast._learners import GLBOMD, ContextualBandit, RecordBandit
from glb_fast._requests import LabelRequest, RecordRequest, Request
from glb_fast._types import REWARD_RANGES, RecordOptions
from glb_fast.adapters._features import (
    FeatureSlots,
    Fields,
    OutOfRoomError,
    features_of,
    fields_of,
    record_of,
)

# A dense learner could take more, but would be slow and large.
_MOST_ARMS = 10_000
_MOST_NUMBERS = 2**28  # in the arms' matrices together

# Growing is brief, and holds the GIL anyway. One lock for all leaves each policy free to be pickled.
_GROWING = threading.Lock()


class Growing(ABC):
    """With `max_features` there is only the dense learner, which refuses what does not fit."""

    _records: RecordBandit | None = None  # it learns nothing until it is in charge
    _has_outgrown = False  # whether it is

    def __init__(self, max_features: int | None, options: Mapping[str, Any]) -> None:
        self._options = options
        self._slots = FeatureSlots(max_features)
        self._bandit: Any = None
        if max_features is None:
            shared = {name: options[name] for name in RecordOptions.__annotations__ if name in options}
            self._records = RecordBandit(options["family"], **shared)

    def request(self, context: Any, actions: Sequence[Any]) -> Request:
        """The context and the actions, put to the learner that is in charge."""
        if len(actions) == 0:
            raise ValueError("there must be at least one arm to choose from")
        fields = fields_of(context)
        with _GROWING:
            if self._bandit is None and not self._has_outgrown and self._suits_records(fields, actions):
                self._has_outgrown = True
            if not self._has_outgrown:
                try:
                    return self._dense_request(fields, actions)
                except OutOfRoomError as error:
                    self._hand_over(error)
            return RecordRequest(self._records, record_of(fields), list(map(self._record, actions)))

    def update(self, context: Any, action: Any, reward: float) -> None:
        _check_reward(self._options["family"], reward)
        self.request(context, [action]).update(0, reward)

    @property
    def _dense_options(self) -> list[str]:
        return sorted(set(self._options) - {"family", *RecordOptions.__annotations__})

    def _suits_records(self, context: Fields, actions: Sequence[Any]) -> bool:
        if self._records is None or self._dense_options:
            return False
        described = [context, *self._described(actions)]
        return any(isinstance(value, str) for fields in described for value in fields.values())

    def _hand_over(self, error: OutOfRoomError) -> None:
        if self._records is None:
            raise ValueError(*error.args) from None
        self._has_outgrown = True
        losses = []
        if self._bandit is not None and (rounds := self._bandit.rounds - self._records.rounds) > 0:
            losses.append(f"without the last {rounds:,} rounds, which a larger max_features would keep")
        if self._dense_options:
            losses.append(f"without {', '.join(self._dense_options)}")
        if losses:
            warnings.warn(
                f"a RecordBandit takes over for lack of room, {', and '.join(losses)}", stacklevel=4
            )

    def _require_room(self, dim: int, arms: int) -> None:
        if self._records is not None and (dim > limits.dim or arms > min(_MOST_ARMS, _MOST_NUMBERS / dim**2)):
            raise OutOfRoomError

    @abstractmethod
    def _described(self, actions: Sequence[Any]) -> list[Fields]:
        """Those fields of the actions that the dense learner would need room for."""

    @abstractmethod
    def _dense_request(self, context: Fields, actions: Sequence[Any]) -> Request: ...

    @abstractmethod
    def _record(self, action: Any) -> Any: ...


class GrowingBandit(Growing):
    """Its dense learner is a `ContextualBandit`, which takes on any hashable as a new arm."""

    def __init__(self, max_features: int | None, options: Mapping[str, Any]) -> None:
        ContextualBandit(1, 1, **options)  # refuse bad options now, not on first use
        super().__init__(max_features, options)
        self.numbers: dict[Hashable, int] = {}

    def _described(self, actions: Sequence[Hashable]) -> list[Fields]:
        return []

    def _dense_request(self, context: Fields, actions: Sequence[Hashable]) -> Request:
        vector = self._slots.vector(features_of(context))
        if new := [arm for arm in actions if arm not in self.numbers]:
            self._require_room(len(vector), len(self.numbers) + len(new))
        for arm in new:
            if self._bandit is None:
                self._bandit = ContextualBandit(len(vector), 1, **self._options)
            else:
                self._bandit.add_arm(len(self.numbers))
            self.numbers[arm] = len(self.numbers)
        return LabelRequest(self._bandit, vector, [self.numbers[arm] for arm in actions])

    def _record(self, action: Hashable) -> str:
        return str(self.numbers.setdefault(action, len(self.numbers)))


class GrowingShared(Growing):
    """Its dense learner is a `GLBOMD`, on the products of the context's features and the action's."""

    def __init__(self, max_features: int | None, options: Mapping[str, Any]) -> None:
        GLBOMD(1, **options)  # refuse bad options now, not on first use
        super().__init__(max_features, options)

    def _described(self, actions: Sequence[Any]) -> list[Fields]:
        return list(map(fields_of, actions))

    def _dense_request(self, context: Fields, actions: Sequence[Any]) -> Request:
        left = _with_constant(context)
        arms = []
        for right in map(_with_constant, self._described(actions)):
            self._require_room(len(left) * len(right), 1)
            arms.append(self._slots.vector({(i, j): x * a for j, a in right for i, x in left}))
        if self._bandit is None:
            self._require_room(len(arms[0]), 1)
            self._bandit = GLBOMD(len(arms[0]), **self._options)
        return Request(self._bandit, np.array(arms))

    def _record(self, action: Any) -> Any:
        return record_of(fields_of(action))


def _with_constant(fields: Fields) -> list[tuple[Hashable, float]]:
    return [(None, 1.0), *features_of(fields).items()]


def _check_reward(family: Any, reward: Any) -> None:
    if isinstance(reward, tuple | list | str):
        raise TypeError(
            f"reward must be a number, got {reward!r:.60}: interaction-grounded feedback is not one, "
            'even for family="gaussian"'
        )
    low, high = REWARD_RANGES[family]
    if family != "gaussian" and (reward < low or reward > high):
        raise ValueError(
            f"a reward of {reward} is outside the {family} family's range. For rewards of any size, such as "
            'those of coba\'s "ips" and "dr" evaluators, use family="gaussian"'
        )
