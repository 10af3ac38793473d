"""Many trials of several algorithms, run in parallel, and what they add up to."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from glb_fast.cli._algorithms import make_learner
from glb_fast.cli._console import progress
from glb_fast.cli._problem import Problem
from glb_fast.cli._trials import Array, Trial, play_trial
from glb_fast.cli.plots import Curve, Panel
from glb_fast.extras import needs_extra

Results = Mapping[str, Sequence[Trial]]  # by algorithm


class _ReportingParallel(Parallel):
    """Reports progress through joblib's own hook, since Ray's backend cannot yield results as they come."""

    def __init__(self, advance: Callable[[int], None], **options: Any) -> None:
        super().__init__(**options)
        self._advance, self._reported = advance, 0

    def print_progress(self) -> None:
        self._advance(self.n_completed_tasks - self._reported)
        self._reported = self.n_completed_tasks


def run_trials(
    algorithms: Sequence[str],
    problem: Problem,
    trials: int,
    seed: int,
    *,
    jobs: int = -1,
    backend: str = "loky",
    **options: Any,
) -> Results:
    """Play each algorithm on the same `trials` draws of the problem. `options` go to `make_learner`."""
    for name in algorithms:
        make_learner(name, problem, 0, **options)  # refuse a bad name or option before any work
    if backend == "ray":
        with needs_extra("ray"):
            import ray
            from ray.util.joblib import register_ray
        if not ray.is_initialized() and not os.environ.get("RAY_ADDRESS"):  # or Ray would start one
            raise ValueError("--backend ray needs a cluster: set RAY_ADDRESS to its address, or to auto")
        register_ray()
    tasks = [
        delayed(play_trial)(name, problem, seed, n, **options) for name in algorithms for n in range(trials)
    ]
    with progress("Playing trials", len(tasks)) as advance:
        # One task at a time: joblib would size its batches on the quick algorithms, then starve on the slow.
        done = _ReportingParallel(advance, n_jobs=jobs, backend=backend, batch_size=1)(tasks)
    return {name: done[place * trials : (place + 1) * trials] for place, name in enumerate(algorithms)}


def mean_and_margin(samples: Sequence[Any]) -> tuple[Array, Array]:
    """The mean over trials, and half the width of its 99% Student's t interval (NaN for one trial)."""
    with needs_extra("baselines"):
        from scipy.special import stdtrit

    count, mean = len(samples), np.mean(samples, axis=0)
    if count == 1:
        return mean, mean * math.nan
    return mean, stdtrit(count - 1, 0.995) * np.std(samples, axis=0, ddof=1) / math.sqrt(count)


def microseconds_per_round(trials: Sequence[Trial]) -> Array:
    """The mean over trials, for the rounds that lead up to each checkpoint."""
    seconds = np.mean([trial.seconds for trial in trials], axis=0)
    return 1e6 * np.diff(seconds, prepend=0) / np.diff(trials[0].rounds, prepend=0)


def summary(algorithm: str, trials: Sequence[Trial]) -> dict[str, Any]:
    regrets = [trial.regret[-1] for trial in trials]
    regret, margin = mean_and_margin(regrets)
    pace = microseconds_per_round(trials)
    tenth = max(1, len(pace) // 10)
    return {
        "algorithm": algorithm,
        "regret": float(regret),
        "regret_margin": None if math.isnan(margin) else float(margin),
        "worst_regret": float(max(regrets)),
        "seconds": float(np.mean([trial.seconds[-1] for trial in trials])),
        "early_microseconds": float(pace[:tenth].mean()),
        "late_microseconds": float(pace[-tenth:].mean()),
        "state_bytes": trials[0].state_bytes,
    }


def regret_panel(title: str, results: Results) -> Panel:
    """Mean regret with 99% bands, on a logarithmic axis since the field spans several powers of ten."""
    curves = []
    for name, trials in results.items():
        mean, margin = mean_and_margin([trial.regret for trial in trials])
        band = (np.maximum(mean - margin, mean.min() / 2), mean + margin)  # the axis cannot reach 0
        curves.append(Curve(name, trials[0].rounds, mean, band))
    return Panel(title, "round", "regret so far", curves, log_y=any(np.any(c.y) for c in curves))


def time_panel(title: str, results: Results) -> Panel:
    curves = [
        Curve(name, trials[0].rounds, microseconds_per_round(trials)) for name, trials in results.items()
    ]
    return Panel(title, "round", "µs per round", curves, log_y=True)
