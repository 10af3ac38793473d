"""Prepared actions, for `RecordBandit`."""

import threading
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from glb_fast import _core
from glb_fast._types import Action, Actions
from glb_fast.schema import Schema
from glb_fast.schema._columns import Column
from glb_fast.schema._frames import records_in
from glb_fast.schema._spelling import Spelling

# So that no thread sees the actions differ from their codes.
_CHANGING = threading.RLock()


class Catalogue(_core.Catalogue):
    """Actions that ``RecordBandit.prepare`` has encoded once. Bandits and threads may share it.

    Indexing gives shallow copies of the actions, from which a pickled catalogue is encoded anew. It changes
    as an ``ArmSet`` does.
    """

    def __init__(
        self, actions: Actions, categorical: Sequence[str] = (), columns: Sequence[Column] | None = None
    ) -> None:
        rows = islice(records_in(actions, "actions"), _core.limits.actions + 1)
        copies = [row.copy() if isinstance(row, dict) else row for row in rows]
        super().__init__(
            Spelling(Schema(action=columns)).actions(copies) if columns else copies, set(categorical)
        )
        self._actions = copies
        self._revision = 0  # how often its actions have changed
        self._encoding = tuple(categorical), columns
        if isinstance(actions, Catalogue):
            self.__setstate__(actions.removed)

    def append(self, actions: Actions) -> None:
        """Add a list of actions, which take the next row numbers."""
        added = Catalogue(actions, *self._encoding)
        with _CHANGING:
            self._append(added)
            self._actions += added._actions
            self._revision += 1

    def replace(self, row: int, action: Action) -> None:
        """Put another action in a row. It also brings back a row that was removed."""
        replacement = Catalogue([action], *self._encoding)
        with _CHANGING:
            self._replace(row, replacement)
            self._actions[row] = replacement[0]
            self._revision += 1

    def __len__(self) -> int:
        with _CHANGING:
            return len(self._actions)

    def __getitem__(self, row: int) -> Action:
        with _CHANGING:
            return self._actions[row]

    def __iter__(self) -> Iterator[Action]:
        return iter(self._actions)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._actions, *self._encoding), self.removed

    def __setstate__(self, removed: list[int]) -> None:
        for row in removed:
            self.remove(row)
