"""A journal of version 1 kept its snapshot in a folder beside it, no options, and its times by the clock."""

import fcntl
import json
import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from glb_fast.journal._format import Checkpoint, Times


def snapshot_path(path: Path, database: sqlite3.Connection) -> Path:
    (name,) = database.execute("SELECT name FROM checkpoint").fetchone()
    return Path(f"{path}-checkpoints", Path(name).name)


def read_checkpoint(path: Path, database: sqlite3.Connection) -> Checkpoint:
    snapshot = snapshot_path(path, database)
    if not snapshot.exists():
        raise OSError(f"{snapshot} is missing: a journal of version 1 must be moved with that folder")
    folder = os.open(snapshot.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)  # as its writers did
    except BlockingIOError:
        raise OSError(f"{path} is in use by another loop, and a journal has one writer") from None
    finally:
        os.close(folder)
    place, learner = database.execute("SELECT place, learner FROM checkpoint").fetchone()
    return Checkpoint(snapshot.read_bytes(), place, json.loads(learner))


def last_times(database: sqlite3.Connection, now: float, window: float) -> Times:
    """It ran when it last settled, and when it made its oldest open decision."""
    settled = database.execute("SELECT settled FROM outcomes ORDER BY place DESC LIMIT 1").fetchall()
    made = database.execute(
        "SELECT deadline - ? FROM windows ORDER BY deadline LIMIT 1", (window,)
    ).fetchall()
    ran = min(now, max((moment for (moment,) in settled + made), default=now))
    return Times(ran, now, now)


def oldest_age(database: sqlite3.Connection, now: float) -> float:
    (settled,) = database.execute("SELECT min(settled) FROM outcomes").fetchone()
    return 0 if settled is None else max(0, now - settled)


def prepare_tables(database: sqlite3.Connection, now: float) -> None:
    """Leaves the tables of decisions as the next version has them, and no others."""
    database.execute("DROP TABLE checkpoint")
    for column in "made REAL", "time REAL", "version INTEGER", "void INTEGER":
        database.execute(f"ALTER TABLE decisions ADD COLUMN {column}")
    database.execute("UPDATE outcomes SET settled = ?1 WHERE settled > ?1", (now,))


def remove_snapshot(snapshot: Path) -> None:
    """And its folder, unless that holds something else."""
    with suppress(OSError):
        snapshot.unlink()
        snapshot.parent.rmdir()
