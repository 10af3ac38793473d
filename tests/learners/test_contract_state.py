"""The contract on state: snapshots, copies, seeds and processes."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

import drivers
import numpy as np
import psutil
import pytest

import glb_fast


@pytest.fixture(params=[*drivers.ALL, drivers.CURVED, drivers.RECORDS], ids=drivers.name_of)
def driver(request):
    return request.param


POLICIES = [
    {},
    {"explore": "thompson"},
    {"half_life": 40},
    {"epsilon": 0.3},
    {"tuning": "theorem", "norm_bound": 0.5, "regularization": 1},
    {"tuning": "certified", "norm_bound": 3},
    {"family": "gaussian"},
    {"family": "poisson"},
]


@pytest.fixture(scope="module")
def other_process():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield pool


def resume(driver, path):
    learner = glb_fast.load(path)
    return driver.play(learner, 500, seed=1), learner


def policies_of(driver):
    for options in POLICIES:
        with suppress(ValueError, TypeError):  # not every learner offers every policy
            yield driver.make(**options)


def at_random(driver):
    return {"epsilon": 0.9} if driver is drivers.RECORDS else {"explore": "thompson"}


def test_a_snapshot_resumes_exactly_in_a_new_process(driver, other_process, tmp_path):
    learners = list(policies_of(driver))
    assert len(learners) >= 4
    for learner in learners:
        learner.metadata = "café"
        driver.play(learner, 500)
        learner.save(tmp_path / "model")
        choices, resumed = other_process.submit(resume, driver, tmp_path / "model").result()
        assert choices == driver.play(learner, 500, seed=1)
        assert type(resumed) is type(learner)
        assert resumed.to_bytes() == learner.to_bytes()
        assert (resumed.rounds, resumed.metadata, resumed.options) == (1000, "café", learner.options)


@pytest.mark.parametrize("rounds", [0, 30])
@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda learner: pickle.loads(pickle.dumps(learner))]
)
def test_a_copy_is_exact_and_independent(driver, clone, rounds):
    learner = driver.make()
    driver.play(learner, rounds)
    before, twin = learner.to_bytes(), clone(learner)
    choices = driver.play(twin, 20)
    assert learner.to_bytes() == before
    assert driver.play(learner, 20) == choices


def test_seeds_decide_the_choices_and_reading_uses_no_randomness(driver):
    def choices(learner, meddle=False):
        for _ in range(60):
            if meddle:
                np.random.seed(1)  # noqa: NPY002
                driver.scores(learner, np.eye(3))
                learner.rank(*driver.request(np.eye(3)), 2)
                if hasattr(learner, "probabilities"):
                    learner.probabilities(*driver.request(np.eye(3)))
            yield driver.select(learner, np.eye(3))

    def new(seed):
        return driver.make(seed=seed, **at_random(driver))

    assert list(choices(new(0))) == list(choices(new(0), meddle=True))
    assert list(choices(new(None))) != list(choices(new(None)))
    reseeded = new(0)
    reseeded.reseed(5)
    assert list(choices(reseeded)) == list(choices(new(5))) != list(choices(new(0)))


def test_memory_is_flat(driver):
    learner, arms, bad = driver.trained(), np.eye(3), np.full(3, np.inf)

    def resident_after_work():
        for _ in range(20_000):
            learner.select(*driver.request(arms))
            driver.update(learner, arms[0], 1)
        for _ in range(3000):
            glb_fast.from_bytes(learner.to_bytes())
            with suppress(ValueError):
                driver.update(learner, bad, 1)
        return psutil.Process().memory_info().rss

    warm = resident_after_work()
    assert resident_after_work() - warm < 300_000  # one leaked object a round would be 640,000


def choose_in_child(driver, learner, seed, results):
    if seed is not None:
        learner.reseed(seed)
    results.put(driver.play(learner, 30))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers_share_a_stream_until_reseeded(driver):
    learner, context = driver.trained(**at_random(driver)), multiprocessing.get_context("fork")
    results, choices = context.Queue(), []
    for seed in None, None, 1:
        child = context.Process(target=choose_in_child, args=(driver, learner, seed, results))
        child.start()
        choices.append(results.get(timeout=60))
        child.join()
    assert choices[0] == choices[1] != choices[2]
