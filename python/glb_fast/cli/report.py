"""`glb-fast report`: what a launch earns, and which arm of a running test is winning."""

import json
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from glb_fast import logs, offline, page
from glb_fast.cli import _table_options as options
from glb_fast.cli._console import warn
from glb_fast.cli._standing_plot import save_standing
from glb_fast.cli.evaluate import to_json

_SHOWN_SEGMENTS = 20
_SHOWN_PERIODS = 6  # the latest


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
    by: Annotated[
        str | None, Option(metavar="FIELD", help="Show a journal's lift for each of its values.")
    ] = None,
    since: Annotated[str | None, Option(metavar="TIME", help=options.TIME_HELP)] = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write it as a web page too.")] = None,
) -> None:
    """Show a launch's lift, and each arm's traffic and mean reward. Name the winner once there is one."""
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
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"--html must name a file that ends in .html, got {html}")
    start = options.seconds_of(since)
    summary = page.summarise(log, by=by, since=start, reward_range=reward_range)
    result = summary.report
    assert result
    lift = summary.lift if summary.lift and (summary.lift.rounds[1] or by) else None
    if plot:
        save_standing(plot, result, page.batches_since(log, start))
    if html:
        html.write_text(page.render(summary), "utf-8")
    if as_json:
        arms = {name: {"rounds": each.rounds, **to_json(each.estimate)} for name, each in result.arms.items()}
        print(json.dumps({**vars(result), "arms": arms} | ({"lift": _lift_json(lift)} if lift else {})))
    else:
        print(*_lift_lines(lift, by) if lift else (), result.table(), sep="\n")
    for warning in result.warnings:
        warn(warning)


def _lift_json(lift: offline.Lift) -> dict[str, Any]:
    estimates = {name: to_json(getattr(lift, name)) for name in ("learner", "baseline", "difference")}
    segments = {name: _lift_json(part) for name, part in lift.segments.items()}
    periods = {start: _lift_json(part) for start, part in lift.periods.items()}
    return {"rounds": lift.rounds, **estimates, "segments": segments, "periods": periods}


def _lift_lines(lift: offline.Lift, by: str | None) -> list[str]:
    parts = {"all": lift}
    for name, part in islice(lift.segments.items(), _SHOWN_SEGMENTS):
        parts[offline.short_name(f"{by} = {name or '(none)'}")] = part
    for start, part in list(lift.periods.items())[-_SHOWN_PERIODS:] if len(lift.periods) > 1 else ():
        parts[f"latest, from {page.time_of(start)}"] = part
    width = max(map(len, parts))
    lines = [
        lift.verdict,
        f"{'':<{width}}{'rounds':>12}{'learner':>11}{'baseline':>11}{'lift':>12}   interval",
    ]
    for name, part in parts.items():
        means = f"{part.learner.value:>11.4g}{part.baseline.value:>11.4g}{part.value:>+12.4g}"
        lines.append(f"{name:<{width}}{sum(part.rounds):>12,}{means}   {part.low:+.4g} to {part.high:+.4g}")
    return [*lines, "", "Each arm, if it were played for all the traffic:"]
