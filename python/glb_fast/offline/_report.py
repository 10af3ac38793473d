"""Which arm of a running test is winning, by the intervals of _betting.py."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from glb_fast._log import Log
from glb_fast._types import Array, Label
from glb_fast.offline._betting import BETS, Evidence
from glb_fast.offline._intervals import Estimate, Range, check_range, quantile
from glb_fast.offline._log import batches
from glb_fast.offline._weighing import Rewards
from glb_fast.schema._cells import twins_in

_SHOWN_ARMS = 20
_LONGEST_NAME = 60
_ROUNDING = 0.02  # by which propensities with two digits may miss
_MOST_ARMS = 100_000


@dataclass(frozen=True)
class ArmReport:
    """How often an arm was played, and its propensity-weighted mean reward."""

    rounds: int
    estimate: Estimate

    @property
    def value(self) -> float:
        """The mean reward."""
        return self.estimate.value

    @property
    def low(self) -> float:
        """The low end of its interval."""
        return self.estimate.low

    @property
    def high(self) -> float:
        """The high end of its interval."""
        return self.estimate.high


@dataclass(frozen=True)
class Report:
    """The standing of a test.

    Attributes:
        arms: By name, the best mean first.
        winner: The arm that is known to beat every other, or None.
        rounds: The length of the log.
        warnings: Reasons for doubt, in words.
    """

    arms: dict[Label, ArmReport]
    winner: Label | None
    rounds: int
    warnings: list[str]

    def leaders(self, count: int) -> list[Label]:
        """The arms that are surest to be good, by the low ends of their intervals."""
        surest = sorted(self.arms, key=lambda name: (-self.arms[name].low, -self.arms[name].rounds))
        chosen = set(surest[:count])
        return [name for name in self.arms if name in chosen]

    def table(self) -> str:
        """The arms as aligned text, and the verdict. Of many arms it shows the leaders."""
        arms = {name: self.arms[name] for name in self.leaders(_SHOWN_ARMS)}
        names = list(map(short_name, arms))
        width = max(3, *map(len, names))
        lines = [f"{'arm':<{width}}{'rounds':>12}{'traffic':>9}{'mean reward':>13}   interval"]
        for name, arm in zip(names, arms.values(), strict=True):
            traffic = f"{arm.rounds:>12,}{arm.rounds / self.rounds:>9.1%}"
            lines.append(f"{name:<{width}}{traffic}{arm.value:>13.4g}   {arm.low:.4g} to {arm.high:.4g}")
        if others := len(self.arms) - len(arms):
            lines.append(f"{others:,} other arms have less evidence in their favour.")
        verdict = (
            "No single arm is the winner yet"
            if self.winner is None
            else f"The winner is {short_name(self.winner)}"
        )
        rounds = "1 round" if self.rounds == 1 else f"{self.rounds:,} rounds"
        return "\n".join([*lines, f"{verdict}, after {rounds}."])


def short_name(arm: Label) -> str:
    """An arm's name as a table or a plot can show it."""
    name = str(arm)
    name = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 11]}…{name[-10:]}"
    return name if name.isprintable() else repr(name)


def report(logs: Log | Iterable[Log], *, level: float = 0.95, reward_range: Range | None = None) -> Report:
    """Each arm's traffic and mean reward, and the winner if there is one. Look as often as you like.

    The chance that an arm's interval ever misses its mean is at most 1 − `level`, and so is the chance that a
    wrong winner is ever named. That holds under any logging policy, if the arms and their means stay the
    same. The intervals are narrower where the log shows no sign of an arm with less of a chance than its
    lowest propensity, and then assume that there was none.

    Args:
        logs: One log, or its batches. Of a slate it takes the first slot.
        level: The confidence level.
        reward_range: The least and the greatest reward that there can be. The default is from 0 to 1 if the
            rewards fit that, and otherwise their own range, with a warning.
    """
    standings = Standings(level, reward_range)
    for log in batches(logs):
        standings.add(log)
    return standings.report()


