"""How well a change is followed by default, beside fixed half-lives and Vowpal Wabbit.

    python -m bench.learning.change [--quick] [--seeds N] [PART ...]

The parts are rates and classes. The real tables need $GLB_FAST_DATA.
A quick run fails if a figure is over its limit.
"""

from collections.abc import Callable
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import gmean

from bench.shared.command import make_parser, run_on_seeds
from bench.shared.limits import Limit
from bench.shared.printing import print_table
from bench.shared.tables import Labelled, data_folder, generated_tables, real_tables
from glb_fast import ContextualBandit, RecordBandit

WORLDS = "still, 5", "still, 30", "breaks", "improves", "season", "random walk", "reshuffle"
BATCH = 100  # rounds, whose rewards come together
BATCHES = 2000
EPSILON = 0.05
HALF_LIVES = 5000, 20_000, 80_000
SETTINGS = "", "--sgd --power_t 0 -l 0.002"


def rates_of(world: str, rng: np.random.Generator) -> np.ndarray:
    """A row for each batch. The first action starts as the best, and the last as the worst."""
    actions = 30 if world in ("still, 30", "reshuffle") else 5
    first = np.sort(rng.normal(-2.6, 0.5, actions))[::-1]
    logits = np.tile(first, (BATCHES, 1))
    later = logits[BATCHES // 2 :]
    if world == "breaks":
        later[:, 0] = -6
    elif world == "improves":
        later[:, -1] = first[0] + 0.5
    elif world == "season":
        logits += 0.7 * np.sin(np.linspace(0, 8 * np.pi, BATCHES))[:, None]
    elif world == "random walk":
        logits += np.cumsum(rng.normal(0, 0.7 / np.sqrt(BATCHES), logits.shape), axis=0)
    elif world == "reshuffle":
        later[:] = rng.permutation(first)
    return 1 / (1 + np.exp(-logits))


class Ours:
    def __init__(self, actions: int, records: bool, half_life: float | None) -> None:
        self.names = [f"action {n}" for n in range(actions)]
        options: dict[str, Any] = {"epsilon": EPSILON, "half_life": half_life}
        self.bandit: Any = RecordBandit(**options) if records else ContextualBandit(0, self.names, **options)

    def chances(self) -> np.ndarray:
        return self.bandit.probabilities(None, self.names)

    def learn(self, played: np.ndarray, clicks: np.ndarray, chances: np.ndarray) -> None:
        self.bandit.update_many(None, [self.names[n] for n in played.tolist()], clicks)


class VowpalWabbit:
    def __init__(self, actions: int, setting: str) -> None:
        from vowpalwabbit import Workspace

        self.workspace = Workspace(
            f"--cb_explore {actions} --cb_type dm --epsilon {EPSILON} --quiet {setting}"
        )

    def chances(self) -> np.ndarray:
        return np.array(self.workspace.predict("| x"))

    def learn(self, played: np.ndarray, clicks: np.ndarray, chances: np.ndarray) -> None:
        for action, click in zip(played.tolist(), clicks.tolist(), strict=True):
            self.workspace.learn(f"{action + 1}:{-click}:{chances[action]} | x")


def regret(make: Callable[[int], Any], world: str, seed: int) -> float:
    rng = np.random.default_rng(seed)
    all_rates = rates_of(world, rng)
    player = make(all_rates.shape[1])
    lost = 0.0
    for rates in all_rates:
        chances = player.chances()
        totals = np.cumsum(chances)
        played = np.searchsorted(totals, rng.random(BATCH) * totals[-1])
        player.learn(played, 1 * (rng.random(BATCH) < rates[played]), chances)
        lost += np.sum(rates.max() - rates[played])
    return lost


def rates(seeds: range, quick: bool) -> list[Limit]:
    """The half-lives, and Vowpal Wabbit's settings, are chosen in hindsight over all the worlds."""

    def best(makers: dict[Any, Callable[[int], Any]], some: range = seeds) -> tuple[Any, np.ndarray]:
        runs = {}
        for name, make in makers.items():
            jobs = (delayed(regret)(make, world, seed) for world in WORLDS for seed in some)
            runs[name] = np.reshape(Parallel(1 if quick else -1)(jobs), (len(WORLDS), -1)).mean(axis=1)
        return min(runs.items(), key=lambda run: gmean(run[1]))

    rows = {}
    limits = []
    for name in ["ContextualBandit"] if quick else ["ContextualBandit", "RecordBandit"]:
        make = partial(Ours, records=name == "RecordBandit")
        rows[name] = best({None: partial(make, half_life=None)})[1]
        half_lives = HALF_LIVES[1:2] if quick else HALF_LIVES
        half_life, forgetting = best({each: partial(make, half_life=each) for each in half_lives})
        rows[f"{name}, half_life={half_life}"] = forgetting
        limits.append(Limit(f"{name}: regret over a half-life's", gmean(rows[name] / forgetting), 1))
    if not quick:
        setting, theirs = best({each: partial(VowpalWabbit, setting=each) for each in SETTINGS}, seeds[:3])
        rows[f"Vowpal Wabbit {setting}"] = theirs
    cells = [[name, *(f"{x:.0f}" for x in (*row, gmean(row)))] for name, row in rows.items()]
    print_table(f"Regret in {BATCH * BATCHES:,} rounds", ["learner", *WORLDS, "geometric mean"], cells)
    return limits


def reward_when_renamed(table: Labelled, seed: int, **options: Any) -> float:
    """Half-way, every class takes the next one's name."""
    names, labels = np.unique(table.labels, return_inverse=True)
    labels[len(labels) // 2 :] += 1
    bandit = ContextualBandit(table.raw.shape[1], len(names), seed=seed, **options)
    right = 0
    for context, label in zip(table.raw, (labels % len(names)).tolist(), strict=True):
        arm = bandit.select(context)
        bandit.update(context, arm, arm == label)
        right += arm == label
    return right / len(labels)


def classes(seeds: range, quick: bool) -> list[Limit]:
    """A half-life so long that nothing fades stands for a learner that does not follow."""
    tables = chain(generated_tables(10_000, seeds[0]), real_tables(10_000) if data_folder() else [])
    rows = {}
    for table in islice(tables, 5 if quick else None):
        runs = [
            [reward_when_renamed(table, seed, half_life=each) for each in (None, 1e12)] for seed in seeds[:3]
        ]
        rows[table.name] = np.mean(runs, axis=0)
    rows["mean"] = follows, stays = np.mean(list(rows.values()), axis=0)
    cells = [[name, *(f"{x:.3f}" for x in row)] for name, row in rows.items()]
    print_table("Mean reward with the classes renamed", ["table", "default", "without following"], cells)
    return [Limit("Renamed classes: reward lost by following", stays - follows, -0.03)]


def main() -> None:
    parser = make_parser(__doc__, quick="one learner and one half-life on 3 seeds, held to limits")
    run_on_seeds(parser, [rates, classes], seeds=8, quick_seeds=3)


if __name__ == "__main__":
    main()
