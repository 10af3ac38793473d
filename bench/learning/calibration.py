"""Are the default tuning's predictions right on average, and do its 95% intervals cover?

    python -m bench.learning.calibration [--quick] [--plot [PNG]] [--first-seed N]

A cell is a family, a rate and a dimension. Its logs have 20 events for each coefficient, and are learned in
one pass, as four merged shards, and by a batch fit. A cell that needs over 5 million rows is left out.
The run fails if one pass or the shards are outside the bounds in any cell.
"""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

import glb_fast
from bench.shared.command import make_parser
from bench.shared.links import LINKS
from bench.shared.printing import print_table
from glb_fast.environments import on_sphere

FAMILIES = "logistic", "poisson", "gaussian"
RATES = 0.5, 0.1, 0.01, 0.001, 0.0001
DIMS = 2, 5, 20, 100
FITS = "one pass", "four shards", "batch fit"
EVENTS = 20
SHARDS = 4
SEEDS = 5
SPREAD = 0.8  # of the logits
MOST_ROWS = 5_000_000
CHUNK = 20_000
BATCH_MISSES = 50_000
LEAST_RATIO = 0.85
MOST_RATIO = 1.2
LEAST_COVERAGE = 0.85


class Cell(NamedTuple):
    """`rate` is the mean reward. Every Gaussian row counts as an event, so there it sets only the unit."""

    family: Any
    rate: float
    dim: int

    @property
    def rows(self) -> int:
        return round(EVENTS * self.dim / (1 if self.family == "gaussian" else self.rate))

    def link(self, logits: np.ndarray) -> np.ndarray:
        return LINKS[self.family](logits)

    def draw_theta(self, rng: np.random.Generator) -> np.ndarray:
        slopes = on_sphere(rng, self.dim - 1, SPREAD)
        if self.family == "gaussian":
            return self.rate * np.append(1, slopes / 2)
        if self.family == "poisson":
            return np.append(np.log(self.rate) - SPREAD**2 / 2, slopes)
        return np.append(logit(self.rate) - (1 - 2 * self.rate) * SPREAD**2 / 2, slopes)

    def draw_rows(self, rng: np.random.Generator, count: int) -> np.ndarray:
        rows = rng.standard_normal((count, self.dim), dtype=np.float32)
        rows[:, 0] = 1
        return rows

    def draw_rewards(self, rng: np.random.Generator, means: np.ndarray) -> np.ndarray:
        if self.family == "gaussian":
            return rng.normal(means, self.rate / 2)
        return rng.poisson(means) if self.family == "poisson" else rng.random(len(means)) < means


