"""What a journal holds. A decision has a row in `windows` until it is settled, and then in `outcomes`."""

import sqlite3
from pathlib import Path
from typing import Any, NamedTuple

VERSION = 2
_APPLICATION_ID = int.from_bytes(b"GLBJ")
_OLDEST_SQLITE = (3, 22, 0)  # the first to read a write-ahead log without write access

DECISION_TABLES = (
    # The actions of one or more consecutive decisions, as JSON.
    "CREATE TABLE offers (id INTEGER PRIMARY KEY, actions BLOB NOT NULL)",
    # `choice` is a Choice as JSON, and `reply` what the server answered. `deadline` and `made` are uptimes.
    """CREATE TABLE decisions (id INTEGER PRIMARY KEY, event TEXT NOT NULL UNIQUE, deadline REAL NOT NULL,
                               offer INTEGER NOT NULL, choice TEXT NOT NULL, reply BLOB, made REAL)""",
    # `rewards` is a JSON list that starts as each slot's default. `rewarded` lists the slots that had one.
    """CREATE TABLE windows (deadline REAL, decision INTEGER, active INTEGER NOT NULL, rewards TEXT NOT NULL,
                             rewarded TEXT NOT NULL, PRIMARY KEY (deadline, decision)) WITHOUT ROWID""",
    # In the order of learning. `settled` is an age. An event that was never activated has no rewards.
    """CREATE TABLE outcomes (place INTEGER PRIMARY KEY AUTOINCREMENT, decision INTEGER NOT NULL,
                              settled REAL NOT NULL, rewards TEXT)""",
)
STATE_TABLES = (
    # Snapshots, cut up so that each part is a short transaction.
    "CREATE TABLE parts (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL)",
    # One row: the snapshot that has learned every outcome up to `place`, and what a reader should know of it.
    """CREATE TABLE checkpoint (first_part INTEGER NOT NULL, last_part INTEGER NOT NULL,
                                place INTEGER NOT NULL, learner TEXT NOT NULL)""",
    # One row: the loop's options as JSON, and the Times at which it was last known to run.
    "CREATE TABLE loop (options TEXT NOT NULL, uptime REAL NOT NULL, age REAL NOT NULL, clock REAL NOT NULL)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)


class Times(NamedTuple):
    """One moment, in seconds. All start from the clock, and never go back."""

    uptime: float  # which stands still while rewards cannot be taken, and times the windows
    age: float  # which goes on, and times the retention
    clock: float  # the latest that it has shown, so that a run under too early a date ages nothing


class Choice(NamedTuple):
    """What was decided. All but the context have an entry for each slot."""

    context: Any
    played: list[Any]
    rows: list[int]
    probabilities: list[float]
    excluded: list[list[int]]
    slot_names: list[str] | None


class Entry(NamedTuple):
    """A new decision. Its actions, its Choice and its default rewards are JSON."""

    actions: bytes
    event: str
    choice: str
    reply: bytes | None
    made: float
    deadline: float
    default_rewards: str
    active: bool


class Window(NamedTuple):
    key: tuple[float, int]  # its deadline and its decision
    choice: Choice
    rewards: list[float]
    rewarded: list[int]


class Outcome(NamedTuple):
    place: int
    choice: Choice
    rewards: list[float] | None
    actions: list[Any] | None  # if they were asked for
    size: int  # in bytes, with its actions unless the one before has the same


class Checkpoint(NamedTuple):
    snapshot: bytes
    place: int
    learner: dict[str, Any]


def header_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(100)


def is_journal(path: Path) -> bool:
    """Whether it is an SQLite file, since we read no other kind."""
    return header_of(path).startswith(b"SQLite format 3\0")


def connect(path: Path, query: str) -> sqlite3.Connection:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise OSError(f"a journal needs SQLite 3.22 or later, and this Python has {sqlite3.sqlite_version}")
    address = f"{path.absolute().as_uri()}?{query}"
    return sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)


def version_of(path: Path, database: sqlite3.Connection) -> int:
    """0 for an empty file."""
    if not database.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall():
        return 0
    kind, version = database.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
    if kind != _APPLICATION_ID:
        raise ValueError(f"{path} is not a glb_fast journal")
    if version > VERSION:
        raise ValueError(f"{path} is a journal of version {version}, from a newer glb_fast")
    return int(version)


def plain_error(path: Path, error: sqlite3.Error) -> Exception:
    if isinstance(error, sqlite3.ProgrammingError):
        return ValueError(f"the loop on {path} is closed")
    if isinstance(error, sqlite3.OperationalError):
        return OSError(f"cannot use {path}: {error}")
    return ValueError(f"{path} is not a glb_fast journal, or is damaged: {error}")
