"""Which columns of a log would mislead a learner: those known only afterwards, clocks, and names in numbers.

The tests run on a sample of the rows, in which the rewarded ones have as much room as the others.
"""

import re
import zlib
from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from glb_fast._types import Array
from glb_fast.logs._bytes import warn
from glb_fast.schema._cells import Cells

_MOST_ROWS = 1 << 15  # of each kind
_MOST_CELLS = 1 << 21
_FEWEST_ROWS = 200  # below which a column may fit any of these by chance
_FEWEST_IN_A_CELL = 10
_COMMONEST_ARMS = 20  # whose rewards say whether a column matters
_OWN = _ROW, _ARM, _REWARD, _PROPENSITY, _DRAW = range(5)  # the sample's first columns

_NAME_OF_A_CLOCK = re.compile(
    r"(^|[^a-z])(timestamp|ts|t|date|day|days|week|year|minute|second|seconds|epoch|clock|elapsed|index|idx|row"
    r"|round|step|seq)([^a-z]|$)|_at$|time([^a-z]|$)"
)
_RANGES_OF_A_CLOCK = [  # the years 2000 to 2050, since 1970 or in digits such as 20240131
    *((9.4e8 * unit, 2.6e9 * unit) for unit in (1, 1e3, 1e6, 1e9)),
    *((20000101 * unit, 20501232 * unit) for unit in (1, 1e4, 1e6)),
]


