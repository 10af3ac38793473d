"""Time large catalogues, slates, bids and batches, each beside the fastest alternative, on one thread.

    python -m bench.speed.catalogues [--quick] [--only TEXT] [PART ...]

Our side plays whole rounds, with their updates. NumPy and FAISS only find the best means: they neither
explore nor learn. The batches need two idle cores.
"""

import tempfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import glb_fast
from bench.shared.command import add_parts, make_parser
from bench.shared.measuring import median_seconds
from bench.shared.printing import print_table
from bench.speed.contestants import DRAWS, Play
from glb_fast.environments import on_sphere

DIM = 64


class Size(NamedTuple):
    arms: int
    actions: int
    warm_up: int  # rounds that our learner plays before it is timed
    turns: int


class Race(NamedTuple):
    name: str
    ours: Play
    alternatives: dict[str, Play]
    warm_up: int = 0


def repeated(call: Callable[..., object], *arguments: object, **options: object) -> Play:
    def play(rounds: int) -> None:
        for _ in range(rounds):
            call(*arguments, **options)

    return play


class Shelf:
    """Arms of unit length in float32, which pay logistic rewards."""

    def __init__(self, count: int, dim: int = DIM, seed: int = 0) -> None:
        self.rng = np.random.default_rng(seed)
        self.arms = on_sphere(self.rng, (count, dim)).astype(np.float32)
        self.theta = on_sphere(np.random.default_rng(dim), dim, 3.0).astype(np.float32)
        self.logits = self.arms @ self.theta
        self.thresholds = cycle(self.rng.logistic(size=DRAWS).tolist())

    def rounds(self, choose: Callable[[Any, Any], int], bandit: Any = None) -> Play:
        """choose(the learner, the catalogue) gives the row that is played."""
        bandit = bandit or glb_fast.GLBOMD(len(self.theta), seed=0)
        catalogue = bandit.prepare(self.arms)

        def play(rounds: int) -> None:
            for threshold in islice(self.thresholds, rounds):
                row = choose(bandit, catalogue)
                bandit.update(self.arms[row], self.logits.item(row) > threshold)

        return play

    def rounds_in_context(self) -> Play:
        bandit = glb_fast.GLBOMD(DIM, seed=0)
        catalogue = bandit.prepare(self.arms)
        contexts = cycle(self.rng.standard_normal((5003, DIM)))

        def play(rounds: int) -> None:
            for threshold, context in zip(islice(self.thresholds, rounds), contexts, strict=False):
                row = bandit.select(catalogue, context=context)
                reward = self.arms[row] @ (context * self.theta) > threshold
                bandit.update(self.arms[row], reward, context=context)

        return play

    def floor(self) -> dict[str, Play]:
        return {"NumPy": repeated(lambda: (self.arms @ self.theta).argmax())}

    def searches(self, count: int) -> dict[str, Play]:
        import faiss

        index = faiss.IndexFlatIP(DIM)
        index.add(self.arms)
        return self.floor() | {"FAISS": repeated(index.search, self.theta[None], count)}


def select(bandit: Any, catalogue: Any, **options: object) -> int:
    return bandit.select(catalogue, **options)


def in_turn(first: Play, second: Play) -> Play:
    turns = cycle([first, second])
    return repeated(lambda: next(turns)(1))


def best_of_draws(draws: np.ndarray, arms: np.ndarray) -> None:
    for part in np.array_split(arms, 100):
        (draws @ part.T).argmax(1)


