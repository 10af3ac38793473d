"""Logs in several files, without propensities, and as other tools write them."""

import bz2
import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import glb_fast
from glb_fast import logs

REQUEST = {"context": {"age": 3}, "actions": ["a", "b"], "arm": 1, "reward": 1}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rewards_in(path, **options):
    return [reward for log in logs.read(path, **options) for reward in log.rewards]


def test_a_folder_is_read_in_order_with_its_partitions():
    for day in 9, 10:
        Path(f"log/shop=s{day}").mkdir(parents=True)
        pd.DataFrame({"arm": ["a"], "reward": [day]}).to_parquet(f"log/shop=s{day}/part-0.parquet")
    Path("log/_SUCCESS").write_text("done")
    assert [(log.contexts[0], log.rewards[0]) for log in logs.read("log")] == [
        ({"shop": "s9"}, 9),
        ({"shop": "s10"}, 10),
    ]


def test_files_may_order_their_columns_differently_but_not_lack_one():
    Path("a.csv").write_text("arm,reward,x\na,1,5\n")
    Path("b.csv").write_text("X;reward;arm\n6;2;b\n")
    Path("c.csv").write_text("arm,reward\na,1\n")
    Path("d.vw").write_text("1:0:1 | a\n")
    assert rewards_in(["b.csv", "a.csv"]) == [2, 1]
    for files, message in (
        (["a.csv", "c.csv"], "c.csv has no column 'x'"),
        (["a.csv", "d.vw"], "one format"),
        (["a.csv"] * 2, "twice"),
    ):
        with pytest.raises(ValueError, match=message):
            rewards_in(files)


@pytest.mark.parametrize(("name", "text"), [("a.csv", "arm,reward\na,1\n"), ("a.jsonl", json.dumps(REQUEST))])
def test_compressed_files(name, text):
    Path(f"{name}.bz2").write_bytes(bz2.compress(text.encode()))
    Path(f"{name}.zst").write_bytes(pa.compress(text.encode(), "zstd", asbytes=True))
    assert rewards_in(f"{name}.bz2") == rewards_in(f"{name}.zst") == [1]


def test_parquet_with_a_map_a_decimal_and_ids_as_floats():
    context = pa.array([[("size", "s")]], pa.map_(pa.string(), pa.string()))
    pq.write_table(pa.table({"context": context, "arm": ["a"], "reward": [Decimal("0.50")]}), "a.parquet")
    (log,) = logs.read("a.parquet")
    assert (log.contexts, log.rewards.tolist()) == ([{"size": "s"}], [0.5])
    pd.DataFrame({"user": [40012345678, None], "arm": ["a", "b"], "reward": 0}).to_parquet("b.parquet")
    (log,) = logs.read("b.parquet", categorical=["user"])
    assert list(log.contexts) == [{"user": "40012345678"}, {"user": None}]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", json.dumps([REQUEST]), "one JSON array"),
        ("a.jsonl", f"{json.dumps(REQUEST)}\r" * 2, "carriage return"),
        ("a.csv", "arm;reward;propensity\na;1;0,5\n", "--decimal-comma"),
        ("a.tsv", 'note\tarm\treward\n"x\ta\t1\ny\tb\t0\nz"\ta\t1\n', "opens a quote"),
        ("a.zip", "PK", "unpack it"),
    ],
)
def test_the_message_names_the_cause(name, text, message):
    Path(name).write_text(text)
    with pytest.raises(ValueError, match=message):
        rewards_in(name)


def test_one_propensity_or_an_even_split_stands_in_for_a_column():
    Path("a.csv").write_text("arm,reward\na,1\nb,0\nc,0\nd,1\n")
    slate = REQUEST | {"actions": ["a", "b", "c"], "arm": [2, 0], "reward": [1, 0]}
    Path("a.jsonl").write_text(f"{json.dumps(REQUEST)}\n{json.dumps(slate)}\n")
    for path, given, expected in (
        ("a.csv", "0.2", [0.2] * 4),
        ("a.csv", "even", [0.25] * 4),
        ("a.jsonl", "even", [1 / 2, 1 / 3, 1 / 2]),
    ):
        assert next(logs.read(path, propensity=given)).propensities.tolist() == expected
    with pytest.raises(ValueError, match="not a propensity"):
        logs.read("a.csv", propensity=2)


def test_a_table_of_slates_keeps_each_slate_whole(command):
    rng = np.random.default_rng(0)
    arms = rng.permuted(np.tile(np.arange(5), (40_000, 1)), axis=1)[:, :3].ravel()
    places = np.tile([1, 2, 3], 40_000)
    table = pd.DataFrame(
        {"place": places, "arm": arms, "reward": 1 * (rng.random(120_000) < (1 + arms) / 10 / places)}
    )
    table.assign(note="x" * 10).to_csv("a.csv", index=False)
    batches = list(logs.read("a.csv", slot="place"))
    assert len(batches) > 1
    assert np.array_equal(np.concatenate([log.slots for log in batches]), places - 1)
    command("fit a.csv --slot place -o model.glb")
    assert glb_fast.load("model.glb").predict({"note": "x" * 10}, ["4"]) == pytest.approx([0.5], abs=0.04)
    table[1:].to_csv("b.csv", index=False)
    with pytest.raises(ValueError, match="row 1, column 'place'"):
        rewards_in("b.csv", slot="place")


def test_ignoring_a_column_of_the_log_leaves_that_of_the_items():
    Path("a.csv").write_text("arm,reward,genre\na,1,pop\n")
    Path("items.csv").write_text("id,genre,year\na,pop,1999\n")
    (log,) = logs.read("a.csv", actions="items.csv", ignore=["genre", "year"])
    assert (list(log.contexts), log.played) == ([{}], [{"id": "a", "genre": "pop"}])


def test_lines_with_thousands_of_rare_keys_are_records():
    lines = [{"arm": n % 2, "reward": 0} for n in range(100)]
    lines[0] |= {f"k{n}": 1 for n in range(3000)}
    Path("a.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert isinstance(logs.fit("a.jsonl"), glb_fast.RecordBandit)


def test_batches_go_by_bytes():
    line = json.dumps(REQUEST | {"actions": [{"look": [0.5] * 1000}] * 100})
    Path("a.jsonl").write_text(f"{line}\n" * 9)
    assert [len(log) for log in logs.read("a.jsonl")] == [3, 3, 3]


def test_a_terminal_gets_escapes_as_text(command):
    name = "a\x1b[2J\x9b"
    Path("a.csv").write_text(f"arm,reward,{name}\n" + f"{name},1,x\nb,0,y\n" * 5, "utf-8")
    printed = (
        command("fit a.csv -o model.glb") + command("inspect model.glb") + command("decide model.glb a.csv")
    )
    with pytest.raises(SystemExit) as refusal:
        command(f"fit a.csv -o {name}/model.glb")
    assert not {"\x1b", "\x9b"} & set("".join([*printed, str(refusal.value)]))
