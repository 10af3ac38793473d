"""A whole copy of a journal, which may be in use."""

import glob
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from glb_fast.journal._format import VERSION, connect, version_of
from glb_fast.journal._reader import connected


def back_up(path: Path, copy: Path) -> None:
    """`copy` holds what it held before, or else the whole journal."""
    if copy.exists() and (copy.samefile(path) or Path(f"{copy}-wal").exists()):
        raise ValueError(f"{copy} is a journal in use: give the backup another name")
    if copy.is_dir() or not copy.parent.is_dir():
        raise OSError(f"cannot save to {copy}: it must name a file in a folder that exists")
    with tempfile.TemporaryDirectory(dir=copy.parent, prefix=f".{path.name}.backup-") as folder:
        draft = Path(folder, copy.name)
        draft.touch(0o600)
        with connected(path) as source, closing(connect(draft, "mode=rw")) as target:
            if version_of(path, source) != VERSION:
                raise ValueError(f"{path} is empty, or of an earlier version: start its loop once")
            source.backup(target)
            _stop(target)
        _flush(draft)
        draft.replace(copy)
    _flush(copy.parent)


def remove_drafts(path: Path) -> None:
    """Those that a killed backup left beside the journal, where they would outlive its retention."""
    for folder in path.parent.glob(f".{glob.escape(path.name)}.backup-*"):
        shutil.rmtree(folder, ignore_errors=True)


def _stop(database: sqlite3.Connection) -> None:
    database.execute("PRAGMA journal_mode = DELETE")
    database.execute("UPDATE loop SET address = NULL")


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
