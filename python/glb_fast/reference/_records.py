"""RecordBandit, with a dict for its table. So it has no limit on memory, and never drops a weight."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from glb_fast._types import Action, Array, Family, Record
from glb_fast.reference._maths import implicit_logit, mean, slope, worth
from glb_fast.reference._noise import Noise, RewardRange
from glb_fast.reference._record_terms import CONSTANT, Field, Side
from glb_fast.reference._settings import Settings

BIAS, SLOTS = (CONSTANT, CONSTANT), (Field(("slot",), "slot"), CONSTANT)
BUILT_IN_GROUPS = 6  # which the native sweep passes through too


@dataclass
class Group:
    """The weights of one pair of fields."""

    first_variance: float  # τ₀
    variance: float  # τ
    squares: float = 0
    determined: float = 0

    def revise(self, noise: float, most: float) -> None:
        """MacKay (1992), by a factor of two at most."""
        fitted = (self.squares / noise + self.first_variance) / (self.determined + 1)
        self.variance = min(np.clip(fitted, self.variance / 2, 2 * self.variance), most)
        self.squares = self.determined = 0


@dataclass
class Weight:
    group: Group
    precision: float = 0  # λ
    natural_mean: float = 0  # η

    @property
    def variance(self) -> float:
        return 1 / (1 / self.group.variance + self.precision)

    @property
    def mean(self) -> float:
        return self.natural_mean * self.variance


class RecordBandit:
    """`glb_fast.RecordBandit`, in NumPy."""

    def __init__(
        self, family: Family = "logistic", *, categorical: Iterable[str] = (), **options: Any
    ) -> None:
        self.rounds = 0
        self._settings = s = Settings(1, 1, family, **options)
        self._contexts, self._actions = Side(set(categorical), False), Side(set(categorical), True)
        self._noise, self._range, self._rng = Noise(s), RewardRange(s), np.random.default_rng(s.seed)
        self._groups: dict[tuple[Field, Field], Group] = {}
        self._weights: dict[Any, Weight] = {}
        self._sweep = self._sweeps()

    def predict(self, context: Record | None, actions: Iterable[Action]) -> Array:
        """The expected outcomes, as the native class gives them."""
        return mean(self._settings.family, self._logits(context, actions)[0])

    def interval(self, context: Record | None, actions: Iterable[Action]) -> tuple[Array, Array]:
        """The low and high ends of each mean reward's interval."""
        logits, own, shared = self._logits(context, actions)
        margins = self._settings.normal_quantile * np.sqrt(self._noise.variance() * (own + shared))
        return mean(self._settings.family, logits - margins), mean(self._settings.family, logits + margins)

    def scores(self, context: Record | None, actions: Iterable[Action]) -> Array:
        """Each arm's optimistic score."""
        logits, own, _ = self._logits(context, actions)
        settled = 3 * own[logits.argmax()]
        neglect = np.sqrt(np.maximum(1, own / settled)) if settled else 1
        radius2 = self._settings.confidence_scale**2 * (0.65 + 0.1 * np.log(2)) * self._noise.variance()
        return logits + np.sqrt(radius2 * (own * neglect if self.rounds else 1))

    def select(
        self,
        context: Record | None,
        actions: list[Action],
        mask: Any = None,
        values: Any = None,
        costs: Any = None,
    ) -> int:
        """The best choice by `scores`."""
        logits, scores = self._logits(context, actions)[0], self.scores(context, actions)
        worths = np.where(
            True if mask is None else mask,
            worth(self._settings.family, logits, scores, values, costs),
            -np.inf,
        )
        return int(self._rng.choice(np.flatnonzero(worths == worths.max())))

    def explain(self, context: Record | None, action: Action) -> dict[tuple[str | None, str | None], float]:
        """What each pair of fields adds to the logit."""
        shares: dict[Any, float] = defaultdict(float)
        for (fields, _), x, weight in self._pairs(context, action):
            shares[fields[0].name, fields[1].name] += x * weight.mean
        return dict(sorted(shares.items(), key=lambda share: -abs(share[1])))

    def importance(self) -> dict[tuple[str | None, str | None], float]:
        """How much each pair of fields has mattered."""
        sums: dict[Any, float] = defaultdict(float)
        for (fields, _), weight in self._weights.items():
            if fields not in (BIAS, SLOTS):
                sums[fields[0].name, fields[1].name] += weight.precision * weight.mean**2
        return {
            names: sums[names] / sum(sums.values()) for names in sorted(sums, key=lambda names: -sums[names])
        }

    def update(
        self,
        context: Record | None,
        action: Action,
        reward: float,
        weight: float = 1.0,
        slot: int | None = None,
    ) -> None:
        """Learn from one observation."""
        if weight == 0:
            return
        self.rounds += 1
        self._contexts.observe(context)
        self._actions.observe(action)
        for held in self._weights.values() if self._settings.half_life else ():
            held.precision *= self._settings.discount
            held.natural_mean *= self._settings.discount

        pairs = list(self._pairs(context, action, learning=True))
        steps = 1 + len(pairs) // 2
        familiar = all(key in self._weights for key, _, _ in pairs if key[0][0] == CONSTANT != key[0][1])
        wild = self._range.is_wild(reward, weight, familiar)
        self._range.observe(reward)
        if wild:
            return
        if slot:
            pairs.append(((SLOTS, slot), 1, self._weights.get((SLOTS, slot)) or Weight(Group(4, 4))))
        self._step(pairs, reward, weight, confidence=1 / 3 if slot else 1)
        for _ in range(steps):
            if next(self._sweep):
                break

    def _step(
        self, pairs: list[tuple[Any, float, Weight]], reward: float, trials: float, confidence: float
    ) -> None:
        family = self._settings.family
        p, variance = sum(x * w.mean for _, x, w in pairs), sum(x**2 * w.variance for _, x, w in pairs)
        z = implicit_logit(family, p, trials * variance, reward)
        before, after = mean(family, p), mean(family, z)
        curvature = trials * ((after - before) / (z - p) if abs(z - p) > 1e-5 else slope(family, (p + z) / 2))
        skew = {"logistic": 1 - before - after, "poisson": 1, "gaussian": 0}[family]
        self._noise.observe(
            reward, trials * (after - reward) ** 2 / slope(family, z) + (z - p) ** 2 / variance
        )
        for key, x, w in pairs:
            own = x**2 * w.variance
            shift = own / variance * (z - p)
            new_mean = w.mean + shift / x
            w.precision *= (1 + abs(skew * shift)) ** np.sign(skew * shift)
            w.precision += confidence * x**2 / (1 / curvature + variance - own)
            if key[0] == SLOTS:
                w.precision = min(w.precision, 15)
            w.natural_mean = new_mean / w.variance
            self._weights[key] = w

    def _sweeps(self) -> Iterator[bool]:
        """Yields after each step, whether it ended a sweep."""
        weights: list[Weight] = []
        while True:
            for weight in weights:
                weight.group.squares += weight.mean**2
                weight.group.determined += weight.precision * weight.variance
                yield False
            revised = -BUILT_IN_GROUPS
            while True:
                if revised >= 0:
                    list(self._groups.values())[revised].revise(
                        self._noise.variance(), self._first_variance(BIAS)
                    )
                if (revised := revised + 1) == len(self._groups):
                    break
                yield False
            weights = list(self._weights.values())
            yield True

    def _first_variance(self, fields: tuple[Field, Field]) -> float:
        if fields == BIAS:
            return 1e10 if self._settings.family == "gaussian" else 16
        if fields[0] == CONSTANT:
            return 1 if fields[1].shape == "number" else 0.2
        return 0.05 if fields[1] == CONSTANT else 0.1

    def _pairs(
        self, context: Record | None, action: Action, learning: bool = False
    ) -> Iterator[tuple[Any, float, Weight]]:
        """Each pair's key, its value, and its weight, which is a new one if the pair is."""
        for c, a in product(self._contexts.terms(context), self._actions.terms(action)):
            fields = c.field, a.field
            group = self._groups.get(fields) or Group(
                self._first_variance(fields), self._first_variance(fields)
            )
            if learning and fields != BIAS:
                self._groups[fields] = group
            key = fields, (c.name, a.name)
            yield key, c.value * a.value, self._weights.get(key) or Weight(group)

    def _logits(self, context: Record | None, actions: Iterable[Action]) -> Array:
        """Each action's logit, the variance of its own terms, and that of the terms that all share."""
        return np.transpose([self._logit(context, action) for action in actions])

    def _logit(self, context: Record | None, action: Action) -> Array:
        sums = np.zeros(3)
        for (fields, _), x, weight in self._pairs(context, action):
            sums[0] += x * weight.mean
            sums[2 if fields[1] == CONSTANT else 1] += x**2 * weight.variance
        return sums
