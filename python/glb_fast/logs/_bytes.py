"""Opening a user's file, and saying why it cannot be read."""

import codecs
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from glb_fast.schema import TableWarning

LONGEST_LINE = 1 << 24
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_ARCHIVES = (".zip", ".xz", ".7z", ".tar", ".xlsx", ".xls")
_BUFFER_BYTES = 1 << 16

Example = tuple[int, int, Any]  # the number of its first line, its size in bytes, and what it holds


def require_file(path: Path) -> None:
    if not path.is_file():
        raise OSError(f"{path} is not a regular file" if path.exists() else f"{path}: no such file")
    if path.suffix.lower() in _ARCHIVES:
        raise ValueError(
            f"cannot read {path}: unpack it or export it as CSV, which may end in {', '.join(COMPRESSIONS)}"
        )


def compression_of(path: Path) -> str | None:
    return COMPRESSIONS.get(path.suffix.lower())


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb", buffering=_BUFFER_BYTES) as file:
        if not (compression := compression_of(path)):
            yield file
            return
        import pyarrow as pa  # only now, since it takes a while to load

        try:
            yield io.BufferedReader(pa.input_stream(file, compression), _BUFFER_BYTES)
        except OSError as error:
            raise ValueError(
                f"cannot read {path}: its {compression} data are cut short or damaged ({error})"
            ) from error


def head_of(path: Path) -> bytes:
    with opened(path) as file:
        return file.read(_BUFFER_BYTES).removeprefix(codecs.BOM_UTF8)


def numbered_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    head = head_of(path)
    if b"\r" in head.rstrip() and b"\n" not in head:
        raise ValueError(f"the lines of {path} end in a carriage return alone: save it with line feeds")
    with opened(path) as file:
        for number, line in enumerate(iter(partial(file.readline, LONGEST_LINE), b""), start=1):
            if len(line) == LONGEST_LINE:
                raise ValueError(f"{path}, line {number:,}: a line must be under {LONGEST_LINE >> 20} MiB")
            yield number, line.removeprefix(codecs.BOM_UTF8)


def filled_lines(path: Path) -> Iterator[Example]:
    return ((number, len(line), line) for number, line in numbered_lines(path) if line and not line.isspace())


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
