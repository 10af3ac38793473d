"""Long runs: accuracy after ill-conditioned updates, and the time and memory of late rounds.

python -m bench.speed.soak [--updates N] [--rounds N]
"""

import copy
import sys

import numpy as np

import glb_fast
from bench.shared.command import make_parser
from bench.shared.measuring import resident_bytes, seconds_per_round
from bench.speed.contestants import WARM_UP, Problem, our_rounds

DIM = 20
CHUNK = 100_000


def megabytes() -> float:
    return resident_bytes() / 1e6


def accuracy(updates: int) -> float:
    """The rows' singular values span 10⁵, in directions that are not the axes."""
    rng = np.random.default_rng(0)
    mixing = np.logspace(-2, 3, DIM)[:, None] * np.linalg.qr(rng.normal(size=(DIM, DIM)))[0]
    theta = rng.normal(size=DIM)
    bandit = glb_fast.GLBOMD(DIM, "gaussian", regularization=1, dispersion=1)
    # R of a QR of [prior; rows | rewards], which does not square the conditioning
    batch = np.eye(DIM, DIM + 1)
    memory = []
    for _ in range(max(1, updates // CHUNK)):
        rows = rng.normal(size=(CHUNK, DIM)) @ mixing
        rewards = rows @ theta + rng.normal(size=CHUNK)
        bandit.update_many(rows, rewards)
        batch = np.linalg.qr(np.vstack([batch, np.column_stack([rows, rewards])]), mode="r")
        memory.append(megabytes())
    solved = np.linalg.solve(batch[:DIM, :DIM], batch[:DIM, DIM])
    error = np.abs(bandit.theta - solved).max()
    print(f"{bandit.rounds:,} updates, cond(H) {np.linalg.cond(bandit.precision):.0e}: error {error:.1e}")
    print(f"Memory: {memory[len(memory) // 10]:.1f} MB after a tenth of them, {memory[-1]:.1f} MB at the end")
    return error


def ageing(rounds: int) -> None:
    problem = Problem(20, 100)
    old = glb_fast.GLBOMD(20, seed=0)
    play_old = our_rounds(old, problem)
    play_old(WARM_UP)
    young = copy.copy(old)
    memory = megabytes()
    play_old(rounds - WARM_UP)
    print(f"Memory: {memory:.1f} MB at round {WARM_UP:,}, {megabytes():.1f} MB at round {old.rounds:,}")
    plays = our_rounds(young, problem), play_old
    early, late = np.median([[seconds_per_round(play, 200) for play in plays] for _ in range(25)], axis=0)
    print(f"A late round takes {late / early:.2f} of the time of an early one")


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--updates", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=1_000_000)
    arguments = parser.parse_args()
    ageing(arguments.rounds)
    if accuracy(arguments.updates) > 1e-6:
        sys.exit("the learner has drifted from the batch solve")


if __name__ == "__main__":
    main()
