"""A field's raw numbers as a standard score, and hat functions over six knots."""

from typing import Any

import numpy as np

from glb_fast.reference._column_scale import ColumnScale


def number_terms(scale: ColumnScale, value: float, of_action: bool) -> dict[Any, float]:
    measured = scale.measured
    if scale.is_binary:
        return {value if value in measured else "other": float(value != 0 or of_action)}
    knots = np.quantile(measured[1:-1] if len(measured) >= 12 else measured, np.linspace(0, 1, 6))
    terms: dict[Any, float] = {"trend": np.clip((value - scale.centre) / scale.spread, -3, 3)}
    terms |= {knot: np.interp(value, knots, np.eye(6)[knot]) for knot in range(6)}
    for name, beyond in ("below", knots[0] - value), ("above", value - knots[-1]):
        terms[name] = min(np.log1p(max(beyond, 0) / scale.spread), 3)
    return {(scale.starts, name): x for name, x in terms.items()}
