"""Takes a change that all arms share out of a log whose traffic moved with it.

An arm that was ramped up during a sale would get the credit for the sale. So the log is cut into periods, and
each period's level is fitted beside each arm's own effect. Every row is then brought to the last period's
level: a miss by its weight, which scales the odds, a count by its exposure, and any other reward by a factor
or a shift.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from glb_fast._log import Log
from glb_fast._types import Array, Family

_PERIODS = 64
ARM_PLACES = 4093  # more arms than these share them
_FEWEST_EVENTS = 40  # in a period
_PRIOR = 0.1  # a level's precision, so that an arm gets what either could explain
_LEAST_BIAS = 0.02  # between arms, in logits


class Seasons:
    def __init__(self, family: Family) -> None:
        self._family = family
        self._rounds = 0
        self._length = 16  # of a period. It doubles as the log grows
        self._sums = np.zeros((3, _PERIODS, ARM_PLACES))  # of the weights, the rewards and the predictions
        self._squares = 0.0
        self._least = 0.0

    def add(self, log: Log, predictions: Array | None = None) -> None:
        """With a learner's `predictions`, what the contexts explain is not taken for a season."""
        while self._rounds + log.rounds > _PERIODS * self._length:
            self._sums = np.hstack([_in_pairs(self._sums), np.zeros_like(self._sums[:, ::2])])
            self._length *= 2
        cells = _rounds_of(log, self._rounds) // self._length * ARM_PLACES + arm_places(log)
        weights = np.ones(len(log)) if log.weights is None else log.weights
        for sums, values in zip(self._sums, (1, log.rewards, predictions), strict=True):
            if values is not None:
                np.add.at(sums.reshape(-1), cells, weights * values)
        self._rounds += log.rounds
        self._squares += float(weights @ log.rewards**2)
        self._least = min(self._least, float(log.rewards.min()))

    def levels(self) -> Array | None:
        """Of each period, less the last one's. None unless they favour some arms."""
        sums = self._sums[:, :, self._sums[0].any(axis=0)]
        rows, total = sums[:2].sum(axis=(1, 2))
        # In these units, a reward varies about as a count does, or by 1.
        variance = self._squares / rows - (total / rows) ** 2
        if not variance > 0 or sums.shape[2] < 2:
            return None
        unit = (
            1
            if self._family == "logistic"
            else np.sqrt(variance)
            if self._least < 0
            else self._squares / total
        )
        events = (
            rows
            if self._least < 0
            else total / unit * (1 - total / rows if self._family == "logistic" else 1)
        )
        joined = 1
        while events * self._length * joined / self._rounds < _FEWEST_EVENTS and sums.shape[1] > 1:
            sums = _in_pairs(sums)
            joined *= 2
        counts, rewards, predictions = sums[:, sums[0].any(axis=1)]
        levels, information = self._fitted(counts, rewards / unit, predictions / unit)

        if _are_alike(levels, information, deviations=4):
            return None
        plays = counts.sum(axis=0)
        biases = levels @ counts / plays
        by_chance = np.var(levels) * len(plays) / rows
        if np.cov(biases, aweights=plays, ddof=0) - by_chance < _LEAST_BIAS**2:
            return None
        since = next(n for n in range(len(levels)) if _are_alike(levels[n:], information[n:], deviations=1))
        since += (len(levels) - since) // 3  # as the start of that run may be from before a change
        since = min(since, len(levels) - max(2, len(levels) // 16))
        levels -= np.average(levels[since:], weights=information[since:])
        return np.repeat(levels * (unit if self._least < 0 else 1), joined)

    def _fitted(self, counts: Array, rewards: Array, predictions: Array) -> tuple[Array, Array]:
        """The levels and their precisions, by Newton's steps on them and on the arms' effects in turn."""
        means = (
            predictions / np.maximum(counts, 1e-9)
            if predictions.any()
            else np.full(counts.shape, rewards.sum() / counts.sum())
        )
        logits = means if self._least < 0 else np.log(np.maximum(means, 1e-9))
        if self._family == "logistic":
            logits -= np.log(np.maximum(1 - means, 1e-9))
        levels = np.zeros(len(counts))
        for _ in range(100):
            errors, slopes = self._errors(logits, counts, rewards)
            logits += np.clip(errors.sum(axis=0) / (slopes.sum(axis=0) + 1), -1, 1)
            errors, slopes = self._errors(logits, counts, rewards)
            information = slopes.sum(axis=1) + _PRIOR
            step = np.clip((errors.sum(axis=1) - _PRIOR * levels) / information, -1, 1)
            levels += step
            logits += step[:, None]
        return levels, information

    def _errors(self, logits: Array, counts: Array, rewards: Array) -> tuple[Array, Array]:
        if self._least < 0:
            return rewards - counts * logits, counts
        odds = np.exp(logits)
        means = odds / (1 + odds) if self._family == "logistic" else odds
        slopes = means * (1 - means) if self._family == "logistic" else means
        return rewards - counts * means, counts * slopes

    def levelled(self, batches: Iterable[Log], levels: Array) -> Iterator[Log]:
        done = 0
        for log in batches:
            level = levels[np.minimum(_rounds_of(log, done) // self._length, len(levels) - 1)]
            done += log.rounds
            weights = np.ones(len(log)) if log.weights is None else log.weights
            if self._family == "gaussian":
                yield log.replace(
                    rewards=log.rewards - level if self._least < 0 else log.rewards / np.exp(level)
                )
                continue
            trials = np.exp(level)
            if self._family == "logistic":
                trials = log.rewards + (1 - log.rewards) * trials
            yield log.replace(rewards=log.rewards / trials, weights=weights * trials)


def _are_alike(levels: Array, information: Array, deviations: float) -> bool:
    """By their χ²."""
    degrees = len(levels) - 1
    squares = information @ (levels - np.average(levels, weights=information)) ** 2
    return bool(squares <= degrees + deviations * (np.sqrt(2 * degrees) + 1))


def arm_places(log: Log) -> NDArray[np.intp]:
    """Each row's place in a table of sums by arm."""
    return log.codes.astype(np.intp) % ARM_PLACES


def _rounds_of(log: Log, before: int) -> NDArray[np.intp]:
    return before + (np.arange(len(log)) if log.slots is None else np.cumsum(log.slots == 0) - 1)


def _in_pairs(sums: Array) -> Array:
    return sums[:, ::2] + sums[:, 1::2]
