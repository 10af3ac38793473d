import pickle

import mabwiser.mab as theirs
import numpy as np
import pandas as pd
import pytest

import glb_fast.adapters.mabwiser as ours
from glb_fast.adapters.mabwiser import MAB, LearningPolicy, NeighborhoodPolicy

ARMS = ["news", "sport", "film"]
THETA = np.random.default_rng(0).normal(size=(3, 4))


def history(rows=60):
    rng = np.random.default_rng(1)
    contexts, played = rng.normal(size=(rows, 4)), rng.integers(3, size=rows)
    return np.array(ARMS)[played], (contexts * THETA[played]).sum(axis=1) + rng.normal(size=rows), contexts


def fitted(library, policy, **parameters):
    mab = library.MAB(list(ARMS), getattr(library.LearningPolicy, policy)(**parameters), seed=7)
    mab.fit(*history())
    return mab


def table(expectations):
    return pd.DataFrame(expectations).to_numpy()


def program(library, l2_lambda):
    """Written for MABWiser. It returns everything that the library told it."""
    rng = np.random.default_rng(2)
    mab = fitted(library, "LinUCB", alpha=1.25, l2_lambda=l2_lambda)
    choices, expectations = [], []
    for t in range(60):
        if t == 20:
            mab.add_arm("games")
            choices.append(mab.cold_arms)
            mab.partial_fit(["games"], [0.5], [[1, 0, 0, 1]])
        if t == 40:
            mab.remove_arm("sport")
        context = rng.normal(size=(1, 4))
        choices.append(mab.predict(context))
        expectations.append(mab.predict_expectations(context))
        mab.partial_fit([choices[-1]], [rng.normal()], context)
    frame = pd.DataFrame(rng.normal(size=(5, 4)))
    choices += [mab.predict(frame), mab.predict(frame.iloc[0]), mab.arms]
    return choices, expectations + mab.predict_expectations(frame)


@pytest.mark.parametrize("l2_lambda", [1, 0.1, 25])
def test_one_program_runs_on_both_libraries(l2_lambda):
    (our_choices, our_values), (their_choices, their_values) = (program(x, l2_lambda) for x in (ours, theirs))
    assert our_choices == their_choices
    for got, wanted in zip(our_values, their_values, strict=True):
        assert got == pytest.approx(wanted, abs=1e-9)


def test_fit_starts_afresh_and_takes_series_and_float_arms():
    results = []
    for library in (ours, theirs):
        mab = library.MAB([0.5, 1.5, 2.5], library.LearningPolicy.LinUCB())
        mab.partial_fit([2.5], [9], [[1, 2]])
        mab.fit(pd.Series([0.5, 0.5], index=[7, 3]), pd.Series([-1, -2]), pd.Series([1.0, 2.0]))
        results.append((mab.predict(pd.Series([1.0, -1.0])), mab.cold_arms))
    assert results[0] == results[1] == ([1.5, 0.5], [1.5, 2.5])  # the tie goes to the first arm


SAME_CONTEXT = np.tile([0.3, -0.2, 0.5, 0.1], (10_000, 1))


def shares(choices):
    return [np.mean(np.array(choices) == arm) for arm in ARMS]


@pytest.mark.parametrize(("policy", "parameters"), [("LinTS", {"alpha": 3}), ("LinGreedy", {"epsilon": 0.3})])
def test_random_policies_have_mabwisers_values_and_play_the_best(policy, parameters):
    mab = fitted(ours, policy, **parameters)
    got, wanted = (
        table(m.predict_expectations(SAME_CONTEXT)) for m in (mab, fitted(theirs, policy, **parameters))
    )
    assert [*got.mean(0), *got.std(0)] == pytest.approx([*wanted.mean(0), *wanted.std(0)], abs=0.025)
    assert shares(mab.predict(SAME_CONTEXT)) == pytest.approx(
        shares(np.array(ARMS)[got.argmax(1)]), abs=0.025
    )
    if policy == "LinTS":  # in MABWiser the arms share one draw
        assert np.corrcoef(got.T) == pytest.approx(np.eye(3), abs=0.04)


