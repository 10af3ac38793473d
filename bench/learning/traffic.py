"""Does the default tuning get raw traffic right? Each kind of case, on every learner that it applies to.

    python -m bench.learning.traffic [--quick] [--seed N] [CASE ...]

It fails if a figure is outside its bounds. --quick plays the small variants, which the tests play too.
"""

import time
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit, logit

import glb_fast
from bench.shared.command import add_parts, make_parser
from bench.shared.links import LINKS
from glb_fast.environments import on_sphere

# A family alone names a GLBOMD.
CHOICES = "dueling", "multinomial", "assortment"
CONTEXTUAL = "contextual logistic", "contextual poisson", "contextual gaussian"
OF_EVENTS = "logistic", "poisson", *CONTEXTUAL[:2], *CHOICES
SHARED = "logistic", "poisson", "gaussian", *CHOICES


class Figure(NamedTuple):
    name: str
    value: float
    least: float = -np.inf
    most: float = np.inf

    @property
    def holds(self) -> bool:
        return self.least <= self.value <= self.most

    def __str__(self) -> str:
        bounds = (f"{sign} {x:g}" for sign, x in (("≥", self.least), ("≤", self.most)) if np.isfinite(x))
        return f"{self.name} {self.value:.3g} ({', '.join(bounds)})"


class Subject:
    """Any learner behind one interface, in which a row has a mean reward, or a chance of an event.

    A contextual bandit has its own intercept, so in a log it gets the rows without their first column.
    """

    def __init__(self, rng: Generator, kind: str, dim: int, arms: int = 0, **options: Any) -> None:
        """Without `arms`, it is to be fitted on a log."""
        self.rng = rng
        self.kind = kind
        self.contextual = kind in CONTEXTUAL
        self.family: Any = "logistic" if kind in CHOICES else kind.split()[-1]
        options["seed"] = int(rng.integers(1 << 30))
        self.bandit: Any
        if self.contextual:
            self.bandit = glb_fast.ContextualBandit(dim - (not arms), arms or 2, self.family, **options)
        elif kind == "dueling":
            self.bandit = glb_fast.DuelingBandit(dim, **options)
        elif kind == "multinomial":
            self.bandit = glb_fast.MultinomialBandit(dim, [0, 1, 0], **options)
        elif kind == "assortment":
            self.bandit = glb_fast.AssortmentBandit(dim, 1 if arms else 2, **options)
        else:
            self.bandit = glb_fast.GLBOMD(dim, self.family, **options)

    def link(self, logits: np.ndarray) -> np.ndarray:
        return LINKS[self.family](logits)

    def draw(self, means: Any) -> Any:
        if self.family == "logistic":
            return 1.0 * (self.rng.random(np.shape(means) or None) < means)
        return self.rng.poisson(means) if self.family == "poisson" else self.rng.normal(means, 0.5)

    def fit(self, X: np.ndarray, rewards: Any, weights: Any = None) -> "Subject":
        rewards = np.asarray(rewards, float)
        if self.contextual:
            self.bandit.update_many(X[:, 1:], [0] * len(X), rewards, weights)
        elif self.kind == "dueling":
            self.bandit.update_many(X, np.zeros_like(X), rewards, weights)
        elif self.kind == "multinomial":  # a fifth of the misses are of a second sort
            misses = 2 * (self.rng.random(len(X)) < 0.2)
            self.bandit.update_many(X, np.where(rewards > 0, 1, misses), weights)
        elif self.kind == "assortment":  # two like items, and the event is that either sells
            chosen = [row % 2 if sold else None for row, sold in enumerate(rewards.tolist())]
            self.bandit.update_many(np.stack([X, X], axis=1), chosen, weights)
        else:
            self.bandit.update_many(X, rewards, weights)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        if self.contextual:
            return np.array([self.bandit.predict(x[1:])[0] for x in X])
        if self.kind == "dueling":
            return self.bandit.predict(X, np.zeros_like(X))
        if self.kind == "assortment":
            return np.array([self.bandit.predict([x, x]).sum() for x in X])
        return self.bandit.predict(X)[:, 1] if self.kind == "multinomial" else self.bandit.predict(X)

    def interval(self, X: np.ndarray) -> Any:
        if self.contextual:
            return np.array([self.bandit.interval(x[1:]) for x in X])[:, :, 0].T
        return self.bandit.interval(X)

    def play(self, offer: np.ndarray, means: Any) -> int:
        """One round on a context, or on a row for each arm. Returns the arm; in a duel, the favourite."""
        arm = self.bandit.select(offer)
        if self.contextual:
            self.bandit.update(offer, arm, self.draw(means[arm]))
        elif self.kind == "dueling":
            arm, rival = arm
            won = self.draw(expit(logit(means[arm]) - logit(means[rival])))
            self.bandit.update(offer[arm], offer[rival], won)
        elif self.kind == "multinomial":
            self.bandit.update(offer[arm], 1 if self.draw(means[arm]) else 2 * (self.rng.random() < 0.2))
        elif self.kind == "assortment":
            (arm,) = arm
            self.bandit.update(offer[[arm]], 0 if self.draw(means[arm]) else None)
        else:
            self.bandit.update(offer[arm], self.draw(means[arm]))
        return arm


