"""The algorithms that the commands know by name, and the way to name any other."""

import inspect
import pkgutil
import sys
from collections.abc import Callable
from typing import Any

import glb_fast
from glb_fast import Family
from glb_fast.cli._problem import Problem
from glb_fast.simulation import Learner

# Each tuning's own options, given the problem's dimension.
_TUNINGS: dict[str, Callable[[int], dict[str, Any]]] = {
    "omd-practical": lambda dim: {"norm_bound": None, "dispersion": None},  # told neither S nor the noise
    "omd-certified": lambda dim: {"tuning": "certified"},
    "omd-theorem": lambda dim: {"tuning": "theorem"},
    "omd-paper": lambda dim: {"tuning": "theorem", "regularization": dim},  # as in the paper's experiments
}
_BASELINES: dict[str, tuple[str, dict[str, Any]]] = {
    "oful": ("OFUL", {}),
    "glm-ucb": ("GLMUCB", {}),
    "gloc": ("GLOC", {}),
    "ofuglb": ("OFUGLB", {}),
    "ofuglb-e": ("OFUGLB", {"ellipsoid": True}),
    "rs-glincb": ("RSGLinCB", {}),
    "rs-glincb-tuned": ("RSGLinCB", {"tuned": True}),
    "ecolog": ("ECOLog", {}),
}
_UNABLE = {"logistic": [], "poisson": ["ecolog"], "gaussian": ["ecolog", "rs-glincb", "rs-glincb-tuned"]}

NAMES = [*_TUNINGS, *_BASELINES]


def names_for(family: Family) -> list[str]:
    """The algorithms that can play this family."""
    return [name for name in NAMES if name not in _UNABLE[family]]


def make_learner(
    name: str, problem: Problem, seed: int, *, delta: float = 0.05, confidence_scale: float = 1.0
) -> Learner:
    """A new learner, from one of `NAMES` or from a `module:Class`."""
    options: dict[str, Any] = {
        "norm_bound": problem.norm,
        "delta": delta,
        "confidence_scale": confidence_scale,
        "dispersion": problem.noise**2,
    }
    if name in _TUNINGS:
        return glb_fast.GLBOMD(
            problem.dim, problem.family, seed=seed, **options | _TUNINGS[name](problem.dim)
        )
    if name in _BASELINES:
        from glb_fast import baselines  # only now, since it needs SciPy

        source, own = _BASELINES[name]
        horizon = {"horizon": problem.rounds} if source == "RSGLinCB" else {}
        return getattr(baselines, source)(problem.dim, problem.family, **options, **own, **horizon)
    known = {"dim": problem.dim, "family": problem.family, "horizon": problem.rounds, "seed": seed}
    return _make_own(name, known | options)


def _make_own(name: str, known: dict[str, Any]) -> Learner:
    """Import a class or function, and call it with the arguments that it names."""
    if ":" not in name:
        raise ValueError(f"unknown algorithm {name!r}: use module:Class or one of {', '.join(NAMES)}")
    if "" not in sys.path:
        sys.path.append("")  # the working directory, which an installed command does not search
    try:
        factory = pkgutil.resolve_name(name)
        signature = inspect.signature(factory)
        takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
        arguments = {key: value for key, value in known.items() if takes_any or key in signature.parameters}
        signature.bind(**arguments)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"cannot make the algorithm {name!r}: {error}") from error
    learner = factory(**arguments)
    if not (hasattr(learner, "select") and hasattr(learner, "update")):
        raise ValueError(f"the algorithm {name!r} must have the methods select(arms) and update(x, reward)")
    return learner
