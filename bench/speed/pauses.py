"""The slowest `select` of a long run, in medians.

    python -m bench.speed.pauses [--quick]

Each run is played three times from one seed, and each call is given its least time. That leaves out the
machine's interruptions. The first call is left out too. A call is held against the median of those around it.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import glb_fast
from bench.shared.command import make_parser
from bench.shared.printing import print_table
from glb_fast.environments import on_sphere

WINDOW = 500  # calls that share a median, since a young model's are all slower
Run = Callable[[], Iterator[float]]  # yields the seconds of each select


def shared(dim: int, count: int, rounds: int) -> Iterator[float]:
    rng = np.random.default_rng(0)
    arms = on_sphere(rng, (count, dim))
    logits = arms @ on_sphere(rng, dim, 3.0)
    bandit = glb_fast.GLBOMD(dim, seed=0)
    catalogue = bandit.prepare(arms)
    for threshold in rng.logistic(size=rounds):
        start = time.perf_counter()
        row = bandit.select(catalogue)
        yield time.perf_counter() - start
        bandit.update(arms[row], logits[row] > threshold)


def contextual(dim: int, arms: int, rounds: int) -> Iterator[float]:
    rng = np.random.default_rng(0)
    thetas = on_sphere(rng, (arms, dim))
    bandit = glb_fast.ContextualBandit(dim, arms, seed=0)
    for context in rng.standard_normal((rounds, dim)):
        start = time.perf_counter()
        arm = bandit.select(context)
        yield time.perf_counter() - start
        bandit.update(context, arm, context @ thetas[arm] > rng.logistic())


def describe(run: Run) -> list[str]:
    seconds = np.min([list(run()) for _ in range(3)], axis=0)
    seconds[0] = 0
    windows = seconds.reshape(-1, WINDOW)
    ratios = windows.max(axis=1) / np.median(windows, axis=1)
    late = f"{ratios[len(ratios) // 2 :].max():.1f}"
    return [f"{1e6 * np.median(seconds):,.0f}", f"{1e6 * seconds.max():,.0f}", f"{ratios.max():.1f}", late]


def main() -> None:
    quick = make_parser(__doc__, quick="one short run").parse_args().quick
    runs: dict[str, Run] = {
        "1,000 named arms, d = 20": partial(contextual, 20, 1000, 1000 if quick else 40_000)
    }
    if not quick:
        runs["300 arms, d = 768"] = partial(shared, 768, 300, 6000)
        runs["100 arms, d = 2,048"] = partial(shared, 2048, 100, 3000)
        runs["100,000 arms, d = 64"] = partial(shared, 64, 100_000, 20_000)
    headings = ["work", "median, µs", "slowest, µs", "slowest, in medians", "in the second half"]
    print_table("Calls of select", headings, [[name, *describe(run)] for name, run in runs.items()])


if __name__ == "__main__":
    main()
