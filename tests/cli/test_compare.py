"""The commands on synthetic problems: `compare` and `simulate`."""

import csv
import io
import json
import subprocess
import sys
from unittest.mock import Mock, call

import numpy as np
import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

from glb_fast.cli._comparison import mean_and_margin, summary
from glb_fast.cli._trials import Trial
from glb_fast.cli.app import app
from glb_fast.cli.plots import Curve, Panel, save_curves

OWN = """
import json, threading

class First:
    def select(self, arms):
        return 0

    def update(self, x, reward):
        pass

class Locked(First):
    def __init__(self):
        self.lock = threading.Lock()

class Curious(First):
    def __init__(self, dim, **rest):
        with open("told.json", "w") as file:
            json.dump({"dim": dim, **rest}, file)

class Needy(First):
    def __init__(self, alpha):
        pass

class Lost(First):
    def select(self, arms):
        return len(arms)

class Mute:
    pass
"""


@pytest.fixture(autouse=True)
def own_module(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(OWN)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


def command(line):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def compare(line):
    output = command(f"compare --jobs 1 --rounds 20 --trials 2 --json {line}")
    return {row["algorithm"]: row for row in json.loads(output)["results"]}


@pytest.mark.parametrize(("family", "count"), [("logistic", 12), ("poisson", 11), ("gaussian", 9)])
def test_every_able_algorithm_plays_by_default(family, count):
    rows = compare(f"--family {family} --rounds 5")
    assert len(rows) == count
    assert all(0 < row["regret"] <= row["worst_regret"] and row["state_bytes"] > 0 for row in rows.values())


def test_learners_beat_a_constant_choice():
    rows = compare("mine:First omd-practical ecolog --fresh --rounds 300")
    assert 3 * max(rows["omd-practical"]["regret"], rows["ecolog"]["regret"]) < rows["mine:First"]["regret"]


def test_algorithms_face_the_same_problems_and_trials_differ():
    first, locked = compare("mine:First mine:Locked --fresh").values()
    assert first["regret"] == locked["regret"] < first["worst_regret"]
    assert locked["state_bytes"] is None
    assert compare("mine:First --fresh --seed 1")["mine:First"]["regret"] != first["regret"]


def test_an_own_algorithm_is_told_what_it_asks_for(tmp_path):
    compare("mine:Curious --family gaussian --dim 4 --norm 2 --noise 3 --delta 0.1 --confidence-scale 0.5")
    told = json.loads((tmp_path / "told.json").read_text())
    assert isinstance(told.pop("seed"), int)
    problem = {"dim": 4, "family": "gaussian", "horizon": 20, "norm_bound": 2, "dispersion": 9}
    assert told == {**problem, "delta": 0.1, "confidence_scale": 0.5}


def test_worker_processes_find_an_own_algorithm_and_give_the_same_regret():
    line = "mine:First omd-practical --rounds 20 --trials 2"
    isolated = [sys.executable, "-I", "-m", "glb_fast.cli"]  # like the installed command: no "." on the path
    done = subprocess.run([*isolated, "compare", *line.split(), "--jobs", "2", "--csv"], capture_output=True)
    assert done.returncode == 0, done.stderr
    rows = csv.DictReader(io.StringIO(done.stdout.decode()))
    expected = {name: row["regret"] for name, row in compare(line).items()}
    assert {row["algorithm"]: float(row["regret"]) for row in rows} == expected


@pytest.mark.parametrize("size", ["--trials 1 --rounds 1", "--trials 3 --rounds 150", "--arms 1 --rounds 5"])
def test_the_table_and_the_figure(size):
    table = command(f"compare oful mine:First --jobs 1 {size} --plot field.png")
    row = next(line.split() for line in table.splitlines() if "oful" in line)
    assert row[1] == f"{compare(f'oful --trials 10 {size}')['oful']['regret']:.1f}"
    assert imread("field.png").std() > 0


def test_a_summary_by_hand():
    """Regrets of 1, 2 and 6 have a variance of 7, and Student's t with 2 degrees is 9.925 at 99.5%."""
    rounds, seconds = np.array([10.0, 30.0]), np.array([1e-5, 7e-5])
    trials = [Trial(rounds, rounds, np.array([0, regret]), seconds, 64) for regret in (1, 2, 6)]
    assert summary("x", trials) == {
        "algorithm": "x",
        "regret": 3,
        "regret_margin": pytest.approx(9.925 * (7 / 3) ** 0.5, rel=1e-4),
        "worst_regret": 6,
        "seconds": pytest.approx(7e-5),
        "early_microseconds": pytest.approx(1),
        "late_microseconds": pytest.approx(3),
        "state_bytes": 64,
    }
    assert np.isnan(mean_and_margin([5.0])[1])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare linucb", "unknown algorithm 'linucb': use module:Class or one of omd-practical"),
        ("compare absent:Class", "No module named 'absent'"),
        ("compare mine:Absent", "has no attribute 'Absent'"),
        ("compare mine:Needy", "missing a required argument: 'alpha'"),
        ("compare mine:Mute", "must have the methods select"),
        ("compare mine:Lost --jobs 1", "select must choose a row from 0 to 19, got 20"),
        ("compare ecolog --family poisson", "logistic family only"),
        ("compare oful --backend abacus", "abacus"),
        ("compare oful --json --csv", "one of --json and --csv"),
        ("compare oful --delta 2", "delta"),
        ("simulate --norm nan", "--norm must be finite"),
        ("simulate --noise 2", "gaussian family only"),
        ("simulate --arms 1000000 --dim 1000", "at most 100,000,000"),
        ("simulate --family poisson --norm 500", "Poisson logits"),
    ],
)
def test_a_mistake_is_named(line, message):
    with pytest.raises(ValueError, match=message):
        command(line)


