"""MABWiser's `MAB` and its learning policies, on our learners. MABWiser itself need not be installed."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

import glb_fast
from glb_fast._types import Array
from glb_fast.adapters._mabwiser_models import ScaledRidges, Tallies, check_size
from glb_fast.adapters._mabwiser_policies import (
    ContextFree,
    LearningPolicy,
    LearningPolicyType,
    Linear,
    NeighborhoodPolicy,
    NeighborhoodPolicyType,
    bandit_options,
    check_context_free,
    unsupported,
)

__all__ = ["MAB", "LearningPolicy", "LearningPolicyType", "NeighborhoodPolicy", "NeighborhoodPolicyType"]


class MAB:
    """A stand-in for `mabwiser.mab.MAB`. `n_jobs` and `backend` are accepted and have no effect."""

    neighborhood_policy = None

    def __init__(
        self,
        arms: Sequence[Hashable],
        learning_policy: Any,
        neighborhood_policy: NeighborhoodPolicyType = None,
        seed: int = 123456,
        n_jobs: int = 1,
        backend: str | None = None,
    ) -> None:
        if neighborhood_policy is not None:
            unsupported("neighborhood_policy")()
        if len(set(arms)) < len(arms):
            raise ValueError(f"arms must all differ, got {arms}")
        self.arms = list(arms)
        self.learning_policy = learning_policy
        self.seed, self.n_jobs, self.backend = seed, n_jobs, backend
        # The model knows arms by number, since MABWiser's may be floats. It keeps them in our order.
        self._numbers = {arm: number for number, arm in enumerate(arms)}
        self._arm_of: dict[Any, Hashable] = dict(enumerate(map(self._as_predicted, arms)))
        self._played: set[int] = set()
        self._random = np.random.default_rng(seed)
        self._bandit: Any = None
        self._new_bandit(1, [0])  # refuse bad parameters now, not at the first fit

    @property
    def is_contextual(self) -> bool:
        """Whether the policy takes contexts."""
        return not isinstance(self.learning_policy, ContextFree)

    @property
    def cold_arms(self) -> list[Hashable]:
        """The arms with no data yet. `Random` keeps none."""
        played = () if isinstance(self.learning_policy, LearningPolicy.Random) else self._played
        return [arm for arm in self.arms if self._numbers[arm] not in played]

    def add_arm(self, arm: Hashable, binarizer: Callable[[Any, float], float] | None = None) -> None:
        """Add an arm with no data. A `binarizer` takes the place of Thompson sampling's, for every arm."""
        if arm in self._numbers:
            raise ValueError(f"{arm!r} is already an arm")
        if binarizer is not None:
            if not isinstance(self.learning_policy, LearningPolicy.ThompsonSampling):
                raise ValueError("only ThompsonSampling takes a binarizer")
            check_context_free(policy := LearningPolicy.ThompsonSampling(binarizer))
            self.learning_policy = policy
        number = max(self._arm_of, default=-1) + 1
        if self._bandit is not None:
            self._bandit.add_arm(number)
        self.arms.append(arm)
        self._numbers[arm], self._arm_of[number] = number, self._as_predicted(arm)

    def remove_arm(self, arm: Hashable) -> None:
        """Forget an arm. A fitted model must keep one."""
        number = self._number(arm)
        if self._bandit is not None:
            if len(self.arms) == 1:
                raise ValueError(f"{arm!r} is the only arm, and cannot be removed")
            self._bandit.remove_arm(number)
        self.arms.remove(arm)
        self._played.discard(number)
        del self._numbers[arm], self._arm_of[number]

    def fit(self, decisions: Any, rewards: Any, contexts: Any = None) -> None:
        """Forget everything, and learn from these rows. The random stream runs on."""
        if not self.arms:
            raise ValueError("there are no arms: call add_arm first")
        rows, numbers, rewards = self._batch(decisions, rewards, contexts)
        bandit = self._new_bandit(0 if rows is None else rows.shape[1], list(self._arm_of))
        bandit.update_many(rows, numbers, rewards)
        if isinstance(self._bandit, glb_fast.ContextualBandit):
            bandit.reseed(int(self._random.integers(2**63)))
        self._bandit, self._played = bandit, set(numbers)

    def partial_fit(self, decisions: Any, rewards: Any, contexts: Any = None) -> None:
        """Learn from these rows too."""
        if self._bandit is None:
            return self.fit(decisions, rewards, contexts)
        rows, numbers, rewards = self._batch(decisions, rewards, contexts)
        self._bandit.update_many(rows, numbers, rewards)
        self._played.update(numbers)

    def predict(self, contexts: Any = None) -> Any:
        """The arm for one row or for no contexts, or a list of arms for several rows."""
        rows, bandit = self._rows(contexts), self._bandit
        if not isinstance(bandit, glb_fast.ContextualBandit):
            numbers = [self._numbers[self.arms[place]] for place in self._expectations(rows).argmax(axis=1)]
        elif isinstance(self.learning_policy, LearningPolicy.LinUCB):
            # Ties go to the first arm, as in MABWiser, so that both libraries play the same run.
            if len(rows) == 1:  # a live service's call: spare it the loop
                return self._arm_of[self._numbers[self.arms[bandit.scores(rows[0]).argmax()]]]
            numbers = [self._numbers[self.arms[bandit.scores(row).argmax()]] for row in rows]
        else:
            numbers = list(map(int, bandit.select_many(rows)))
        return self._arm_of[numbers[0]] if len(numbers) == 1 else [self._arm_of[each] for each in numbers]

    def predict_expectations(self, contexts: Any = None) -> Any:
        """Each arm's value, exploration included: a dict for one row, or a list of dicts for several."""
        values = [dict(zip(self.arms, row, strict=True)) for row in self._expectations(self._rows(contexts))]
        return values[0] if len(values) == 1 else values

    warm_start = unsupported("warm_start")

    def _expectations(self, rows: Array) -> Array:
        bandit, policy, random = self._bandit, self.learning_policy, self._random
        if isinstance(bandit, Tallies):
            return bandit.expectations(policy, len(rows), random)
        if isinstance(bandit, ScaledRidges):
            means, scores = bandit.means_and_scores(rows)
        else:
            means, scores = (
                np.array([call(row) for row in rows]) for call in (bandit.predict, bandit.scores)
            )
        match policy:
            case LearningPolicy.LinTS():  # a score lies one standard deviation of the draw above its mean
                return means + (scores - means) * random.standard_normal(scores.shape)
            case LearningPolicy.LinGreedy(epsilon):
                for row in scores:
                    if random.random() < epsilon:
                        row[:] = random.random(len(row))
            case LearningPolicy.Logistic():
                return np.exp(-np.logaddexp(0, -scores))
            case LearningPolicy.Poisson():
                with np.errstate(over="ignore"):
                    return np.exp(scores)
        return scores

    def _new_bandit(self, dim: int, numbers: list[int]) -> Any:
        policy = self.learning_policy
        if isinstance(policy, ContextFree):
            check_context_free(policy)
            return Tallies(numbers)
        options, is_linear = bandit_options(policy), isinstance(policy, Linear)
        if is_linear and policy.scale:
            return ScaledRidges(dim, numbers, options)
        return glb_fast.ContextualBandit(dim, numbers, seed=self.seed, intercept=not is_linear, **options)

    def _as_predicted(self, arm: Hashable) -> Hashable:
        """MABWiser's contextual policies answer with Python's numbers, whatever they were given."""
        return arm.item() if isinstance(arm, np.generic) and self.is_contextual else arm

    def _number(self, arm: Hashable) -> int:
        if arm not in self._numbers:
            raise ValueError(f"{arm!r} is not one of the arms")
        return self._numbers[arm]

    def _batch(self, decisions: Any, rewards: Any, contexts: Any) -> tuple[Array | None, list[int], Array]:
        numbers, rewards, policy = (
            [self._number(arm) for arm in decisions],
            _numeric(rewards),
            self.learning_policy,
        )
        if isinstance(self._bandit, glb_fast.ContextualBandit):  # which checks the rest, and far more quickly
            return _matrix(contexts, one_row=len(numbers) == 1), numbers, rewards
        if rewards.dtype.kind not in "biuf":
            raise TypeError(f"rewards must be numbers, got {rewards.dtype}")
        if rewards.shape != (len(numbers),):
            raise ValueError(
                f"rewards must have one entry for each of {len(numbers)} decisions, got {rewards.shape}"
            )
        check_size("rewards", rewards.astype(float))
        if self.is_contextual:
            return _matrix(contexts, one_row=len(numbers) == 1), numbers, rewards
        if contexts is not None:
            raise TypeError(f"{type(policy).__name__} takes no contexts")
        if isinstance(policy, LearningPolicy.ThompsonSampling):
            if policy.binarizer:
                rewards = np.array(list(map(policy.binarizer, decisions, rewards)), float)
            if not ((rewards == 0) | (rewards == 1)).all():
                raise ValueError("ThompsonSampling needs rewards of 0 and 1, or a binarizer that gives them")
        return None, numbers, rewards

    def _rows(self, contexts: Any) -> Array:
        if self._bandit is None:
            raise RuntimeError("call fit before predicting")
        if contexts is None and not self.is_contextual:
            return np.empty((1, 0))
        return _matrix(contexts, one_row=self._bandit.dim > 1)


def _numeric(values: Any) -> Array:
    array = np.asarray(values)
    return array.astype(float) if array.dtype == object else array  # a frame that mixes numbers and booleans


def _matrix(contexts: Any, one_row: bool) -> Array:
    rows = _numeric(contexts)
    if rows.ndim == 1 and hasattr(contexts, "iloc"):  # MABWiser reads a Series as one row or one column
        return rows[None, :] if one_row else rows[:, None]
    if rows.ndim != 2:
        raise TypeError(f"contexts must be a matrix with a row per decision, got shape {rows.shape}")
    return rows
