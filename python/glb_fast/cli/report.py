"""`glb-fast report`: which arm of a running test is winning."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from glb_fast import logs, offline
from glb_fast.cli import _table_options as options
from glb_fast.cli._console import warn
from glb_fast.cli._standing_plot import save_standing
from glb_fast.cli.evaluate import to_json


def report(
    files: options.LogPaths,
    arm: options.ArmColumn = "arm",
    reward: options.RewardColumn = "reward",
    propensity: options.PropensityColumn = None,
    slot: options.SlotColumn = None,
    reward_range: options.RewardRange = None,
    separator: options.Separator = None,
    decimal_comma: options.DecimalComma = False,
    skip_bad_lines: options.SkipBadLines = False,
    rows: options.Rows = None,
    as_json: options.Json = False,
    plot: Annotated[
        Path | None, Option(metavar="PNG", help="Draw the leaders' intervals, and their traffic over time.")
    ] = None,
) -> None:
    """Show each arm's traffic and mean reward, and name the winner once there is one."""
    log = logs.LogFile(
        files,
        propensities="required",
        arm=arm,
        reward=reward,
        propensity=propensity,
        slot=slot,
        separator=separator,
        decimal_comma=decimal_comma,
        skip_bad_lines=skip_bad_lines,
        rows=rows,
    )
    result = offline.report(log.batches(), reward_range=reward_range)
    if plot:
        save_standing(plot, result, log.batches())
    if as_json:
        arms = {name: {"rounds": each.rounds, **to_json(each.estimate)} for name, each in result.arms.items()}
        print(json.dumps({**vars(result), "arms": arms}))
    else:
        print(result.table())
    for warning in result.warnings:
        warn(warning)