@pytest.mark.parametrize(
    ("policy", "means"), [(LearningPolicy.Logistic(), [0.2, 0.7]), (LearningPolicy.Poisson(), [3, 8])]
)
def test_our_policies_expect_rewards_on_their_own_scale(policy, means):
    mab = MAB(["low", "high"], policy)
    mab.fit(["low", "high"] * 2000, means * 2000, np.random.default_rng(0).normal(size=(4000, 2)))
    assert mab.predict([[0, 0]]) == "high"
    assert list(mab.predict_expectations([[0, 0]]).values()) == pytest.approx(means, rel=0.1)


def test_an_unplayed_arms_bonus_shrinks_with_l2_lambda():
    mab = MAB(["a", "b"], LearningPolicy.LinUCB(l2_lambda=100))
    mab.fit(["a"], [1], [[1]])
    assert mab.predict_expectations([[1]])["b"] == pytest.approx(0.1)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize(
    ("decisions", "rewards", "contexts"),
    [
        (["news", "cookery"], [1, 1], np.ones((2, 4))),
        (["news", "film"], [1, np.nan], np.ones((2, 4))),
        (["news", "film"], [1, 1], [[1, 1, 1, 1], [1, np.nan, 1, 1]]),
        (["news", "film"], [1], np.ones((2, 4))),
        (["news"], [1], np.ones(4)),
        (["news"], [1], None),
    ],
)
def test_bad_rows_are_refused_and_change_nothing(method, decisions, rewards, contexts):
    mab = fitted(ours, "LinUCB")
    before = mab.predict_expectations(np.eye(4))
    with pytest.raises((ValueError, TypeError)):
        getattr(mab, method)(decisions, rewards, contexts)
    assert mab.predict_expectations(np.eye(4)) == before


@pytest.mark.parametrize(
    ("call", "error", "name"),
    [
        (lambda: MAB(ARMS, LearningPolicy.Softmax(tau=0)), ValueError, "tau"),
        (lambda: MAB(ARMS, LearningPolicy.ThompsonSampling()).fit(["news"], [2]), ValueError, "binarizer"),
        (lambda: MAB(ARMS, LearningPolicy.UCB1()).fit(["news"], [1], [[1]]), TypeError, "no contexts"),
        (lambda: NeighborhoodPolicy.KNearest(k=3), NotImplementedError, "KNearest"),
        (lambda: MAB(ARMS, LearningPolicy.LinUCB(), object()), NotImplementedError, "neighborhood_policy"),
        (lambda: fitted(ours, "LinUCB").warm_start({}, 0.5), NotImplementedError, "warm_start"),
        (lambda: fitted(ours, "LinUCB").add_arm("x", binarizer=bool), ValueError, "binarizer"),
        (lambda: MAB(ARMS, theirs.LearningPolicy.LinUCB()), TypeError, "learning_policy"),
        (lambda: MAB(ARMS, LearningPolicy.LinGreedy(epsilon=2)), ValueError, "epsilon"),
        (lambda: MAB(ARMS, LearningPolicy.LinUCB()).predict([[1]]), RuntimeError, "fit"),
        (lambda: fitted(ours, "LinUCB").add_arm("news"), ValueError, "news"),
        (lambda: fitted(ours, "LinUCB").remove_arm("cookery"), ValueError, "cookery"),
    ],
)
def test_refusals_name_their_cause(call, error, name):
    with pytest.raises(error, match=name):
        call()


def test_a_pickled_model_goes_on_alike():
    mab = fitted(ours, "LinTS")
    twin = pickle.loads(pickle.dumps(mab))
    assert twin.predict(np.ones((50, 4)) / 100) == mab.predict(np.ones((50, 4)) / 100)


