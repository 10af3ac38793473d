"""A contextual bandit policy for River."""

import threading
from typing import Any

from glb_fast._types import Family
from glb_fast.adapters._growing import GrowingBandit
from glb_fast.extras import needs_extra

with needs_extra("river"):
    from river.bandit.base import ContextualPolicy
    from river.metrics.base import Metric

__all__ = ["GLBPolicy"]

_COUNTING = threading.Lock()  # River's own tallies are not safe in threads


class GLBPolicy(ContextualPolicy):
    """A River policy. Any number of arms and features may appear, at any time.

    Args:
        family: `"logistic"`, `"poisson"` or `"gaussian"`.
        max_features: Asks for a `ContextualBandit` of this size, in place of a `RecordBandit`. It refuses
            features beyond that. Each value of a text feature counts as one.
        options: Further options, such as `{"half_life": 1000}`. One that only a `ContextualBandit` has, such
            as `explore`, asks for one too.
        reward_obj: As in River: the statistic behind `ranking`.
        reward_scaler: Not supported. The Gaussian family follows the rewards' scale by itself.
        burn_in: As in River: how often each arm is pulled before the policy takes over.
        seed: The seed of the learner's random stream.
    """

    def __init__(
        self,
        family: Family = "logistic",
        max_features: int | None = None,
        options: dict[str, Any] | None = None,
        reward_obj: Any = None,
        reward_scaler: None = None,
        burn_in: int = 0,
        seed: int | None = None,
    ) -> None:
        if reward_scaler is not None:
            raise NotImplementedError("reward_scaler is not supported by glb_fast's River adapter")
        super().__init__(reward_obj=reward_obj, burn_in=burn_in)
        # River's `clone` reads each argument back from the attribute of the same name.
        self.family = family
        self.max_features = max_features
        self.options = options
        self.seed = seed
        self._bandit = GrowingBandit(max_features, dict(family=family, seed=seed, **(options or {})))

    def _pull(self, arm_ids: list[Any], context: dict[Any, Any] | None) -> Any:  # type: ignore[override]
        arms = list(dict.fromkeys(arm_ids))
        row, _ = self._bandit.request(context, arms).sample()
        return arms[row]

    def update(
        self, arm_id: Any, context: dict[Any, Any] | None, *reward_args: Any, **reward_kwargs: Any
    ) -> None:
        """Learn from a reward. The arguments after the context go to `reward_obj`, as in River.

        The reward is the first of them, or `reward=`. If `reward_obj` is a metric, it is the metric's value
        on this round alone, negated if lower is better.
        """
        if "reward" in reward_kwargs:
            reward_args = reward_kwargs.pop("reward"), *reward_args
        # First, so that a refused reward is not counted.
        self._bandit.update(context, arm_id, self._reward_in(reward_args, reward_kwargs))
        with _COUNTING:
            super().update(arm_id, context, *reward_args, **reward_kwargs)

    def _reward_in(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> float:
        if len(args) == 1 and not kwargs:
            return args[0]
        trial: Any = self.reward_obj.clone()
        trial.update(*args, **kwargs)  # arguments that it refuses must teach nothing
        if isinstance(trial, Metric):
            return trial.get() if trial.bigger_is_better else -trial.get()
        return args[0] if args else trial.get()

    def __repr__(self) -> str:
        # River's table of arms cannot be drawn with no rows.
        return super().__repr__() if self._rewards else f"GLBPolicy(family={self.family!r})"
