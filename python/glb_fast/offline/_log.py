"""The batches that an estimate goes through."""

from collections.abc import Iterable, Iterator

from glb_fast._log import Log


def batches(logs: Log | Iterable[Log]) -> Iterator[Log]:
    """Those that have rounds. They must have propensities."""
    empty = True
    for log in filter(len, [logs] if isinstance(logs, Log) else logs):
        if log.propensities is None:
            raise ValueError("the log must have propensities: the probability with which each arm was played")
        empty = False
        yield log
    if empty:
        raise ValueError("logs must hold at least one round")
