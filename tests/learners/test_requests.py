"""`decide` and `learn`, which take a whole request and a whole log."""

import numpy as np
import pandas as pd
import pytest

from glb_fast import ContextualBandit, Log, RecordBandit

FRAME = pd.DataFrame({"x": [1.0, 0.0, 2.0, 0.5], "y": [0.0, 3.0, 1.0, 2.0]})
ARMS = ["a", "b", "a", "b"]
REWARDS = [1, 0, 1, 1]


@pytest.fixture(params=[lambda: ContextualBandit(0, ["a", "b", "c"], seed=0), lambda: RecordBandit(seed=0)])
def learner(request):
    return request.param()


def test_each_slot_takes_another_allowed_action(learner):
    answer = learner.decide({"user": 1}, ["a", "b", "c"], slots=3, mask=[True, False, True], standing=True)
    assert sorted(answer.actions) == ["a", "c"]
    assert answer.probabilities == pytest.approx([0.5, 1])
    assert answer.standing.probabilities == pytest.approx([0.5, 0, 0.5])


def test_bad_requests_name_their_cause(learner):
    with pytest.raises(TypeError, match="slots must be a count"):
        learner.decide(None, ["a", "b"], slots=["top", "side"])
    with pytest.raises(ValueError, match="allow"):
        learner.decide(None, ["a", "b"], mask=[False, False])
    with pytest.raises(TypeError, match="one Log"):
        learner.learn(iter([]))


def test_an_arm_cannot_be_offered_twice():
    with pytest.raises(ValueError, match="twice"):
        ContextualBandit(0, ["a", "b"]).decide(None, ["a", "a", "b"], mask=[False, True, False])


def test_a_log_of_a_frame_teaches_its_columns_names():
    bandit = ContextualBandit(2, ["a", "b"])
    bandit.learn(Log(FRAME, ARMS, REWARDS, None))
    by_position = ContextualBandit(2, ["a", "b"])
    by_position.update_many(np.asarray(FRAME), ARMS, REWARDS)
    assert bandit.predict({"y": 0, "x": 1}) == pytest.approx(by_position.predict([1, 0]))


def test_changing_the_names_of_a_schema_changes_no_learner():
    bandit = ContextualBandit(2, ["a", "b"])
    bandit.update_many(FRAME, ARMS, REWARDS)
    bandit.schema.names.append("reward")
    assert bandit.schema.names == ["x", "y"]
