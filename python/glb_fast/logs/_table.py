"""The one reader of users' tables: CSV, Parquet and flat JSON lines, streamed through Arrow."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from glb_fast._cells import NUMBER, WORDS, Cells, Frame, Names, as_text, column_key
from glb_fast._encoding import PANDAS_INDEX
from glb_fast._types import Array
from glb_fast.logs._bytes import JSON_LINES, PARQUET, BadLines, format_of, require_file
from glb_fast.logs._csv import CsvFile
from glb_fast.logs._json import objects

_BATCH_ROWS, _BATCH_CELLS = 16_384, 100_000

Batches = Callable[[], Iterable[pa.RecordBatch]]


class ArrowCells(Cells):
    """Each different cell is interpreted once, by the rules of `as_number`."""

    def __init__(self, values: pa.Array, decimal_comma: bool = False) -> None:
        self._values = values.dictionary_decode() if pa.types.is_dictionary(values.type) else values
        self._decimal_comma, self.nested = decimal_comma, pa.types.is_nested(self._values.type)

    @cached_property
    def numbers(self) -> Array:
        if pa.types.is_floating(self._values.type) or pa.types.is_integer(self._values.type):
            return self._values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return self.distinct_numbers[self.codes]

    @cached_property
    def coded(self) -> tuple[list[str], NDArray[np.integer]]:
        return self.distinct.to_pylist(), self.codes

    @property
    def is_boolean(self) -> bool:
        return len(self.distinct) < 20 and all(cell.strip().lower() in WORDS for cell in self.coded[0])

    @property
    def distinct(self) -> pa.Array:
        return self._dictionary.dictionary

    @cached_property
    def codes(self) -> NDArray[np.intp]:
        return self._dictionary.indices.to_numpy().astype(np.intp)

    @cached_property
    def distinct_numbers(self) -> Array:
        texts = self.distinct
        if self._decimal_comma and self._values.type in (pa.string(), pa.large_string()):
            texts = pc.replace_substring(pc.replace_substring(texts, ".", "_"), ",", ".")
        with suppress(pa.ArrowInvalid):
            texts[:4].cast(pa.float64())  # so that a column of text fails early
            return texts.cast(pa.float64()).to_numpy()
        texts = pc.utf8_lower(pc.utf8_trim_whitespace(texts))
        numbers = pc.if_else(pc.match_substring_regex(texts, f"^{NUMBER}$"), texts, "inf").cast(pa.float64())
        words = pa.array(WORDS.values()).take(pc.index_in(texts, pa.array(WORDS)))
        return pc.coalesce(words, numbers).to_numpy()

    def part(self, rows: slice) -> "ArrowCells":
        return ArrowCells(self._values[rows], self._decimal_comma)

    @cached_property
    def _dictionary(self) -> pa.DictionaryArray:
        plain = not self.nested and not isinstance(self._values.type, pa.BaseExtensionType)
        if plain and not pa.types.is_binary(self._values.type):
            texts = self._values.cast(pa.string())
        else:
            texts = pa.array(map(as_text, self._values.to_pylist()), pa.string())
        return (texts.fill_null("") if texts.null_count else texts).dictionary_encode()


class Table:
    """A file's first `rows` rows, or all. `expected` are columns by which to know a CSV file's header."""

    def __init__(
        self,
        path: Path,
        expected: Sequence[str] = (),
        *,
        rows: int | None = None,
        separator: str | None = None,
        decimal_comma: bool = False,
        skip_bad_lines: bool = False,
    ) -> None:
        require_file(path)
        self.path, self._rows, self._decimal_comma = path, rows, decimal_comma
        self._batches: Batches
        with _reading(self.path):
            if format_of(path) in PARQUET:
                header, self._batches = _parquet(path)
            elif format_of(path) in JSON_LINES:
                header, self._batches = _json_lines(path, rows, skip_bad_lines)
            else:
                file = CsvFile(path, expected, separator, skip_bad_lines)
                header, self._batches = file.names, file.batches
        # A column with no name is a row index.
        self._places = {name.strip(): place for place, name in enumerate(header) if name.strip()}
        keys = sorted(filter(None, map(column_key, header)))
        if twice := [key for key, after in pairwise(keys) if key == after]:
            raise ValueError(f"{path} has two columns named {twice[0]!r}")
        self.names = Names(self._places, str(path))

    def frames(self, columns: Iterable[str] | None = None) -> Iterator[Frame]:
        """These columns, or all. Rows count from 1, below the header."""
        places = {
            name: self._places[name]
            for name in map(self.names.find, self._places if columns is None else columns)
        }
        done = 0
        with _reading(self.path):
            for batch in self._batches():
                batch = batch if self._rows is None else batch.slice(0, self._rows - done)
                if batch.num_rows:
                    cells = {
                        name: ArrowCells(batch.column(place), self._decimal_comma)
                        for name, place in places.items()
                    }
                    yield Frame(cells, batch.num_rows, str(self.path), done + 1)
                if (done := done + batch.num_rows) == self._rows:
                    break
        if done == 0:
            raise ValueError(f"{self.path} has no rows below its header")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0]
        if "straddl" in cause:
            cause = "a row is over 1 MiB long, or opens a quote and never closes it"
        elif "invalid UTF8" in cause:
            cause = "it is not utf-8 text, so save it as that"
        elif "compressed stream" in cause or "zlib" in cause:
            cause = f"its gzip data are cut short or damaged ({cause})"
        raise ValueError(f"cannot read {path}: {cause:.300}") from error


@contextmanager
def _parquet_file(path: Path) -> Iterator[Any]:
    import pyarrow.parquet

    with _reading(path), pa.OSFile(str(path.absolute())) as file:
        yield pyarrow.parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)


def _parquet_batches(path: Path, rows: int = _BATCH_ROWS) -> Iterator[pa.RecordBatch]:
    with _parquet_file(path) as file:
        yield from file.iter_batches(rows, use_threads=False)


def nested_columns(path: Path) -> set[str]:
    with _parquet_file(path) as file:
        return {column.name for column in file.schema_arrow if pa.types.is_nested(column.type)}


def parquet_rows(path: Path) -> Iterator[dict[str, Any]]:
    return (row for batch in _parquet_batches(path, 256) for row in batch.to_pylist())


def _parquet(path: Path) -> tuple[list[str], Batches]:
    with _parquet_file(path) as file:
        header = ["" if name.startswith(PANDAS_INDEX) else name for name in file.schema_arrow.names]
    return header, lambda: _parquet_batches(path)


def _json_lines(path: Path, rows: int | None, skip_bad_lines: bool) -> tuple[list[str], Batches]:
    """The columns are every key that any line has."""

    def lines() -> Iterator[dict[str, Any]]:
        bad_lines = BadLines(path, skip_bad_lines)
        yield from (line for _, line in islice(objects(path, bad_lines), rows))
        bad_lines.sum_up()

    def batches() -> Iterator[pa.RecordBatch]:
        stream = lines()
        while some := list(islice(stream, 1 + _BATCH_CELLS // len(header))):
            yield pa.record_batch([[as_text(line.get(key)) for line in some] for key in header], header)

    if not (header := list({key: None for line in lines() for key in line})):
        raise ValueError(f"{path} is empty")
    return header, batches
