import pickle
from pathlib import Path

import coba
import numpy as np
import pytest

from glb_fast.adapters.coba import ContextualLearner, SharedLearner


def mean_reward(environments, learner):
    """Over the second half of an experiment."""
    rewards = coba.Experiment(environments, learner).run(quiet=True, processes=1).interactions["reward"]
    return np.mean(list(rewards)[len(rewards) // 2 :])


def classification(contexts, actions):
    """Action i is right for context i."""
    return coba.Environments.from_lambda(
        300,
        lambda t: contexts[t % len(contexts)],
        lambda t, context: actions,
        lambda t, context, action: float(actions.index(action) == contexts.index(context)),
    )


@pytest.mark.parametrize(
    ("contexts", "actions"),
    [
        ([[1, 0, 0], [0, 1, 0], [0, 0, 1]], [(1, 0, 0), (0, 1, 0), (0, 0, 1)]),
        ([{"a": 1}, {"b": 2.5}, {"c": "x"}], [{"red": 1}, {"green": 1}, {"blue": 1}]),
        (["a", "b", "c"], ["red", "green", "blue"]),
        ([-1, 1], [0, 1]),
        ([None], [[1, 0], [0, 1]]),
    ],
)
@pytest.mark.parametrize("make", [ContextualLearner, SharedLearner])
def test_it_learns_from_every_form_of_context_and_action(make, contexts, actions):
    assert mean_reward(classification(contexts, actions), make(seed=0)) > 0.9  # random play earns 0.5 at most


@pytest.mark.parametrize("make", [ContextualLearner, SharedLearner])
def test_batches_are_played_round_by_round(make):
    assert mean_reward(classification(["a", "b"], ["x", "y"]).batch(2), make(seed=0)) > 0.9


def test_the_shared_learner_generalizes_to_actions_it_has_never_seen():
    environments = coba.Environments.from_linear_synthetic(
        400, n_actions=5, n_context_features=3, n_action_features=3
    )
    ours = mean_reward(environments, SharedLearner("gaussian", seed=0))
    random = mean_reward(environments, coba.RandomLearner())
    best = np.mean([max(map(x["rewards"], x["actions"])) for x in list(environments[0].read())[200:]])
    assert ours - random > 0.9 * (best - random)


@pytest.mark.parametrize("make", [ContextualLearner, SharedLearner])
def test_probabilities_are_those_of_the_actions_offered(make):
    learner, actions = make(confidence_scale=0, epsilon=0.3, seed=0), [["a"], ["b"], ["c"]]
    for action in [["d"], *actions] * 20:
        learner.learn([1.0], action, float(action == ["b"]), 0.25)
    assert [learner.score([1.0], actions, action) for action in [*actions, ["d"]]] == pytest.approx(
        [0.1, 0.8, 0.1, 0]
    )
    for _ in range(20):
        action, probability = learner.predict([1.0], actions)
        assert any(action is offered for offered in actions)
        assert probability == pytest.approx(learner.score([1.0], actions, action))
    assert coba.SafeLearner(learner).has_score


@pytest.mark.parametrize("make", [ContextualLearner, SharedLearner])
def test_continuous_actions_are_refused_by_name(make):
    with pytest.raises(NotImplementedError, match="continuous actions"):
        make().predict([1.0], [])


@pytest.mark.parametrize("count", [26, 40])
@pytest.mark.parametrize("make", [ContextualLearner, SharedLearner])
def test_many_actions_need_no_size(make, count):
    learner, actions = make(seed=0), [tuple(row) for row in np.eye(count, dtype=int).tolist()]
    for _ in range(10):
        for kind in 0, 1, 2:
            learner.predict([f"kind {kind}"], actions)
            for row, action in enumerate(actions):
                learner.learn([f"kind {kind}"], action, float(row == 10 * kind))
    assert [learner.predict([f"kind {kind}"], actions)[0] for kind in (0, 1, 2)] == actions[:21:10]


@pytest.mark.parametrize("make", [ContextualLearner, SharedLearner])
def test_5000_ids_need_no_size(make):
    learner, liked = make(seed=0), np.random.default_rng(0).choice(["a", "b"], 5000).tolist()
    for action in "ababab":
        for user, favourite in enumerate(liked):
            learner.learn({"user": f"u{user}"}, action, float(action == favourite))
    chosen = [learner.predict({"user": f"u{user}"}, ["a", "b"])[0] for user in range(5000)]
    assert np.mean(np.array(chosen) == liked) > 0.95


def test_more_actions_than_a_dense_learner_takes():
    learner, actions = ContextualLearner(seed=0), list(range(12_000))
    assert learner.score(None, actions, 7) == pytest.approx(1 / 12_000)
    for _ in range(20):
        learner.learn(None, 7, 1)
    assert learner.predict(None, actions)[0] == 7


def test_weighted_rewards_run_in_the_family_that_the_refusal_names():
    environment = classification(["a", "b"], ["x", "y"]).logged(coba.RandomLearner())[0]
    evaluator = coba.SequentialCB(learn="ips", eval="ips")
    with pytest.raises(ValueError, match='family="gaussian"'):
        list(evaluator.evaluate(environment, ContextualLearner()))
    rewards = [
        row["reward"] for row in evaluator.evaluate(environment, ContextualLearner("gaussian", seed=0))
    ]
    assert np.mean(rewards[100:]) > 0.8


PICKLES = sorted(Path(__file__).with_name("pickles").glob("*/*.pickle"))


@pytest.mark.parametrize("path", PICKLES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_pickle_knows_what_it_learned_and_goes_on(path):
    learner = pickle.loads(path.read_bytes())
    assert [learner.predict([x], ["a", "b"])[0] for x in (1, -1)] == ["a", "b"]
    for _ in range(200):
        learner.learn([1], "a", 0)
        learner.learn([1], "b", 1)
    assert learner.predict([1], ["a", "b"])[0] == "b"
