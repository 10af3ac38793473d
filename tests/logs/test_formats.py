"""Logs of records: JSON lines, and Vowpal Wabbit's formats against its own parsers."""

import gzip
import json
import warnings

import numpy as np
import pandas as pd
import pytest
import vowpalwabbit
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from test_vowpal_wabbit import CCB, CCB_JSON, SLATES, SLATES_JSON

import glb_fast
from glb_fast import logs, offline

CB = """1:-1:0.25 | age:34 vip
3:0.5:0.5 'a:tag|user:2 age:10 age:1 country=PT city:Porto |words red sale
2:0:1 tag| x:-1e-2
"""
ADF = """shared |user country=PT age:34
|item id=a price:2
0:-1:0.75 |item id=b price:3.5

shared|user country=SE

0:0.25:0.5 |item id=a
|item id=c
"""
DSJSON = {
    "_label_cost": -1,
    "_label_probability": 0.8,
    "_label_Action": 2,
    "_labelIndex": 1,
    "a": [2, 1],
    "c": {
        "FromUrl": [{"time": "night"}, {"user": {"age": 34}}],
        "_multi": [
            {"_tag": "tea", "i": {"constant": 1, "id": "tea"}, "j": [{"hot": True}]},
            {"_tag": "ice", "i": {"constant": 1, "id": "ice"}, "j": [{"size": 2.5}, {"v": [0.5, -1]}]},
        ],
    },
    "p": [0.8, 0.2],
}
REQUEST = {"context": {"age": 3}, "actions": [{"id": "a"}, "b"], "arm": 1, "reward": 1, "propensity": 0.5}


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        if not isinstance(content, str | bytes):
            content = "".join(json.dumps(line) + "\n" for line in content)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        (log,) = logs.read(tmp_path / name, **options)
        return log

    return read


def test_cb_text(read):
    log = read("a.vw", CB)
    assert log.contexts == [
        {"age": 34, "features": "vip"},
        {"user.age": 22, "user.country=PT": 2, "user.city=Porto": 2, "words": ["red", "sale"]},
        {"x": -0.01},
    ]
    vw = vowpalwabbit.Workspace("--cb 3 --quiet")
    labels = [vw.parse(line).get_label().costs[0] for line in CB.splitlines()]
    assert log.arms == [label.action for label in labels]
    np.testing.assert_allclose(log.rewards, [-label.cost for label in labels])
    np.testing.assert_allclose(log.propensities, [label.probability for label in labels])


def random_adf(rng):
    """An example, in which each feature has a name of its own."""

    def features():
        words = [
            rng.choice([f"w{i}", f"k{i}=v", f"n{i}:{rng.normal():.3f}"]) for i in range(rng.integers(1, 5))
        ]
        return f"|{rng.choice(['', 'ns'])} {' '.join(words)}"

    lines = [features() for _ in range(rng.integers(2, 6))]
    chosen = rng.integers(len(lines))
    lines[chosen] = f"0:{rng.normal():.2f}:{rng.uniform(0.1, 1):.2f} {lines[chosen]}"
    return [f"shared {features()}", *lines]


def values_in(record):
    """As Vowpal Wabbit has them: 1 for each text."""
    found = []
    for value in record.values():
        if isinstance(value, dict):
            found += values_in(value)
        else:
            found += [
                1 if isinstance(each, str) else each
                for each in (value if isinstance(value, list) else [value])
            ]
    return sorted(found)


def assert_read_as_by_vw(log, row, examples):
    shared, *actions = examples
    ((chosen, label),) = [
        (n, each.get_label().costs[0]) for n, each in enumerate(actions) if each.get_label().costs
    ]
    assert (log.arms[row], log.rewards[row], log.propensities[row]) == pytest.approx(
        (chosen, -label.cost, label.probability)
    )
    for record, example in zip([log.contexts[row], *log.actions[row]], [shared, *actions], strict=True):
        assert values_in(record) == pytest.approx(
            sorted(value for _, value in example.iter_features()), abs=1e-6
        )


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_multi_line_text_is_read_as_by_vowpal_wabbit(read, ending):
    rng, vw = np.random.default_rng(0), vowpalwabbit.Workspace("--cb_explore_adf --noconstant --quiet")
    examples = [random_adf(rng) for _ in range(100)]
    log = read("a.vw", (2 * ending).join(map(ending.join, examples)))
    for row, lines in enumerate(examples):
        assert_read_as_by_vw(log, row, vw.parse(lines))
    assert read("b.vw", "\n\n".join("\n".join(lines[1:]) for lines in examples)).arms == log.arms


