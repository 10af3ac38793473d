"""What the speed benchmarks time: each library's round, in its fastest honest form.

A contestant is a function that plays so many rounds. Random draws are made beforehand, for everyone.
"""

from collections.abc import Callable
from itertools import cycle, islice, pairwise
from typing import Any

import numpy as np

import glb_fast
from bench.shared.rivals import vowpal_wabbit_line
from glb_fast.environments import on_sphere

Play = Callable[[int], None]

WARM_UP = 20_000  # rounds that our learner plays before it is timed
DRAWS = 50_021  # a prime, so that cycling through draws and arm sets repeats late


class Problem:
    """Logistic rewards on unit-length arms: one fixed set of them, or several in rotation."""

    def __init__(self, dim: int, count: int, sets: int = 1, correlated: bool = False) -> None:
        rng = np.random.default_rng(dim)
        self.dim = dim
        self.theta = on_sphere(rng, dim, 3.0)
        arms = rng.standard_normal((sets, count, dim))
        if correlated:  # singular values 1/j, in directions that are not the axes
            arms = arms / np.arange(1, dim + 1) @ np.linalg.qr(rng.standard_normal((dim, dim)))[0]
        self.sets = list(arms / np.linalg.norm(arms, axis=2, keepdims=True))
        self.thresholds = rng.logistic(size=DRAWS).tolist()  # an arm pays if its logit is above the round's

    def rounds(self, convert: Callable[[Any], Any] = lambda arms: arms) -> Any:
        """For ever: the arms as a library wants them and as they are, their logits, and a threshold."""
        sets = [(convert(arms), arms, (arms @ self.theta).tolist()) for arms in self.sets]
        return zip(cycle(sets), cycle(self.thresholds))


def our_rounds(bandit: Any, problem: Problem) -> Play:
    stream = problem.rounds()

    def play(rounds: int) -> None:
        for (offer, arms, logits), threshold in islice(stream, rounds):
            arm = bandit.select(offer)
            bandit.update(arms[arm], logits[arm] > threshold)

    return play


class LinUCB:
    """The round that a good engineer would write in NumPy."""

    def __init__(self, dim: int, beta: float = 1.0) -> None:
        self.theta = np.zeros(dim)
        self.inverse = np.eye(dim)
        self.beta = beta

    def select(self, arms: np.ndarray) -> int:
        widths = np.sqrt(np.einsum("kd,kd->k", arms @ self.inverse, arms))
        return int((arms @ self.theta + self.beta * widths).argmax())

    def update(self, x: np.ndarray, reward: float) -> None:
        solved = self.inverse @ x
        gain = solved / (1 + x @ solved)
        self.theta += (reward - x @ self.theta) * gain
        self.inverse -= np.outer(gain, solved)


def numpy_rounds(problem: Problem) -> Play:
    return our_rounds(LinUCB(problem.dim), problem)


def matrix_vector(problem: Problem) -> Play:
    """The floor: one pass over the arms."""
    stream = cycle(problem.sets)

    def play(rounds: int) -> None:
        for arms in islice(stream, rounds):
            arms @ problem.theta

    return play


def updates(bandit: Any, dim: int) -> Play:
    """Updates alone, with noiseless rewards or, for a dueling bandit, the winners of duels."""
    rng = np.random.default_rng(0)
    rows = on_sphere(rng, (4001, dim))
    theta = on_sphere(rng, dim, 3.0)
    if isinstance(bandit, glb_fast.DuelingBandit):
        stream = cycle([(a, b, float((a - b) @ theta > 0)) for a, b in pairwise(rows)])
    else:
        stream = cycle(zip(rows, (rows @ theta).tolist(), strict=True))

    def play(rounds: int) -> None:
        for arguments in islice(stream, rounds):
            bandit.update(*arguments)

    return play


def numpy_updates(dim: int) -> Play:
    return updates(LinUCB(dim), dim)


def vowpal_wabbit_rounds(problem: Problem) -> Play:
    """SquareCB on examples that were parsed beforehand, so that a round builds no text."""
    import vowpalwabbit

    model = vowpalwabbit.Workspace("--cb_explore_adf --squarecb --quiet")
    stream = problem.rounds(lambda arms: model.parse([vowpal_wabbit_line(x) for x in arms]))
    labelled: dict[tuple[int, int, bool], Any] = {}

    def play(rounds: int) -> None:
        for (examples, arms, logits), threshold in islice(stream, rounds):
            chances = model.predict(examples)
            arm = chances.index(max(chances))
            key = id(arms), arm, logits[arm] > threshold
            if key not in labelled:
                labelled[key] = model.parse([f"0:{-key[2]}:0.5 {vowpal_wabbit_line(arms[arm])}"])[0]
            model.learn([*examples[:arm], labelled[key], *examples[arm + 1 :]])

    return play


def _contexts(dim: int, arms: int, count: int) -> list[tuple[np.ndarray, list[float]]]:
    """Contexts, each with every arm's reward."""
    rng = np.random.default_rng(0)
    contexts = rng.standard_normal((count, dim))
    rewards = contexts @ on_sphere(rng, (arms, dim)).T > rng.logistic(size=(count, arms))
    return list(zip(contexts, rewards.astype(float).tolist(), strict=True))


def contextual_rounds(dim: int, arms: int) -> Play:
    bandit = glb_fast.ContextualBandit(dim, arms, seed=0)
    stream = cycle(_contexts(dim, arms, 500))

    def play(rounds: int) -> None:
        for context, rewards in islice(stream, rounds):
            arm = bandit.select(context)
            bandit.update(context, arm, rewards[arm])

    return play


def contextual_peers(dim: int, arms: int) -> dict[str, Play]:
    import vowpalwabbit
    from mabwiser.mab import MAB, LearningPolicy

    table = _contexts(dim, arms, 500)
    model = vowpalwabbit.Workspace(f"--cb_explore {arms} --quiet")
    examples = cycle(
        [
            (
                model.example(vowpal_wabbit_line(context)),
                [
                    model.example(f"{k + 1}:{-r}:0.5 {vowpal_wabbit_line(context)}")
                    for k, r in enumerate(rewards)
                ],
            )
            for context, rewards in table
        ]
    )

    def vowpal_wabbit(rounds: int) -> None:
        for unlabelled, labelled in islice(examples, rounds):
            chances = model.predict(unlabelled)
            model.learn(labelled[chances.index(max(chances))])

    mab = MAB(list(range(arms)), LearningPolicy.LinUCB(alpha=1.0))
    mab.fit(
        [k % arms for k in range(500)], [r[k % arms] for k, (_, r) in enumerate(table)], [c for c, _ in table]
    )
    stream = cycle([(context[None], rewards) for context, rewards in table])

    def mabwiser(rounds: int) -> None:
        for context, rewards in islice(stream, rounds):
            arm = mab.predict(context)
            mab.partial_fit([arm], [rewards[arm]], context)

    return {"Vowpal Wabbit": vowpal_wabbit, "MABWiser": mabwiser}