def rows_with_constant(rng: Generator, count: int, dim: int) -> np.ndarray:
    rows = rng.standard_normal((count, dim))
    rows[:, 0] = 1
    return rows


def rare_events(rng: Generator, kind: str, rate: float, dim: int, runs: int = 5) -> Iterator[Figure]:
    """A log with 20 events for each coefficient, and at least 100."""
    ratios = []
    covered = []
    for _ in range(runs):
        subject = Subject(rng, kind, dim)
        theta = np.append(np.log(rate), on_sphere(rng, dim - 1, 0.8))
        X = rows_with_constant(rng, int(max(100, 20 * dim) / rate / np.exp(0.8**2 / 2)), dim)
        means = subject.link(X @ theta)
        subject.fit(X, subject.draw(means))
        X = X[:1000]
        means = means[:1000]
        ratios.append(subject.predict(X).mean() / means.mean())
        if kind not in CHOICES:
            low, high = subject.interval(X)
            covered.append(np.mean((low <= means) & (means <= high)))
    yield Figure("predicted over true", np.mean(ratios), 0.85, 1.2)
    if covered:
        yield Figure("coverage", np.mean(covered), 0.85)


def little_seen_arm(rng: Generator, kind: str, rate: float, dim: int = 2, runs: int = 20) -> Iterator[Figure]:
    """An arm with a quarter of the rate has had a twentieth of the rows, and about three events."""
    right = 0
    for _ in range(runs):
        arms = 1 * (rng.random(int(250 / rate)) < 0.05)
        subject = Subject(rng, kind, dim)
        rewards = subject.draw(rate / 4**arms)
        if subject.contextual:
            subject.bandit.update_many(rng.standard_normal((len(arms), dim - 1)), arms, rewards)
            right += subject.bandit.predict(np.zeros(dim - 1)).argmax() == 0
        else:
            right += subject.fit(np.eye(dim)[arms], rewards).predict(np.eye(dim)[:2]).argmax() == 0
    yield Figure("runs with the better arm ahead", right / runs, 0.9)


def rare_online(rng: Generator, kind: str, rate: float, arms: int, runs: int = 8) -> Iterator[Figure]:
    """Rates from one to four times `rate`, with late rewards, beside Thompson sampling on counts."""
    ours = theirs = 0.0
    batch = int(0.1 / rate)
    rows = np.eye(arms)
    for _ in range(runs):
        rates = rng.permutation(np.geomspace(rate, 4 * rate, arms))
        subject = Subject(rng, kind, 1 if kind in CONTEXTUAL else arms, arms)
        bandit = subject.bandit
        hits = np.zeros(arms)
        plays = np.zeros(arms)
        for _ in range(200 * arms):
            if subject.contextual:
                contexts = rng.integers(2, size=(batch, 1))
                played = bandit.select_many(contexts)
                bandit.update_many(contexts, played, subject.draw(rates[played]))
            else:
                played = np.ravel([bandit.select(rows) for _ in range(batch)])
                rewards = subject.draw(rates[played])
                if kind == "assortment":
                    bandit.update_many(rows[played, None], [0 if sold else None for sold in rewards])
                else:
                    subject.fit(rows[played], rewards)
            ours += batch * rates.max() - rates[played].sum()
            counts = np.bincount(rng.beta(1 + hits, 1 + plays - hits, (batch, arms)).argmax(1), None, arms)
            hits = hits + rng.binomial(counts, rates)
            plays = plays + counts
        theirs += plays @ (rates.max() - rates)
    yield Figure("regret over Beta Thompson's", ours / theirs, most=1.5)


