"""Results as Markdown tables."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table


def print_table(title: str, headings: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    table = Table(*headings, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*row)
    Console(width=170).print(title, table, highlight=False)