class Sample:
    """Each cell is kept as a number: its own, a hash of its text, or minus infinity if it is empty."""

    def __init__(self, names: list[str]) -> None:
        self._places = {name: place for place, name in enumerate(names, start=len(_OWN))}
        self._room = max(_FEWEST_ROWS, min(_MOST_ROWS, _MOST_CELLS // (len(_OWN) + len(names))))
        self._rng = np.random.default_rng(0)
        self._rows = 0
        # Of the rows with no reward, and of the others
        self._kept: list[list[Array]] = [[], []]
        self._shares = [1.0, 1.0]

    def add(
        self, columns: Mapping[str, Cells], arms: NDArray[np.integer], rewards: Array, propensities: Array
    ) -> None:
        """`arms` has a number for each. Bad rewards and propensities are refused elsewhere."""
        draws = self._rng.random(len(rewards))
        rewards = np.where(np.isfinite(rewards), rewards, 0)
        rows = np.flatnonzero(draws < np.where(rewards != 0, self._shares[1], self._shares[0]))
        own = [self._rows + rows, arms[rows], rewards[rows], propensities[rows], draws[rows]]
        table = np.array([*own, *(_as_numbers(columns[name], rows) for name in self._places)], float)
        self._rows += len(rewards)
        for kind, kept in enumerate(self._kept):
            kept.append(table[:, (table[_REWARD] != 0) == kind])
            while sum(part.shape[1] for part in kept) > self._room:
                self._shares[kind] /= 2
                whole = np.hstack(kept)
                kept[:] = [whole[:, whole[_DRAW] < self._shares[kind]]]

    def misleads(self, name: str, holds_numbers: bool) -> bool:
        """Whether a column must be left out. If so, it warns."""
        if cause := self._known_afterwards(name):
            warn(
                f"column {name!r} is left out: {cause}, so it is not known before a decision (--feature "
                "keeps it)"
            )
            return True
        if holds_numbers and self._is_a_clock(name):
            warn(
                f"column {name!r} is left out: it holds times or counts the rows. Add the hour or the "
                "weekday if they matter "
                "(--feature keeps it)"
            )
            return True
        return False

    def _known_afterwards(self, name: str) -> str | None:
        """Why this column was not known before the decision, if so. Raises if the log cannot tell."""
        values = self._column(name)
        if len(values) == 0 or values.min() == values.max():
            return None
        if self._gives_away(values):
            return "it gives the reward away"
        share = self._share_by_arm(values)
        if self._is_balanced and share > 0.25:
            return "it follows from the arm that was played"
        if share > 0.999:
            raise ValueError(
                f"column {name!r} has one value for each arm. If it describes the arm, leave it out with "
                "--ignore. "
                "If the arm was chosen by it, the log cannot say what another would have earned, though "
                "--feature keeps it"
            )
        return None

    def _is_a_clock(self, name: str) -> bool:
        """Whether a column of numbers is a time or a counter, which would go on past these values."""
        values = self._column(name)
        filled = values > -np.inf
        values = values[filled]
        if len(values) == 0:
            return False
        least, most = np.quantile(values, [0.02, 0.98])  # since a missing time may be a 0
        if any(low <= least < most <= high for low, high in _RANGES_OF_A_CLOCK):
            return True
        if not self.is_in_order(name):
            return False
        words = re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()
        is_a_counter = (values == values.round()).all() and len(np.unique(values)) == len(values)
        # A log may also be sorted by a real feature, and then that matters.
        return bool(is_a_counter or _NAME_OF_A_CLOCK.search(words) or not self._matters(name))

    def is_in_order(self, name: str) -> bool:
        """Whether a column of numbers rises or falls with the rows, or with those of each arm."""
        filled = self._column(name) > -np.inf
        values = self._column(name)[filled]
        if len(values) < _FEWEST_ROWS or len(np.unique(values)) < 3:
            return False
        orders = self._table[_ROW], self._place_in_arm
        return any(abs(np.corrcoef(_ranks(values), _ranks(order[filled]))[0, 1]) > 0.9 for order in orders)

    def is_rough(self, name: str) -> bool:
        """Whether the rewards jump from each value to the next, as they do between names and not amounts."""
        _, values = np.unique(self._column(name), return_inverse=True)
        bends = []
        for counts, rates, variance in self._rates_by(values):
            errors = np.sqrt(variance * (1 / counts[:-2] + 4 / counts[1:-1] + 1 / counts[2:]))
            bends += (np.abs(np.diff(rates, 2)) > 2.5 * errors).tolist()
        return sum(bends) >= 2 + len(bends) / 6  # by chance, one in eighty would be

    def _matters(self, name: str) -> bool:
        """Whether any arm's rewards differ between the quarters of a column."""
        quarters = (4 * _ranks(self._column(name))).astype(np.intp)
        squares = degrees = 0.0
        for counts, rates, variance in self._rates_by(quarters):
            squares += float(counts @ (rates - np.average(rates, weights=counts)) ** 2) / variance
            degrees += len(counts) - 1
        return squares > degrees + 4 * np.sqrt(2 * degrees)

    def _rates_by(self, groups: NDArray[np.intp]) -> Iterator[tuple[Array, Array, float]]:
        """For each common arm: the rows and the share of high rewards in each group, and a row's variance."""
        for arm in np.argsort(-np.bincount(self._arms))[:_COMMONEST_ARMS]:
            rows = self._arms == arm
            counts = np.bincount(groups[rows])
            highs = np.bincount(groups[rows], self._is_high[rows])
            enough = counts >= _FEWEST_IN_A_CELL
            rate = highs.sum() / counts.sum()
            if enough.sum() > 1 and 0 < rate < 1:
                yield counts[enough].astype(float), highs[enough] / counts[enough], rate * (1 - rate)

    def _gives_away(self, values: Array) -> bool:
        """Whether it is a copy of the rewards, or some values come only with a reward, under several arms."""
        rewards = self._table[_REWARD]
        side = rewards != 0
        if side.sum() < _FEWEST_IN_A_CELL:
            return False
        if (~side).sum() < _FEWEST_IN_A_CELL:
            is_graded = len(np.unique(rewards)) > _FEWEST_IN_A_CELL
            return is_graded and abs(np.corrcoef(_ranks(values), _ranks(rewards))[0, 1]) > 0.999
        others, counts = np.unique(values[~side], return_counts=True)
        if len(others) <= min(_FEWEST_IN_A_CELL, counts.sum() / 5) or counts.max() > 0.98 * counts.sum():
            is_odd = ~np.isin(values, others[counts > 0.02 * counts.sum()])
        else:  # a strong feature has such values too, but only in its tail
            is_odd = (values < others[0]) | (values > others[-1])
            if is_odd[side].mean() < 0.99:
                return False
        odd, rest = self._weights[is_odd], self._weights[~is_odd]
        if is_odd[side].mean() * (~side).sum() < _FEWEST_IN_A_CELL:  # so few would be missing there by chance
            return False
        usual = rewards[side & ~is_odd]
        if len(usual) >= _FEWEST_IN_A_CELL and rewards[side & is_odd].mean() > 2 * usual.mean():
            return False  # a feature that makes the rewards so large makes them certain too
        arms = np.count_nonzero(np.bincount(self._arms[is_odd & side]) > 1)
        is_pure = odd @ side[is_odd] > 0.97 * odd.sum()
        is_telling = rest @ side[~is_odd] < 0.5 * rest.sum()
        return bool(is_pure and is_telling and arms > 1 and is_odd[side].sum() >= _FEWEST_IN_A_CELL)

    def _share_by_arm(self, values: Array) -> float:
        """The share of a column's variance that the arm accounts for, less what it would by chance."""
        weights = self._weights / self._table[_PROPENSITY] if self._is_balanced else self._weights
        ranks = _ranks(values)
        totals = np.bincount(self._arms, weights)
        means = np.bincount(self._arms, weights * ranks) / totals
        within = weights @ (ranks - means[self._arms]) ** 2
        overall = weights @ (ranks - np.average(ranks, weights=weights)) ** 2
        size = weights.sum() ** 2 / (weights @ weights)
        spare = size - len(totals)
        return 1 - within / overall * size / spare if spare > _FEWEST_ROWS / 2 else 0.0

    @cached_property
    def _is_balanced(self) -> bool:
        """Whether every arm had a chance in every round.

        Then, once weighted, all have met the same contexts.
        """
        propensities = self._table[_PROPENSITY]
        if not ((propensities > 0) & (propensities < 1)).all():
            return False
        totals = np.bincount(self._arms, self._weights / propensities) / self._weights.sum()
        return bool(abs(totals.mean() - 1) < 0.1)

    @cached_property
    def _table(self) -> Array:
        return np.hstack([*self._kept[0], *self._kept[1]])

    @cached_property
    def _weights(self) -> Array:
        """The rows that each stands for."""
        return 1 / np.where(self._table[_REWARD] != 0, self._shares[1], self._shares[0])

    @cached_property
    def _arms(self) -> NDArray[np.intp]:
        return np.unique(self._table[_ARM], return_inverse=True)[1]

    @cached_property
    def _place_in_arm(self) -> Array:
        """From 0 for an arm's first row to 1 for its last."""
        rows = self._table[_ROW]
        firsts = np.full(self._arms.max() + 1, np.inf)
        lasts = np.zeros(len(firsts))
        np.minimum.at(firsts, self._arms, rows)
        np.maximum.at(lasts, self._arms, rows)
        return (rows - firsts[self._arms]) / (1 + lasts - firsts)[self._arms]

    @cached_property
    def _is_high(self) -> NDArray[np.bool_]:
        rewards = self._table[_REWARD]
        if np.count_nonzero(rewards == 0) >= _FEWEST_IN_A_CELL:
            return rewards != 0
        median = np.median(rewards)
        return rewards > median if median < rewards.max() else rewards == median

    def _column(self, name: str) -> Array:
        return self._table[self._places[name]]


def _as_numbers(cells: Cells, rows: NDArray[np.intp]) -> Array:
    numbers = cells.numbers[rows]
    texts = np.isinf(numbers)
    if texts.any():
        distinct, codes = cells.coded
        used, places = np.unique(codes[rows[texts]], return_inverse=True)
        hashes = [zlib.crc32(distinct[code].encode(errors="replace")) for code in used.tolist()]
        numbers[texts] = np.array(hashes, float)[places]
    return np.where(np.isnan(numbers), -np.inf, numbers)


def _ranks(values: Array) -> Array:
    """Between 0 and 1, and equal for equal values."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ((np.cumsum(counts) - counts / 2) / len(values))[places]