def rare_merge(
    rng: Generator, kind: str, rate: float, shards: int, dim: int, runs: int = 10
) -> Iterator[Figure]:
    """Each shard has about two events, and some have none."""
    ratios = []
    rows = int(2 / rate)
    for _ in range(runs):
        parts = [Subject(rng, kind, dim) for _ in range(shards)]
        events = 0
        for part in parts:
            rewards = part.draw(np.full(rows, rate))
            part.fit(rows_with_constant(rng, rows, dim), rewards)
            events += rewards.sum()
        part.bandit = glb_fast.merge([part.bandit for part in parts])
        ratios.append(part.predict(rows_with_constant(rng, 200, dim)).mean() * shards * rows / max(events, 1))
    yield Figure("merged over counted", np.mean(ratios), 0.75, 1.33)


def totals(rng: Generator, kind: str, rate: float, trials: int) -> Iterator[Figure]:
    """A few hits, and then all the misses in one weighted row and all the hits in another."""
    rows = np.column_stack([np.ones(3), np.zeros(3)]) if kind in CONTEXTUAL else np.ones((3, 1))
    subject = Subject(rng, kind, rows.shape[1])
    subject.fit(rows, [1, 0, 1], [2, trials * (1 - rate), trials * rate])
    yield Figure("predicted over true", subject.predict(rows)[0] / rate, 0.9, 1.1)


def sorted_log(rng: Generator, kind: str, rate: float, rows: int, dim: int) -> Iterator[Figure]:
    """The features say nothing, and the log is sorted by reward."""
    for name, order in ("rising", 1), ("falling", -1):
        subject = Subject(rng, kind, dim)
        rewards = np.sort(subject.draw(np.full(rows, rate)))[::order]
        subject.fit(rows_with_constant(rng, rows, dim), rewards)
        yield Figure(f"{name}: over true", subject.predict(np.eye(dim)[:1])[0] / rewards.mean(), 0.7, 1.3)


def feature_offset(
    rng: Generator, kind: str, offset: float, spread: float, rounds: int = 4000
) -> Iterator[Figure]:
    """A year or a timestamp, beside the same feature about zero."""
    regrets = []
    seed = rng.integers(1 << 30)
    for shift in 0, offset:
        twin = np.random.default_rng(seed)
        subject = Subject(twin, kind, 3, 8)
        regret = 0.0
        for _ in range(rounds):
            offer = rows_with_constant(twin, 8, 3)
            means = subject.link(offer @ [-1.5, 0.8, -0.4])
            if subject.contextual:
                offer = offer[0]
                means = subject.link(offer[1] * np.linspace(-1, 1, 8) - 1)
            regret += means.max() - means[subject.play(offer * [1, spread, 1] + [0, shift, 0], means)]
        regrets.append(regret)
    yield Figure("regret", regrets[1], most=round(2 * regrets[0] + 15))


