import csv
import io
import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import glb_fast
from glb_fast.cli import main
from glb_fast.cli._console import warn

BEST = {"phone": "=banner", "tablet": "email", "desktop": "popup"}


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Runs a command line in a scratch folder, and gives its output. A failure raises SystemExit(message)."""
    monkeypatch.chdir(tmp_path)

    def command(line):
        warn.cache_clear()
        monkeypatch.setattr(sys, "argv", ["glb-fast", *shlex.split(line)])
        try:
            main()
        except SystemExit as end:
            if end.code:
                raise
        return capsys.readouterr()

    return command


def write_log(name, seed, rows=3000):
    """Uniform play. A device's best arm is clicked 60% of the time, and the others 20%."""
    rng = np.random.default_rng(seed)
    log = pd.DataFrame({"device": rng.choice(list(BEST), rows), "age": rng.integers(18, 80, rows)})
    log["arm"] = rng.choice(list(BEST.values()), rows)
    log["reward"] = rng.random(rows) < np.where(log.device.map(BEST) == log.arm, 0.6, 0.2)
    log["propensity"] = 1 / 3
    log.to_csv(name, index=False)
    return log


@pytest.fixture
def log(command):
    log = write_log("log.csv", seed=0)
    command("fit log.csv -o model.glb --epsilon 0.3")
    return log


def test_run_earns_what_the_same_loop_earns_in_python(command):
    x = np.random.default_rng(0).normal(size=(2500, 2))
    classes = np.where(x[:, 0] > 0.5, "$a", "b$")
    pd.DataFrame({"u": x[:, 0], "v": x[:, 1], "Class": classes}).to_csv("t.csv", index=False)
    bandit, hits = glb_fast.ContextualBandit(2, ["$a", "b$"], seed=5), 0
    for context, answer in zip(x[:2200], classes, strict=False):
        arm = bandit.select(context)
        bandit.update(context, arm, float(arm == answer))
        hits += arm == answer

    result = json.loads(command("run t.csv --label class --rows 2200 --seed 5 --json --plot p.png").out)
    assert (result["rounds"], result["mean_reward"]) == (2200, hits / 2200)
    assert result["best_single_arm"] == np.mean(classes[:2200] == "b$")
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_landmarks_reach_the_learners_of_run_and_fit(command, log):
    x = np.random.default_rng(0).normal(size=1500)
    pd.DataFrame({"x": x, "label": np.where(abs(x) < 0.67, "in", "out")}).to_csv("t.csv", index=False)
    assert json.loads(command("run t.csv --label label --landmarks 16 --json").out)["mean_reward"] > 0.9
    log.to_csv("again.csv", index=False)
    command("fit again.csv -o curved.glb --landmarks 16")
    command("fit again.csv -o curved.glb --resume curved.glb")
    facts = json.loads(command("inspect curved.glb --json").out)
    assert (facts["landmarks"], sum(facts["counts"])) == (16, 2 * len(log))


def test_run_warns_of_a_table_sorted_by_class(command):
    Path("t.csv").write_text("x,label\n" + "1,a\n" * 20 + "2,b\n" * 20)
    assert "sorted by class" in command("run t.csv --label label").err


def test_run_on_covertype(command, data_dir):
    result = json.loads(command(f"run '{data_dir}/covertype.csv.gz' --label label --json").out)
    assert result["rounds"] == 92_962
    assert result["mean_reward"] >= 0.69


def test_fit_saves_what_update_many_learns(log):
    contexts = np.column_stack([log.age, pd.get_dummies(log.device)]).astype(float)
    direct = glb_fast.ContextualBandit(4, sorted(BEST.values()))
    direct.update_many(contexts, list(log.arm), log.reward.to_numpy(float))
    np.testing.assert_allclose(glb_fast.load("model.glb").theta, direct.theta, rtol=1e-9)


def test_a_resumed_fit_equals_one_fit_and_takes_on_new_arms(command, log):
    log[:1000].to_csv("first.csv", index=False)
    log[1000:].to_csv("rest.csv", index=False)
    command("fit first.csv -o parts.glb")
    command("fit rest.csv --resume parts.glb -o parts.glb")
    np.testing.assert_allclose(glb_fast.load("parts.glb").theta, glb_fast.load("model.glb").theta, rtol=1e-9)
    log[:5].assign(arm="video").to_csv("new.csv", index=False)
    command("fit new.csv --resume parts.glb -o parts.glb")
    assert glb_fast.load("parts.glb").arms[-1] == "video"


def test_decide_logs_true_propensities(command, log):
    lines = command("decide model.glb log.csv --keep device --json --seed 0").out.splitlines()
    decisions = pd.DataFrame(map(json.loads, lines))
    assert list(decisions.device) == list(log.device)
    best = decisions.device.map(BEST) == decisions.arm
    np.testing.assert_allclose(decisions.propensity, np.where(best, 0.8, 0.1), atol=1e-3)
    assert best.mean() == pytest.approx(0.8, abs=0.025)


