"""One ellipsoid, and the steps that move it."""

import numpy as np

from glb_fast._types import Array
from glb_fast.reference._maths import cumulant, implicit_logit, largest_slope, mean, project, slope, softmax
from glb_fast.reference._settings import Settings
from glb_fast.reference._step import Logit, Step

_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(9)


class Ellipsoid:
    def __init__(self, settings: Settings, precision: Array) -> None:
        self.settings = settings
        self.theta: Array = np.zeros(len(precision))
        self.H = precision.copy()
        self.radius2 = settings.certified_radius2
        self.updates = 0.0
        self.alarms = 0

    def widths(self, rows: Array) -> Array:
        return np.sqrt(np.sum(rows * np.linalg.solve(self.H, rows.T).T, axis=-1))

    def add(self, u: Array, weight: float, target: float) -> None:
        """Adds weight·(uᵀθ − target)² to the quadratic."""
        self.H = self.H + weight * np.outer(u, u)
        self.theta = self.theta + weight * (target - u @ self.theta) * np.linalg.solve(self.H, u)

    def pull(self, u: Array, weight: float, target: float) -> None:
        """The same, but it leaves a ten-thousandth of the precision along u."""
        self.add(u, max(weight, (1e-4 - 1) / float(self.widths(u)) ** 2), target)

    def widen(self, v: Array, variance: float) -> None:
        """Adds variance·vvᵀ to H⁻¹."""
        self.H = self.H - np.outer(self.H @ v, self.H @ v) / (1 / variance + v @ self.H @ v)

    def omd_step(self, x: Array, reward: float, weight: float) -> Step:
        s, family = self.settings, self.settings.family
        g = s.g / weight
        z = logit = float(x @ self.theta)
        variance = float(self.widths(x) ** 2)
        if s.tuning == "practical":
            z = implicit_logit(family, logit, s.eta * variance / g, reward)
        trial = self.H + s.eta * slope(family, z) / g * np.outer(x, x)
        # The implicit step's gradient is taken at its end point, and so needs no curvature.
        metric = self.H if s.tuning == "practical" else trial
        point = self.theta - s.eta * (mean(family, z) - reward) / g * np.linalg.solve(metric, x)
        self.theta = project(point, trial, s.norm_bound)
        self.H = self.H + slope(family, x @ self.theta) / g * np.outer(x, x)
        return Logit(family, logit, variance).step(reward, 1 / g, z - logit, slope(family, z) / g)

    def conjugate_step(self, x: Array, logit: float, reward: float, weight: float) -> Step:
        """Of a logit that moves with θ as xᵀθ does."""
        s = self.settings
        direction = np.linalg.solve(self.H, x)
        variance = float(x @ direction)
        if variance == 0:
            return Logit(s.family, logit, 0).step(reward, weight / s.g, 0, 0)
        least_precision = 1 / 2 if s.adaptive and s.kind == "contextual" else 0
        step = Logit(s.family, logit, variance).conjugate_step(
            reward, weight / s.g, least_precision, s.adaptive
        )
        self.H = self.H + step.curvature * np.outer(x, x)
        self.theta = project(self.theta + step.shift / variance * direction, self.H, s.norm_bound)
        return step

    def softmax_step(self, features: Array, outcome: int, weight: float) -> None:
        """``features`` has a row for each outcome."""
        s, start = self.settings, self.theta

        def derivatives(theta: Array) -> tuple[Array, Array]:
            chances = softmax(features @ theta)
            centred = features - chances @ features
            return -weight * centred[outcome], weight * centred.T @ (chances[:, None] * centred)

        # The paper's step is the first of Newton's on ‖θ − start‖²_H/2η + loss; the implicit is their limit.
        theta = start
        for _ in range(1000):
            gradient, hessian = derivatives(theta)
            trial = self.H + s.eta * hessian
            step = np.linalg.solve(trial, self.H @ (theta - start) + s.eta * gradient)
            spread = np.ptp(features @ step)
            theta = theta - step / (1 if s.tuning == "theorem" else 1 + spread)
            if s.tuning == "theorem" or spread < 1e-12:
                break
        self.theta = project(theta, trial, s.norm_bound)
        self.H = self.H + derivatives(self.theta)[1]

    def certified_step(self, x: Array, reward: float, weight: float) -> None:
        s, family = self.settings, self.settings.family
        g = s.g / weight
        if not x.any():
            return
        logit, variance = float(x @ self.theta), float(self.widths(x) ** 2)
        half_width, reach = np.sqrt(self.radius2 * variance), s.S * np.linalg.norm(x)
        low, high = max(logit - half_width, -reach), min(logit + half_width, reach)
        if low > high:
            self._alarm()
            return self.certified_step(x, reward, weight)

        # The loss is at least loss(z) + gradient·(· − z) + curvature·(· − z)²/2 on [low, high].
        z = np.clip(implicit_logit(family, logit, variance / g, reward), low, high)
        gradient = (mean(family, z) - reward) / g
        curvature = min(self._secant_curvature(z, end) for end in (low, high)) / g
        old_theta, old_H = self.theta, self.H
        self.H = old_H + curvature * np.outer(x, x)
        self.theta = old_theta - (gradient + curvature * (logit - z)) * np.linalg.solve(self.H, x)

        # Q(θ) = ‖θ − c‖²_A − β² gains twice (that quadratic − the mixture's loss); read it at the old centre.
        bound = (cumulant(family, z) - reward * z) / g + (gradient + curvature * (logit - z) / 2) * (
            logit - z
        )
        move = old_theta - self.theta
        self.radius2 += move @ self.H @ move - 2 * (
            bound - self._mixture_loss(reward, g, logit, variance, low, high)
        )
        if self.radius2 < 0:
            self._alarm()

    def _alarm(self) -> None:
        self.alarms += 1
        self.theta = project(self.theta, self.H, self.settings.S)
        self.radius2 = self.settings.size + 2 * self.settings.log_level

    def _secant_curvature(self, z: float, end: float) -> float:
        """2[m(end) − m(z) − μ(z)(end − z)]/(end − z)², as the integral of 2(1 − t)μ′ along the way."""
        family = self.settings.family
        if abs(end - z) > 1:
            return (
                2
                * (cumulant(family, end) - cumulant(family, z) - mean(family, z) * (end - z))
                / (end - z) ** 2
            )
        nodes, weights = np.polynomial.legendre.leggauss(8)
        t = (nodes + 1) / 2
        return np.sum(weights * (1 - t) * slope(family, z + t * (end - z)))

    def _mixture_loss(
        self, reward: float, g: float, logit: float, variance: float, low: float, high: float
    ) -> float:
        family = self.settings.family
        if family == "gaussian":
            return ((reward - logit) ** 2 / (g + variance) + np.log1p(variance / g) - reward**2 / g) / 2
        if family == "logistic" and g == 1:
            nodes, log_weights = np.clip(logit + _NODES * np.sqrt(variance), low, high), np.log(_NODE_WEIGHTS)
        else:
            sharpness = 1 / variance + largest_slope(family, low, high) / g
            cells = int(np.clip(np.ceil((high - low) * np.sqrt(sharpness)), 9, 4096))
            nodes = low + (high - low) * (np.arange(cells) + 0.5) / cells
            log_weights = -((nodes - logit) ** 2) / (2 * variance)
        losses = (cumulant(family, nodes) - reward * nodes) / g
        return np.logaddexp.reduce(log_weights) - np.logaddexp.reduce(log_weights - losses)
