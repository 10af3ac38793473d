"""Candidates, contexts, and catalogues that change in place."""

import pickle
import threading

import numpy as np
import pytest

import glb_fast


def trained_on(arms):
    bandit = glb_fast.GLBOMD(arms.shape[1], seed=0)
    bandit.update_many(arms, arms[:, 0] > 0)
    return bandit


def items(first, count):
    return [{"id": f"item{n}", "kind": f"k{n % 7}", "price": n % 50 / 4} for n in range(first, first + count)]


@pytest.mark.parametrize("prepared", [False, True])
def test_rows_are_the_candidates_alone(prepared, rng):
    arms = rng.normal(size=(50, 4))
    bandit = trained_on(arms)
    rows = [40, 3, 17]
    if not prepared:
        arms[5] = np.nan  # which is not read
    offer = bandit.prepare(arms) if prepared else arms
    for method in bandit.scores, bandit.predict, bandit.interval, bandit.probabilities:
        np.testing.assert_allclose(method(offer, rows=rows), method(arms[rows]), rtol=1e-12)
    assert bandit.rank(offer, 5, rows=rows).tolist() == [rows[n] for n in bandit.rank(arms[rows], 5)]
    assert bandit.select(offer, mask=np.arange(50) == 17, rows=rows) == 17


@pytest.mark.parametrize(
    ("rows", "message"),
    [([], "rows must be at least 1"), ([1, 1], "twice"), ([50], "rows"), ([-1], "rows"), ([0.5], "rows")],
)
def test_bad_rows_are_refused(rows, message, rng):
    arms = rng.normal(size=(50, 4))
    with pytest.raises((ValueError, TypeError), match=message):
        trained_on(arms).select(arms, rows=rows)
    with pytest.raises((ValueError, TypeError), match=message):
        glb_fast.RecordBandit().select(None, items(0, 50), rows=rows)


def test_a_context_multiplies_the_arms(rng):
    arms, contexts = rng.normal(size=(2, 30, 4))
    bandit, twin = trained_on(arms), trained_on(arms)
    bandit.update_many(arms, arms[:, 1] > 0, contexts=contexts)
    twin.update_many(arms * contexts, arms[:, 1] > 0)
    bandit.update(arms[0], 1, context=contexts[0])
    twin.update(arms[0] * contexts[0], 1)
    assert np.array_equal(bandit.theta, twin.theta)
    assert np.array_equal(bandit.scores(arms, context=contexts[1]), twin.scores(arms * contexts[1]))
    for bad, message in ([1, 2], "context must have 4"), ([1, 2, 3, np.nan], "context must be finite"):
        with pytest.raises(ValueError, match=message):
            bandit.select(arms, context=bad)
        with pytest.raises(ValueError, match=message):
            bandit.update(arms[0], 1, context=bad)


def test_a_removed_arm_keeps_its_row_and_is_never_chosen(rng):
    arms = rng.normal(size=(3, 4))
    bandit = glb_fast.GLBOMD(4, epsilon=1)
    catalogue = bandit.prepare(arms)
    catalogue.remove(1)
    catalogue = pickle.loads(pickle.dumps(catalogue))
    assert (len(catalogue), catalogue.removed) == (3, [1])
    assert bandit.probabilities(catalogue).tolist() == [0.5, 0, 0.5]
    assert bandit.scores(catalogue)[1] == -np.inf
    assert np.isnan(bandit.predict(catalogue)[1])
    assert sorted(bandit.sample_slate(catalogue, 3)[0]) == [0, 2]
    with pytest.raises(ValueError, match="not been removed"):
        bandit.select(catalogue, rows=[1])
    assert bandit.scores(catalogue, rows=[1]).tolist() == [-np.inf]


def test_chosen_rows_are_a_copy_that_can_be_written():
    catalogue = glb_fast.GLBOMD(2).prepare(np.ones((3, 2)))
    rows = catalogue[[0, 2]]
    rows *= 2
    assert catalogue[:].tolist() == [[1, 1]] * 3


