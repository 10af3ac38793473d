"""A loop's SQLite file. A decision has a row in `windows` until it is settled, and then in `outcomes`."""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

_APPLICATION_ID = int.from_bytes(b"GLBJ")
_VERSION = 1

_SCHEMA = (
    # The actions of one or more consecutive decisions, as JSON.
    "CREATE TABLE offers (id INTEGER PRIMARY KEY, actions BLOB NOT NULL)",
    # `choice` is a Choice as JSON, and `reply` is what the server answered.
    """CREATE TABLE decisions (id INTEGER PRIMARY KEY, event TEXT NOT NULL UNIQUE, deadline REAL NOT NULL,
                               offer INTEGER NOT NULL, choice TEXT NOT NULL, reply BLOB)""",
    # `rewards` is a JSON list that starts as each slot's default. `rewarded` lists the slots that had one.
    """CREATE TABLE windows (deadline REAL, decision INTEGER, active INTEGER NOT NULL, rewards TEXT NOT NULL,
                             rewarded TEXT NOT NULL, PRIMARY KEY (deadline, decision)) WITHOUT ROWID""",
    # In the order of learning. An event that was never activated has no rewards.
    """CREATE TABLE outcomes (place INTEGER PRIMARY KEY AUTOINCREMENT, decision INTEGER NOT NULL,
                              settled REAL NOT NULL, rewards TEXT)""",
    # One row: the snapshot that has learned every outcome up to `place`, and what a reader should know of it.
    "CREATE TABLE checkpoint (name TEXT NOT NULL, place INTEGER NOT NULL, learner TEXT NOT NULL)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {_VERSION}",
)
_FLUSH_EVERY = 0.1  # seconds
_PAGE = 256  # rows at a time, so that no decision waits long for the lock


class Choice(NamedTuple):
    """What was decided. All but the context have an entry for each slot."""

    context: Any
    played: list[Any]
    rows: list[int]
    probabilities: list[float]
    excluded: list[list[int]]
    slot_names: list[str] | None


class Window(NamedTuple):
    key: tuple[float, int]  # its deadline and its decision
    choice: Choice
    rewards: list[float]
    rewarded: list[int]


class Outcome(NamedTuple):
    place: int
    choice: Choice
    rewards: list[float] | None
    offer: int


def is_journal(path: Path) -> bool:
    """Asks SQLite, since closing the file by any other means would drop a loop's locks in this process."""
    try:
        with closing(_connect(path, "ro")) as database:
            return bool(database.execute("PRAGMA application_id").fetchone()[0] == _APPLICATION_ID)
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
            return False
        raise _plain(path, error) from error


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)


def _plain(path: Path, error: sqlite3.Error) -> Exception:
    if isinstance(error, sqlite3.ProgrammingError):
        return ValueError(f"the loop on {path} is closed")
    if isinstance(error, sqlite3.OperationalError):
        return OSError(f"cannot use {path}: {error}")
    return ValueError(f"{path} is not a glb_fast journal, or is damaged: {error}")


