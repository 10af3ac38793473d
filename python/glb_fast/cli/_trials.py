"""One trial of an algorithm on a problem."""

import pickle
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glb_fast.cli._algorithms import make_learner
from glb_fast.cli._problem import Problem
from glb_fast.environments import Environment
from glb_fast.simulation import Learner, Run, simulate

Array = NDArray[np.float64]

_CHECKPOINTS = 100


@dataclass(frozen=True, eq=False)
class Trial:
    """A run, thinned to its totals at up to a hundred evenly spread checkpoints."""

    rounds: Array
    reward: Array
    regret: Array
    seconds: Array
    state_bytes: int | None


def play_trial(algorithm: str, problem: Problem, seed: int, number: int = 0, **options: Any) -> Trial:
    """Trials with the same seed and number face the same θ and arms, whatever the algorithm."""
    for_problem, for_rewards, for_learner = np.random.SeedSequence([seed, number]).generate_state(3).tolist()
    learner = make_learner(algorithm, problem, for_learner, **options)
    run = timed_run(learner, problem.draw(np.random.default_rng(for_problem)), problem.rounds, for_rewards)
    rounds = np.unique(np.ceil(np.arange(1, _CHECKPOINTS + 1) * problem.rounds / _CHECKPOINTS))
    reward, regret, seconds = np.cumsum([run.reward, run.regret, run.seconds], axis=1)[
        :, rounds.astype(int) - 1
    ]
    return Trial(rounds, reward, regret, seconds, state_bytes(learner))


def timed_run(learner: Learner, environment: Environment, rounds: int, seed: int) -> Run:
    """Simulate on this thread's CPU clock, which stands still while other trials have the core."""
    run = simulate(learner, environment, rounds, seed, clock=time.thread_time)
    # A reading of that clock takes about as long as a small native round, and each round includes two.
    reading = np.median(np.diff([time.thread_time() for _ in range(1000)]))
    return Run(run.reward, run.regret, np.maximum(run.seconds - 2 * reading, 0))


def state_bytes(learner: Learner) -> int | None:
    """The size of the learner's pickle, if it has one."""
    try:
        return len(pickle.dumps(learner))
    except (pickle.PicklingError, TypeError, AttributeError):
        return None
