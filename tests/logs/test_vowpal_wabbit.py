"""Slates, allowed actions and weights, as Vowpal Wabbit's own parsers read them."""

import json

import numpy as np
import pytest
import vowpalwabbit
from vowpalwabbit import LabelType

from glb_fast import logs, offline

ACTIONS = [{"a": 1}, {"b": 1}, {"c": 1}]
CCB = [
    "ccb shared |v s",
    *(f"ccb action |n {name}" for name in "abc"),
    "ccb slot 2:-1:0.5,0:0.5 0,2 |",
    "ccb slot 1:0:0.5 |",
]
CCB_JSON = {
    "c": {"_multi": ACTIONS, "_slots": [{"_inc": [0, 2]}, {}]},
    "_outcomes": [
        {"_label_cost": -1, "_a": 2, "_p": 0.5},
        {"_label_cost": 0, "_a": [1, 0], "_p": [0.5, 0.5]},
    ],
}
SLATES = [
    "slates shared -0.5 |v s",
    *(f"slates action {n % 2} |n a{n}" for n in range(4)),
    "slates slot 1:0.75,0:0.25 |",
    "slates slot 0:0.5 |",
]
SLATES_JSON = {
    "_label_cost": -0.5,
    "_outcomes": [{"_a": [1, 0], "_p": [0.75, 0.25]}, {"_a": 0, "_p": 0.5}],
    "c": {"_multi": [{"_slot_id": n % 2, "n": n} for n in range(4)], "_slots": [{}, {}]},
}


@pytest.fixture
def both(tmp_path):
    """Our log of one example, under a name that says nothing, and its labels by Vowpal Wabbit."""

    def both(options, example):
        text = (
            "\n".join(example)
            if isinstance(example, list)
            else json.dumps(example)
            if isinstance(example, dict)
            else example
        )
        (tmp_path / "log.txt").write_text(text + "\n")
        (log,) = logs.read(tmp_path / "log.txt")
        parsed = workspaces.setdefault(options, vowpalwabbit.Workspace(f"{options} --quiet")).parse(text)
        return log, [each.get_label() for each in (parsed if isinstance(parsed, list) else [parsed])]

    workspaces = {}
    return both


@pytest.mark.parametrize(("options", "example"), [("", CCB), ("--dsjson", CCB_JSON)])
def test_ccb(both, options, example):
    log, labels = both(f"--ccb_explore_adf {options}", example)
    slots = [label for label in labels if label.outcome]
    assert log.slots.tolist() == [0, 1]
    assert log.arms == [slot.outcome.action_probs[0].action for slot in slots]
    assert log.propensities.tolist() == [slot.outcome.action_probs[0].score for slot in slots]
    assert log.rewards.tolist() == [-slot.outcome.cost for slot in slots]
    allowed = [slot.explicit_included_actions or range(3) for slot in slots]
    assert log.excluded == [sorted(set(range(3)) - set(rows)) for rows in allowed]


@pytest.mark.parametrize(("options", "example"), [("", SLATES), ("--dsjson", SLATES_JSON)])
def test_slates(both, options, example):
    log, (shared, *labels) = both(f"--slates {options}", example)
    rows = [[row for row in range(4) if labels[row].slot_id == slot] for slot in range(2)]
    plays = [label.probabilities[0] for label in labels[4:]]
    assert log.arms == [some[play.action] for some, play in zip(rows, plays, strict=True)]
    assert log.propensities.tolist() == [play.score for play in plays]
    assert log.rewards.tolist() == [-shared.cost] * 2
    assert log.excluded == rows[::-1]
    assert log.has_page_rewards


@pytest.mark.parametrize(
    ("options", "example"),
    [
        (
            "--json",
            {
                "_labelIndex": 1,
                "_label_Action": 2,
                "_label_Cost": -1,
                "_label_Probability": 0.5,
                "_multi": ACTIONS,
            },
        ),
        ("--json", {"c": {"x": 1}, "_multi": [{"a": 1}, {"b": 1, "_label": "0:-1:0.5"}]}),
        (
            "--dsjson",
            {
                "_labelIndex": 2,
                "_label_Action": 3,
                "_label_cost": -1,
                "_label_probability": 0.25,
                "pdrop": 0.75,
                "a": [3, 1, 2],
                "p": [0.25, 0.5, 0.25],
                "c": {"x": 1, "_multi": ACTIONS},
            },
        ),
    ],
)
def test_json_with_actions(both, options, example):
    log, labels = both(f"--cb_explore_adf {options}", example)
    labels = labels[-len(log.actions[0]) :]  # without the shared one
    ((row, label),) = [(row, label) for row, label in enumerate(labels) if label.costs]
    assert (log.arms, log.rewards[0], log.propensities[0]) == (
        [row],
        -label.costs[0].cost,
        label.costs[0].probability,
    )
    assert (1 if log.weights is None else log.weights[0]) == label.weight


def test_json_without_actions(both):
    log, (label,) = both(
        "--cb 3 --json", {"_label": {"Action": 2, "Cost": -1, "Probability": 0.5}, "u": {"x": 1}}
    )
    assert (log.arms, log.rewards[0], log.contexts) == (
        [label.costs[0].action],
        -label.costs[0].cost,
        [{"u": {"x": 1}}],
    )


def test_the_actions_that_a_cb_line_allows(tmp_path):
    lines = ["1:-1:0.5 3 | a", "2:0:0.33 | a", "2 3:0 | a"]
    (tmp_path / "log.dat").write_text("\n".join(lines))
    (log,) = logs.read(tmp_path / "log.dat")
    workspace = vowpalwabbit.Workspace("--cb 3 --quiet")
    for line, excluded in zip(lines, log.excluded, strict=True):
        listed = {cost.action for cost in workspace.parse(line).get_label(LabelType.CONTEXTUAL_BANDIT).costs}
        assert {log.labels[row] for row in excluded} == ({1, 2, 3} - listed if len(listed) > 1 else set())


def test_features_that_are_one_to_it_are_one_to_us(tmp_path):
    pairs = [("|u:0.2 vip", "|u vip:0.2"), ("|u vip", "|u vip:1")]
    (tmp_path / "log.vw").write_text("".join(f"1:0:1 {text}\n" for pair in pairs for text in pair))
    (log,) = logs.read(tmp_path / "log.vw")
    workspace = vowpalwabbit.Workspace("--cb 2 --quiet")
    for place, pair in enumerate(pairs):
        first, second = (list(workspace.parse(text).iter_features()) for text in pair)
        assert first == second
        assert log.contexts[2 * place] == log.contexts[2 * place + 1]


def test_a_page_is_weighed_by_all_its_slots():
    """Each slot's second action adds 0.3. The policy plays those, and so earns 0.7."""
    rng = np.random.default_rng(0)
    picks = rng.integers(2, size=(4000, 2))
    rewards = np.repeat(rng.random(4000) < 0.1 + 0.3 * picks.sum(axis=1), 2)
    page = {"slots": [0, 1] * 4000, "excluded": [[2, 3], [0, 1]] * 4000, "actions": [range(4)] * 8000}
    log = offline.Log(
        [None] * 8000,
        (picks + np.array([0, 2])).ravel(),
        rewards,
        [0.5] * 8000,
        has_page_rewards=True,
        **page,
    )
    estimates = offline.evaluate(
        lambda *_: [0, 0.5, 0, 0.5], log, reward_model=lambda *_: [0.2] * 4
    ).estimates
    for method in "ips", "snips", "doubly_robust", "by_slot":
        assert estimates[method].low < 0.7 < estimates[method].high < estimates[method].low + 0.12
