"""Time a round of glb_fast beside NumPy, Vowpal Wabbit and MABWiser, interleaved, on one thread.

    python -m bench.speed.rounds [--quick] [--only TEXT] [--plot PNG | --against PYTHON]

With --against, the only peer is the build of glb_fast in that interpreter's environment.

Unset OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE, which can hold NumPy back. The first line names its kernel.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

import glb_fast
from bench.shared.command import make_parser
from bench.shared.measuring import median_seconds, seconds_per_round, turn_length
from bench.shared.printing import print_table
from bench.speed.against import OtherBuild, other_build
from bench.speed.contestants import (
    WARM_UP,
    Play,
    Problem,
    contextual_peers,
    contextual_rounds,
    matrix_vector,
    numpy_rounds,
    numpy_updates,
    our_rounds,
    updates,
    vowpal_wabbit_rounds,
)
from glb_fast import reference

COLD_ROUNDS = 100


@dataclass
class Race:
    name: str
    ours: Play
    peers: dict[str, Play]
    floor: Play | None = None  # one pass over the arms
    cold: bool = False  # what ours counts as a round is a new learner's first COLD_ROUNDS
    seconds: dict[str, float] = field(default_factory=dict)


def shared_race(
    name: str, problem: Problem, wabbit: bool = False, cold: bool = False, **options: object
) -> Race:
    def new() -> glb_fast.GLBOMD:
        return glb_fast.GLBOMD(problem.dim, seed=0, **options)

    def from_cold(rounds: int) -> None:
        for _ in range(rounds):
            our_rounds(new(), problem)(COLD_ROUNDS)

    ours = from_cold if cold else our_rounds(new(), problem)
    if not cold:
        ours(WARM_UP)
    peers = {"NumPy": numpy_rounds(problem)}
    if wabbit:
        peers["Vowpal Wabbit"] = vowpal_wabbit_rounds(problem)
    return Race(name, ours, peers, matrix_vector(problem), cold)


def races(quick: bool, only: str, peers: bool = True) -> Iterator[Race]:
    """Without `peers`, those that are slow to set up are left out."""
    shared = {
        "5, 10": (Problem(5, 10), {"wabbit": peers}),
        "20, 100": (Problem(20, 100), {"wabbit": peers}),
        "50, 1000": (Problem(50, 1000), {"wabbit": peers}),
        "128, 1000": (Problem(128, 1000), {}),
        "20, 100, changing arms": (Problem(20, 100, sets=16), {}),
        "50, 1000, changing arms": (Problem(50, 1000, sets=16), {}),
        "128, 1000, changing arms": (Problem(128, 1000, sets=16), {}),
        "50, 1000, correlated": (Problem(50, 1000, correlated=True), {}),
        "50, 1000, first 100 rounds": (Problem(50, 1000), {"cold": True}),
        "50, 1000, theorem": (Problem(50, 1000), {"tuning": "theorem", "norm_bound": 3}),
    }
    for name, (problem, options) in shared.items():
        if only in name:
            yield shared_race(name, problem, **options)

    if only in (name := "contextual, d = 20, 10 arms"):
        ours = contextual_rounds(20, 10)
        ours(WARM_UP)
        yield Race(name, ours, contextual_peers(20, 10) if peers else {})

    for dim in 20, 100:
        if only in (name := f"projected update, d = {dim}"):
            # The true θ is 3 long and its rewards are nearly free of noise, so every step leaves the ball.
            options = {"family": "gaussian", "norm_bound": 0.1, "regularization": 1.0, "dispersion": 1.0}
            ours = updates(glb_fast.GLBOMD(dim, **options), dim)
            ours(WARM_UP)
            yield Race(name, ours, {"reference": updates(reference.GLBOMD(dim, **options), dim)})

    if only in (name := "dueling update, d = 768"):
        ours = updates(glb_fast.DuelingBandit(768), 768)
        ours(200 if quick else 2000)
        yield Race(name, ours, {"NumPy": numpy_updates(768)})


def run(race: Race, turns: int) -> None:
    plays = {"glb_fast": race.ours, **race.peers} | ({"floor": race.floor} if race.floor else {})
    race.seconds = dict(zip(plays, median_seconds(list(plays.values()), turns), strict=True))
    if race.cold:
        race.seconds["glb_fast"] /= COLD_ROUNDS


def compare(race: Race, other: OtherBuild, turns: int) -> list[str]:
    """Both builds play the same rounds, in turns. The ratio is the median of the turns' own ratios."""
    rounds = turn_length(race.ours)
    other(race.name, rounds)
    times = np.array([(seconds_per_round(race.ours, rounds), other(race.name, rounds)) for _ in range(turns)])
    ours, theirs = 1e6 * np.median(times, axis=0)
    return [race.name, f"{ours:.2f}", f"{theirs:.2f}", f"{np.median(times[:, 0] / times[:, 1]):.3f}"]


