"""Pickles trained coba learners of the installed build into the folder that is named.

python tests/adapters/freeze.py tests/adapters/pickles/COMMIT
"""

import pickle
import sys
from pathlib import Path

from glb_fast.adapters.coba import ContextualLearner, SharedLearner

OPTIONS = {"default": {}, "sized": {"max_features": 8}, "dense": {"regularization": 1.0}}

folder = Path(sys.argv[1])
folder.mkdir(parents=True)
for make in ContextualLearner, SharedLearner:
    for name, options in OPTIONS.items():
        learner = make(seed=0, **options)
        for _ in range(30):
            for action in "ab":
                learner.learn([1], action, float(action == "a"))
                learner.learn([-1], action, float(action == "b"))
        Path(folder, f"{make.__name__}-{name}.pickle").write_bytes(pickle.dumps(learner))
