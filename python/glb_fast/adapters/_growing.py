"""River and coba reveal features and arms as they go, so by default a `RecordBandit` learns for them.

A dense learner's size is fixed. It is used if `max_features` gives that size, or an option needs one. Users'
pickles name these classes and their attributes.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from glb_fast._learners import GLBOMD, ContextualBandit, RecordBandit
from glb_fast._requests import LabelRequest, RecordRequest, Request
from glb_fast._types import REWARD_RANGES, RecordOptions
from glb_fast.adapters._features import FeatureSlots, Fields, features_of, fields_of, record_of

# Growing is brief, and holds the GIL anyway. One lock for all leaves each policy free to be pickled.
_GROWING = threading.Lock()


class Growing(ABC):
    _records: RecordBandit | None = None
    _bandit: Any = None  # the dense learner, which is made on first use

    def __init__(self, max_features: int | None, options: Mapping[str, Any]) -> None:
        self._options = options
        self._slots = FeatureSlots(max_features)
        if max_features is None and _suit_records(options):
            self._records = RecordBandit(**options)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle from version 0.1.0 may hold both learners, each taught every round. One goes on."""
        has_outgrown = state.pop("_has_outgrown", False)
        vars(self).update(state)
        if self._records is not None and (has_outgrown or _suit_records(self._options)):
            self._bandit = None
        else:
            self._records = None

    def request(self, context: Any, actions: Sequence[Any]) -> Request:
        if len(actions) == 0:
            raise ValueError("there must be at least one arm to choose from")
        fields = fields_of(context)
        with _GROWING:
            if self._records is None:
                return self._dense_request(fields, actions)
            return RecordRequest(self._records, record_of(fields), list(map(self._record, actions)))

    def update(self, context: Any, action: Any, reward: float) -> None:
        _check_reward(self._options["family"], reward)
        self.request(context, [action]).update(0, reward)

    @abstractmethod
    def _dense_request(self, context: Fields, actions: Sequence[Any]) -> Request: ...

    @abstractmethod
    def _record(self, action: Any) -> Any: ...


class GrowingBandit(Growing):
    """Any hashable is an arm. Its dense learner is a `ContextualBandit`."""

    def __init__(self, max_features: int | None, options: Mapping[str, Any]) -> None:
        ContextualBandit(1, 1, **options)  # refuse bad options now, not on first use
        super().__init__(max_features, options)
        self.numbers: dict[Hashable, int] = {}

    def _dense_request(self, context: Fields, actions: Sequence[Hashable]) -> Request:
        vector = self._slots.vector(features_of(context))
        for arm in actions:
            if arm in self.numbers:
                continue
            if self._bandit is None:
                self._bandit = ContextualBandit(len(vector), 1, **self._options)
            else:
                self._bandit.add_arm(len(self.numbers))
            self.numbers[arm] = len(self.numbers)
        return LabelRequest(self._bandit, vector, [self.numbers[arm] for arm in actions])

    def _record(self, action: Hashable) -> str:
        return str(self.numbers.setdefault(action, len(self.numbers)))


class GrowingShared(Growing):
    """Actions have features. Its dense learner is a `GLBOMD`, on their products with the context's."""

    def __init__(self, max_features: int | None, options: Mapping[str, Any]) -> None:
        GLBOMD(1, **options)  # refuse bad options now, not on first use
        super().__init__(max_features, options)

    def _dense_request(self, context: Fields, actions: Sequence[Any]) -> Request:
        left = _with_constant(context)
        arms = []
        for action in actions:
            right = _with_constant(fields_of(action))
            arms.append(self._slots.vector({(i, j): x * a for j, a in right for i, x in left}))
        if self._bandit is None:
            self._bandit = GLBOMD(len(arms[0]), **self._options)
        return Request(self._bandit, np.array(arms))

    def _record(self, action: Any) -> Any:
        return record_of(fields_of(action))


def _suit_records(options: Mapping[str, Any]) -> bool:
    return set(options) <= {"family", *RecordOptions.__annotations__}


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
