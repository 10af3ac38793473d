"""Environments in which one arm is played and pays a reward."""

import math
from collections.abc import Iterator
from functools import partial
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from glb_fast._types import Array, Family, Label
from glb_fast.environments._checks import at_least_one, chosen_row, frozen_array
from glb_fast.environments._protocol import Outcome, Round

_LARGEST_POISSON_LOGIT = 40.0  # NumPy draws counts as 64-bit integers, which end near exp(43)


def on_sphere(rng: np.random.Generator, shape: int | tuple[int, ...], radius: float = 1.0) -> Array:
    """Uniform points on a sphere, along the last axis of `shape`: `(K, d)` gives K arms, `d` one vector."""
    points = rng.standard_normal(shape)
    return points * (radius / np.linalg.norm(points, axis=-1, keepdims=True))


def sigmoid(logits: Array) -> Array:
    return np.exp(-np.logaddexp(0.0, -logits))


class _GeneralizedLinear:
    """Rewards of a family, with mean μ(xᵀθ)."""

    def __init__(self, theta: ArrayLike, family: Family, noise: float) -> None:
        if family not in get_args(Family):
            raise ValueError(f"family must be one of {', '.join(get_args(Family))}, got {family!r}")
        if not 0 <= noise < math.inf:
            raise ValueError(f"noise must be finite and at least 0, got {noise}")
        self.theta = frozen_array("theta", theta, None)
        self.family = family
        self.noise = noise

    def _means(self, arms: Array) -> Array:
        logits = arms @ self.theta
        if self.family == "gaussian":
            return logits
        if self.family == "logistic":
            return sigmoid(logits)
        if logits.max() > _LARGEST_POISSON_LOGIT:
            raise ValueError(
                f"Poisson logits must be at most {_LARGEST_POISSON_LOGIT:g}, got {logits.max():g}"
            )
        return np.exp(logits)

    def _draw(self, rng: np.random.Generator, mean: float) -> float:
        if self.family == "logistic":
            return float(rng.random() < mean)
        if self.family == "poisson":
            return float(rng.poisson(mean))
        return mean + self.noise * rng.standard_normal()

    def _round(self, rng: np.random.Generator, arms: Array) -> Round:
        means = self._means(arms).tolist()
        best = max(means)

        def respond(choice: int) -> Outcome:
            row = chosen_row(choice, len(means))
            reward = self._draw(rng, means[row])
            return Outcome([(arms[row], reward)], reward, best - means[row])

        return Round((arms,), respond)


class FixedArms(_GeneralizedLinear):
    """The same arms in every round. Calls `select(arms)` and `update(x, reward)`.

    Args:
        arms: Features, a row per arm.
        theta: The true coefficients.
        family: How a reward is drawn around its mean.
        noise: The standard deviation of Gaussian rewards. The other families have no use for it.

    Attributes:
        means: Each arm's mean reward.
    """

    def __init__(
        self, arms: ArrayLike, theta: ArrayLike, family: Family = "logistic", *, noise: float = 1.0
    ) -> None:
        super().__init__(theta, family, noise)
        self.arms = frozen_array("arms", arms, None, len(self.theta))
        self.means = self._means(self.arms)

    def play(self, rng: np.random.Generator) -> Iterator[Round]:
        """Yield the rounds of one run, taking all randomness from `rng`."""
        same = self._round(rng, self.arms)
        while True:
            yield same


class FreshArms(_GeneralizedLinear):
    """`count` new arms in every round. Calls `select(arms)` and `update(x, reward)`.

    The arms are uniform on the unit sphere, or in the unit ball with `ball=True`. Runs with the same seed
    see the same arms, whatever the learner does. The other arguments are those of `FixedArms`.
    """

    def __init__(
        self,
        count: int,
        theta: ArrayLike,
        family: Family = "logistic",
        *,
        noise: float = 1.0,
        ball: bool = False,
    ) -> None:
        super().__init__(theta, family, noise)
        self.count = at_least_one("count", count)
        self.ball = ball

    def play(self, rng: np.random.Generator) -> Iterator[Round]:
        """Yield the rounds of one run, taking all randomness from `rng`."""
        # A Poisson draw uses more or less randomness according to its mean, so rewards get their own stream.
        reward_rng = np.random.default_rng(rng.integers(2**63))
        dim = len(self.theta)
        while True:
            arms = on_sphere(rng, (self.count, dim))
            if self.ball:
                arms *= rng.random((self.count, 1)) ** (1 / dim)
            yield self._round(reward_rng, arms)


class LabelledTable:
    """A classification table as a bandit: each class is an arm, and the right one pays 1.

    Calls `select(context)` and `update(context, arm, reward)`, as `ContextualBandit` has them. The rows are
    played once, in order. Regret is measured against always being right.

    Args:
        features: Numbers, a row per round.
        labels: Each row's class, an `int` or a `str`.

    Attributes:
        arms: The classes, sorted.
        dim: The number of features.
    """

    def __init__(self, features: ArrayLike, labels: ArrayLike) -> None:
        self.features = frozen_array("features", features, None, None)
        column = np.asarray(labels, dtype=object)
        if column.shape != (len(self.features),):
            raise ValueError(f"labels must have shape ({len(self.features)},), got {column.shape}")
        self.labels: list[Label] = [x.item() if isinstance(x, np.generic) else x for x in column]
        for row, label in enumerate(self.labels):
            if not isinstance(label, int | str):
                raise TypeError(f"labels must be int or str, got {label!r} in row {row}")
        self.arms = sorted(set(self.labels), key=lambda label: (isinstance(label, str), label))
        self.dim: int = self.features.shape[1]

    def play(self, rng: np.random.Generator) -> Iterator[Round]:
        """Yield the rounds of one run, taking all randomness from `rng`."""
        for context, label in zip(self.features, self.labels, strict=True):
            yield Round((context,), partial(self._respond, context, label))

    def _respond(self, context: Array, label: Label, arm: Label) -> Outcome:
        if arm not in self.arms:
            raise ValueError(f"select must choose one of the table's classes (its .arms), got {arm!r}")
        reward = float(arm == label)
        return Outcome([(context, arm, reward)], reward, 1.0 - reward)
