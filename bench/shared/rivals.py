"""The opponents in the regret benchmark.

LinUCB and Laplace UCB are settings of our own learner, which the tests hold to dense NumPy versions.
"""

from typing import Any

import numpy as np

import glb_fast


def linucb(dim: int, alpha: float, seed: int) -> glb_fast.GLBOMD:
    return glb_fast.GLBOMD(dim, "gaussian", regularization=1, dispersion=1, radius=alpha, seed=seed)


def laplace_ucb(dim: int, family: Any, seed: int) -> glb_fast.GLBOMD:
    """One pass, a unit prior, the true noise, and the 0.99 quantile of the Laplace posterior.

    A `step_size` selects the step to the mode, with the curvature there.
    """
    return glb_fast.GLBOMD(dim, family, regularization=1, dispersion=1, radius=2.33, step_size=1, seed=seed)


class SquareCB:
    """Vowpal Wabbit's, on a fixed arm set, in the best of five settings tried. Rewards must not be late."""

    def __init__(self, dim: int, family: Any, seed: int) -> None:
        import vowpalwabbit

        self.model = vowpalwabbit.Workspace("--cb_explore_adf --squarecb --gamma_scale 100 -l 2 --quiet")
        self.rng = np.random.default_rng(seed)
        self.examples: list[Any] = []

    def select(self, arms: np.ndarray) -> int:
        if not self.examples:
            self.examples = self.model.parse([vowpal_wabbit_line(x) for x in arms])
        chances = np.array(self.model.predict(self.examples))
        self.arm = int(self.rng.choice(len(arms), p=chances / chances.sum()))
        self.chance = chances[self.arm]
        return self.arm

    def update(self, x: np.ndarray, reward: float) -> None:
        labelled = self.model.parse([f"0:{-reward}:{self.chance} {vowpal_wabbit_line(x)}"])
        self.model.learn([*self.examples[: self.arm], *labelled, *self.examples[self.arm + 1 :]])


def vowpal_wabbit_line(features: np.ndarray) -> str:
    return "|a " + " ".join(f"{index}:{value:.6f}" for index, value in enumerate(features.tolist()))
