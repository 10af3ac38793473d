"""Play a learner against an environment and record what happened."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol

import numpy as np

from glb_fast._types import Array
from glb_fast.environments import Environment

__all__ = ["Learner", "Run", "simulate"]


class Learner(Protocol):
    """Anything with these two calls. The environment decides their arguments."""

    @property
    def select(self) -> Callable[..., Any]:
        """Makes a choice."""

    @property
    def update(self) -> Callable[..., Any]:
        """Learns from what followed."""


@dataclass(frozen=True, eq=False)
class Run:
    """One simulation, with an entry per round in each array.

    Attributes:
        reward: The reward that was drawn.
        regret: The mean reward of the best choice less that of the choice made.
        seconds: The time inside the learner's `select` and `update`, without the environment's.
    """

    reward: Array
    regret: Array
    seconds: Array


def simulate(
    learner: Learner,
    environment: Environment,
    rounds: int,
    seed: int | None = None,
    *,
    clock: Callable[[], float] = time.perf_counter,
) -> Run:
    """Let `learner` play `rounds` rounds of `environment`, learning as it goes.

    Args:
        learner: Anything with `select` and `update`. It is trained in place.
        environment: One of `glb_fast.environments`, or your own. It is left as it was.
        rounds: How many rounds to play. The run is shorter if the environment ends first, as a table does.
        seed: Fixes the environment's draws. The learner has its own seed.
        clock: Reads the time in seconds. `time.process_time` counts CPU time alone, but is slower to read.
    """
    if rounds < 0:
        raise ValueError(f"rounds must be at least 0, got {rounds}")
    # A child stream, so that rewards are independent of a problem drawn from `default_rng(seed)`.
    rng = np.random.default_rng(np.random.SeedSequence(seed).spawn(1)[0])
    select, update = learner.select, learner.update
    record = []
    for offer, respond in islice(environment.play(rng), rounds):
        start = clock()
        choice = select(*offer)
        selected = clock()
        updates, reward, regret = respond(choice)
        answered = clock()
        for arguments in updates:
            update(*arguments)
        record.append((reward, regret, clock() - answered + selected - start))
    return Run(*np.array(record, dtype=np.float64).reshape(-1, 3).T.copy())
