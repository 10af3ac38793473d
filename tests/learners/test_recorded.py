"""Each learner plays its own choices on seeded problems, and must repeat what version 0.1.0 did.

theorem.json and certified.json are frozen. To record a deliberate change to the practical tuning:

    python tests/learners/test_recorded.py

The problems come from RandomState, whose streams NumPy never changes. Arms differ in length, so that rounding
decides no choice. Thompson sampling is held to `select` and `rank` alone.
"""

import copy
import json
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import glb_fast

RECORDED = Path(__file__).parents[1] / "recorded"
DIM, ROUNDS = 6, 120
TUNINGS = {
    "theorem": {"tuning": "theorem", "norm_bound": 2},
    "certified": {"tuning": "certified", "norm_bound": 2},
    "practical": {},
}


class Game:
    """Plays GLBOMD, and logs what it says. 200 arms are enough for pruning."""

    def __init__(
        self, count=12, changing=False, prepared=False, masks=False, weights=False, merge=False, **options
    ):
        self.rng, self.log = np.random.RandomState(0), defaultdict(list)
        self.count, self.changing, self.prepared = count, changing, prepared
        self.masks, self.weights, self.merge = masks, weights, merge
        self.thompson, self.family = options.get("explore") == "thompson", options.get("family")
        self.learner = self.make(seed=1, **options)
        self.thetas, self.arms = 1.4 * self.draw(4), self.draw(count)

    def make(self, **options):
        return glb_fast.GLBOMD(DIM, **options)

    def draw(self, count):
        rows = self.rng.normal(size=(count, DIM))
        return rows / np.linalg.norm(rows, axis=1, keepdims=True) * self.rng.uniform(0.9, 1, (count, 1))

    def reward(self, logit):
        if self.family == "poisson":
            return self.rng.poisson(np.exp(logit))
        if self.family == "gaussian":
            return logit + self.rng.normal()
        return float(logit > self.rng.logistic())

    def outcome(self, logits):
        """A draw from the softmax of 0 and the logits."""
        return int(np.argmax(np.append(0, logits) + self.rng.gumbel(size=len(logits) + 1)))

    def note(self, name, value):
        self.log[name].append(np.asarray(value).tolist())
        return value

    def choose(self, number, offer, allowed):
        if number % 4 or self.thompson:
            return self.note("select", self.learner.select(offer, allowed))
        arm, probability = self.learner.sample(offer, allowed)
        self.note("probability", probability)
        return self.note("sample", arm)

    def show(self):
        """What the deciding calls take, and the arms that they may choose."""
        if self.changing:
            self.arms = self.draw(self.count)
        if self.prepared and isinstance(self.arms, np.ndarray):
            self.arms = self.learner.prepare(self.arms)
        return self.arms, self.rng.permutation(self.count) % 3 > 0 if self.masks else None

    def turn(self, number, offer, mask, weight):
        x = offer[self.choose(number, offer, mask)]
        self.learner.update(x, self.reward(x @ self.thetas[0]), weight)

    def play(self, numbers):
        for number in numbers:
            offer, allowed = self.show()
            if number % 20 == 19:
                self.note("rank", self.learner.rank(offer, 3, allowed))
            self.turn(number, offer, allowed, self.rng.choice([0, 0.5, 1, 2.5]) if self.weights else 1)

    def record(self):
        first, second, third, last = np.split(np.arange(ROUNDS), 4)
        self.play(first)
        base = copy.copy(self.learner)
        self.play(second)
        if self.merge:
            shard, self.learner = self.learner, copy.copy(base)
        self.play(third)
        if self.merge:
            self.learner = glb_fast.merge([shard, self.learner], base)
        self.play(last)
        self.note("theta", self.learner.theta)
        self.note("radius", self.learner.radius)
        self.note("scores", self.learner.scores(self.show()[0])[:4])
        return self.log


class Contextual(Game):
    def make(self, **options):
        return glb_fast.ContextualBandit(DIM, 3, **options)

    def show(self):
        among = np.delete(self.learner.arms, self.rng.randint(3)).tolist() if self.masks else None
        return 0.7 * self.draw(1)[0], among

    def turn(self, number, context, among, weight):
        arm = self.choose(number, context, among)
        self.learner.update(context, arm, self.reward(context @ self.thetas[arm]), weight)
        if self.changing and number == 40:
            self.learner.add_arm(3)
        if self.changing and number == 80:
            self.learner.remove_arm(1)