def latencies(race: Race, budget: float) -> str:
    """p50, p99 and p99.9 of single rounds, which includes reading the clock and entering the loop."""
    rounds = int(np.clip(budget / race.seconds["glb_fast"], 100, 50_000))
    if race.cold:
        return ""
    singles = [seconds_per_round(race.ours, 1) for _ in range(rounds)]
    return " / ".join(
        f"{1e6 * value:.{int(value < 1e-4)}f}" for value in np.percentile(singles, [50, 99, 99.9])
    )


def plot(finished: list[Race], path: Path) -> None:
    from matplotlib.figure import Figure

    shown = [race for race in finished if "NumPy" in race.peers or "MABWiser" in race.peers]
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, marker in zip(["glb_fast", "NumPy", "Vowpal Wabbit", "MABWiser"], "osD^", strict=True):
        rows = [row for row, race in enumerate(shown) if name in race.seconds]
        axes.plot([1e6 * shown[row].seconds[name] for row in rows], rows, marker, label=name, markersize=8)
    axes.set(xscale="log", xlabel="µs per round (less is better)", ylabel="d, K")
    axes.set_yticks(range(len(shown)), [race.name for race in shown])
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = make_parser(__doc__, quick="fewer turns")
    parser.add_argument("--only", default="", help="run the rows whose name holds this text")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--plot", type=Path)
    mode.add_argument(
        "--against", metavar="PYTHON", help="the interpreter of an environment with another build"
    )
    arguments = parser.parse_args()

    threadpool_limits(1)
    kernels = {pool["architecture"] for pool in threadpool_info() if pool["internal_api"] == "openblas"}
    print(f"glb_fast on {glb_fast.build_info()['isa']}; NumPy {np.__version__} on {', '.join(kernels)}")
    turns = 3 if arguments.quick else 25
    if arguments.against:
        with other_build(arguments.against, arguments.quick, arguments.only) as other:
            rows = [
                compare(race, other, turns) for race in races(arguments.quick, arguments.only, peers=False)
            ]
        print_table("Median time of a round", ["work (d, K)", "ours, µs", "its µs", "ours over its"], rows)
        return

    headings = ("work (d, K)", "ours, µs", "p50 / p99 / p99.9", "over the floor", "peer", "its µs", "ratio")
    rows = []
    finished = []
    for race in races(arguments.quick, arguments.only):
        run(race, turns)
        ours = race.seconds["glb_fast"]
        floor = f"{ours / race.seconds['floor']:.1f}×" if race.floor else ""
        start = race.name, f"{1e6 * ours:.1f}", latencies(race, 0.05 if arguments.quick else 3), floor
        for name in race.peers:
            theirs = race.seconds[name]
            rows.append([*start, name, f"{1e6 * theirs:.0f}", f"{theirs / ours:.1f}×"])
            start = "", "", "", ""
        finished.append(race)
    print_table("Median time of a round", headings, rows)
    if arguments.plot:
        plot(finished, arguments.plot)


if __name__ == "__main__":
    main()
