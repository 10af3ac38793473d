"""A table in which each row has a class, to be played as a bandit."""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path

from glb_fast._types import Array, Label
from glb_fast.logs._source import listed
from glb_fast.schema._frames import slices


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
