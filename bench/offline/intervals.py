"""Do the intervals of `offline` cover, how wide are they, and does `report` name the right winners?

python -m bench.offline.intervals [--logs N]
"""

from itertools import product

import numpy as np
from joblib import Parallel, delayed

from bench.shared.command import make_parser
from bench.shared.printing import print_table
from glb_fast import ContextualBandit, offline

RATES = (0.3, 0.03, 0.003, 0.001)
ARMS = (2, 10, 100)
LENGTHS = (300, 3000, 20_000)
METHODS = "ips", "snips", "doubly_robust"


def coverage(rate: float, arms: int, rounds: int, logs: int) -> np.ndarray:
    """For each method: our coverage, the normal interval's, and our width over its.

    The log is uniform. The policy plays the best arm but for an epsilon of 0.1, with a wrong reward model.
    """
    rng = np.random.default_rng([arms, rounds, round(1 / rate)])
    means = rate * np.linspace(1.5, 0.5, arms)
    model = np.full(arms, rate)
    policy = 0.1 / arms + 0.9 * np.eye(arms)[0]
    results = []
    truth = policy @ means
    for _ in range(logs):
        played = rng.integers(arms, size=rounds)
        log = offline.Log(played, played, rng.random(rounds) < means[played], np.full(rounds, 1 / arms))
        estimates = offline.evaluate(lambda _: policy, log, reward_model=lambda _: model).estimates
        value, low, high, error = np.array([estimates[method] for method in METHODS]).T
        results.append(
            [(low <= truth) & (truth <= high), abs(value - truth) <= 1.96 * error, high - low, 3.92 * error]
        )
    ours, normal, width, normal_width = np.mean(results, axis=0)
    return np.array([ours, normal, width / np.maximum(normal_width, 1e-12)])


def first_winner(rates: tuple[float, ...], epsilon: float, seed: int) -> tuple[float, int]:
    """The round at which one was named, and who. A bandit plays, and learns after every 200 rounds."""
    rng = np.random.default_rng(seed)
    batches = []
    bandit = ContextualBandit(0, len(rates), epsilon=epsilon)
    for rounds in range(200, 40_001, 200):
        chances = bandit.probabilities(None)
        played = rng.choice(len(rates), 200, p=chances)
        clicks = rng.random(200) < np.take(rates, played)
        bandit.update_many(None, played, clicks)
        batches.append((played, clicks, chances[played]))
        arms, rewards, propensities = map(np.concatenate, zip(*batches, strict=True))
        winner = offline.report(offline.Log(arms, arms, rewards, propensities)).winner
        if winner is not None:
            return rounds, int(winner)
    return np.inf, -1


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--logs", type=int, default=200, help="for each setting")
    logs = parser.parse_args().logs
    parallel = Parallel(n_jobs=-1)

    grid = list(product(RATES, ARMS, LENGTHS))
    results = np.array(parallel(delayed(coverage)(*setting, logs) for setting in grid))
    easy = [rate * rounds / arms >= 30 for rate, arms, rounds in grid]  # clicks on the favoured arm
    cells = [
        [method, *(f"{x:.1%}" for x in (ours.min(), ours.mean(), normal.min())), f"{widths[easy].max():.2f}"]
        for method, (ours, normal, widths) in zip(METHODS, results.T, strict=True)
    ]
    headings = [
        "estimate",
        "least coverage",
        "mean coverage",
        "least of the normal",
        "width over normal, easy logs",
    ]
    print_table(f"95% intervals over {len(grid)} settings", headings, cells)

    cells = []
    for rates, epsilon in product([(0.05, 0.05), (0.05, 0.07), (0.05, 0.05, 0.07)], [1, 0.2]):
        rounds, winners = np.array(
            parallel(delayed(first_winner)(rates, epsilon, seed) for seed in range(logs))
        ).T
        right = (winners == len(rates) - 1) & (rates[-1] > rates[0])
        cells.append(
            [
                str(rates),
                str(epsilon),
                f"{right.mean():.1%}",
                f"{((winners >= 0) & ~right).mean():.1%}",
                f"{np.median(rounds):,.0f}",
            ]
        )
    print_table("Winners within 40,000 rounds", ["rates", "epsilon", "right", "wrong", "median round"], cells)


if __name__ == "__main__":
    main()
