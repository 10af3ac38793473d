"""The GLB-OMD paper's experiments, with every algorithm. The manual reports the results.

    python -m bench.learning.paper                  # 10 trials: a few minutes on two cores
    python -m bench.learning.paper --quick          # every step, on short runs
    python -m bench.learning.paper omd-practical    # play this one again, beside the saved rest

Covertype is played when GLB_FAST_DATA names a folder that holds covertype.csv.gz.
"""

import pickle
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from joblib import Parallel, delayed

from bench.shared.tables import data_folder, table_path
from glb_fast.cli._algorithms import NAMES, make_learner, names_for
from glb_fast.cli._comparison import Results, regret_panel, run_trials, summary, time_panel
from glb_fast.cli._problem import Problem
from glb_fast.cli._trials import state_bytes, timed_run
from glb_fast.cli.plots import save_curves
from glb_fast.environments import Outcome, Round, on_sphere
from glb_fast.simulation import simulate

SEED = 2507
HEADLINE = "logistic, S = 3"
FLAT = ("omd-practical", "omd-certified", "omd-theorem", "omd-paper", "oful", "gloc", "ecolog")
GROWING = ("glm-ucb", "ofuglb", "ofuglb-e")


@dataclass(frozen=True, eq=False)
class Clusters(Problem):
    """Arms that pay 1 with a given chance each, which no logistic model need fit."""

    centres: np.ndarray = field(kw_only=True)
    shares: np.ndarray = field(kw_only=True)

    def draw(self, rng: np.random.Generator) -> "Clusters":
        order = rng.permutation(self.arms)  # so that "the first of tied arms" is not always the same one
        return replace(self, centres=self.centres[order], shares=self.shares[order])

    def play(self, rng: np.random.Generator) -> Iterator[Round]:
        def respond(row: int) -> Outcome:
            reward = float(rng.random() < self.shares[row])
            return Outcome([(self.centres[row], reward)], reward, self.shares.max() - self.shares[row])

        while True:
            yield Round((self.centres,), respond)


def covertype(path: Path, rounds: int) -> Clusters:
    """60 k-means clusters of the ten standardised measurements, each paying its share of class 2."""
    from sklearn.cluster import KMeans

    table = np.loadtxt(path, delimiter=",", skiprows=1, usecols=[*range(10), -1])
    measurements = table[:, :10]
    is_class_2 = table[:, 10] == 2
    clusters = KMeans(60, n_init=1, random_state=SEED).fit(
        (measurements - measurements.mean(0)) / measurements.std(0)
    )
    centres = np.column_stack([clusters.cluster_centers_, np.ones(60)])
    centres /= np.linalg.norm(centres, axis=1).max()  # every radius assumes arms of length at most 1
    shares = np.bincount(clusters.labels_, is_class_2) / np.bincount(clusters.labels_)
    print(f"Covertype's arms pay from {shares.min():.3f} to {shares.max():.3f}.")
    return Clusters("logistic", 11, 60, 6, rounds, centres=centres, shares=shares)


