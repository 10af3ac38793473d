"""A large catalogue is searched, and must give the winners of `scores` on a plain copy of its arms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from test_pruning import OPTIONS, SHAPES

import glb_fast

LINKS = {"logistic": expit, "poisson": lambda logits: np.exp(np.minimum(logits, 200)), "gaussian": np.array}


def top(standings, allowed, count):
    order = np.argsort(-standings, kind="stable")
    return order[allowed[order]][:count].tolist()


def restrict(rng, count):
    """The options of a call, and the rows that they allow."""
    options = {}
    allowed = np.ones(count, bool)
    if rng.random() < 0.4:
        options["mask"] = rng.random(count) < rng.choice([0.02, 0.5])
        allowed &= options["mask"]
    if rng.random() < 0.3:
        options["rows"] = rng.permutation(count)[: rng.choice([40, count - 20])]
        allowed &= np.isin(np.arange(count), options["rows"])
    return options, allowed


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=12)
@given(
    seed=st.integers(0, 2**32),
    dim=st.integers(1, 40),
    radius=st.sampled_from([None, None, 0, 0.1, 50]),
    options=st.sampled_from(OPTIONS),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_rank_is_exact_while_the_catalogue_changes(shape, seed, dim, radius, options, dtype):
    rng = np.random.default_rng(seed)
    bandit = glb_fast.GLBOMD(dim, radius=radius, seed=0, **options)
    arms = SHAPES[shape](rng, 1500, dim).astype(dtype)
    spare = list(arms[1100:])
    arms = arms[:1100].copy()
    catalogue = bandit.prepare(arms)
    present = np.ones(len(arms), bool)
    for _ in range(60):
        asked, allowed = restrict(rng, len(arms))
        context = rng.normal(size=dim) * (rng.random(dim) < 0.9) if rng.random() < 0.2 else None
        seen = arms if context is None else arms * context
        count = rng.choice([1, 9, 70])
        expected = top(bandit.scores(seen), allowed & present, count)
        if not expected:
            continue
        assert bandit.rank(catalogue, count, context=context, **asked).tolist() == expected
        row = expected[0]
        bandit.update(catalogue[row], rng.integers(2), context=context)
        match rng.integers(8):
            case 0:
                catalogue.remove(row)
                present[row] = False
            case 1:
                other = rng.integers(len(arms))
                arms[other] = 1.5 * arms[row]
                catalogue.replace(other, arms[other])
                present[other] = True
            case 2:
                added = [spare.pop() for _ in range(5)]
                catalogue.append(added)
                arms = np.vstack([arms, added])
                present = np.append(present, [True] * 5)


@pytest.mark.parametrize("options", [{}, {"half_life": 100}, {"family": "gaussian"}], ids=str)
def test_a_long_run_is_exact_through_a_surprise(options, rng):
    """Two catalogues take turns, one with sentinels, and the rewards turn round half-way."""
    shelves = rng.normal(size=(2, 1500, 6))
    shelves[0, rng.random(1500) < 0.1, 2] = -999
    bandit = glb_fast.GLBOMD(6, seed=0, **options)
    catalogues = [bandit.prepare(arms) for arms in shelves]
    for number in range(3000):
        arms, catalogue = shelves[number % 2], catalogues[number % 2]
        assert bandit.rank(catalogue, 3).tolist() == top(bandit.scores(arms), np.ones(1500, bool), 3)
        row = bandit.select(catalogue) if number % 5 else rng.integers(1500)
        bandit.update(arms[row], arms[row, 0] * (1 if number < 1500 else -1) > 2 + rng.logistic())
    assert bandit.changes > 0 or "half_life" in options


@pytest.mark.parametrize("family", LINKS)
@pytest.mark.parametrize("stakes", ["values", "costs", "both", "with zeros"])
def test_bids_are_exact(family, stakes, rng):
    arms = rng.normal(size=(2000, 8)) / 4
    bandit = glb_fast.GLBOMD(8, family, seed=0)
    catalogue = bandit.prepare(arms)
    for _ in range(300):
        values = rng.lognormal(0, 0.2, 2000) * (rng.random(2000) < (0.9 if stakes == "with zeros" else 1))
        asked = {"values": None if stakes == "costs" else values}
        asked["costs"] = None if stakes == "values" else rng.uniform(-0.1, 0.3, 2000)
        worths = LINKS[family](bandit.scores(arms)) * (1 if stakes == "costs" else values)
        worths -= 0 if stakes == "values" else asked["costs"]
        rows = bandit.rank(catalogue, 5, **asked)
        np.testing.assert_allclose(worths[rows], np.sort(worths)[:-6:-1], rtol=1e-12)
        bandit.update(arms[rows[0]], arms[rows[0], 0] > rng.logistic())


@pytest.mark.parametrize(
    "options", [{}, {"epsilon": 0.1}, {"family": "gaussian"}, {"explore": "thompson"}], ids=str
)
def test_random_decisions_are_those_on_the_plain_arms(options, rng):
    arms = rng.normal(size=(900, 5))
    arms[450:] = arms[:450]
    bandit, twin = (glb_fast.GLBOMD(5, seed=0, **options) for _ in range(2))
    catalogue = bandit.prepare(arms)
    for number in range(12 if "explore" in options else 300):
        asked = {"values": rng.normal(1, 1, 900)} if number % 3 == 0 else {}
        np.testing.assert_allclose(
            bandit.probabilities(catalogue, **asked), twin.probabilities(arms, **asked)
        )
        slate, chances = bandit.sample_slate(catalogue, 4, **asked)
        expected, expected_chances = twin.sample_slate(arms, 4, **asked)
        assert slate.tolist() == expected.tolist()
        np.testing.assert_allclose(chances, expected_chances)
        row = bandit.select(catalogue, **asked)
        assert row == twin.select(arms, **asked)
        for learner in bandit, twin:
            learner.update_many(arms[[row, number]], arms[[row, number], 0] > 0)
