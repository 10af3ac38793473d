"""sample_slate, and the policy's other calls on records."""

from collections import Counter

import drivers
import numpy as np
import pytest
from numpy.testing import assert_allclose
from test_contract_input import refused
from test_decisions import ARMS, labels, restrict

import glb_fast


@pytest.fixture(params=[drivers.SHARED, drivers.CONTEXTUAL, drivers.RECORDS], ids=drivers.name_of)
def driver(request):
    return request.param


@pytest.mark.parametrize("stakes", [{}, {"values": [1, -1, 2, 0], "costs": [0, -1, 0.5, 0]}], ids=bool)
def test_each_slots_probability_is_its_frequency_given_the_slots_before(driver, stakes):
    learner, request = driver.trained(epsilon=0.4), driver.request(ARMS)
    names, counts, logged = labels(learner), Counter(), {}
    for _ in range(20_000):
        slate, chances = learner.sample_slate(*request, 3, **stakes)
        counts.update(tuple(slate[:size]) for size in range(4))
        logged |= {tuple(slate[: slot + 1]): chance for slot, chance in enumerate(chances)}
    assert len(logged) == 4 + 4 * 3 + 4 * 3 * 2
    for start, chance in logged.items():
        assert abs(counts[start] / counts[start[:-1]] - chance) < 2 / np.sqrt(counts[start[:-1]])
        left = restrict(learner, [name not in start[:-1] for name in names])
        assert chance == learner.probabilities(*request, left, **stakes)[names.index(start[-1])]


def test_a_slate_is_cut_to_the_allowed_arms(driver):
    learner, request = driver.trained(epsilon=0.5), driver.request(ARMS)
    slate, chances = learner.sample_slate(*request, 10**12, restrict(learner, [True, False, True, False]))
    assert set(slate) == set(labels(learner)[::2])
    assert (len(chances), chances[1]) == (2, 1)
    assert [len(part) for part in learner.sample_slate(*request, 0)] == [0, 0]
    with refused(learner, ValueError, "k must not be negative"):
        learner.sample_slate(*request, -1)
    with refused(learner, ValueError, "must be finite"):
        learner.sample_slate(*driver.request(ARMS + np.inf), 2)


def test_a_slate_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="slots must be at most 4096"):
        glb_fast.GLBOMD(1).sample_slate(np.ones((5000, 1)), 5000)


def test_untrained_every_action_leads_equally_often():
    bandit = glb_fast.RecordBandit(seed=0)
    actions = ["a", {"id": "b", "price": 3}, {"tags": ["x", "y"], "price": 900}, {}]
    slates = [bandit.sample_slate({"age": 30}, actions, 3) for _ in range(8000)]
    assert_allclose(np.bincount([slate[0] for slate, _ in slates]) / 8000, 0.25, atol=0.02)
    assert_allclose([chances for _, chances in slates], [[1 / 4, 1 / 3, 1 / 2]] * 8000)


def test_records_are_selected_and_ranked_by_worth():
    bandit, actions = glb_fast.RecordBandit(confidence_scale=0, epsilon=0.3, seed=0), ["a", "b", "c"]
    bandit.update_many(None, actions * 100, [0.8, 0.4, 0.1] * 100)
    assert bandit.rank(None, actions, 3).tolist() == [0, 1, 2]
    assert bandit.rank(None, actions, 3, values=[1, 3, 1], costs=[0.75, 0, 0]).tolist() == [1, 2, 0]
    assert_allclose(bandit.probabilities(None, actions, [False, True, True]), [0, 0.85, 0.15])
    chosen = [bandit.select(None, actions, values=[1, 3, 1]) for _ in range(5000)]
    assert_allclose(np.bincount(chosen) / 5000, [0.1, 0.8, 0.1], atol=0.02)
