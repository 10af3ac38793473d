"""Which logged rounds a learner has learned, so that it is never judged on them.

A journal's rounds are known by their places. A file's are known by their arms and rewards, in whatever format
and under whatever name they come again: by the prints of short stretches, and by one of the whole that is
blind to their order. No context is kept.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glb_fast._log import Log

Words = NDArray[np.uint64]

_STRETCH = 32  # changes of the reward, which two logs are too unlikely to have in common
_RARE = 400  # rounds. Half a stretch that takes this many says as much as a whole one
_FIRST_SPACING = 256  # rounds between two marks. It doubles whenever there are too many
_MOST_MARKS = 2048
_FEWEST_ROUNDS = 100  # which two logs are unlikely to have in common, in another order
_MOST_LOGS = 1000
_MARKS_OF_OLDER_LOGS = 64  # for each but the latest few
_LATEST_LOGS = 8


@dataclass
class Seen:
    """As a snapshot keeps it."""

    logs: list[dict[str, Any]] = field(default_factory=list)  # the rounds, total and marks of each
    journals: dict[str, int] = field(default_factory=dict)  # the last place that was learned

    @staticmethod
    def of(*learners: Any) -> "Seen":
        """By any of these. A policy that is not one of our learners has seen nothing."""
        whole = Seen()
        for text in dict.fromkeys(filter(None, (getattr(learner, "_seen", "") for learner in learners))):
            part = Seen(**json.loads(text))
            whole.logs += [log for log in part.logs if log not in whole.logs]
            for journal, place in part.journals.items():
                whole.note_journal(journal, place)
        return whole

    def note_journal(self, journal: str, place: int) -> None:
        self.journals[journal] = max(place, self.journals.get(journal, 0))

    def keep_in(self, learner: Any) -> None:
        del self.logs[:-_MOST_LOGS]
        for log in self.logs[:-_LATEST_LOGS]:
            log["marks"] = log["marks"][:: 1 + len(log["marks"]) // (_MARKS_OF_OLDER_LOGS + 1)]
        if self.logs or self.journals:
            learner._seen = json.dumps(asdict(self), separators=(",", ":"))


class Prints:
    """Of a stream of rounds. A slate counts by its first slot."""

    def __init__(self) -> None:
        self.rounds = 0
        self.changes = 0
        # The sums of the rounds' prints: as they are, and mixed with their places
        self.totals = np.zeros((2, 1), np.uint64)
        self._last_reward = np.zeros(1, np.uint64)
        self._last_change = 0
        self._recent = np.zeros((2, _STRETCH - 1), np.uint64)  # the latest changes' prints and gaps

    def add(self, log: Log) -> tuple[Words, NDArray[np.intp], Words]:
        """Gives the totals after each round, and the last round and the print of each stretch."""
        with np.errstate(over="ignore"):  # in single precision, which every format keeps
            rewards = (log.rewards[log.starts] + 0.0).astype(np.float32).view(np.uint32).astype(np.uint64)
        prints = _scrambled(log.codes[log.starts] << np.uint64(32) | rewards)
        placed = _scrambled(np.add(prints, np.arange(self.rounds, self.rounds + log.rounds, dtype=np.uint64)))
        totals = np.cumsum([prints, placed], axis=1) + self.totals
        changed = np.flatnonzero(rewards != np.append(self._last_reward, rewards[:-1]))
        rounds = self.rounds + changed
        gaps = np.diff(rounds, prepend=self._last_change).astype(np.uint64)
        changes = np.hstack([self._recent, [_scrambled(prints[changed] + gaps), gaps]])
        counts = self.changes + np.arange(len(changed))  # of the changes before each

        self.rounds += log.rounds
        self.changes += len(changed)
        self.totals = totals[:, -1:]
        self._last_reward = rewards[-1:]
        self._last_change = int(rounds[-1]) if len(rounds) else self._last_change
        self._recent = changes[:, 1 - _STRETCH :]

        halves, lengths = changes
        for step in 2 ** np.arange(_STRETCH.bit_length() - 2):
            halves = _scrambled(halves[:-step]) + halves[step:]
            lengths = lengths[:-step] + lengths[step:]
        half = _STRETCH // 2
        is_rare = lengths[half:] >= _RARE
        stretches = np.where(is_rare, halves[half:], _scrambled(halves[:-half]) + halves[half:])
        is_whole = counts >= np.where(is_rare, half, _STRETCH)
        return totals, rounds[is_whole], stretches[is_whole]


class Trail:
    """What a learner keeps of a log that it is taught."""

    def __init__(self) -> None:
        self._prints = Prints()
        self._marks: list[tuple[int, int]] = []  # the print and the last round of some stretches
        self._spacing = _FIRST_SPACING
        self._journals = Seen()

    def add(self, log: Log) -> None:
        if log.journal and log.places is not None:
            self._journals.note_journal(log.journal, int(log.places[-1]))
        _, rounds, stretches = self._prints.add(log)
        last = self._marks[-1][1] if self._marks else -self._spacing
        firsts = np.flatnonzero(np.diff(rounds // self._spacing, prepend=last // self._spacing))
        self._marks += zip(stretches[firsts].tolist(), rounds[firsts].tolist(), strict=True)
        if len(self._marks) > _MOST_MARKS:
            self._marks = self._marks[::2]
            self._spacing *= 2

    def keep_in(self, learner: Any) -> None:
        seen = Seen.of(learner)
        prints = self._prints
        # With few rewards, two logs may well have the same ones in another order.
        blind, placed = prints.totals.ravel().tolist()
        total = None
        if prints.rounds >= _FEWEST_ROUNDS and prints.changes > 0:
            total = blind if prints.changes >= _STRETCH else placed
        seen.logs.append({"rounds": prints.rounds, "total": total, "marks": self._marks})
        for journal, place in self._journals.journals.items():
            seen.note_journal(journal, place)
        seen.keep_in(learner)


class Overlap:
    """Finds the rounds of a stream that any of some policies has seen.

    Attributes:
        spans: The first of each run of them, and the one after its last. These may overlap.
    """

    def __init__(self, policies: Iterable[Any]) -> None:
        self._seen = Seen.of(*policies)
        self._prints = Prints()
        marks = [(mark, log["rounds"]) for log in self._seen.logs for mark in log["marks"]]
        self._marks = {stretch: (last, rounds) for (stretch, last), rounds in marks}
        self._stretches = np.array(sorted(self._marks), np.uint64)
        self.spans: set[tuple[int, int]] = set()

    @property
    def is_possible(self) -> bool:
        return bool(self._seen.logs or self._seen.journals)

    def add(self, log: Log) -> None:
        before = self._prints.rounds
        totals, rounds, stretches = self._prints.add(log)
        if log.journal in self._seen.journals and log.places is not None:
            if count := np.count_nonzero(log.places[log.starts] <= self._seen.journals[log.journal]):
                self.spans.add((0, before + int(count)))
            return
        for seen in self._seen.logs:
            place = seen["rounds"] - before - 1
            if 0 <= place < log.rounds and seen["total"] in totals[:, place].tolist():
                self.spans.add((0, seen["rounds"]))
        if self._marks:
            nearest = np.searchsorted(self._stretches, stretches) % len(self._stretches)
            for place in np.flatnonzero(self._stretches[nearest] == stretches):
                last, length = self._marks[int(stretches[place])]
                first = int(rounds[place]) - last
                self.spans.add((max(first, 0), first + length))


def _scrambled(words: Words) -> Words:
    """SplitMix64's mixing. Snapshots hold its results, so it may never change."""
    words = (words ^ words >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ words >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return words ^ words >> np.uint64(31)
