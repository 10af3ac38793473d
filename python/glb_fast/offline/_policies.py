"""Asks any kind of policy what it would have done in each row of a log."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from glb_fast._encoding import Fields, Rows, encoder_in
from glb_fast._frames import features_in
from glb_fast._types import Array, Label
from glb_fast.offline._log import Log, as_action, name_of


class Question(NamedTuple):
    """One row, as a policy takes it."""

    arguments: tuple[Any, ...]  # of each deciding call
    allowed: dict[str, Any]  # the keyword that leaves out what was not on offer, or is in an earlier slot
    arm: Any  # the logged arm, as `select` would give it


def questions(policy: Any, log: Log) -> Iterator[Question]:
    if hasattr(policy, "categorical"):
        return _of_records(policy, log)
    return _by_label(policy, log) if hasattr(policy, "arms") else _by_position(policy, log)


def learn(learner: Any, question: Question, reward: float) -> None:
    """Tell the learner that the logged arm earned this."""
    context, *offer = question.arguments
    if offer:
        learner.update(context, offer[0][question.arm], reward)
    elif hasattr(learner, "arms"):
        learner.update(context, question.arm, reward)
    else:
        learner.update(context[question.arm], reward)


def _ruled_out(log: Log, rows: list[Any], row: int) -> list[Any]:
    """What an earlier slot took, and what the log excludes."""
    earlier = [] if log.slots is None else rows[row - log.slots[row] : row]
    return earlier if log.excluded is None else [*earlier, *log.excluded[row]]


def _mask(taken: list[int], count: int) -> dict[str, Any]:
    return {"mask": ~np.isin(np.arange(count), taken)} if taken else {}


def _of_records(policy: Any, log: Log) -> Iterator[Question]:
    offers, rows = log.actions, log.arms
    if offers is None:
        if log.labels is None:
            raise ValueError("a RecordBandit needs to know what was on offer: give the log its actions")
        offers, rows = [log.labels] * len(log), _places(log)
    last = catalogue = None
    contexts, fields = log.contexts, encoder_in(getattr(policy, "_columns", ""))
    if isinstance(contexts, Rows) and isinstance(fields, Fields) and fields.context is not None:
        contexts = Rows(contexts.frame, fields.context)  # the columns that it was fitted on
    else:
        contexts = log.records
    for row, (context, offer) in enumerate(zip(contexts, offers, strict=True)):
        if offer is not last:
            last, catalogue = offer, policy.prepare(list(map(as_action, offer)))
        mask = _mask(_ruled_out(log, rows, row), len(offer))
        yield Question((context, catalogue), mask, rows[row])


def _by_label(policy: Any, log: Log) -> Iterator[Question]:
    known = {str(arm): arm for arm in policy.arms} | {arm: arm for arm in policy.arms}

    def own(name: Label) -> Label:
        """A file does not say whether an arm 7 is a number or a text."""
        return known.get(name, known.get(str(name), name))

    arms = list(map(own, log.names))
    for row, context in enumerate(_features(policy, log)):
        allowed, out = {}, _ruled_out(log, arms if log.actions is None else log.arms, row)
        if log.actions is not None:
            offer = (
                own(name_of(action)) for place, action in enumerate(log.actions[row]) if place not in out
            )
            allowed["among"] = [arm for arm in offer if arm in known]
        elif out:
            allowed["among"] = [arm for arm in policy.arms if arm not in out]
        yield Question((context,), allowed, arms[row])


def _by_position(policy: Any, log: Log) -> Iterator[Question]:
    rows = log.arms if log.actions is not None or log.labels is None else _places(log)
    for row, context in enumerate(log.contexts):
        arguments = (context,) if log.actions is None or not callable(policy) else (context, log.actions[row])
        taken = _ruled_out(log, rows, row)
        if callable(policy):
            yield Question(arguments, {"taken": taken}, rows[row])
        else:
            yield Question(arguments, _mask(taken, len(context) if taken else 0), rows[row])


def _places(log: Log) -> list[int]:
    places = {label: place for place, label in enumerate(log.labels or [])}
    if unknown := set(log.arms) - set(places):
        raise ValueError(f"arms must be among the log's labels, got {unknown.pop()!r}")
    return [places[arm] for arm in log.arms]


def _features(policy: Any, log: Log) -> Iterable[Any]:
    if not hasattr(policy, "_columns") or isinstance(log._given, np.ndarray):
        return log.contexts
    if policy.dim == 0:
        return [None] * len(log)
    given = log._given
    if not isinstance(given, Rows):
        return features_in(given, "contexts", policy._columns, policy.dim)
    # A part at a time, since a row of features may be far wider than its cells.
    parts = (given[start : start + 1024] for start in range(0, len(given), 1024))
    return chain.from_iterable(features_in(part, "contexts", policy._columns, policy.dim) for part in parts)


class Answers(NamedTuple):
    """For each row of a log, with π the policy and μ the reward model."""

    chance: Array  # π(logged arm)
    predicted: Array  # μ(logged arm)
    expected: Array  # Σₐπ(a)·μ(a)
    top_chance: Array
    least_mean: Array
    most_mean: Array


def answers(policy: Any, reward_model: Callable[..., ArrayLike] | None, log: Log) -> Answers:
    places = {arm: place for place, arm in enumerate(policy.arms)} if hasattr(policy, "arms") else None
    own_model = getattr(policy, "predict", None)
    table = np.zeros((len(log), len(Answers._fields)))
    for row, (arguments, allowed, arm) in enumerate(questions(policy, log)):
        if allowed.get("among") == []:  # the policy has none of the arms on offer
            continue
        shares = _shares(policy, arguments, allowed)
        means = [0.0] * len(shares)
        if reward_model:  # a function of the user's gets the context as it was logged
            means = _means(reward_model(log.contexts[row], *arguments[1:]), len(shares))
        elif own_model:
            means = _means(own_model(*arguments), len(shares))
        place = position(arm, len(shares)) if places is None else places.get(arm)
        logged = (
            (0.0, 0.0) if place is None else (shares[place], means[place])
        )  # an arm that the policy lacks
        table[row] = *logged, sum(map(operator.mul, shares, means)), max(shares), min(means), max(means)
    return Answers(*table.T)


def position(arm: Label, count: int) -> int:
    if not isinstance(arm, int | np.integer) or not 0 <= arm < count:
        raise ValueError(f"arms must be integers from 0 to {count - 1} for this policy, got {arm!r}")
    return int(arm)


def _shares(policy: Any, arguments: tuple[Any, ...], allowed: dict[str, Any]) -> list[float]:
    taken = allowed.pop("taken", None)
    array = np.asarray(getattr(policy, "probabilities", policy)(*arguments, **allowed), dtype=float)
    shares = array.tolist()  # for a handful of arms, a list is quicker than an array
    if array.ndim != 1 or not (abs(sum(shares) - 1) < 1e-6 and min(shares) >= 0):
        raise ValueError(f"policy must give each arm a probability, and these must sum to 1, got {array}")
    if taken:  # a function fills later slots in proportion to its chances, or evenly if none has any
        left = _mask(taken, len(shares))["mask"]
        rest = array * left if (array * left).any() else left
        return (rest / rest.sum()).tolist()
    return shares


def _means(predictions: ArrayLike, count: int) -> list[float]:
    array = np.asarray(predictions, dtype=float)
    means = array.tolist()
    if array.shape != (count,) or not math.isfinite(sum(means)):
        raise ValueError(f"reward_model must give {count} finite numbers, one per arm, got {array}")
    return means
