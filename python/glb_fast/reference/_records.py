"""RecordBandit, with a dict for its table. So it has no limit on memory, and never drops a weight."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from glb_fast._types import Action, Array, Family, Record
from glb_fast.reference._maths import mean, worth
from glb_fast.reference._neglect import Neglect
from glb_fast.reference._noise import Noise
from glb_fast.reference._record_terms import CONSTANT, Field, Side
from glb_fast.reference._settings import Settings
from glb_fast.reference._step import Logit, Step
from glb_fast.reference._surprise import LEAN, WINDOW, Watch, surprise_among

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
    watch: Watch = field(default_factory=Watch)

    @property
    def variance(self) -> float:
        return 1 / (1 / self.group.variance + self.precision)

    @property
    def mean(self) -> float:
        return self.natural_mean * self.variance


Pair = tuple[Any, float, Weight]


def _is_shared(key: Any) -> bool:
    """Whether all the actions of a context have this weight."""
    return key[0][1] == CONSTANT


class RecordBandit:
    """`glb_fast.RecordBandit`, in NumPy."""

    def __init__(
        self, family: Family = "logistic", *, categorical: Iterable[str] = (), **options: Any
    ) -> None:
        self.rounds = self.changes = 0
        self._settings = s = Settings(1, 1, family, **options)
        self._contexts, self._actions = Side(set(categorical), False), Side(set(categorical), True)
        self._noise, self._neglect, self._rng = Noise(s), Neglect(), np.random.default_rng(s.seed)
        self._last_total: tuple[Any, ...] | None = None  # its pairs, their state before, reward and weight
        self._groups: dict[tuple[Field, Field], Group] = {}
        self._weights: dict[Any, Weight] = {}
        self._sweep = self._sweeps()

    def predict(self, context: Record | None, actions: Iterable[Action]) -> Array:
        """The expected outcomes, as the native class gives them."""
        return mean(self._settings.family, self._logits(context, actions)[0])

    def interval(self, context: Record | None, actions: Iterable[Action]) -> tuple[Array, Array]:
        """The low and high ends of each mean reward's interval."""
        actions = list(actions)
        logits = self._logits(context, actions)[0]
        variances = [
            sum(
                x**2 * w.variance * w.watch.own_noise(self._noise) for _, x, w in self._pairs(context, action)
            )
            for action in actions
        ]
        margins = self._settings.normal_quantile * np.sqrt(variances)
        return mean(self._settings.family, logits - margins), mean(self._settings.family, logits + margins)

    def scores(self, context: Record | None, actions: Iterable[Action]) -> Array:
        """Each arm's optimistic score."""
        actions = list(actions)
        logits, own, _ = self._logits(context, actions)
        variances = own if self.rounds else np.ones(len(own))
        pairs = self._contexts.size(context) * np.mean([self._actions.size(action) for action in actions])
        radii2 = 0.35 + 0.45 * np.log(2) + 2 / pairs + self._neglect.added(variances, 0.5 + 1 / pairs)
        return logits + self._settings.confidence_scale * np.sqrt(radii2 * self._noise.variance() * variances)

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
        if slot:
            pairs.append(((SLOTS, slot), 1, self._weights.get((SLOTS, slot)) or Weight(Group(4, 4))))
        self._noise.observe_reward(reward)
        self._step(pairs, *self._join_last_total(pairs, reward, weight), confidence=1 / 3 if slot else 1)
        for _ in range(steps):
            if next(self._sweep):
                break

    def _join_last_total(self, pairs: list[Pair], reward: float, weight: float) -> tuple[float, float]:
        """Counted clicks and misses come as two rows, which are learned again as one."""
        terms = [pair[:2] for pair in pairs]
        last, self._last_total = self._last_total, None
        if last and last[0] == terms:
            _, before, last_reward, last_weight = last
            for (_, _, w), held in zip(pairs, before, strict=True):
                w.precision, w.natural_mean, w.watch.sum, w.watch.variance = held
            return (reward * weight + last_reward * last_weight) / (
                weight + last_weight
            ), weight + last_weight
        if weight > 1:
            self._last_total = (
                terms,
                [(w.precision, w.natural_mean, w.watch.sum, w.watch.variance) for _, _, w in pairs],
                reward,
                weight,
            )
        return reward, weight

    def _step(self, pairs: list[Pair], reward: float, trials: float, confidence: float) -> None:
        family = self._settings.family
        p, variance = sum(x * w.mean for _, x, w in pairs), sum(x**2 * w.variance for _, x, w in pairs)
        played = sum(x**2 * w.variance for key, x, w in pairs if not _is_shared(key))
        self._neglect.observe(played, self.rounds, self._noise)
        step = Logit(family, p, variance).implicit_step(reward, trials)
        self._noise.observe_step(step)
        skew = {"logistic": 1 - mean(family, p) - mean(family, p + step.shift), "poisson": 1, "gaussian": 0}
        for key, x, w in pairs:
            own = x**2 * w.variance
            shift = own / variance * step.shift
            new_mean = w.mean + shift / x
            clouding = 1 + step.curvature / max(1, trials) * (variance - own)
            w.precision *= (1 + abs(skew[family] * shift)) ** np.sign(skew[family] * shift)
            w.precision += confidence * x**2 * step.curvature / clouding
            if key[0] == SLOTS:
                w.precision = min(w.precision, 15)
            w.natural_mean = new_mean / w.variance
        self._watch([pair for pair in pairs if pair[0] in self._weights], step, surprise_among(len(pairs)))
        for key, x, w in pairs:
            if key not in self._weights:
                self._weights[key] = w
                w.watch.observe_noise(x, step, 1)

    def _watch(self, pairs: list[Pair], step: Step, surprise: float) -> None:
        for _, x, w in pairs:
            w.watch.observe(x, step, self._noise)
        if not self._settings.follows_change:
            return
        surprised = any(w.watch.exceeds(surprise) for key, _, w in pairs if not _is_shared(key))
        self.changes += surprised
        for key, _, w in pairs:
            if _is_shared(key) and w.watch.exceeds(10):  # a season, which it should take up
                held = w.mean
                w.precision = min(w.precision, WINDOW)
                w.natural_mean = held / w.variance
                w.watch.sum = 0
            elif surprised and not _is_shared(key) and w.watch.exceeds(LEAN):
                w.natural_mean = w.mean / w.group.variance if w.mean * w.watch.sum > 0 else 0
                w.precision = w.watch.sum = 0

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

    def _pairs(self, context: Record | None, action: Action, learning: bool = False) -> Iterator[Pair]:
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
