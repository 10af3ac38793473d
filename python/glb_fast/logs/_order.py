"""A log that was sorted looks to a learner like a world that keeps changing.

So it is learned in a shuffle.
"""

import pickle
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from glb_fast._learners import ContextualBandit, RecordBandit
from glb_fast._log import Log

_SORTED = 16  # times fewer turns than chance would make
_MOST_REWARDS = 4096  # of those that are not 0, which say how often two are equal
_MOST_ARMS = 10_000
_PILE_ROWS = 1 << 16
_PILE_CELLS = 1 << 22


class Order:
    """Watches the rewards and the arms of a stream of rounds."""

    def __init__(self) -> None:
        self.rounds = 0
        self._rewarded = 0
        self._last = np.zeros(0), np.zeros(0, np.uint64)  # the last round's reward and arm
        self._switches = 0  # between a reward of 0 and any other
        self._rises = 0
        self._falls = 0
        self._some_rewards: list[float] = []
        self._arms: set[int] = set()
        self._arm_switches = 0

    def add(self, log: Log) -> None:
        own = log.rewards[log.starts]
        rewards = np.append(self._last[0], own)
        arms = np.append(self._last[1], log.codes[log.starts])
        steps = np.diff(rewards)
        self.rounds += log.rounds
        self._rewarded += int(np.count_nonzero(own))
        self._last = rewards[-1:], arms[-1:]
        self._switches += int(np.count_nonzero(np.diff(rewards != 0)))
        self._rises += int(np.count_nonzero(steps > 0))
        self._falls += int(np.count_nonzero(steps < 0))
        # A few from each batch, so that they are not all from the start.
        self._some_rewards += own[own != 0][:: 1 + log.rounds // 64].tolist()
        if len(self._some_rewards) > _MOST_REWARDS:
            del self._some_rewards[::2]
        runs = np.flatnonzero(arms[1:] != arms[:-1])
        self._arm_switches += len(runs)
        if self._arm_switches < _MOST_ARMS:
            self._arms.update(arms[np.append(runs, -1)].tolist())

    @property
    def is_by_reward(self) -> bool:
        share = self._rewarded / max(self.rounds, 1)
        if _SORTED * (1 + self._switches / 2) < self.rounds * share * (1 - share):
            return True
        _, counts = np.unique(self._some_rewards, return_counts=True)
        ties = (1 - share) ** 2 + (
            share**2 * np.sum((counts / counts.sum()) ** 2) if len(counts) else share**2
        )
        return bool(_SORTED * (1 + min(self._rises, self._falls)) < self.rounds * (1 - ties) / 2)

    @property
    def is_by_arm(self) -> bool:
        """Whether each arm's rounds are all together."""
        return 1 < len(self._arms) == self._arm_switches + 1 < self.rounds / _SORTED


def shuffled(batches: Iterable[Log], rounds: int, learner: ContextualBandit | RecordBandit) -> Iterator[Log]:
    """The rounds are dealt at random to piles on the disk, each of which fits in memory."""
    is_dense = isinstance(learner, ContextualBandit)
    size = min(_PILE_ROWS, _PILE_CELLS // (1 + getattr(learner, "dim", 0)))
    rng = np.random.default_rng(0)
    with TemporaryDirectory() as folder:
        piles = [Path(folder, str(number)) for number in range(1 + rounds // size)]
        hand: list[list[Any]] = []
        for log in batches:
            played = log.names if is_dense else log.played
            weights = [1.0] * len(log) if log.weights is None else log.weights.tolist()
            slots = [0] * len(log) if log.slots is None else log.slots.tolist()
            rows = zip(learner._contexts_in(log), played, log.rewards.tolist(), weights, slots, strict=True)
            for row in rows:
                if row[-1] > 0:
                    hand[-1].append(row)
                    continue
                if len(hand) == size:
                    _deal(hand, piles, rng)
                hand.append([row])
        _deal(hand, piles, rng)
        for pile in piles:
            if slates := list(_read(pile)):
                yield _log_of(
                    [row for place in rng.permutation(len(slates)) for row in slates[place]], is_dense
                )


def _deal(hand: list[Any], piles: list[Path], rng: np.random.Generator) -> None:
    for pile, places in zip(
        rng.permutation(len(piles)), np.array_split(rng.permutation(len(hand)), len(piles)), strict=True
    ):
        with piles[pile].open("ab") as file:
            pickle.dump([hand[place] for place in places], file)
    hand.clear()


def _read(pile: Path) -> Iterator[Any]:
    with pile.open("rb") as file:
        while file.peek(1):
            yield from pickle.load(file)


def _log_of(rows: list[Any], is_dense: bool) -> Log:
    contexts, played, rewards, weights, slots = map(list, zip(*rows, strict=True))
    if is_dense:
        return Log(np.array(contexts), played, rewards, None, weights=weights)
    offers = [[action] for action in played]
    return Log(contexts, [0] * len(rows), rewards, None, actions=offers, weights=weights, slots=slots)
