"""What a learner earned over its baseline, in a journal in which they shared the traffic.

A round of the learner's has the weight 1/share, and one of the baseline's 1/(1 − share), so both means are of
the same times however the share moved. A unit's rounds are not independent, so variances are of totals over
piles of whole units. The interval is an asymptotic confidence sequence (Waudby-Smith, Arbour, Sinha, Kennedy
and Ramdas 2024). Its use on piles, and its widening while few of them carry the variance, are ours.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glb_fast._log import Log
from glb_fast._types import Array
from glb_fast.offline._intervals import UNKNOWN, Estimate, quantile
from glb_fast.schema._cells import field_of, text_of

_PILES = 1024
_MOST_SEGMENTS = 500
_MOST_PERIODS = 32
_SCALE = 20  # rewards in the smaller group, from about ten times which the interval is at its tightest


@dataclass(frozen=True)
class Lift:
    """The mean rewards of a launch. Rounds at a share of 0 or 1 count only if there are no others.

    Attributes:
        learner: What the learner would have earned in a round, on all the traffic.
        baseline: The same of the baseline.
        difference: The first less the second.
        rounds: The numbers of the learner's rounds and of the baseline's.
        predicted: The mean reward that the learner expected, over all the rounds.
        observed: The mean reward that they had.
        segments: The same for each value of the field `by`, the largest first.
        periods: The same for spans of time, by their starts.
    """

    learner: Estimate
    baseline: Estimate
    difference: Estimate
    rounds: tuple[int, int]
    predicted: float
    observed: float
    segments: dict[str, "Lift"] = field(default_factory=dict)
    periods: dict[float, "Lift"] = field(default_factory=dict)

    @property
    def value(self) -> float:
        """That of the difference."""
        return self.difference.value

    @property
    def low(self) -> float:
        """That of the difference."""
        return self.difference.low

    @property
    def high(self) -> float:
        """That of the difference."""
        return self.difference.high

    @property
    def verdict(self) -> str:
        """In words."""
        if not all(self.rounds):
            return "Only one group has had traffic, so there is no lift to show."
        if self.low <= 0 <= self.high or math.isnan(self.value):
            return "It is too early to say which earns more."
        relative = f" ({self.value / self.baseline.value:+.1%})" if self.baseline.value > 0 else ""
        return f"The learner earns {'more' if self.low > 0 else 'less'} than the baseline{relative}."


def lift(
    logs: Log | Iterable[Log], *, by: str | None = None, since: float | None = None, level: float = 0.95
) -> Lift:
    """The learner's mean reward, the baseline's, and their difference. Look as often as you like.

    The interval allows for a share that changes, and for units that return and differ. A slate counts by the
    sum of its rewards, and where values or costs were given, by value × reward − cost. Each segment's and
    each period's interval has the `level` on its own.

    Args:
        logs: A journal's batches, as `logs.read` gives them.
        by: A field of the contexts, whose values make the segments.
        since: Leave out the decisions before this time.
        level: The confidence level.
    """
    launch = Launch(by, level)
    for log in [logs] if isinstance(logs, Log) else logs:
        launch.add(log if since is None else log.since(since))
    return launch.lift()


class Launch:
    """The running sums behind `lift`, for one who wants them beside another estimate. Takes its options."""

    def __init__(self, by: str | None = None, level: float = 0.95) -> None:
        quantile(level)
        self._by = by
        self._risk = 1 - level
        self._whole = _Sums()
        self._segments: dict[str, _Sums] = {}
        self._periods: dict[int, _Sums] = {}
        self._period = 1.0  # in seconds. It doubles as the log grows

    def add(self, log: Log) -> None:
        """Count a batch."""
        if len(log) == 0:
            return
        if log.groups is None or log.shares is None:
            raise ValueError("a lift needs a log with groups and shares, as a journal is")
        starts = log.starts
        terms = _terms(log, np.asarray(log.groups)[starts] == "learner", log.shares[starts])
        units = self._whole.rounds + np.arange(log.rounds) if log.units is None else log.units[starts]
        piles = units % _PILES
        self._whole.add(piles, terms)
        if self._by:
            contexts = log.records
            _add_by(
                self._segments,
                np.array([text_of(field_of(contexts[row], self._by)) for row in starts], object),
                piles,
                terms,
            )
            if len(self._segments) > _MOST_SEGMENTS:
                raise ValueError(
                    f"{self._by!r} has over {_MOST_SEGMENTS} values, which are too many for segments"
                )
        if log.times is not None and (is_timed := np.isfinite(log.times[starts])).any():
            times = log.times[starts][is_timed]
            self._make_room_for(times)
            _add_by(self._periods, (times // self._period).astype(int), piles[is_timed], terms[:, is_timed])

    def _make_room_for(self, times: Array) -> None:
        ends = [times.min(), times.max(), *(number * self._period for number in self._periods)]
        while max(ends) - min(ends) >= _MOST_PERIODS * self._period:
            self._period *= 2
            longer: dict[int, _Sums] = {}
            for number, sums in self._periods.items():
                longer.setdefault(number // 2, _Sums()).by_pile += sums.by_pile
            self._periods = longer

    def lift(self) -> Lift:
        """After the batches so far."""
        if self._whole.rounds == 0:
            raise ValueError("logs must hold at least one round, since that time if one is given")
        if self._by and list(self._segments) == [""]:
            raise ValueError(f"no context has the field {self._by!r}")
        largest = sorted(self._segments.items(), key=lambda pair: -pair[1].rounds)
        segments = {name: sums.lift(self._risk) for name, sums in largest}
        periods = {
            number * self._period: self._periods[number].lift(self._risk) for number in sorted(self._periods)
        }
        return self._whole.lift(self._risk, segments=segments, periods=periods)


def _terms(log: Log, is_learners: NDArray[np.bool_], shares: Array) -> Array:
    """What each round adds to the rows of `_Sums.by_pile`."""
    rewards = np.add.reduceat(log.rewards, log.starts)
    r: Any = rewards if log.earnings is None else log.earnings[log.starts]
    is_shared = (shares > 0) & (shares < 1)
    shares = np.where(is_shared, shares, 0.5)
    weights = [is_shared * is_learners / shares, is_shared * ~is_learners / (1 - shares)]
    spread = is_shared / np.sqrt(shares * (1 - shares))  # of the difference of those, over the draw
    smaller = is_shared * np.minimum(shares, 1 - shares)
    predictions = np.full(len(r), np.nan) if log.predictions is None else log.predictions[log.starts]
    is_predicted = np.isfinite(predictions)
    factors = [*weights, spread, is_learners, ~is_learners]
    return np.array(
        [
            *(term for factor in factors for term in (factor, factor * r)),
            smaller * (rewards != 0),
            is_predicted,
            np.where(is_predicted, predictions, 0),
            is_predicted * log.rewards[log.starts],
        ],
        float,
    )


def _add_by(sums: dict[Any, "_Sums"], keys: NDArray[Any], piles: NDArray[Any], terms: Array) -> None:
    distinct, places = np.unique(keys, return_inverse=True)
    for place, key in enumerate(distinct.tolist()):
        if key not in sums:
            sums[key] = _Sums()
        sums[key].add(piles[places == place], terms[:, places == place])


class _Sums:
    def __init__(self) -> None:
        # Pairs of Σf and Σf·r, for f the learner's weight, the baseline's, their spread, and each group's
        # count. Then the rewards to be expected in the smaller group; and the rounds, predictions and rewards
        # of first slots.
        self.by_pile = np.zeros((14, _PILES))

    @property
    def rounds(self) -> int:
        return round(self.by_pile[[6, 8]].sum())

    def add(self, piles: NDArray[Any], terms: Array) -> None:
        np.add.at(self.by_pile.T, piles, terms.T)

    def lift(self, risk: float, **parts: Any) -> Lift:
        learner, baseline, spread, learners_own, baselines_own = self.by_pile[:10].reshape(5, 2, _PILES)
        events, predicted_rounds, predictions, rewards = self.by_pile[10:].sum(axis=1).tolist()
        rounds = round(learners_own[0].sum()), round(baselines_own[0].sum())
        means = [
            total / predicted_rounds if predicted_rounds else math.nan for total in (predictions, rewards)
        ]
        if not (learner[0].any() and baseline[0].any()):
            own = [UNKNOWN._replace(value=_mean(sums)) for sums in (learners_own, baselines_own)]
            return Lift(own[0], own[1], UNKNOWN, rounds, means[0], means[1], **parts)

        errors = [(sums[1] - _mean(sums) * sums[0]) / sums[0].sum() for sums in (learner, baseline)]
        # A small group that happens to lack a rare reward shows no variance. If the groups are alike, the
        # rounds of both say what it would be.
        size = (learner[0].sum() + baseline[0].sum()) / 2
        alike = (spread[1] - _mean(learner + baseline) * spread[0]) / size
        variance = max(np.sum((errors[0] - errors[1]) ** 2), alike @ alike)
        fewer = min(rounds) / sum(rounds)
        carriers = min(events, (alike @ alike) ** 2 / np.sum(alike**4) * fewer) if alike.any() else 0
        reach = (
            math.sqrt((1 + _SCALE / carriers) * math.log((1 + events / _SCALE) / risk**2))
            if carriers
            else math.inf
        )

        def estimate(value: float, variance: float) -> Estimate:
            error = math.sqrt(variance)
            return (
                Estimate(value, value - reach * error, value + reach * error, error)
                if carriers and error
                else UNKNOWN._replace(value=value)
            )

        ours = estimate(_mean(learner), errors[0] @ errors[0])
        theirs = estimate(_mean(baseline), errors[1] @ errors[1])
        return Lift(
            ours, theirs, estimate(ours.value - theirs.value, variance), rounds, means[0], means[1], **parts
        )


def _mean(sums: Array) -> float:
    return float(sums[1].sum() / sums[0].sum()) if sums[0].any() else math.nan
