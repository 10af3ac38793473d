"""pytest-benchmark suites: each call beside the NumPy reference and a plain NumPy LinUCB.

pytest bench/speed --benchmark-group-by=func,param:size
"""

from typing import Any

import numpy as np
import pytest

import glb_fast
from bench.speed.contestants import WARM_UP, LinUCB, Problem, our_rounds, updates
from glb_fast import reference

pytestmark = [
    pytest.mark.parametrize("size", [(5, 10), (20, 100), (50, 1000)], ids=str),
    pytest.mark.parametrize("library", ["native", "reference", "linucb"]),
]


def make(library: str, dim: int, **options: Any) -> Any:
    if library == "linucb":
        return LinUCB(dim)
    return (glb_fast if library == "native" else reference).GLBOMD(dim, seed=0, **options)


def trained(library: str, problem: Problem) -> Any:
    bandit = make(library, problem.dim)
    our_rounds(bandit, problem)(WARM_UP if library == "native" else 50)  # only pruning gains from training
    return bandit


def optimistic_scores(bandit: Any, arms: np.ndarray) -> np.ndarray:
    """x·θ + β‖x‖ in the inverse of the precision, for every arm and by a dense solve."""
    if isinstance(bandit, LinUCB):
        precision = np.linalg.inv(bandit.inverse)
        radius = bandit.beta
    else:
        precision = bandit.precision
        radius = bandit.radius
    widths = np.sqrt(np.sum(arms.T * np.linalg.solve(precision, arms.T), axis=0))
    return arms @ bandit.theta + radius * widths


def test_select(benchmark: Any, library: str, size: tuple[int, int]) -> None:
    problem = Problem(*size)
    bandit = trained(library, problem)
    arms = problem.sets[0]
    assert benchmark(bandit.select, arms) == optimistic_scores(bandit, arms).argmax()


def test_round(benchmark: Any, library: str, size: tuple[int, int]) -> None:
    problem = Problem(*size)
    bandit = trained(library, problem)
    before = bandit.theta.copy()
    benchmark(our_rounds(bandit, problem), 1)
    assert (bandit.theta != before).any()


@pytest.mark.parametrize("bound", [100, 0.01], ids=["projection idle", "projection active"])
def test_update(benchmark: Any, library: str, size: tuple[int, int], bound: float) -> None:
    bandit = make(library, size[0], family="gaussian", regularization=1, dispersion=1, norm_bound=bound)
    play = updates(bandit, size[0])
    play(20)
    benchmark(play, 1)
    on_the_sphere = bandit.theta @ bandit.theta == pytest.approx(bound**2)
    assert on_the_sphere == (bound < 1 and library != "linucb")
