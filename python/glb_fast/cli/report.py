"""`glb-fast report`: which arm of a running test is winning."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

from glb_fast import logs, offline
from glb_fast.cli import _table_options as options
from glb_fast.cli._console import warn
from glb_fast.cli.evaluate import to_json
from glb_fast.cli.plots import Curve, Panel, save_curves

_PLOTTED_ARMS, _PLOTTED_POINTS = 10, 60


def report(
    file: options.LogPath,
    arm: options.ArmColumn = "arm",
    reward: options.RewardColumn = "reward",
    propensity: options.PropensityColumn = None,
    reward_range: options.RewardRange = None,
    separator: options.Separator = None,
    decimal_comma: options.DecimalComma = False,
    skip_bad_lines: options.SkipBadLines = False,
    rows: options.Rows = None,
    as_json: options.Json = False,
    plot: Annotated[
        Path | None, Option(metavar="PNG", help="Draw the intervals and the traffic over time.")
    ] = None,
) -> None:
    """Show each arm's traffic and mean reward, and name the winner once there is one."""
    log = logs.LogFile(
        file,
        propensities="required",
        arm=arm,
        reward=reward,
        propensity=propensity,
        separator=separator,
        decimal_comma=decimal_comma,
        skip_bad_lines=skip_bad_lines,
        rows=rows,
    )
    result = offline.report(log.batches(), reward_range=reward_range)
    if plot:
        history = _history(log.batches(), result, offline.Standings(reward_range=reward_range))
        save_curves(plot, _panels(list(history)))
    if as_json:
        arms = {name: {"rounds": each.rounds, **to_json(each.estimate)} for name, each in result.arms.items()}
        print(json.dumps({**vars(result), "arms": arms}))
    else:
        print(result.table())
    for warning in result.warnings:
        warn(warning)


def _history(
    batches: Iterable[offline.Log], final: offline.Report, standings: offline.Standings
) -> Iterator[offline.Report]:
    """The reports along the way, cut to the arms that end with the most traffic."""
    shown = sorted(final.arms, key=lambda name: -final.arms[name].rounds)[:_PLOTTED_ARMS]
    step, done = -(-final.rounds // _PLOTTED_POINTS), 0
    for batch in batches:
        while batch.rounds and done < final.rounds:  # a log in use may have grown since
            part = batch[: min(step - done % step, final.rounds - done)]
            standings.add(part)
            batch, done = batch[part.rounds :], done + part.rounds
            if done % step == 0 or done == final.rounds:
                arms = standings.report().arms
                yield offline.Report({name: arms[name] for name in shown if name in arms}, None, done, [])


def _panels(history: list[offline.Report]) -> list[Panel]:
    means, traffic = [], []
    for name in history[-1].arms:
        since = [each for each in history if name in each.arms]
        rounds, plays = np.array([(each.rounds, each.arms[name].rounds) for each in since]).T
        values, lows, highs, _ = zip(*(each.arms[name].estimate for each in since), strict=True)
        means.append(Curve(f"{name!s:.40}", rounds, values, (lows, highs)))
        before = max((each.rounds for each in history if name not in each.arms), default=0)
        traffic.append(
            Curve(f"{name!s:.40}", rounds, np.diff(plays, prepend=0) / np.diff(rounds, prepend=before))
        )
    # The first intervals are so wide that they would flatten the rest.
    later = [arm for each in history[len(history) // 6 :] for arm in each.arms.values()]
    limits = min(arm.low for arm in later), max(arm.high for arm in later)
    return [
        Panel("Mean reward so far", "round", "mean reward, with its interval", means, y_limits=limits),
        Panel("Traffic", "round", "share of the latest rounds", traffic),
    ]
