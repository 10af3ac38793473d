"""Writes the simulated tables that the manual's commands read, into the working folder."""

import csv
from collections.abc import Iterable

import numpy as np

rng = np.random.default_rng(0)


def visitor() -> tuple[str, int]:
    return rng.choice(["phone", "desktop"]), rng.integers(18, 80)


def click_rates(device: str, age: int) -> dict[str, float]:
    return {"banner": 0.25 if device == "phone" else 0.1, "email": age / 400, "popup": 0.05}


def decision() -> tuple[object, ...]:
    context = visitor()
    rates = click_rates(*context)
    arm = rng.choice(list(rates))
    return *context, arm, int(rng.random() < rates[arm]), 1 / len(rates)


def customer() -> tuple[object, ...]:
    context = visitor()
    rates = click_rates(*context)
    return *context, max(rates, key=rates.__getitem__)


def write(name: str, header: str, rows: Iterable[tuple[object, ...]]) -> None:
    with open(name, "w", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])


for day in "monday", "tuesday":
    write(f"{day}.csv", "device age arm reward propensity", (decision() for _ in range(10_000)))
write("visitors.csv", "visitor_id device age", ((f"v{n}", *visitor()) for n in range(2)))
write("customers.csv", "device age channel", (customer() for _ in range(2000)))
