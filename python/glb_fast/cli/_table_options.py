"""The options that the commands on tables share."""

import re
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from glb_fast import Family

File = Annotated[Path, Argument(help="A table: CSV, Parquet or JSON lines, compressed or not.")]
LogPaths = Annotated[
    list[Path],
    Argument(
        metavar="LOG...", help="Files or folders of a log: tables, JSON lines, Vowpal Wabbit's, or a journal."
    ),
]
Snapshot = Annotated[Path, Argument(help="A saved learner.")]
ArmColumn = Annotated[str, Option(metavar="COLUMN", help="The arm that was played.")]
RewardColumn = Annotated[str, Option(metavar="COLUMN", help="The reward that it earned.")]
Ignore = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="Leave out this column, or a pattern like 'debug_*'. Repeatable."),
]
Categorical = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Treat this column's values as categories. Repeatable.")
]
Feature = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN",
        help="Keep this column, though it looks like a clock, an id or an outcome. Repeatable.",
    ),
]
SlotColumn = Annotated[
    str | None, Option(metavar="COLUMN", help="Each row's place in its slate, from 0 or 1.")
]
DecimalComma = Annotated[bool, Option("--decimal-comma", help="Numbers are written like 12,5.")]
Rows = Annotated[int | None, Option(metavar="N", min=1, help="Read only the first N rows.")]
Seed = Annotated[int, Option(min=0, help="Seed of the learner's random stream.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Landmarks = Annotated[
    int | None, Option(min=1, metavar="N", help="Follow curves too, through this many contexts. Try 128.")
]
PropensityColumn = Annotated[
    str | None,
    Option(
        metavar="COLUMN",
        show_default="propensity",
        help="The probability with which the arm was played. Without such a column: the one number, or "
        "'even'.",
    ),
]
Separator = Annotated[
    str | None,
    Option(metavar="CHARACTER", show_default="found from the header", help="What is between cells."),
]
SkipBadLines = Annotated[bool, Option("--skip-bad-lines", help="Count cut or malformed lines, and go on.")]
Records = Annotated[bool, Option("--records", help="Make a RecordBandit, which takes columns of ids.")]
Actions = Annotated[
    Path | None, Option(metavar="TABLE", help="A row of features for each arm. It makes a RecordBandit.")
]
FamilyOption = Annotated[
    Family | None, Option(show_default="logistic", help="Clicks, counts or real rewards, in this order.")
]
Epsilon = Annotated[
    float | None, Option(show_default="0", help="Share of decisions to spread evenly over the arms.")
]
HalfLife = Annotated[float | None, Option(help="Forget old rounds, by half after this many.")]
RewardRange = Annotated[
    tuple[float, float] | None,
    Option(metavar="LOW HIGH", help="The least and the greatest possible reward, if not 0 and 1."),
]

TIME_HELP = "Like 2026-03-14T09:30, in UTC unless it says; seconds since 1970; or so long ago: 90m, 6h, 2d."
_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def seconds_of(moment: str | None) -> float | None:
    """Since 1970."""
    if moment is None:
        return None
    if found := re.fullmatch(r"(\d+(?:\.\d+)?)([smhd])", moment):
        return time.time() - float(found[1]) * _SECONDS_IN[found[2]]
    if re.fullmatch(
        r"\d{9,10}(\.\d+)?", moment
    ):  # fewer digits are a year or a day, and more are not seconds
        return float(moment)
    try:
        date = datetime.fromisoformat(moment)
    except ValueError:
        raise ValueError(f"{moment!r:.60} is not a time. {TIME_HELP}") from None
    return date.replace(tzinfo=date.tzinfo or UTC).timestamp()