class Standings:
    """The running sums behind `report`, for one who wants it again after each batch. Takes its options."""

    def __init__(self, level: float = 0.95, reward_range: Range | None = None) -> None:
        quantile(level)
        check_range(reward_range)
        self._risk = 1 - level
        self._rewards = Rewards(reward_range, [])
        self._places: dict[Label, int] = {}
        # With t the rounds that a row stands for, and w = t / propensity
        self._sums: Array = np.zeros((8, 0))  # for each arm, of 1, w, w·r, w², w²·r, w²·r², t·w and t·w·r
        self._times = np.zeros(2)  # the sums of t and of t²
        self._most_times = 1.0
        self._largest_weight = 1.0
        self._propensities = (1.0, 0.0)  # the least and the greatest
        self._least_left = 1.0  # for each other action that a row lists
        self._lists_actions = False

    def add(self, log: Log) -> None:
        """Count a batch, which must have propensities."""
        log = log.first_slots()
        self._rewards.add(log)
        for name in dict.fromkeys(log.names):
            self._places.setdefault(name, len(self._places))
        if (arms := len(self._places)) > _MOST_ARMS:
            raise ValueError(f"a report takes at most {_MOST_ARMS:,} different arms, got more")
        places = np.fromiter(map(self._places.__getitem__, log.names), np.intp, len(log))
        t = np.ones(len(log)) if log.weights is None else log.weights
        w = t / log.propensities
        r = log.rewards
        terms = np.ones(len(w)), w, w * r, w * w, w * w * r, (w * r) ** 2, t * w, t * w * r
        sums: Array = np.array([np.bincount(places, term, arms) for term in terms])
        sums[:, : self._sums.shape[1]] += self._sums
        self._sums = sums
        self._times += t.sum(), t @ t
        self._most_times = max(self._most_times, float(t.max()))
        self._largest_weight = max(self._largest_weight, float(w.max()))
        least, most = self._propensities
        self._propensities = (
            min(least, float(log.propensities.min())),
            max(most, float(log.propensities.max())),
        )
        if log.actions is not None:
            self._lists_actions = True
            others = log.choices(0) - 1
            left = (1 - log.propensities[others > 0]) / others[others > 0]
            self._least_left = float(left.min(initial=self._least_left))

    def report(self) -> Report:
        """The standing after the batches so far."""
        names = list(self._places)
        seen = self._rewards.terms
        least, most = self._rewards.range or (min(seen.least, 0), max(seen.most, 0))
        warnings = [
            f"the log has both {a!r:.60} and {b!r:.60}: each is an arm of its own"
            for a, b in twins_in(map(str, names))
        ][:_SHOWN_ARMS]
        if self._rewards.range is None:
            warnings.append(
                f"the rewards are taken to lie from {least:g} to {most:g}, as they have so far: if larger "
                "ones are possible, give their range"
            )
        span = most - least
        plays, w, wr = self._sums[:3]
        values = wr / w
        means = np.clip((values - least) / span, 0, 1)
        order = np.argsort(-values, kind="stable").tolist()
        above, below = self._evidence(least, span, self._are_weights_bounded())
        bar = math.log(2 * len(BETS) / self._risk)
        lows = np.minimum(least + span * above.low_ends(bar), values)
        highs = np.maximum(most - span * below.low_ends(bar), values)
        errors = span * np.sqrt(self._evidence(least, span, True)[0].squares_about(means)) / w
        ends = np.column_stack([values, lows, highs, errors]).tolist()
        arms = {names[arm]: ArmReport(int(plays[arm]), Estimate(*ends[arm])) for arm in order}

        won = len(order) > 1 and self._beats_all(above, below, means, order)
        if (arm := self._mismatched(means, order, won)) is not None:
            won = False
            warnings.append(
                f"no winner can be named: the weights of {names[arm]!r:.60} average "
                f"{w[arm] / self._times[0]:.3g}, not "
                "1, so it had little or no chance in some rounds, rows were lost, or the propensities are "
                "wrong"
            )
        return Report(arms, names[order[0]] if won else None, seen.count, warnings)

    def _evidence(self, least: float, span: float, is_bounded: bool) -> tuple[Evidence, Evidence]:
        """That the means of the scaled rewards r are above m, and that those of 1 − r are."""
        _, w, wr, ww, wwr, wwrr, tw, twr = self._sums
        wwrr = (wwrr - 2 * least * wwr + least**2 * ww) / span**2
        wr, wwr, twr = ((sums - least * base) / span for sums, base in ((wr, w), (wwr, ww), (twr, tw)))
        mirrored = np.maximum(ww - 2 * wwr + wwrr, 0)
        if is_bounded:
            largest = self._largest_weight
            return Evidence(wr, w, wwrr, wwr, ww, largest), Evidence(
                w - wr, w, mirrored, ww - wwr, ww, largest
            )
        t, tt = (np.full(len(w), total) for total in self._times)
        largest = self._most_times
        return Evidence(wr, t, wwrr, twr, tt, largest), Evidence(w - wr, t, mirrored, tw - twr, tt, largest)

    def _are_weights_bounded(self) -> bool:
        """Whether every play left enough for each other arm to have the lowest propensity in the log."""
        least, most = self._propensities
        if self._lists_actions:
            return self._least_left > least / 2
        others = len(self._places) - 1
        return 1 - most + _ROUNDING * least >= others * least * (1 - _ROUNDING) - 0.005

    def _mismatched(self, means: Array, order: list[int], won: bool) -> int | None:
        """An arm whose weights do not add up to the rounds, as they would by its propensities."""
        plays, w, _, ww, *_ = self._sums
        rounds, squares = self._times
        # Few plays understate the spread of an arm's weights.
        weight = np.where(won | (plays >= 100), ww / w, self._largest_weight)
        deviations = np.sqrt(np.maximum(np.maximum(ww, rounds * weight) - squares, 1e-9 * rounds))
        gaps = np.abs(w - rounds)
        off = gaps > np.maximum(_ROUNDING * rounds, 6 * deviations)
        if won:  # and so less doubt is enough, if lost rows could account for its lead
            leader, second = order[:2]
            lead = (means[leader] - means[second]) / min(means[leader], 1 - means[second])
            bar = NormalDist().inv_cdf(1 - 0.001 / len(w))
            imbalance = abs(w[leader] - w[second])
            is_uneven = (
                imbalance > bar * (deviations[leader] + deviations[second]) and imbalance > rounds * lead / 3
            )
            off[[leader, second][int(gaps[second] > gaps[leader])]] |= is_uneven
        return int(off.argmax()) if off.any() else None

    def _beats_all(self, above: Evidence, below: Evidence, means: Array, order: list[int]) -> bool:
        """If the leader is no better than a rival, some m is above its mean and below the rival's.

        Every m must be refuted. One arm is played in a round, so bets on w·(r − m) against those two claims
        multiply. Of the other kind, the better counts.
        """
        bar = math.log(len(order) * len(BETS) ** 2 / self._risk)  # any arm could be a false leader
        combined = np.add if self._are_weights_bounded() else np.maximum
        for rival in order[1:]:
            between = np.linspace(means[rival], means[order[0]], 65)
            leader_is_above = above.of(order[0]).against(between[1:])
            rival_is_below = below.of(rival).against(1 - between[:-1])
            if combined(leader_is_above, rival_is_below).min() < bar:
                return False
        return True
