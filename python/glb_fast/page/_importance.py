"""What matters to a learner."""

from typing import Any

import numpy as np

import glb_fast


def importance_of(learner: Any) -> dict[str, float]:
    """The share of each column or pair of fields, largest first.

    It is empty for a learner that cannot say.
    """
    if isinstance(learner, glb_fast.RecordBandit):
        return {_pair(*fields): share for fields, share in learner.importance().items()}
    return _of_columns(learner) if isinstance(learner, glb_fast.ContextualBandit | glb_fast.GLBOMD) else {}


def _pair(context: str | None, action: str | None) -> str:
    return f"{context or '(any context)'} × {action or '(any action)'}"


def _of_columns(learner: glb_fast.ContextualBandit | glb_fast.GLBOMD) -> dict[str, float]:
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