def two_arms(subject: Subject, rounds: int, distort: Callable[[int, float], float]) -> float:
    """A feature's sign tells the better arm. Returns that arm's share of the last quarter of the rounds."""
    right = []
    for t, (signal, noise) in enumerate(subject.rng.standard_normal((rounds, 2)).tolist()):
        offer = np.array([distort(t, signal), noise])
        if not subject.contextual:
            offer = np.array([[*offer, 1], [distort(t, -signal), -noise, 1]])
        right.append(subject.play(offer, (0.7, 0.3) if signal > 0 else (0.3, 0.7)) == (signal <= 0))
    return np.mean(right[-rounds // 4 :])


def wild_feature(
    rng: Generator, kind: str, wild: float, when: tuple[int, ...], rounds: int = 8000
) -> Iterator[Figure]:
    """One row holds a sentinel, in each of these rounds in turn."""
    shares = []
    for slip in when:
        subject = Subject(rng, kind, 2 if kind in CONTEXTUAL else 3, 2)
        shares.append(two_arms(subject, rounds, lambda t, x, slip=slip: wild if t == slip else x))
    yield Figure("the best arm's least share", min(shares), 0.93)


def moving_column(
    rng: Generator, kind: str, scale: float = 1, shift: float = 0, half_life: float | None = None
) -> Iterator[Figure]:
    """A column changes its unit or its level for good, and must not be taken for a run of sentinels.

    Old rows outweigh those of a column that has shrunk or shifted by a factor of 1,000 for 20 half-lives.
    """
    subject = Subject(rng, kind, 2 if kind in CONTEXTUAL else 3, 2, half_life=half_life)
    share = two_arms(subject, 22_000, lambda t, x: x if t < 2000 else x * scale + shift)
    yield Figure("the best arm's share", share, 0.85)


def few_contexts(
    rng: Generator, kind: str, contexts: int, dim: int, arms: int, runs: int = 20, rounds: int = 20_000
) -> Iterator[Figure]:
    """A run is stuck if some context ends on an arm that is 0.1 or more below its best."""
    stuck = 0
    for _ in range(runs):
        subject = Subject(rng, kind, dim, arms)
        X = rng.standard_normal((contexts, dim))
        means = rng.uniform(0.1, 0.7, (contexts, arms))
        rows = list(X)
        listed = means.tolist()
        for context in rng.integers(contexts, size=rounds).tolist():
            subject.play(rows[context], listed[context])
        earned = np.sum([subject.bandit.probabilities(x) for x in X] * means, axis=1)
        stuck += np.any(earned < means.max(axis=1) - 0.1)
    yield Figure("runs stuck", stuck, most=runs // 20)


def change(rng: Generator, kind: str, half_life: int, dim: int = 10, runs: int = 10) -> Iterator[Figure]:
    """The worst arm becomes the best, while the favourite pays as it did."""
    moved = 0
    for _ in range(runs):
        subject = Subject(rng, kind, dim if kind in CONTEXTUAL else 3, 3, half_life=half_life)
        offers = (
            rng.standard_normal((13 * half_life, dim)) if subject.contextual else [np.eye(3)] * 13 * half_life
        )
        played = [
            subject.play(offer, (0.55, 0.3, 0.15 if t < 3 * half_life else 0.75))
            for t, offer in enumerate(offers)
        ]
        moved += played[-half_life:].count(2) > 0.7 * half_life
    yield Figure("runs that move", moved / runs, 0.9)


def reward_offset(
    rng: Generator, kind: str, offset: float, noise: float, runs: int = 400
) -> Iterator[Figure]:
    """Three arms, a third of the noise apart, all far from zero."""
    wrong = 0
    rows = np.eye(3)
    for _ in range(runs):
        bandit = Subject(rng, kind, 1 if kind in CONTEXTUAL else 3, 3).bandit
        offer = [0.0] if kind in CONTEXTUAL else rows
        for reward in rng.normal(offset, noise, 500).tolist():
            arm = bandit.select(offer)
            bandit.update(*((offer, arm) if kind in CONTEXTUAL else (rows[arm],)), reward + arm * noise / 3)
        wrong += bandit.predict(offer).argmax() != 2
    yield Figure("runs that end on a worse arm", wrong / runs, most=0.03)


def wild_reward(rng: Generator, kind: str, wild: float, rows: int = 20_000) -> Iterator[Figure]:
    """One reward is a sentinel, early or late. The interval must hold the mean of the others."""
    held = []
    for slip in 0, 2, 7, 8, 100, rows - 1:
        subject = Subject(rng, kind, 2)
        X = rows_with_constant(rng, rows, 2)
        rewards = subject.draw(np.full(rows, 12.0)).astype(float)
        rewards[slip] = wild
        low, high = subject.fit(X, rewards).interval(X.mean(axis=0, keepdims=True))
        held.append(low[0] <= np.delete(rewards, slip).mean() <= high[0])
    yield Figure("intervals that hold", np.mean(held), 1)


def embeddings(
    rng: Generator, kind: str, dim: int, arms: int, topics: int, rounds: int = 5000, runs: int = 3
) -> Iterator[Figure]:
    """Contexts are unit vectors in clusters, which a unit prior suits."""
    regrets = np.zeros(2)
    for _ in range(runs):
        topic = rng.integers(topics, size=rounds)
        logits = rng.standard_normal((topics, arms))
        X = on_sphere(rng, (topics, dim))[topic] + on_sphere(rng, (rounds, dim), 0.7)
        X /= np.linalg.norm(X, axis=1, keepdims=True)
        for n, regularization in enumerate((None, 1)):
            subject = Subject(rng, kind, dim, arms, regularization=regularization)
            for x, means in zip(X, subject.link(logits)[topic].tolist(), strict=True):
                regrets[n] += max(means) - means[subject.play(x, means)]
    yield Figure("regret over a unit prior's", regrets[0] / regrets[1], most=1.2)


def pricing(
    rng: Generator, feature: str, unit: float, sensitivity: float, rounds: int = 20_000
) -> Iterator[Figure]:
    """An assortment of one, among twelve prices of one product."""
    prices = np.linspace(8, 60, 12)
    chances = expit(1.2 - sensitivity * prices)
    prices = prices * unit
    offers = np.column_stack([np.ones(12), np.log(prices) if feature == "log price" else prices])
    bandit = Subject(rng, "assortment", 2, 12).bandit
    revenues = prices * chances
    earned = 0.0
    for luck in rng.random(rounds).tolist():
        offered = bandit.select(offers, revenues=prices)
        bandit.update(offers[offered], 0 if luck < chances[offered[0]] else None)
        earned += revenues[offered[0]]
    yield Figure("revenue over the best price's", earned / rounds / revenues.max(), 0.9)


def stall(
    rng: Generator, kind: str, dim: int, arms: int = 2, half_life: float | None = None
) -> Iterator[Figure]:
    """A wide model's first 400 updates, each the best of three replays. The first 256 are learned again."""
    X = rng.standard_normal((400, dim)) * 10 ** rng.uniform(-2, 3, dim) + rng.normal(0, 50, dim)
    X[:, dim // 2 :] *= rng.random((400, dim - dim // 2)) < 0.05  # columns that turn up late
    rewards = (1 * (rng.random(400) < 0.3)).tolist()
    seconds = np.zeros((3, 400))
    for replay in seconds:
        bandit = Subject(rng, kind, dim, arms, half_life=half_life).bandit
        if kind == "assortment":
            bandit = glb_fast.AssortmentBandit(dim, arms)
        for t, (x, reward) in enumerate(zip(X, rewards, strict=True)):
            arguments = {
                "dueling": (x, X[t - 1], reward),
                "assortment": (X.take(range(t, t + arms), axis=0, mode="wrap"), 0 if reward else None),
            }.get(kind, (x, t % arms, reward) if kind in CONTEXTUAL else (x, reward))
            start = time.thread_time()
            bandit.update(*arguments)
            replay[t] = time.thread_time() - start
    quickest = seconds.min(axis=0)
    quickest /= np.median(quickest)
    yield Figure("slowest in the opening, over the median", quickest[:256].max(), most=512)
    yield Figure("slowest after it", quickest[256:].max(), most=20)


class Variant(NamedTuple):
    case: Callable[..., Iterator[Figure]]
    arguments: tuple[Any, ...]

    def __str__(self) -> str:
        words = (f"{each:g}" if isinstance(each, float) else str(each) for each in self.arguments)
        return f"{self.case.__name__}({', '.join(words)})"

    def play(self, seed: int) -> list[Figure]:
        return list(self.case(np.random.default_rng([seed, *str(self).encode()]), *self.arguments))


def vary(case: Callable[..., Iterator[Figure]], kinds: Any, *settings: tuple[Any, ...]) -> list[Variant]:
    return [Variant(case, (kind, *setting)) for kind, setting in product(kinds, settings)]


CLICKS, COUNTS, NUMBERS = CONTEXTUAL
FULL = [
    *vary(rare_events, OF_EVENTS, (1e-3, 10), (2e-4, 3)),
    *vary(rare_events, ["logistic"], (3e-5, 4)),
    *vary(little_seen_arm, OF_EVENTS, (5e-3,)),
    *vary(little_seen_arm, [CLICKS], (1e-3,), (5e-3, 12)),
    *vary(rare_online, [CLICKS, COUNTS], (5e-4, 4), (3e-3, 10)),
    *vary(rare_online, ["logistic", "poisson", "multinomial", "assortment"], (3e-3, 5)),
    *vary(rare_merge, OF_EVENTS, (2e-4, 8, 2), (2e-3, 20, 5)),
    *vary(totals, OF_EVENTS, (0.03, 30_000), (0.002, 10**6), (0.6, 2000)),
    *vary(sorted_log, [*OF_EVENTS, "gaussian"], (0.15, 20_000, 3), (0.02, 50_000, 2), (0.4, 5000, 8)),
    *vary(feature_offset, SHARED + CONTEXTUAL, (1990, 8), (1.7e9, 1e5)),
    *vary(wild_feature, SHARED + CONTEXTUAL, (999_999_999, (0, 4, 2500)), (-9999, (1, 9, 300))),
    *vary(
        moving_column, [CLICKS, "logistic"], (1000,), (0.2,), (0.001, 0, 500), (1, 50, 500), (1, 1000, 500)
    ),
    *vary(few_contexts, CONTEXTUAL, (5, 10, 4)),
    *vary(few_contexts, [CLICKS], (3, 30, 8), (8, 8, 3)),
    *vary(change, SHARED + CONTEXTUAL, (1000,)),
    *vary(change, [CLICKS], (300, 3), (3000, 20)),
    *vary(reward_offset, ["gaussian", NUMBERS], (100, 25), (-5e4, 3), (0.02, 0.001)),
    *vary(wild_reward, ["gaussian", "poisson", COUNTS, NUMBERS], (1e6,), (9999,)),
    *vary(wild_reward, ["gaussian"], (-1e12,)),
    *vary(embeddings, CONTEXTUAL, (128, 5, 20)),
    *vary(embeddings, [CLICKS], (32, 12, 6), (384, 6, 10)),
    *vary(pricing, ["log price", "price"], (1, 0.08), (100, 0.15), (0.01, 0.04)),
    *vary(stall, ["logistic", "gaussian", "dueling", "assortment"], (1000,)),
    *vary(stall, [CLICKS], (500, 10), (200, 100), (50, 1000), (200, 10, 1000)),
    *vary(stall, ["assortment"], (500, 10), (100, 50)),
    *vary(stall, ["multinomial"], (400,)),
    *vary(stall, ["logistic"], (500, 2, 1000)),
]
QUICK = [
    *vary(rare_events, ["logistic", "poisson", CLICKS, "dueling"], (5e-4, 3)),
    *vary(rare_events, ["multinomial", "assortment"], (2e-3, 3, 3)),
    *vary(little_seen_arm, [CLICKS, "logistic"], (4e-3, 2, 10)),
    *vary(rare_online, [CLICKS], (1e-3, 4, 25)),
    *vary(rare_merge, OF_EVENTS, (1e-3, 8, 2, 5)),
    *vary(rare_merge, ["poisson"], (2e-3, 20, 5)),
    *vary(totals, OF_EVENTS, (0.03, 30_000)),
    *vary(sorted_log, ["logistic", CLICKS], (0.15, 20_000, 3)),
    *vary(feature_offset, [*SHARED, CLICKS], (1990, 8, 1500)),
    *vary(wild_feature, [*SHARED, CLICKS], (999_999_999, (4, 500), 12_000)),
    *vary(moving_column, [CLICKS], (1000,), (0.001, 0, 500), (1, 1000, 500)),
    *vary(few_contexts, [CLICKS], (5, 10, 4, 20, 10_000)),
    *vary(change, [CLICKS, "multinomial"], (1000,)),
    *vary(reward_offset, ["gaussian"], (100, 25, 200)),
    *vary(wild_reward, ["gaussian", "poisson", NUMBERS], (1e6, 3000)),
    *vary(embeddings, [CLICKS], (128, 5, 10, 2500, 2)),
    *vary(pricing, ["log price", "price"], (1, 0.08, 10_000), (100, 0.08, 10_000)),
]


def main() -> None:
    parser = make_parser(__doc__, quick="small variants, and no timing")
    add_parts(parser, dict.fromkeys(variant.case for variant in FULL), "CASE")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    variants = [each for each in (QUICK if arguments.quick else FULL) if each.case in arguments.parts]
    failures = 0
    print("| result | variant | figures (bounds) |\n| --- | --- | --- |")
    for variant in variants:
        figures = variant.play(arguments.seed)
        holds = all(figure.holds for figure in figures)
        failures += not holds
        print(f"| {'holds' if holds else 'FAILS'} | {variant} | {'; '.join(map(str, figures))} |", flush=True)
    if failures:
        raise SystemExit(f"{failures} of {len(variants)} variants are out of bounds")


if __name__ == "__main__":
    main()
