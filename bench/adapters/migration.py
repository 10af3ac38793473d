"""One program written for MABWiser's LinUCB, timed on MABWiser and on our adapter.

python -m bench.adapters.migration
"""

import time
from types import ModuleType

import mabwiser.mab
import numpy as np
from threadpoolctl import threadpool_limits

import glb_fast.adapters.mabwiser
from bench.shared.command import make_parser

ROUNDS = 500
REPEATS = 5


def play(library: ModuleType, dim: int, arms: int) -> tuple[float, np.ndarray]:
    """The CPU seconds of a round (predict, then partial_fit), and the expectations at the end."""
    rng = np.random.default_rng(0)
    contexts = rng.normal(size=(ROUNDS, 1, dim))
    rewards = rng.random(ROUNDS).tolist()
    mab = library.MAB(list(range(arms)), library.LearningPolicy.LinUCB(alpha=1.0))
    mab.fit(list(range(arms)), rng.random(arms), rng.normal(size=(arms, dim)))

    start = time.process_time()
    for context, reward in zip(contexts, rewards, strict=True):
        arm = mab.predict(context)
        mab.partial_fit([arm], [reward], context)
    seconds = (time.process_time() - start) / ROUNDS
    return seconds, np.array([list(row.values()) for row in mab.predict_expectations(contexts[:, 0])])


def main() -> None:
    make_parser(__doc__).parse_args()
    print(
        f"{'features':>8}{'arms':>6}{'MABWiser µs':>13}{'ours µs':>9}{'ratio':>7}{'largest difference':>20}"
    )
    for dim, arms in [(5, 3), (10, 10), (20, 10), (50, 10), (20, 100)]:
        theirs = []
        ours = []
        for _ in range(REPEATS):
            theirs.append(play(mabwiser.mab, dim, arms))
            ours.append(play(glb_fast.adapters.mabwiser, dim, arms))
        slow, fast = (1e6 * min(seconds for seconds, _ in runs) for runs in (theirs, ours))
        difference = np.abs(theirs[0][1] - ours[0][1]).max()
        print(f"{dim:>8}{arms:>6}{slow:>13.0f}{fast:>9.1f}{slow / fast:>7.0f}{difference:>20.1e}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
