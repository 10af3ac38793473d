"""A batch gives what a loop would, on any number of threads."""

import copy

import numpy as np
import pytest

import glb_fast

COUNT = 150
OPTIONS = [{}, {"epsilon": 0.3}]


def assert_is_a_loop(bandit, threads, batch, requests):
    """`batch` has the keywords of the batch, and `requests` those of each call."""
    twin = copy.copy(bandit)
    chosen = bandit.select_many(**batch, threads=threads)
    assert list(chosen) == [twin.select(**request) for request in requests]
    chosen, chances = bandit.sample_many(**batch, threads=threads)
    assert list(zip(chosen, chances, strict=True)) == [twin.sample(**request) for request in requests]
    assert bandit.to_bytes() == twin.to_bytes()


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("options", [*OPTIONS, {"explore": "thompson"}], ids=str)
def test_contexts_over_one_catalogue(options, threads, rng):
    arms, contexts = rng.normal(size=(600, 4)), rng.normal(size=(COUNT, 4))
    bandit = glb_fast.GLBOMD(4, seed=0, **options)
    bandit.update_many(arms, arms[:, 0] > 0)
    shared = {"arms": bandit.prepare(arms), "values": rng.random(600)}
    rows = [rng.permutation(600)[: rng.integers(1, 600)] for _ in contexts]
    requests = [shared | {"context": x, "rows": some} for x, some in zip(contexts, rows, strict=True)]
    assert_is_a_loop(bandit, threads, shared | {"contexts": contexts, "rows": rows}, requests)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("payoffs", [None, [0, 1, 3]])
def test_arms_of_its_own_for_each_request(payoffs, threads, rng):
    bandit = glb_fast.MultinomialBandit(4, payoffs, seed=0) if payoffs else glb_fast.GLBOMD(4, seed=0)
    offers = rng.normal(size=(COUNT, 9, 4))
    bandit.update_many(offers[:, 0], (offers[:, 0, 0] > 0).astype(int))
    masks = rng.permuted(np.tile(np.arange(9) < 5, (COUNT, 1)), axis=1)
    requests = [{"arms": arms, "mask": mask} for arms, mask in zip(offers, masks, strict=True)]
    assert_is_a_loop(bandit, threads, {"arms": offers, "mask": masks}, requests)
    ragged = [arms[: 1 + number % 9] for number, arms in enumerate(offers)]
    assert_is_a_loop(bandit, threads, {"arms": ragged}, [{"arms": arms} for arms in ragged])


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("options", [*OPTIONS, {"landmarks": 8}], ids=str)
def test_named_arms(options, threads, rng):
    bandit = glb_fast.ContextualBandit(4, ["a", 7, "c"], seed=0, **options)
    contexts, costs = rng.normal(size=(COUNT, 4)), rng.random(3) / 5
    bandit.update_many(contexts, ["a", 7, "c"] * 50, contexts[:, 0] > 0)
    requests = [{"context": x, "costs": costs} for x in contexts]
    assert_is_a_loop(bandit, threads, {"contexts": contexts, "costs": costs}, requests)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("form", ["shared", "prepared", "each"])
def test_records(form, options, threads, rng):
    bandit = glb_fast.RecordBandit(seed=0, **options)
    contexts = [{"country": f"c{n % 5}", "age": rng.normal()} for n in range(COUNT - 1)] + [None]
    actions = [{"id": f"item{n}", "price": rng.random()} for n in range(COUNT)]
    bandit.update_many(contexts, actions, rng.integers(2, size=COUNT))
    offers = [actions[number:] if form == "each" else actions for number in range(COUNT)]
    offered = {"shared": actions, "prepared": bandit.prepare(actions), "each": offers}[form]
    requests = [{"context": x, "actions": some} for x, some in zip(contexts, offers, strict=True)]
    assert_is_a_loop(bandit, threads, {"contexts": contexts, "actions": offered}, requests)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_refused_batch_names_the_first_bad_request_and_changes_nothing(threads, rng):
    bandit = glb_fast.GLBOMD(4, seed=0)
    offers = rng.normal(size=(COUNT, 9, 4))
    offers[[120, 140], 2] = np.nan
    before = bandit.to_bytes()
    with pytest.raises(ValueError, match=r"finite.* in request 120"):
        bandit.select_many(offers, threads=threads)
    assert bandit.to_bytes() == before


def test_the_arguments_of_a_batch_must_agree(rng):
    bandit, arms = glb_fast.GLBOMD(4), rng.normal(size=(9, 4))
    assert bandit.select_many(arms, contexts=[]).tolist() == []
    assert bandit.select_many(arms, rows=[None, range(4, 5), [2]]).tolist()[1:] == [4, 2]
    with pytest.raises(ValueError, match="a batch needs contexts"):
        bandit.select_many(arms)
    with pytest.raises(ValueError, match="mask must have 9 entries, one for each request, got 2"):
        bandit.select_many(arms, contexts=arms, mask=np.ones((2, 9), bool))
    with pytest.raises(ValueError, match="threads"):
        bandit.select_many(arms, contexts=arms, threads=0)