def arms(size: Size) -> Iterator[Race]:
    shelf = Shelf(size.arms)
    values = shelf.rng.lognormal(0, 0.5, size.arms)
    costs = shelf.rng.uniform(0, 0.2, size.arms)
    masks = shelf.rng.random((64, size.arms)) < 0.01
    next_mask = partial(next, cycle(masks))
    next_rows = partial(next, cycle(map(np.flatnonzero, masks)))
    choices: dict[str, tuple[Callable[[Any, Any], int], dict[str, Play]]] = {
        "select": (select, shelf.searches(1)),
        "rank 10": (lambda bandit, arms: bandit.rank(arms, 10)[0], shelf.searches(10)),
        "rank 100": (lambda bandit, arms: bandit.rank(arms, 100)[0], shelf.searches(100)),
        "sample_slate 10": (lambda bandit, arms: bandit.sample_slate(arms, 10)[0][0], shelf.floor()),
        "with values": (partial(select, values=values), shelf.floor()),
        "with costs": (partial(select, costs=costs), shelf.floor()),
        "a new mask of 1%": (lambda bandit, arms: bandit.select(arms, next_mask()), shelf.floor()),
        "new rows, 1%": (lambda bandit, arms: bandit.select(arms, rows=next_rows()), shelf.floor()),
    }
    for name, (choose, alternatives) in choices.items():
        yield Race(name, shelf.rounds(choose), alternatives, size.warm_up)
    yield Race("a new context", shelf.rounds_in_context(), shelf.floor(), size.warm_up)

    bandit = glb_fast.GLBOMD(DIM, seed=0)
    both = in_turn(shelf.rounds(select, bandit), Shelf(size.arms, seed=1).rounds(select, bandit))
    yield Race("two catalogues in turn", both, shelf.floor(), size.warm_up)
    bandit = glb_fast.GLBOMD(DIM, seed=0, half_life=2000)
    yield Race("half_life=2000", shelf.rounds(select, bandit), shelf.floor(), size.warm_up)
    fresh = repeated(lambda: shelf.rounds(select)(200))
    yield Race("prepare, and the first 200 rounds", fresh, {"NumPy": repeated(shelf.floor()["NumPy"], 200)})

    bandit = glb_fast.GLBOMD(DIM, seed=0, explore="thompson")
    shelf.rounds(select, bandit)(size.warm_up)
    draws = shelf.rng.standard_normal((1000, DIM), np.float32)
    products = {
        f"NumPy, 1,000 draws in {dtype}": repeated(best_of_draws, draws, shelf.arms.astype(dtype))
        for dtype in ("float32", "float64")
    }
    sampled = shelf.rounds(lambda bandit, arms: bandit.sample(arms)[0], bandit)
    yield Race("Thompson sample", sampled, products)

    large = Shelf(10 * size.arms)
    yield Race("ten times the arms", large.rounds(select), large.searches(1), 4 * size.warm_up)


def record_rounds(bandit: Any, contexts: list[Any], actions: list[Any], appeal: np.ndarray) -> Play:
    catalogue = bandit.prepare(actions)
    stream = zip(cycle(contexts), cycle(np.random.default_rng(0).logistic(size=DRAWS).tolist()))

    def play(rounds: int) -> None:
        for context, threshold in islice(stream, rounds):
            row = bandit.select(context, catalogue)
            bandit.update(context, actions[row], appeal.item(row) > threshold)

    return play


def records(size: Size) -> Iterator[Race]:
    rng = np.random.default_rng(0)
    contexts = [
        {"country": f"c{country}", "device": f"d{device}", "segment": f"s{segment}", "age": age + 0.5}
        for country, device, segment, age in rng.integers([25, 3, 500, 60], size=(5003, 4)).tolist()
    ]
    codes = rng.integers([15, 60], size=(size.actions, 2))
    prices = rng.lognormal(3, 1, size.actions).round(2)
    actions = [
        {"id": f"item{row}", "kind": f"k{kind}", "brand": f"b{brand}", "price": price}
        for row, ((kind, brand), price) in enumerate(zip(codes.tolist(), prices.tolist(), strict=True))
    ]
    appeal = rng.normal(-3, 0.4, size.actions) + rng.normal(0, 0.5, 15)[codes[:, 0]]
    ours = record_rounds(glb_fast.RecordBandit(seed=0), contexts, actions, appeal)
    by_id, by_kind, by_brand = (rng.random((5, count), np.float32) for count in (size.actions, 15, 60))
    kinds, brands = codes.T.copy()
    gather = repeated(
        lambda: (by_id.sum(0) + by_kind.sum(0)[kinds] + by_brand.sum(0)[brands] + prices).argmax()
    )
    yield Race("records, prepared", ours, {"NumPy, rows of weights": gather}, size.warm_up)

    users, items = on_sphere(rng, (2, 100, 256))
    bandit = glb_fast.RecordBandit(seed=0)
    ours = record_rounds(bandit, [{"taste": x} for x in users], [{"look": x} for x in items], items[:, 0])
    yield Race("records with 256-wide embeddings", ours, {"NumPy, bilinear": bilinear(users, items)}, 300)

    bandit = glb_fast.RecordBandit(seed=0)
    users, items = on_sphere(rng, (2, 1000 if size.turns > 3 else 100))
    bandit.update({"taste": users}, {"look": items}, 1)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "records.glb")
        bandit.save(path)
        read = repeated(lambda: zlib.crc32(path.read_bytes()))
        yield Race("loading records", repeated(glb_fast.load, path), {"reading with a checksum": read})


