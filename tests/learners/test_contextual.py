"""A/B tests with no context, and the calls that only ContextualBandit has."""

from pathlib import Path

import drivers
import numpy as np
import pytest
from numpy.testing import assert_allclose

import glb_fast
from glb_fast import ContextualBandit, reference


@pytest.mark.parametrize("family", ["logistic", "poisson", "gaussian"])
def test_with_no_context_it_estimates_each_arms_mean(family, rng):
    arms = rng.integers(2, size=4000)
    rewards = rng.random(4000) < np.array([0.05, 0.4])[arms]
    bandit, plain = ContextualBandit(0, 2, family), reference.ContextualBandit(0, 2, family)
    bandit.update_many(None, arms, rewards)
    plain.update_many([None] * 4000, arms, rewards)
    assert bandit.predict(None) == pytest.approx([rewards[arms == arm].mean() for arm in (0, 1)], abs=0.003)
    assert_allclose(bandit.interval(None), plain.interval(None), rtol=1e-8)
    assert_allclose(bandit.scores(None), plain.scores(None), rtol=1e-8)


def test_an_ab_test_moves_its_traffic_to_the_winner(rng):
    for seed in range(10):
        bandit = ContextualBandit(0, ["old", "new"], seed=seed)
        for luck in rng.random(10_000):
            arm, _ = bandit.sample(None)
            bandit.update(None, arm, luck < {"old": 0.05, "new": 0.1}[arm])
        assert bandit.counts[1] > 7000


@pytest.mark.parametrize("contexts", [[None] * 3, np.zeros((3, 0)), [[], [], []]], ids=str)
def test_each_form_of_empty_contexts_means_the_same(contexts):
    bandit, twin = ContextualBandit(0, 2, seed=0), ContextualBandit(0, 2, seed=0)
    bandit.update_many(contexts, [0, 1, 1], [1, 0, 1])
    twin.update_many(None, [0, 1, 1], [1, 0, 1])
    twin = glb_fast.merge([glb_fast.from_bytes(twin.to_bytes())])
    assert bandit.select_many(contexts) == [twin.select(None) for _ in range(3)]
    assert bandit.predict_many(contexts).tolist() == [twin.predict([]).tolist()] * 3


def test_a_context_is_needed_exactly_when_dim_is_not_0():
    with pytest.raises(TypeError, match="context must hold real numbers"):
        ContextualBandit(1, 2).select(None)
    with pytest.raises(ValueError, match="context must have a feature count of 0"):
        ContextualBandit(0, 2).select([1.0])
    with pytest.raises(ValueError, match="dim must be at least 1"):
        ContextualBandit(0, 2, intercept=False)


@pytest.mark.parametrize("driver", [drivers.CONTEXTUAL, drivers.CURVED], ids=drivers.name_of)
def test_predict_many_is_a_loop_of_predict(driver, rng):
    bandit, contexts = driver.trained(), rng.normal(size=(5, 3))
    assert bandit.predict_many(contexts).tolist() == [bandit.predict(x).tolist() for x in contexts]
    assert bandit.predict_many([]).shape == (0, 4)
    contexts[3, 1] = np.inf
    with pytest.raises(ValueError, match=r"contexts must be finite.* in row 3"):
        bandit.predict_many(contexts)


@pytest.mark.parametrize("options", [{}, {"regularization": 2.0}], ids=str)
def test_many_arms_forget_in_strides_as_the_reference_does(options, rng):
    """The stride goes from 1 to 32 with the 64th arm, and a snapshot is taken in the middle of one."""
    native, twin = (
        module.ContextualBandit(3, 63, half_life=300, **options) for module in (glb_fast, reference)
    )
    for number, x in enumerate(rng.normal(size=(500, 3))):
        if number == 330:
            native = glb_fast.from_bytes(native.to_bytes())
        for bandit in native, twin:
            if number == 280:
                bandit.add_arm(63)
            bandit.update(x, number % 5, x[0] > 0)
    np.testing.assert_allclose(native.scores(x), twin.scores(x), rtol=1e-6)


def test_an_idle_arm_among_many_forgets_half_in_a_half_life():
    bandit = ContextualBandit(0, 1000, "gaussian", regularization=1e-9, dispersion=1, half_life=4096)
    bandit.update(None, 0, 1.0, weight=100)
    bandit.update_many([None] * 4096, [1] * 4096, np.ones(4096))
    assert bandit.precision[0, 0, 0] == pytest.approx(50)


def test_counts_follow_their_arms_and_do_not_fade():
    bandit = ContextualBandit(1, ["a", "b", "c"], half_life=2)
    bandit.update_many(np.ones((13, 1)), ["a"] * 10 + ["b", "c", "c"], [1] * 13, [5] * 12 + [0])
    bandit.remove_arm("b")
    bandit.add_arm("d")
    assert glb_fast.from_bytes(bandit.to_bytes()).counts.tolist() == [10, 1, 0]


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_snapshot_without_counts_gets_them(version):
    bandit = glb_fast.load(
        Path(__file__).parents[1] / "snapshots" / version / "ContextualBandit-gaussian.glb"
    )
    assert bandit.counts.tolist() == [100, 100]
