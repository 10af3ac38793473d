"""What a record means to a RecordBandit, and what it refuses."""

import enum
import itertools
import pickle
import string
from collections import OrderedDict
from datetime import date
from decimal import Decimal
from types import MappingProxyType

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from test_contract_input import refused

from glb_fast import RecordBandit

NAN = float("nan")


class Colour(enum.StrEnum):
    RED = "red"


def taught(*contexts, **options):
    bandit = RecordBandit(seed=0, **options)
    for turn in range(40):
        bandit.update(contexts[turn % len(contexts)], "a", turn % len(contexts) == 0)
    return bandit


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"ab": "c"}, {"a": "bc"}),
        ({"a": "x", "b": "y"}, {"a": "y", "b": "x"}),
        ({"a": 1, "b": 2}, {"a": 2, "b": 1}),
        ({"a": {"b": 1}}, {"a.b": 1}),
        ({"a": {"b": "x"}}, {"b": {"a": "x"}}),
        ({"a": "x y"}, {"a": "x_y"}),
        ({"a": "x y"}, {"a": ["x", "y"]}),
        ({"a": "x|y:2"}, {"a": "x|y:3"}),
        ({"a": "x"}, {"a": "x\0"}),
        ({"a": ""}, {}),
        ({"a": "long enough for two words"}, {"a": "long enough for two wordz"}),
        ({"a": "é"}, {"a": "e"}),
        ({"a": 1}, {"a": "1"}),
        ({"a": True}, {"a": False}),
        ({"a": [0.3, -0.2]}, {"a": [-0.2, 0.3]}),
        ({"a": [0.3, -0.2]}, {"a": [0.3, 0.2]}),
        ({"zip": 2**53}, {"zip": 2**53 + 1}),
        ({"zip": 2**70}, {"zip": 2**70 + 1}),
    ],
    ids=repr,
)
def test_no_two_are_confused(one, other):
    bandit = taught(one, other, categorical=["zip"])
    assert bandit.predict(one, ["a"])[0] > bandit.predict(other, ["a"])[0] + 0.2
    bandit = RecordBandit(categorical=["zip"])
    bandit.update_many(None, [one, other] * 20, [1, 0] * 20)
    assert -np.diff(bandit.predict(None, [one, other]))[0] > 0.2


@pytest.mark.parametrize(
    "forms",
    [
        [None, {}, {"a": None}, {"a": NAN}, {"a": []}, {"a": {}}, {"a": [None]}, {"zip": np.float32("nan")}],
        [{"a": "x", "b": 2, "c": [1, 2]}, {"c": (1.0, 2), "b": 2.0, "a": "x"}],
        [{"a": ["x", "y"]}, {"a": ["y", "x", "y", None]}, {"a": {"x", "y"}}, {"a": np.array(["x", "y"])}],
        [
            {"a": "red"},
            {"a": ["red"]},
            {"a": np.str_("red")},
            {"a": Colour.RED},
            OrderedDict(a="red"),
            MappingProxyType({"a": "red"}),
        ],
        [{"a": value} for value in (2, 2.0, np.int8(2), np.float32(2), Decimal(2), np.array(2))],
        [{"a": True}, {"a": np.True_}],
        [
            {"a": value}
            for value in (
                [1, 0, 2],
                [1, NAN, 2],
                [1, None, 2],
                np.array([2, 0, 1], ">i4")[::-1],
                np.float32([1, 0, 2]),
            )
        ],
        [{"zip": value} for value in (17, 17.0, "17", np.uint64(17), [17], np.array([17.0]), {17})],
        [{"zip": 0.1}, {"zip": "0.1"}],
        [{"zip": -0.0}, {"zip": 0}],
        [{"zip": 10**20}, {"zip": 1e20}, {"zip": str(10**20)}],
        [{"zip": [1, "2"]}, {"zip": np.array([2, 1])}],
        [{"user": {"zip": 17}}, {"user": {"zip": "17"}}],
    ],
    ids=lambda forms: repr(forms[0]),
)
def test_the_forms_of_one_record_are_learned_alike(forms):
    snapshots = {taught(form, {"other": "x"}, categorical=["zip", "user.zip"]).to_bytes() for form in forms}
    assert len(snapshots) == 1


