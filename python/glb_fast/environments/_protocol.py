"""What an environment is, and the wrapper that delays any environment's rewards."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from glb_fast.environments._checks import at_least_one


class Outcome(NamedTuple):
    """What follows from a choice.

    Attributes:
        updates: The arguments of each call of `update` that is due now: usually one call.
        reward: The reward that was drawn.
        regret: The mean reward of the best choice less that of the choice made.
    """

    updates: Sequence[tuple[Any, ...]]
    reward: float
    regret: float


class Round(NamedTuple):
    """One decision.

    Attributes:
        offer: The arguments of `select`.
        respond: Takes what `select` returned. It is called once, before the next round is drawn.
    """

    offer: tuple[Any, ...]
    respond: Callable[[Any], Outcome]


class Environment(Protocol):
    """A problem that `simulate` can run."""

    def play(self, rng: np.random.Generator) -> Iterator[Round]:
        """Yield the rounds of one run, taking all randomness from `rng`."""


class LateRewards:
    """Another environment whose rewards arrive together, after every `batch` decisions.

    The rewards of an unfinished last batch count in the run, but never reach the learner.
    """

    def __init__(self, environment: Environment, batch: int) -> None:
        self.environment = environment
        self.batch = at_least_one("batch", batch)

    def play(self, rng: np.random.Generator) -> Iterator[Round]:
        """Yield the rounds of one run, taking all randomness from `rng`."""
        waiting: list[tuple[Any, ...]] = []

        def respond(choice: Any) -> Outcome:
            nonlocal waiting
            updates, reward, regret = current.respond(choice)
            waiting += updates
            if number % self.batch:
                return Outcome((), reward, regret)
            due, waiting = waiting, []
            return Outcome(due, reward, regret)

        for number, current in enumerate(self.environment.play(rng), start=1):  # noqa: B007 (read by respond)
            yield Round(current.offer, respond)
