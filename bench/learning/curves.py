"""Landmarks beside the linear model, LinUCB and a neural bandit; and decisions by known prices.

    python -m bench.learning.curves [--quick] [--seeds N] [PART ...]

The parts are tables, embeddings, pricing, revenue. The real tables need $GLB_FAST_DATA.
A quick run fails if a figure is over its limit.
"""

import time
from collections.abc import Iterable
from itertools import islice, product
from typing import Any

import numpy as np
from scipy.special import expit
from scipy.stats import gmean

from bench.shared.command import make_parser, run_on_seeds
from bench.shared.limits import Limit
from bench.shared.neural import NeuralBandit
from bench.shared.printing import print_table
from bench.shared.tables import Labelled, data_folder, generated_tables, real_tables
from glb_fast import GLBOMD, ContextualBandit
from glb_fast.environments import on_sphere


def play(bandit: Any, contexts: np.ndarray, rates: np.ndarray, seed: int) -> tuple[float, float]:
    """The mean regret, and the microseconds of a round."""
    clicks = (np.random.default_rng(seed).random((len(rates), 1)) < rates).tolist()
    played = []
    start = time.thread_time()
    for context, click in zip(contexts, clicks, strict=True):
        arm = bandit.select(context)
        played.append(arm)
        bandit.update(context, arm, click[arm])
    seconds = time.thread_time() - start
    return np.mean(rates.max(axis=1) - rates[np.arange(len(rates)), played]), 1e6 * seconds / len(rates)


def contest(table: Labelled, seeds: range, quick: bool) -> dict[str, np.ndarray]:
    """Each learner's share of mistakes and its time. The rivals get their best setting, in hindsight."""
    _, raw, standardised, labels = table
    right = labels[:, None] == np.unique(labels)
    shape = (raw.shape[1], right.shape[1])
    rates = right.astype(float)

    def best(contexts: np.ndarray, make: Any, settings: Iterable[dict[str, Any]]) -> np.ndarray:
        runs = (
            [play(make(*shape, **each, seed=seed), contexts, rates, seed) for seed in seeds]
            for each in settings
        )
        return min((np.mean(run, axis=0) for run in runs), key=lambda figures: figures[0])

    linucb = {"family": "gaussian", "regularization": 1, "dispersion": 1}
    grid = [(0.003, 0)] if quick else product((0.001, 0.003, 0.01, 0.03), (0, 0.3, 1))
    networks = [{"rate": rate, "exploration": exploration} for rate, exploration in grid]
    return {
        "128 landmarks": best(raw, ContextualBandit, [{"landmarks": 128}]),
        "linear": best(raw, ContextualBandit, [{}]),
        "LinUCB": best(
            standardised, ContextualBandit, (linucb | {"radius": alpha} for alpha in (0.1, 0.3, 1))
        ),
        "neural": best(standardised, NeuralBandit, networks),
    }


def tables(seeds: range, quick: bool) -> list[Limit]:
    rows = 3000 if quick else 10_000
    groups = {"Generated": islice(generated_tables(rows, seeds[0]), 3 if quick else None)}
    if data_folder():
        groups["Real"] = real_tables(rows)
    limits = []
    for title, group in groups.items():
        results = {table.name: contest(table, seeds[:3], quick) for table in group}
        names = list(next(iter(results.values())))
        mistakes, times = np.array([list(result.values()) for result in results.values()]).transpose(2, 0, 1)
        ratios = gmean(mistakes / mistakes[:, [names.index("LinUCB")]])
        cells = [[name, *(f"{1 - x:.3f}" for x in row)] for name, row in zip(results, mistakes, strict=True)]
        cells.append(["mistakes over LinUCB's", *(f"{x:.2f}" for x in ratios)])
        cells.append(["µs a round", *(f"{x:.0f}" for x in gmean(times))])
        print_table(f"{title} tables: mean reward, and then geometric means", ["table", *names], cells)
        limits.append(Limit(f"{title}: reward lost to the linear model", max(mistakes @ [1, -1, 0, 0]), 0.03))
        limits.append(Limit(f"{title}: mistakes over LinUCB's", ratios[0], 0.8 if title == "Real" else 1.1))
    return limits


