import math

import numpy as np

from glb_fast._types import Array
from glb_fast.baselines._base import Baseline
from glb_fast.baselines._geometry import Design, project_diagonal, widths
from glb_fast.extras import needs_extra

with needs_extra("baselines"):
    from scipy.optimize import brentq


class ECOLog(Baseline):
    """Proximal steps on the logistic loss (Faury, Abeille, Jun, Calauzènes 2022). Logistic rewards only.

    This is the variant without a warm-up. θ takes a proximal step on each loss ℓ in the metric
    W = λI + Σμ′(xᵀθ)·xxᵀ with λ = d, and θ̄ takes a further one on the losses of both rewards. The score is
    xᵀθ + β‖x‖ in the W⁻¹ norm, for

        β² = 2λS² + (1 + S)²·[√λ/2 + (2/√λ)·ln(2√(1 + t/(4λ))/δ)] + Σ[2(1 + S)(ℓ(θ̄) − ℓ(θ)) − ½‖θ − θ̄‖_W].

    A round costs O(d³), and O(d²) per arm.

    Checked: the steps and β agree with the authors' code, which takes λ = 1, solves each step roughly and
    adds the bonus to μ(xᵀθ). Unchecked: the paper's theorem, of which that code calls β a refinement.

    Attributes:
        violations: The updates with μ′(xᵀθ̄) > 2μ′(xᵀθ), for which the analysis does not hold.
    """

    def _start(self) -> None:
        if self.family != "logistic":
            raise ValueError(f"ECOLog is for the logistic family only, got {self.family!r}")
        self._design = Design(self.dim, self.dim)
        self._theta = np.zeros(self.dim)
        self._excess = 0.0  # the sum in β²
        self.violations = 0

    def _scores(self, arms: Array) -> Array:
        bound, root = self.norm_bound, math.sqrt(self.dim)
        confidence = math.log(2 * math.sqrt(1 + (self.rounds + 1) / (4 * self.dim)) / self.delta)
        squared = 2 * self.dim * bound**2 + (1 + bound) ** 2 * (root / 2 + 2 / root * confidence)
        radius = self.confidence_scale * math.sqrt(max(squared + self._excess, 0))
        return arms @ self._theta + radius * widths(arms, self._design.inverse)

    def _learn(self, x: Array, reward: float) -> None:
        scales, axes = np.linalg.eigh(self._design.matrix)  # both steps are taken along W's axes
        arm = x @ axes
        theta = self._proximal_step(self._theta @ axes, arm, scales, trials=1, successes=reward)
        hedged = self._proximal_step(theta, arm, scales, trials=2, successes=1)

        logits = np.array([arm @ theta, arm @ hedged])
        cumulants, _, (slope, hedged_slope) = self._link.expand(logits)
        loss, hedged_loss = cumulants - reward * logits
        distance = math.sqrt(scales @ (theta - hedged) ** 2)
        self._excess += 2 * (1 + self.norm_bound) * (hedged_loss - loss) - distance / 2
        self.violations += int(hedged_slope > 2 * slope)
        self._theta = axes @ theta
        self._design.add(x, slope)

    def _proximal_step(self, start: Array, arm: Array, scales: Array, trials: int, successes: float) -> Array:
        """Minimise ½‖θ − start‖²_W + trials·m(xᵀθ) − successes·xᵀθ over the ball, for W = diag(scales).

        The minimiser is the projection of start − s·W⁻¹x, where s is the loss's derivative at that point.
        """
        direction = arm / scales

        def moved(s: float) -> Array:
            return project_diagonal(start - s * direction, scales, self.norm_bound)

        return moved(
            brentq(lambda s: s - trials * self._link.mean(arm @ moved(s)) + successes, -1, 1, xtol=1e-9)
        )
