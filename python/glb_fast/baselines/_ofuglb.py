import math
from typing import Any

import numpy as np

from glb_fast._types import Array, Family
from glb_fast.baselines._base import Baseline
from glb_fast.baselines._geometry import maximize_in_lens
from glb_fast.baselines._history import History

_TOLERANCE = 1e-4  # on a score, as a share of S


class OFUGLB(Baseline):
    """Optimism over a likelihood-ratio confidence set (Lee, Yun, Jun 2024).

    θ̂ minimises the total loss L over |θ| ≤ S. An arm's score is the largest xᵀθ over the θ of that ball with

        L(θ) ≤ L(θ̂) + β²,    β² = ln(1/δ) + d·ln max(e, 2eS·L_t/d),

    where L_t is a Lipschitz constant of L. A round costs O(td²) for each arm that may still win.

    Checked: β against its restatement in the GLB-OMD paper, and the ellipsoid against the authors' code.
    Ours: the solver, and L_t = Σ|x|·max|μ(±S) − r|/g, which for logistic rewards is below the authors'
    (1 + S/2)·t and so gives a smaller set.

    Args:
        ellipsoid: Play OFUGLB-e, whose set is the part of the ball where ‖θ − θ̂‖² ≤ 2(1 + RS)(1 + β²) in the
            norm of ∇²L(θ̂) + (1 + RS)/(2S²)·I. It is larger, and needs one pass over the data for all arms.
            That ridge is the paper's. The authors' code now has 1/(8S²(1 + S)), which at the same radius
            gives a larger set and more regret.
        options: `norm_bound`, `delta`, `confidence_scale` and `dispersion`, as for every baseline.
    """

    def __init__(
        self, dim: int, family: Family = "logistic", *, ellipsoid: bool = False, **options: Any
    ) -> None:
        self.ellipsoid = ellipsoid
        super().__init__(dim, family, **options)

    def _start(self) -> None:
        self._history = History(self.dim, self._link)
        self._theta = np.zeros(self.dim)
        self._extreme_means = self._link.mean(np.array([-self.norm_bound, self.norm_bound])).tolist()
        self._lipschitz = 0.0
        self._last_points = np.zeros((1, self.dim))

    def _learn(self, x: Array, reward: float) -> None:
        self._history.add(x, reward)
        worst_error = max(abs(mean - reward) for mean in self._extreme_means)
        self._lipschitz += math.sqrt(x @ x) * worst_error / self._link.dispersion

    def _scores(self, arms: Array) -> Array:
        return self._solve(arms, winner_only=False)

    def _contest(self, arms: Array) -> Array:
        return self._solve(arms, winner_only=True)

    def _solve(self, arms: Array, winner_only: bool) -> Array:
        self._theta = self._history.fit(self._theta, self.norm_bound)
        if self.confidence_scale == 0:
            return arms @ self._theta
        complexity = 1 + math.log(max(1, 2 * self.norm_bound * self._lipschitz / self.dim))
        budget = self.dim * complexity - math.log(self.delta)  # β²
        if self.ellipsoid:
            return self._over_ellipsoid(arms, budget)
        return self._over_likelihood_set(arms, self.confidence_scale**2 * budget, winner_only)

    def _over_ellipsoid(self, arms: Array, budget: float) -> Array:
        inflation = 1 + self._link.concordance * self.norm_bound
        _, _, (hessian,) = self._history.expand(self._theta[None])
        scales, axes = np.linalg.eigh(hessian)
        scales += inflation / (2 * self.norm_bound**2)
        centre = self._theta @ axes
        level = self.confidence_scale**2 * inflation * (1 + budget) - scales @ centre**2 / 2
        levels = np.full(len(arms), level)
        return maximize_in_lens(arms @ axes, scales[None], scales[None] * centre, levels, self.norm_bound)[0]

    def _over_likelihood_set(self, arms: Array, budget: float, winner_only: bool) -> Array:
        """Raise a lower bound and cut an upper bound on each arm's score until they meet, or one arm has won.

        Each arm has a point, which takes Newton steps towards the place where that arm scores most. It starts
        from the last round's point that suits the arm best.
        """
        bound, fit = self.norm_bound, self._theta
        (least_loss,), _, _ = self._history.expand(fit[None])
        lower, upper = arms @ fit, bound * np.linalg.norm(arms, axis=1)
        self._last_points = self._last_points[(arms @ self._last_points.T).argmax(axis=1)]
        rows = np.arange(len(arms))  # the arms that are still open
        for _ in range(100):
            points = self._last_points[rows]
            losses, gradients, hessians = self._history.expand(points)
            excess = losses - least_loss
            # L is convex, so a point that overshoots is in the set once it is pulled back this far towards θ̂.
            inside = fit + (points - fit) * (budget / np.maximum(excess, budget))[:, None]
            lower = np.maximum(lower, (inside @ arms.T).max(axis=0))

            ceilings, targets = self._maximize_models(
                arms[rows], points, budget - excess, gradients, hessians
            )
            upper[rows] = np.minimum(upper[rows], ceilings)
            self._last_points[rows] += self._history.damped(targets - points)
            rows = np.flatnonzero(upper > (lower.max() if winner_only else lower) + _TOLERANCE * bound)
            if rows.size == 0 or (winner_only and rows.tolist() == [lower.argmax()]):
                return lower
        raise ArithmeticError("OFUGLB's optimistic scores did not converge")

    def _maximize_models(
        self, arms: Array, points: Array, slack: Array, gradients: Array, hessians: Array
    ) -> tuple[Array, Array]:
        """Maximise each arm's score with L replaced by two quadratics around its point.

        With the Hessian divided by 1 + RS the quadratic lies below L on the whole ball (by self-concordance),
        so its maximum is an upper bound. With the Hessian as it is, its best point is Newton's next target.
        """
        bound, count = self.norm_bound, len(arms)
        scales, axes = np.linalg.eigh(hessians)
        rotated = np.stack([arms, points, gradients], axis=1) @ axes
        arms, points, gradients = np.concatenate([rotated, rotated]).swapaxes(0, 1)
        scales = np.maximum(np.concatenate([scales / (1 + self._link.concordance * bound), scales]), 0)
        level = np.concatenate([slack, slack]) + ((gradients - scales * points / 2) * points).sum(axis=1)
        maxima, best = maximize_in_lens(arms, scales, scales * points - gradients, level, bound)
        targets = (axes @ best[count:, :, None])[:, :, 0]
        return maxima[:count], targets * bound / np.maximum(np.linalg.norm(targets, axis=1)[:, None], bound)
