"""Locks that belong to an open file, and not to the process.

SQLite's own are the process's: closing any descriptor of the file drops them, as `shutil.copy` does. The next
program to query the journal would then take itself for its last user, and delete the log under the loop.
"""

import fcntl
import struct
import sys
from typing import NamedTuple


class Span(NamedTuple):
    start: int
    length: int


# Where SQLite's connections say that they are there, in the database and in the index of its log.
DATABASE_IN_USE = Span(0x4000_0002, 510)
INDEX_IN_USE = Span(128, 1)
# Ours, just past SQLite's.
WRITER = Span(0x4000_0200, 1)


def hold(descriptor: int, span: Span) -> None:
    """Raises BlockingIOError if another has it. The system frees it if we are killed."""
    _set(descriptor, fcntl.F_WRLCK, span)


def share(descriptor: int, span: Span) -> None:
    _set(descriptor, fcntl.F_RDLCK, span)


def release(descriptor: int, span: Span) -> None:
    _set(descriptor, fcntl.F_UNLCK, span)


def _set(descriptor: int, kind: int, span: Span) -> None:
    if sys.platform == "darwin":
        fcntl.fcntl(descriptor, 90, struct.pack("qqihh", *span, 0, kind, 0))  # 90 is its F_OFD_SETLK
    else:
        fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", kind, 0, *span, 0))