def test_prepared_actions_keep_their_weights_in_a_merge_of_a_full_table(rng):
    actions = items(0, 1500)
    full = glb_fast.RecordBandit(max_memory=2**18)
    played = [actions[row] for row in rng.integers(1500, size=20_000)]
    full.update_many([{"user": f"u{n % 5}"} for n in range(20_000)], played, rng.random(20_000) < 0.3)
    merged = glb_fast.from_bytes(glb_fast.merge([glb_fast.RecordBandit(), full]).to_bytes())
    catalogue = merged.prepare(actions)
    for _ in range(2):
        assert np.array_equal(
            merged.scores({"user": "u1"}, catalogue), merged.scores({"user": "u1"}, actions)
        )


def test_a_refused_change_changes_nothing():
    catalogue = glb_fast.GLBOMD(2).prepare(np.ones((3, 2), np.float32))
    for change, arguments, message in [
        (catalogue.append, ([[1, 2], [3, np.nan]],), "finite"),
        (catalogue.append, ([[1, 1e50]],), "float32"),
        (catalogue.replace, (0, [1, 2, 3]), "feature count"),
        (catalogue.replace, (3, [1, 2]), "row"),
        (catalogue.remove, (-1,), "row"),
    ]:
        with pytest.raises(ValueError, match=message):
            change(*arguments)
    assert (catalogue[:].tolist(), catalogue.removed) == ([[1, 1]] * 3, [])


def test_a_thread_may_change_a_catalogue_while_another_decides(rng):
    """The best row is always the one that was appended last."""
    bandit = glb_fast.GLBOMD(20, radius=1)
    catalogue = bandit.prepare(np.full((20_000, 20), 0.01))

    def append():
        for size in range(1, 200):
            catalogue.append(np.full((1, 20), size))

    appending = threading.Thread(target=append)
    appending.start()
    while appending.is_alive():
        before = len(catalogue)
        assert before == 20_000 or bandit.select(catalogue) >= before - 1
    assert bandit.select(catalogue) == 20_198


@pytest.mark.parametrize("options", [{}, {"half_life": 50}, {"max_memory": 1 << 16}], ids=str)
def test_prepared_actions_score_as_their_dicts_while_they_change(options, rng):
    bandit = glb_fast.RecordBandit(seed=0, **options)
    actions = items(0, 1200)
    catalogue = bandit.prepare(actions)
    for number in range(150):
        context = {"country": f"c{rng.integers(5)}", "user": f"u{rng.integers(100)}", "age": rng.normal()}
        expected = bandit.scores(context, actions)
        expected[catalogue.removed] = -np.inf
        assert np.array_equal(bandit.scores(context, catalogue), expected)
        rows = rng.permutation(len(actions))[:30]
        assert np.array_equal(bandit.scores(context, catalogue, rows=rows), expected[rows])
        row = bandit.select(context, catalogue)
        assert row not in catalogue.removed
        bandit.update(context, catalogue[row], rng.random() < 0.3)
        if number % 9 == 0:
            catalogue.remove(row)
        if number % 10 == 0:
            actions += items(len(actions), 3)
            catalogue.append(actions[-3:])
        if number % 11 == 0:
            actions[row] = {"id": f"new{number}", "sizes": {"width": number}}
            catalogue.replace(row, actions[row])
    restored = pickle.loads(pickle.dumps(catalogue))
    assert list(restored) == actions
    assert np.array_equal(bandit.scores(None, restored), bandit.scores(None, catalogue))


def test_replacing_actions_for_ever_keeps_the_others():
    bandit = glb_fast.RecordBandit(seed=0)
    actions = items(0, 10)
    bandit.update_many(None, actions, np.arange(10) % 2)
    catalogue = bandit.prepare(actions)
    catalogue.remove(0)
    for number in range(500):
        actions[3] = {"id": f"new{number}", "look": [1.0, number]}
        catalogue.replace(3, actions[3])
    assert bandit.scores(None, catalogue).tolist() == [-np.inf, *bandit.scores(None, actions)[1:]]
