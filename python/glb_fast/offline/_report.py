"""Which arm of a running test is winning, by intervals that stay valid however often they are looked at.

Let an arm have weights w = 1 / propensity where it was played and 0 elsewhere, and rewards r scaled to [0,
1]. If its mean is m, then ξ = w·(r − m) has mean 0 in every round, and is at least −b, with b = m·max w. For
any bet λ < 1/b, exp(λ·Σξ − ψ·Σξ²) with ψ = (−ln(1 − λb) − λb) / b² is then a supermartingale (Fan, Grama and
Liu 2015), so it seldom ever grows large. An interval is the m that no bet of a fixed ladder has refuted. This
is the betting construction of Waudby-Smith, Wu, Ramdas, Karampatziakis and Mineiro (2022), in a form of ours
that needs five running sums.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from glb_fast._log import Log
from glb_fast._types import Array, Label
from glb_fast.offline._intervals import Estimate, Range, check_range, quantile
from glb_fast.offline._log import batches
from glb_fast.offline._weighing import Rewards

_BETS = np.append(0, 2.0 ** -np.arange(-1, 18))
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

    def table(self) -> str:
        """The arms as aligned text, and the verdict."""
        names = [name if name.isprintable() else repr(name) for name in map(str, self.arms)]
        width = max(3, *map(len, names))
        lines = [f"{'arm':<{width}}{'rounds':>12}{'traffic':>9}{'mean reward':>13}   interval"]
        for name, arm in zip(names, self.arms.values(), strict=True):
            traffic = f"{arm.rounds:>12,}{arm.rounds / self.rounds:>9.1%}"
            lines.append(f"{name:<{width}}{traffic}{arm.value:>13.4g}   {arm.low:.4g} to {arm.high:.4g}")
        verdict = "There is no winner yet" if self.winner is None else f"The winner is {names[0]}"
        return "\n".join([*lines, f"{verdict}, after {self.rounds:,} rounds."])


def report(logs: Log | Iterable[Log], *, level: float = 0.95, reward_range: Range | None = None) -> Report:
    """Each arm's traffic and mean reward, and the winner if there is one. Look as often as you like.

    The chance that an arm's interval ever misses its mean is at most 1 − `level`, and so is the chance that a
    wrong winner is ever named. That holds under any logging policy, if the arms and their means stay the
    same, and no arm's probability was ever below the lowest propensity in the log.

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
        self._risk, self._rewards, self._largest_weight = 1 - level, Rewards(reward_range, []), 1.0
        self._places: dict[Label, int] = {}
        self._sums: Array = np.zeros((6, 0))  # for each arm, of 1, w, w·r, w², w²·r and w²·r²

    def add(self, log: Log) -> None:
        """Count a batch, which must have propensities."""
        log = log.first_slots()
        self._rewards.add(log)
        for name in dict.fromkeys(log.names):
            self._places.setdefault(name, len(self._places))
        if (arms := len(self._places)) > _MOST_ARMS:
            raise ValueError(f"a report takes at most {_MOST_ARMS:,} different arms, got more")
        places = np.fromiter(map(self._places.__getitem__, log.names), np.intp, len(log))
        w, r = 1 / log.propensities, log.rewards
        sums: Array = np.array(
            [
                np.bincount(places, x, arms)
                for x in (np.ones(len(w)), w, w * r, w * w, w * w * r, (w * r) ** 2)
            ]
        )
        sums[:, : self._sums.shape[1]] += self._sums
        self._sums, self._largest_weight = sums, max(self._largest_weight, float(w.max()))

    def report(self) -> Report:
        """The standing after the batches so far."""
        names, rounds, warnings = list(self._places), self._rewards.terms.count, []
        seen = self._rewards.terms
        least, most = self._rewards.range or (min(seen.least, 0), max(seen.most, 0))
        if self._rewards.range is None:
            warnings.append(
                f"the rewards are taken to lie from {least:g} to {most:g}, as they have so far: if larger "
                "ones are possible, give their range"
            )
        span, (plays, w, wr, ww, wwr, wwrr) = most - least, self._sums
        squares = (wwrr - 2 * least * wwr + least**2 * ww) / span**2
        above = _Evidence(
            w, (wr - least * w) / span, ww, (wwr - least * ww) / span, squares, self._largest_weight
        )
        below = above.mirrored()
        bar = math.log(2 * len(_BETS) / self._risk)
        values, lows, highs = wr / w, least + span * above.low_ends(bar), most - span * below.low_ends(bar)
        errors = span * np.sqrt(above.squares_about(above.means)) / w
        order = np.argsort(-values, kind="stable").tolist()
        ends = np.column_stack([values, np.minimum(lows, values), np.maximum(highs, values), errors]).tolist()
        arms = {names[arm]: ArmReport(int(plays[arm]), Estimate(*ends[arm])) for arm in order}

        # An arm's weights add up to the rounds in which it had a chance. Few plays understate their spread.
        won = len(order) > 1 and self._beats_all(above, below, order)
        variance = np.maximum(ww, rounds * np.where(won | (plays >= 100), ww / w, self._largest_weight))
        if (off := np.abs(w - rounds) > np.maximum(0.02 * rounds, 6 * np.sqrt(variance))).any():
            arm, won = int(off.argmax()), False
            warnings.append(
                f"no winner can be named: the weights of {names[arm]!r} average {w[arm] / rounds:.2g}, not "
                "1, so it had little or no chance in some rounds, or the propensities are wrong"
            )
        return Report(arms, names[order[0]] if won else None, rounds, warnings)

    def _beats_all(self, above: "_Evidence", below: "_Evidence", order: list[int]) -> bool:
        """If the leader is no better than a rival, some m is above its mean and below the rival's.

        One arm is played in a round, so the bets against those two claims multiply. Every m must be refuted.
        """
        bar = math.log(len(order) * len(_BETS) ** 2 / self._risk)  # any arm could be a false leader
        for rival in order[1:]:
            between = np.linspace(above.means[rival], above.means[order[0]], 65)
            leader_is_above = above.of(order[0]).against(between[1:])
            rival_is_below = below.of(rival).against(1 - between[:-1])
            if (leader_is_above + rival_is_below).min() < bar:
                return False
        return True


