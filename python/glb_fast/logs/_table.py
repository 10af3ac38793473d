"""The one reader of users' tables: CSV, Parquet and flat JSON lines, streamed through Arrow."""

import sys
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
from glb_fast.logs._bytes import Example, compression_of
from glb_fast.logs._csv import CsvFile
from glb_fast.logs._files import files_in, format_of, partitions_of
from glb_fast.logs._json import first_objects
from glb_fast.logs._source import Options
from glb_fast.schema._cells import NUMBER, WORDS, Cells, Frame, Names, as_text, column_key
from glb_fast.schema._schema import PANDAS_INDEX

_BATCH_ROWS = 16_384
_BATCH_CELLS = 500_000
_REQUESTS_BYTES = 1 << 20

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
            if pa.types.is_floating(self._values.type):  # which would spell a long id as 4.0012345678e+10
                is_whole = (np.abs(self.numbers) < 2**63) & (self.numbers == self.numbers.round())
                wholes = pa.array(np.where(is_whole, self.numbers, 0).astype(np.int64))
                texts = pc.if_else(is_whole, wholes.cast(pa.string()), texts)
        else:
            texts = pa.array(map(as_text, self._values.to_pylist()), pa.string())
        return (texts.fill_null("") if texts.null_count else texts).dictionary_encode()


class Table:
    """One or more files with the same columns. The first has them in their order.

    `expected` are columns by which to know a CSV file's header. `keys` are those of JSON lines.
    """

    def __init__(
        self,
        path: Path,
        expected: Sequence[str] = (),
        keys: list[str] | None = None,
        files: list[Path] | None = None,
        **options: Unpack[Options],
    ) -> None:
        self.path = path
        self._rows = options.get("rows")
        self._decimal_comma = options.get("decimal_comma", False)
        self._files = [_File(file, path, expected, keys, options) for file in files or files_in(path)]
        self.names = self._files[0].names

    @property
    def index(self) -> list[str]:
        """The columns that were a data frame's index."""
        return self._files[0].index

    def feature_columns(
        self,
        roles: Sequence[str],
        ignore: Sequence[str],
        categorical: Sequence[str],
        other: "Table | None" = None,
    ) -> tuple[list[str], list[str]]:
        """Those that are left, and those of them that are categorical. A name must be here, or in `other`."""
        for pattern in [*ignore, *categorical]:
            if not any(each.names.matching([pattern]) for each in [*self._files, other] if each):
                self.names.find(pattern)
        for file in self._files[1:]:
            for name in file.names.all:
                if not self.names.get(name) and name not in file.names.matching(ignore):
                    raise ValueError(
                        f"{file.path} has a column {name!r} that {self._files[0].path} lacks: leave it out "
                        "with --ignore, or give only the files that have it"
                    )
        left_out = {*roles, *self.names.matching(ignore)}
        features = [name for name in self.names.all if name not in left_out]
        return features, [name for name in self.names.matching(categorical) if name not in left_out]

    def frames(
        self, columns: Iterable[str] | None = None, rows: int | None = None, slot: str | None = None
    ) -> Iterator[Frame]:
        """These columns, or all.

        Rows count from 1, below a file's header. No frame cuts a slate by `slot`.
        """
        names = list(map(self.names.find, self.names.all if columns is None else columns))
        left = rows or self._rows or sys.maxsize
        is_empty = True
        for file in self._files:
            done = 0
            with _reading(file.path):
                for batch in file.whole_slates(slot) if slot else file.batches():
                    if size := min(batch.num_rows, left):
                        cells = {
                            name: ArrowCells(file.column(batch, name)[:size], self._decimal_comma)
                            for name in names
                        }
                        yield Frame(cells, size, str(file.path), done + 1)
                        is_empty = False
                    done += size
                    if (left := left - size) == 0:
                        return
        if is_empty:
            raise ValueError(f"{self.path} has no rows below its header")


