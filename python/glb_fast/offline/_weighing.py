"""The running sums of one policy's estimates, and the bounds that their intervals need."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from glb_fast._log import Log, require
from glb_fast._types import Array
from glb_fast.offline._intervals import UNKNOWN, Estimate, Range, Terms
from glb_fast.offline._policies import Answers

# After no event at all, a 95% interval ends at about this many.
_UNSEEN_EVENTS = 3.4


class Rewards:
    """A log's rewards, and their range if it is known."""

    def __init__(self, given: Range | None, policies: Iterable[Any]) -> None:
        self.terms, self._given = Terms(), given
        self._are_shares = all(getattr(policy, "family", "logistic") == "logistic" for policy in policies)

    def add(self, log: Log) -> None:
        low, high = self._given or (0, 1)
        inside = (log.rewards >= low) & (log.rewards <= high)
        if self._given:
            require("rewards", log.rewards, inside, f"within their range, from {low:g} to {high:g}")
        self._are_shares &= bool(inside.all())
        self.terms.add(per_round(log, log.rewards), times=times_of(log))

    @property
    def range(self) -> Range | None:
        return self._given or ((0.0, 1.0) if self._are_shares else None)

    def estimate(self, terms: Terms, z: float) -> Estimate:
        """Of the mean of some of the rewards."""
        return (
            _within(terms.likelihood(z, self.range), self.range) if self.range else _normal(terms, terms, z)
        )


class Weighing:
    """A round's terms are means over its slots. A slot's weight is the product of the ratios up to it.

    Where a page has one reward, every slot has the product of them all.
    """

    def __init__(self, has_model: bool, clip: float | None) -> None:
        self.has_model = has_model
        self._clip = clip or math.inf
        self.ips, self.snips, self.robust, self.weights, self._unclipped = (Terms() for _ in range(5))
        self._by_slot = Terms()
        self._has_page_rewards = False
        self._top_chance, self._least_propensity, self._slots = 0.0, 1.0, 1
        self._means = (math.inf, -math.inf)

    def add(self, log: Log, said: Answers) -> dict[str, Array]:
        """Gives this batch's terms, by method."""
        ratios = said.chance / log.propensities
        unclipped = ratios.copy()
        before = np.ones(len(log))
        slots = 1 if log.slots is None else 1 + int(log.slots.max())
        for slot in range(1, slots):
            rows = np.flatnonzero(log.slots == slot)
            before[rows] = np.minimum(unclipped[rows - 1], self._clip)
            unclipped[rows] *= unclipped[rows - 1]
        if log.has_page_rewards:
            sizes = np.diff(log.starts, append=len(log))
            unclipped = np.repeat(unclipped[log.starts + sizes - 1], sizes)
            before[:] = 1
            # The pseudo-inverse estimate (Swaminathan and others 2017) weighs a page by 1 + Σ(ratio − 1).
            ratios = 1 + np.repeat(sizes, sizes) * (ratios - 1)
            self._has_page_rewards = True
        weights = np.minimum(unclipped, self._clip)
        ips = per_round(log, weights * log.rewards)
        robust = per_round(log, before * said.expected + weights * (log.rewards - said.predicted))

        times = times_of(log)
        self.ips.add(ips, times=times)
        self.snips.add(ips, per_round(log, weights), times)
        self.robust.add(robust, times=times)
        self.weights.add(per_round(log, weights), times=times)
        self._unclipped.add(per_round(log, unclipped), times=times)
        self._by_slot.add(per_round(log, ratios * log.rewards), per_round(log, ratios), times)
        self._top_chance = max(self._top_chance, float(said.top_chance.max()))
        self._least_propensity = min(self._least_propensity, float(log.propensities.min()))
        self._slots = max(self._slots, slots)
        self._means = min(self._means[0], said.least_mean.min()), max(self._means[1], said.most_mean.max())
        return {"ips": ips, "doubly_robust": robust}

    @property
    def mean_weight(self) -> Estimate:
        return self._unclipped.normal(2.0)

    @property
    def is_off(self) -> bool:
        """Whether the weights are too far from averaging 1 for chance."""
        return abs(self.mean_weight.value - 1) > max(0.01, 4 * self.mean_weight.standard_error)

    @property
    def largest_weight(self) -> float:
        """A bound on the weights, seen or not.

        A log gives only the played arm's propensity, so any other is taken to be at least the lowest in it.
        Since weights average 1, larger ones than were seen can hold only what the seen ones leave of that.
        """
        exponent = self._slots * math.log(max(1.0, self._top_chance / self._least_propensity))
        unseen = min(1.0, max(0.0, 1 - self.mean_weight.low))
        plausible = self.weights.most + unseen * self.weights.count / _UNSEEN_EVENTS
        return max(self.weights.most, min(math.exp(min(exponent, 100)), plausible, self._clip))

    @property
    def lost(self) -> float:
        """The share of the policy's play that the weights miss: clipped, absent or counted twice."""
        return abs((1 if self.is_off else self.mean_weight.value) - self.weights.normal(0).value)

    def term_range(self, method: str, rewards: Range) -> Range:
        least, most = self._means if method == "doubly_robust" else (0.0, 0.0)
        terms, weight = self.robust if method == "doubly_robust" else self.ips, self.largest_weight
        low, high = least + weight * min(0, rewards[0] - most), most + weight * max(0, rewards[1] - least)
        return min(low, terms.least), max(high, terms.most)

    def estimates(self, z: float, rewards: Range | None) -> dict[str, Estimate]:
        methods = {"ips": self.ips, "snips": self.snips} | (
            {"doubly_robust": self.robust} if self.has_model else {}
        )
        by_slot = {"by_slot": self._estimate_by_slot(z, rewards)} if self._slots > 1 else {}
        if rewards is None:
            return {method: _normal(terms, self.ips, z) for method, terms in methods.items()} | by_slot
        estimates = {
            method: terms.likelihood(z, rewards, self.largest_weight)
            if method == "snips"
            else terms.likelihood(z, self.term_range(method, rewards))
            for method, terms in methods.items()
        }
        # Both are of one mean, and the second uses that the weights average 1.
        if estimates["snips"].standard_error < estimates["ips"].standard_error:
            estimates["ips"] = estimates["snips"]._replace(
                value=estimates["ips"].value, standard_error=estimates["ips"].standard_error
            )
        slack = self.lost * _span(rewards)
        return {method: _within(each, rewards, slack) for method, each in estimates.items()} | by_slot

    def _estimate_by_slot(self, z: float, rewards: Range | None) -> Estimate:
        if rewards is None:
            return _normal(self._by_slot, self._by_slot, z)
        if self._has_page_rewards:  # whose weights may be negative
            return _within(_normal(self._by_slot, self._by_slot, z), rewards)
        return _within(
            self._by_slot.likelihood(z, rewards, self._top_chance / self._least_propensity), rewards
        )