def embeddings(seeds: range, quick: bool) -> list[Limit]:
    dim = 384
    arms = 8
    topics = 12
    rounds = 5000
    runs = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        topic = rng.integers(topics, size=rounds)
        contexts = on_sphere(rng, (topics, dim))[topic] + on_sphere(rng, (rounds, dim), 0.7)
        contexts /= np.linalg.norm(contexts, axis=1, keepdims=True)
        rates = expit(rng.normal(size=(topics, arms)))[topic]
        runs.append(
            [
                play(ContextualBandit(dim, arms, landmarks=n, seed=seed), contexts, rates, seed)
                for n in (64, None)
            ]
        )
    (ours, our_time), (linear, linear_time) = np.mean(runs, axis=0) * [rounds, 1]
    print_table(
        f"Embeddings, over {len(seeds)} seeds",
        ["learner", "regret", "µs a round"],
        [
            ["64 landmarks", f"{ours:.0f}", f"{our_time:.0f}"],
            ["linear", f"{linear:.0f}", f"{linear_time:.0f}"],
        ],
    )
    return [Limit("Embeddings: regret over the linear model's", ours / linear, 1.2)]


def share_of_best_margin(seed: int, rounds: int = 10_000) -> float:
    """Each seed has its own unit of money, sensitivity to price, and customers."""
    rng = np.random.default_rng(seed)
    unit = 10 ** rng.uniform(-1, 2)
    prices = unit * np.linspace(10, 49, 14)
    margins = unit * np.linspace(2, 41, 14)
    truth = np.array([rng.uniform(0.5, 3), -rng.uniform(0.06, 0.18) / unit, *rng.normal(0, 0.6, 2)])
    bandit = GLBOMD(4, seed=seed)
    earned = 0.0
    best = 0.0
    offers = np.column_stack([np.ones(14), prices, np.zeros((14, 2))])
    for offers[:, 2:], luck in zip(rng.normal(size=(rounds, 2)), rng.random(rounds), strict=True):
        chances = expit(offers @ truth)
        i = bandit.select(offers, values=margins)
        bandit.update(offers[i], luck < chances[i])
        earned = earned + margins[i] * chances[i]
        best = best + (margins * chances).max()
    return earned / best


def pricing(seeds: range, quick: bool) -> list[Limit]:
    shares = [share_of_best_margin(seed) for seed in seeds]
    print(f"Pricing: {np.mean(shares):.3f} of the best margin, and on the worst seed {min(shares):.3f}")
    # One seed loses 0.03 ± 0.02, and a quick run has three.
    return [Limit("Pricing: margin lost", 1 - np.mean(shares), 0.06)]


def shares_of_best_revenue(seed: int, rounds: int = 30_000, arms: int = 6) -> np.ndarray:
    """As conversion times order value, and then by one Gaussian model."""
    rng = np.random.default_rng(seed)
    rates = rng.uniform(0.02, 0.08, arms)
    sizes = rng.uniform(30, 90, arms)
    conversion = ContextualBandit(0, arms, seed=seed)
    order, whole = (ContextualBandit(0, arms, "gaussian", seed=seed) for _ in range(2))
    played = []
    for luck, size in zip(rng.random(rounds), rng.lognormal(-0.32, 0.8, rounds), strict=True):
        values = np.where(order.counts < 5, 100, order.interval(None)[1])
        arm = int(conversion.select(None, values=values))
        rival = int(whole.select(None))
        conversion.update(None, arm, luck < rates[arm])
        if luck < rates[arm]:
            order.update(None, arm, size * sizes[arm])
        whole.update(None, rival, (luck < rates[rival]) * size * sizes[rival])
        played.append((arm, rival))
    return (rates * sizes)[np.array(played)].mean(axis=0) / max(rates * sizes)


def revenue(seeds: range, quick: bool) -> list[Limit]:
    split, whole = np.mean([shares_of_best_revenue(seed) for seed in seeds], axis=0)
    print(f"Revenue: {split:.3f} of the best as conversion times order value, and {whole:.3f} by one model")
    return [Limit("Revenue lost as conversion times order value", 1 - split, 0.12)]


def main() -> None:
    parser = make_parser(__doc__, quick="short runs on 3 seeds, held to limits")
    run_on_seeds(
        parser,
        [tables, embeddings, pricing, revenue],
        seeds=40,
        quick_seeds=3,
        seeds_help="the tables take the first 3",
    )


if __name__ == "__main__":
    main()
