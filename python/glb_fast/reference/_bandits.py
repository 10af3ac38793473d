"""The bandits whose arms are rows. The native classes of the same names document their calls."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glb_fast._types import Array, Family
from glb_fast.reference._arguments import batch, reals, rows_of
from glb_fast.reference._ellipsoid import Ellipsoid
from glb_fast.reference._learner import Learner
from glb_fast.reference._maths import mean, slope, softmax, worth
from glb_fast.reference._model import Model
from glb_fast.reference._observation import Observation


def _optimistic_payoff(
    model: Ellipsoid, features: Array, payoffs: Array, beta: float, second_order: bool
) -> float:
    chances = softmax(features @ model.theta)
    payoff = chances @ payoffs
    curvature = np.ptp(payoffs) / 2 * model.widths(features - chances @ features).max() ** 2
    gradient = (chances * (payoffs - payoff)) @ features
    return payoff + beta * model.widths(gradient) + second_order * beta**2 * curvature


class _Linear(Learner):
    def scores(self, arms: ArrayLike) -> Array:
        """Each arm's optimistic score."""
        return self._optimistic(self._read(arms))

    def _optimistic(self, rows: Array) -> Array:
        widths = self._models[0].widths(rows)
        return rows @ self.theta + self.radius * widths * self._stretches(widths**2)


class GLBOMD(_Linear):
    """`glb_fast.GLBOMD`, in NumPy."""

    def __init__(self, dim: int, family: Family = "logistic", **options: Any) -> None:
        super().__init__(dim, {"family": family, **options})

    def select(
        self, arms: ArrayLike, mask: ArrayLike | None = None, values: Any = None, costs: Any = None
    ) -> int:
        """The best choice by `scores`."""
        logits = self._read(arms) @ self.theta
        return self._best(worth(self._settings.family, logits, self.scores(arms), values, costs), mask)

    def predict(self, arms: ArrayLike) -> Array:
        """The expected outcomes, as the native class gives them."""
        return mean(self._settings.family, self._read(arms) @ self.theta)

    def interval(self, arms: ArrayLike) -> tuple[Array, Array]:
        """The low and high ends of each mean reward's interval."""
        family, model = self._settings.family, self._models[0]
        rows = self._read(arms)
        logits = rows @ self.theta
        margins = (
            self._confidence_radius(model) * model.widths(rows) * self._relative_noise(model, rows) ** 0.5
        )
        return mean(family, logits - margins), mean(family, logits + margins)

    def update(self, x: ArrayLike, reward: float, weight: float = 1.0) -> None:
        """Learn from one observation."""
        self._learn(Observation(rows_of(x, self.dim), float(reward), weight))

    def update_many(self, X: ArrayLike, rewards: ArrayLike, weights: ArrayLike | None = None) -> None:
        """A loop of `update`."""
        for observation in batch((X, rewards), weights):
            self.update(*observation)


class DuelingBandit(_Linear):
    """`glb_fast.DuelingBandit`, in NumPy."""

    def __init__(self, dim: int, **options: Any) -> None:
        super().__init__(dim, {"kind": "dueling", **options})

    def best(self, arms: ArrayLike) -> int:
        """The row of highest estimated reward."""
        return self._best(self._read(arms) @ self.theta)

    def select(self, arms: ArrayLike) -> tuple[int, int]:
        """The best choice by `scores`."""
        leader = self.best(arms)
        return leader, self._best(self._optimistic(self._read(arms) - self._read(arms)[leader]))

    def query(self, arms: ArrayLike) -> tuple[int, int]:
        """The two rows whose duel would teach the most."""
        rows = self._read(arms)
        pairs = list(combinations(range(len(rows)), 2))
        differences = np.array([rows[a] - rows[b] for a, b in pairs])
        gains = slope("logistic", differences @ self.theta) ** 0.5 * self._models[0].widths(differences) ** 2
        return pairs[np.argmax(gains)]

    def predict(self, a: ArrayLike, b: ArrayLike) -> Any:
        """The expected outcomes, as the native class gives them."""
        return mean("logistic", (self._read(a) - self._read(b)) @ self.theta)

    def update(self, a: ArrayLike, b: ArrayLike, outcome: float = 1.0, weight: float = 1.0) -> None:
        """Learn from one observation."""
        self._learn(Observation(rows_of(np.array([a, b]), self.dim), float(outcome), weight))

    def _step(self, model: Model, observation: Observation) -> None:
        a, b = self._encoded(observation)
        self._learn_reward(model, a - b, observation.feedback, observation.weight)


