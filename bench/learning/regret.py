"""Regret of the default tuning beside LinUCB, Laplace UCB and Vowpal Wabbit's SquareCB.

    python -m bench.learning.regret [--quick] [--seeds N] [--first-seed N] [PART ...]

The parts are fixed, tables, counts, certified. Counts and the real tables need $GLB_FAST_DATA.
A quick run fails if a figure is over its limit.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from joblib import Parallel, delayed

import glb_fast
from bench.shared.command import add_parts, make_parser
from bench.shared.limits import Limit, enforce
from bench.shared.printing import print_table
from bench.shared.rivals import SquareCB, laplace_ucb, linucb
from bench.shared.tables import Labelled, data_folder, encode, generated_tables, read, real_tables
from glb_fast.environments import FixedArms, FreshArms, LabelledTable, LateRewards, on_sphere

ALPHAS = 0.25, 1, 4


def _rare_clicks(rng: np.random.Generator) -> FixedArms:
    arms = np.column_stack([on_sphere(rng, (50, 9)), np.ones(50)])
    return FixedArms(arms, np.append(on_sphere(rng, 9, 2.5), -4))


def _spheres(dim: int, count: int, norm: float, family: Any) -> Callable[[np.random.Generator], FixedArms]:
    return lambda rng: FixedArms(on_sphere(rng, (count, dim)), on_sphere(rng, dim, norm), family)


PROBLEMS = {
    "logistic, d = 10, K = 50": _spheres(10, 50, 4, "logistic"),
    "logistic, d = 30, K = 100": _spheres(30, 100, 5, "logistic"),
    "rare clicks": _rare_clicks,
    "20 one-hot arms": lambda rng: FixedArms(np.eye(20), rng.normal(-1, 1, 20)),
    "Poisson, d = 5, K = 50": _spheres(5, 50, 3, "poisson"),
    "Gaussian, d = 10, K = 50": _spheres(10, 50, 2, "gaussian"),
}
# The most regret of a quick run, as a share of uniform play's.
OVER_UNIFORM = dict(zip(PROBLEMS, [0.12, 0.2, 0.6, 0.18, 0.03, 0.09], strict=True))
LEARNERS: dict[str, Callable[..., Any]] = {
    "ours": lambda dim, family, seed: glb_fast.GLBOMD(dim, family, seed=seed),
    "Laplace": laplace_ucb,
    "SquareCB": SquareCB,
} | {f"LinUCB {alpha}": lambda dim, _, seed, alpha=alpha: linucb(dim, alpha, seed) for alpha in ALPHAS}


def total_regret(problem: str, learner: str, seed: int, rounds: int, scale: float, batch: int) -> float:
    drawn = PROBLEMS[problem](np.random.default_rng(seed))
    environment = FixedArms(drawn.arms * scale, drawn.theta / scale, drawn.family)
    bandit = LEARNERS[learner](len(drawn.theta), drawn.family, seed)
    late = LateRewards(environment, batch) if batch > 1 else environment
    return glb_fast.simulate(bandit, late, rounds, seed).regret.sum()


def uniform_regret(problem: str, seed: int, rounds: int) -> float:
    means = PROBLEMS[problem](np.random.default_rng(seed)).means
    return rounds * (means.max() - means.mean())


def fixed(seeds: range, quick: bool) -> list[Limit]:
    rounds = 2000 if quick else 5000

    def regrets(problem: str, learner: str, some: range, scale: float = 1, batch: int = 1) -> np.ndarray:
        jobs = (delayed(total_regret)(problem, learner, seed, rounds, scale, batch) for seed in some)
        return np.array(Parallel(1 if quick else -1)(jobs))

    few = seeds[: max(1, len(seeds) // 10)]
    rows = []
    variants = []
    over_laplace = []
    over_linucb = []
    limits = []
    for problem in PROBLEMS:
        runs = {name: regrets(problem, name, few[:10] if name == "SquareCB" else seeds) for name in LEARNERS}
        best = min((name for name in runs if name.startswith("LinUCB")), key=lambda name: runs[name].mean())
        ours = runs["ours"].mean()
        over_linucb.append(ours / runs[best].mean())
        over_laplace.append(ours / runs["Laplace"].mean())
        cells = [
            f"{runs[name].mean():.0f} ({runs[name].max():.0f})"
            for name in ("ours", best, "Laplace", "SquareCB")
        ]
        rows.append([problem, *cells, best.split()[1], f"{over_linucb[-1]:.2f}", f"{over_laplace[-1]:.2f}"])
        # LinUCB and Laplace UCB run on our core, and would share its faults. Uniform play would not.
        uniform = np.mean([uniform_regret(problem, seed, rounds) for seed in seeds])
        limits.append(Limit(f"{problem}: regret over uniform play's", ours / uniform, OVER_UNIFORM[problem]))
        variants.append([problem])
        for some, scale, batch in (seeds, 1, 100), (few, 1, 1), (few, 100, 1), (few, 0.01, 1):
            means = (regrets(problem, name, some, scale, batch).mean() for name in ("ours", best, "Laplace"))
            variants[-1].append(" / ".join(f"{mean:.0f}" for mean in means))
    print_table(
        f"Mean regret (worst seed) over {len(seeds)} seeds; SquareCB over {len(few[:10])}",
        ["problem", "ours", "LinUCB", "Laplace UCB", "SquareCB", "LinUCB's α", "over LinUCB", "over Laplace"],
        rows,
    )
    print(f"Geometric mean over LinUCB, logistic rows: {np.exp(np.log(over_linucb[:4]).mean()):.3f}")
    overall = np.exp(np.log(over_laplace).mean())
    print(f"Geometric mean over Laplace UCB, all rows: {overall:.3f}")
    print_table(
        f"Ours / LinUCB / Laplace UCB; the last three columns over {len(few)} seeds",
        ["problem", "batches of 100", "features × 1", "× 100", "× 0.01"],
        variants,
    )
    return [*limits, Limit("Geometric mean of regret over Laplace UCB's", overall, 1.35)]


def mean_reward(features: np.ndarray, labels: np.ndarray, seeds: range, **options: Any) -> float:
    table = LabelledTable(features, labels)
    bandits = (glb_fast.ContextualBandit(table.dim, table.arms, seed=seed, **options) for seed in seeds)
    return np.mean([glb_fast.simulate(bandit, table, len(labels)).reward.mean() for bandit in bandits])


def lead_over_linucb(title: str, some: Iterator[Labelled], seeds: range, most_mistakes: float) -> list[Limit]:
    rows = []
    leads = []
    limits = []
    for name, raw, standardised, labels in some:
        factors = 10 ** np.random.default_rng(seeds[0]).uniform(-3, 5, raw.shape[1])
        ours = mean_reward(raw, labels, seeds)
        rescaled = mean_reward(raw * factors, labels, seeds)
        theirs = max(
            mean_reward(
                standardised, labels, seeds, family="gaussian", regularization=1, radius=alpha, dispersion=1
            )
            for alpha in (0.1, 0.3, 1)
        )
        leads.append(ours - theirs)
        rows.append([name, f"{ours:.3f}", f"{rescaled:.3f}", f"{theirs:.3f}", f"{leads[-1]:+.3f}"])
        uniform = 1 / len(np.unique(labels))
        limits.append(
            Limit(f"{name}: mistakes over uniform play's", (1 - ours) / (1 - uniform), most_mistakes)
        )
        limits.append(Limit(f"{name}: reward lost to LinUCB", theirs - ours, 0.04))
        limits.append(Limit(f"{name}: reward lost to rescaling", ours - rescaled, 0.02))
    print_table(
        f"{title}: mean reward over {len(seeds)} seeds",
        ["table", "ours", "ours, columns rescaled", "LinUCB", "lead"],
        rows,
    )
    print(f"Mean lead: {np.mean(leads):+.4f}")
    return limits


def tables(seeds: range, quick: bool) -> list[Limit]:
    rows = 3000 if quick else 10_000
    limits = lead_over_linucb("Generated tables", generated_tables(rows, seeds[0]), seeds[:5], 0.9)
    if data_folder():
        return limits + lead_over_linucb("Real tables", real_tables(rows), seeds[:5], 0.5)
    print("Skipping the real tables: set GLB_FAST_DATA to their folder")
    return limits


def counts(seeds: range, quick: bool) -> list[Limit]:
    from sklearn.linear_model import PoissonRegressor
    from sklearn.metrics import mean_poisson_deviance

    if not data_folder():
        print("Skipping counts: set GLB_FAST_DATA to the folder of real tables")
        return []
    columns = read("bike_hourly")
    del columns["dteday"]
    rentals = columns.pop("count")
    for name in "season", "mnth", "hr", "weekday", "weathersit":
        columns[name] = columns[name].astype(str)
    features = np.column_stack([encode(columns), np.ones(len(rentals))])
    ratios = []
    for seed in seeds[:5]:
        train, test = np.split(np.random.default_rng(seed).permutation(len(rentals)), [14_000])
        bandit = glb_fast.GLBOMD(features.shape[1], "poisson")
        bandit.update_many(features[train], rentals[train])
        batch = PoissonRegressor(alpha=1e-6, solver="newton-cholesky").fit(features[train], rentals[train])
        ours, theirs = (
            mean_poisson_deviance(rentals[test], fit.predict(features[test])) for fit in (bandit, batch)
        )
        ratios.append(ours / theirs)
    print(f"Held-out deviance over a batch fit's: mean {np.mean(ratios):.4f}, worst {max(ratios):.4f}")
    return [Limit("Held-out deviance over a batch fit's", np.mean(ratios), 1.02)]


def loses_theta(family: Any, seed: int, rounds: int) -> bool:
    """Whether θ*, of length S = 1, ever leaves the certified set."""
    theta = np.full(2, np.sqrt(0.5))
    bandit = glb_fast.GLBOMD(2, family, tuning="certified", norm_bound=1, seed=seed)
    game = FreshArms(20, theta, family, ball=True).play(np.random.default_rng(seed))
    for _, (offer, respond) in zip(range(rounds), game, strict=False):
        bandit.update(*respond(bandit.select(*offer)).updates[0])
        error = bandit.theta - theta
        if error @ bandit.precision @ error > bandit.radius**2:
            return True
    return False


def certified_regret(tuning: Any, bound: float, seed: int, rounds: int) -> float:
    """The setting of Lee, Yun and Jun (2024)."""
    environment = FreshArms(20, np.full(2, (bound - 1) / np.sqrt(2)), ball=True)
    bandit = glb_fast.GLBOMD(2, tuning=tuning, norm_bound=None if tuning == "practical" else bound, seed=seed)
    return glb_fast.simulate(bandit, environment, rounds, seed).regret.sum()


def certified(seeds: range, quick: bool) -> list[Limit]:
    parallel = Parallel(1 if quick else -1)
    limits = []
    for family in "logistic", "poisson", "gaussian":
        lost = parallel(delayed(loses_theta)(family, seed, 300 if quick else 1000) for seed in seeds)
        print(f"{family}: {sum(lost)} of {len(seeds)} runs ever lose θ*")
        limits.append(Limit(f"{family}: the share of runs that lose θ*", np.mean(lost), 0.3))
    rows = []
    means = {}
    few = seeds[: max(3, len(seeds) // 10)]
    for tuning in "certified", "theorem", "practical":
        means[tuning] = []
        for bound in 4, 6, 8, 10:
            regrets = parallel(
                delayed(certified_regret)(tuning, bound, seed, 1000 if quick else 4000) for seed in few
            )
            means[tuning].append(np.mean(regrets))
        rows.append([tuning, *(f"{mean:.1f}" for mean in means[tuning])])
    print_table(f"Mean regret over {len(few)} seeds", ["tuning", "S = 4", "6", "8", "10"], rows)
    for tuning in "certified", "practical":
        limits.append(
            Limit(f"{tuning}: regret over the theorem's", sum(means[tuning]) / sum(means["theorem"]), 0.25)
        )
    return limits


def main() -> None:
    parser = make_parser(__doc__, quick="short runs on 10 seeds, held to limits")
    add_parts(parser, [fixed, tables, counts, certified])
    parser.add_argument("--seeds", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=100_000)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + (10 if arguments.quick else arguments.seeds))
    limits = [limit for part in arguments.parts for limit in part(seeds, arguments.quick)]
    if arguments.quick:
        enforce(limits)


if __name__ == "__main__":
    main()
