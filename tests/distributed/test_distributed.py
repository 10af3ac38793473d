"""Sharded fitting and sweeps, on a local Ray that speaks to loopback alone."""

import json
import multiprocessing
import os
import re
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss
from typer.testing import CliRunner

import glb_fast
from glb_fast.cli.app import app
from glb_fast.serving import Loop


def start_ray(home):
    # With no cluster file, Ray asks the cloud providers' metadata addresses where it is running, even
    # when usage reporting is off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    os.environ.update(
        HOME=str(home),
        RAY_USAGE_STATS_ENABLED="0",
        # On any system: take loopback as the node's address, without probing towards a public DNS server.
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    )
    import ray

    assert not ray._private.ray_constants.ENABLE_RAY_CLUSTER, "Ray was imported before its settings"
    ray.init(
        address="local",
        _node_ip_address="127.0.0.1",
        include_dashboard=False,
        num_cpus=2,
        num_gpus=0,
        resources={"TPU": 0},  # a detected TPU would be looked up at a metadata address
        object_store_memory=100_000_000,
    )


def stop_ray():
    import ray

    ray.shutdown()


@pytest.fixture(scope="module")
def on_ray(tmp_path_factory):
    """Calls a function in Ray's driver. That is a new process, since Ray reads its settings on import."""
    spawn, home = multiprocessing.get_context("spawn"), tmp_path_factory.mktemp("home")
    with ProcessPoolExecutor(1, spawn, initializer=start_ray, initargs=[home]) as driver:
        yield lambda function, *arguments: driver.submit(function, *arguments).result()
        driver.submit(stop_ray).result()


def fit_in_quarters(learner, *columns):
    from glb_fast.distributed import fit_shards

    return fit_shards(learner, zip(*(np.array_split(column, 4) for column in columns), strict=True))


def test_gaussian_shards_equal_ridge_regression_and_count_the_start_once(on_ray):
    rng = np.random.default_rng(0)
    x, rewards = rng.normal(size=(2100, 8)), rng.normal(size=2100)
    start = glb_fast.GLBOMD(8, "gaussian", regularization=2.0, dispersion=1.0)
    start.update_many(x[:100], rewards[:100])
    merged = on_ray(fit_in_quarters, start, x[100:], rewards[100:])
    precision = 2 * np.eye(8) + x.T @ x
    np.testing.assert_allclose(merged.precision, precision, rtol=1e-8)
    np.testing.assert_allclose(merged.theta, np.linalg.solve(precision, x.T @ rewards), rtol=1e-8)
    assert merged.rounds == 2100


def test_contextual_gaussian_shards_equal_sequential_training(on_ray):
    rng = np.random.default_rng(1)
    log = rng.normal(size=(2000, 5)), rng.integers(3, size=2000), rng.normal(size=2000)
    bandit = glb_fast.ContextualBandit(5, 3, "gaussian", regularization=1.0, dispersion=1.0)
    merged = on_ray(fit_in_quarters, bandit, *log)
    bandit.update_many(*log)
    np.testing.assert_allclose(merged.theta, bandit.theta, rtol=1e-8)


@pytest.mark.parametrize("contextual", [False, True])
def test_logistic_shards_on_adult_come_within_one_percent(on_ray, data_dir, contextual):
    table = pd.read_csv(data_dir / "adult.csv.gz")
    rich = (table.pop("label") == ">50K").to_numpy(float)
    x, n = pd.get_dummies(table).to_numpy(float), 40_000
    if contextual:
        learner, log = glb_fast.ContextualBandit(x.shape[1], 1), (x[:n], np.zeros(n, int), rich[:n])
    else:
        x = np.column_stack([x, np.ones(len(x))])
        learner, log = glb_fast.GLBOMD(x.shape[1]), (x[:n], rich[:n])
    merged = on_ray(fit_in_quarters, learner, *log)
    learner.update_many(*log)
    merged_loss, sequential_loss = (
        log_loss(rich[n:], [model.predict(row)[0] for row in x[n:]] if contextual else model.predict(x[n:]))
        for model in (merged, learner)
    )
    print(f"held-out log loss: merged {merged_loss:.4f}, sequential {sequential_loss:.4f}")
    assert merged_loss < 1.01 * sequential_loss < 0.34


def test_record_shards_come_within_two_percent(on_ray, data_dir):
    table = pd.read_csv(data_dir / "flights.csv.gz").sample(frac=1, random_state=0)
    on_time, days = table.pop("on_time").to_numpy(), table.pop("scheduled").str[:10]
    contexts, actions = np.array([{"day": day} for day in days]), np.array(table.to_dict("records"))
    bandit, log = glb_fast.RecordBandit(), (contexts[:-10_000], actions[:-10_000], on_time[:-10_000])
    merged = on_ray(fit_in_quarters, bandit, *log)
    bandit.update_many(*log)
    merged_loss, sequential_loss = (
        log_loss(on_time[-10_000:], [model.predict(contexts[n], [actions[n]])[0] for n in range(-10_000, 0)])
        for model in (merged, bandit)
    )
    assert merged_loss < 1.02 * sequential_loss < log_loss(on_time, np.full(len(on_time), on_time.mean()))


def test_a_learner_without_its_landmarks_is_refused_before_any_work(on_ray):
    with pytest.raises(ValueError, match="choose its landmarks first"):
        on_ray(fit_in_quarters, glb_fast.ContextualBandit(2, 2, landmarks=8), np.ones((4, 2)))


def error_of_a_bad_shard():
    try:
        fit_in_quarters(glb_fast.GLBOMD(2), np.ones((4, 2)), np.array([0, 1, 7, 0]))
    except ValueError as error:
        return str(error).splitlines()[-1]


def test_a_shards_error_reaches_the_caller(on_ray):
    assert re.search(r"reward.*got 7", on_ray(error_of_a_bad_shard))


def run_example(page, folder):
    text, namespace = (Path(__file__).parents[2] / "docs" / page).read_text("utf-8"), {"__name__": "example"}
    with chdir(folder):
        exec(re.search(r"```py\n(.*?)```", text, re.DOTALL)[1], namespace)
    return namespace["bandit"]


def test_the_manuals_example_pools_journals(on_ray, tmp_path):
    for name in "east", "west":
        with Loop(tmp_path / f"{name}.db", window=0, default_reward=name == "east") as loop:
            for _ in range(50):
                loop.decide(None, [name])
            loop.settle()
    bandit = on_ray(run_example, "serving.md", tmp_path)
    assert bandit.rounds == 100
    assert bandit.predict(None, ["east", "west"]).round().tolist() == [1, 0]


def test_the_manuals_example_reads_its_shards_on_the_workers(on_ray, tmp_path):
    bandit = on_ray(run_example, "scaling.md", tmp_path)
    assert bandit.rounds == 40_000
    assert [bandit.predict([x, 0]).argmax() for x in (-2, 2)] == [0, 1]


def compared_regrets(*options):
    arguments = [
        "compare",
        "--rounds",
        "100",
        "--trials",
        "4",
        "--json",
        *options,
        "omd-practical",
        "omd-paper",
    ]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    return [row["regret"] for row in json.loads(result.stdout)["results"]]


def test_a_sweep_on_ray_gives_the_results_of_one_process(on_ray):
    assert on_ray(compared_regrets, "--backend", "ray", "--jobs", "2") == compared_regrets("--jobs", "1")