def test_like_names_of_any_kinds_stay_apart():
    names = [letter + ending for letter in string.ascii_letters for ending in ("", "1", "_score")]
    kinds = ["x", 2.5, [1.0, 2.0]]
    for shift in range(3):
        for step in 1, 2:
            record = {name: kinds[(shift + step * (n // 3)) % 3] for n, name in enumerate(names)}
            assert {field for field, _ in RecordBandit().explain(record, "a")} == {None, *names}


def test_a_catalogue_keeps_its_actions_as_they_were():
    items = [{"id": "a"}]
    catalogue = RecordBandit().prepare(items)
    items[0]["id"] = "b"
    assert list(pickle.loads(pickle.dumps(catalogue))) == [{"id": "a"}]


def test_a_bare_text_is_an_id():
    bandit = taught({"a": "x"}, None)
    assert_array_equal(
        bandit.scores({"a": "x"}, ["a", "b"]), bandit.scores({"a": "x"}, [{"id": "a"}, {"id": "b"}])
    )


def test_the_order_of_fields_changes_no_bit(rng):
    fields = {"a": "x", "b": 0.3, "c": ["p", "q", "r"], "d": [0.1, 0.7], "e": {"f": 1, "g": "h"}}
    bandit = RecordBandit()
    for _ in range(50):
        bandit.update(fields | {"b": rng.normal()}, fields | {"b": rng.normal()}, rng.random())
    orders = [dict(order) for order in itertools.permutations(fields.items())]
    assert len({score for context in orders[::7] for score in bandit.scores(context, orders)}) == 1


def endless():
    record = {"name": "x"}
    record["friend"] = record
    return record


def exploding():
    record = {}
    for _ in range(30):
        record = {"left": record, "right": record}
    return record


BAD = [
    ({"price": np.inf}, ValueError, "'price' must be finite"),
    ({"price": -1e60}, ValueError, "'price' must be finite"),
    ({"price": 10**400}, ValueError, "'price' must be finite"),
    ({"zip": np.inf}, ValueError, "'zip' must be finite"),
    ({"user": {"taste": [1, -np.inf]}}, ValueError, "'user.taste' must be finite"),
    ({"when": date(2026, 1, 1)}, TypeError, "'when' must be text, a number.*got datetime.date"),
    ({"when": np.timedelta64(1, "s")}, TypeError, "'when' must be text"),
    ({"raw": b"x"}, TypeError, "'raw' must be text"),
    ({"z": 1j}, TypeError, "'z' must be text"),
    ({"z": np.array([1j])}, TypeError, "'z' must be an array of texts or real numbers"),
    ({"grid": np.ones((2, 2))}, TypeError, "'grid' must be an array.*in one dimension"),
    ({"tags": ["x", 1]}, TypeError, "'tags' must be named in categorical"),
    ({"tags": {1, 2}}, TypeError, "'tags' must be named in categorical"),
    ({"tags": [{"a": 1}]}, TypeError, "'tags' must be a list of texts or of numbers"),
    ({"user": {7: "x"}}, TypeError, "'user.7' must have a str for its name"),
    ({"name": "\ud800"}, ValueError, "'name' must be text without lone surrogates"),
    (endless(), ValueError, "'friend.friend.* must not contain itself"),
    (exploding(), ValueError, "number of values past 100000"),
    ({"long": np.broadcast_to(1.0, 10**10)}, ValueError, "'long' must not take .* past 100000"),
    ({"text": "x" * (2**20 + 1)}, ValueError, "'text' must have a size in bytes of at most 1048576"),
    ({"é" * 3000: 1}, ValueError, r"'é+\.\.\.' must have a name whose size in bytes is at most 4096"),
    (3, TypeError, "a record must be a mapping"),
    ([1.0, 2.0], TypeError, "a record must be a mapping"),
]


@pytest.mark.parametrize(("bad", "error", "message"), BAD, ids=[message for _, _, message in BAD])
def test_a_bad_record_is_refused_by_its_field(bad, error, message):
    bandit = taught({"price": 3}, None, categorical=["zip"], epsilon=0.5)
    for call, place in [
        (lambda: bandit.sample(bad, ["a"]), "in context"),
        (lambda: bandit.select(None, ["a", bad]), "in row 1 of actions"),
        (lambda: bandit.prepare(["a", bad]), "in row 1 of actions"),
        (lambda: bandit.update({"new": 1}, bad, 1), "in action"),
        (lambda: bandit.update_many([{"new": 1}, bad], ["a", "b"], [1, 0]), "in row 1 of contexts"),
    ]:
        with refused(bandit, error, f"{message}.* {place}$"):
            call()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda b: b.select(None, []), ValueError, "number of actions must be at least 1"),
        (lambda b: b.select(None, "ab"), TypeError, "list of records"),
        (lambda b: b.select(None, {"id": "a"}), TypeError, "list of records"),
        (lambda b: b.select("user", ["a"]), TypeError, "or None"),
        (lambda b: b.select(None, [None]), TypeError, "or a str"),
        (lambda b: b.select(None, itertools.repeat("a")), ValueError, "at most 1000000 records"),
        (lambda b: b.select(None, ["a"], [False]), ValueError, "allow at least one"),
        (lambda b: b.select(None, ["a"], values=[1, 2]), ValueError, "values must have 1 entries"),
        (lambda b: b.select(None, ["a"], costs=[np.nan]), ValueError, "costs must be finite"),
        (lambda b: b.select({"e": np.ones(20_000)}, [{"e": np.ones(20_000)}]), ValueError, "pairs"),
        (lambda b: b.update({"e": np.ones(4000)}, {"e": np.ones(4000)}, 1), ValueError, "pairs"),
        (lambda b: b.update(None, "a", 2), ValueError, "reward"),
        (lambda b: b.update(None, "a", 1, -1), ValueError, "weight"),
        (lambda b: b.update(None, "a", 1, slot=-1), ValueError, "slot"),
        (lambda b: b.update(None, "a", 1, slot=0.5), TypeError, "slot"),
        (lambda b: b.update_many(None, ["a", "b"], [1, 7]), ValueError, "reward.*row 1"),
        (lambda b: b.update_many(None, ["a", "b"], [1, 0], slots=[0, 5000]), ValueError, "slot.*row 1"),
        (lambda b: b.update_many(None, ["a", "b"], [1, 0], slots=[0]), ValueError, "slots must have 2"),
        (lambda b: b.update_many(None, ["a", "b"], [1]), ValueError, "rewards must have 2"),
        (lambda b: b.update_many([], ["a", "b"], [1, 0]), ValueError, "contexts must have 2"),
        (
            lambda b: b.select(None, RecordBandit(categorical=["x"]).prepare(["a"])),
            ValueError,
            "same categorical",
        ),
    ],
)
def test_a_bad_call_changes_nothing(call, error, message):
    bandit = taught({"price": 3}, None, epsilon=0.5)
    with refused(bandit, error, message):
        call(bandit)


@pytest.mark.parametrize(
    "options",
    [
        {"categorical": "zip"},
        {"categorical": [1]},
        {"max_memory": 1000},
        {"max_memory": 2**40},
        {"max_memory": "1"},
        {"explore": "thompson"},
        {"epsilon": 2},
    ],
    ids=repr,
)
def test_a_bad_option_is_refused_by_name(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        RecordBandit(**options)


def test_options_make_a_like_bandit():
    bandit = RecordBandit("poisson", categorical=iter(["b", "a"]), max_memory=10**6, half_life=9, seed=1)
    assert bandit.categorical == ("a", "b")
    assert RecordBandit(bandit.family, **bandit.options).to_bytes() == bandit.to_bytes()


def test_a_catalogue_answers_as_its_actions_do_while_the_bandit_learns(rng):
    items = [{"id": n, "price": rng.lognormal(), "taste": rng.normal(size=3)} for n in range(3000)]
    bandit = RecordBandit(categorical=["id"])
    catalogue = pickle.loads(pickle.dumps(bandit.prepare(items)))
    for row in range(30):
        context = {"age": row}
        bandit.update(context, catalogue[row], row % 2)
        assert_array_equal(bandit.scores(context, catalogue), bandit.scores(context, items))
    assert len(catalogue) == 3000


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frame_reads_like_its_records(library):
    frame = pytest.importorskip(library).DataFrame
    contexts = {
        "zip": [2**60 + 1, 2, 3],
        "age": [1.5, None, 3],
        "city": ["a", None, "b"],
        "new": [True, False, None],
    }
    actions = {"id": ["x", "y", "x"], "tags": [["p", "q"], [], None], "size": [{"cm": 1}, {"cm": 2}, None]}
    rows = [
        [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
        for table in (contexts, actions)
    ]
    framed, listed = (RecordBandit(categorical=["zip"], seed=0) for _ in range(2))
    rest = frame({"reward": [1, 0, 1], "slot": [None, 2, 1]})
    framed.update_many(frame(contexts), frame(actions), rest["reward"], slots=rest["slot"])
    for arguments in zip(*rows, [1, 0, 1], [1, 1, 1], [None, 2, 1], strict=True):
        listed.update(*arguments)
    assert framed.to_bytes() == listed.to_bytes()
    assert_array_equal(framed.scores(None, frame(actions)), listed.scores(None, rows[1]))


def test_the_marks_and_types_of_pandas_read_like_plain_values():
    pd = pytest.importorskip("pandas")
    table = pd.DataFrame({"n": [1, None], "kind": ["a", None], "when": [pd.NaT, pd.NaT]}, index=[7, 3])
    for odd in table, table.convert_dtypes(), table.astype({"kind": "category"}):
        bandit, plain = RecordBandit(seed=0), RecordBandit(seed=0)
        bandit.update_many(odd, pd.Series(["x", "y"]), [1, 0])
        bandit.update(odd.iloc[0], "x", 1)
        plain.update_many([{"n": 1, "kind": "a"}, None, {"n": 1, "kind": "a"}], ["x", "y", "x"], [1, 0, 1])
        assert bandit.to_bytes() == plain.to_bytes()
    with pytest.raises(ValueError, match="'n' twice"):
        bandit.select(None, table[["n", "n"]])
