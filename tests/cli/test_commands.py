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

BEST = {"phone": "=banner", "tablet": "email", "desktop": "popup"}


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
    for rows, is_sorted in (
        ("1,a\n" * 20 + "2,b\n" * 20, True),
        ("1,a\n" * 4096 + "2,b\n" * 4096, True),
        ("1,a\n2,b\n2,b\n" * 50, False),
    ):
        Path("t.csv").write_text("x,label\n" + rows)
        assert ("sorted by class" in command("run t.csv --label label").err) == is_sorted


def test_run_shuffles_a_table_sorted_by_class(command):
    """In the file's order, repeating the last answer would be right nearly always."""
    noise = np.random.default_rng(0).normal(size=6000)
    Path("t.csv").write_text("x,label\n" + "".join(f"{x},{'abc'[n // 2000]}\n" for n, x in enumerate(noise)))
    result = json.loads(command("run t.csv --label label --json").out)
    assert result["rounds"] == 6000
    assert result["mean_reward"] == pytest.approx(1 / 3, abs=0.03)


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


def test_inspect_names_what_matters(command, log):
    importance = json.loads(command("inspect model.glb --json").out)["importance"]
    assert list(importance) == ["device", "age"]
    assert importance["device"] > 0.95
    command("fit log.csv -o records.glb --records")
    assert "%  device × id" in command("inspect records.glb").out.split("importance")[1].splitlines()[0]


def test_several_policies_are_compared_and_a_holdout_is_a_fit_on_the_start(command, log):
    write_log("later.csv", seed=1)
    command("fit log.csv -o blind.glb --ignore device --records")
    result = json.loads(command("evaluate later.csv --policy model.glb --policy blind.glb --json").out)
    assert list(result["policies"]) == ["model.glb", "blind.glb"]
    gain = result["differences"][0]
    assert (gain["a"], gain["b"]) == ("model.glb", "blind.glb")
    assert 0 < gain["low"] < 0.52 - 1 / 3 < gain["high"]
    assert "blind.glb - model.glb" in command("evaluate later.csv --policy model.glb --policy blind.glb").out

    log[2100:].to_csv("end.csv", index=False)
    command("fit log.csv --rows 2100 -o start.glb")
    by_hand, held_out = (
        json.loads(command(f"evaluate {how} --json").out)
        for how in ("end.csv --policy start.glb", "log.csv --holdout 0.3")
    )
    assert held_out["rounds"] == 900
    assert held_out["estimates"]["doubly_robust"] == pytest.approx(by_hand["estimates"]["doubly_robust"])


def test_a_log_with_no_context_is_an_ab_test(command):
    rng = np.random.default_rng(0)
    arms = rng.choice(["old", "$new$"], 4000)
    rewards = (rng.random(4000) < np.where(arms == "old", 0.1, 0.3)).astype(int)
    pd.DataFrame({"arm": arms, "reward": rewards, "propensity": 0.5}).to_csv("ab.csv", index=False)
    command("fit ab.csv -o ab.glb")
    assert glb_fast.load("ab.glb").select(None) == "$new$"
    assert command("decide ab.glb ab.csv --rows 1").out.split() == ["arm,propensity", "$new$,1.0"]
    for how in "--holdout 0.5", "":
        *_, last = json.loads(command(f"evaluate ab.csv {how} --json").out)["estimates"].values()
        assert last["value"] == pytest.approx(0.3, abs=0.04)
    result = json.loads(command("report ab.csv --json --plot p.png").out)
    assert (result["winner"], result["arms"]["old"]["rounds"]) == ("$new$", (arms == "old").sum())
    assert result["arms"]["old"]["value"] == pytest.approx(rewards[arms == "old"].mean())
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")
    assert "No single arm is the winner yet" in command("report ab.csv --rows 40").out


def test_records_take_a_column_of_ids_and_python_takes_the_same_records(command):
    rng = np.random.default_rng(0)
    users, arms = rng.integers(1500, size=30_000), rng.integers(2, size=30_000)
    log = pd.DataFrame(
        {"User": [f"U{user}" for user in users], "vip": users % 7 == 0, "arm": arms, "propensity": 0.5}
    )
    log.assign(reward=(users % 2 == arms) * 1).to_csv("ids.csv", index=False)
    with pytest.raises(SystemExit, match=r"identifier.*--records"):
        command("fit ids.csv -o ids.glb")
    command("fit ids.csv -o ids.glb --records")
    direct = glb_fast.RecordBandit(categorical=["id"])
    direct.update_many(log[["User", "vip"]], [{"id": arm} for arm in arms], users % 2 == arms)
    user = {"User": "U7", "vip": True}
    np.testing.assert_allclose(
        glb_fast.load("ids.glb").predict(user, ["0", "1"]), direct.predict(user, ["0", "1"])
    )
    decided = pd.read_csv(io.StringIO(command("decide ids.glb ids.csv --rows 500").out))
    assert np.mean(decided.arm == users[:500] % 2) > 0.95
    assert (
        json.loads(command("evaluate ids.csv --records --holdout 0.1 --json").out)["estimates"]["snips"][
            "value"
        ]
        > 0.9
    )


