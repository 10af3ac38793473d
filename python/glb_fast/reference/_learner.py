"""What the reference bandits share: ellipsoids under one prior, which age together."""

from copy import copy
from typing import Any

import numpy as np

from glb_fast._types import Array
from glb_fast.reference import _reopening
from glb_fast.reference._arguments import rows_of
from glb_fast.reference._column_scale import YOUTH, Column, is_milestone
from glb_fast.reference._columns import Columns
from glb_fast.reference._maths import softmax
from glb_fast.reference._model import Model
from glb_fast.reference._neglect import Neglect
from glb_fast.reference._noise import Noise
from glb_fast.reference._observation import Observation
from glb_fast.reference._prior import Forgetting, Target
from glb_fast.reference._prior_choice import choose_prior
from glb_fast.reference._settings import Settings
from glb_fast.reference._step import Step
from glb_fast.reference._surprise import surprise_among


class Learner:
    def __init__(
        self, dim: int, options: dict[str, Any], *, blocks: int = 1, models: int = 1, intercept: bool = False
    ) -> None:
        self.dim = dim
        self.rounds = self.changes = 0
        width = dim + intercept
        self._settings = s = Settings(width * blocks, models, intercept=intercept, **options)
        self._columns = Columns(s, width)
        self._noise = Noise(s)
        self._neglect = Neglect()
        self._played_variance = 0.0
        self._opening: list[Observation] | None = [] if s.adaptive else None
        self._models: list[Model] = []
        self._restart(models)
        self._rng = np.random.default_rng(s.seed)

    @property
    def theta(self) -> Array:
        """The estimate θ."""
        return self._models[0].theta.copy()

    @property
    def precision(self) -> Array:
        """The metric H."""
        return self._models[0].H.copy()

    @property
    def radius(self) -> Any:
        """The β of `scores`."""
        return self._radius(self._models[0])

    @property
    def alarms(self) -> int:
        """How often the data have contradicted the certified set."""
        return sum(model.alarms for model in self._models)

    def _confidence_radius(self, model: Model) -> float:
        s = self._settings
        if s.tuning == "practical":
            return s.normal_quantile * np.sqrt(self._noise.variance())
        return np.sqrt(s.theorem_radius2(model.updates) if s.tuning == "theorem" else model.radius2)

    def _median_radius2(self) -> float:
        return 3.2 + 0.1 * np.log(2)

    def _stretches(self, variances: Array) -> Any:
        """The factors on the radius of rows that have these variances."""
        if not self._settings.draws_radius:
            return 1
        return np.sqrt(1 + self._neglect.added(variances, 0.5, 10) / self._median_radius2())

    def _relative_noise(self, model: Model, rows: Array) -> Any:
        """Of each row, over the pooled one. A feature that has been seen little has the most say."""
        if not (self._settings.adaptive and self._settings.estimates_noise):
            return 1
        says = (rows @ self._columns.standardising().T) ** 2 / model.watch.known(self._noise)
        says[~says.any(axis=1)] = 1
        return says @ model.watch.own_noise(self._noise) / says.sum(axis=1) / self._noise.variance()

    def _radius(self, model: Model) -> float:
        s = self._settings
        if s.radius is not None:
            return s.confidence_scale * s.radius
        if s.tuning != "practical":
            return s.confidence_scale * self._confidence_radius(model)
        radius2 = 1 if s.explore == "thompson" else self._median_radius2()
        return s.confidence_scale * np.sqrt(radius2 * self._noise.variance())

    def _best(self, scores: Array, mask: Any = None) -> int:
        scores = scores if mask is None else np.where(mask, scores, -np.inf)
        return int(self._rng.choice(np.flatnonzero(scores == scores.max())))

    def _restart(self, models: int) -> None:
        """Gives every model the prior that the columns call for, and no data."""
        s = self._settings
        width = self._columns.width
        self._density = self._columns.density
        if s.centres:
            self._columns.origin[:-1] = self._columns.centres[:-1]
        self._target = (
            self._chosen_prior() if s.adaptive else Target(np.full(width, s.lam), np.zeros(width), 0)
        )
        self._forgetting = Forgetting(s)
        before, self._models = self._models, [Model(s, self._target, self._forgetting) for _ in range(models)]
        for old, new in zip(before, self._models, strict=False):
            new.count, new.fit = old.count, old.fit

    def _chosen_prior(self) -> Target:
        fit = sum((model.fit for model in self._models), np.zeros(2))
        return choose_prior(self._settings, self._columns, self._noise, fit)

    def _read(self, rows: Any) -> Array:
        """One row or several, with sentinels as missing."""
        return self._columns.read(rows_of(rows, self.dim)).reshape(np.shape(rows))

    def _encoded(self, observation: Observation) -> Array:
        """Its rows as the models see them."""
        return self._columns.read(observation.rows)

    def _learn(self, observation: Observation) -> None:
        if observation.weight == 0:
            return
        self.rounds += 1
        self._models[observation.model].count += 1
        self._noise.observe_reward(observation.feedback)
        self._played_variance = 0
        if self._opening is None:
            if self.rounds % 7 == 0 or not self._columns.are_within_reach(observation.rows):
                self._measure(observation.rows, follows=True)
            self._apply(observation)
        else:
            self._learn_in_opening(self._opening, observation)
        self._neglect.observe(self._played_variance, self.rounds, self._noise)

    def _learn_in_opening(self, kept: list[Observation], latest: Observation) -> None:
        kept.append(latest)
        is_full = max(len(kept), sum(len(each.rows) for each in kept)) >= YOUTH
        replays = is_milestone(len(kept)) or is_full
        self._measure(latest.rows, follows=not replays)
        if not self._settings.landmarks:
            for n in range(0 if replays else len(kept) - 1, len(kept)):
                kept[n] = kept[n]._replace(rows=self._columns.blurred(kept[n].rows))
        if not replays:
            return self._apply(latest)

        self._restart(len(self._models))
        self._noise.forget_steps()
        self.changes = 0
        for column in self._columns.scales:
            column.forget_far_values()
        for observation in kept:
            self._apply(observation)
        if is_full:
            self._opening = None

    def _measure(self, rows: Array, follows: bool) -> None:
        for row in rows.tolist():
            for j, column in enumerate(self._columns.scales):
                before = copy(column)
                if column.observe(row[j]) and follows and not column.is_constant:
                    self._follow_column(j, before)

    def _follow_column(self, j: int, before: Column) -> None:
        columns = self._columns
        now = columns.scales[j]
        chosen = self._chosen_prior()
        self._density = columns.density
        moved = abs(now.centre - before.centre) / now.spread
        is_gross = now.spread > 8 * before.spread or moved > 8 or 64 * chosen.axes[j] < self._target.axes[j]
        if before.is_constant:
            self._target.axes[j] = chosen.axes[j]
            is_lone = self._settings.kind == "dueling" or before.centre == columns.origin[j]
            for model in self._models:
                _reopening.meet_column(model, j, chosen.axes[j], is_lone)
        elif is_gross and self._opening is None:
            self.changes += 1
            columns.scales[j] = before
            slope = columns.standardising()[j]
            columns.scales[j] = now
            _reopening.start_column_anew(
                self._models, self._target, chosen, j, slope, columns.constant, moved > 1
            )

    def _grow_older(self) -> None:
        forgetting = self._forgetting
        forgetting.waited = (forgetting.waited + 1) % forgetting.stride
        if forgetting.waited > 0:
            return
        for model in self._models:
            model.grow_older()
        forgetting.turn += 1
        stride = Forgetting.stride_for(self._settings, len(self._models))
        if stride != forgetting.stride:
            self._forgetting = Forgetting(self._settings, stride)
            for model in self._models:
                model.reschedule(self._forgetting)

    def _apply(self, observation: Observation) -> None:
        if self._settings.half_life:
            self._grow_older()
        model = self._models[observation.model]
        model.updates += 1
        if self._columns.judge(observation.rows):
            self._step(model, observation)

    def _step(self, model: Model, observation: Observation) -> None:
        self._learn_reward(model, self._encoded(observation)[0], observation.feedback, observation.weight)

    def _learn_reward(self, model: Model, x: Array, reward: float, weight: float) -> None:
        self._played_variance = float(model.widths(x)) ** 2
        self._watch(model, x, model.learn_reward(x, reward, weight))

    def _learn_choice(self, model: Model, features: Array, outcome: int, weight: float) -> None:
        """``features`` has a row for each outcome, and outcome 0's is zero."""
        if len(features) == 1:
            return
        if self._settings.conjugate and len(features) == 2:
            return self._learn_reward(model, features[1], outcome, weight)
        # A click for this outcome against the rest, whose logit is linearised
        rest = np.delete(features, outcome, axis=0)
        logit = features[outcome] @ model.theta - np.logaddexp.reduce(rest @ model.theta)
        gradient = features[outcome] - softmax(rest @ model.theta) @ rest
        self._played_variance = float(model.widths(gradient)) ** 2
        if self._settings.conjugate:
            self._watch(model, gradient, model.conjugate_step(gradient, logit, 1, weight))
        else:
            model.softmax_step(features, outcome, weight)

    def _watch(self, model: Model, x: Array, step: Step) -> None:
        self._noise.observe_step(step)
        if not self._settings.adaptive or step.shift == 0:
            return
        z = x.reshape(-1, self._columns.width) @ self._columns.standardising().T
        model.watch.observe(z.ravel(), step, self._noise)
        if self._settings.follows_change and model.watch.exceeds(surprise_among(z.size)).any():
            self.changes += 1
            if not _reopening.follow_season(self._models, model, self._columns, self._noise):
                _reopening.reopen_suspects(model, self._columns)