WITHOUT_CONTEXTS = [
    ("EpsilonGreedy", {"epsilon": 0}),
    ("EpsilonGreedy", {"epsilon": 0.4}),
    ("UCB1", {"alpha": 1.25}),
    ("Softmax", {"tau": 0.5}),
    ("Popularity", {}),
    ("Random", {}),
    ("ThompsonSampling", {}),
    ("ThompsonSampling", {"binarizer": lambda arm, reward: reward > (0.5 if arm == "news" else 2)}),
]


@pytest.mark.parametrize(("policy", "parameters"), WITHOUT_CONTEXTS)
def test_a_policy_without_contexts_plays_mabwisers_own_run(policy, parameters):
    def run(library):
        rng, choices, expectations = np.random.default_rng(3), [], []
        most = 2 if (policy, parameters) == ("ThompsonSampling", {}) else 5
        mab = library.MAB(list(ARMS), getattr(library.LearningPolicy, policy)(**parameters), seed=11)
        mab.fit(rng.choice(ARMS[:2], 20), rng.integers(most, size=20))
        for t in range(40):
            if t == 10:
                mab.add_arm("games")
            if t == 20:
                mab.remove_arm("sport")
            if t == 30:
                mab.fit(mab.arms, np.arange(3) % most)
            choices += [mab.predict(), mab.predict([[0], [1]]), mab.cold_arms]
            expectations += mab.predict_expectations().values()
            mab.partial_fit([mab.arms[t % len(mab.arms)]], [int(rng.integers(most))])
        return choices, expectations

    (choices, expectations), (their_choices, their_expectations) = run(ours), run(theirs)
    assert choices == their_choices
    assert expectations == pytest.approx(their_expectations)


@pytest.mark.parametrize(
    ("policy", "parameters"), [("LinUCB", {"alpha": 1.5}), ("LinGreedy", {"epsilon": 0})]
)
def test_scaling_gives_mabwisers_expectations(policy, parameters):
    def run(library):
        decisions, rewards, contexts = history(90)
        contexts = contexts * [1, 1000, 0.01, 0] + [0, 2026, 5, 7]
        mab = library.MAB(list(ARMS), getattr(library.LearningPolicy, policy)(scale=True, **parameters))
        mab.fit(decisions[:40], rewards[:40], contexts[:40])
        for rows in slice(40, 41), slice(41, 80):
            mab.partial_fit(decisions[rows], rewards[rows], contexts[rows])
        return mab.predict(contexts[80:]), table(mab.predict_expectations(contexts[80:]))

    (choices, expectations), (their_choices, their_expectations) = run(ours), run(theirs)
    assert choices == their_choices
    np.testing.assert_allclose(expectations, their_expectations, rtol=1e-7)


@pytest.mark.parametrize("policy", [LearningPolicy.LinTS(), LearningPolicy.LinGreedy(0.5)])
def test_fitting_again_does_not_restart_the_draws(policy):
    mab, choices = MAB(["a", "b"], policy), []
    for _ in range(200):
        mab.fit(["a", "b"], [0.5, 0], [[1], [1]])
        choices.append(mab.predict([[1]]))
    assert 30 < choices.count("b") < 110  # chances of 0.4 and 0.25


@pytest.mark.parametrize("policy", ["LinUCB", "UCB1"])
def test_unusual_arms_and_rewards_are_taken_as_by_mabwiser(policy):
    def run(library):
        mab = library.MAB([], getattr(library.LearningPolicy, policy)())
        for arm in np.arange(2):
            mab.add_arm(arm)
        contexts = ([[1.0], [1.0]],) if mab.is_contextual else ()
        mab.fit(np.arange(2), pd.Series([0, 2.5], dtype=object), *contexts)
        arm = mab.predict(*[rows[:1] for rows in contexts])
        return arm, type(arm), hasattr(library, "LearningPolicyType")

    assert run(ours) == run(theirs)