def settings(quick: bool) -> Iterator[tuple[str, Problem, dict[str, float]]]:
    """Each experiment's name, its problem, and the options that every algorithm gets."""
    rounds = 45 if quick else 3000
    for family in ("logistic", "poisson"):
        for norm in (3, 5, 7):
            yield f"{family}, S = {norm}", Problem(family, 2, 20, norm, rounds, fresh=True), {}
    yield "larger", Problem("logistic", 10, 30, 5, rounds // 3), {}
    if data_folder():
        forest = covertype(table_path("covertype"), rounds // 3)
        yield "covertype", forest, {"delta": 0.01}
        yield "covertype, radii × 0.2", forest, {"delta": 0.01, "confidence_scale": 0.2}
    else:
        print("Covertype is left out: set GLB_FAST_DATA to play it.")


def cost_by_age(algorithm: str, ages: Sequence[int]) -> dict[int, tuple[float, int | None]]:
    """Microseconds per round and bytes of state, after each number of observations of random arms.

    Over the paper's 3,000 rounds NumPy's cost per call hides most of the growth with t, so this goes further.
    The ages take turns on the clock, so that a busy spell of the machine slows them all alike.
    """
    problem = Problem("logistic", 2, 20, 3, ages[-1], fresh=True)
    rng = np.random.default_rng(SEED)
    environment = problem.draw(rng)
    learner = make_learner(algorithm, problem, SEED)
    arms = on_sphere(rng, (ages[-1], 2))
    rewards = rng.random(ages[-1]) < 1 / (1 + np.exp(-arms @ environment.theta))
    snapshots = []
    sizes = []
    for start, age in zip([0, *ages], ages, strict=False):
        for x, reward in zip(arms[start:age], rewards[start:age], strict=True):
            learner.update(x, float(reward))
        sizes.append(state_bytes(learner))
        snapshots.append(pickle.loads(pickle.dumps(learner)))
        simulate(snapshots[-1], environment, 3, SEED)  # a batch method's first fit starts cold
    turns = [
        [timed_run(aged, environment, 10, turn).seconds.mean() for aged in snapshots] for turn in range(5)
    ]
    return dict(zip(ages, zip(1e6 * np.median(turns, axis=0), sizes, strict=True), strict=True))


def race(problem: Problem) -> dict[str, float]:
    """The CPU seconds of one whole run of OFUGLB, and of GLB-OMD, on arms and rewards drawn beforehand.

    Inside `simulate` the environment and the clock's system calls run between rounds, and a native round of
    two microseconds then measures about three times that. Here nothing runs between rounds.
    """
    rng = np.random.default_rng(SEED)
    rounds = [
        (offer[0], [respond(row).reward for row in range(problem.arms)])
        for offer, respond in islice(problem.draw(rng).play(rng), problem.rounds)
    ]

    def seconds(algorithm: str) -> float:
        learner = make_learner(algorithm, problem, SEED)
        start = time.thread_time()
        for arms, rewards in rounds:
            row = learner.select(arms)
            learner.update(arms[row], rewards[row])
        return time.thread_time() - start

    repeats = {"ofuglb": 1, "omd-paper": 21, "omd-practical": 21}  # a run of milliseconds is easily disturbed
    return {name: float(np.median([seconds(name) for _ in range(count)])) for name, count in repeats.items()}


def race_report(rounds: int) -> str:
    problems = [
        Problem("logistic", 2, 20, 3, rounds, fresh=True),
        Problem("poisson", 2, 20, 3, rounds, fresh=True),
        Problem("logistic", 10, 30, 5, rounds),
    ]
    races = [race(problem) for problem in problems]
    rows = {
        name: [f"{number(1e3 * each[name])} ms ({each['ofuglb'] / each[name]:,.0f}×)" for each in races]
        for name in races[0]
    }
    return markdown(
        f"A whole run of {rounds:,} rounds, and its speed over OFUGLB's", [*map(str, problems)], rows
    )


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def markdown(title: str, header: Sequence[str], rows: dict[str, list[str]]) -> str:
    lines = [["algorithm", *header], ["---", *["---:"] * len(header)]]
    lines += [[f"`{name}`", *cells] for name, cells in rows.items() if any(cells)]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def report(results: dict[str, Results], costs: dict[str, dict[int, Any]]) -> str:
    def table(title: str, cell: Any) -> str:
        rows = {
            name: [
                cell(summary(name, played[name]), played) if name in played else ""
                for played in results.values()
            ]
            for name in costs
        }
        return markdown(title, list(results), rows)

    ages = list(next(iter(costs.values())))
    by_age = {
        name: [number(pace) for pace, _ in cost.values()] + [f"{size:,}" for _, size in cost.values() if size]
        for name, cost in costs.items()
    }
    sections = [
        table("Regret, ± 99%", lambda row, _: f"{number(row['regret'])} ± {number(row['regret_margin'])}"),
        table("CPU milliseconds per trial", lambda row, _: number(1e3 * row["seconds"])),
        markdown(
            "Cost after t observations",
            [f"{unit}, t = {t:,}" for unit in ("µs", "bytes") for t in ages],
            by_age,
        ),
    ]
    return "\n".join(sections)


def draw_figures(results: dict[str, Results], folder: Path) -> None:
    panels = [regret_panel(setting, played) for setting, played in results.items() if played]
    save_curves(folder / "field-regret.png", panels)
    timed = [setting for setting in (HEADLINE, "larger") if results[setting]]
    save_curves(folder / "field-time.png", [time_panel(setting, results[setting]) for setting in timed])


def broken_claims(results: dict[str, Results], costs: dict[str, dict[int, Any]]) -> Iterator[str]:
    """What must hold on any machine and for any length of run. Times are reported, never judged."""
    for name, cost in costs.items():
        (_, young), *_, (_, old) = cost.values()
        if name in FLAT and old > young + 16:  # a pickled counter gains a few bytes
            yield f"{name}'s state grew from {young} to {old} bytes"
        if name in GROWING and old < 2 * young:
            yield f"{name}'s state should grow with t, but went from {young} to {old} bytes"
    for setting, played in results.items():
        if {"ofuglb", "rs-glincb"} <= played.keys() and ", S = " in setting:
            learning, exploring = (summary(name, played[name])["regret"] for name in ("ofuglb", "rs-glincb"))
            if not learning < exploring:
                yield f"{setting}: OFUGLB lost {learning:.1f}, and mere exploration {exploring:.1f}"


def main(
    algorithms: Annotated[list[str] | None, typer.Argument(help="Play only these. All, if none.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Two short trials of each setting.")] = False,
    out: Annotated[Path, typer.Option(help="The folder for saved trials, tables and figures.")] = Path(
        "build/paper"
    ),
    jobs: Annotated[int, typer.Option(help="Trials at a time; -1 is one for each core.")] = -1,
) -> None:
    """Run the paper's experiments, then print and save their tables and figures."""
    folder = out / "quick" if quick else out
    folder.mkdir(parents=True, exist_ok=True)
    store = folder / "trials.pickle"
    names = algorithms or NAMES
    results, costs = pickle.loads(store.read_bytes()) if algorithms and store.exists() else ({}, {})

    for setting, problem, options in settings(quick):
        print(f"Playing {setting}", flush=True)
        able = [name for name in names if name not in NAMES or name in names_for(problem.family)]
        played = run_trials(able, problem, 2 if quick else 10, SEED, jobs=jobs, **options)
        merged = {**results.get(setting, {}), **played}
        results[setting] = {name: merged[name] for name in [*NAMES, *merged] if name in merged}
        store.write_bytes(pickle.dumps((results, costs)))
    ages = (50, 500) if quick else (1000, 10_000, 100_000)
    costs |= zip(names, Parallel(jobs)(delayed(cost_by_age)(name, ages) for name in names), strict=True)
    store.write_bytes(pickle.dumps((results, costs)))

    tables = report(results, costs) + "\n" + race_report(30 if quick else 3000)
    (folder / "tables.md").write_text(tables, encoding="utf-8")
    draw_figures(results, folder)
    print(f"\n{tables}\nThe tables and figures are in {folder}.")
    if broken := list(broken_claims(results, costs)):
        raise SystemExit("\n".join(broken))


if __name__ == "__main__":
    typer.run(main)
