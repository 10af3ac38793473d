"""What one reward, the mean of some trials, does to a logit of mean p and variance V."""

from typing import NamedTuple

import numpy as np

from glb_fast._types import Family
from glb_fast.reference._maths import implicit_logit, mean, slope


class Step(NamedTuple):
    shift: float = 0  # of p
    curvature: float = 0  # by which 1/V grows
    error: float = 0  # for the watch on surprises
    information: float = 0  # that error's variance at unit noise
    residual2: float = 0  # for the noise
    degrees: float = 0  # what that would be at unit noise


class Logit(NamedTuple):
    family: Family
    p: float
    variance: float

    def step(self, reward: float, trials: float, shift: float, curvature: float) -> Step:
        family, p, variance = self
        damped = trials / (1 + trials * slope(family, p) * variance)
        is_one_trial = family == "logistic" and reward in (0, 1)  # or may be, whatever its weight
        return Step(
            shift,
            curvature,
            error=damped * (reward - mean(family, p)),
            information=damped * slope(family, p) * (max(1, trials) if is_one_trial else 1),
            residual2=trials * (reward - mean(family, p + shift)) ** 2,
            degrees=(reward if family == "poisson" else 1) / (1 + curvature * variance),
        )

    def implicit_step(self, reward: float, trials: float) -> Step:
        """To the mode, with the mean curvature along the way."""
        family, p, variance = self
        z = implicit_logit(family, p, trials * variance, reward)
        is_long = abs(z - p) > 1e-5
        secant = (mean(family, z) - mean(family, p)) / (z - p) if is_long else slope(family, (p + z) / 2)
        return self.step(reward, trials, z - p, trials * secant)

    def conjugate_step(self, reward: float, trials: float, least_precision: float, adaptive: bool) -> Step:
        """The linear Bayes step of West, Harrison and Migon (1985).

        A Beta(α, β) has a logit of mode ln(α/β) and inverse curvature 1/α + 1/β. A Gamma(α, β) has a
        logarithm of the same mode, and 1/α. The one that matches p and V is updated exactly.
        """
        family, p, variance = self
        if family == "gaussian":
            return self.implicit_step(reward, trials)
        expected = mean(family, p)
        is_large_count = family == "poisson" and variance >= 1 and reward >= 100 * max(1, expected)
        leaps = is_large_count or (adaptive and variance >= 100)
        if leaps and trials <= 1:  # which so vague a prior would follow only by its logarithm
            z = implicit_logit(family, p, trials * variance, reward)
            return self.step(reward, trials, z - p, trials * slope(family, z))
        if family == "logistic":
            inverses = variance * np.array([mean("logistic", -p), expected])  # 1/α and 1/β
            growths = 1 + inverses * trials * [reward, 1 - reward]
            new_variance = np.sum(inverses / growths)
        else:
            growths = 1 + variance * trials * np.array([reward, expected])
            new_variance = variance / growths[0]
        shift = np.log(growths[0] / growths[1])
        least = min(trials * slope(family, p), least_precision - 1 / variance)
        return self.step(reward, trials, shift, max(1 / new_variance - 1 / variance, least))
