"""Which reader a file gets."""

from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from glb_fast.journal import is_journal
from glb_fast.logs._bytes import JSON_LINES, PARQUET, BadLines, filled_lines, format_of, require_file, warn
from glb_fast.logs._dsjson import dsjson_round
from glb_fast.logs._file import LogFile, Options, listed
from glb_fast.logs._journal_log import JournalLog
from glb_fast.logs._json import objects, plain_round
from glb_fast.logs._round_log import RoundLog
from glb_fast.logs._vw import text_examples, text_round


def open_log(path: str | PathLike[str], **options: Unpack[Options]) -> LogFile:
    path = Path(path)
    require_file(path)
    if format_of(path) == ".vw":
        return RoundLog(path, options, lambda _: text_examples(path), text_round)
    if format_of(path) == ".dsjson":
        return RoundLog(path, options, lambda _: filled_lines(path), dsjson_round)
    if format_of(path) not in (".csv", ".tsv", *JSON_LINES, *PARQUET) and is_journal(path):
        return JournalLog(path, options)
    arm, reward = options.get("arm", "arm"), options.get("reward", "reward")
    propensity = options.get("propensity") or "propensity"
    if has_requests(path, options.get("rows"), listed(options.get("ignore"))):
        _warn_of_unread_keys(path, {arm, reward, propensity})
        parse = partial(plain_round, arm=arm, reward=reward, propensity=propensity)
        return RoundLog(path, options, partial(requests, path), parse)
    from glb_fast.logs._table_log import TableLog  # only now, since Arrow takes a while to load

    return TableLog(path, options)


def has_requests(path: Path, rows: int | None = None, ignore: Collection[str] = ()) -> bool:
    """Whether its rows hold records or lists, and so are not those of a table."""
    if format_of(path) in JSON_LINES:
        lines = islice(objects(path, BadLines(path, skip=True)), rows)
        return any(isinstance(line[key], dict | list) for _, line in lines for key in line.keys() - ignore)
    if format_of(path) in PARQUET:
        from glb_fast.logs._table import nested_columns

        return bool({"context", "actions"} & nested_columns(path).difference(ignore))
    return False


def _warn_of_unread_keys(path: Path, known: set[str]) -> None:
    _, first = next(requests(path, BadLines(path, skip=True)), (0, {}))
    if "context" in first and (unread := [key for key in first if key not in {"context", "actions", *known}]):
        warn(f"{path} has a 'context', so {unread!r:.200} are not read: move any features into it")


def requests(path: Path, bad_lines: BadLines) -> Iterator[tuple[int, dict[str, Any]]]:
    if format_of(path) in JSON_LINES:
        return objects(path, bad_lines)
    from glb_fast.logs._table import parquet_rows

    return enumerate(parquet_rows(path), start=1)
