"""Opening a user's file, and saying why it cannot be read."""

import codecs
import gzip
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from glb_fast.schema import TableWarning

LONGEST_LINE = 1 << 24
PARQUET, JSON_LINES = (".parquet", ".pq"), (".jsonl", ".ndjson", ".json")


def require_file(path: Path) -> None:
    if not path.is_file():
        raise OSError(f"{path} is not a regular file" if path.exists() else f"{path}: no such file")


def is_zipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def format_of(path: Path) -> str:
    """The suffix, before any `.gz`."""
    return (path.with_suffix("") if is_zipped(path) else path).suffix.lower()


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        with gzip.open(path) if is_zipped(path) else path.open("rb", buffering=1 << 16) as file:
            yield file  # type: ignore[misc]
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"cannot read {path}: its gzip data are cut short or damaged ({error})") from error


def numbered_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    with opened(path) as file:
        for number, line in enumerate(iter(partial(file.readline, LONGEST_LINE), b""), start=1):
            if len(line) == LONGEST_LINE:
                raise ValueError(f"{path}, line {number:,}: a line must be under {LONGEST_LINE >> 20} MiB")
            yield number, line.removeprefix(codecs.BOM_UTF8)


def filled_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    return (numbered for numbered in numbered_lines(path) if numbered[1].lstrip())


class BadLines:
    """Refuses the first, or on request counts them all."""

    def __init__(self, path: Path, skip: bool, unit: str = "line") -> None:
        self._path, self._skip, self._unit = path, skip, unit
        self._count, self._first = 0, ""

    def meet(self, number: int, cause: object) -> None:
        place = f"{self._unit} {number:,}: {cause}"
        if not self._skip:
            raise ValueError(f"{self._path}, {place} (--skip-bad-lines passes over such {self._unit}s)")
        self._count, self._first = self._count + 1, self._first or place

    def sum_up(self) -> None:
        if self._count:
            lines = f"{self._count:,} bad {self._unit}{'s' * (self._count > 1)}"
            warn(f"skipped {lines} of {self._path}. The first is {self._first}")


def warn(message: str) -> None:
    warnings.warn(message, TableWarning, stacklevel=2)
