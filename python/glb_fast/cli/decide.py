"""`glb-fast decide`: a saved learner's decision for each request in a file."""

import csv
import json
import secrets
import sys
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated

from typer import Option

from glb_fast import logs
from glb_fast.cli import _table_options as options
from glb_fast.cli._console import progress
from glb_fast.cli._text import printable
from glb_fast.schema import column_key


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
    model = logs.load_learner(snapshot, by_name=True)
    # The saved stream would repeat the same draws on every run, and the propensities would be untrue.
    model.reseed(secrets.randbits(63) if seed is None else seed)
    kept = {column_key(name): name for name in keep or []}
    if {"arm", "propensity"} & set(kept):
        raise ValueError("--keep cannot copy 'arm' or 'propensity': the output has columns of these names")
    header = [*kept, "arm", "propensity"]
    decisions = logs.decide(
        model,
        file,
        keep=list(kept.values()),
        actions=actions,
        separator=separator,
        decimal_comma=decimal_comma,
        rows=rows,
    )

    # Decisions wait in a file, so that a bad row far down leaves no partial output.
    with TemporaryFile("w+", encoding="utf-8", newline="") as output:
        writer = csv.writer(output)
        if not as_json:
            writer.writerow(map(_inert, header))
        with progress("Deciding", None):
            for cells, arm, probability in decisions:
                row = [*cells, arm, probability]
                if as_json:
                    print(json.dumps(dict(zip(header, row, strict=True))), file=output)
                else:
                    writer.writerow(map(_inert, row))
        output.seek(0)
        sys.stdout.buffer.writelines(line.encode() for line in output)  # UTF-8 in any locale


def _inert(cell: object) -> object:
    """Neither a terminal nor a spreadsheet obeys it. What would be a formula gets an apostrophe."""
    if not isinstance(cell, str):
        return cell
    cell = printable(cell)
    if cell.lstrip().startswith(("=", "+", "-", "@")):
        try:
            float(cell.replace(",", "."))
        except ValueError:
            return "'" + cell
    return cell