class MultinomialBandit(Learner):
    """`glb_fast.MultinomialBandit`, in NumPy."""

    def __init__(self, dim: int, payoffs: ArrayLike, **options: Any) -> None:
        self.payoffs = reals(payoffs)
        super().__init__(dim, options, blocks=len(self.payoffs) - 1)

    @property
    def theta(self) -> Array:
        """The estimate θ."""
        return super().theta.reshape(-1, self.dim)

    def _features(self, x: ArrayLike) -> Any:
        return np.kron(np.eye(len(self.payoffs))[:, 1:], self._read(x))

    def scores(self, arms: ArrayLike) -> Array:
        """Each arm's optimistic score."""
        s, model = self._settings, self._models[0]
        linear = np.array(
            [
                _optimistic_payoff(model, self._features(x), self.payoffs, self.radius, s.tuning == "theorem")
                for x in reals(arms)
            ]
        )
        if (
            s.tuning != "practical"
            or s.radius is not None
            or s.explore == "thompson"
            or not np.ptp(self.payoffs)
        ):
            return linear
        # The same gain, taken in the log-odds of the payoff's place in its range.
        least, span = self.payoffs.min(), np.ptp(self.payoffs)
        place = (self.predict(arms) @ self.payoffs - least) / span
        with np.errstate(divide="ignore", invalid="ignore"):
            gain = ((linear - least) / span - place) / (place * (1 - place))
            gain *= self._stretches((gain / self.radius) ** 2) if self.radius else 1
            bent = least + span * mean("logistic", np.log(place / (1 - place)) + gain)
        return np.where((place > 0) & (place < 1), bent, linear)

    def select(self, arms: ArrayLike, mask: ArrayLike | None = None) -> int:
        """The best choice by `scores`."""
        return self._best(self.scores(arms), mask)

    def predict(self, arms: ArrayLike) -> Array:
        """The expected outcomes, as the native class gives them."""
        return np.array([softmax(np.append(0, self.theta @ x)) for x in self._read(arms)])

    def update(self, x: ArrayLike, outcome: int, weight: float = 1.0) -> None:
        """Learn from one observation."""
        self._learn(Observation(rows_of(x, self.dim), outcome, weight))

    def _step(self, model: Model, observation: Observation) -> None:
        self._learn_choice(
            model, self._features(observation.rows[0]), int(observation.feedback), observation.weight
        )


class AssortmentBandit(_Linear):
    """`glb_fast.AssortmentBandit`, in NumPy."""

    def __init__(self, dim: int, size: int, **options: Any) -> None:
        self.size = size
        super().__init__(dim, options)

    def _features(self, offered: ArrayLike) -> Array:
        return np.vstack([np.zeros(self.dim), self._read(offered)])

    def select(self, items: ArrayLike, revenues: ArrayLike | None = None) -> Any:
        """By trying every offer."""
        logits = self.scores(items)
        if self._settings.norm_bound:
            logits = np.minimum(logits, self._settings.S * np.linalg.norm(reals(items), axis=1))
        odds = np.exp(logits)
        earnings = odds * (1 if revenues is None else reals(revenues))
        offers = [list(offer) for n in range(self.size + 1) for offer in combinations(range(len(odds)), n)]
        return np.array(
            max(offers, key=lambda offer: earnings[offer].sum() / (1 + odds[offer].sum())), dtype=int
        )

    def predict(self, offered: ArrayLike) -> Array:
        """The expected outcomes, as the native class gives them."""
        return softmax(self._features(offered) @ self.theta)[1:]

    def optimistic_revenue(self, offered: ArrayLike, revenues: ArrayLike) -> float:
        """An upper bound on the offer's expected revenue."""
        payoffs = np.append(0, reals(revenues))
        return _optimistic_payoff(self._models[0], self._features(offered), payoffs, self.radius, True)

    def update(self, offered: ArrayLike, chosen: int | None, weight: float = 1.0) -> None:
        """Learn from one observation."""
        self._learn(Observation(rows_of(offered, self.dim), 0 if chosen is None else chosen + 1, weight))

    def _step(self, model: Model, observation: Observation) -> None:
        self._learn_choice(
            model, self._features(observation.rows), int(observation.feedback), observation.weight
        )