def test_dsjson_is_read_as_by_vowpal_wabbit(read):
    rng, vw = (
        np.random.default_rng(1),
        vowpalwabbit.Workspace("--cb_explore_adf --dsjson --noconstant --quiet"),
    )

    def record():
        return {
            "_note": "no",
            "_text": "two words",
            "a": {"k": "v", "n": rng.normal()},
            "l": [{"x": 2}, {"y": True}],
            "v": [0.5, 3],
        }

    lines = []
    for chosen in rng.integers(3, size=20).tolist():
        label = {
            "_label_cost": rng.normal(),
            "_label_probability": 0.4,
            "_label_Action": chosen + 1,
            "_labelIndex": chosen,
        }
        order = [chosen + 1, *({1, 2, 3} - {chosen + 1})]
        lines.append(
            label
            | {"a": order, "c": record() | {"_multi": [record() for _ in range(3)]}, "p": [0.4, 0.3, 0.3]}
        )
    log = read("a.dsjson", lines)
    for row, line in enumerate(lines):
        assert_read_as_by_vw(log, row, vw.parse(json.dumps(line)))


def test_examples_with_no_outcome_are_counted(read):
    with pytest.warns(logs.TableWarning, match="passed over 1 of the examples"):
        log = read("a.vw", ADF)
    assert (log.contexts, log.arms) == ([{"user.country": "PT", "user.age": 34}, {}], [1, 0])
    with pytest.warns(logs.TableWarning, match="passed over 2 of the examples"):
        log = read("a.dsjson", [{"RewardValue": 1, "EventId": "x"}, DSJSON | {"_skipLearn": True}, DSJSON])
    assert log.contexts == [{"time": "night", "user": {"age": 34}}]
    assert list(log.actions[0]) == [{"id": "tea", "hot": True}, {"id": "ice", "size": 2.5, "v": [0.5, -1]}]


def test_slates(read):
    outcomes = [{"_label_cost": -1, "_a": [1, 0], "_p": [0.8, 0.2]}, {"_label_cost": 0, "_a": [0], "_p": [1]}]
    theirs = read("a.dsjson", [{"c": DSJSON["c"] | {"_slots": [{}, {}]}, "_outcomes": outcomes}])
    ours = read("a.jsonl", [REQUEST | {"arm": ["b", 0], "reward": [1, 0], "propensity": [0.8, 1]}])
    for log in theirs, ours:
        assert (log.arms, *map(list, (log.rewards, log.propensities, log.slots))) == (
            [1, 0],
            [1, 0],
            [0.8, 1],
            [0, 1],
        )


def test_requests_as_json_lines_gzip_and_parquet(read, tmp_path):
    request = REQUEST | {
        "context": {"age": 3, "debug": {"a": 1, "b": 2}},
        "actions": [{"id": "a", "x": 1}, {"id": "b", "x": 2}],
    }
    zipped = gzip.compress(b"\xef\xbb\xbf" + json.dumps(request).encode())
    for name, content in ("a.jsonl.gz", zipped), ("a.parquet", pd.DataFrame([request]).to_parquet()):
        log = read(name, content, ignore=["debug.a", "X*"])
        assert (log.contexts, log.played, log.names) == (
            [{"age": 3, "debug": {"b": 2}}],
            [{"id": "b"}],
            ["b"],
        )
    assert read("c.jsonl", [REQUEST | {"context": {"x": np.nan}, "arm": 1.0}]).played == ["b"]
    nested = read("b.jsonl", [{"tags": ["x"], "arm": 7, "reward": 0}])
    assert (nested.contexts, nested.arms, nested.labels, nested.propensities) == (
        [{"tags": ["x"]}],
        [7],
        [7],
        None,
    )


BAD_LINES = [
    ("a.jsonl", json.dumps(REQUEST)[:-9], "cut short"),
    ("a.jsonl", "[1]", "must be a JSON object"),
    ("a.jsonl", json.dumps(REQUEST | {"arm": 2}), "row of its 2 actions"),
    ("a.jsonl", json.dumps(REQUEST | {"arm": "z"}), "not the id"),
    ("a.jsonl", json.dumps(REQUEST | {"reward": None}), "not a reward"),
    ("a.jsonl", json.dumps(REQUEST | {"propensity": 0}), "not a propensity"),
    ("a.jsonl", json.dumps(REQUEST | {"context": {"x": [[1]]}}), "the field 'x'"),
    (
        "a.jsonl",
        json.dumps(REQUEST | {"arm": [0, 0], "reward": [0, 0], "propensity": [1, 1]}),
        "an action twice",
    ),
    ("a.dsjson", json.dumps(DSJSON)[:-30], "cut short"),
    ("a.dsjson", json.dumps(DSJSON | {"c": {}}), "no '_multi'"),
    ("a.vw", "1:0:0.", "cut short"),
    ("a.vw", "1:0:0.5:1 | a", "action:cost:probability"),
    ("a.vw", "1:0:0.5 | a:", "has no value"),
    ("a.vw", "ccb shared | a", "ccb example"),
]


@pytest.mark.parametrize(("name", "bad", "message"), BAD_LINES)
def test_a_bad_line_is_refused_by_its_number_or_skipped_and_counted(read, name, bad, message):
    good = {"a.jsonl": json.dumps(REQUEST), "a.dsjson": json.dumps(DSJSON), "a.vw": "1:0:0.5 | a"}[name]
    content = f"{good}\n{good}\n{bad}\n{good}\n"
    with pytest.raises(ValueError, match=f"line 3: .*{message}"):
        read(name, content)
    with pytest.warns(logs.TableWarning, match="skipped 1 bad line .*line 3"):
        assert len(read(name, content, skip_bad_lines=True)) == 3


