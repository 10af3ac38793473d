"""Ratios within one run: two threads over one, the wheel's C library over C++, and how costs grow.

    python -m bench.speed.ratios [--quick] [PART ...]

The parts are native, which needs a C++ compiler, threads and growth. The first two need two idle cores.
A learning thread makes an update each millisecond or so. A quick run fails if a growth is over its limit.
"""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np

import glb_fast
from bench.shared.command import add_parts, make_parser
from bench.shared.limits import Limit, enforce
from bench.shared.printing import print_table
from bench.speed.contestants import Problem, our_rounds

SECONDS_PER_TURN = 0.05
Measure = Callable[[], float]


def compare(first: Measure, second: Measure, turns: int) -> list[float]:
    """They take turns. Gives the median of each, and of the turns' own ratios."""
    pairs = np.array([(first(), second()) for _ in range(turns)])
    return [*np.median(pairs, axis=0), np.median(pairs[:, 0] / pairs[:, 1])]


def print_rates(rates: dict[str, list[float]]) -> None:
    rows = [[name, f"{a:,.0f}", f"{b:,.0f}", f"{ratio:.2f}"] for name, (a, b, ratio) in rates.items()]
    print_table("Calls a second", ["what", "first", "second", "ratio"], rows)


def trained(problem: Problem, **options: object) -> glb_fast.GLBOMD:
    bandit = glb_fast.GLBOMD(problem.dim, seed=0, **options)
    our_rounds(bandit, problem)(5000)
    return bandit


def native(turns: int) -> list[Limit]:
    library = glb_fast.get_library_dir()
    flags = ["-std=c++17", "-O3", "-DNDEBUG", "-pthread", "-Wall", "-Wextra", "-Werror"]
    flags += ["-mavx2", "-mfma"] if glb_fast.build_info()["isa"] == "avx2" else []
    flags += ["-isystem", glb_fast.get_include(), f"-L{library}", f"-Wl,-rpath,{library}", "-lglb_fast"]
    with tempfile.TemporaryDirectory() as folder:
        source = Path(__file__).with_suffix(".cpp")
        program = Path(folder, "ratios")
        subprocess.run([os.environ.get("CXX", "c++"), source, *flags, "-o", program], check=True)
        output = subprocess.check_output([program, str(SECONDS_PER_TURN), str(turns)], text=True)
    lines = [line.split("\t") for line in output.splitlines()]
    print_rates({name: list(map(float, figures)) for name, *figures in lines})
    return []


@contextmanager
def learning(bandit: glb_fast.GLBOMD, problem: Problem) -> Iterator[None]:
    done = threading.Event()

    def learn() -> None:
        for x, threshold in zip(cycle(problem.sets[0]), cycle(problem.thresholds)):
            bandit.update(x, x @ problem.theta > threshold)
            if done.wait(0.001):
                return

    with ThreadPoolExecutor(1) as pool:
        learner = pool.submit(learn)
        try:
            yield
        finally:
            done.set()
        learner.result()


def threads(turns: int) -> list[Limit]:
    problem = Problem(50, 3000)
    rates = {}
    bandit = trained(problem)
    arms = problem.sets[0]

    def decide(start: float) -> int:
        calls = 0
        while time.perf_counter() < start + SECONDS_PER_TURN:
            bandit.select(arms)
            calls += 1
        return calls

    def rate(count: int) -> float:
        start = time.perf_counter()
        return sum(pool.map(decide, [start] * count)) / (time.perf_counter() - start)

    with ThreadPoolExecutor(2) as pool:
        for name, beside in {"": nullcontext(), ", while a third learns": learning(bandit, problem)}.items():
            with beside:
                rates[f"Python: two threads over one{name}"] = compare(
                    partial(rate, 2), partial(rate, 1), turns
                )
    print_rates(rates)
    return []


def timed(call: Callable[..., object], *arguments: object) -> Measure:
    """By the thread's processor time, so that a busy machine breaks no limit."""

    def measure() -> float:
        start = time.thread_time()
        call(*arguments)
        return time.thread_time() - start

    return measure


def add_arms(count: int) -> None:
    bandit = glb_fast.ContextualBandit(5, 1)
    for label in range(1, count):
        bandit.add_arm(f"arm {label}")


def circle(count: int) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def growth(turns: int) -> list[Limit]:
    """Ten times the size gives a ratio of 10 if the cost is linear, and of 100 if it is quadratic."""
    on_plane = trained(Problem(2, 100)).probabilities
    problem = Problem(20, 100_000)
    arms = problem.sets[0]
    young = trained(Problem(20, 1000), explore="thompson")
    old = glb_fast.GLBOMD(20, explore="thompson", seed=0)
    old.update_many(arms, arms @ problem.theta > np.resize(problem.thresholds, len(arms)))
    cases = {
        "add_arm: 80,000 times over 8,000": (timed(add_arms, 80_000), timed(add_arms, 8000), 40),
        "probabilities on a circle: 10⁶ arms over 10⁵": (
            timed(on_plane, circle(10**6)),
            timed(on_plane, circle(10**5)),
            40,
        ),
    }
    # While θ is still vague, few arms can be pruned. With none pruned, the ratio is over 100.
    for name, bandit, most in ("5,000 rounds", young, np.inf), ("10⁵ logged rows", old, 20):
        sides = timed(bandit.sample, arms), timed(bandit.select, arms)
        cases[f"Thompson sample over select, d = 20, K = 10⁵, after {name}"] = (*sides, most)
    rows = []
    limits = []
    for name, (first, second, most) in cases.items():
        a, b, ratio = compare(first, second, min(turns, 9))
        rows.append([name, f"{1e3 * a:.1f}", f"{1e3 * b:.1f}", f"{ratio:.1f}"])
        limits.append(Limit(name, ratio, most))
    print_table("Processor time", ["what", "first, ms", "second, ms", "ratio"], rows)
    return limits


def main() -> None:
    parser = make_parser(__doc__, quick="three turns, and growth held to limits")
    add_parts(parser, [native, threads, growth])
    arguments = parser.parse_args()
    turns = 3 if arguments.quick else 21
    limits = [limit for part in arguments.parts for limit in part(turns)]
    if arguments.quick:
        enforce(limits)


if __name__ == "__main__":
    main()
