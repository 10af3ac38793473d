"""One way to make, ask and teach each public learner, so that a test is written once for them all."""

import numpy as np
import pytest

import glb_fast
from glb_fast.environments import on_sphere


def other_arm(shape, turn):
    """Features that differ from turn to turn."""
    return 0.4 * np.sin((turn + 1) * np.arange(1, np.prod(shape) + 1) ** 2).reshape(shape)


def draw_outcome(logits, rng):
    """From the softmax of 0 and the logits."""
    return int(np.argmax(np.append(0, logits) + rng.gumbel(size=np.size(logits) + 1)))


class Driver:
    """Drives GLBOMD. `arms` is always a matrix and `x` a vector.

    `feedback` is in range(outcomes): 1 is the best for `x`, and 0 the worst. Where an update needs more, such
    as a label or other arms, `turn` decides it. The turns of a batch are its row numbers.
    """

    name = "GLBOMD"
    shape = ()
    outcomes = 2

    def make(self, dim=3, module=glb_fast, **options):
        return getattr(module, self.name)(dim, *self.shape, **({"seed": 0} | options))

    def offer(self, arms):
        """What the deciding calls take."""
        return arms

    def request(self, arms):
        """The same, as their first arguments."""
        return (self.offer(arms),)

    def select(self, learner, arms):
        return np.asarray(learner.select(*self.request(arms))).tolist()

    def scores(self, learner, arms):
        return learner.scores(*self.request(arms))

    def update(self, learner, x, feedback, weight=1.0, turn=0):
        learner.update(x, feedback, weight)

    def update_many(self, learner, rows, feedback, weights=None):
        learner.update_many(rows, feedback, weights)

    def respond(self, arms, choice, rng):
        """The arguments of the learner's own `update`, after its choice."""
        return arms[choice], draw_outcome(2 * arms[choice, 0], rng)

    def play(self, learner, rounds, seed=0, onlooker=None):
        """Returns the learner's choices, which it learns from. So does the onlooker."""
        rng, choices = np.random.default_rng(seed), []
        for _ in range(rounds):
            arms = on_sphere(rng, (24, getattr(learner, "dim", 3)), 0.5)
            choices.append(self.select(learner, arms))
            observation = self.respond(arms, choices[-1], rng)
            learner.update(*observation)
            if onlooker is not None:
                onlooker.update(*observation)
        return choices

    def trained(self, dim=3, **options):
        learner = self.make(dim, **options)
        self.play(learner, 30)
        return learner


class Contextual(Driver):
    name = "ContextualBandit"
    labels = ("a", 7, "ü", "d")
    shape = (list(labels),)

    def offer(self, arms):
        return arms[0]

    def update(self, learner, x, feedback, weight=1.0, turn=0):
        learner.update(x, self.labels[turn % 4], feedback, weight)

    def update_many(self, learner, rows, feedback, weights=None):
        learner.update_many(rows, [self.labels[turn % 4] for turn in range(len(rows))], feedback, weights)

    def respond(self, arms, choice, rng):
        """Each arm is the best in a quarter of the contexts."""
        logits = 2 * np.array([arms[0, 0], -arms[0, 0], arms[0, -1], -arms[0, -1]])
        return arms[0], choice, draw_outcome(logits[self.labels.index(choice)], rng)


class Curved(Contextual):
    def make(self, dim=3, module=glb_fast, **options):
        return super().make(dim, module, **({"landmarks": 12} | options))


class Dueling(Driver):
    name = "DuelingBandit"

    def update(self, learner, x, feedback, weight=1.0, turn=0):
        learner.update(x, other_arm(learner.dim, turn), feedback, weight)

    def update_many(self, learner, rows, feedback, weights=None):
        rivals = [other_arm(learner.dim, turn) for turn in range(len(rows))]
        learner.update_many(rows, rivals, feedback, weights)

    def respond(self, arms, choice, rng):
        a, b = arms[choice]
        return a, b, draw_outcome(2 * (a - b)[0], rng)


class Multinomial(Driver):
    name = "MultinomialBandit"
    shape = ([0.0, 1.0, 0.4],)
    outcomes = 3

    def respond(self, arms, choice, rng):
        return arms[choice], draw_outcome(2 * arms[choice, [0, -1]], rng)


class Assortment(Driver):
    """`x` is the first of three items. Feedback counts them from 1, and 0 is no purchase."""

    name = "AssortmentBandit"
    shape = (3,)
    outcomes = 4

    def offered(self, x, turn):
        return [x, other_arm(np.shape(x), 2 * turn), other_arm(np.shape(x), 2 * turn + 1)]

    def chosen(self, feedback):
        return None if feedback == 0 else feedback - 1

    def update(self, learner, x, feedback, weight=1.0, turn=0):
        learner.update(self.offered(x, turn), self.chosen(feedback), weight)

    def update_many(self, learner, rows, feedback, weights=None):
        offers = [self.offered(x, turn) for turn, x in enumerate(rows)]
        learner.update_many(offers, [self.chosen(value) for value in feedback], weights)

    def respond(self, arms, choice, rng):
        return arms[choice], self.chosen(draw_outcome(2 * arms[choice, 0], rng))


class Records(Driver):
    """A row of features becomes a record with a number, a category and a vector."""

    name = "RecordBandit"

    def make(self, dim=3, module=glb_fast, **options):
        return module.RecordBandit(**({"seed": 0} | options))

    def record(self, x):
        return {"first": x[0], "sign": "-+"[int(x[-1] > 0)], "rest": x[1:]}

    def request(self, arms):
        return self.record(arms[0]), [self.record(x) for x in arms]

    def update(self, learner, x, feedback, weight=1.0, turn=0):
        learner.update(self.record(other_arm(3, turn)), self.record(x), feedback, weight)

    def update_many(self, learner, rows, feedback, weights=None):
        contexts = [self.record(other_arm(3, turn)) for turn in range(len(rows))]
        learner.update_many(contexts, map(self.record, rows), feedback, weights)

    def respond(self, arms, choice, rng):
        return self.record(arms[0]), self.record(arms[choice]), draw_outcome(2 * arms[choice, 0], rng)


# The learners over rows of features
SHARED, CONTEXTUAL, DUELING, MULTINOMIAL, ASSORTMENT = ALL = [
    Driver(),
    Contextual(),
    Dueling(),
    Multinomial(),
    Assortment(),
]
CURVED, RECORDS = Curved(), Records()


def name_of(driver):
    return "landmarks" if driver is CURVED else driver.name


# For a test that holds of records too.
every_learner = pytest.mark.parametrize("driver", [*ALL, CURVED, RECORDS], ids=name_of)
