"""The data and the calls that the records in tests/snapshots came from. Frozen, as they are."""

import numpy as np

from glb_fast.environments import on_sphere

UPDATES = {
    "GLBOMD": lambda x, won: (x, won),
    "ContextualBandit": lambda x, won: (x, "a" if won else 7, won),
    "DuelingBandit": lambda x, won: (x, np.zeros(len(x)), won),
    "MultinomialBandit": lambda x, won: (x, won),
    "AssortmentBandit": lambda x, won: (x[None], 0 if won else None),
}


def record_of(rng):
    """With a field of each kind, so that a change to any kind's keys shows."""
    n = int(rng.integers(5))
    x = rng.normal(size=3)
    return {
        "id": "an id of sömé length"[: 1 + 4 * n],
        "zip": n % 3,
        "flag": n > 2,
        "two": n % 2,
        "amount": x[0],
        "more": {"tags": ["a", "bc"][:n], "taste": x[1:]},
    }


def record_lessons(count, rng):
    for turn in range(count):
        context = record_of(rng)
        action = record_of(rng)
        yield context, action, int(action["amount"] > rng.logistic()), 1, turn % 3


def record_request():
    rng = np.random.default_rng(3)
    return record_of(rng), [record_of(rng) for _ in range(8)]


def play(learner):
    """Returns the choices."""
    name = type(learner).__name__
    rng = np.random.default_rng(1)
    choices = []
    for _ in range(20):
        arms = on_sphere(rng, (24, learner.dim), 0.5)
        choices.append(np.asarray(learner.select(arms[0] if name == "ContextualBandit" else arms)).tolist())
        x = arms[rng.integers(len(arms))]
        learner.update(*UPDATES[name](x, int(2 * x[0] > rng.logistic())))
    return choices


def lessons(learner, count, seed):
    """The arguments of updates. Counts are over-dispersed, and real rewards far from 0 with a noise of 10."""
    name = type(learner).__name__
    rng = np.random.default_rng(seed)

    if name == "RecordBandit":
        yield from record_lessons(count, rng)
        return

    def outcome(*logits):
        return int(np.argmax(np.append(0, logits) + rng.gumbel(size=len(logits) + 1)))

    def reward(logit):
        family = getattr(learner, "family", "logistic")
        if family == "poisson":
            return int(rng.poisson(np.exp(logit) * rng.gamma(1)))
        return outcome(logit) if family == "logistic" else 10 * rng.normal(logit + 5 * (name != "GLBOMD"))

    for turn, (x, other) in enumerate(on_sphere(rng, (count, 2, learner.dim), 0.5)):
        if name == "ContextualBandit":
            arm = turn % len(learner.arms)
            yield x, learner.arms[arm], reward(2 * [x[0], -x[0], x[-1], -x[-1]][arm])
        elif name == "DuelingBandit":
            yield x, other, outcome(2 * (x - other)[0])
        elif name == "MultinomialBandit":
            yield x, outcome(*2 * x[[0, -1]][: len(learner.payoffs) - 1])
        elif name == "AssortmentBandit":
            yield [x, other], [None, 0, 1][outcome(2 * x[0], 2 * other[0])]
        else:
            yield x, reward(2 * x[0])


def answers(learner):
    """What the learner says without learning. Only its random stream moves."""
    if type(learner).__name__ == "RecordBandit":
        said = {
            call: np.asarray(getattr(learner, call)(*record_request())).tolist()
            for call in ("predict", "scores", "interval")
        }
        return said | {"choices": [learner.select(*record_request()) for _ in range(20)]}
    name = type(learner).__name__
    rows = on_sphere(np.random.default_rng(3), (3, learner.dim), 0.5)
    offer = rows[0] if name == "ContextualBandit" else rows
    asked = {"DuelingBandit": [rows, rows[::-1]], "AssortmentBandit": [rows[:2]]}.get(name, [offer])
    said = {"theta": learner.theta, "predict": learner.predict(*asked), "scores": learner.scores(offer)}
    if hasattr(learner, "interval"):
        said["interval"] = learner.interval(offer)
    said = {call: np.asarray(answer).tolist() for call, answer in said.items()}
    # Equal rows tie, so every learner draws on its stream.
    offer = offer if name == "ContextualBandit" else np.repeat(rows, 2, axis=0)
    return said | {"choices": [np.asarray(learner.select(offer)).tolist() for _ in range(20)]}
