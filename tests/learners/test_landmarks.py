"""ContextualBandit with landmarks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist, pdist
from scipy.special import expit

import glb_fast
from glb_fast import ContextualBandit, reference


def in_ring(contexts):
    """The right arm, which no line tells: half of normal contexts lie within this circle."""
    return (np.sum(contexts[:, :2] ** 2, axis=1) < 2 * np.log(2)).astype(int)


def play(bandit, contexts, answers):
    """Returns whether each round was won."""
    won = []
    for context, answer in zip(contexts, answers, strict=True):
        arm = bandit.select(context)
        won.append(arm == answer)
        bandit.update(context, arm, won[-1])
    return np.array(won)


def ring_log(rng, rows, shift=0):
    contexts, arms = rng.normal(size=(rows, 2)), rng.integers(2, size=rows)
    return contexts + shift, arms, arms == in_ring(contexts)


def accuracy(bandit, rng, shift=0):
    contexts = rng.normal(size=(1000, 2))
    return np.mean(bandit.predict_many(contexts + shift).argmax(axis=1) == in_ring(contexts))


def test_at_its_landmarks_it_is_a_gaussian_process(rng):
    """The context is too wide to have terms of its own, and its flags have a unit of 1."""
    contexts = rng.integers(2, size=(8, 40))
    seen, rewards = rng.integers(8, size=60), rng.normal(size=60)
    seen[:8] = range(8)
    bandit = ContextualBandit(
        40, 1, "gaussian", landmarks=8, intercept=False, regularization=0.5, dispersion=1
    )
    bandit.update_many(contexts[seen], [0] * 60, rewards)

    kernel = 2 * np.exp(-cdist(contexts, contexts, "sqeuclidean") / (np.sort(pdist(contexts) ** 2)[14] / 2))
    gain = np.linalg.solve(kernel[np.ix_(seen, seen)] + np.eye(60), kernel[seen]).T
    means, deviations = gain @ rewards, np.sqrt(np.diag(kernel - gain @ kernel[seen]))
    assert_allclose(bandit.predict_many(contexts)[:, 0], means, atol=1e-5)
    assert_allclose([bandit.interval(x)[1][0] for x in contexts], means + 1.959964 * deviations, atol=1e-5)


@pytest.mark.parametrize("family", ["logistic", "poisson", "gaussian"])
@pytest.mark.parametrize(
    ("landmarks", "options"),
    [(11, {}), (2, {}), (11, {"half_life": 80}), (11, {"intercept": False}), (11, {"regularization": 2})],
    ids=str,
)
def test_it_agrees_with_the_reference(family, landmarks, options, rng):
    """On a plain column, a heavy tail, a clock, a flag that wakes late, and a column that later moves."""
    native, plain = (
        module.ContextualBandit(5, 3, family, landmarks=landmarks, **options)
        for module in (glb_fast, reference)
    )
    for t in range(450):
        if t >= 30 or t % 3 == 0:  # at first they repeat
            z = rng.normal(size=3)
            context = np.array(
                [z[0], np.exp(2 * z[1]) / 9, t / 99, t > 60 and z[0] > 1, z[2] + 6 * (t > 200)]
            )
        arm, reward = int(rng.integers(3)), float(abs(z[0]) > rng.logistic(0.7))
        for learner in native, plain:
            learner.update(context, arm, reward)
        if t < 35 or t % 50 == 49:
            for call in "scores", "predict", "interval":
                answers = (getattr(learner, call)(context + 0.5) for learner in (native, plain))
                assert_allclose(*answers, rtol=1e-5, atol=1e-6, err_msg=f"{call} in round {t}")
    assert native.counts.tolist() == plain.counts.tolist()


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), ([1e-4, 1e6], [2020, -1e7])])
def test_it_learns_a_ring_in_any_units(scale, shift, rng):
    contexts = rng.normal(size=(3000, 2))
    curved, straight = (
        play(ContextualBandit(2, 2, landmarks=landmarks, seed=0), contexts * scale + shift, in_ring(contexts))
        for landmarks in (32, None)
    )
    assert curved[-1000:].mean() > 0.95
    assert straight[-1000:].mean() < 0.7


def test_contexts_may_be_all_alike_at_first(rng):
    bandit, contexts = ContextualBandit(2, 2, landmarks=32, seed=0), rng.normal(size=(3000, 2))
    assert play(bandit, np.zeros((2000, 2)), [1] * 2000)[-500:].mean() > 0.97
    assert play(bandit, contexts, in_ring(contexts))[-1000:].mean() > 0.93


def test_fewer_contexts_than_landmarks_are_each_learned(rng):
    rates, seen = np.array([0.1, 0.8, 0.3, 0.9, 0.05, 0.5, 0.7]), rng.integers(7, size=20_000)
    bandit = ContextualBandit(1, 1, landmarks=128)
    bandit.update_many(seen[:, None], [0] * len(seen), rng.random(len(seen)) < rates[seen])
    assert bandit.predict_many(np.arange(7)[:, None])[:, 0] == pytest.approx(rates, abs=0.04)


@pytest.mark.parametrize(("family", "level"), [("logistic", 0.2), ("poisson", 30), ("gaussian", -500)])
def test_a_late_landmark_keeps_what_was_learned(family, level, rng):
    """The fourth context changes the units, and so every feature."""
    draw = {"logistic": lambda m: rng.random(m.shape) < m, "poisson": rng.poisson, "gaussian": rng.normal}
    bandit, seen = ContextualBandit(1, 1, family, landmarks=16), rng.integers(3, size=9000)
    bandit.update_many(seen[:, None], [0] * 9000, draw[family](level * np.array([1, 2, 1.2])[seen]))
    before = np.array([bandit.interval([x]) for x in range(3)])
    bandit.update([9], 0, level)
    after, width = np.array([bandit.interval([x]) for x in range(3)]), np.ptp(before, axis=1).max()
    assert after == pytest.approx(before, abs=width / 2)


@pytest.mark.parametrize("shift", [8, 1000])
def test_it_follows_contexts_that_move_far_away(shift, rng):
    bandit = ContextualBandit(2, 2, landmarks=32)
    bandit.update_many(*ring_log(rng, 3000))
    low, high = bandit.interval([shift, shift])
    assert (high - low).min() > 0.5
    bandit.update_many(*ring_log(rng, 5000, shift))
    assert accuracy(bandit, rng, shift) > 0.9


def test_a_burst_of_strange_contexts_costs_little(rng):
    bandit = ContextualBandit(2, 2, landmarks=32)
    bandit.update_many(*ring_log(rng, 5000))
    bandit.update_many(*ring_log(rng, 40, 9))
    assert accuracy(bandit, rng) > 0.93


def test_it_forgets_and_takes_a_new_arm(rng):
    bandit, contexts = ContextualBandit(2, 2, landmarks=32, half_life=500, seed=0), rng.normal(size=(6000, 2))
    play(bandit, contexts[:2000], in_ring(contexts[:2000]))
    bandit.add_arm(2)
    assert play(bandit, contexts[2000:], 2 - 2 * in_ring(contexts[2000:]))[-1000:].mean() > 0.85


def test_intervals_cover_a_curve(rng):
    contexts = rng.uniform(-2, 2, (6000, 2))
    rates = expit(np.sin(2 * contexts[:, 0]) - contexts[:, 1] ** 2 / 2)
    bandit = ContextualBandit(2, 1, landmarks=64)
    bandit.update_many(contexts, [0] * 6000, rng.random(6000) < rates)
    low, high = np.array([bandit.interval(x) for x in contexts[:500]])[:, :, 0].T
    assert np.mean((low < rates[:500]) & (rates[:500] < high)) > 0.8
    assert np.median(high - low) < 0.15


@pytest.mark.parametrize("rounds", [0, 1, 5, 12, 16, 300])
def test_a_snapshot_from_any_moment_plays_on_alike(rounds, rng):
    contexts = rng.normal(size=(700, 2)) + 7 * (np.arange(700) > 280)[:, None]
    bandit, answers = ContextualBandit(2, 2, landmarks=16, seed=0), rng.integers(2, size=700)
    play(bandit, contexts[:rounds], answers[:rounds])
    twin = glb_fast.from_bytes(bandit.to_bytes())
    for learner in bandit, twin:
        play(learner, contexts[rounds:], answers[rounds:])
    assert twin.landmarks == 16
    assert twin.to_bytes() == bandit.to_bytes()


def shards_of(base, logs):
    shards = [glb_fast.from_bytes(base.to_bytes()) for _ in logs]
    for shard, log in zip(shards, logs, strict=True):
        shard.update_many(*log)
    return shards


def test_a_merge_from_a_base_is_one_pass_for_gaussian_rewards(rng):
    base = ContextualBandit(2, 2, "gaussian", landmarks=16, regularization=1, dispersion=1)
    base.update_many(*ring_log(rng, 50))
    logs = [ring_log(rng, 12) for _ in range(3)]
    merged = glb_fast.merge(shards_of(base, logs), base=base)
    for log in logs:
        base.update_many(*log)
    assert_allclose(merged.theta, base.theta, atol=1e-7)
    assert merged.counts.tolist() == base.counts.tolist()


@pytest.mark.parametrize("shift", [0, 5])
def test_shards_merge_even_if_one_has_replaced_landmarks(shift, rng):
    base = ContextualBandit(2, 2, landmarks=32)
    base.update_many(*ring_log(rng, 40))
    shards = shards_of(base, [ring_log(rng, 0), ring_log(rng, 2000), ring_log(rng, 2000)])
    shards[2].update_many(*ring_log(rng, 100, shift))
    assert accuracy(glb_fast.merge(shards, base=base), rng) > 0.96 > accuracy(base, rng)


@pytest.mark.parametrize("shifts", [(0, 4, 8), (6, 6, 6), (0, 30, 1000)], ids=str)
def test_shards_that_gave_up_a_large_bases_landmarks_still_merge(shifts, rng):
    base = ContextualBandit(2, 2, landmarks=32)
    base.update_many(*ring_log(rng, 1000))
    merged = glb_fast.merge(shards_of(base, [ring_log(rng, 3000, shift) for shift in shifts]), base=base)
    assert np.abs(merged.theta).max() < 100
    assert accuracy(merged, rng, shifts[0]) > 0.85


@pytest.mark.parametrize("share", [0.35, 0.6])
def test_a_common_sentinel_leaves_its_columns_curve(share, rng):
    contexts, arms, rewards = ring_log(rng, 6000)
    missing = rng.random(6000) < share
    contexts[missing, 0], rewards[missing] = -999, rng.random(missing.sum()) < 0.5
    bandit = ContextualBandit(2, 2, landmarks=64)
    bandit.update_many(contexts, arms, rewards)
    assert accuracy(bandit, rng) > 0.9


def test_a_merge_without_common_landmarks_is_refused(rng):
    young, stranger = ContextualBandit(2, 2, landmarks=16), ContextualBandit(2, 2, landmarks=16)
    young.update_many(*ring_log(rng, 5))
    stranger.update_many(*ring_log(rng, 50))
    shards = shards_of(young, [ring_log(rng, 50), ring_log(rng, 50)])
    for base in None, young, stranger:
        with pytest.raises(ValueError, match=r"base must .* landmarks"):
            glb_fast.merge(shards, base=base)
    with pytest.raises(ValueError, match="the same dim, outcomes and landmarks"):
        glb_fast.merge([stranger, ContextualBandit(2, 2)])


def test_a_wide_context_is_seen_through_the_landmarks_alone():
    assert ContextualBandit(32, 3, landmarks=16).theta.shape == (3, 32 + 16 + 1)
    assert ContextualBandit(33, 3, landmarks=16).theta.shape == (3, 16 + 1)


def test_no_proof_covers_landmarks():
    assert not ContextualBandit(2, 2, landmarks=4, tuning="certified", norm_bound=1).guaranteed


@pytest.mark.parametrize(
    ("dim", "landmarks", "error", "message"),
    [
        (2, 0, ValueError, "landmarks must be at least 1"),
        (2, 1025, ValueError, "landmarks must be at most 1024"),
        (2, True, TypeError, "landmarks must be a count"),
        (2, 2.5, TypeError, "landmarks must be a count"),
        (0, 8, ValueError, "dim must be at least 1 with landmarks"),
    ],
)
def test_a_bad_count_is_refused(dim, landmarks, error, message):
    with pytest.raises(error, match=message):
        ContextualBandit(dim, 2, landmarks=landmarks)
