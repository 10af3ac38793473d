"""The list of commands. Each is a plain function."""

from typing import Annotated

import typer

import glb_fast
from glb_fast.cli.compare import compare
from glb_fast.cli.config import config
from glb_fast.cli.decide import decide
from glb_fast.cli.evaluate import evaluate
from glb_fast.cli.fit import fit
from glb_fast.cli.inspect import inspect
from glb_fast.cli.operate import backup, drop, explain, forget, put, rollback, share
from glb_fast.cli.report import report
from glb_fast.cli.run import run
from glb_fast.cli.serve import serve
from glb_fast.cli.simulate import simulate

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"glb-fast {glb_fast.__version__}")
        raise typer.Exit


@app.callback()
def overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Generalized linear bandits that learn in one pass, at constant cost per round."""


for command in (run, fit, evaluate, report, decide, inspect, serve, simulate, compare, config):
    app.command()(command)
for operation in (share, put, drop, explain, rollback, forget, backup):
    app.command(rich_help_panel="On a journal, served or not")(operation)
