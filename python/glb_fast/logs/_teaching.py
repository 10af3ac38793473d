"""Teaching a log to a learner: in one pass, unless that shows that its order misleads."""

import copy
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from glb_fast._learners import ContextualBandit, RecordBandit
from glb_fast._log import Log
from glb_fast._seen import Trail
from glb_fast._types import Array
from glb_fast.logs._order import Order, shuffled
from glb_fast.logs._ramps import Ramps
from glb_fast.logs._seasons import Seasons

Learner = ContextualBandit | RecordBandit


def taught(
    start: Learner, batches: Callable[[], Iterable[Log]], is_sorted: bool, watch: Callable[[Log], None]
) -> Learner:
    """A copy of `start` that has learned the batches. `is_sorted` says that a feature gives their order."""
    trail = Trail()
    order = Order()
    seasons = Seasons(start.family)
    ramps = Ramps()

    def watched() -> Iterator[Log]:
        for log in batches():
            yield log
            for add in trail.add, order.add, seasons.add, ramps.add, watch:
                add(log)

    def learned(logs: Iterable[Log]) -> Learner:
        return _learned(start, shuffled(logs, order.rounds, start) if is_sorted else logs)

    learner = _learned(start, watched())
    is_in_time = not (order.is_by_reward or order.is_by_arm)
    is_sorted = is_sorted or not is_in_time
    if is_sorted:
        learner = learned(batches())
    if (is_in_time and seasons.levels() is not None) or ramps.is_found:
        seasons = Seasons(start.family)
        ramps = Ramps()
        for log in batches():
            predictions = _predictions(learner, log)
            seasons.add(log, predictions)
            ramps.add(log, predictions)
        if is_in_time and (levels := seasons.levels()) is not None:
            learner = learned(seasons.levelled(batches(), levels))
        elif ramps.is_found:
            learner = learned(ramps.weighted(batches()))
    trail.keep_in(learner)
    return learner


def _learned(start: Learner, batches: Iterable[Log]) -> Learner:
    """On a second thread, so that a batch is read while the one before it is learned."""
    learner = copy.copy(start)
    with ThreadPoolExecutor(1) as thread:
        learning = thread.submit(lambda: None)
        try:
            for batch in batches:
                learning.result()
                learning = thread.submit(learner.learn, batch)
            learning.result()
        except TypeError as error:  # such as a field that no record can hold, which is the log's fault
            raise ValueError(str(error)) from error
    return learner


def _predictions(learner: Learner, log: Log) -> Array:
    """For the arm that each row played."""
    contexts = learner._contexts_in(log)
    if isinstance(learner, RecordBandit):
        return np.array(
            [learner.predict(x, [action])[0] for x, action in zip(contexts, log.played, strict=True)]
        )
    places = {str(arm): place for place, arm in enumerate(learner.arms)}
    return np.array(
        [learner.predict(x)[places[str(arm)]] for x, arm in zip(contexts, log.names, strict=True)]
    )
