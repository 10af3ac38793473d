"""A journal's file in the hands of its one writer: its locks, its transactions and its write-ahead log.

There is one connection, and it does one thing at a time. SQLite before 3.51.3 can corrupt a file if one
connection commits while another copies the log into it.
"""

import logging
import os
import sqlite3
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from glb_fast.journal import _locks
from glb_fast.journal._format import connect, plain_error, version_of

_PRIVATE = 0o600  # SQLite gives the log and its index the mode of the file
_LOG_PAGES = 8000  # after which a commit copies the log into the file
_LONGEST_LOG = 48 << 20  # bytes. It passes this only while some other program keeps reading
_SYNC_EVERY = 0.1  # seconds
_PATIENCE = 5000  # milliseconds, for a file that another program has locked

_logger = logging.getLogger("glb_fast")


class InUse(OSError):
    """Another loop has the journal."""


class File:
    """Threads may share it. It is not changed before the first transaction."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.failure: OSError | None = None  # of a write, until its owner clears it
        self._log_path = Path(f"{path}-wal")
        self._lock = threading.RLock()
        self._descriptors: dict[Path, int] = {}
        self._synced_changes = 0
        self._synced_at = -_SYNC_EVERY
        self._has_erased = True  # for all we know of the last run
        self._refuse_a_stray_log()
        with ExitStack() as opened:
            descriptor = self._keep_open(opened, path, os.O_CREAT)
            try:
                _locks.hold(descriptor, _locks.WRITER)
            except BlockingIOError:
                raise InUse(f"{path} is in use by another loop, and a journal has one writer") from None
            opened.callback(_locks.release, descriptor, _locks.WRITER)  # which a forked child would keep
            try:
                self._database = opened.enter_context(closing(connect(path, "mode=rw")))
                self.version = version_of(path, self._database)
            except sqlite3.Error as error:
                raise plain_error(path, error) from error
            self._opened = opened.pop_all()

    def start_logging(self, durable: bool) -> None:
        """From now on a commit has reached the operating system, and if `durable` the disk."""
        with self.locked() as database:
            if database.execute("PRAGMA journal_mode = WAL").fetchone() != ("wal",):
                raise OSError(f"cannot use {self.path}: its file system has no write-ahead logs")
            database.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            database.execute(f"PRAGMA fullfsync = {int(durable)}")
            database.execute("PRAGMA secure_delete = ON")
            database.execute(f"PRAGMA wal_autocheckpoint = {_LOG_PAGES}")
            database.execute("SELECT 1 FROM sqlite_master").fetchall()  # which makes the log and its index
        self._keep_open(self._opened, self._log_path)
        _locks.share(self._keep_open(self._opened, Path(f"{self.path}-shm")), _locks.INDEX_IN_USE)
        _locks.share(self._descriptors[self.path], _locks.DATABASE_IN_USE)

    @contextmanager
    def locked(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                yield self._database
            except sqlite3.Error as error:
                raise plain_error(self.path, error) from error

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                with self._database as database:
                    database.execute("BEGIN IMMEDIATE")
                    yield database
            except sqlite3.Error as error:
                raise self._failed(error) from error

    def note_erasure(self) -> None:
        """What was deleted is still in the log, until `tidy` empties that."""
        self._has_erased = True

    def sync(self) -> None:
        """Put every commit on the disk. It takes no lock, so that no decision waits for that."""
        changes = self._database.total_changes
        os.fsync(self._descriptors[self._log_path])
        self._synced_changes = changes
        self._synced_at = time.monotonic()

    def tidy(self) -> None:
        """Sync, and empty the log if it is too long or holds what was deleted."""
        for path in self._descriptors:
            if not self._is_in_place(path):
                raise OSError(f"{path} was moved or deleted while in use: stop the loop, which then saves it")
        is_dirty = self._database.total_changes != self._synced_changes
        if is_dirty and time.monotonic() - self._synced_at >= _SYNC_EVERY:
            self.sync()
        if self._has_erased or self._log_path.stat().st_size > _LONGEST_LOG:
            self.empty_log()

    def empty_log(self) -> bool:
        """False if another program is reading from it, which is not waited for."""
        with self.locked() as database:
            database.execute("PRAGMA busy_timeout = 0")
            try:
                is_busy, _, _ = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            finally:
                database.execute(f"PRAGMA busy_timeout = {_PATIENCE}")
            self._has_erased = self._has_erased and bool(is_busy)
            return not is_busy

    def close(self) -> None:
        """A stopped journal is one plain file, which reads without write access."""
        with self._lock, self._opened:
            if self._log_path not in self._descriptors:
                return
            _locks.release(self._descriptors[self.path], _locks.DATABASE_IN_USE)
            is_whole = False
            with suppress(OSError):  # such as a full disk
                is_whole = self.empty_log()
            if not self._is_in_place(self.path):
                self._rescue(is_whole)
            elif is_whole:
                with suppress(sqlite3.OperationalError):  # beside another connection, the empty log stays
                    self._database.execute("PRAGMA journal_mode = DELETE")
            else:
                _logger.warning(
                    "%s has the last calls of %s: keep the two together", self._log_path, self.path
                )

    def _failed(self, error: sqlite3.Error) -> Exception:
        """Of a write."""
        plain = plain_error(self.path, error)
        if isinstance(plain, OSError):
            self.failure = plain
        return plain

    def _rescue(self, is_whole: bool) -> None:
        """Write it again, unless it was only moved, and has all that its log had."""
        copy = None
        if not is_whole or os.fstat(self._descriptors[self.path]).st_nlink == 0:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            descriptor, copy = tempfile.mkstemp(".rescued", f"{self.path.name}.", self.path.parent)
            os.close(descriptor)
            with self.locked() as database, closing(connect(Path(copy), "mode=rw")) as target:
                database.backup(target)
        for path in filter(self._is_in_place, self._descriptors):
            path.unlink()
        if copy:
            saved = copy if self.path.exists() else Path(copy).rename(self.path)
            _logger.warning("%s was moved or deleted while in use, and is saved as %s", self.path, saved)

    def _refuse_a_stray_log(self) -> None:
        """SQLite would delete it."""
        if self._log_path.exists() and not (self.path.exists() and self.path.stat().st_size):
            raise OSError(
                f"{self.path} is missing or empty, but {self._log_path} has its last calls: put the journal "
                "back, move the two together, or delete that one too"
            )

    def _keep_open(self, opened: ExitStack, path: Path, flags: int = 0) -> int:
        descriptor = os.open(path, os.O_RDWR | flags, _PRIVATE)
        opened.callback(os.close, descriptor)
        self._descriptors[path] = descriptor
        return descriptor

    def _is_in_place(self, path: Path) -> bool:
        return path.exists() and os.path.samestat(path.stat(), os.fstat(self._descriptors[path]))
