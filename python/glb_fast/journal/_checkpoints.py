"""The snapshots in a journal: the latest, from which a loop starts, and older ones to roll back to."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from glb_fast.journal import _version_1
from glb_fast.journal._file import File
from glb_fast.journal._format import Checkpoint

_PART_BYTES = 1 << 20  # so that no decision waits long for the lock
_MOST_OLDER = 16
_MOST_PARTS = 2048  # of the older ones, unless there is just one

Staged = tuple[int, int, int, str]  # a row of the table `checkpoint`


class Checkpoints(File):
    def checkpoint(self, before: float = float("inf")) -> Checkpoint | None:
        """The latest that has not learned the outcome in this place."""
        with self.locked() as database:
            if self.version == 1:
                return _version_1.read_checkpoint(self.path, database)
            query = "SELECT * FROM checkpoint WHERE place < ? ORDER BY place DESC LIMIT 1"
            row = database.execute(query, (before,)).fetchone()
        if row is None:
            return None
        first, last, place, learner = row
        parts: list[tuple[bytes]] = []
        for part in range(first, last + 1):
            with self.locked() as database:
                parts += database.execute("SELECT CAST(bytes AS BLOB) FROM parts WHERE id = ?", (part,))
        return Checkpoint(b"".join(part for (part,) in parts), place, json.loads(learner))

    def checkpoint_path(self) -> Path:
        with self.locked() as database:
            return _version_1.snapshot_path(self.path, database) if self.version == 1 else self.path

    def set_checkpoint(self, checkpoint: Checkpoint, *, alone: bool = False) -> None:
        """The one before stays whole until this is. It is on the disk when this returns."""
        self.drop_spare_parts()
        with self.replacing([self.stage(checkpoint)], 0 if alone else checkpoint.place) as database:
            _thin_out(database)

    def stage(self, checkpoint: Checkpoint) -> Staged:
        """Writes its parts, which nothing points to yet."""
        parts = []
        for part in parts_of(checkpoint):
            with self.transaction() as database:
                parts.append(add_part(database, part))
            self.sync()  # during which others get the lock
        return row_of(parts, checkpoint)

    @contextmanager
    def replacing(self, staged: list[Staged], since: int) -> Iterator[sqlite3.Connection]:
        """One transaction, in which these replace all that have learned up to `since` or further."""
        with self.transaction() as database:
            database.execute("DELETE FROM checkpoint WHERE place >= ?", (since,))
            database.executemany("INSERT INTO checkpoint VALUES (?, ?, ?, ?)", staged)
            yield database
        self.sync()
        self.drop_spare_parts()

    def drop_spare_parts(self) -> None:
        with self.locked() as database:
            spare = database.execute(
                """SELECT id FROM parts
                   WHERE NOT EXISTS (SELECT 1 FROM checkpoint WHERE id BETWEEN first_part AND last_part)"""
            ).fetchall()
        for part in spare:
            with self.transaction() as database:
                database.execute("DELETE FROM parts WHERE id = ?", part)
            self.sync()

    def recover(self) -> None:
        """Clear a failure if there is now room for a large decision, and otherwise raise OSError."""
        with suppress(OSError):
            self.empty_log()  # which may be what has filled the disk
        with self.transaction() as database:
            add_part(database, memoryview(bytes(_PART_BYTES)))
        self.drop_spare_parts()
        self.failure = None


def parts_of(checkpoint: Checkpoint) -> list[memoryview]:
    snapshot = memoryview(checkpoint.snapshot)
    return [snapshot[start : start + _PART_BYTES] for start in range(0, len(snapshot), _PART_BYTES)]


def add_part(database: sqlite3.Connection, part: memoryview) -> int:
    return database.execute("INSERT INTO parts VALUES (NULL, ?)", (part,)).lastrowid or 0


def row_of(parts: list[int], checkpoint: Checkpoint) -> Staged:
    return parts[0], parts[-1], checkpoint.place, json.dumps(checkpoint.learner)


def _thin_out(database: sqlite3.Connection) -> None:
    """The oldest and the latest stay. Of the others, that goes first whose neighbours are closest in time."""
    kept = database.execute(
        """SELECT place, 1 + last_part - first_part,
                  coalesce((SELECT settled FROM outcomes WHERE outcomes.place <= checkpoint.place
                            ORDER BY outcomes.place DESC LIMIT 1),
                           (SELECT settled FROM outcomes ORDER BY outcomes.place LIMIT 1), 0)
           FROM checkpoint ORDER BY place"""
    ).fetchall()
    while len(kept) > 2 and (len(kept) > 1 + _MOST_OLDER or sum(row[1] for row in kept[:-1]) > _MOST_PARTS):
        spared = min(range(1, len(kept) - 1), key=lambda n: kept[n + 1][2] - kept[n - 1][2])
        database.execute("DELETE FROM checkpoint WHERE place = ?", kept.pop(spared)[:1])
