"""Adds what is missing to the folder of the installed build's format. It never changes a file.

    python tests/snapshots/freeze.py

Beside each NAME.glb go NAME.json, with its state and, under a proved tuning, how it plays on, and
NAME.answers.json, with what it says before it learns any more.
"""

import json
import sys
from pathlib import Path

import numpy as np

import glb_fast

sys.path.insert(0, str(Path(__file__).parents[1] / "learners"))
import frozen_play

LABELS = ["a", 7, "ü", "d"]
PAYOFFS = [0, 1, 0.4]
# The class and a name: the arguments after dim, the options, and the rounds.
CASES = {
    "GLBOMD-practical": ([], {}, 60),
    "GLBOMD-theorem": ([], {"tuning": "theorem", "norm_bound": 3}, 60),
    "GLBOMD-certified": ([], {"tuning": "certified", "norm_bound": 3}, 60),
    "GLBOMD-gaussian": (["gaussian"], {"explore": "thompson"}, 200),
    "GLBOMD-poisson": (["poisson"], {"epsilon": 0.3}, 200),
    "GLBOMD-forgetting": ([], {"half_life": 100}, 200),
    "ContextualBandit-practical": ([LABELS], {}, 60),
    "ContextualBandit-forgetting": ([LABELS], {"half_life": 40, "explore": "thompson", "epsilon": 0.1}, 60),
    "ContextualBandit-gaussian": ([LABELS[:2], "gaussian"], {"explore": "thompson"}, 200),
    "ContextualBandit-bounded": ([LABELS[:2]], {"norm_bound": 1.5, "explore": "thompson"}, 200),
    "ContextualBandit-untrained": ([LABELS[:2]], {}, 0),
    "ContextualBandit-opening": ([LABELS[:2]], {}, 5),
    "ContextualBandit-landmarks": ([LABELS[:2]], {"landmarks": 8}, 60),
    "ContextualBandit-collecting": ([LABELS[:2]], {"landmarks": 16}, 11),
    "DuelingBandit-practical": ([], {}, 60),
    "MultinomialBandit-practical": ([PAYOFFS], {}, 60),
    "MultinomialBandit-thompson": ([PAYOFFS], {"explore": "thompson"}, 200),
    "AssortmentBandit-practical": ([3], {}, 60),
    "AssortmentBandit-opening": ([3], {}, 5),
    "RecordBandit-practical": ([], {"categorical": ["zip"], "epsilon": 0.3}, 40),
    "RecordBandit-forgetting": (["gaussian"], {"categorical": ["zip"], "half_life": 30}, 12),
}


def trained(case):
    arguments, options, rounds = CASES[case]
    dim = [] if case.startswith("RecordBandit") else [3]
    learner = getattr(glb_fast, case.split("-")[0])(*dim, *arguments, seed=0, **options)
    learner.metadata = "café"
    for lesson in frozen_play.lessons(learner, rounds, seed=2):
        learner.update(*lesson)
    frozen_play.answers(learner)  # so that the random stream is not a new one's
    return learner


def state_and_play(learner):
    state = {name: getattr(learner, name) for name in ("options", "rounds", "metadata", "guaranteed")}
    state |= {
        "arms": getattr(learner, "arms", None),
        "precision": np.asarray(getattr(learner, "precision", 0)).tolist(),
    }
    if learner.options.get("tuning") not in ("theorem", "certified"):
        return state
    return state | {
        "next choices": frozen_play.play(learner),
        "next theta": learner.theta.tolist(),
    }


def main():
    folder = Path(__file__).with_name(f"v{glb_fast.GLBOMD(1).to_bytes()[8]}")
    folder.mkdir(exist_ok=True)
    for case in CASES:
        path = folder / f"{case}.glb"
        if not path.exists():
            path.write_bytes(trained(case).to_bytes())
        for suffix, record in (".json", state_and_play), (".answers.json", frozen_play.answers):
            if not path.with_suffix(suffix).exists():
                path.with_suffix(suffix).write_text(json.dumps(record(glb_fast.load(path))) + "\n")


if __name__ == "__main__":
    main()
