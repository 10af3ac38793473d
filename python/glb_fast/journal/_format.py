"""What a journal holds. A decision has a row in `windows` until it is settled, and then in `outcomes`."""

import json
import sqlite3
from pathlib import Path
from typing import Any, NamedTuple

VERSION = 2
_APPLICATION_ID = int.from_bytes(b"GLBJ")
_OLDEST_SQLITE = (3, 22, 0)  # the first to read a write-ahead log without write access

DECISION_TABLES = (
    # The actions of one or more consecutive decisions, as JSON: a list, or a `version` of the stored
    # catalogue with the ids `among` it.
    "CREATE TABLE offers (id INTEGER PRIMARY KEY, actions BLOB NOT NULL)",
    # `choice` is a Choice as JSON, and `reply` what the server answered. `deadline` and `made` are uptimes,
    # and `time` is the clock's. `version` is that of the stored catalogue then. A rollback sets `void`.
    """CREATE TABLE decisions (id INTEGER PRIMARY KEY, event TEXT NOT NULL UNIQUE, deadline REAL NOT NULL,
                               offer INTEGER NOT NULL, choice TEXT NOT NULL, reply BLOB, made REAL,
                               time REAL, version INTEGER, void INTEGER)""",
    # `rewards` is a JSON list that starts as each slot's default. `rewarded` lists the slots that had one.
    # `active` is -1 for a void decision.
    """CREATE TABLE windows (deadline REAL, decision INTEGER, active INTEGER NOT NULL, rewards TEXT NOT NULL,
                             rewarded TEXT NOT NULL, PRIMARY KEY (deadline, decision)) WITHOUT ROWID""",
    # In the order of learning. `settled` is an age. A void or inactive event has no rewards.
    """CREATE TABLE outcomes (place INTEGER PRIMARY KEY AUTOINCREMENT, decision INTEGER NOT NULL,
                              settled REAL NOT NULL, rewards TEXT)""",
)
STATE_TABLES = (
    # Snapshots, cut up so that each part is a short transaction.
    "CREATE TABLE parts (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL)",
    # Each row is a snapshot that has learned every outcome up to `place`, and what a reader should know of
    # it.
    """CREATE TABLE checkpoint (first_part INTEGER NOT NULL, last_part INTEGER NOT NULL,
                                place INTEGER NOT NULL, learner TEXT NOT NULL)""",
    # One row: the loop's options as JSON, the Times at which it was last known to run, the counts of all its
    # runs as JSON, and where it is served.
    """CREATE TABLE loop (options TEXT NOT NULL, uptime REAL NOT NULL, age REAL NOT NULL, clock REAL NOT NULL,
                          counts TEXT NOT NULL, address TEXT)""",
    # The stored catalogue. An item is in the versions from `since` to the one before `until`.
    """CREATE TABLE items (id TEXT NOT NULL, since INTEGER NOT NULL, until INTEGER, place INTEGER NOT NULL,
                           record TEXT NOT NULL, PRIMARY KEY (id, since)) WITHOUT ROWID""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)


class Times(NamedTuple):
    """One moment, in seconds. All start from the clock, and never go back."""

    uptime: float  # which stands still while rewards cannot be taken, and times the windows
    age: float  # which goes on, and times the retention
    clock: float  # the latest that it has shown, so that a run under too early a date ages nothing


class Knowledge(NamedTuple):
    """What a loop knew as it decided. serving.Explanation describes it."""

    group: str = "learner"
    share: float = 1.0
    draw: int = 0  # that settled the group, and is the same for a unit
    prediction: float | None = None
    runner_up: Any = None
    runner_up_prediction: float | None = None
    explored: bool | None = None
    checkpoint: int | None = None
    rounds: int | None = None
    values: list[float] | None = None
    costs: list[float] | None = None


class Choice(NamedTuple):
    """What was decided. All that are lists have an entry for each slot."""

    context: Any
    played: list[Any]
    rows: list[int]
    probabilities: list[float]
    excluded: list[list[int]]
    slot_names: list[str] | None
    knowledge: Knowledge = Knowledge()

    @staticmethod
    def from_json(text: str) -> "Choice":
        context, played, rows, probabilities, excluded, slot_names, *rest = json.loads(text)
        return Choice(
            context, played, rows, probabilities, excluded, slot_names, Knowledge(*(rest[0] if rest else ()))
        )


class Entry(NamedTuple):
    """A new decision. Its actions, its Choice and its default rewards are JSON."""

    actions: bytes
    event: str
    choice: str
    reply: bytes | None
    made: float
    time: float
    version: int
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
    decision: int
    event: str
    time: float | None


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
