"""`glb-fast decide`: a saved learner's decision for each request in a file."""

import csv
import json
import secrets
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated, Any

from typer import Option

from glb_fast import ContextualBandit, RecordBandit
from glb_fast._cells import as_text, column_key
from glb_fast._encoding import Encoding, Rows, encoder_in
from glb_fast._types import Label
from glb_fast.cli import _table_options as options
from glb_fast.cli._console import progress
from glb_fast.cli._models import Model, fields_of, load_model, slices
from glb_fast.logs._bytes import BadLines, require_file
from glb_fast.logs._file import Options
from glb_fast.logs._json import request_in
from glb_fast.logs._open import has_requests, requests
from glb_fast.logs._round_log import Ignorer
from glb_fast.offline._log import as_action, name_of

Request = tuple[Any, list[Any] | None, list[str]]  # a context, its own actions if any, and the cells to keep


def decide(
    snapshot: options.Snapshot,
    file: options.File,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Copy this column to the output. Repeatable.")
    ] = None,
    actions: Annotated[
        Path | None, Option(metavar="TABLE", help="The items for a RecordBandit to choose from.")
    ] = None,
    separator: options.Separator = None,
    decimal_comma: options.DecimalComma = False,
    rows: options.Rows = None,
    seed: Annotated[int | None, Option(min=0, show_default="a fresh one", help="Seed of the draws.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON object per line, not CSV.")] = False,
) -> None:
    """Choose an arm for each row, and print it with the probability that it had."""
    model, reading = (
        load_model(snapshot),
        Options(separator=separator, decimal_comma=decimal_comma, rows=rows),
    )
    if isinstance(model, ContextualBandit) and model.dim and not model._columns:
        raise ValueError(
            f"{snapshot} does not say which columns its features are: make it with `glb-fast fit`"
        )
    # The saved stream would repeat the same draws on every run, and the propensities would be untrue.
    model.reseed(secrets.randbits(63) if seed is None else seed)
    kept = {column_key(name): name for name in keep or []}
    if {"arm", "propensity"} & set(kept):
        raise ValueError("--keep cannot copy 'arm' or 'propensity': the output has columns of these names")
    header, choose = [*kept, "arm", "propensity"], _Chooser(model, actions, reading)
    require_file(file)
    read = _from_lines if has_requests(file, rows) else _from_table

    # Decisions wait in a file, so that a bad row far down leaves no partial output.
    with TemporaryFile("w+", encoding="utf-8", newline="") as output:
        writer = csv.writer(output)
        if not as_json:
            writer.writerow(map(_inert, header))
        with progress("Deciding", None):
            for number, (context, offer, cells) in enumerate(
                read(model, file, list(kept.values()), reading), start=1
            ):
                try:
                    row = [*cells, *choose(context, offer)]
                except (TypeError, ValueError, KeyError) as error:
                    raise ValueError(f"{file}, row {number:,}: {error.args[0]}") from error
                if as_json:
                    print(json.dumps(dict(zip(header, row, strict=True))), file=output)
                else:
                    writer.writerow(map(_inert, row))
        output.seek(0)
        sys.stdout.buffer.writelines(line.encode() for line in output)  # UTF-8 in any locale


class _Chooser:
    """A RecordBandit chooses among a request's own actions, or else the items, or else its log's arms."""

    def __init__(self, model: Model, items: Path | None, reading: Options) -> None:
        fields = fields_of(model)
        self._model, self._names = model, [] if fields.action else fields.arms or []
        offer: list[Any] = list(map(as_action, self._names))
        if items:
            from glb_fast.logs._items import Items  # only now, since Arrow takes a while to load

            if not isinstance(model, RecordBandit):
                raise ValueError("--actions needs a RecordBandit")
            by_key = Items(items, next(iter(fields.action or ["id"])), reading).actions(fields.action)
            self._names, offer = list(by_key), list(by_key.values())
        self._catalogue = model.prepare(offer) if isinstance(model, RecordBandit) else None

    def __call__(self, context: Any, offer: list[Any] | None) -> tuple[Label, float]:
        if isinstance(self._model, ContextualBandit):
            return self._model.sample(context, offer and list(map(name_of, offer)))
        if not offer and not self._names:
            raise ValueError("there are no actions to choose from: give a table of them with --actions")
        row, probability = self._model.sample(
            context, list(map(as_action, offer)) if offer else self._catalogue
        )
        if offer and isinstance(offer[row], dict) and "id" not in offer[row]:
            return row, probability
        return name_of(offer[row]) if offer else self._names[row], probability


def _from_table(model: Model, path: Path, keep: list[str], reading: Options) -> Iterator[Request]:
    from glb_fast.logs._survey import Survey
    from glb_fast.logs._table_log import open_table

    encoding, kinds = encoder_in(model._columns), fields_of(model).context
    table = open_table(
        path, [*(encoding.names if isinstance(encoding, Encoding) else kinds or []), *keep], reading
    )
    if kinds is None:
        kinds = Survey(table.frames(), categorical=getattr(model, "categorical", ())).kinds()
    for whole in table.frames():
        for frame in map(whole.part, slices(whole.size, getattr(model, "dim", 0))):
            contexts = encoding.rows(frame) if isinstance(encoding, Encoding) else Rows(frame, kinds)
            kept = [frame.cells(name).spread(frame.cells(name).coded[0]) for name in keep]
            for context, *cells in zip(contexts, *kept, strict=True):
                yield None if getattr(model, "dim", 1) == 0 else context, None, cells


def _from_lines(model: Model, path: Path, keep: list[str], reading: Options) -> Iterator[Request]:
    ignorer = Ignorer(fields_of(model).ignore)
    for number, line in islice(requests(path, BadLines(path, skip=False)), reading["rows"]):
        try:
            context, offer = request_in(line, ("arm", "reward", "propensity"))
        except ValueError as error:
            raise ValueError(f"{path}, line {number:,}: {error}") from error
        cells = [
            as_text((line if name in line or not isinstance(context, dict) else context).get(name))
            for name in keep
        ]
        yield ignorer.record(context or {}), offer and list(map(ignorer.record, offer)), cells


def _inert(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        try:
            float(cell.replace(",", "."))
        except ValueError:
            return "'" + cell
    return cell