def bilinear(users: np.ndarray, items: np.ndarray) -> Play:
    """A weight with a precision of its own for each pair of entries, as the records have."""
    weights = np.zeros((users.shape[1], items.shape[1]))
    precisions = np.ones_like(weights)
    squares = items**2
    stream = cycle(users)

    def play(rounds: int) -> None:
        for user in islice(stream, rounds):
            variances = 1 / precisions
            item = items[(items @ (user @ weights) + np.sqrt(squares @ (user**2 @ variances))).argmax()]
            pairs = np.outer(user, item)
            weights[:] += (1 - user @ weights @ item) * pairs * variances
            precisions[:] += pairs**2

    return play


def named(size: Size) -> Iterator[Race]:
    rng = np.random.default_rng(0)
    contexts = rng.standard_normal((1000, 20))
    thetas = rng.standard_normal((20, 1000))

    def updates(**options: Any) -> tuple[Any, Play]:
        bandit = glb_fast.ContextualBandit(20, 1000, seed=0, **options)
        lessons = cycle(zip(cycle(contexts), rng.integers(1000, size=DRAWS).tolist(), cycle([0, 0, 1])))
        play = repeated(lambda: bandit.update(*next(lessons)))
        play(size.warm_up)
        return bandit, play

    bandit, plain = updates()
    products = {
        "NumPy, the product": repeated(np.matmul, contexts, thetas),
        "NumPy, with the link": repeated(lambda: 1 / (1 + np.exp(-contexts @ thetas))),
    }
    yield Race("1,000 named arms: predict_many of 1,000", repeated(bandit.predict_many, contexts), products)
    yield Race("1,000 named arms: update under half_life", updates(half_life=10_000)[1], {"without": plain})


def batches(size: Size) -> Iterator[Race]:
    shelf = Shelf(size.arms // 10)
    contexts = shelf.rng.standard_normal((size.actions // 10, DIM))
    shared = glb_fast.GLBOMD(DIM, seed=0)
    shelf.rounds(select, shared)(size.warm_up)
    catalogue = shared.prepare(shelf.arms)
    contextual = glb_fast.ContextualBandit(DIM, 100, seed=0)
    contextual.update_many(shelf.arms, np.arange(len(shelf.arms)) % 100, shelf.logits > 0)
    raw = glb_fast.RecordBandit(seed=0)
    visitors = [{"country": f"c{n % 25}", "segment": f"s{n}"} for n in range(len(contexts))]
    actions = [{"id": f"item{n}", "kind": f"k{n % 15}"} for n in range(500)]
    record_rounds(raw, visitors, actions, shelf.logits)(size.warm_up)
    prepared = raw.prepare(actions)

    for method in "select", "sample":
        one, many = getattr(shared, method), getattr(shared, f"{method}_many")
        loop = repeated(lambda one=one: [one(catalogue, context=context) for context in contexts])
        yield from batch_races(f"GLBOMD.{method}_many", partial(many, catalogue, contexts=contexts), loop)
        one, many = getattr(contextual, method), getattr(contextual, f"{method}_many")
        loop = repeated(lambda one=one: [one(context) for context in contexts])
        yield from batch_races(f"ContextualBandit.{method}_many", partial(many, contexts), loop)
        one, many = getattr(raw, method), getattr(raw, f"{method}_many")
        loop = repeated(lambda one=one: [one(visitor, prepared) for visitor in visitors])
        yield from batch_races(f"RecordBandit.{method}_many", partial(many, visitors, prepared), loop)


def batch_races(name: str, batch: Callable[..., object], loop: Play) -> Iterator[Race]:
    yield Race(name, repeated(batch), {"a loop": loop})
    yield Race(f"{name} on two threads", repeated(batch, threads=2), {"one thread": repeated(batch)})


def main() -> None:
    parser = make_parser(__doc__, quick="fewer turns and smaller catalogues")
    parser.add_argument("--only", default="", help="run the rows whose name holds this text")
    add_parts(parser, [arms, records, named, batches])
    arguments = parser.parse_args()
    size = Size(10_000, 2000, 300, 3) if arguments.quick else Size(100_000, 20_000, 5000, 15)

    threadpool_limits(1)
    rows = []
    for race in (race for part in arguments.parts for race in part(size) if arguments.only in race.name):
        race.ours(race.warm_up)
        ours, *others = median_seconds([race.ours, *race.alternatives.values()], size.turns)
        start = race.name, f"{1e6 * ours:,.1f}"
        for name, theirs in zip(race.alternatives, others, strict=True):
            rows.append([*start, name, f"{1e6 * theirs:,.1f}", f"{theirs / ours:.3g}×"])
            start = "", ""
    print_table("Median time", ["work", "ours, µs", "alternative", "its µs", "ratio"], rows)


if __name__ == "__main__":
    main()
