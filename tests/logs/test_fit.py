"""Fitting a learner to a file from Python."""

import numpy as np
import pandas as pd
import pytest

import glb_fast
from glb_fast import logs


@pytest.fixture
def table(rng, tmp_path):
    frame = pd.DataFrame({"age": rng.integers(18, 80, 500), "device": rng.choice(["phone", "pc"], 500)})
    frame["arm"] = rng.choice(["a", "b"], 500)
    frame["reward"] = ((frame.arm == "a") == (frame.device == "pc")).astype(int)
    frame.to_csv(tmp_path / "log.csv", index=False)
    return frame


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_it_learns_what_a_learner_given_the_features_by_hand_does(table, tmp_path):
    features = np.column_stack([table.age, table.device == "pc", table.device == "phone"])
    by_hand = glb_fast.ContextualBandit(3, ["a", "b"], seed=0)
    by_hand.update_many(features, list(table.arm), table.reward)
    fitted = logs.fit(tmp_path / "log.csv")
    assert fitted.schema.names == ["age", "device"]
    assert fitted.predict({"device": "pc", "age": 30}) == pytest.approx(by_hand.predict([30, 1, 0]))


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize("records", [False, True])
def test_it_gives_the_commands_learner(command, records):
    command("fit log.csv --output model.glb --epsilon 0.1" + " --records" * records)
    fitted = logs.fit("log.csv", records=records, epsilon=0.1)
    assert fitted.to_bytes() == glb_fast.load("model.glb").to_bytes()
    answer = fitted.decide({"device": "phone", "age": 30}, ["a", "b"], standing=True)
    assert answer.standing.probabilities == pytest.approx([0.05, 0.95])


@pytest.mark.usefixtures("table")
def test_resuming_leaves_the_first_learner_as_it_was(tmp_path):
    first = logs.fit(tmp_path / "log.csv")
    assert (logs.fit(tmp_path / "log.csv", resume=first).rounds, first.rounds) == (1000, 500)


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize("records", [False, True])
def test_a_learner_learns_the_batches_of_read_as_fit_does(tmp_path, records):
    learner = logs.LogFile(tmp_path / "log.csv").new_learner(records=records)
    for batch in logs.read(tmp_path / "log.csv"):
        learner.learn(batch)
    fitted = logs.fit(tmp_path / "log.csv", records=records)
    learner._seen = fitted._seen  # only `fit` knows where a log ends
    assert learner.to_bytes() == fitted.to_bytes()


def test_a_log_cannot_be_changed():
    log = glb_fast.Log([None], ["a"], [1], [0.5])
    with pytest.raises(AttributeError, match="cannot be changed"):
        log.rewards = [0]
    with pytest.raises(ValueError, match="read-only"):
        log.rewards[0] = 0


@pytest.mark.parametrize("ascending", [True, False])
def test_a_long_log_that_is_sorted_by_reward_is_no_change(ascending, tmp_path):
    rng = np.random.default_rng(0)
    rows = 200_000
    table = {
        "x": rng.normal(size=rows),
        "arm": rng.choice(["a", "b"], rows),
        "reward": rng.binomial(1, 0.1, rows),
    }
    pd.DataFrame(table).sort_values("reward", ascending=ascending).to_csv(tmp_path / "log.csv", index=False)
    learner = logs.fit(tmp_path / "log.csv")
    assert learner.predict({"x": 0}) == pytest.approx([0.1, 0.1], rel=0.3)
    assert learner.half_life is None
