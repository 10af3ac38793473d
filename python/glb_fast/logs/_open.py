"""Which reader a file gets."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from glb_fast.journal import is_journal
from glb_fast.logs._bytes import JSON_LINES, PARQUET, BadLines, filled_lines, format_of, require_file, warn
from glb_fast.logs._dsjson import dsjson_round
from glb_fast.logs._journal_log import JournalLog
from glb_fast.logs._json import first_objects, objects, plain_round
from glb_fast.logs._round_log import RoundLog
from glb_fast.logs._source import Options, Propensities, Source, listed, roles_in
from glb_fast.logs._vw import text_examples, text_round


def open_source(path: Path, options: Options, propensities: Propensities) -> Source:
    require_file(path)
    suffix = format_of(path)
    if suffix == ".vw":
        return RoundLog(path, options, propensities, lambda _: text_examples(path), text_round)
    if suffix == ".dsjson":
        return RoundLog(path, options, propensities, lambda _: filled_lines(path), dsjson_round)
    if suffix not in (".csv", ".tsv", *JSON_LINES, *PARQUET) and is_journal(path):
        return JournalLog(path, options, propensities)
    layout = layout_of(path, options)
    if layout.has_requests:
        roles = roles_in(options)
        _warn_of_unread_keys(path, roles)
        return RoundLog(path, options, propensities, partial(requests, path), partial(plain_round, *roles))
    from glb_fast.logs._table_log import TableLog  # only now, since Arrow takes a while to load

    return TableLog(path, options, propensities, layout.keys)


class Layout(NamedTuple):
    has_requests: bool  # whether the rows hold records or lists, and so are not those of a table
    keys: list[str] | None = None  # of flat JSON lines, so that no second pass has to find them


def layout_of(path: Path, options: Options) -> Layout:
    ignore = set(listed(options.get("ignore")))
    if format_of(path) in JSON_LINES:
        seen: dict[str, Any] = {}
        for line in first_objects(path, options.get("rows"), options.get("skip_bad_lines", False)):
            has_nesting = not {dict, list}.isdisjoint(map(type, line.values()))  # a quick test that most fail
            if has_nesting and any(isinstance(line[key], dict | list) for key in line.keys() - ignore):
                return Layout(True)
            seen |= line
        return Layout(False, list(seen))
    if format_of(path) in PARQUET:
        from glb_fast.logs._table import nested_columns

        return Layout(bool({"context", "actions"} & nested_columns(path) - ignore))
    return Layout(False)


def requests(path: Path, bad_lines: BadLines) -> Iterator[tuple[int, dict[str, Any]]]:
    if format_of(path) in JSON_LINES:
        return objects(path, bad_lines)
    from glb_fast.logs._table import parquet_rows

    return enumerate(parquet_rows(path), start=1)


def _warn_of_unread_keys(path: Path, roles: tuple[str, ...]) -> None:
    _, first = next(requests(path, BadLines(path, skip=True)), (0, {}))
    if "context" in first and (unread := [key for key in first if key not in {"context", "actions", *roles}]):
        warn(f"{path} has a 'context', so {unread!r:.200} are not read: move any features into it")
