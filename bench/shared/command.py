"""The command line that the benchmarks have in common."""

import argparse
from collections.abc import Callable, Iterable
from typing import TypeVar

Part = TypeVar("Part", bound=Callable[..., object])


def make_parser(description: str, *, quick: str | None = None) -> argparse.ArgumentParser:
    """`quick` is the help of --quick, for a benchmark that has it."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    if quick:
        parser.add_argument("--quick", action="store_true", help=quick)
    return parser


def add_parts(parser: argparse.ArgumentParser, parts: Iterable[Part], metavar: str = "PART") -> None:
    """Lets functions be chosen by name. The parsed `parts` holds those chosen, or all of them."""
    by_name = {part.__name__: part for part in parts}
    names = ", ".join(by_name)

    def find(name: str) -> Part:
        if name not in by_name:
            raise argparse.ArgumentTypeError(f"{name!r} is not one of {names}")
        return by_name[name]

    parser.add_argument(
        "parts",
        nargs="*",
        type=find,
        default=list(by_name.values()),
        metavar=metavar,
        help=f"any of {names}; all by default",
    )
