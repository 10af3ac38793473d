"""Data frames as the arguments of the dense learners."""

import pickle

import numpy as np
import pytest

import glb_fast

pd, pl, sparse = map(pytest.importorskip, ["pandas", "polars", "scipy.sparse"])
every_library = pytest.mark.parametrize("frame_of", [pd.DataFrame, pl.DataFrame])


@pytest.fixture
def columns(rng):
    return {"age": rng.uniform(18, 80, 200), "spend": rng.exponential(300, 200)}


@every_library
def test_columns_are_matched_by_name_also_after_a_load(frame_of, columns, rng):
    bandit, plain = glb_fast.ContextualBandit(2, 2), np.column_stack(list(columns.values()))
    bandit.update_many(frame_of(columns), rng.integers(2, size=200), columns["age"] > 50)
    bandit, expected = pickle.loads(pickle.dumps(bandit)), bandit.predict_many(plain)
    turned = {"note": ["x"] * 200, "spend": columns["spend"], "age": columns["age"]}
    np.testing.assert_array_equal(bandit.predict_many(frame_of(turned)), expected)
    for record in pd.DataFrame(turned).iloc[0], pd.DataFrame(turned).iloc[0].to_dict():
        np.testing.assert_allclose(bandit.predict(record), expected[0], rtol=1e-12)
    assert bandit.metadata == ""


@pytest.mark.parametrize(
    ("learner", "lesson"),
    [
        (lambda: glb_fast.GLBOMD(2), lambda x: (x, np.arange(200) % 2)),
        (lambda: glb_fast.DuelingBandit(2), lambda x: (x, x[::-1], np.arange(200) % 2)),
        (lambda: glb_fast.MultinomialBandit(2, [0, 1, 2]), lambda x: (x, np.arange(200) % 3)),
        (lambda: glb_fast.AssortmentBandit(2, 3), lambda x: ([x[:3], x[3:6]], [0, None])),
    ],
)
def test_every_learner_over_rows_does_so(learner, lesson, columns):
    learner, frame = learner(), pd.DataFrame(columns)
    learner.update_many(*lesson(frame))
    np.testing.assert_array_equal(learner.scores(frame[["spend", "age"]]), learner.scores(frame.to_numpy()))


def test_a_refused_batch_leaves_no_names_and_renamed_columns_go_by_position(columns):
    bandit, frame = glb_fast.GLBOMD(2), pd.DataFrame(columns)
    before = bandit.to_bytes()
    with pytest.raises(ValueError, match="reward"):
        bandit.update_many(frame, np.full(200, 7))
    assert bandit.to_bytes() == before
    bandit.update_many(frame, np.ones(200))
    with pytest.warns(UserWarning, match="no column 'spend', so its columns are read by position"):
        np.testing.assert_array_equal(
            bandit.predict(frame.set_axis(["age", "y"], axis=1)), bandit.predict(frame)
        )
    for wrong in frame[["age"]], frame.set_axis(["y", "age"], axis=1):
        with pytest.raises(ValueError, match="no column 'spend'"):
            bandit.predict(wrong)
    other = glb_fast.GLBOMD(2)
    other.update_many(frame[["spend", "age"]], np.zeros(200))
    with pytest.raises(ValueError, match="differ in order"):
        glb_fast.merge([bandit, other])


def test_booleans_and_nullable_integers_are_numbers_and_a_refusal_names_its_column():
    frame = pd.DataFrame({"x": [0.5, 1.5], "n": [1, 2], "city": ["a", "b"]})
    bandit, direct = glb_fast.GLBOMD(4), glb_fast.GLBOMD(4)
    bandit.update_many(pd.get_dummies(frame).convert_dtypes(), [1, 0])
    direct.update_many([[0.5, 1, 1, 0], [1.5, 2, 0, 1]], [1, 0])
    np.testing.assert_array_equal(bandit.theta, direct.theta)
    np.testing.assert_array_equal(
        direct.predict(pd.get_dummies(frame)), bandit.predict(pd.get_dummies(frame))
    )
    with pytest.raises(TypeError, match="got 'a' in the column 'city'"):
        glb_fast.GLBOMD(3).update_many(frame, [1, 0])
    with pytest.raises(ValueError, match="row 1, column 'n': an empty cell"):
        bandit.predict(pd.get_dummies(frame).assign(n=pd.array([1, None], "Int64")))


def test_a_sparse_matrix_is_refused_as_sparse():
    with pytest.raises(TypeError, match=r"sparse.*RecordBandit"):
        glb_fast.GLBOMD(3).select(sparse.eye(3).tocsr())
