"""Environments in which the feedback is a choice: a winner, one of several outcomes, or a purchase."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, combinations

import numpy as np
from numpy.typing import ArrayLike

from glb_fast._types import Array
from glb_fast.environments._checks import at_least_one, chosen_row, frozen_array
from glb_fast.environments._protocol import Outcome, Round
from glb_fast.environments._rewards import sigmoid

_MOST_ASSORTMENTS = 1_000_000  # enumerating these takes about a second


def _softmax_with_zero(logits: Array) -> Array:
    """Probabilities along the last axis, with an outcome of logit 0 put first."""
    padded = np.insert(logits, 0, 0.0, axis=-1)
    weights = np.exp(padded - padded.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def _draw(rng: np.random.Generator, probabilities: Array) -> int:
    return int(probabilities[:-1].cumsum().searchsorted(rng.random(), side="right"))


class Duels:
    """Comparisons between fixed arms, in which a beats b with probability sigmoid((a − b)ᵀθ).

    Calls `select(arms)` for a pair of rows and `update(a, b, outcome)`, as `DuelingBandit` has them. With
    r = xᵀθ, a duel's reward is (r_a + r_b)/2 and its regret is the largest r less that.
    """

    def __init__(self, arms: ArrayLike, theta: ArrayLike) -> None:
        self.theta = frozen_array("theta", theta, None)
        self.arms = frozen_array("arms", arms, None, len(self.theta))

    def play(self, rng: np.random.Generator) -> Iterator[Round]:
        """Yield the rounds of one run, taking all randomness from `rng`."""
        utilities = self.arms @ self.theta
        best = utilities.max()

        def respond(pair: tuple[int, int]) -> Outcome:
            a, b = (chosen_row(row, len(self.arms)) for row in pair)
            a_won = float(rng.random() < sigmoid(utilities[a] - utilities[b]))
            reward = (utilities[a] + utilities[b]) / 2
            return Outcome([(self.arms[a], self.arms[b], a_won)], reward, best - reward)

        while True:
            yield Round((self.arms,), respond)


class MultinomialArms:
    """Fixed arms that each lead to one of several outcomes, whose payoffs are known.

    Calls `select(arms)` and `update(x, outcome)`, as `MultinomialBandit` has them.

    Args:
        arms: Features, a row per arm.
        theta: A row for each outcome but the first. Outcome 0 has logit 0, and outcome j has xᵀtheta[j − 1].
        payoffs: The reward of each outcome.

    Attributes:
        probabilities: Of each outcome (columns) for each arm (rows).
        means: Each arm's mean reward.
    """

    def __init__(self, arms: ArrayLike, theta: ArrayLike, payoffs: ArrayLike) -> None:
        self.theta = frozen_array("theta", theta, None, None)
        self.arms = frozen_array("arms", arms, None, self.theta.shape[1])
        self.payoffs = frozen_array("payoffs", payoffs, len(self.theta) + 1)
        self.probabilities = _softmax_with_zero(self.arms @ self.theta.T)
        self.means = self.probabilities @ self.payoffs

    def play(self, rng: np.random.Generator) -> Iterator[Round]:
        """Yield the rounds of one run, taking all randomness from `rng`."""
        gaps = self.means.max() - self.means

        def respond(choice: int) -> Outcome:
            row = chosen_row(choice, len(self.arms))
            outcome = _draw(rng, self.probabilities[row])
            return Outcome([(self.arms[row], outcome)], self.payoffs[outcome], gaps[row])

        while True:
            yield Round((self.arms,), respond)


class Assortments:
    """A shopper who buys one of the items offered (logit xᵀθ), or nothing (logit 0).

    Calls `select(items, revenues)` for some rows and `update(offered, chosen)`, as `AssortmentBandit` has
    them. The best assortment is found by trying every one, so there may be at most a million.

    Args:
        items: Features, a row per item.
        theta: The true coefficients.
        size: The most items that one offer may hold.
        revenues: What each item earns when it is bought; 1 unless given.

    Attributes:
        best: The rows of the assortment with the largest expected revenue.
    """

    def __init__(
        self, items: ArrayLike, theta: ArrayLike, size: int, revenues: ArrayLike | None = None
    ) -> None:
        self.theta = frozen_array("theta", theta, None)
        self.items = frozen_array("items", items, None, len(self.theta))
        self.size = at_least_one("size", size)
        count = len(self.items)
        self.revenues = frozen_array("revenues", np.ones(count) if revenues is None else revenues, count)
        if self.revenues.min() < 0:
            raise ValueError(f"revenues must be at least 0, got {self.revenues.min()}")
        self._logits = self.items @ self.theta
        self.best = self._try_every_assortment()

    def expected_revenue(self, rows: ArrayLike) -> Array:
        """The mean revenue of offering these rows, or of each assortment along the last axis."""
        rows = np.asarray(rows, dtype=np.intp)
        return (_softmax_with_zero(self._logits[rows])[..., 1:] * self.revenues[rows]).sum(axis=-1)

    def _try_every_assortment(self) -> list[int]:
        count = len(self.items)
        sizes = range(1, min(self.size, count) + 1)
        if any(total > _MOST_ASSORTMENTS for total in accumulate(math.comb(count, size) for size in sizes)):
            raise ValueError(
                f"{count} items in offers of up to {self.size} make over {_MOST_ASSORTMENTS:,} assortments, "
                "too many to find the best by trying each"
            )
        by_size = (np.array(list(combinations(range(count), size))) for size in sizes)
        winners = [offers[self.expected_revenue(offers).argmax()].tolist() for offers in by_size]
        return max(winners, key=lambda rows: float(self.expected_revenue(rows)))

    def play(self, rng: np.random.Generator) -> Iterator[Round]:
        """Yield the rounds of one run, taking all randomness from `rng`."""
        best = self.expected_revenue(self.best)

        def respond(choice: Sequence[int]) -> Outcome:
            rows = [chosen_row(row, len(self.items)) for row in choice]
            if len(rows) > self.size or len(set(rows)) < len(rows):
                raise ValueError(f"select must choose at most {self.size} different rows, got {rows}")
            probabilities = _softmax_with_zero(self._logits[rows])
            regret = max(float(best - probabilities[1:] @ self.revenues[rows]), 0.0)  # may round below 0
            outcome = _draw(rng, probabilities)
            if outcome == 0:
                return Outcome([(self.items[rows], None)] if rows else [], 0.0, regret)
            return Outcome([(self.items[rows], outcome - 1)], self.revenues[rows[outcome - 1]], regret)

        while True:
            yield Round((self.items, self.revenues), respond)
