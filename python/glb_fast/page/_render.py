"""One pass over a log, and the page that shows it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from glb_fast import from_bytes, logs, offline
from glb_fast.journal import Reader
from glb_fast.page._charts import charts_of
from glb_fast.page._importance import importance_of

_SHOWN = 10  # of the actions, and of the pairs of fields
_SHOWN_SEGMENTS = 50


@dataclass(frozen=True)
class Summary:
    """What `glb-fast report` says of a log.

    Attributes:
        report: Of its arms. It is None only for a journal that has settled nothing.
        lift: Of its launch, if it is a journal.
        by: The field that makes the lift's segments.
        journal: Its path, if it is one.
    """

    report: offline.Report | None
    lift: offline.Lift | None
    by: str | None
    journal: Path | None


def summarise(
    log: logs.LogFile,
    *,
    by: str | None = None,
    since: float | None = None,
    reward_range: tuple[float, float] | None = None,
) -> Summary:
    """The options are as for `offline.lift` and `offline.report`. The log must have propensities."""
    if not log.journal and (by or since is not None):
        raise ValueError("--by and --since are for a journal")
    standings = offline.Standings(reward_range=reward_range)
    launch = offline.Launch(by)
    for batch in batches_since(log, since):
        standings.add(batch)
        if log.journal:
            launch.add(batch)
    lift = launch.lift() if log.journal else None
    return Summary(standings.report(), lift, by, log.journal)


def batches_since(log: logs.LogFile, since: float | None) -> Iterator[offline.Log]:
    """None of which is empty."""
    return filter(len, (batch if since is None else batch.since(since) for batch in log.batches()))


def render(summary: Summary, counts: Mapping[str, float] | None = None) -> str:
    """The page as HTML. `counts` are a running loop's, in place of those that its journal last stored."""
    import jinja2  # only now, since it takes a while to load

    template = Path(__file__).with_name("page.html").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"number": _number, "short": offline.short_name}
    facts: dict[str, Any] = {"counts": counts, "learner": None, "importance": {}}
    if summary.journal:
        reader = Reader(summary.journal)
        snapshot = reader.snapshot()
        learner = snapshot and from_bytes(snapshot)
        facts = {"counts": counts or reader.counts, "learner": learner, "importance": importance_of(learner)}
    report = summary.report
    return environment.from_string(template).render(
        lift=summary.lift,
        by=summary.by,
        segments=list(summary.lift.segments.items())[:_SHOWN_SEGMENTS] if summary.lift else [],
        charts=charts_of(summary.lift) if summary.lift else {},
        report=report,
        leaders=sorted(report.arms, key=lambda name: -report.arms[name].rounds)[:_SHOWN] if report else [],
        shown=_SHOWN,
        **facts,
    )


def time_of(seconds: float) -> str:
    """In UTC."""
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}"


def _number(value: float, sign: str = "") -> str:
    if not math.isfinite(value):
        return "–"
    return f"{value:{sign}.3g}" if abs(value) < 100 else f"{value:{sign},.0f}"
