"""The picture of `glb-fast report`: the leading arms' intervals, and their traffic over time."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from glb_fast import offline
from glb_fast.extras import needs_extra

_ARMS = 8
_PERIODS = 30
_LONGEST_LABEL = 28


def save_standing(path: Path, report: offline.Report, batches: Iterable[offline.Log]) -> None:
    with needs_extra("cli"):  # imported here, as it takes longer than many a command
        from matplotlib.figure import Figure

    leaders = report.leaders(_ARMS)
    figure = Figure(figsize=(10, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    _draw_intervals(left, report, leaders)
    _draw_traffic(right, _traffic(batches, leaders, report.rounds), report.rounds)
    figure.savefig(path, dpi=100)


def _draw_intervals(axes: Any, report: offline.Report, leaders: list[Any]) -> None:
    arms = [report.arms[name] for name in leaders]
    for place, arm in enumerate(arms):
        axes.plot([arm.low, arm.high], [place, place], color=f"C{place}", linewidth=3, alpha=0.5)
        axes.plot(arm.value, place, "o", color=f"C{place}")
    labels = [f"{offline.short_name(name):.{_LONGEST_LABEL}}" for name in leaders]
    axes.set_yticks(range(len(arms)), labels, parse_math=False)
    axes.set_ylim(len(arms) - 0.5, -0.5)
    # One interval that reaches far would squeeze the others into a dot.
    low, high = min(arm.low for arm in arms), max(arm.value for arm in arms)
    reach = min(max(arm.high for arm in arms), high + 2 * (high - low))
    if reach > low:
        axes.set_xlim(low - (reach - low) / 20, reach + (reach - low) / 20)
    shown = (
        "Each arm"
        if len(arms) == len(report.arms)
        else f"The {len(arms)} leaders of {len(report.arms):,} arms"
    )
    axes.set(title=shown, xlabel="mean reward, with its 95% interval")
    axes.grid(axis="x", alpha=0.3)


def _traffic(batches: Iterable[offline.Log], leaders: list[Any], rounds: int) -> np.ndarray:
    """The plays in each period of each leader, and last of all the other arms."""
    places = {name: place for place, name in enumerate(leaders)}
    periods = min(_PERIODS, rounds)
    plays = np.zeros((len(leaders) + 1, periods))
    done = 0
    for log in map(offline.Log.first_slots, batches):
        arms = np.array([places.get(name, len(leaders)) for name in log.names])
        # A log in use may have grown since the report.
        np.add.at(plays, (arms, np.minimum((done + np.arange(len(log))) * periods // rounds, periods - 1)), 1)
        done += len(log)
    return plays


def _draw_traffic(axes: Any, plays: np.ndarray, rounds: int) -> None:
    shares = plays[:-1] / np.maximum(plays.sum(axis=0), 1)
    middles = (np.arange(plays.shape[1]) + 0.5) * rounds / plays.shape[1]
    axes.stackplot(middles, 100 * shares, colors=[f"C{place}" for place in range(len(shares))], alpha=0.8)
    axes.set(title="Their traffic", xlabel="round", ylabel="% of the rounds")
    axes.margins(x=0)