@dataclass(frozen=True)
class _Evidence:
    """That arms' means are above some m. The sums are of rewards scaled to [0, 1]."""

    w: Array
    wr: Array
    ww: Array
    wwr: Array
    wwrr: Array
    largest_weight: float

    @property
    def means(self) -> Array:
        return np.clip(self.wr / self.w, 0, 1)

    def of(self, arm: int) -> "_Evidence":
        return _Evidence(
            self.w[arm], self.wr[arm], self.ww[arm], self.wwr[arm], self.wwrr[arm], self.largest_weight
        )

    def mirrored(self) -> "_Evidence":
        """For the rewards 1 − r."""
        squares = self.squares_about(np.ones(1))
        return _Evidence(self.w, self.w - self.wr, self.ww, self.ww - self.wwr, squares, self.largest_weight)

    def squares_about(self, m: Array) -> Array:
        return np.maximum(self.wwrr - 2 * m * self.wwr + m * m * self.ww, 0)

    def against(self, m: Array) -> Array:
        """The logarithm of the best bet's wealth, against a mean of at most m."""
        bets = _BETS[:, None]
        stake = np.clip(bets * m * self.largest_weight, 1e-4, 1)  # λb
        with np.errstate(divide="ignore", invalid="ignore"):
            psi = bets**2 * (-np.log1p(-stake) - stake) / stake**2
            wealth = bets * (self.wr - m * self.w) - psi * self.squares_about(m)
        return np.where(stake < 1, wealth, 0).max(axis=0)

    def low_ends(self, bar: float) -> Array:
        low, high = np.zeros(len(self.w)), self.means
        for _ in range(30):
            middle = (low + high) / 2
            refuted = self.against(middle) >= bar
            low, high = np.where(refuted, middle, low), np.where(refuted, high, middle)
        return low
