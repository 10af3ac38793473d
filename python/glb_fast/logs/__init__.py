"""Read logged decisions from files: tables, JSON lines, Vowpal Wabbit's formats, and a `Loop`'s journal."""

from collections.abc import Iterator
from os import PathLike
from typing import Unpack

from glb_fast._cells import TableWarning
from glb_fast._extras import needs_extra
from glb_fast.offline import Log

with needs_extra("logs"):
    from glb_fast.logs._file import Options
    from glb_fast.logs._open import open_log

__all__ = ["TableWarning", "read"]


def read(path: str | PathLike[str], **columns: Unpack[Options]) -> Iterator[Log]:
    """A log's rounds, in batches, in memory that does not grow with it.

    The name gives the format: `.parquet`, `.jsonl` or `.json`, `.vw`, `.dsjson`, and CSV for any other. A
    further `.gz` means gzip. A journal is known by its content. Each context is a record, which a learner
    fitted on such columns takes as it is. A bad file raises `ValueError` with the row or line, and what is
    passed over gives a `TableWarning`.

    Args:
        path: The file.
        **columns: All are optional.

            - `arm`, `reward`, `propensity`: these columns or keys, if they have other names.
            - `ignore`: names, or patterns such as `"debug_*"`, to leave out of the contexts and actions.
            - `categorical`: columns whose numbers are names.
            - `actions`: the path of a table with a row for each arm, whose columns become its features.
            - `separator`, `decimal_comma`: how a CSV file is written.
            - `rows`: read only so many.
            - `skip_bad_lines`: pass over lines that are cut or malformed, and warn of their number.
    """
    if unknown := set(columns) - set(Options.__annotations__):
        raise TypeError(
            f"unknown option {min(unknown)!r}; the options are {', '.join(Options.__annotations__)}"
        )
    log = open_log(path, **columns)
    return log.batches(log.fields())
