"""Labelled tables of varied shapes, with columns in raw units."""

from typing import NamedTuple

import numpy as np


class Shape(NamedTuple):
    classes: int
    numbers: int  # columns, which are noisy views of a few hidden factors
    factors: int = 6
    separation: float = 1  # of the classes' centres, in each factor's noise
    clusters: int = 1  # in each class
    imbalance: float = 1  # the commonest class over the rarest
    form: str = "plain"  # of the numbers: or "skewed", "graded" from 0 to 15, or sparse "counts"
    texts: int = 0  # columns


SHAPES = {
    "2 classes, skewed amounts": Shape(2, 25, 10, 0.5, 2, 1.5, "skewed"),
    "2 classes, one rare, mixed": Shape(2, 6, 4, 0.8, 1, 9, texts=6),
    "3 classes, text alone": Shape(3, 0, 8, 0.7, 1, 2, texts=15),
    "5 classes, 60 correlated numbers": Shape(5, 60, 5, 1.2, 2),
    "7 classes, unbalanced": Shape(7, 10, 7, 1.2, 2, 50),
    "10 classes, sparse counts": Shape(10, 80, 12, 1, 1, 3, "counts"),
    "14 classes, mixed": Shape(14, 8, 8, 1.3, 1, 10, "skewed", 5),
    "18 classes, 4 numbers": Shape(18, 4, 4, 2.5),
    "26 classes, graded": Shape(26, 16, 12, 1.3, 3, 1, "graded"),
    "30 classes, unbalanced": Shape(30, 32, 16, 1, 1, 20),
}


def generate(shape: Shape, rows: int, rng: np.random.Generator) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The columns by name, and the labels."""
    shares = np.geomspace(1, shape.imbalance, shape.classes)
    labels = rng.choice(shape.classes, rows, p=shares / shares.sum())
    centres = rng.normal(0, shape.separation, (shape.classes, 1, shape.factors))
    centres = centres + rng.normal(0, shape.separation / 2, (shape.classes, shape.clusters, shape.factors))
    hidden = centres[labels, rng.integers(shape.clusters, size=rows)] + rng.normal(size=(rows, shape.factors))

    def views(count: int) -> np.ndarray:
        clean = hidden @ rng.normal(size=(shape.factors, count))
        return (clean - clean.mean(axis=0)) / clean.std(axis=0) + rng.normal(0, 0.3, (rows, count))

    numbers = views(shape.numbers)
    units = 10 ** rng.uniform(-2, 4, shape.numbers)
    if shape.form == "skewed":
        numbers = np.exp(numbers) * units
    elif shape.form == "graded":
        numbers = np.clip(np.round(7 + 2.5 * numbers), 0, 15)
    elif shape.form == "counts":
        numbers = rng.poisson(np.exp(1.5 * numbers - 3))
    else:
        numbers = (numbers + rng.choice([0, 5, 300], shape.numbers)) * units
    columns = {f"number {j}": column for j, column in enumerate(numbers.T)}
    for j, levels in enumerate(rng.integers(2, 12, shape.texts)):
        columns[f"text {j}"] = (views(levels) + rng.normal(size=levels)).argmax(axis=1).astype(str)
    return columns, labels
