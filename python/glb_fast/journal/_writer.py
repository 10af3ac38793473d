"""What a loop writes to its journal, and reads back."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal

from glb_fast.journal import _version_1
from glb_fast.journal._file import File
from glb_fast.journal._format import (
    DECISION_TABLES,
    STATE_TABLES,
    VERSION,
    Checkpoint,
    Choice,
    Entry,
    Outcome,
    Times,
    Window,
)
from glb_fast.journal._reader import last_place, read_page

# So much at a time, so that no decision waits long for the lock.
_ROWS = 256
_BYTES = 1 << 20

# A decision is one statement, which takes a sixth less time than three in a transaction do.
_ADDING = f"""
    PRAGMA temp_store = MEMORY;
    CREATE TEMP VIEW entries AS SELECT {", ".join(f"NULL AS {name}" for name in Entry._fields)};
    CREATE TEMP TRIGGER adding INSTEAD OF INSERT ON entries BEGIN
        INSERT INTO offers SELECT NULL, new.actions WHERE new.actions IS NOT NULL;
        INSERT INTO decisions VALUES (NULL, new.event, new.deadline, (SELECT max(id) FROM offers), new.choice,
                                      new.reply, new.made);
        INSERT INTO windows VALUES (new.deadline, last_insert_rowid(), new.active, new.default_rewards, '[]');
    END"""
_ADD = f"INSERT INTO entries VALUES ({', '.join('?' * len(Entry._fields))})"

Missed = Literal["unknown", "late"]


class Writer(File):
    """Read what is stored, call `start`, and then write."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.is_new = self.version == 0
        self._last_actions = b""

    # What the last run left

    def checkpoint(self) -> Checkpoint:
        with self.locked() as database:
            if self.version == 1:
                return _version_1.read_checkpoint(self.path, database)
            first, last, place, learner = database.execute("SELECT * FROM checkpoint").fetchone()
            parts = database.execute(
                "SELECT CAST(bytes AS BLOB) FROM parts WHERE id BETWEEN ? AND ? ORDER BY id", (first, last)
            )
            return Checkpoint(b"".join(part for (part,) in parts), place, json.loads(learner))

    def checkpoint_path(self) -> Path:
        with self.locked() as database:
            return _version_1.snapshot_path(self.path, database) if self.version == 1 else self.path

    def options(self, now: float, usual_retention: float) -> dict[str, Any]:
        with self.locked() as database:
            if self.version == 1:  # its retention is unknown, so an upgrade must delete nothing
                return {"retention": usual_retention + _version_1.oldest_age(database, now)}
            return json.loads(database.execute("SELECT options FROM loop").fetchone()[0])

    def times(self, now: float, window: float) -> Times:
        """When a loop last ran."""
        with self.locked() as database:
            if self.version == 1:
                return _version_1.last_times(database, now, window)
            uptime, age, clock = database.execute("SELECT uptime, age, clock FROM loop").fetchone()
            made = database.execute("SELECT made FROM decisions ORDER BY id DESC LIMIT 1").fetchone()
            return Times(max(uptime, made[0]) if made and made[0] is not None else uptime, age, clock)

    def start(self, checkpoint: Checkpoint, options: dict[str, Any], times: Times) -> None:
        """Makes the tables or brings them up to date, all or nothing, and stores the options."""
        old_snapshot = self.checkpoint_path() if self.version == 1 else None
        with self.transaction() as database:
            if self.version == 1:
                _version_1.prepare_tables(database, times.age)
            if self.version < VERSION:
                for statement in (*(DECISION_TABLES if self.is_new else ()), *STATE_TABLES):
                    database.execute(statement)
                _point_to(database, [_add_part(database, part) for part in _parts(checkpoint)], checkpoint)
            database.execute("DELETE FROM loop")
            database.execute("INSERT INTO loop VALUES (?, ?, ?, ?)", (json.dumps(options), *times))
        self.version = VERSION
        self.start_logging(options["durable"])
        with self.locked() as database:
            database.executescript(_ADDING)
        self.sync()
        if old_snapshot:
            _version_1.remove_snapshot(old_snapshot)

    # Decisions

    def decision(self, event: str) -> tuple[Choice, bytes | None] | None:
        """With its reply."""
        with self.locked() as database:
            row = database.execute("SELECT choice, reply FROM decisions WHERE event = ?", (event,)).fetchone()
        return row and (Choice(*json.loads(row[0])), row[1])

    def add(self, entry: Entry) -> bool:
        """False, having written nothing, if the event is there already."""
        with self._lock:
            is_repeated = entry.actions == self._last_actions
            self._last_actions = b""  # in case Ctrl-C comes before it is set again
            try:
                self._database.execute(_ADD, (None, *entry[1:]) if is_repeated else entry)
            except sqlite3.IntegrityError:
                return False
            except sqlite3.Error as error:
                raise self._failed(error) from error
            self._last_actions = entry.actions
        return True

    def reward(self, event: str, uptime: float, change: Callable[[Window], None]) -> Missed | None:
        """Has `change` alter the rewards of the event's window, if that is open."""
        with self.transaction() as database:
            window = _window(database, event, uptime)
            if not isinstance(window, Window):
                return window
            change(window)
            database.execute(
                "UPDATE windows SET rewards = ?, rewarded = ? WHERE deadline = ? AND decision = ?",
                (json.dumps(window.rewards), json.dumps(window.rewarded), *window.key),
            )
        return None

    def activate(self, event: str, uptime: float) -> Missed | None:
        with self.transaction() as database:
            window = _window(database, event, uptime)
            if not isinstance(window, Window):
                return window
            database.execute("UPDATE windows SET active = 1 WHERE deadline = ? AND decision = ?", window.key)
        return None

    # Outcomes

    def settle(self, now: Times) -> None:
        """Write down the outcome of every window that has closed, in the order made."""
        with self.locked() as database:
            query = "SELECT deadline, decision FROM windows WHERE deadline <= ? ORDER BY decision"
            closed = database.execute(query, (now.uptime,)).fetchall()
        for start in range(0, len(closed), _ROWS):
            keys = closed[start : start + _ROWS]
            these = f"(deadline, decision) IN (SELECT * FROM (VALUES {', '.join(['(?, ?)'] * len(keys))}))"
            parameters = [part for key in keys for part in key]
            with self.transaction() as database:
                database.execute(
                    f"""INSERT INTO outcomes SELECT NULL, decision, ?, CASE WHEN active THEN rewards END
                        FROM windows WHERE {these} ORDER BY decision""",
                    (now.age, *parameters),
                )
                database.execute(f"DELETE FROM windows WHERE {these}", parameters)

    def last_place(self) -> int:
        with self.locked() as database:
            return last_place(database)

    def outcomes(self, after: int, last: int) -> Iterator[Outcome]:
        while after < last:
            with self.locked() as database:
                page = read_page(database, after, last, with_actions=False)
            yield from page
            after = page[-1].place if page else last

    def prune(self, place: int, settled_before: float) -> bool:
        """Delete the outcomes up to this place and this age, and say whether there were any."""
        has_deleted = False
        while old := self._oldest(place, settled_before):
            with self.transaction() as database:
                database.executemany("DELETE FROM decisions WHERE id = ?", [row[1:2] for row in old])
                database.execute("DELETE FROM outcomes WHERE place <= ?", old[-1][:1])
                # The decisions of an offer are consecutive, so only a neighbour can still have it.
                database.executemany(
                    """DELETE FROM offers WHERE id = ?2
                       AND ?2 IS NOT (SELECT offer FROM decisions WHERE id < ?1 ORDER BY id DESC LIMIT 1)
                       AND ?2 IS NOT (SELECT offer FROM decisions WHERE id > ?1 ORDER BY id LIMIT 1)""",
                    [row[1:3] for row in old],
                )
                self._last_actions = b""
            self.note_erasure()
            self.sync()  # during which others get the lock
            has_deleted = True
        return has_deleted

    def _oldest(self, place: int, settled_before: float) -> list[tuple[int, int, int]]:
        """The place, decision and offer of as many as one transaction should delete."""
        query = """SELECT place, decision, offer, settled, length(choice), length(actions)
                   FROM outcomes JOIN decisions ON decisions.id = decision JOIN offers ON offers.id = offer
                   WHERE place <= ? ORDER BY place LIMIT ?"""
        old: list[tuple[int, int, int]] = []
        size = 0
        with self.locked() as database:
            rows = database.execute(query, (place, _ROWS))
            for row in takewhile(lambda row: row[3] <= settled_before, rows):
                is_past_an_offer = bool(old) and old[-1][2] != row[2]  # which then goes too
                size += row[4] + is_past_an_offer * row[5]
                old.append(row[:3])
                if size > _BYTES:
                    break
            rows.close()
        return old

    # The loop's own state

    def set_times(self, times: Times) -> None:
        """With no open window, and a clock that has kept step with the age, the stored ones serve as well."""
        with self.transaction() as database:
            database.execute(
                """UPDATE loop SET uptime = ?1, age = ?2, clock = ?3
                   WHERE EXISTS (SELECT 1 FROM windows) OR abs((clock - age) - (?3 - ?2)) > 1""",
                times,
            )

    def set_checkpoint(self, checkpoint: Checkpoint) -> None:
        """The one before stays whole until this is. It is on the disk when this returns."""
        self._drop_spare_parts()
        parts = []
        for part in _parts(checkpoint):
            with self.transaction() as database:
                parts.append(_add_part(database, part))
            self.sync()  # during which others get the lock
        with self.transaction() as database:
            _point_to(database, parts, checkpoint)
        self.sync()
        self._drop_spare_parts()

    def recover(self) -> None:
        """Clear a failure if there is now room for a large decision, and otherwise raise OSError."""
        with suppress(OSError):
            self.empty_log()  # which may be what has filled the disk
        with self.transaction() as database:
            _add_part(database, memoryview(bytes(_BYTES)))
        self._drop_spare_parts()
        self.failure = None

    def _drop_spare_parts(self) -> None:
        with self.locked() as database:
            spare = database.execute(
                "SELECT id FROM parts, checkpoint WHERE id NOT BETWEEN first_part AND last_part"
            ).fetchall()
        for part in spare:
            with self.transaction() as database:
                database.execute("DELETE FROM parts WHERE id = ?", part)
            self.sync()


