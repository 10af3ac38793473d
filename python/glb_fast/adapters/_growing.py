"""River and coba reveal features and arms as they go, whereas a dense learner's size is fixed.

So a `RecordBandit` learns every round beside the dense learner, and takes over if that runs out of room.
"""

import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

import glb_fast
from glb_fast._types import REWARD_RANGES, Array, RecordOptions
from glb_fast.adapters._features import (
    FeatureSlots,
    Fields,
    OutOfRoomError,
    features_of,
    fields_of,
    record_of,
)

_MOST_FEATURES = 4096  # the dense learners' limit
_MOST_ARMS = 10_000
_MOST_NUMBERS = 2**28  # in the arms' matrices together

# Growing is brief, and holds the GIL anyway. One lock for all leaves each policy free to be pickled.
_GROWING = threading.Lock()

Request = TypeVar("Request")
Among = tuple[Array, list[int]]  # a context, and the numbers of the arms on offer


class _Growing(ABC, Generic[Request]):
    """With `max_features`, the dense learner stays in charge, and refuses what does not fit."""

    _records: "glb_fast.RecordBandit | None" = None
    _has_outgrown = False

    def __init__(self, max_features: int | None, options: Mapping[str, Any]) -> None:
        self._options, self._slots = options, FeatureSlots(max_features)
        self._bandit: Any = None
        if max_features is None:
            shared = {name: options[name] for name in RecordOptions.__annotations__ if name in options}
            self._records = glb_fast.RecordBandit(options["family"], **shared)

    def sample(self, context: Any, actions: Sequence[Any]) -> tuple[int, float]:
        """A row of the actions, and its probability."""
        fields = fields_of(context)
        if (dense := self._admit(fields, actions)) is not None:
            return self._dense_sample(dense)
        assert self._records is not None
        return self._records.sample(record_of(fields), list(map(self._record, actions)))

    def probabilities(self, context: Any, actions: Sequence[Any]) -> Array:
        fields = fields_of(context)
        if (dense := self._admit(fields, actions)) is not None:
            return self._dense_probabilities(dense)
        assert self._records is not None
        return self._records.probabilities(record_of(fields), list(map(self._record, actions)))

    def update(self, context: Any, action: Any, reward: float) -> None:
        _check_reward(self._options["family"], reward)
        fields = fields_of(context)
        if (dense := self._admit(fields, [action])) is not None:
            self._dense_update(dense, reward)
        if self._records is not None:
            try:
                self._records.update(record_of(fields), self._record(action), reward)
            except ValueError:
                if dense is None:  # its limits bind only once it is in charge
                    raise

    def _admit(self, context: Fields, actions: Sequence[Any]) -> Request | None:
        """The request as the dense learner takes it, or None if that has run out of room."""
        if len(actions) == 0:
            raise ValueError("there must be at least one arm to choose from")
        with _GROWING:
            if self._has_outgrown:
                return None
            try:
                return self._dense_request(context, actions)
            except OutOfRoomError as error:
                if self._records is None:
                    raise ValueError(*error.args) from None
                self._has_outgrown = True
        if unused := sorted(set(self._options) - {"family", *RecordOptions.__annotations__}):
            warnings.warn(
                f"a RecordBandit takes over for lack of room, without {', '.join(unused)}", stacklevel=4
            )
        return None

    def _require_room(self, dim: int, arms: int) -> None:
        if self._records is not None and (
            dim > _MOST_FEATURES or arms > min(_MOST_ARMS, _MOST_NUMBERS / dim**2)
        ):
            raise OutOfRoomError

    @abstractmethod
    def _dense_request(self, context: Fields, actions: Sequence[Any]) -> Request: ...
    @abstractmethod
    def _dense_sample(self, request: Request) -> tuple[int, float]: ...
    @abstractmethod
    def _dense_probabilities(self, request: Request) -> Array: ...
    @abstractmethod
    def _dense_update(self, request: Request, reward: float) -> None: ...
    @abstractmethod
    def _record(self, action: Any) -> Any: ...


class GrowingBandit(_Growing[Among]):
    """A `ContextualBandit` that is made on first use, and takes on any hashable as a new arm."""

    def __init__(self, max_features: int | None, options: Mapping[str, Any]) -> None:
        glb_fast.ContextualBandit(1, 1, **options)  # refuse bad options now, not on first use
        super().__init__(max_features, options)
        self.numbers: dict[Hashable, int] = {}

    def _dense_request(self, context: Fields, actions: Sequence[Hashable]) -> Among:
        vector = self._slots.vector(features_of(context))
        if new := [arm for arm in actions if arm not in self.numbers]:
            self._require_room(len(vector), len(self.numbers) + len(new))
        for arm in new:
            if self._bandit is None:
                self._bandit = glb_fast.ContextualBandit(len(vector), 1, **self._options)
            else:
                self._bandit.add_arm(len(self.numbers))
            self.numbers[arm] = len(self.numbers)
        return vector, [self.numbers[arm] for arm in actions]

    def _dense_sample(self, request: Among) -> tuple[int, float]:
        vector, numbers = request
        number, probability = self._bandit.sample(vector, among=numbers)
        return numbers.index(number), probability

    def _dense_probabilities(self, request: Among) -> Array:
        vector, numbers = request
        return np.take(self._bandit.probabilities(vector, among=numbers), numbers)

    def _dense_update(self, request: Among, reward: float) -> None:
        vector, (number,) = request
        self._bandit.update(vector, number, reward)

    def _record(self, action: Hashable) -> str:
        with _GROWING:
            return str(self.numbers.setdefault(action, len(self.numbers)))


class GrowingShared(_Growing[Array]):
    """A `GLBOMD` that is made on first use, on the products of the context's features and the action's."""

    def __init__(self, max_features: int | None, options: Mapping[str, Any]) -> None:
        glb_fast.GLBOMD(1, **options)  # refuse bad options now, not on first use
        super().__init__(max_features, options)

    def _dense_request(self, context: Fields, actions: Sequence[Any]) -> Array:
        left, arms = _with_constant(context), []
        for right in [_with_constant(fields_of(action)) for action in actions]:
            self._require_room(len(left) * len(right), 1)
            arms.append(self._slots.vector({(i, j): x * a for j, a in right for i, x in left}))
        if self._bandit is None:
            self._require_room(len(arms[0]), 1)
            self._bandit = glb_fast.GLBOMD(len(arms[0]), **self._options)
        return np.array(arms)

    def _dense_sample(self, request: Array) -> tuple[int, float]:
        return self._bandit.sample(request)

    def _dense_probabilities(self, request: Array) -> Array:
        return self._bandit.probabilities(request)

    def _dense_update(self, request: Array, reward: float) -> None:
        self._bandit.update(request[0], reward)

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
