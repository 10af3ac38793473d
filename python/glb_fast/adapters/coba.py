"""Learners for coba's experiments. They follow its protocol, and do not import it."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from glb_fast._types import Family
from glb_fast.adapters._growing import Growing, GrowingBandit, GrowingShared

__all__ = ["ContextualLearner", "SharedLearner"]


class _Learner(ABC):
    """coba's protocol."""

    _bandit: Growing

    def predict(self, context: Any, actions: Sequence[Any]) -> tuple[Any, float]:
        """One of the actions, and its probability."""
        actions, arms = self._arms(_listed(actions))
        row, probability = self._bandit.request(context, arms).sample()
        return actions[row], probability

    def score(self, context: Any, actions: Sequence[Any], action: Any) -> float:
        """The probability that `predict` gives this action."""
        actions, arms = self._arms(_listed(actions))
        chances = self._bandit.request(context, arms).probabilities()
        wanted = _key(action)
        return float(chances @ [_key(other) == wanted for other in actions])

    def learn(self, context: Any, action: Any, reward: float, probability: float | None = None) -> None:
        """Learn from one round. It needs no probability."""
        _refuse_batch(action)
        _, (arm,) = self._arms([action])
        self._bandit.update(context, arm, reward)

    @abstractmethod
    def _arms(self, actions: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any]]:
        """The actions to choose among, and each as the bandit takes it."""


class ContextualLearner(_Learner):
    """Learns each different action apart: for actions that recur.

    Args:
        family: `"logistic"`, `"poisson"` or `"gaussian"`.
        max_features: Asks for a `ContextualBandit` of this size, in place of a `RecordBandit`. It refuses
            features beyond that. Each value of a text feature counts as one.
        **options: Such as `seed`. One that only a `ContextualBandit` has asks for one too.
    """

    def __init__(self, family: Family = "logistic", max_features: int | None = None, **options: Any) -> None:
        self.params = {"family": "glb_fast.ContextualLearner", "reward_family": family, **options}
        self._bandit = GrowingBandit(max_features, {"family": family, **options})

    def _arms(self, actions: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any]]:
        by_key = {_key(action): action for action in actions}
        return list(by_key.values()), list(by_key)


class SharedLearner(_Learner):
    """Learns one model for all actions: for actions that are described by features.

    Its features are a constant and the action's, and the product of each with each of the context's.

    Args:
        family: `"logistic"`, `"poisson"` or `"gaussian"`.
        max_features: Asks for a `GLBOMD` of this size, in place of a `RecordBandit`. It counts the products.
        **options: Such as `seed`. One that only a `GLBOMD` has asks for one too.
    """

    def __init__(self, family: Family = "logistic", max_features: int | None = None, **options: Any) -> None:
        self.params = {"family": "glb_fast.SharedLearner", "reward_family": family, **options}
        self._bandit = GrowingShared(max_features, {"family": family, **options})

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_slots" in state:  # the oldest pickles hold these three at the top
            shared = GrowingShared.__new__(GrowingShared)
            vars(shared).update({name: state.pop(name) for name in ("_options", "_slots", "_bandit")})
            state["_bandit"] = shared
        vars(self).update(state)

    def _arms(self, actions: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any]]:
        return actions, actions


def _listed(actions: Sequence[Any] | None) -> Sequence[Any]:
    if actions is None or len(actions) == 0:
        raise NotImplementedError("continuous actions are not supported by glb_fast's coba adapter")
    _refuse_batch(actions)
    return actions


def _refuse_batch(value: Any) -> None:
    if hasattr(value, "is_batch"):  # coba answers any error by passing the batch one round at a time
        raise TypeError("expected one round, got a batch")


def _key(action: Any) -> Hashable:
    """The same hashable for equal actions."""
    if hasattr(action, "items"):
        return frozenset((name, _key(value)) for name, value in action.items())
    if isinstance(action, Iterable) and not isinstance(action, str):
        return tuple(map(_key, action))
    return action