def _window(database: sqlite3.Connection, event: str, uptime: float) -> Window | Missed:
    row = database.execute(
        """SELECT decisions.deadline, decision, choice, rewards, rewarded FROM decisions
           LEFT JOIN windows ON windows.deadline = decisions.deadline AND decision = id WHERE event = ?""",
        (event,),
    ).fetchone()
    if row is None:
        return "unknown"
    deadline, decision, choice, rewards, rewarded = row
    if decision is None or deadline <= uptime:
        return "late"
    return Window(
        (deadline, decision), Choice(*json.loads(choice)), json.loads(rewards), json.loads(rewarded)
    )


def _parts(checkpoint: Checkpoint) -> list[memoryview]:
    snapshot = memoryview(checkpoint.snapshot)
    return [snapshot[start : start + _BYTES] for start in range(0, len(snapshot), _BYTES)]


def _add_part(database: sqlite3.Connection, part: memoryview) -> int | None:
    return database.execute("INSERT INTO parts VALUES (NULL, ?)", (part,)).lastrowid


def _point_to(database: sqlite3.Connection, parts: list[int | None], checkpoint: Checkpoint) -> None:
    database.execute("DELETE FROM checkpoint")
    database.execute(
        "INSERT INTO checkpoint VALUES (?, ?, ?, ?)",
        (parts[0], parts[-1], checkpoint.place, json.dumps(checkpoint.learner)),
    )
