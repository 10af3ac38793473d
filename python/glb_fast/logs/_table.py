"""The one reader of users' tables: CSV, Parquet and flat JSON lines, streamed through Arrow."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from glb_fast._types import Array
from glb_fast.logs._bytes import JSON_LINES, PARQUET, format_of, require_file
from glb_fast.logs._csv import CsvFile
from glb_fast.logs._json import first_objects
from glb_fast.logs._source import Options
from glb_fast.schema._cells import NUMBER, WORDS, Cells, Frame, Names, as_text, column_key
from glb_fast.schema._schema import PANDAS_INDEX

_BATCH_ROWS = 16_384
_BATCH_CELLS = 100_000

Batches = Callable[[], Iterable[pa.RecordBatch]]


class ArrowCells(Cells):
    """Each different cell is interpreted once, by the rules of `as_number`."""

    def __init__(self, values: pa.Array, decimal_comma: bool = False) -> None:
        self._values = values.dictionary_decode() if pa.types.is_dictionary(values.type) else values
        self._decimal_comma = decimal_comma
        self.nested = pa.types.is_nested(self._values.type)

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
    """`expected` are columns by which to know a CSV file's header. `keys` are those of JSON lines."""

    def __init__(
        self,
        path: Path,
        expected: Sequence[str] = (),
        keys: list[str] | None = None,
        **options: Unpack[Options],
    ) -> None:
        require_file(path)
        self.path = path
        self._rows = options.get("rows")
        self._decimal_comma = options.get("decimal_comma", False)
        skip_bad_lines = options.get("skip_bad_lines", False)
        self._batches: Batches
        with _reading(self.path):
            if format_of(path) in PARQUET:
                header, self._batches = _parquet(path)
            elif format_of(path) in JSON_LINES:
                header, self._batches = _json_lines(path, self._rows, skip_bad_lines, keys)
            else:
                file = CsvFile(path, expected, options.get("separator"), skip_bad_lines)
                header = file.names
                self._batches = file.batches
        # A column with no name is a row index.
        self._places = {name.strip(): place for place, name in enumerate(header) if name.strip()}
        in_order = sorted(filter(None, map(column_key, header)))
        if twice := [name for name, after in pairwise(in_order) if name == after]:
            raise ValueError(f"{path} has two columns named {twice[0]!r}")
        self.names = Names(self._places, str(path))

    def feature_columns(
        self,
        roles: Sequence[str],
        ignore: Sequence[str],
        categorical: Sequence[str],
        other: "Table | None" = None,
    ) -> tuple[list[str], list[str]]:
        """Those that are left, and those of them that are categorical. A name must be here, or in `other`."""
        for pattern in [*ignore, *categorical]:
            if not self.names.matching([pattern]) and not (other and other.names.matching([pattern])):
                self.names.find(pattern)
        left_out = {*roles, *self.names.matching(ignore)}
        features = [name for name in self.names.all if name not in left_out]
        return features, [name for name in self.names.matching(categorical) if name not in left_out]

    def frames(self, columns: Iterable[str] | None = None) -> Iterator[Frame]:
        """These columns, or all. Rows count from 1, below the header."""
        names = list(map(self.names.find, self._places if columns is None else columns))
        done = 0
        with _reading(self.path):
            for batch in self._batches():
                batch = batch if self._rows is None else batch.slice(0, self._rows - done)
                if batch.num_rows:
                    cells = {
                        name: ArrowCells(batch.column(self._places[name]), self._decimal_comma)
                        for name in names
                    }
                    yield Frame(cells, batch.num_rows, str(self.path), done + 1)
                done += batch.num_rows
                if done == self._rows:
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


def _json_lines(
    path: Path, rows: int | None, skip_bad_lines: bool, keys: list[str] | None
) -> tuple[list[str], Batches]:
    """The columns are every key that any line has."""
    header = keys or list({key: None for line in first_objects(path, rows, skip_bad_lines) for key in line})
    if not header:
        raise ValueError(f"{path} is empty")

    def batches() -> Iterator[pa.RecordBatch]:
        stream = first_objects(path, rows, skip_bad_lines)
        while lines := list(islice(stream, 1 + _BATCH_CELLS // len(header))):
            yield pa.record_batch([[as_text(line.get(key)) for line in lines] for key in header], header)

    return header, batches