class _File:
    def __init__(
        self, path: Path, log: Path, expected: Sequence[str], keys: list[str] | None, options: Options
    ) -> None:
        self.path = path
        self.batches: Batches
        self.index: list[str] = []  # the columns that were a data frame's index
        skip_bad_lines = options.get("skip_bad_lines", False)
        kind = format_of(path)
        with _reading(path):
            if kind == "Parquet":
                header, self.index, self.batches = _parquet(path)
            elif kind == "JSON lines":
                header, self.batches = _json_lines(path, options.get("rows"), skip_bad_lines, keys)
            elif kind == "CSV":
                file = CsvFile(path, expected, options.get("separator"), skip_bad_lines)
                header = file.names
                self.batches = file.batches
            else:
                raise ValueError(f"{path} must be a table, and is {kind}")
        # A column with no name is a row index.
        self._places = {name.strip(): place for place, name in enumerate(header) if name.strip()}
        in_order = sorted(filter(None, map(column_key, header)))
        if twice := [name for name, after in pairwise(in_order) if name == after]:
            raise ValueError(f"{path} has two columns named {twice[0]!r}")
        self._partitions = partitions_of(path, log)
        self.names = Names(self._places | self._partitions, str(path))

    def column(self, batch: pa.RecordBatch, name: str) -> pa.Array:
        name = self.names.find(name)
        if name in self._places:
            return batch.column(self._places[name])
        return pa.repeat(self._partitions[name], batch.num_rows)

    def whole_slates(self, slot: str) -> Iterator[pa.RecordBatch]:
        """The last slate of a batch waits for the next. One starts wherever the slot does not rise."""
        waiting: list[pa.RecordBatch] = []
        for batch in self.batches():
            if not batch.num_rows:
                continue
            (batch,) = pa.Table.from_batches([*waiting, batch]).combine_chunks().to_batches()
            slots = ArrowCells(self.column(batch, slot)).numbers
            last = int(np.flatnonzero(~(np.diff(slots, prepend=np.inf) > 0))[-1])
            waiting = [batch[last:]]
            yield batch[:last]
        yield from waiting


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
        elif compression_of(path) and isinstance(error, OSError):
            cause = f"its {compression_of(path)} data are cut short or damaged ({cause})"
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


def parquet_rows(path: Path) -> Iterator[Example]:
    with _parquet_file(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        size = 1 + sum(group.total_byte_size for group in groups) // max(file.metadata.num_rows, 1)
    batches = _parquet_batches(path, min(256, 1 + _REQUESTS_BYTES // size))
    rows = (_as_json(row, batch.schema) for batch in batches for row in batch.to_pylist())
    return ((number, size, row) for number, row in enumerate(rows, start=1))


def _as_json(value: Any, kind: Any) -> Any:
    """Arrow gives a map as a list of pairs, and a decimal as a Decimal."""
    if value is None:
        return None
    if isinstance(kind, pa.Schema | pa.StructType):
        return {field.name: _as_json(value[field.name], field.type) for field in kind}
    if pa.types.is_map(kind):
        return {str(key): _as_json(item, kind.item_type) for key, item in value}
    if isinstance(value, list) and not pa.types.is_primitive(kind.value_type):
        return [_as_json(item, kind.value_type) for item in value]
    return float(value) if pa.types.is_decimal(kind) else value


def _parquet(path: Path) -> tuple[list[str], list[str], Batches]:
    with _parquet_file(path) as file:
        schema = file.schema_arrow
    header = ["" if name.startswith(PANDAS_INDEX) else name for name in schema.names]
    index = [name for name in (schema.pandas_metadata or {}).get("index_columns", []) if name in header]
    return header, index, lambda: _parquet_batches(path)


def _json_lines(
    path: Path, rows: int | None, skip_bad_lines: bool, keys: list[str] | None
) -> tuple[list[str], Batches]:
    """The columns are every key that any line has."""
    header = keys or list({key: None for line in first_objects(path, rows, skip_bad_lines) for key in line})
    if not header:
        raise ValueError(f"{path} is empty")

    def batches() -> Iterator[pa.RecordBatch]:
        stream = first_objects(path, rows, skip_bad_lines)
        while lines := list(islice(stream, min(_BATCH_ROWS, 1 + _BATCH_CELLS // len(header)))):
            columns = {key: [""] * len(lines) for key in header}
            for row, line in enumerate(lines):
                for key in line.keys() & columns.keys():
                    columns[key][row] = as_text(line[key])
            yield pa.record_batch(list(columns.values()), header)

    return header, batches