def test_decide_draws_afresh_unless_seeded_and_writes_no_formulas(command, log):
    line = "decide model.glb log.csv --rows 200"
    assert command(line).out != command(line).out
    output = command(line + " --seed 1").out
    assert output == command(line + " --seed 1").out
    assert {row["arm"] for row in csv.DictReader(io.StringIO(output))} == {"'=banner", "email", "popup"}


def test_decide_prints_nothing_if_a_row_is_bad(command, log, capsys):
    Path("new.csv").write_text("device,age\n" + "phone,30\n" * 3000 + "phone,old\n")
    with pytest.raises(SystemExit, match="row 3,001, column 'age'"):
        command("decide model.glb new.csv")
    assert capsys.readouterr().out == ""


def test_evaluate_finds_a_policys_value_and_a_fresh_learners(command, log):
    write_log("later.csv", seed=1)
    output = command("evaluate later.csv --policy model.glb --json")
    estimates = json.loads(output.out)["estimates"]
    for name in ("ips", "snips", "doubly_robust"):
        assert estimates[name]["low"] < 0.8 * 0.6 + 0.2 * 0.2 < estimates[name]["high"]
    assert estimates["logged"]["low"] < 1 / 3 < estimates["logged"]["high"]
    assert output.err == ""
    assert 0.45 < json.loads(command("evaluate later.csv --json").out)["estimates"]["replay"]["value"] < 0.63


def test_the_open_bandit_logs_run_as_they_are_with_a_warning(command, data_dir):
    columns = "--arm item_id --reward click --propensity propensity_score"
    assert "very little" in command(f"fit '{data_dir}/obd_bts_all.csv.gz' {columns} -o obd.glb").err
    for policy in ("--policy obd.glb", ""):
        output = command(f"evaluate '{data_dir}/obd_random_all.csv.gz' {columns} {policy} --rows 1000")
        assert "1,000 rounds" in output.out
        assert "can tell very little" in output.err


def test_inspect(command, log):
    facts = json.loads(command("inspect model.glb --json").out)
    assert (facts["class"], facts["rounds"], facts["options"]["epsilon"]) == ("ContextualBandit", 3000, 0.3)
    assert (facts["number_columns"], facts["text_columns"]) == (["age"], {"device": 3})
    glb_fast.MultinomialBandit(2, [0, 1, 5]).save("outcomes.glb")
    assert json.loads(command("inspect outcomes.glb --json").out)["payoffs"] == [0, 1, 5]
    plain = glb_fast.GLBOMD(7, "poisson")
    plain.metadata = "[bold]mine"
    plain.save("plain.glb")
    assert {'"GLBOMD"', '"poisson"', "7", '"[bold]mine"'} <= set(command("inspect plain.glb").out.split())
    with pytest.raises(SystemExit, match="does not say which columns"):
        command("decide plain.glb log.csv")


def test_config_prints_flags_that_survive_a_space_in_the_path(command, monkeypatch):
    monkeypatch.setattr(glb_fast, "get_include", lambda: "/my env/include")
    monkeypatch.setattr(glb_fast, "get_library_dir", lambda: "/my env/lib")
    assert shlex.split(command("config --cflags").out) == ["-I/my env/include"]
    assert shlex.split(command("config --libs").out) == [
        "-L/my env/lib",
        "-Wl,-rpath,/my env/lib",
        "-lglb_fast",
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run nowhere.csv --label x", "nowhere.csv: no such file"),
        ("run log.csv --label [red]x", r"no column '\[red\]x'"),
        ("run log.csv --label arm --ignore agee", "no column 'agee'"),
        ("run model.glb --label arm", "model.glb"),
        ("fit log.csv -o new.glb --reward age", "row 1, column 'age'.*logistic family"),
        ("fit log.csv -o new.glb --reward arm", "a column of their own"),
        ("fit log.csv -o log.csv", "names the log itself"),
        ("fit log.csv -o nowhere/new.glb", "a folder that exists"),
        ("fit log.csv -o new.glb --resume model.glb --epsilon 0", "keeps the snapshot's"),
        ("evaluate log.csv --propensity age", "row 1, column 'age'.*not a propensity"),
        ("evaluate log.csv --policy model.glb --reward age", "'age' as a feature"),
        ("evaluate ageless.csv --policy model.glb", "no column 'age'"),
        ("inspect log.csv", "snapshot"),
    ],
)
def test_a_mistake_gets_one_line_and_saves_nothing(command, line, message):
    write_log("log.csv", seed=0, rows=30).drop(columns="age").to_csv("ageless.csv")
    command("fit log.csv -o model.glb")
    with pytest.raises(SystemExit, match=f"^error: .*{message}") as end:
        command(line)
    assert "\n" not in end.value.code
    assert not Path("new.glb").exists()


def test_a_missing_extra_is_named_in_one_line():
    code = "import sys; sys.modules['typer'] = None; from glb_fast.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "'cli' extra" in done.stderr
