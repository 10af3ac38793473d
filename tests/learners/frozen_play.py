"""The play that the "next choices" and "next theta" in tests/snapshots/v1 came from. Frozen, as they are."""

import numpy as np

from glb_fast.environments import on_sphere

UPDATES = {
    "GLBOMD": lambda x, won: (x, won),
    "ContextualBandit": lambda x, won: (x, "a" if won else 7, won),
    "DuelingBandit": lambda x, won: (x, np.zeros(len(x)), won),
    "MultinomialBandit": lambda x, won: (x, won),
    "AssortmentBandit": lambda x, won: (x[None], 0 if won else None),
}


def play(learner):
    """Returns the choices."""
    name, rng, choices = type(learner).__name__, np.random.default_rng(1), []
    for _ in range(20):
        arms = on_sphere(rng, (24, learner.dim), 0.5)
        choices.append(np.asarray(learner.select(arms[0] if name == "ContextualBandit" else arms)).tolist())
        x = arms[rng.integers(len(arms))]
        learner.update(*UPDATES[name](x, int(2 * x[0] > rng.logistic())))
    return choices
