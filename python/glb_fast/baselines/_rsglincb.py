import math
import operator
from typing import Any

import numpy as np

from glb_fast._types import Array, Family
from glb_fast.baselines._base import Baseline
from glb_fast.baselines._geometry import Design, widths
from glb_fast.baselines._history import History
from glb_fast.baselines._links import ASSUMED_LARGEST_COUNT


class RSGLinCB(Baseline):
    """Rarely switching fits after a warm-up (Sawarni, Das, Barman, Sinha 2024). Not for Gaussian rewards.

    While some arm has ‖x‖² ≥ τ in the V⁻¹ norm of the warm-up arms, the widest arm is played, and the scores
    are those widths. Otherwise the warm-up fit rules out arms that lose by its margin γ√κ·‖x‖ (they score
    −∞), and the rest score xᵀθ + β‖x‖ in the H⁻¹ norm, with θ and H renewed only when det H has grown enough.
    With J = d·ln(horizon/δ) and rewards up to M (1, or 100 for counts):

    | constants | λ | γ | τ | β | growth | a round's weight in H |
    | --- | --- | --- | --- | --- | --- | --- |
    | the theory's | J/M² | 25MS√J | 1/(γ²κM²) | 150√J | 2 | μ̇/e |
    | `tuned` | ½ | MS√J | 100/(κM⁴S²d) | 4√J | 1.5 | μ̇ |

    With the theory's constants the warm-up lasts about γ²κ rounds, 2.8 million for S = 3 and d = 2, so the
    algorithm only explores. `confidence_scale` multiplies γ and β, and divides τ by its square.

    Checked: the theory's constants for M = 1 against the benchmark code of Lee, Yun and Jun (2024), and the
    tuned ones against the authors' code (which also pools the two fits; this class does not). Unchecked: the
    paper's text, and so the theory's powers of M.

    Args:
        horizon: The number of rounds that will be played.
        tuned: Use the constants of the authors' own experiments, which their proof does not cover.
        options: `norm_bound`, `delta` and `confidence_scale`, as for every baseline.
    """

    def __init__(
        self, dim: int, family: Family = "logistic", *, horizon: int, tuned: bool = False, **options: Any
    ) -> None:
        if operator.index(horizon) < 1:
            raise ValueError(f"horizon must be at least 1, got {horizon}")
        if family == "gaussian":
            raise ValueError("RSGLinCB needs rewards that are never negative, got the gaussian family")
        self.horizon, self.tuned = horizon, tuned
        super().__init__(dim, family, **options)

    def _start(self) -> None:
        largest = 1.0 if self.family == "logistic" else ASSUMED_LARGEST_COUNT
        kappa, reach = 1 / self._link.least_slope, self.confidence_scale * largest * self.norm_bound
        complexity = self.dim * math.log(self.horizon / self.delta)  # J
        if self.tuned:
            self._ridge, margin, radius, self._growth = 0.5, 1, 4, 1.5
            self._strictness = kappa * (reach * largest) ** 2 * self.dim / 100  # 1/τ
        else:
            self._ridge, margin, radius, self._growth = complexity / largest**2, 25, 150, 2
            self._strictness = kappa * (margin * reach * largest) ** 2 * complexity
        self._margin = margin * reach * math.sqrt(complexity * kappa)  # γ√κ
        self._radius = radius * self.confidence_scale * math.sqrt(complexity)

        self._warm_up, self._rest = History(self.dim, self._link), History(self.dim, self._link)
        self._warm_design, self._curvature = Design(self.dim, self._ridge), Design(self.dim, self._ridge)
        self._warm_theta, self._warm_fitted = np.zeros(self.dim), 0
        self._switch()

    def _switch(self) -> None:
        """Renew θ and the H that the scores use."""
        self._theta = self._rest.fit(np.zeros(self.dim), self.norm_bound)
        self._frozen_inverse = self._curvature.inverse.copy()
        self._next_switch = self._curvature.log_growth + math.log(self._growth)

    def _warm_fit(self) -> Array:
        """Fitted on demand. A fit in every round of the warm-up would cost more and change no decision."""
        if self._warm_fitted < self._warm_up.count:
            self._warm_theta = self._warm_up.fit(self._warm_theta, ridge=self._ridge)
            self._warm_fitted = self._warm_up.count
        return self._warm_theta

    def _scores(self, arms: Array) -> Array:
        spread = widths(arms, self._warm_design.inverse)
        if self._strictness * spread.max() ** 2 >= 1:
            return spread
        if self._curvature.log_growth > self._next_switch:
            self._switch()
        logits, margins = arms @ self._warm_fit(), self._margin * spread
        optimistic = arms @ self._theta + self._radius * widths(arms, self._frozen_inverse)
        return np.where(logits + margins < (logits - margins).max(), -np.inf, optimistic)

    def _learn(self, x: Array, reward: float) -> None:
        # The arm itself tells which kind of round it was, so nothing need remember the last choice.
        if self._strictness * (x @ self._warm_design.inverse @ x) >= 1:
            self._warm_up.add(x, reward)
            self._warm_design.add(x)
        else:
            _, _, slope = self._link.expand(x @ self._warm_fit())
            self._rest.add(x, reward)
            self._curvature.add(x, float(slope) / (1 if self.tuned else math.e))
