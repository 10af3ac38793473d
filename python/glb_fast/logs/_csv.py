"""CSV files as Arrow batches of text, so that a column's type never depends on a sample of its rows."""

import csv
import io
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from glb_fast.logs._bytes import BadLines, compression_of, opened, warn
from glb_fast.schema import column_key

_SEPARATORS = ",;\t|"
_HEAD_SIZE, _HEAD_ROWS = 1 << 21, 50


class _Head(NamedTuple):
    """A file's first rows, as one separator would have them."""

    named: int  # how many of the expected columns the header has
    header: list[str]
    separator: str
    lines: int  # up to the end of the header
    has_title: bool
    first_row: list[str]


class CsvFile:
    """Its header is the first row that names the most of `expected`, by the separator that finds the most."""

    def __init__(
        self, path: Path, expected: Sequence[str], separator: str | None, skip_bad_lines: bool
    ) -> None:
        separator = "\t" if separator == "\\t" else separator
        if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n\0'):
            raise ValueError(f"the separator must be one character such as ; or \\t, got {separator!r}")
        self._path, self._skip_bad_lines = path, skip_bad_lines
        try:
            with opened(path) as file, io.TextIOWrapper(file, "utf-8-sig", newline="") as decoded:
                text = decoded.read(_HEAD_SIZE)
        except UnicodeDecodeError as error:
            raise ValueError(f"cannot read {path}: it is not utf-8 text, so save it as that") from error
        heads = [head for each in separator or _SEPARATORS if (head := _head(text, each, expected))]
        if not heads:
            raise ValueError(f"{path} is empty")
        self._head = head = max(heads, key=lambda head: (head.named, len(head.header)))
        if head.has_title:
            warn(
                f"the header is taken to be {head.separator.join(head.header)!r:.60}, and what is above "
                "it is skipped"
            )
        # A separator may end the header, or each row, or both.
        self._needed = 1 + max(place for place, name in enumerate(head.header) if name.strip())
        self.names = head.header[: self._needed]
        self._ends_in_a_role = column_key(self.names[-1]) in map(column_key, expected)
        self._width = max(self._needed, len(head.first_row) if self._fits(head.first_row) else 0)
        self._is_bare = not "".join(islice(io.StringIO(text, newline=""), head.lines, None)).strip()

    def batches(self) -> Iterator[pa.RecordBatch]:
        """The rows that are not blank."""
        bad_lines, rows = BadLines(self._path, self._skip_bad_lines, "row"), 0
        for batch, faults in [] if self._is_bare else self._parsed():
            kept = _is_filled(batch)
            for place, fault in sorted((faults | self._hidden_faults(batch)).items()):
                bad_lines.meet(rows + int(kept[:place].sum()) + 1, fault)
                kept[place], rows = False, rows + 1
            rows += int(kept.sum())
            yield (batch if kept.all() else batch.filter(kept)).select(range(self._needed))
        bad_lines.sum_up()

    def _parsed(self) -> Iterator[tuple[pa.RecordBatch, dict[int, str]]]:
        """Arrow hands rows of another width to `odd`. They go back in their places, some with a fault."""
        odd: deque[Any] = deque()

        def set_aside(row: Any) -> str:
            odd.append(row)
            return "skip"

        schema = pa.schema((str(place), pa.string()) for place in range(self._width))
        number = self._head.lines + 1  # of the next row, as Arrow counts
        with pa.input_stream(self._path.absolute(), compression_of(self._path)) as stream:
            reader = pyarrow.csv.open_csv(
                stream,
                pyarrow.csv.ReadOptions(
                    use_threads=False,  # or odd rows would have no numbers
                    block_size=max(1 << 20, self._width << 12),
                    skip_rows=self._head.lines,
                    column_names=schema.names,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self._head.separator,
                    newlines_in_values=True,
                    invalid_row_handler=set_aside,
                ),
                pyarrow.csv.ConvertOptions(column_types=schema),
            )
            for batch in chain(reader, [pa.RecordBatch.from_pylist([], schema)]):
                texts: dict[int, str] = {}
                while odd and odd[0].number - number <= batch.num_rows + len(texts):
                    row = odd.popleft()
                    texts[row.number - number] = row.text
                number += batch.num_rows + len(texts)
                yield self._with_rows(batch, texts) if texts else (batch, {})

    def _with_rows(
        self, batch: pa.RecordBatch, texts: dict[int, str]
    ) -> tuple[pa.RecordBatch, dict[int, str]]:
        rows, faults = [], {}
        for place, text in texts.items():
            cells = next(_rows(text, self._head.separator), (0, []))[1]
            if not self._fits(cells) and text.strip(f" \t{self._head.separator}"):
                faults[place] = f"this row does not have the {self._needed} cells of the header: {text[:100]}"
            rows.append(dict(zip(batch.schema.names, chain(cells, [""] * self._width), strict=False)))
        added = np.arange(len(texts))
        order = np.insert(np.arange(batch.num_rows), np.array(list(texts)) - added, batch.num_rows + added)
        table = pa.Table.from_batches([batch, pa.RecordBatch.from_pylist(rows, batch.schema)])
        return table.take(order).combine_chunks().to_batches()[0], faults

    def _fits(self, cells: list[str]) -> bool:
        return len(cells) >= self._needed and not any(cells[self._needed :])

    def _hidden_faults(self, batch: pa.RecordBatch) -> dict[int, str]:
        """Faults of rows that have the right width."""
        faults = {}
        for column in batch.columns[self._needed :]:
            for place in np.flatnonzero(pc.not_equal(column, "")).tolist():
                faults[place] = f"this row does not have the {self._needed} cells of the header"
        last = batch.column(self._needed - 1)
        if self._skip_bad_lines and self._ends_in_a_role:
            for place in np.flatnonzero(np.asarray(pc.equal(last, "")) & _is_filled(batch)).tolist():
                faults[place] = f"this row ends before its {self.names[-1]!r}"
        for place, column in enumerate(batch.columns[: self._needed]):
            texts = column.buffers()[2]
            if texts is not None and b"\n" in texts.to_pybytes():  # far quicker than a search of each cell
                for cell in column.filter(pc.match_substring(column, "\n")).to_pylist():
                    self._refuse_swallowed_rows(cell, is_last=place == self._needed - 1)
        return faults

    def _refuse_swallowed_rows(self, cell: str, is_last: bool) -> None:
        """A stray quote draws the rows below into its cell, and the row that is left may look whole."""
        separators = cell.count(self._head.separator)
        breaks = cell.rstrip().count("\n")
        in_rows = (self._needed - 1) * breaks
        could_be_prose = self._head.separator == "," and separators < 4
        if in_rows > 0 and (
            separators >= in_rows if is_last else separators == in_rows and not could_be_prose
        ):
            raise ValueError(f"{self._path}: a row opens a quote and never closes it, before {cell!r:.100}")


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Those that are not blank, each with the number of its last line."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    with suppress(csv.Error):  # a cell of over 128 KiB, as from the wrong separator
        yield from ((reader.line_num, row) for row in reader if any(map(str.strip, row)))


def _head(text: str, separator: str, expected: Sequence[str]) -> _Head | None:
    rows, keys = list(islice(_rows(text, separator), _HEAD_ROWS)), set(map(column_key, expected))
    if not rows:
        return None
    named = [len(keys.intersection(map(column_key, row))) for _, row in rows]
    place = named.index(max(named))
    (lines, header), (_, first_row), *_ = *rows[place:], (0, [])
    return _Head(named[place], header, separator, lines, place > 0, first_row)


def _is_filled(batch: pa.RecordBatch) -> np.ndarray:
    filled = np.zeros(batch.num_rows, bool)
    for column in batch.columns:
        filled |= np.asarray(pc.not_equal(pc.utf8_trim_whitespace(column), ""))
        if filled.all():
            break
    return filled
