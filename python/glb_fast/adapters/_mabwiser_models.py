"""The two models of MABWiser's that a `ContextualBandit` is not. Like it, they know arms by number."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

import glb_fast
from glb_fast._core import limits
from glb_fast._types import Array
from glb_fast.adapters._mabwiser_policies import ContextFree, LearningPolicy

_EPSILON = np.finfo(float).eps


class Tallies:
    """Each arm's plays and total reward: all that a policy without contexts needs."""

    dim = 0

    def __init__(self, arms: Iterable[int]) -> None:
        self._arms, self._rounds = list(arms), 0
        self._plays, self._totals, self._shares = np.zeros((3, len(self._arms)))

    def add_arm(self, arm: int) -> None:
        self._arms.append(arm)
        self._plays, self._totals, self._shares = np.pad(self._columns(), [(0, 0), (0, 1)])

    def remove_arm(self, arm: int) -> None:
        self._plays, self._totals, self._shares = np.delete(self._columns(), self._arms.index(arm), axis=1)
        self._arms.remove(arm)
        self._share_out()

    def update_many(self, contexts: None, arms: Sequence[int], rewards: Array) -> None:
        places = np.searchsorted(self._arms, arms)  # numbers rise as arms are added
        self._rounds += len(places)
        self._plays += np.bincount(places, minlength=len(self._arms))
        self._totals += np.bincount(places, rewards, minlength=len(self._arms))
        # As in MABWiser's Popularity, an arm outside the batch keeps its share, and not its mean.
        self._shares[places] = self._totals[places] / self._plays[places]
        self._share_out()

    def expectations(self, policy: ContextFree, rows: int, random: np.random.Generator) -> Array:
        """The policy plays the largest of each row."""
        plays = np.maximum(self._plays, 1)
        means, shape = self._totals / plays, (rows, len(plays))
        match policy:
            case LearningPolicy.EpsilonGreedy(epsilon):
                explores = random.random((rows, 1)) < epsilon
                return np.where(explores, random.random(shape) if rows > 1 or explores.any() else 0, means)
            case LearningPolicy.UCB1(alpha):
                bonus = alpha * np.sqrt(2 * np.log(max(self._rounds, 1)) / plays)
                return np.broadcast_to(means + bonus * (self._plays > 0), shape)
            case LearningPolicy.ThompsonSampling():
                wins, losses = self._totals[:, None], (self._plays - self._totals)[:, None]
                return random.beta(1 + wins, 1 + losses, shape[::-1]).T
            case LearningPolicy.Softmax(tau):
                weights = np.exp((means - means.max()) / tau)
                return random.dirichlet(weights / weights.sum() + _EPSILON, rows)
            case LearningPolicy.Popularity():
                if self._shares.min() < 0:
                    raise ValueError("Popularity cannot weigh a negative mean reward against a positive one")
                return random.dirichlet(self._shares + _EPSILON, rows)
        return random.random(shape)

    def _columns(self) -> Array:
        return np.array([self._plays, self._totals, self._shares])

    def _share_out(self) -> None:
        total = self._shares.sum()
        self._shares = self._shares / total if total else np.full(len(self._arms), 1 / len(self._arms))


class _Scaler(NamedTuple):
    """The mean and the variance of each feature, over the rows so far."""

    rows: int = 0
    mean: Any = 0.0
    variance: Any = 0.0

    def including(self, batch: Array) -> "_Scaler":
        rows, gap = self.rows + len(batch), batch.mean(axis=0) - self.mean
        share = len(batch) / rows
        mean = self.mean + share * gap
        variance = (1 - share) * (self.variance + share * gap**2) + share * batch.var(axis=0)
        rounding = np.maximum(1e-6, rows * np.abs(mean) * _EPSILON)
        is_constant = np.sqrt(variance) <= rounding
        return _Scaler(rows, mean, np.where(is_constant, 0, variance))

    def scaled(self, batch: Array) -> Array:
        return (batch - self.mean) / np.sqrt(np.where(self.variance, self.variance, 1))


class ScaledRidges:
    """`scale=True`: each arm standardizes a context by its own rows so far. Old rows are not rescaled."""

    def __init__(self, dim: int, arms: Iterable[int], options: dict[str, Any]) -> None:
        self.dim, self._options = dim, options
        self._arms: dict[int, tuple[glb_fast.GLBOMD, _Scaler]] = {}
        for arm in arms:
            self.add_arm(arm)

    def add_arm(self, arm: int) -> None:
        self._arms[arm] = glb_fast.GLBOMD(self.dim, **self._options), _Scaler()

    def remove_arm(self, arm: int) -> None:
        del self._arms[arm]

    def update_many(self, contexts: Array, arms: Sequence[int], rewards: Array) -> None:
        contexts, played = self._checked(contexts), np.array(arms)
        if len(contexts) != len(arms):
            raise ValueError(
                f"contexts must have a row for each of {len(arms)} decisions, got {len(contexts)}"
            )
        for arm in set(arms):
            (ridge, scaler), rows = self._arms[arm], played == arm
            scaler = scaler.including(contexts[rows])
            ridge.update_many(scaler.scaled(contexts[rows]), rewards[rows])
            self._arms[arm] = ridge, scaler

    def means_and_scores(self, contexts: Array) -> tuple[Array, Array]:
        """Each has a row for each context, and a column for each arm."""
        contexts = self._checked(contexts)
        views = [(ridge, scaler.scaled(contexts)) for ridge, scaler in self._arms.values()]
        means, scores = np.transpose([(ridge.predict(x), ridge.scores(x)) for ridge, x in views], (1, 2, 0))
        return means, scores

    def _checked(self, contexts: Array) -> Array:
        """Here, since the arms learn one after another, and none may if one cannot."""
        contexts = np.asarray(contexts, float)
        if contexts.shape[1] != self.dim:
            raise ValueError(f"contexts must have {self.dim} columns, got {contexts.shape[1]}")
        check_size("contexts", contexts)
        return contexts


def check_size(name: str, values: Array) -> None:
    if not (np.abs(values) <= limits.magnitude).all():
        raise ValueError(
            f"{name} must be finite, and at most {limits.magnitude:g} in size".replace("e+", "e")
        )