@pytest.mark.parametrize("family", ["logistic", "poisson", "gaussian"])
def test_simulate_learns(family):
    line = f"simulate --family {family} --dim 3 --fresh --json"
    early, late = (json.loads(command(f"{line} --rounds {rounds}")) for rounds in (20, 2000))
    assert late["rounds"] == 2000
    assert 0 < late["regret"] / 2000 < early["regret"] / 20 / 4
    assert late["regret"] == json.loads(command(f"{line} --rounds 2000"))["regret"]


def test_simulate_honours_the_tuning_and_the_batch():
    line = "simulate --dim 3 --fresh --rounds 500 --json"
    prompt, theorem, blind = (
        json.loads(command(f"{line} {extra}"))["regret"] for extra in ("", "--tuning theorem", "--batch 500")
    )
    assert 2 * prompt < blind
    (same_trial,) = compare("omd-theorem --dim 3 --arms 50 --fresh --rounds 500 --trials 1").values()
    assert prompt != theorem == same_trial["regret"]


def test_simulate_prints_and_plots_the_regret():
    regret = json.loads(command("simulate --rounds 50 --json"))["regret"]
    assert f"Regret: {regret:.1f}." in command("simulate --rounds 50 --plot regret.png")
    assert imread("regret.png").std() > 0


def test_text_in_a_figure_stays_text(tmp_path):
    texts = [r"$\nonsense{$", "cost in $ and $", "$x^$", "_private $_$"]
    save_curves("figure.svg", [Panel(*texts[:3], [Curve(texts[3], [1, 2], [1, 2])])])
    figure = (tmp_path / "figure.svg").read_text()
    assert [text for text in texts if text not in figure] == []


def test_the_ray_backend_asks_for_a_cluster_and_starts_none(monkeypatch):
    ray = Mock(**{"is_initialized.return_value": False})
    for name in "ray", "ray.util", "ray.util.joblib":
        monkeypatch.setitem(sys.modules, name, ray)
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    with pytest.raises(ValueError, match="needs a cluster"):
        CliRunner().invoke(app, ["compare", "omd-practical", "--backend", "ray"], catch_exceptions=False)
    assert ray.mock_calls == [call.is_initialized()]
