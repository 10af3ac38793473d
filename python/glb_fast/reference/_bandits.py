"""The five bandits. The native classes of the same names document their calls."""

from collections.abc import Iterable
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glb_fast._types import Array, Family, Label
from glb_fast.reference._ellipsoid import Ellipsoid
from glb_fast.reference._learner import Learner
from glb_fast.reference._maths import mean, slope, softmax
from glb_fast.reference._model import Model
from glb_fast.reference._neglect import neglect
from glb_fast.reference._opening import Observation
from glb_fast.reference._prior_choice import excess_width


def _reals(values: ArrayLike) -> Array:
    return np.asarray(values, dtype=np.float64)


def _rows(values: ArrayLike, dim: int) -> Array:
    """A copy, since the first observations are kept."""
    return _reals(values).reshape(-1, dim).copy()


def _batch(columns: tuple[Any, ...], weights: Any) -> Iterable[tuple[Any, ...]]:
    return zip(*columns, np.ones(len(columns[0])) if weights is None else weights, strict=True)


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
        return _reals(arms) @ self.theta + self.radius * self._models[0].widths(_reals(arms))


class GLBOMD(_Linear):
    def __init__(self, dim: int, family: Family = "logistic", **options: Any) -> None:
        super().__init__(dim, {"family": family, **options})

    def select(self, arms: ArrayLike, mask: ArrayLike | None = None) -> int:
        return self._best(self.scores(arms), mask)

    def predict(self, arms: ArrayLike) -> Array:
        return mean(self._settings.family, _reals(arms) @ self.theta)

    def interval(self, arms: ArrayLike) -> tuple[Array, Array]:
        family, model = self._settings.family, self._models[0]
        logits, margins = (
            _reals(arms) @ self.theta,
            self._confidence_radius(model) * model.widths(_reals(arms)),
        )
        return mean(family, logits - margins), mean(family, logits + margins)

    def update(self, x: ArrayLike, reward: float, weight: float = 1.0) -> None:
        self._learn(Observation(_rows(x, self.dim), float(reward), weight))

    def update_many(self, X: ArrayLike, rewards: ArrayLike, weights: ArrayLike | None = None) -> None:
        for observation in _batch((X, rewards), weights):
            self.update(*observation)


class ContextualBandit(Learner):
    def __init__(
        self,
        dim: int,
        arms: int | Iterable[Label],
        family: Family = "logistic",
        *,
        intercept: bool = True,
        **options: Any,
    ) -> None:
        self.arms: list[Label] = list(arms if isinstance(arms, Iterable) else range(arms))
        self.intercept = intercept
        options = {"family": family, "kind": "contextual", **options}
        super().__init__(dim, options, models=len(self.arms), intercept=intercept)

    @property
    def theta(self) -> Array:
        return np.array([model.theta for model in self._models])

    @property
    def precision(self) -> Array:
        return np.array([model.H for model in self._models])

    @property
    def radius(self) -> Array:
        return np.array([self._radius(model) for model in self._models])

    def _excess_width(self) -> float:
        return excess_width(self._scales.density) if self._settings.adaptive else 1

    def _median_radius2(self) -> float:
        density = self._scales.density if self._settings.adaptive else self._settings.size
        return (0.15 + 0.1 * np.log(2)) * max(4.5 / density, self._excess_width())

    def _features(self, context: ArrayLike) -> Array:
        return np.append(_reals(context), 1.0) if self.intercept else _reals(context)

    def scores(self, context: ArrayLike) -> Array:
        s, x = self._settings, self._features(context)
        logits, widths = self.theta @ x, np.array([model.widths(x) for model in self._models])
        radii2 = self.radius**2
        if s.draws_radius:
            plays = np.array([model.updates for model in self._models])
            gain = s.confidence_scale**2 * self._noise.variance()
            radii2 += gain * neglect(s.family, logits, widths**2, plays)
        return logits + np.sqrt(radii2) * widths

    def select(self, context: ArrayLike, among: Iterable[Label] | None = None) -> Label:
        allowed = set(self.arms if among is None else among)
        return self.arms[self._best(self.scores(context), [arm in allowed for arm in self.arms])]

    def predict(self, context: ArrayLike) -> Array:
        return mean(self._settings.family, self.theta @ self._features(context))

    def interval(self, context: ArrayLike) -> tuple[Array, Array]:
        family, x = self._settings.family, self._features(context)
        margins = np.array([self._confidence_radius(model) * model.widths(x) for model in self._models])
        return mean(family, self.theta @ x - margins), mean(family, self.theta @ x + margins)

    def update(self, context: ArrayLike, arm: Label, reward: float, weight: float = 1.0) -> None:
        rows = _rows(self._features(context), self._settings.size)
        self._learn(Observation(rows, float(reward), weight, self.arms.index(arm)))

    def update_many(
        self, contexts: ArrayLike, arms: Iterable[Label], rewards: ArrayLike, weights: ArrayLike | None = None
    ) -> None:
        for observation in _batch((contexts, arms, rewards), weights):
            self.update(*observation)

    def add_arm(self, arm: Label) -> None:
        self.arms.append(arm)
        self._models.append(Model(self._settings, self._adaptation.target, self.rounds))

    def remove_arm(self, arm: Label) -> None:
        del self._models[self.arms.index(arm)]
        self.arms.remove(arm)
        if self.rounds:
            self._opening = None


