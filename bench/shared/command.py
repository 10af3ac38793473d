"""The command line that the benchmarks have in common."""

import argparse
from collections.abc import Callable, Iterable
from typing import TypeVar

from bench.shared.limits import Limit, enforce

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


def run_on_seeds(
    parser: argparse.ArgumentParser,
    parts: Iterable[Callable[[range, bool], list[Limit]]],
    *,
    seeds: int,
    quick_seeds: int,
    seeds_help: str | None = None,
) -> None:
    """Runs the chosen parts, each given its seeds and --quick. A quick run is held to their limits."""
    add_parts(parser, parts)
    parser.add_argument("--seeds", type=int, default=seeds, help=seeds_help)
    arguments = parser.parse_args()
    chosen = range(100_000, 100_000 + (quick_seeds if arguments.quick else arguments.seeds))
    limits = [limit for part in arguments.parts for limit in part(chosen, arguments.quick)]
    if arguments.quick:
        enforce(limits)
