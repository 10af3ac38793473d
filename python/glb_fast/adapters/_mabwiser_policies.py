"""MABWiser's policies as names and parameters, with its meanings and defaults."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple, NoReturn


def unsupported(name: str) -> Any:
    def refuse(*args: object, **kwargs: object) -> NoReturn:
        """Raises `NotImplementedError`."""
        raise NotImplementedError(f"{name} is not supported by glb_fast's MABWiser adapter")

    return refuse


class LearningPolicy:
    """The policies that `MAB` takes. All but `Logistic` and `Poisson` are MABWiser's."""

    class LinUCB(NamedTuple):
        """Ridge regression per arm, plus `alpha` standard deviations."""

        alpha: float = 1.0
        l2_lambda: float = 1.0
        scale: bool = False

    class LinTS(NamedTuple):
        """Ridge regression per arm, with coefficients drawn from N(estimate, alpha²·H⁻¹)."""

        alpha: float = 1.0
        l2_lambda: float = 1.0
        scale: bool = False

    class LinGreedy(NamedTuple):
        """Ridge regression per arm, and a random arm with probability `epsilon`."""

        epsilon: float = 0.1
        l2_lambda: float = 1.0
        scale: bool = False

    class Logistic(NamedTuple):
        """For rewards from 0 to 1: a logistic `ContextualBandit`, with its intercept and default tuning."""

        confidence_scale: float = 1.0
        epsilon: float = 0.0

    class Poisson(NamedTuple):
        """For counts: a Poisson `ContextualBandit`, with its intercept and default tuning."""

        confidence_scale: float = 1.0
        epsilon: float = 0.0

    class EpsilonGreedy(NamedTuple):
        """The best mean reward, or a random arm with probability `epsilon`."""

        epsilon: float = 0.1

    class UCB1(NamedTuple):
        """The mean reward plus alpha·√(2·ln(rounds)/plays). An unplayed arm scores 0."""

        alpha: float = 1

    class ThompsonSampling(NamedTuple):
        """A draw from Beta(1 + wins, 1 + losses). `binarizer(arm, reward)` tells a win from a loss."""

        binarizer: Callable[[Any, float], float] | None = None

    class Softmax(NamedTuple):
        """Each arm with a chance in proportion to exp(mean reward/tau)."""

        tau: float = 1

    class Popularity(NamedTuple):
        """Each arm with a chance in proportion to its mean reward."""

    class Random(NamedTuple):
        """Every arm with the same chance."""


class NeighborhoodPolicy:
    """None is supported. The names are here so that a program that uses one is told so."""

    Clusters = unsupported("NeighborhoodPolicy.Clusters")
    KNearest = unsupported("NeighborhoodPolicy.KNearest")
    LSHNearest = unsupported("NeighborhoodPolicy.LSHNearest")
    Radius = unsupported("NeighborhoodPolicy.Radius")
    TreeBandit = unsupported("NeighborhoodPolicy.TreeBandit")


ContextFree = (
    LearningPolicy.EpsilonGreedy
    | LearningPolicy.UCB1
    | LearningPolicy.ThompsonSampling
    | LearningPolicy.Softmax
    | LearningPolicy.Popularity
    | LearningPolicy.Random
)
Linear = LearningPolicy.LinUCB | LearningPolicy.LinTS | LearningPolicy.LinGreedy
LearningPolicyType = ContextFree | Linear | LearningPolicy.Logistic | LearningPolicy.Poisson
NeighborhoodPolicyType = NeighborhoodPolicy | None


def check_context_free(policy: ContextFree) -> None:
    for name, value in policy._asdict().items():
        if name == "binarizer":
            if value is not None and not callable(value):
                raise TypeError(f"binarizer must be a function of an arm and a reward, got {value!r}")
        elif not isinstance(value, Real):
            raise TypeError(f"{name} must be a number, got {value!r}")
        elif name == "epsilon" and not 0 <= float(value) <= 1:
            raise ValueError(f"epsilon must be from 0 to 1, got {value}")
        elif not 0 <= float(value) < math.inf or (name == "tau" and not value):
            raise ValueError(f"{name} must be positive and finite, got {value}")


def bandit_options(policy: object) -> dict[str, Any]:
    """The options that make a learner this contextual policy."""
    match policy:
        case LearningPolicy.Logistic():
            return {"family": "logistic", **policy._asdict()}
        case LearningPolicy.Poisson():
            return {"family": "poisson", **policy._asdict()}
        case LearningPolicy.LinUCB():
            exploration: dict[str, Any] = {"radius": policy.alpha}
        case LearningPolicy.LinTS():
            exploration = {"radius": policy.alpha, "explore": "thompson"}
        case LearningPolicy.LinGreedy():
            exploration = {"confidence_scale": 0.0, "epsilon": policy.epsilon}
        case _:
            raise TypeError(f"learning_policy must come from this adapter's LearningPolicy, got {policy!r}")
    return {"family": "gaussian", "regularization": policy.l2_lambda, "dispersion": 1.0, **exploration}
