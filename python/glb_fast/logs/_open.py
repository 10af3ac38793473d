"""Which reader a log gets."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from glb_fast._core import limits
from glb_fast.logs._bytes import BadLines, Example, filled_lines, warn
from glb_fast.logs._dsjson import dsjson_round
from glb_fast.logs._files import Format, Paths, common_format, files_in, format_of
from glb_fast.logs._journal_log import JournalLog
from glb_fast.logs._json import first_objects, objects
from glb_fast.logs._request_log import RequestLog
from glb_fast.logs._round_log import RoundLog
from glb_fast.logs._source import Options, Propensities, Source, listed, roles_in
from glb_fast.logs._vw import TextReader


def open_source(paths: Paths, options: Options, propensities: Propensities) -> Source:
    files = files_in(paths)
    path = Path(paths if isinstance(paths, str | PathLike) else paths[0])
    arguments = path, files, options, propensities
    kind = common_format(files)
    layout = layout_of(files, kind, options)
    if layout.is_a_table:
        from glb_fast.logs._table_log import TableLog  # only now, since Arrow takes a while to load

        return TableLog(*arguments, layout.keys)
    if options.get("slot"):
        raise ValueError(f"--slot is for a table, and {path} gives the slots of its slates itself")
    if kind == "Vowpal Wabbit's text":
        text = TextReader(files[0])
        return RoundLog(*arguments, lambda file, _: text.examples(file), text.round_of)
    if kind == "Vowpal Wabbit's JSON":
        return RoundLog(*arguments, lambda file, _: filled_lines(file), dsjson_round)
    if kind == "a journal":
        return JournalLog(*arguments)
    _warn_of_unread_keys(files[0], roles_in(options))
    return RequestLog(*arguments, requests)


class Layout(NamedTuple):
    is_a_table: bool  # and not of rows that hold records or lists
    keys: list[str] | None = None  # of flat JSON lines, so that no second pass has to find them


def layout_of(files: list[Path], kind: Format, options: Options) -> Layout:
    ignore = set(listed(options.get("ignore")))
    if kind == "JSON lines":
        seen: dict[str, Any] = {}
        lines = values = 0
        for file in files:
            for line in first_objects(file, options.get("rows"), options.get("skip_bad_lines", False)):
                has_nesting = not {dict, list}.isdisjoint(
                    map(type, line.values())
                )  # a quick test that most fail
                if has_nesting and any(isinstance(line[key], dict | list) for key in line.keys() - ignore):
                    return Layout(False)
                seen |= line
                lines += 1
                values += len(line)
        # As columns, these would take the time of their product, and be too many for a dense learner.
        is_sparse = 2 * len(seen) > limits.dim and 10 * values < lines * len(seen)
        return Layout(not is_sparse, list(seen))
    if kind == "Parquet":
        from glb_fast.logs._table import nested_columns

        return Layout(not {"context", "actions"} & nested_columns(files[0]) - ignore)
    return Layout(kind == "CSV")


def requests(path: Path, bad_lines: BadLines) -> Iterator[Example]:
    if format_of(path) != "Parquet":
        return objects(path, bad_lines)
    from glb_fast.logs._table import parquet_rows

    return parquet_rows(path)


def _warn_of_unread_keys(path: Path, roles: tuple[str, ...]) -> None:
    _, _, first = next(requests(path, BadLines(path, skip=True)), (0, 0, {}))
    if "context" in first and (unread := [key for key in first if key not in {"context", "actions", *roles}]):
        warn(f"{path} has a 'context', so {unread!r:.200} are not read: move any features into it")
