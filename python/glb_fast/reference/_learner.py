"""What the reference bandits share: ellipsoids under one prior, which age together."""

from typing import Any

import numpy as np

from glb_fast._types import Array
from glb_fast.reference import _opening
from glb_fast.reference._adaptation import Adaptation
from glb_fast.reference._model import Model
from glb_fast.reference._noise import Noise, RewardRange
from glb_fast.reference._opening import Observation
from glb_fast.reference._prior import Target
from glb_fast.reference._prior_choice import choose_prior
from glb_fast.reference._scales import Scales
from glb_fast.reference._settings import Settings


class Learner:
    def __init__(
        self, dim: int, options: dict[str, Any], *, blocks: int = 1, models: int = 1, intercept: bool = False
    ) -> None:
        self.dim = dim
        self.rounds = 0
        width = dim + intercept
        self._settings = s = Settings(width * blocks, models, intercept=intercept, **options)
        self._scales, self._noise, self._range = Scales(s, np.zeros(width)), Noise(s), RewardRange(s)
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
        s = self._settings
        return (
            7 if s.family == "poisson" else 5 if s.kind == "dueling" or s.family == "gaussian" else 3.85
        ) + 0.15 * np.log(2)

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
        """Gives every model the prior that the statistics call for, and no data."""
        s, origin = self._settings, self._scales.origin
        offset = np.zeros(len(origin))
        if s.adaptive:
            target = choose_prior(
                s, self._scales, self._noise, np.zeros((models, 2)), self._fit(), np.zeros(s.size)
            )
        else:
            target = Target(np.full(len(origin), s.lam), np.zeros(len(origin)), 0)
        if s.centres:
            offset[:-1] = target.anchor[:-1] = origin[:-1]
        self._adaptation = Adaptation(target, offset)
        before, self._models = self._models, [Model(s, target) for _ in range(models)]
        for old, new in zip(before, self._models, strict=False):
            new.count, new.fit = old.count, old.fit

    def _fit(self) -> Array:
        return sum((model.fit for model in self._models), np.zeros(2))

    def _encoded(self, observation: Observation) -> Array:
        """Its rows as the models see them."""
        return observation.rows

    def _learn(self, observation: Observation) -> None:
        if observation.weight == 0:
            return
        self.rounds += 1
        self._models[observation.model].count += 1
        if self._opening is not None:
            self._opening.append(observation)
            self._replay(self._opening)
            if len(self._opening) == _opening.LENGTH:
                self._opening = None
        elif self._settings.adaptive:
            self._apply(observation.trusted(self._adapt(observation)))
        else:
            self._apply(observation)

    def _replay(self, kept: list[Observation]) -> None:
        s = self._settings
        self._scales, kept = _opening.survey_features(s, kept)
        self._range = _opening.reward_range(s, kept)
        self._noise, kept = _opening.survey_rewards(s, kept)
        self._restart(len(self._models))
        self._noise = Noise(s)
        for observation in kept:
            self._adaptation.couple(self._encoded(observation))
            self._apply(observation)

    def _adapt(self, observation: Observation) -> float:
        """Brings the statistics and the prior up to date. Returns the trust that the observation deserves."""
        rows, reward, weight, model, *_ = observation
        adaptation, models = self._adaptation, self._models
        trust = min([self._scales.observe(x) for x in rows], default=1)
        news = adaptation.is_news(self._encoded(observation))
        if self._range.is_wild(reward, weight, familiar=not news and models[model].updates > 0):
            trust = 0
        self._range.observe(reward)

        if news or self.rounds < 256 or self.rounds % 32 == 0:
            if self.rounds % 2 ** max(5, self.rounds.bit_length() - 4) == 0:
                for j in range(len(self._scales.origin)):
                    if self._scales.review(j):
                        self._revive(j)
            adaptation.retarget(self._chosen_prior(), self._scales.scales2 > 0, models)
        adaptation.couple(self._encoded(observation))
        adaptation.catch_up(models[model], 4)
        adaptation.catch_up(models[self.rounds % len(models)], 2)
        return trust

    def _chosen_prior(self) -> Target:
        events, dormant = np.array([each.events for each in self._models]), self._scales.dormant
        chosen = choose_prior(
            self._settings, self._scales, self._noise, events, self._fit(), self._models[0].theta
        )
        chosen.axes[dormant] = self._adaptation.target.axes[dormant]
        return chosen

    def _revive(self, j: int) -> None:
        """Frees a coefficient that a wild value has pinned, without moving the usual row's logit."""
        chosen, target = self._chosen_prior(), self._adaptation.target
        constants = np.flatnonzero((self._scales.squares == 0) & (chosen.anchor != 0))[:1]
        direction = np.eye(len(chosen.anchor))[j]
        anchor = chosen.anchor[j] if len(constants) else 0
        if self._settings.centres:
            constants, anchor = np.array([len(direction) - 1]), self._scales.origin[j]
        direction[constants] = -anchor / chosen.anchor[constants]
        target.axes[j], target.anchor[j] = chosen.axes[j], anchor
        for model in self._models:
            prior = model.prior
            prior.anchors[:, j] = anchor
            for block, axes in enumerate(prior.precisions[: len(model.theta)].reshape(prior.blocks, -1)):
                axes[j], axes[constants] = chosen.axes[j], np.minimum(axes[constants], chosen.axes[constants])
                held = prior.own_precision(block * len(axes) + j, model.age)
                model.widen(np.kron(np.eye(prior.blocks)[block], direction), 0.5 / held)

    def _apply(self, observation: Observation) -> None:
        for model in self._models:
            model.grow_older()
        model = self._models[observation.model]
        model.updates += 1
        if observation.trust > 0:
            self._step(model, observation._replace(weight=observation.weight * observation.trust))

    def _step(self, model: Model, observation: Observation) -> None:
        (x,), (_, reward, weight, _, trust, _) = self._encoded(observation), observation
        pearson = model.learn_reward(x, self._adaptation.offset, reward, weight)
        if trust == 1:  # a wild logit's residual is no measure of the noise
            self._noise.observe(reward, pearson)