def test_a_fault_within_an_example_has_its_own_lines_number(read):
    with pytest.raises(ValueError, match="line 3: its example has a label already"):
        read("a.vw", ADF.replace("|item id=a price", "0:1:0.5 |item id=a price"))


SAMPLES = {
    "ccb.vw": "\n".join(CCB),
    "slates.vw": "\n".join(SLATES),
    "ccb.json": json.dumps(CCB_JSON),
    "slates.json": json.dumps(SLATES_JSON | {"pdrop": 0.5}),
    "own.json": json.dumps({"_multi": [{"a": 1}, {"_label": "0:-1:0.5"}], "_label": {"Action": 1}}),
    "allowed.vw": "1:0:0.5 2 |e :0.5 :1 a\n2:0 |u:2 a",
    "cb.vw": CB,
    "adf.vw": ADF,
    "a.dsjson": json.dumps(DSJSON),
    "a.jsonl": json.dumps(REQUEST),
    "a.csv": "x,y,arm,reward,propensity\n1,u,a,1,1\n2,v,b,0,1\n",
}
PIECES = [
    *b'|: \n",{}[]-0\xff\x00',
    *b"",
    b"null",
    b"shared",
    b"1e999",
    b"nan",
    b'"_text"',
    b"[]",
    b"{}",
    b"true",
]


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 8), st.sampled_from(PIECES)), max_size=4))
def test_a_mangled_log_is_usable_or_gets_a_plain_error(name, edits, tmp_path):
    content = SAMPLES[name].encode()
    for share, cut, piece in edits:
        at = int(share * len(content))
        content = content[:at] + (bytes([piece]) if isinstance(piece, int) else piece) + content[at + cut :]
    (tmp_path / name).write_bytes(content)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", logs.TableWarning)
        try:
            batches = list(logs.read(tmp_path / name))
        except ValueError as error:
            message = str(error)
        else:
            message, bandit = name, glb_fast.RecordBandit("gaussian")
            for log in batches:
                bandit.update_many(log.contexts, log.played, log.rewards, slots=log.slots)
            assert bandit.rounds == sum(map(len, batches))
    assert name in message


@pytest.mark.parametrize("name", ["log.jsonl", "log.vw", "log.dsjson"])
def test_each_format_fits_evaluates_and_reports(command, name):
    """Each of two users likes one of three items."""
    rng, lines = np.random.default_rng(2), []
    for user, row in rng.integers([2, 3], size=(2000, 2)).tolist():
        reward, context, actions = int(user == row), {"user": f"u{user}"}, [{"id": f"i{n}"} for n in range(3)]
        label = {"_label_cost": -reward, "_label_probability": 1 / 3, "_labelIndex": row}
        text = [f"{f'0:{-reward}:{1 / 3} ' * (n == row)}| id=i{n}" for n in range(3)]
        lines.append(
            {
                "log.jsonl": json.dumps(
                    {
                        "context": context,
                        "actions": actions,
                        "arm": row,
                        "reward": reward,
                        "propensity": 1 / 3,
                    }
                ),
                "log.dsjson": json.dumps(label | {"c": context | {"_multi": actions}}),
                "log.vw": "\n".join([f"shared | user=u{user}", *text, ""]),
            }[name]
        )
    with open(name, "w") as file:
        file.write("\n".join(lines))
    command(f"fit {name} -o model.glb")
    model = glb_fast.load("model.glb")
    assert [model.select({"user": user}, ["i0", "i1", "i2"]) for user in ("u0", "u1")] == [0, 1]
    with pytest.raises(ValueError, match="has learned rounds of this log"):
        offline.evaluate(model, logs.read(name))
    assert (
        json.loads(command(f"evaluate {name} --holdout 0.5 --json").out)["estimates"]["snips"]["value"] == 1
    )
    assert json.loads(command(f"evaluate {name} --json").out)["estimates"]["replay"]["value"] > 0.9
    assert json.loads(command(f"report {name} --json").out)["arms"]["i2"]["value"] == 0
    if name == "log.jsonl":
        assert command(f"decide model.glb {name} --keep user --rows 1").out.split()[1] in (
            "u0,i0,1.0",
            "u1,i1,1.0",
        )


def test_keys_beside_a_context_are_not_dropped_in_silence(command):
    frame = pd.DataFrame({"age": [1, 2], "context": [{"k": "u"}] * 2, "arm": ["a", "b"], "reward": [1, 0]})
    frame.to_parquet("log.parquet")
    frame.to_json("log.json", orient="records", lines=True)
    for name in "log.parquet", "log.json":
        assert "['age'] are not read" in command(f"fit {name} -o model.glb").err
        command(f"fit {name} -o model.glb --ignore context")
        assert glb_fast.load("model.glb").dim == 1