class DuelingBandit(_Linear):
    def __init__(self, dim: int, **options: Any) -> None:
        super().__init__(dim, {"kind": "dueling", **options})

    def best(self, arms: ArrayLike) -> int:
        return self._best(_reals(arms) @ self.theta)

    def select(self, arms: ArrayLike) -> tuple[int, int]:
        leader = self.best(arms)
        return leader, self._best(self.scores(_reals(arms) - _reals(arms)[leader]))

    def query(self, arms: ArrayLike) -> tuple[int, int]:
        rows = _reals(arms)
        pairs = list(combinations(range(len(rows)), 2))
        differences = np.array([rows[a] - rows[b] for a, b in pairs])
        gains = slope("logistic", differences @ self.theta) ** 0.5 * self._models[0].widths(differences) ** 2
        return pairs[np.argmax(gains)]

    def predict(self, a: ArrayLike, b: ArrayLike) -> Any:
        return mean("logistic", (_reals(a) - _reals(b)) @ self.theta)

    def update(self, a: ArrayLike, b: ArrayLike, outcome: float = 1.0, weight: float = 1.0) -> None:
        self._learn(Observation(_rows(_reals(a) - _reals(b), self.dim), float(outcome), weight))


class MultinomialBandit(Learner):
    def __init__(self, dim: int, payoffs: ArrayLike, **options: Any) -> None:
        self.payoffs = _reals(payoffs)
        super().__init__(dim, options, blocks=len(self.payoffs) - 1)

    @property
    def theta(self) -> Array:
        return super().theta.reshape(-1, self.dim)

    def _features(self, x: ArrayLike) -> Any:
        return np.kron(np.eye(len(self.payoffs))[:, 1:], _reals(x))

    def scores(self, arms: ArrayLike) -> Array:
        s, model = self._settings, self._models[0]
        linear = np.array(
            [
                _optimistic_payoff(model, self._features(x), self.payoffs, self.radius, s.tuning == "theorem")
                for x in _reals(arms)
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
            bent = least + span * mean("logistic", np.log(place / (1 - place)) + gain)
        return np.where((place > 0) & (place < 1), bent, linear)

    def select(self, arms: ArrayLike, mask: ArrayLike | None = None) -> int:
        return self._best(self.scores(arms), mask)

    def predict(self, arms: ArrayLike) -> Array:
        return np.array([softmax(np.append(0, self.theta @ x)) for x in _reals(arms)])

    def update(self, x: ArrayLike, outcome: int, weight: float = 1.0) -> None:
        self._learn(Observation(_rows(x, self.dim), outcome, weight))

    def _step(self, model: Model, observation: Observation) -> None:
        model.learn_choice(self._features(observation.rows[0]), int(observation.feedback), observation.weight)


class AssortmentBandit(_Linear):
    def __init__(self, dim: int, size: int, **options: Any) -> None:
        self.size = size
        super().__init__(dim, options)

    def _features(self, offered: ArrayLike) -> Array:
        return np.vstack([np.zeros(self.dim), _reals(offered)])

    def select(self, items: ArrayLike, revenues: ArrayLike | None = None) -> Any:
        """By trying every offer."""
        logits = self.scores(items)
        if self._settings.norm_bound:
            logits = np.minimum(logits, self._settings.S * np.linalg.norm(_reals(items), axis=1))
        odds = np.exp(logits)
        earnings = odds * (1 if revenues is None else _reals(revenues))
        offers = [list(offer) for n in range(self.size + 1) for offer in combinations(range(len(odds)), n)]
        return np.array(
            max(offers, key=lambda offer: earnings[offer].sum() / (1 + odds[offer].sum())), dtype=int
        )

    def predict(self, offered: ArrayLike) -> Array:
        return softmax(self._features(offered) @ self.theta)[1:]

    def optimistic_revenue(self, offered: ArrayLike, revenues: ArrayLike) -> float:
        payoffs = np.append(0, _reals(revenues))
        return _optimistic_payoff(self._models[0], self._features(offered), payoffs, self.radius, True)

    def update(self, offered: ArrayLike, chosen: int | None, weight: float = 1.0) -> None:
        self._learn(Observation(_rows(offered, self.dim), 0 if chosen is None else chosen + 1, weight))

    def _step(self, model: Model, observation: Observation) -> None:
        model.learn_choice(self._features(observation.rows), int(observation.feedback), observation.weight)
