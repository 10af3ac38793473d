"""A table with a row for each arm, whose columns are that action's features."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from glb_fast._log import Log
from glb_fast.logs._source import Options, checked_options, listed
from glb_fast.logs._survey import Survey
from glb_fast.logs._table import Table
from glb_fast.schema._columns import Column, Rows, TextColumn


class Items:
    """Its key is the column of the same name as the log's arms, or else `id`."""

    def __init__(self, path: Path, arm: str, options: Options) -> None:
        self.table = Table(path, [arm, "id"], **options | Options(rows=None, skip_bad_lines=False))
        names = self.table.names
        self.key = names.get(arm) or names.get("id") or names.find(arm)
        left_out = {self.key, *names.matching(listed(options.get("ignore")))}
        forced = {self.key, *names.matching(listed(options.get("categorical")))}
        self._names = [self.key, *(name for name in names.all if name not in left_out)]
        self.categorical = [name for name in self._names if name in forced]

    @cached_property
    def columns(self) -> list[Column]:
        _, *others = Survey(self.table.frames(self._names), categorical=self.categorical).record_columns()
        return [TextColumn(self.key), *others]  # keys that differ in letter case are two items

    def actions(self, columns: Sequence[Column] | None) -> dict[str, dict[str, Any]]:
        """By key. `columns` are those that a learner was fitted on, if it knows any."""
        actions: dict[str, dict[str, Any]] = {}
        for frame in self.table.frames():
            keys = map(str, frame.arms(self.key, []))
            for key, action in zip(keys, Rows(frame, columns or self.columns), strict=True):
                if actions.setdefault(key, action) is not action:
                    raise ValueError(f"{self.table.path} has two rows for {key!r}")
        return actions

    def joined(self, logs: Iterable[Log], columns: Sequence[Column] | None) -> Iterator[Log]:
        """Every item is taken to have been on offer in every round."""
        actions = self.actions(columns)
        offer = list(actions.values())
        places = {key: place for place, key in enumerate(actions)}
        for log in logs:
            try:
                rows = [places[str(name)] for name in log.names]
            except KeyError as error:
                raise ValueError(f"{self.table.path} has no row for the arm {error}") from None
            yield log.replace(
                arms=rows, actions=[offer] * len(log), excluded=None, labels=None, names=log.names
            )


def read_items(path: str | PathLike[str], **columns: Unpack[Options]) -> list[dict[str, Any]]:
    """A table with an `id` in each row, as records for `Loop.put`. The options are as for `read`."""
    items = Items(Path(path), "id", checked_options(columns))
    return [{**action, items.key: key, "id": key} for key, action in items.actions(None).items()]