def test_a_table_of_items_lets_a_new_item_be_chosen_by_its_features(command, log):
    kinds = "arm,channel\n=banner,web\nemail,post\npopup,app\n"
    Path("items.csv").write_text(kinds)
    command("fit log.csv --actions items.csv -o items.glb")
    command("fit log.csv --actions items.csv -o items.glb --resume items.glb")
    assert glb_fast.load("items.glb").rounds == 6000
    command("fit log.csv --actions items.csv -o start.glb --rows 1000")
    value = json.loads(command("evaluate log.csv --actions items.csv --policy start.glb --json").out)
    assert value["estimates"]["snips"]["value"] == pytest.approx(0.6, abs=0.04)
    Path("new.csv").write_text(kinds.replace("email", "letter"))
    decided = pd.read_csv(
        io.StringIO(command("decide items.glb log.csv --actions new.csv --keep device").out)
    )
    assert set(decided.arm[decided.device == "tablet"]) == {"letter"}
    for line, message in [
        ("fit log.csv --actions new.csv -o x.glb", "no row for the arm 'email'"),
        ("evaluate log.csv --policy items.glb", "fitted with --actions"),
        ("decide items.glb log.csv", "--actions"),
    ]:
        with pytest.raises(SystemExit, match=message):
            command(line)


def test_a_fitted_model_takes_frames_records_and_read_batches(log):
    model = glb_fast.load("model.glb")
    by_recipe = model.predict_many(np.column_stack([log.age, pd.get_dummies(log.device)]).astype(float))
    assert json.loads(model.metadata)["texts"] == [
        {"name": "device", "levels": ["desktop", "phone", "tablet"]}
    ]
    model.metadata = "mine"
    model = glb_fast.from_bytes(model.to_bytes())
    (batch,) = glb_fast.logs.read("log.csv")
    for contexts in (
        log,
        log.rename(columns=str.upper),
        log.to_dict("records"),
        batch.contexts,
        list(batch.contexts),
    ):
        np.testing.assert_allclose(model.predict_many(contexts), by_recipe, rtol=1e-12)
    for record in {"device": " Tablet", "age": "40"}, log[log.device == "tablet"].iloc[0]:
        assert model.rank(record, 1) == ["email"]
    with pytest.raises(ValueError, match="column 'age': 'old' is not a number"):
        model.select({"device": "phone", "age": "old"})


def test_models_merge_only_if_their_features_are_the_same(command, log):
    write_log("later.csv", seed=1).replace({"device": {"phone": "watch"}}).to_csv("other.csv", index=False)
    command("fit later.csv -o later.glb")
    command("fit other.csv -o other.glb")
    model, later, other = (glb_fast.load(f"{name}.glb") for name in ("model", "later", "other"))
    assert glb_fast.merge([model, later]).rank({"device": "tablet", "age": 30}, 1) == ["email"]
    with pytest.raises(ValueError, match="different values of the column 'device'"):
        glb_fast.merge([model, other])


def test_a_model_fitted_by_the_first_release_decides_and_resumes(command, log):
    """It is `glb-fast fit` of write_log(seed=0)."""
    old = Path(__file__).parents[1] / "snapshots" / "fitted-v1.glb"
    assert old.read_bytes()[8] == 1
    decided = pd.read_csv(io.StringIO(command(f"decide '{old}' log.csv --keep device").out))
    assert (decided.arm.str.lstrip("'") == decided.device.map(BEST)).all()
    command(f"fit log.csv --resume '{old}' -o resumed.glb")
    resumed = glb_fast.load("resumed.glb")
    resumed.metadata = ""
    assert (resumed.rounds, resumed.select({"device": "desktop", "age": 50})) == (6000, "popup")


def test_ctrl_c_ends_a_survey_quietly(command, log, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("glb_fast.logs._survey.Profile.add", interrupt)
    with pytest.raises(SystemExit) as end:
        command("fit log.csv -o new.glb")
    assert (end.value.code, Path("new.glb").exists()) == (130, False)


def test_a_policy_from_the_open_bandit_logs_gets_an_interval_that_admits_how_little_they_say(
    command, data_dir
):
    columns = "--arm item_id --reward click --propensity propensity_score"
    for how in "", f"--actions '{data_dir}/obd_items_all.csv.gz'":
        command(
            f"fit '{data_dir}/obd_bts_all.csv.gz' {columns} {how} --ignore user-item* -o obd.glb "
            "--epsilon 0.1"
        )
        output = command(
            f"evaluate '{data_dir}/obd_random_all.csv.gz' {columns} {how} --policy obd.glb --json"
        )
        assert json.loads(output.out)["estimates"]["ips"]["high"] > 0.01  # the log's own rate is 0.0038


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
        ("run log.csv --label arm --ignore [dar]* --ignore prop*", "no column left"),
        ("fit log.csv -o new.glb --records --landmarks 8", "makes a RecordBandit"),
        ("fit log.csv -o new.glb --separator ab", "one character"),
        ("evaluate log.csv --holdout 30", "between 0 and 1"),
        ("evaluate log.csv --holdout 0.001", "leaves nothing"),
        ("evaluate log.csv --policy model.glb --policy model.glb", "twice"),
        ("report log.csv --propensity chance", "no column 'chance'"),
        ("report log.csv --reward age --reward-range 0 10", "within their range"),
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
