"""`glb-fast inspect`: what a snapshot holds."""

import json
from typing import Any

import numpy as np

import glb_fast
from glb_fast.cli import _table_options as options
from glb_fast.cli._text import printable
from glb_fast.schema import Schema

_SHOWN = 20
_FACTS = "family dim rounds changes guaranteed arms landmarks counts payoffs size table_load options"


def inspect(snapshot: options.Snapshot, as_json: options.Json = False) -> None:
    """Describe a saved learner."""
    learner = glb_fast.load(snapshot)
    facts: dict[str, Any] = {"class": type(learner).__name__}
    for name in _FACTS.split():
        if hasattr(learner, name):
            fact = getattr(learner, name)
            facts[name] = fact.tolist() if isinstance(fact, np.ndarray) else fact
    schema = learner.schema
    if schema.dense:
        facts["number_columns"] = [column.name for column in schema.numbers]
        facts["text_columns"] = {column.name: column.width for column in schema.texts}
    repeats_schema = schema.dense and Schema.from_json(learner.metadata) == schema  # as `fit` leaves it
    if learner.metadata and not repeats_schema:
        facts["metadata"] = learner.metadata
    shares = {}
    if isinstance(learner, glb_fast.RecordBandit):
        shares = {_pair(*fields): share for fields, share in learner.importance().items()}
    elif isinstance(learner, glb_fast.ContextualBandit | glb_fast.GLBOMD):
        shares = _importance(learner)

    if as_json:
        print(json.dumps({**facts, "importance": shares}))
        return
    for name, fact in facts.items():
        print(f"{name:<16}{printable(json.dumps(fact, ensure_ascii=False))}")
    for place, (name, share) in enumerate(list(shares.items())[:_SHOWN]):
        heading = "" if place else "importance"
        print(f"{heading:<16}{share:>6.1%}  {name if name.isprintable() else repr(name)}")


def _pair(context: str | None, action: str | None) -> str:
    return f"{context or '(any context)'} × {action or '(any action)'}"


def _importance(learner: glb_fast.ContextualBandit | glb_fast.GLBOMD) -> dict[str, float]:
    """Each column's share of the scores' spread, largest first, if any has more than chance would give it.

    H is about Σxxᵀ over the noise, so a column's part of θᵀHθ is its spread summed over the rounds. Centring
    takes out what the intercept could say, and by chance each coefficient adds about 1.
    """
    spans = {f"feature {j}": slice(j, j + 1) for j in range(learner.dim)}
    if learner.schema.dense:
        spans = {column.name: span for column, span in learner.schema.spans}
    thetas = np.atleast_2d(learner.theta)
    width = thetas.shape[1] - getattr(learner, "intercept", False)
    if landmarks := getattr(learner, "landmarks", None):
        spans = (spans if width > landmarks else {}) | {"(curves)": slice(width - landmarks, width)}
    spreads = dict.fromkeys(spans, 0.0)
    for theta, metric in zip(thetas, learner.precision.reshape(-1, *thetas.shape[1:] * 2), strict=True):
        if width < len(theta):
            metric = metric - np.outer(metric[-1], metric[-1]) / metric[-1, -1]
        for name, span in spans.items():
            spreads[name] += theta[span] @ metric[span, span] @ theta[span] - len(theta[span])
    total = sum(max(spread, 0) for spread in spreads.values())
    ranked = sorted(spreads, key=lambda name: -spreads[name])
    return {name: float(max(spreads[name], 0) / total) for name in ranked} if total > 0 else {}