class Dueling(Game):
    def make(self, **options):
        return glb_fast.DuelingBandit(DIM, **options)

    def turn(self, number, arms, mask, weight):
        call = "select" if number % 4 else "query"
        a, b = (arms[arm] for arm in self.note(call, getattr(self.learner, call)(arms, mask)))
        self.learner.update(a, b, self.reward((a - b) @ self.thetas[0]), weight)
        if number % 10 == 9:
            self.note("best", self.learner.best(arms, mask))


class Multinomial(Game):
    def make(self, **options):
        return glb_fast.MultinomialBandit(DIM, [0, 0.4, 1], **options)

    def turn(self, number, arms, mask, weight):
        x = arms[self.choose(number, arms, mask)]
        self.learner.update(x, self.outcome(self.thetas[:2] @ x), weight)


class Assortment(Game):
    def make(self, **options):
        return glb_fast.AssortmentBandit(DIM, 3, **options)

    def turn(self, number, items, mask, weight):
        revenues = self.rng.uniform(0.2, 1, self.count) if number % 2 else None
        offer = np.sort(self.learner.select(items, revenues, mask))  # its order can turn on rounding
        offered = items[self.note("select", offer)]
        outcome = self.outcome(offered @ self.thetas[0])
        self.learner.update(offered, outcome - 1 if outcome else None, weight)


# The theorem's own prior and radius are so large that only widths decide. These let the estimate count too.
BOLD = {"regularization": 1, "confidence_scale": 0.3}
VARIANTS = {
    "plain": {},
    "bold": BOLD,
    "masks and weights": {"masks": True, "weights": True, **BOLD},
    "forgetting": {"half_life": 30, "changing": True},
    "thompson": {"explore": "thompson", "masks": True},
    "merged": {"merge": True},
}
MANY_ARMS = {
    "200 fixed": {"count": 200},
    "200 changing": {"count": 200, "changing": True, **BOLD},
    "200 prepared": {"count": 200, "prepared": True, "masks": True},
}
EPSILON = {"epsilon": {"epsilon": 0.2, "masks": True}}
FAMILIES = {
    "poisson": {"family": "poisson"},
    "gaussian": {"family": "gaussian"},
    "projected": {"family": "gaussian", "norm_bound": 0.5, "regularization": 1},
}
GAMES = {
    "GLBOMD": (Game, VARIANTS | MANY_ARMS | EPSILON | FAMILIES),
    "ContextualBandit": (
        Contextual,
        VARIANTS | EPSILON | FAMILIES | {"arms come and go": {"changing": True, "intercept": False}},
    ),
    "DuelingBandit": (Dueling, VARIANTS | MANY_ARMS),
    "MultinomialBandit": (Multinomial, VARIANTS | MANY_ARMS | EPSILON),
    "AssortmentBandit": (Assortment, VARIANTS | MANY_ARMS),
}


def cases(tuning):
    return {
        f"{learner}, {variant}": partial(game, **TUNINGS[tuning] | options)
        for learner, (game, variants) in GAMES.items()
        for variant, options in variants.items()
        if tuning != "certified" or game not in (Multinomial, Assortment)
    }


@pytest.mark.parametrize(("tuning", "case"), [(tuning, case) for tuning in TUNINGS for case in cases(tuning)])
def test_decisions_are_as_recorded(tuning, case):
    expected = json.loads((RECORDED / f"{tuning}.json").read_text())[case]
    actual = cases(tuning)[case]().record()
    assert actual.keys() == expected.keys()
    for name, values in actual.items():
        if name in ("probability", "theta", "radius", "scores"):
            np.testing.assert_allclose(values, expected[name], rtol=1e-9, atol=1e-9, err_msg=name)
        else:
            assert values == expected[name], name


def write(tuning):
    """A line for each case, with numbers to 12 digits."""
    lines = []
    for case, game in cases(tuning).items():
        log = json.loads(json.dumps(game().record()), parse_float=lambda text: float(f"{float(text):.12g}"))
        lines.append(f'"{case}":{json.dumps(log, separators=(",", ":"))}')
    (RECORDED / f"{tuning}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    write("practical")