class Reader:
    """Any number may read a journal, beside its one writer."""

    def __init__(self, path: Path, mode: str = "ro") -> None:
        self.path, self._lock = path, threading.RLock()
        try:
            self._database = _connect(path, mode)
        except sqlite3.Error as error:
            raise _plain(path, error) from error
        try:
            self.is_new = not self._all("SELECT 1 FROM sqlite_schema LIMIT 1")
            ((kind, version),) = self._all("SELECT * FROM pragma_application_id, pragma_user_version")
            if not self.is_new and kind != _APPLICATION_ID:
                raise ValueError(f"{path} is not a glb_fast journal")
            if version > _VERSION:
                raise ValueError(f"{path} is a journal of version {version}, from a newer glb_fast")
        except BaseException:
            self._database.close()
            raise

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def checkpoint(self) -> tuple[str, int, dict[str, Any]]:
        ((name, place, learner),) = self._all("SELECT * FROM checkpoint")
        return name, place, json.loads(learner)

    def last_place(self) -> int:
        return int(self._all("SELECT coalesce(max(place), 0) FROM outcomes")[0][0])

    def outcomes(self, after: int, last: int) -> Iterator[list[Outcome]]:
        """In pages, each read on its own, so that a slow reader does not make SQLite's log grow."""
        while rows := self._all(
            """SELECT place, choice, rewards, offer FROM outcomes JOIN decisions ON id = decision
               WHERE place > ? AND place <= ? ORDER BY place LIMIT ?""",
            (after, last, _PAGE),
        ):
            choices, rewards = (json.loads(f"[{','.join(row[k] or 'null' for row in rows)}]") for k in (1, 2))
            yield [
                Outcome(place, Choice(*choice), settled, offer)
                for (place, _, _, offer), choice, settled in zip(rows, choices, rewards, strict=True)
            ]
            after = rows[-1][0]

    def offer(self, number: int) -> list[Any] | None:
        """None if it has just passed its retention."""
        rows = self._all("SELECT actions FROM offers WHERE id = ?", (number,))
        return json.loads(rows[0][0]) if rows else None

    def _all(self, query: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._lock:
            try:
                return self._database.execute(query, parameters).fetchall()
            except sqlite3.Error as error:
                raise _plain(self.path, error) from error


class Journal(Reader):
    """The writer. Threads may share it."""

    def __init__(self, path: Path, durable: bool) -> None:
        super().__init__(path, "rwc")
        self._durable = durable
        self._last_offer: tuple[bytes, int | None] = b"", None
        self._flusher, self._flushed = Reader(path, "rw"), time.monotonic()

    def close(self) -> None:
        self._flusher.close()
        super().close()

    def start_writing(self) -> None:
        """Once no other loop can."""
        self.is_new = not self._all("SELECT 1 FROM sqlite_schema LIMIT 1")
        # With a write-ahead log, a commit has reached the operating system, and FULL makes that the disk.
        self._all("PRAGMA journal_mode = WAL")
        self._all(f"PRAGMA synchronous = {'FULL' if self._durable else 'NORMAL'}")
        self._all(f"PRAGMA fullfsync = {int(self._durable)}")
        self._all("PRAGMA wal_autocheckpoint = 8000")

    def flush(self) -> None:
        """Empty the log into the file, on a connection of its own. In a commit, that stalls a decision."""
        if time.monotonic() - self._flushed >= _FLUSH_EVERY:
            self._flusher._all("PRAGMA wal_checkpoint(PASSIVE)")
            self._flushed = time.monotonic()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                with self._database as database:
                    database.execute("BEGIN IMMEDIATE")
                    yield database
            except sqlite3.Error as error:
                raise _plain(self.path, error) from error

    def decision(self, event: str) -> tuple[Choice, bytes | None] | None:
        rows = self._all("SELECT choice, reply FROM decisions WHERE event = ?", (event,))
        return (Choice(*json.loads(rows[0][0])), rows[0][1]) if rows else None

    def add(
        self,
        event: str,
        offer: bytes,
        choice: str,
        reply: bytes | None,
        deadline: float,
        defaults: list[float],
        active: bool,
    ) -> bool:
        """False, having written nothing, if the event is there already."""
        with self._lock:
            with self.transaction() as database:
                text, number = self._last_offer
                if text != offer:
                    number = database.execute("INSERT INTO offers VALUES (NULL, ?)", (offer,)).lastrowid
                added = database.execute(
                    "INSERT OR IGNORE INTO decisions VALUES (NULL, ?, ?, ?, ?, ?)",
                    (event, deadline, number, choice, reply),
                )
                if not added.rowcount:
                    database.rollback()
                    return False
                database.execute(
                    "INSERT INTO windows VALUES (?, ?, ?, ?, '[]')",
                    (deadline, added.lastrowid, active, repr(defaults)),
                )
            self._last_offer = offer, number
        return True

    def window(self, event: str, now: float) -> Window | str:
        """Or why there is none: "unknown" or "late"."""
        rows = self._all(
            """SELECT decisions.deadline, decision, choice, rewards, rewarded FROM decisions
               LEFT JOIN windows ON windows.deadline = decisions.deadline AND decision = id
               WHERE event = ?""",
            (event,),
        )
        if not rows:
            return "unknown"
        ((deadline, decision, choice, rewards, rewarded),) = rows
        if decision is None or deadline <= now:
            return "late"
        return Window(
            (deadline, decision), Choice(*json.loads(choice)), json.loads(rewards), json.loads(rewarded)
        )

    def set_rewards(self, window: Window) -> None:
        query = "UPDATE windows SET rewards = ?, rewarded = ? WHERE deadline = ? AND decision = ?"
        self._all(query, (json.dumps(window.rewards), json.dumps(window.rewarded), *window.key))

    def activate(self, window: Window) -> None:
        self._all("UPDATE windows SET active = 1 WHERE deadline = ? AND decision = ?", window.key)

    def settle(self, now: float) -> None:
        """Write down the outcome of every window that has closed, in the order made."""
        ((due, first, last),) = self._all(
            "SELECT count(*), min(decision), max(decision) FROM windows WHERE deadline <= ?", (now,)
        )
        these = """(deadline, decision) IN (SELECT deadline, id FROM decisions
                                            WHERE id BETWEEN ?1 AND ?2 AND deadline <= ?3)"""
        for start in range(first, last + 1, _PAGE) if due else ():
            parameters = start, min(start + _PAGE - 1, last), now
            with self.transaction() as database:
                database.execute(
                    f"""INSERT INTO outcomes SELECT NULL, decision, ?3, CASE WHEN active THEN rewards END
                        FROM windows WHERE {these} ORDER BY decision""",
                    parameters,
                )
                database.execute(f"DELETE FROM windows WHERE {these}", parameters)

    def set_checkpoint(self, name: str, place: int, learner: dict[str, Any]) -> None:
        """It is on the disk when this returns, so the one before can go. The first makes the tables."""
        with self.transaction() as database:
            for statement in _SCHEMA if self.is_new else ["DELETE FROM checkpoint"]:
                database.execute(statement)
            database.execute("INSERT INTO checkpoint VALUES (?, ?, ?)", (name, place, json.dumps(learner)))
        self.is_new = False
        # Outside the lock, so that no decision waits for the disk.
        with open(f"{self.path}-wal", "rb") as log:
            os.fsync(log.fileno())

    def prune(self, place: int, settled_before: float) -> None:
        """Delete the oldest entries, up to this place and this time."""
        while True:
            oldest = self._all(
                "SELECT place, decision, settled FROM outcomes ORDER BY place LIMIT ?", (_PAGE,)
            )
            old = list(takewhile(lambda row: row[0] <= place and row[2] <= settled_before, oldest))
            if not old:
                return
            with self.transaction() as database:
                database.executemany("DELETE FROM decisions WHERE id = ?", [row[1:2] for row in old])
                database.execute("DELETE FROM outcomes WHERE place <= ?", old[-1][:1])
                database.execute(
                    """DELETE FROM offers
                       WHERE id < coalesce((SELECT offer FROM decisions ORDER BY id LIMIT 1), 1e18)"""
                )
                self._last_offer = b"", None
