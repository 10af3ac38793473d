"""Problems whose requests are records. Each is a list of rounds: a context, its actions, and for each action
its mean reward and the reward that playing it would bring. On real data those two are the same."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from bench.shared.tables import table_path


class Round(NamedTuple):
    context: dict[str, Any]
    actions: list[dict[str, Any]]
    means: np.ndarray
    rewards: np.ndarray


def popular(rng: np.random.Generator, count: int, size: int) -> np.ndarray:
    """Draws by Zipf's law."""
    weights = 1 / np.arange(1, count + 1)
    return rng.choice(count, size, p=weights / weights.sum())


def shop(seed: int, rounds: int = 100_000, segments: int = 50_000) -> Iterator[Round]:
    """50 of 400 items, of which one is replaced every 250 rounds. A random item gets about 2% of clicks.

    Tastes pair an item's kind with the country, the segment and the age, and its price with the device.
    """
    rng = np.random.default_rng(seed)
    count = 400 + rounds // 250
    kinds = 15
    brands = 60
    countries = 25
    kind = rng.integers(kinds, size=count)
    brand = rng.integers(brands, size=count)
    log_price = rng.normal(size=count)
    prices = np.round(25 * np.exp(log_price), 2).tolist()
    items = [
        {"id": f"item{n}", "kind": f"k{kind[n]}", "brand": f"b{brand[n]}", "price": prices[n]}
        for n in range(count)
    ]
    appeal = rng.normal(-4.6, 0.4, count) + rng.normal(0, 0.3, brands)[brand] - 0.15 * log_price
    country_taste = rng.normal(0, 0.4, (countries, kinds))
    segment_taste = rng.normal(0, 0.3, (segments, kinds))
    thrift = rng.normal(0, 0.2, 3)
    favourite_age = rng.uniform(20, 75, kinds)
    live = np.arange(400)
    visitors = np.column_stack(
        [
            popular(rng, countries, rounds),
            popular(rng, segments, rounds),
            rng.integers([0, 18, 0], [3, 80, 24], (rounds, 3)),
        ]
    )
    for n, (country, segment, device, age, hour) in enumerate(visitors.tolist()):
        if n % 250 == 249:
            live[rng.integers(400)] = 400 + n // 250
        shown = rng.choice(live, 50, replace=False)
        taste = country_taste[country] + segment_taste[segment] + np.exp(-(((age - favourite_age) / 12) ** 2))
        means = expit(
            appeal[shown]
            + taste[kind[shown]]
            + thrift[device] * log_price[shown]
            + 0.3 * np.sin(hour * np.pi / 12)
        )
        context = {
            "country": f"c{country}",
            "device": f"d{device}",
            "segment": f"s{segment}",
            "age": age,
            "hour": hour,
        }
        yield Round(context, [items[row] for row in shown], means, 1.0 * (rng.random() < means))


def ratings(seed: int, rounds: int = 15_000) -> Iterator[Round]:
    """Whether a user likes a film, out of 8. Films have sets of genres, and hidden traits too."""
    rng = np.random.default_rng(seed)
    users = 700
    count = 5000
    genres = 18
    has_genre = rng.random((count, genres)) < 0.12
    year = 2020 - rng.exponential(15, count).astype(int)
    films = [
        {
            "id": f"f{n}",
            "year": int(year[n]),
            "genres": [f"g{genre}" for genre in np.flatnonzero(has_genre[n])],
        }
        for n in range(count)
    ]
    quality = rng.normal(0, 0.7, count) + has_genre @ rng.normal(0, 0.2, genres) + 0.01 * (2005 - year)
    traits = np.column_stack([has_genre, rng.normal(size=(count, 4))])
    tastes = rng.normal(0, 0.25, (users, genres + 4))
    mood = rng.normal(0, 0.8, users)
    for user, shown in zip(
        popular(rng, users, rounds), popular(rng, count, 8 * rounds).reshape(-1, 8), strict=True
    ):
        means = expit(mood[user] + quality[shown] + traits[shown] @ tastes[user])
        yield Round({"user": f"u{user}"}, [films[row] for row in shown], means, 1.0 * (rng.random(8) < means))


def flights() -> Iterator[Round]:
    """Of the next eight departures from New York in 2013, pick one that arrives on time."""
    table = pd.read_csv(table_path("flights"), parse_dates=["scheduled"]).fillna({"tailnum": "unknown"})
    times = table.pop("scheduled").tolist()
    on_time = table.pop("on_time").to_numpy(float)
    rows = table.to_dict("records")
    for first in range(0, len(rows) - 7, 8):
        now = times[first]
        pays = on_time[first : first + 8]
        context = {"day": str(now.date()), "weekday": now.day_name(), "hour": now.hour}
        yield Round(context, rows[first : first + 8], pays, pays)


def labelled(name: str, rounds: int = 10_000) -> Iterator[Round]:
    """A table whose classes are the actions."""
    table = pd.read_csv(table_path(name), nrows=rounds)
    labels, classes = pd.factorize(table.pop("label"))
    actions = [{"id": str(label)} for label in classes]
    pays = np.eye(len(classes))
    for context, label in zip(table.to_dict("records"), labels, strict=True):
        yield Round(context, actions, pays[label], pays[label])
