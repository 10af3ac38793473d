"""A table in which each row has a class, to be played as a bandit."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from os import PathLike
from pathlib import Path

import numpy as np

from glb_fast._learners import ContextualBandit
from glb_fast._log import Log
from glb_fast._types import Array, Label
from glb_fast.logs._order import shuffled
from glb_fast.logs._source import listed
from glb_fast.schema._frames import slices

_FEWEST_CHANGES = 15  # of class in a shuffled table. With fewer, chance could halve them


class LabelledFile:
    """A labelled table, encoded as `fit` would. Making one takes a pass over the file.

    Args:
        path: A table.
        label: The column that holds each row's class. The other arguments are as for `read`.

    Attributes:
        schema: The columns that make the features.
        classes: The different labels.
        rows: The number of rows.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        label: str,
        *,
        ignore: Sequence[str] | None = None,
        categorical: Sequence[str] | None = None,
        separator: str | None = None,
        decimal_comma: bool = False,
        rows: int | None = None,
    ) -> None:
        from glb_fast.logs._survey import Survey  # only now, since Arrow takes a while to load
        from glb_fast.logs._table import Table

        self._table = Table(Path(path), [label], separator=separator, decimal_comma=decimal_comma, rows=rows)
        self._label = self._table.names.find(label)
        features, forced = self._table.feature_columns([self._label], listed(ignore), listed(categorical))
        survey = Survey(self._table.frames([self._label, *features]), self._label, forced)
        self.schema = survey.encoding("leave it out with --ignore")
        self.classes = survey.arms()
        self.rows = survey.rows

    def batches(self) -> Iterator[tuple[Array, list[Label]]]:
        """The features and the classes of some rows at a time."""
        for whole in self._table.frames():
            for frame in map(whole.part, slices(whole.size, self.schema.dim)):
                classes = frame.arms(self._label, self.classes)
                yield self.schema.rows(frame), classes

    @cached_property
    def _tally(self) -> tuple[Counter[Label], int]:
        """Each class's rows, and how often the class changes from one row to the next."""
        counts: Counter[Label] = Counter()
        changes = 0
        for frame in self._table.frames([self._label]):
            classes = frame.arms(self._label, self.classes)
            counts.update(classes)
            changes += sum(a != b for a, b in pairwise(classes))
        return counts, changes

    def commonest_share(self) -> float:
        """The share of the rows that the commonest class has."""
        counts, _ = self._tally
        return max(counts.values()) / self.rows

    def is_sorted(self) -> bool:
        """Whether the class changes from row to row under half as often as it would in a shuffle."""
        counts, changes = self._tally
        # In shuffled rows, two neighbours differ with probability 1 − Σp².
        by_chance = self.rows * (1 - sum((count / self.rows) ** 2 for count in counts.values()))
        return by_chance > _FEWEST_CHANGES and changes < by_chance / 2

    def shuffled(self, learner: ContextualBandit) -> Iterator[tuple[Array, list[Label]]]:
        """As `batches`, in a fixed shuffle, for a learner that takes these features."""
        logs = (Log(rows, classes, np.zeros(len(rows)), None) for rows, classes in self.batches())
        for log in shuffled(logs, self.rows, learner):
            yield log.contexts, log.arms
