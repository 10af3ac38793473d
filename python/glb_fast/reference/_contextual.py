"""A model for each arm, and its landmarks. The native class documents the calls."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glb_fast._types import Array, Family, Label
from glb_fast.reference._arguments import batch
from glb_fast.reference._column_scale import is_milestone
from glb_fast.reference._landmarks import Coverage, FeatureMap
from glb_fast.reference._learner import Learner
from glb_fast.reference._maths import mean, worth
from glb_fast.reference._model import Model
from glb_fast.reference._observation import Observation


class ContextualBandit(Learner):
    """`glb_fast.ContextualBandit`, in NumPy."""

    def __init__(
        self,
        dim: int,
        arms: int | Iterable[Label],
        family: Family = "logistic",
        *,
        intercept: bool = True,
        landmarks: int | None = None,
        **options: Any,
    ) -> None:
        self.arms: list[Label] = list(arms if isinstance(arms, Iterable) else range(arms))
        self.intercept, self.landmarks = intercept, landmarks
        count = landmarks or 0
        self._map, self._coverage = FeatureMap(dim, count), Coverage(count)
        self._linear = 0 if count and dim > 2 * count else dim
        curve = slice(self._linear, self._linear + count)
        options = {"family": family, "kind": "contextual", "curve": curve, **options}
        super().__init__(curve.stop, options, models=len(self.arms), intercept=intercept)
        self.dim = dim

    @property
    def counts(self) -> Any:
        """The updates that each arm has had."""
        return np.array([model.count for model in self._models])

    @property
    def theta(self) -> Array:
        """The estimate θ."""
        return np.array([model.theta for model in self._models])

    @property
    def precision(self) -> Array:
        """The metric H."""
        return np.array([model.H for model in self._models])

    @property
    def radius(self) -> Array:
        """The β of `scores`."""
        return np.array([self._radius(model) for model in self._models])

    def _median_radius2(self) -> float:
        features = self._density if self._settings.adaptive else self._settings.size
        return 0.1 + 0.1 * np.log(2) + 1 / features

    def _observation(
        self, context: ArrayLike | None, reward: float = 0, weight: float = 0, model: int = 0
    ) -> Observation:
        x = np.array([] if context is None else context, dtype=np.float64)
        row = np.r_[x[: self._linear], np.zeros(self._map.capacity), np.ones(int(self.intercept))]
        return Observation(row[None], reward, weight, model, context=x)

    def _encoded(self, observation: Observation) -> Array:
        rows = self._columns.read(observation.rows)
        rows[0, self._settings.curve] = self._map.features(observation.context)
        return rows

    def _features(self, context: ArrayLike | None) -> Array:
        return self._encoded(self._observation(context))[0]

    def scores(self, context: ArrayLike | None) -> Array:
        """Each arm's optimistic score."""
        s, x = self._settings, self._features(context)
        logits, widths = self.theta @ x, np.array([model.widths(x) for model in self._models])
        radii2 = self.radius**2
        if s.draws_radius:
            plays = np.array([model.updates for model in self._models])
            due = min(plays.mean(), 2 * np.sqrt(plays.sum()))
            added = self._neglect.added(widths**2, 1, 10) + np.log(np.maximum(1, due / (1 + plays)))
            radii2 *= 1 + added / self._median_radius2()
        return logits + np.sqrt(radii2) * widths

    def select(
        self,
        context: ArrayLike | None,
        among: Iterable[Label] | None = None,
        values: Any = None,
        costs: Any = None,
    ) -> Label:
        """The best choice by `scores`."""
        allowed = set(self.arms if among is None else among)
        logits = self.theta @ self._features(context)
        scores = worth(self._settings.family, logits, self.scores(context), values, costs)
        return self.arms[self._best(scores, [arm in allowed for arm in self.arms])]

    def predict(self, context: ArrayLike | None) -> Array:
        """The expected outcomes, as the native class gives them."""
        return mean(self._settings.family, self.theta @ self._features(context))

    def interval(self, context: ArrayLike | None) -> tuple[Array, Array]:
        """The low and high ends of each mean reward's interval."""
        family, x = self._settings.family, self._features(context)
        variances = np.array([model.widths(x) ** 2 for model in self._models])
        if self.landmarks:
            strangeness = self._coverage.strangeness(self._map.unexplained(np.asarray(context, np.float64)))
            variances += strangeness / self._target.axes[self._linear]
        variances *= np.ravel([self._relative_noise(model, x[None]) for model in self._models])
        margins = np.sqrt(variances) * [self._confidence_radius(model) for model in self._models]
        return mean(family, self.theta @ x - margins), mean(family, self.theta @ x + margins)

    def update(self, context: ArrayLike | None, arm: Label, reward: float, weight: float = 1.0) -> None:
        """Learn from one observation."""
        if weight == 0:
            return
        observation = self._observation(context, float(reward), weight, self.arms.index(arm))
        if self.landmarks:
            self._map.meet(observation.context)
            (self._follow if self._map.is_full else self._collect)(observation.context)
        self._learn(observation)
        model = self._models[observation.model]
        if self.landmarks and self._settings.adaptive and is_milestone(model.count):
            self._refit_curve(model)

    def _refit_curve(self, model: Model) -> None:
        curve = self._settings.curve
        model.note_fit(slice(curve.start, curve.start + len(self._map.contexts)))
        if self._opening is None:
            self._target.axes[curve] = precision = self._chosen_prior().axes[curve.start]
            for term in range(curve.start, curve.stop):
                model.change_term(term, max(precision, model.prior.precisions[term] / 1000))

    def _collect(self, context: Array) -> None:
        if self._map.find(context) is not None:
            return
        self._map.add(context)
        if len(self._map.contexts).bit_count() == 1 or self._map.is_full:
            self._map.remeasure()
            self._relearn_totals()
        if self._map.is_full:
            self._coverage.calibrate(self._map.isolations())

    def _relearn_totals(self) -> None:
        for model in self._models:
            model.clear(self._target)
        for landmark, context in enumerate(self._map.contexts):
            x = self._features(context)
            for model in self._models:
                weight, total = model.totals[landmark]
                if weight > 0:
                    model.learn_reward(x, total / weight, weight)

    def _follow(self, context: Array) -> None:
        landmarks, coverage, curve = self._map, self._coverage, self._settings.curve
        memory = max(4 * landmarks.capacity, min(self.rounds / 8, self._settings.half_life or np.inf))
        idlest = coverage.observe(landmarks.closeness(context), landmarks.unexplained(context), memory)
        if idlest is None:
            return
        freed = np.zeros(self._settings.size)
        freed[curve] = landmarks.replace(idlest, context)
        for model in self._models:
            model.reset_along(freed, model.prior.precisions[curve.start])
        if coverage.replaced >= landmarks.capacity and not coverage.calibrate(landmarks.isolations()):
            landmarks.remeasure()
            coverage.calibrate(landmarks.isolations())

    def _step(self, model: Model, observation: Observation) -> None:
        if not self._map.is_full:
            model.totals[self._map.find(observation.context)] += observation.weight * np.array(
                [1, observation.feedback]
            )
        super()._step(model, observation)

    def update_many(
        self, contexts: ArrayLike, arms: Iterable[Label], rewards: ArrayLike, weights: ArrayLike | None = None
    ) -> None:
        """A loop of `update`."""
        for observation in batch((contexts, arms, rewards), weights):
            self.update(*observation)

    def add_arm(self, arm: Label) -> None:
        """Add an arm, which starts from the prior."""
        self.arms.append(arm)
        self._models.append(Model(self._settings, self._target, self._forgetting))

    def remove_arm(self, arm: Label) -> None:
        """Drop an arm."""
        del self._models[self.arms.index(arm)]
        self.arms.remove(arm)
        if self.rounds:
            self._opening = None
