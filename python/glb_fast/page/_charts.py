"""The page's pictures, each as an address that holds its PNG."""

import base64
import io
from datetime import UTC, datetime
from typing import Any

from glb_fast.offline import Lift

_LEARNER = "#1f6fb2"
_BASELINE = "#8a8f98"
_PREDICTED = "#d9822b"


def charts_of(lift: Lift) -> dict[str, str]:
    """By their titles."""
    if not lift.periods:
        return {}
    times = [datetime.fromtimestamp(start, UTC) for start in lift.periods]
    periods = list(lift.periods.values())
    rewards = _axes()
    rewards.plot(times, [each.learner.value for each in periods], ".-", color=_LEARNER, label="learner")
    if lift.rounds[1]:
        rewards.plot(
            times, [each.baseline.value for each in periods], ".-", color=_BASELINE, label="baseline"
        )
    fit = _axes()
    fit.plot(times, [each.observed for each in periods], ".-", color=_LEARNER, label="observed")
    fit.plot(times, [each.predicted for each in periods], "--", color=_PREDICTED, label="predicted")
    return {"Mean reward over time": _address_of(rewards), "Observed beside predicted": _address_of(fit)}


def _axes() -> Any:
    from matplotlib.dates import ConciseDateFormatter  # imported here, as it takes longer than many a command
    from matplotlib.figure import Figure

    axes = Figure(figsize=(5, 2.6), layout="constrained").subplots()
    axes.xaxis_date(UTC)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    return axes


def _address_of(axes: Any) -> str:
    axes.set_ylim(bottom=min(0, axes.get_ylim()[0]))
    axes.legend(frameon=False, ncols=2)
    picture = io.BytesIO()
    axes.figure.savefig(picture, format="png", dpi=140, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
