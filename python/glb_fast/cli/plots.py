"""Line charts for the commands and the benchmarks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import ArrayLike

from glb_fast.extras import needs_extra

__all__ = ["Curve", "Panel", "save_curves"]

_DASHES = ("-", "--", ":")


@dataclass(frozen=True)
class Curve:
    """A line, with an optional shaded `band` of (low, high) values around it."""

    label: str
    x: ArrayLike
    y: ArrayLike
    band: tuple[ArrayLike, ArrayLike] | None = None


@dataclass(frozen=True)
class Panel:
    """One pair of axes."""

    title: str
    xlabel: str
    ylabel: str
    curves: Sequence[Curve]
    log_y: bool = False
    y_limits: tuple[float, float] | None = None


def save_curves(path: str | Path, panels: Sequence[Panel], *, columns: int = 3) -> None:
    """Draw the panels, `columns` to a row, over one legend. The suffix of `path` sets the format."""
    with needs_extra("cli"):  # imported here, as it takes longer than many a command
        from matplotlib.figure import Figure

    columns = min(columns, len(panels))
    rows = -(-len(panels) // columns)
    labels = list(dict.fromkeys(curve.label for panel in panels for curve in panel.curves))
    figure = Figure(figsize=(1.5 + 3.8 * columns, 0.8 + 3.2 * rows), layout="constrained")
    lines = {}
    for place, panel in enumerate(panels, start=1):
        axes = figure.add_subplot(rows, columns, place, yscale="log" if panel.log_y else "linear")
        for curve in panel.curves:
            dash, colour = divmod(labels.index(curve.label), 10)  # Matplotlib's cycle has ten colours
            (lines[curve.label],) = axes.plot(curve.x, curve.y, _DASHES[dash % 3], color=f"C{colour}")
            if curve.band is not None:
                axes.fill_between(curve.x, *curve.band, color=f"C{colour}", alpha=0.15, linewidth=0)
        # Without parse_math=False, text between two dollar signs would be read as a formula.
        axes.set_title(panel.title, parse_math=False)
        axes.set_xlabel(panel.xlabel, parse_math=False)
        axes.set_ylabel(panel.ylabel, parse_math=False)
        if panel.y_limits:
            axes.set_ylim(*panel.y_limits)
        axes.grid(alpha=0.3)
    legend = figure.legend(
        list(lines.values()), [""] * len(lines), loc="outside lower center", ncols=2 * columns, frameon=False
    )
    for text, label in zip(legend.get_texts(), lines, strict=True):
        text.set(text=label, parse_math=False)  # set afterwards, as a legend may drop a label like "_id"
    figure.savefig(path, dpi=100)
