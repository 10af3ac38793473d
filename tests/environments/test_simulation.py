import numpy as np
import pytest

from glb_fast.environments import FixedArms, LabelledTable, Outcome, Round
from glb_fast.simulation import simulate


class Scripted:
    """Makes the given choices in turn, and keeps what it is told."""

    def __init__(self, *choices):
        self.choices, self.told = choices, []

    def select(self, offer):
        return self.choices[len(self.told) % len(self.choices)]

    def update(self, *arguments):
        self.told.append(arguments)


def test_a_run_records_each_round():
    learner = Scripted(0, 1)
    run = simulate(learner, FixedArms([[1], [3]], [2], "gaussian", noise=0), 3)
    assert run.reward.tolist() == [2, 6, 2]
    assert run.regret.tolist() == [4, 0, 4]
    assert learner.told == [([1], 2), ([3], 6), ([1], 2)]


def test_the_seed_fixes_the_rewards():
    environment = FixedArms([[1]], [0], "gaussian")
    first, again, other, unseeded = (simulate(Scripted(0), environment, 5, s).reward for s in (1, 1, 2, None))
    assert np.array_equal(first, again)
    assert len({first[0], other[0], unseeded[0]}) == 3
    assert first[0] != np.random.default_rng(1).standard_normal()  # the stream a problem is likely drawn from


def test_only_the_learner_is_timed():
    spent = []

    class Slow:
        def select(self):
            spent.append(1)

        def update(self):
            spent.append(10)

    class Slower:
        def play(self, rng):
            while True:
                spent.append(1000)
                yield Round((), self.respond)

        def respond(self, choice):
            spent.append(1000)
            return Outcome([(), ()], 0, 0)

    assert simulate(Slow(), Slower(), 2, clock=lambda: sum(spent)).seconds.tolist() == [21, 21]


def test_a_run_ends_with_its_table():
    assert simulate(Scripted("a"), LabelledTable([[1], [2]], ["a", "b"]), 10).reward.tolist() == [1, 0]


def test_rounds_may_be_zero_but_not_negative():
    environment = FixedArms([[1]], [0])
    assert simulate(Scripted(0), environment, 0).regret.shape == (0,)
    with pytest.raises(ValueError, match="rounds must be at least 0, got -1"):
        simulate(Scripted(0), environment, -1)
