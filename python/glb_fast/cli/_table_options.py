"""The options that the commands on tables share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

File = Annotated[Path, Argument(help="A table: CSV, gzipped CSV or Parquet.")]
Snapshot = Annotated[Path, Argument(help="A saved learner.")]
ArmColumn = Annotated[str, Option(metavar="COLUMN", help="The arm that was played.")]
RewardColumn = Annotated[str, Option(metavar="COLUMN", help="The reward that it earned.")]
Ignore = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Leave this column out of the features. Repeatable.")
]
Categorical = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Treat this column's values as categories. Repeatable.")
]
DecimalComma = Annotated[bool, Option("--decimal-comma", help="Numbers are written like 12,5.")]
Rows = Annotated[int | None, Option(metavar="N", min=1, help="Read only the first N rows.")]
Seed = Annotated[int, Option(min=0, help="Seed of the learner's random stream.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Landmarks = Annotated[
    int | None, Option(min=1, metavar="N", help="Follow curves too, through this many contexts. Try 128.")
]