def batch_fit(cell: Cell, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The maximum of the likelihood, by Newton's method, and its covariance."""
    if cell.family == "gaussian":
        theta, residual = np.linalg.lstsq(X, y, rcond=None)[:2]
        return theta, np.linalg.inv(X.T @ X) * residual[0] / (len(y) - cell.dim)
    theta = np.eye(cell.dim)[0] * np.log(np.average(y, weights=weights))
    for _ in range(50):
        means = cell.link(X @ theta)
        curvature = weights * means * (1 - means if cell.family == "logistic" else 1)
        covariance = np.linalg.inv(X.T * curvature @ X)
        step = covariance @ (weights * (y - means) @ X)
        theta += step / max(1, np.linalg.norm(step))
        if np.linalg.norm(step) < 1e-4:
            break
    return theta, covariance


def fits(cell: Cell, theta: np.ndarray, rng: np.random.Generator, unseen: np.ndarray) -> Iterator[Any]:
    """The prediction and the interval's ends at the unseen rows, for each of FITS."""
    whole, *shards = (glb_fast.GLBOMD(cell.dim, cell.family) for _ in range(1 + SHARDS))
    # The batch fit gets every event, and a weighted sample of the other rows.
    share = min(1, BATCH_MISSES / cell.rows)
    kept = []
    for shard in shards:
        for left in range(cell.rows // SHARDS, 0, -CHUNK):
            X = cell.draw_rows(rng, min(left, CHUNK))
            y = cell.draw_rewards(rng, cell.link(X @ theta)).astype(float)
            whole.update_many(X, y)
            shard.update_many(X, y)
            keep = (y != 0) | (rng.random(len(y)) < share)
            kept.append((X[keep].astype(float), y[keep], np.where(y[keep] != 0, 1, 1 / share)))
    for bandit in whole, glb_fast.merge(shards):
        yield bandit.predict(unseen), *bandit.interval(unseen)
    estimate, covariance = batch_fit(cell, *map(np.concatenate, zip(*kept, strict=True)))
    margins = 1.96 * np.sqrt(np.sum(unseen @ covariance * unseen, axis=1))
    yield [cell.link(unseen @ estimate + sign * margins) for sign in (0, -1, 1)]


def measure(cell: Cell, seeds: range) -> np.ndarray:
    """For each of FITS, predicted over true and the coverage, as means over the seeds."""
    figures = []
    for seed in seeds:
        rng = np.random.default_rng([seed, FAMILIES.index(cell.family), round(1 / cell.rate), cell.dim])
        theta = cell.draw_theta(rng)
        unseen = cell.draw_rows(rng, 5000)
        means = cell.link(unseen @ theta)
        figures.append(
            [
                (predicted.mean() / means.mean(), np.mean((low <= means) & (means <= high)))
                for predicted, low, high in fits(cell, theta, rng, unseen)
            ]
        )
    return np.mean(figures, axis=0)


def plot(results: dict[Cell, np.ndarray], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 5.5), layout="constrained")
    grid = figure.subplots(2, len(FAMILIES), sharex=True, sharey="row")
    for (row, column), axes in np.ndenumerate(grid):
        axes.axhspan(*((LEAST_RATIO, MOST_RATIO), (LEAST_COVERAGE, 1))[row], color="0.94")
        axes.axhline((1, 0.95)[row], color="0.5", linewidth=0.8)
        cells = [cell for cell in results if cell.family == FAMILIES[column]]
        for fit, colour in enumerate(("tab:blue", "tab:orange", "0.3")):
            for dim, marker in zip(DIMS, "os^D", strict=True):
                some = [cell for cell in cells if cell.dim == dim]
                places = [RATES.index(cell.rate) + 0.22 * (fit - 1) for cell in some]
                heights = [results[cell][fit, row] for cell in some]
                axes.scatter(places, heights, s=20, color=colour, marker=marker, alpha=0.75, linewidths=0)
        axes.set_xticks(range(len(RATES)), [f"{rate:g}" for rate in RATES])
        if row:
            axes.set(xlabel="mean reward")
        else:
            axes.set(title=FAMILIES[column].capitalize())
    grid[0, 0].set(ylabel="predicted over true")
    grid[1, 0].set(ylabel="coverage of 95% intervals")
    for name, colour in zip(FITS, ("tab:blue", "tab:orange", "0.3"), strict=True):
        grid[0, 0].plot([], [], color=colour, linewidth=6, label=name)
    for dim, marker in zip(DIMS, "os^D", strict=True):
        grid[0, 0].plot([], [], marker, color="0.55", label=f"d = {dim}")
    figure.legend(loc="outside lower center", ncols=7, frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = make_parser(__doc__, quick="a few cells, on 20 seeds to steady them")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int)
    picture = Path(__file__).parents[2] / "docs" / "img" / "calibration.png"
    parser.add_argument("--plot", nargs="?", type=Path, const=picture, metavar="PNG")
    arguments = parser.parse_args()
    count = arguments.seeds or (20 if arguments.quick else SEEDS)
    seeds = range(arguments.first_seed, arguments.first_seed + count)
    sizes = [(0.5, 20), (0.01, 5), (0.001, 2)] if arguments.quick else list(product(RATES, DIMS))
    cells = [Cell(family, *size) for family, size in product(FAMILIES, sizes)]
    results = {cell: measure(cell, seeds) for cell in cells if cell.rows <= MOST_ROWS}

    def holds(ratio: float, coverage: float) -> bool:
        return LEAST_RATIO <= ratio <= MOST_RATIO and coverage >= LEAST_COVERAGE

    def entry(ratio: float, coverage: float) -> str:
        return f"{ratio:.2f} / {coverage:.3f}{'' if holds(ratio, coverage) else ' !'}"

    print_table(
        f"Predicted over true / coverage, over {count} seeds; ! is out of bounds",
        ["family", "rate", "d", "rows", *FITS],
        (
            [
                cell.family,
                f"{cell.rate:g}",
                str(cell.dim),
                f"{cell.rows:,}",
                *(entry(*fit) for fit in figures),
            ]
            for cell, figures in results.items()
        ),
    )
    for name, (ratios, coverages) in zip(FITS, np.transpose(list(results.values()), (1, 2, 0)), strict=True):
        print(
            f"{name}: predicted over true {ratios.min():.2f} to {ratios.max():.2f};",
            f"coverage {coverages.mean():.3f}, and {coverages.min():.3f} at worst",
        )
    for cell in cells:
        if cell not in results:
            print(f"Left out: {cell}, which needs {cell.rows:,} rows")
    if arguments.plot:
        plot(results, arguments.plot)
    if broken := [str(cell) for cell, figures in results.items() if not all(holds(*x) for x in figures[:2])]:
        raise SystemExit("\n".join(["Out of bounds:", *broken]))


if __name__ == "__main__":
    main()
