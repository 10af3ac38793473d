"""Learners for coba's experiments. They follow its protocol, and do not import it."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from glb_fast._types import Family
from glb_fast.adapters._growing import GrowingBandit, GrowingShared

__all__ = ["ContextualLearner", "SharedLearner"]


class ContextualLearner:
    """A `ContextualBandit`, with a model for each different action: for actions that recur.

    Args:
        family: `"logistic"`, `"poisson"` or `"gaussian"`.
        max_features: Fixes the dense learner's size, and refuses features beyond it. Each value of a text
            feature counts as one. Without it, a `RecordBandit` takes over when there are too many.
        **options: Options of `ContextualBandit`, such as `seed`.
    """

    def __init__(self, family: Family = "logistic", max_features: int | None = None, **options: Any) -> None:
        self.params = {"family": "glb_fast.ContextualBandit", "reward_family": family, **options}
        self._bandit = GrowingBandit(max_features, {"family": family, **options})

    def predict(self, context: Any, actions: Sequence[Any]) -> tuple[Any, float]:
        """One of the actions, and its probability."""
        action_of = {_key(action): action for action in _listed(actions)}
        row, probability = self._bandit.sample(context, list(action_of))
        return list(action_of.values())[row], probability

    def score(self, context: Any, actions: Sequence[Any], action: Any) -> float:
        """The probability that `predict` gives this action."""
        keys = list(dict.fromkeys(map(_key, _listed(actions))))
        return float(self._bandit.probabilities(context, keys) @ [key == _key(action) for key in keys])

    def learn(self, context: Any, action: Any, reward: float, probability: float | None = None) -> None:
        """Learn from one round. It needs no probability."""
        _refuse_batch(action)
        self._bandit.update(context, _key(action), reward)


class SharedLearner:
    """A `GLBOMD`, with one model for all actions: for actions that are described by features.

    Its features are a constant and the action's, and the product of each with each of the context's.

    Args:
        family: `"logistic"`, `"poisson"` or `"gaussian"`.
        max_features: As for `ContextualLearner`. It counts the products.
        **options: Options of `GLBOMD`, such as `seed`.
    """

    def __init__(self, family: Family = "logistic", max_features: int | None = None, **options: Any) -> None:
        self.params = {"family": "glb_fast.GLBOMD", "reward_family": family, **options}
        self._bandit = GrowingShared(max_features, {"family": family, **options})

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_slots" in state:  # version 0.1.0 held these three itself
            shared = GrowingShared.__new__(GrowingShared)
            vars(shared).update({name: state.pop(name) for name in ("_options", "_slots", "_bandit")})
            state["_bandit"] = shared
        vars(self).update(state)

    def predict(self, context: Any, actions: Sequence[Any]) -> tuple[Any, float]:
        """One of the actions, and its probability."""
        row, probability = self._bandit.sample(context, _listed(actions))
        return actions[row], probability

    def score(self, context: Any, actions: Sequence[Any], action: Any) -> float:
        """The probability that `predict` gives this action."""
        chances = self._bandit.probabilities(context, _listed(actions))
        return float(chances @ [_key(other) == _key(action) for other in actions])

    def learn(self, context: Any, action: Any, reward: float, probability: float | None = None) -> None:
        """Learn from one round. It needs no probability."""
        _refuse_batch(action)
        self._bandit.update(context, action, reward)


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
