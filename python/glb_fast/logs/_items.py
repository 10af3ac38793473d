"""A table with a row for each arm, whose columns are that action's features."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from glb_fast._encoding import Kinds, Rows
from glb_fast.logs._file import Options, listed, matching
from glb_fast.logs._survey import Survey
from glb_fast.logs._table_log import open_table, read_arms
from glb_fast.offline import Log


class Items:
    """Its key is the column of the same name as the log's arms, or else `id`."""

    def __init__(self, path: Path, arm: str, options: Options) -> None:
        self.table = open_table(path, [arm, "id"], options | {"rows": None, "skip_bad_lines": False})
        names = self.table.names
        self.key = names.get(arm) or names.get("id") or names.find(arm)
        ignored, forced = (
            {name for found in matching(listed(options.get(option)), names).values() for name in found}
            for option in ("ignore", "categorical")
        )
        self._columns = [self.key, *(name for name in names.all if name != self.key and name not in ignored)]
        self.categorical = [name for name in self._columns if name == self.key or name in forced]

    @cached_property
    def kinds(self) -> Kinds:
        return Survey(self.table.frames(self._columns), categorical=self.categorical).kinds()

    def actions(self, kinds: Kinds | None = None) -> dict[str, dict[str, Any]]:
        """By key. `kinds` are the columns that a learner was fitted on."""
        actions: dict[str, dict[str, Any]] = {}
        for frame in self.table.frames():
            keys = read_arms(frame, self.key, [])
            for key, action in zip(map(str, keys), Rows(frame, kinds or self.kinds), strict=True):
                if actions.setdefault(key, action) is not action:
                    raise ValueError(f"{self.table.path} has two rows for {key!r}")
        return actions

    def joined(self, logs: Iterable[Log], kinds: Kinds | None) -> Iterator[Log]:
        """Every item is taken to have been on offer in every round."""
        actions = self.actions(kinds)
        offer, places = list(actions.values()), {key: place for place, key in enumerate(actions)}
        for log in logs:
            try:
                rows = [places[str(name)] for name in log.names]
            except KeyError as error:
                raise ValueError(f"{self.table.path} has no row for the arm {error}") from None
            joined = Log(
                log.contexts, rows, log.rewards, log.propensities, actions=[offer] * len(log), slots=log.slots
            )
            joined.names = log.names
            yield joined