def difference(gap: Terms, first: Weighing, second: Weighing, z: float, rewards: Range | None) -> Estimate:
    """From the first's terms less the second's."""
    if rewards is None:
        return _normal(gap, gap, z)
    method = "doubly_robust" if first.has_model and second.has_model else "ips"
    ours, theirs = first.term_range(method, rewards), second.term_range(method, rewards)
    # Both terms of a round have the same reward, so they are never at opposite ends of their ranges.
    low, high = min(ours[0], -theirs[1], gap.least), max(ours[1], -theirs[0], gap.most)
    width = rewards[1] - rewards[0]
    return _within(
        gap.likelihood(z, (low, high)), (-width, width), (first.lost + second.lost) * _span(rewards)
    )


def times_of(log: Log) -> Array | None:
    """How many rounds each one stands for."""
    return None if log.weights is None else log.weights[log.starts]


def per_round(log: Log, values: Array) -> Array:
    if log.slots is None:
        return values
    return np.add.reduceat(values, log.starts) / np.diff(log.starts, append=len(log))


def _span(rewards: Range) -> float:
    return max(rewards[1], 0) - min(rewards[0], 0)


def _normal(terms: Terms, rewards: Terms, z: float) -> Estimate:
    """The spread of nothing but zeros says nothing."""
    estimate = terms.normal(z)
    return estimate if rewards.effective_size() else UNKNOWN._replace(value=estimate.value)


def _within(estimate: Estimate, bounds: Range, slack: float = 0.0) -> Estimate:
    """Widened by `slack`, and cut to where the truth must lie, but never so that it leaves out its value."""
    low, high = np.clip([estimate.low - slack, estimate.high + slack], *bounds)
    return estimate._replace(
        low=float(np.fmin(low, estimate.value)), high=float(np.fmax(high, estimate.value))
    )
