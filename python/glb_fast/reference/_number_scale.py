"""A field's raw numbers as a standard score, and hat functions over six knots."""

from typing import Any

import numpy as np

SAMPLE, YOUTH = 64, 256


class NumberScale:
    def __init__(self) -> None:
        self.sample: list[float] = []  # distinct values
        self.fitted = np.zeros(1)  # that sample, sorted, as it was when the terms were last set
        self.count = self.starts = self.oldest = 0
        self.strays = 0.0

    def observe(self, value: float) -> None:
        self.count += 1
        binary, new = len(self.fitted) <= 2, value not in self.sample
        if binary:
            stray = value not in self.fitted
        else:
            outgrown = (
                len(self.sample) >= 4 * len(self.fitted) and value not in self.sample[: len(self.fitted)]
            )
            stray = outgrown or not self.fitted[0] <= value <= self.fitted[-1]
        self.strays = (
            self.strays + 1 if stray else max(0, self.strays - (0 if binary and value == 0 else 1 / 3))
        )
        stride = 2**self.starts
        if new and len(self.sample) < SAMPLE:
            self.sample.append(value)
            if self.count <= YOUTH or len(self.sample) <= 2:
                return self._fit(anew=False)
        elif new and stray and int(self.strays) % stride == 0:
            self.sample[self.oldest], self.oldest = value, (self.oldest + 1) % SAMPLE
        if self.strays >= stride * SAMPLE / 2:
            self._fit(anew=True)

    def _fit(self, anew: bool) -> None:
        self.fitted, self.strays, self.starts = np.sort(self.sample), 0, self.starts + anew

    def terms(self, value: float, of_action: bool) -> dict[Any, float]:
        if len(self.fitted) <= 2:
            return {value if value in self.fitted else "other": float(value != 0 or of_action)}
        knots = np.quantile(
            self.fitted[1:-1] if len(self.fitted) >= 12 else self.fitted, np.linspace(0, 1, 6)
        )
        lower, median, upper = np.quantile(self.fitted, [0.25, 0.5, 0.75])
        spread = (upper - lower) / 1.349
        terms: dict[Any, float] = {"trend": np.clip((value - median) / spread, -3, 3)}
        terms |= {knot: np.interp(value, knots, np.eye(6)[knot]) for knot in range(6)}
        for name, beyond in ("below", knots[0] - value), ("above", value - knots[-1]):
            terms[name] = min(np.log1p(max(beyond, 0) / spread), 3)
        return {(self.starts, name): x for name, x in terms.items()}
