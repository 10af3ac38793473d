"""The default tuning on raw traffic: the small variants of bench/traffic.py."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import glb_fast

QUICK = runpy.run_path(str(Path(__file__).parents[2] / "bench" / "traffic.py"))["QUICK"]

# docs/tunings.md lists these under "Where we lose".
KNOWN_LOSSES = {
    "wild_feature(poisson, 999999999, (4, 500), 4000)": "the wild row inflates the estimate of the noise",
    "pricing(log price, 100, 0.08, 10000)": "a log price in cents settles on a wrong price",
    "embeddings(contextual logistic, 32, 12, 6, 5000, 2)": "a unit prior suits short embeddings better",
    "change(multinomial, 1000, 10, 5)": "the arm that became the best is seldom tried again",
    "rare_merge(poisson, 0.002, 20, 5)": "many shards of two events overestimate the rate",
}


@pytest.mark.parametrize("variant", QUICK, ids=str)
def test_the_figures_are_within_bounds(variant, request):
    if reason := KNOWN_LOSSES.get(str(variant)):
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True))
    figures = variant.play(seed=0)
    assert figures
    assert not [str(figure) for figure in figures if not figure.holds]


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_second_wild_reward_is_believed(family, rng):
    bandit, rows = glb_fast.GLBOMD(1, family), np.ones((1000, 1))
    bandit.update_many(rows, rng.poisson(10, 1000))
    before = bandit.predict([[1]])[0]
    bandit.update([1], 1e5)
    assert bandit.predict([[1]])[0] == pytest.approx(before, rel=0.01)
    bandit.update([1], 1e5)
    assert bandit.predict([[1]])[0] == pytest.approx(before + 1e5 / 1001, rel=0.2)
