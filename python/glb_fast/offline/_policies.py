"""Asks any kind of policy what it would have done in each row of a log."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from glb_fast._log import Log, as_action, name_of
from glb_fast._requests import LabelRequest, Mask, RecordRequest, Request
from glb_fast._types import Array, Label


class Question(NamedTuple):
    """One row, put to a policy."""

    request: Request
    row: int | None  # of the logged arm, or None if the policy lacks it
    mask: Mask = None  # leaves out what was not on offer, or is in an earlier slot
    taken: Sequence[int] = ()  # the same for a function, whose number of arms shows only in its answer

    @property
    def is_empty(self) -> bool:
        """Whether the policy has none of the arms on offer."""
        return self.mask is not None and not self.mask.any()


def questions(policy: Any, log: Log) -> Iterator[Question]:
    """A policy need not be one of our learners, so it is known by what it has."""
    if hasattr(policy, "categorical"):
        return _of_records(policy, log)
    return _by_label(policy, log) if hasattr(policy, "arms") else _by_position(policy, log)


def _of_records(policy: Any, log: Log) -> Iterator[Question]:
    offers = log.actions
    if offers is None:
        if log.labels is None:
            raise ValueError("a RecordBandit needs to know what was on offer: give the log its actions")
        offers = [log.labels] * len(log)
    played = _played_rows(log)
    contexts = policy._contexts_in(log) if hasattr(policy, "_contexts_in") else log.records
    last = catalogue = None
    for row, (context, offer) in enumerate(zip(contexts, offers, strict=True)):
        if offer is not last:
            last = offer
            catalogue = policy.prepare(list(map(as_action, offer)))
        mask = _without(_ruled_out(log, played, row), len(offer))
        yield Question(RecordRequest(policy, context, catalogue), played[row], mask)


def _by_label(policy: Any, log: Log) -> Iterator[Question]:
    arms = list(policy.arms)
    # A file does not say whether an arm 7 is a number or a text.
    places: dict[Label, int] = {str(arm): place for place, arm in enumerate(arms)}
    places |= {arm: place for place, arm in enumerate(arms)}

    def place_of(name: Label) -> int | None:
        return places.get(name, places.get(str(name)))

    played = list(map(place_of, log.names))
    contexts = policy._contexts_in(log) if hasattr(policy, "_contexts_in") else _as_logged(log)
    for row, context in enumerate(contexts):
        if log.actions is None:
            out = _earlier(log, played, row)
            if log.excluded is not None and log.labels is not None:
                out += [place_of(log.labels[at]) for at in log.excluded[row]]
            mask = _without([place for place in out if place is not None], len(arms))
        else:
            out = _ruled_out(log, log.arms, row)
            offer = (place_of(name_of(action)) for at, action in enumerate(log.actions[row]) if at not in out)
            mask = np.zeros(len(arms), bool)
            mask[[place for place in offer if place is not None]] = True
        yield Question(LabelRequest(policy, context, arms, are_all=True), played[row], mask)


def _by_position(policy: Any, log: Log) -> Iterator[Question]:
    played = _played_rows(log)
    for row, context in enumerate(_as_logged(log)):
        taken = _ruled_out(log, played, row)
        if callable(policy):
            offer = [] if log.actions is None else [log.actions[row]]
            yield Question(Request(policy, context, *offer), played[row], taken=taken)
        else:
            place = _position(played[row], len(context))
            yield Question(Request(policy, context), place, _without(taken, len(context)))


def _as_logged(log: Log) -> Any:
    """The contexts for a policy that knows no names, to which a data frame is its matrix."""
    return np.asarray(log.contexts) if hasattr(log.contexts, "columns") else log.contexts


def _played_rows(log: Log) -> list[Any]:
    if log.actions is not None or log.labels is None:
        return log.arms
    places = {label: place for place, label in enumerate(log.labels)}
    if unknown := set(log.arms) - set(places):
        raise ValueError(f"arms must be among the log's labels, got {unknown.pop()!r}")
    return [places[arm] for arm in log.arms]


def _earlier(log: Log, played: list[Any], row: int) -> list[Any]:
    return [] if log.slots is None else played[row - log.slots[row] : row]


def _ruled_out(log: Log, played: list[Any], row: int) -> list[Any]:
    """What an earlier slot took, and what the log excludes."""
    earlier = _earlier(log, played, row)
    return earlier if log.excluded is None else [*earlier, *log.excluded[row]]


def _without(taken: Sequence[int], count: int) -> Mask:
    return ~np.isin(np.arange(count), taken) if taken else None


class Answers(NamedTuple):
    """For each row of a log, with π the policy and μ the reward model."""

    chance: Array  # π(logged arm)
    predicted: Array  # μ(logged arm)
    expected: Array  # Σₐπ(a)·μ(a)
    top_chance: Array
    least_mean: Array
    most_mean: Array


def answers(policy: Any, reward_model: Callable[..., ArrayLike] | None, log: Log) -> Answers:
    has_model = hasattr(policy, "predict")
    logged_contexts = _as_logged(log) if reward_model else []
    table = np.zeros((len(log), len(Answers._fields)))
    for row, question in enumerate(questions(policy, log)):
        if question.is_empty:
            continue
        shares = _shares(question)
        means = [0.0] * len(shares)
        if reward_model:  # a function of the user's gets the context as it was logged
            means = _means(reward_model(logged_contexts[row], *question.request.arguments[1:]), len(shares))
        elif has_model:
            means = _means(question.request.predict(), len(shares))
        chance = predicted = 0.0
        if question.row is not None or not hasattr(policy, "arms"):
            place = _position(question.row, len(shares))
            chance = shares[place]
            predicted = means[place]
        expected = sum(map(operator.mul, shares, means))
        table[row] = chance, predicted, expected, max(shares), min(means), max(means)
    return Answers(*table.T)


def _position(arm: Any, count: int) -> int:
    if not isinstance(arm, (int, np.integer)) or not 0 <= arm < count:
        raise ValueError(f"arms must be integers from 0 to {count - 1} for this policy, got {arm!r}")
    return int(arm)


def _shares(question: Question) -> list[float]:
    array = np.asarray(question.request.probabilities(question.mask), dtype=float)
    shares = array.tolist()  # for a handful of arms, a list is quicker than an array
    if array.ndim != 1 or not (abs(sum(shares) - 1) < 1e-6 and min(shares) >= 0):
        raise ValueError(f"policy must give each arm a probability, and these must sum to 1, got {array}")
    if (left := _without(question.taken, len(shares))) is None:
        return shares
    # A function fills later slots in proportion to its chances, or evenly if none has any.
    rest = array * left if (array * left).any() else left
    return (rest / rest.sum()).tolist()


def _means(predictions: ArrayLike, count: int) -> list[float]:
    array = np.asarray(predictions, dtype=float)
    means = array.tolist()
    if array.shape != (count,) or not math.isfinite(sum(means)):
        raise ValueError(f"reward_model must give {count} finite numbers, one per arm, got {array}")
    return means
