"""Which files a log is made of, and the format of each."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from glb_fast.journal import is_journal
from glb_fast.logs._bytes import COMPRESSIONS, head_of, require_file

Paths = str | PathLike[str] | Sequence[str | PathLike[str]]
Format = Literal["CSV", "Parquet", "JSON lines", "Vowpal Wabbit's text", "Vowpal Wabbit's JSON", "a journal"]

_BY_SUFFIX: dict[str, Format] = {
    ".csv": "CSV",
    ".tsv": "CSV",
    ".parquet": "Parquet",
    ".pq": "Parquet",
    ".vw": "Vowpal Wabbit's text",
    ".dsjson": "Vowpal Wabbit's JSON",
}
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_JSON_LABEL = re.compile(rb'"_(label|label_[cC]ost|labelIndex|multi|outcomes)"\s*:')
_LABEL = rb"(\w+ +)*\w+:[-+.\d][^|,;\t\n]*\|"  # such as 2:-1:0.5, after the actions that were allowed
_LABELLED_LINE = re.compile(rb"^(" + _LABEL + rb"|(ccb|slates) slot )", re.MULTILINE)
_FIRST_LINE = re.compile(_LABEL + rb"|(ccb |slates )?shared\b[^|\n]*\||[\d ]*('\S* *)?\|")
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def files_in(paths: Paths) -> list[Path]:
    """A folder stands for the files below it, in the order of their names, in which 9 comes before 10."""
    files = []
    for path in map(Path, [paths] if isinstance(paths, str | PathLike) else paths):
        found = sorted(_files_below(path), key=_natural_order) if path.is_dir() else [path]
        if not found:
            raise ValueError(f"the folder {path} holds no log")
        files += found
    if not files:
        raise ValueError("a log needs at least one file")
    seen = set()
    for file in files:
        require_file(file)
        if file.resolve() in seen:
            raise ValueError(f"the log names {file} twice")
        seen.add(file.resolve())
    return files


def _files_below(folder: Path) -> list[Path]:
    """Without the markers and checksums that Spark and others leave beside their parts."""
    shown = [path for path in folder.iterdir() if not path.name.startswith((".", "_"))]
    files = [path for path in shown if path.is_file() and path.stat().st_size > 0]
    return files + [file for path in shown if path.is_dir() for file in _files_below(path)]


def _natural_order(path: Path) -> list[str | int]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]+)", str(path)))]


def partitions_of(file: Path, log: Path) -> dict[str, str]:
    """The columns that the folders below a log's own give a file, as in country=PT/part-0.parquet."""
    folders = file.relative_to(log).parts[:-1] if log != file and file.is_relative_to(log) else ()
    pairs = [folder.split("=", 1) for folder in folders if "=" in folder]
    return {unquote(name): "" if value == _NO_PARTITION else unquote(value) for name, value in pairs}


def format_of(path: Path) -> Format:
    """By its suffix, and where that leaves a doubt by its first lines."""
    suffix = (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    if is_journal(path):
        return "a journal"
    head = head_of(path).lstrip()
    if head.startswith(b"PAR1"):
        return "Parquet"
    if head.startswith(b"{") or suffix in _JSON_SUFFIXES:
        if head.startswith(b"["):
            raise ValueError(
                f"{path} holds one JSON array: write an object on each line, as `jq -c '.[]'` does"
            )
        return "Vowpal Wabbit's JSON" if _JSON_LABEL.search(head) else "JSON lines"
    return "Vowpal Wabbit's text" if _FIRST_LINE.match(head) and _LABELLED_LINE.search(head) else "CSV"


def common_format(files: Sequence[Path]) -> Format:
    first = format_of(files[0])
    for file in files[1:]:
        if (other := format_of(file)) != first:
            raise ValueError(
                f"a log's files must have one format, but {files[0]} is {first}, and {file} is {other}"
            )
    if first == "a journal" and len(files) > 1:
        raise ValueError(f"a journal is read alone, but {files[0]} and {files[1]} are both journals")
    return first
