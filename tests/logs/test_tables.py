"""The reader and the encoding, against features worked out by hand."""

import gzip
import json
import unicodedata
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import glb_fast
from glb_fast.logs import TableWarning
from glb_fast.logs._survey import Survey
from glb_fast.logs._table import ArrowCells, Table
from glb_fast.schema import Schema
from glb_fast.schema._cells import as_number

pytestmark = pytest.mark.filterwarnings("ignore:the header is taken")

CLEAN = "price,city,member,label\n10.5,Paris,true,1\n20,Köln,false,2\n-3,Paris,true,10\n"
# member, price, köln, paris
FEATURES = [[1, 10.5, 0, 1], [0, 20, 1, 0], [1, -3, 0, 1]]


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def surveyed(table, ignore=(), categorical=()):
    label = table.names.find("label")
    features, forced = table.feature_columns([label], ignore, categorical)
    return Survey(table.frames([label, *features]), label, forced)


def read(path, ignore=(), categorical=(), **options):
    table = Table(path, ["label"], **options)
    survey = surveyed(table, ignore, categorical)
    encoding, arms = Schema.from_json(survey.encoding().to_json()), survey.arms()
    features, labels = [], []
    for frame in table.frames():
        features += encoding.rows(frame).tolist()
        labels += frame.arms("label", arms)
    return features, labels


SAME_TABLE = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "capitals": CLEAN.upper(),
    "one value in another case": CLEAN.replace("Paris", "paris", 1),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "empty rows": CLEAN.replace("\n", "\n\n  \n,,,\n"),
    "a title": "Sales report\n\n" + CLEAN,
    "a padded title": "Sales report,,,\n,,,\n" + CLEAN,
    "a separator at each line's end": CLEAN.replace("\n", ",\n"),
    "a separator after the header alone": CLEAN.replace("\n", ",\n", 1),
    "a separator after each row alone": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "a separator after one row": CLEAN.replace(",2\n", ",2,,\n"),
    "a row index": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "columns reversed": "\n".join(",".join(line.split(",")[::-1]) for line in CLEAN.splitlines()),
    "a line break in a cell": CLEAN.replace("Köln", '"Köln\n"'),
    "a label with a point": CLEAN.replace(",2\n", ",2.0\n"),
    "SQL in a name": CLEAN.replace("price", '"p""\'); DROP TABLE t; -- $path [/red]"'),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_a_table_reads_alike_however_it_was_saved(save, form):
    assert read(save(SAME_TABLE[form])) == (FEATURES, [1, 2, 10])


@pytest.mark.parametrize(
    "name", ["t[1].csv", "t*.csv", "t?.csv", "it's.csv", "e\\[1].csv", "~t.csv", "day=3/t.csv"]
)
def test_a_file_name_is_only_a_name(save, name):
    save(CLEAN.replace("20", "99"), "t1.csv")
    assert read(save(CLEAN, name)) == (FEATURES, [1, 2, 10])


def test_gzip_and_parquet(save):
    zipped = save(gzip.compress(CLEAN.encode()), "table.csv.gz")
    duckdb.read_csv(str(zipped)).write_parquet(str(zipped.with_name("table.parquet")))
    assert read(zipped) == read(zipped.with_name("table.parquet")) == (FEATURES, [1, 2, 10])


def test_decimal_commas_need_the_option(save):
    path = save(CLEAN.replace(",", ";").replace(".", ","))
    with pytest.raises(ValueError, match=r"row 1, column 'price': '10,5' is not a number.*--decimal-comma"):
        read(path)
    assert read(path, decimal_comma=True)[0] == FEATURES
    with pytest.raises(ValueError, match=r"'1\.234' is not a number"):
        read(save("x;label\n1,5;a\n1.234;b\n"), decimal_comma=True)


def test_a_missing_number_is_the_mean_and_a_flag_and_missing_text_is_no_level(save):
    features, _ = read(save("x,y,label\n1,u,a\n,,b\nNA,v,a\n5,u,b\n"))
    assert features == [[1, 0, 1, 0], [3, 1, 0, 0], [3, 1, 0, 1], [5, 0, 1, 0]]


@pytest.mark.parametrize("date", ["2024-01-31", "2024-01-31 12:00:00+01", "31/01/2024", "31 Jan 2024", ""])
def test_dates_and_empty_columns_are_left_out_with_a_warning(save, date):
    with pytest.warns(TableWarning, match="column 'when' is left out"):
        assert read(save(f"x,when,label\n1,{date},a\n2,{date},b\n"))[0] == [[1], [2]]


def test_age_bands_are_text_and_numbers_can_be_made_categories(save):
    path = save("age,band,zip,label\n18-25,18_25,75001,a\n26-35,26_35,50667,b\n")
    assert read(path, categorical=["ZIP"])[0] == [[1, 0, 1, 0, 0, 1], [0, 1, 0, 1, 1, 0]]


def test_lookalike_values_are_one_feature_but_two_arms(save):
    with pytest.warns(TableWarning, match="holds both 'Yes' and 'yes"):
        assert read(save("x,label\nNew York,Yes\nnew\u00a0york,yes.\n")) == ([[1], [1]], ["Yes", "yes."])


def test_an_identifier_is_refused_until_it_is_ignored(save):
    path = save("user,x,label\n" + "".join(f"u{i},{i},{i % 2}\n" for i in range(50)))
    with pytest.raises(ValueError, match=r"'user' looks like an identifier.*--records.*--ignore"):
        read(path)
    assert read(path, ignore=["user"], rows=2)[0] == [[0], [1]]


def test_too_many_features_are_refused(save):
    rows = "".join(f"v{i % 900}," * 5 + f"{i % 2}\n" for i in range(1800))
    with pytest.raises(ValueError, match=r"4,500 features.*'a' makes 900"):
        read(save("a,b,c,d,e,label\n" + rows))


@pytest.mark.parametrize(
    ("last_row", "message"),
    [
        ("oops,a", "row 30,001, column 'x': 'oops' is not a number"),
        ("1,a,extra", "row 30,001: .*does not have the 2 cells of the header: 1,a,extra"),
        ("1,a,,7", "row 30,001: .*does not have the 2 cells of the header: 1,a,,7"),
        ("1", "does not have the 2 cells of the header: 1 "),
        ('1,"a\n2,b\n1,a\n', "opens a quote and never closes it"),
    ],
)
def test_a_fault_far_down_the_file_is_found(save, last_row, message):
    with pytest.raises(ValueError, match=message):
        read(save("x,label\n" + "1,a\n2,b\n" * 15_000 + last_row))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,label\n", "no rows"),
        ("x,class\n1,a\n", "no column 'label'; its columns are 'x', 'class'"),
        ("x,X,label\n1,2,a\n", "two columns named 'x'"),
        ("x,label\n1,a\n2,a\n", "holds only 'a'"),
        ("x,label\n1,a\n2,\n3,b\n", "row 2, column 'label': an empty cell names no arm"),
        ("x,label\n1,a\ninf,b\n3,b\n", "row 2, column 'x': 'inf' is not a number"),
        ("x,label\n1,a\n1e200,b\n", "row 2, column 'x': '1e200'"),
        ("x,label\n1 kg,a\n2 kg,b\n", "'1 kg' is not a number"),
        (CLEAN.encode("latin-1"), "not utf-8"),
    ],
)
def test_a_bad_table_gets_a_message_that_names_the_cause(save, content, message):
    with pytest.raises(ValueError, match=message):
        read(save(content))


def test_a_saved_encoding_reads_values_that_it_has_not_seen(save):
    encoding = surveyed(Table(save(CLEAN))).encoding()
    (frame,) = Table(save("City,extra,member,price\nOslo,x,true,\nKÖLN,y,0,7\n", "new.csv")).frames()
    with pytest.warns(TableWarning, match="column 'city' has values that the model has not seen"):
        np.testing.assert_allclose(encoding.rows(frame), [[1, 27.5 / 3, 0, 0], [0, 7, 1, 0]])


def test_flat_json_lines_are_a_table_whose_keys_may_come_and_go(save):
    rows = pd.read_csv(save(CLEAN)).to_dict("records")
    assert read(save("\n".join(map(json.dumps, rows)), "t.jsonl")) == (FEATURES, [1, 2, 10])
    lines = '{"label": "a", "x": null}\n\n{"x": 4, "label": "b"}\n{"label": "a", "x": 2, "y": "u"}\n'
    assert read(save(gzip.compress(lines.encode()), "t.jsonl.gz"))[0] == [[3, 1, 0], [4, 0, 0], [2, 0, 1]]


def test_the_index_of_a_filtered_frame_is_no_feature(save):
    frame = pd.read_csv(save(CLEAN)).set_axis([5, 9, 2]).astype({"city": "category"})
    frame.to_parquet(path := save("", "t.parquet"))
    assert read(path) == (FEATURES, [1, 2, 10])


@pytest.mark.parametrize("separator", ";\t")
def test_commas_in_an_address_are_not_the_separator(save, separator):
    rows = [
        ("street, no, city, zip, land", "x", "label"),
        ("a, 1, b, 2, c", "1", "p"),
        ("d, 3, e, 4, f", "2", "q"),
    ]
    path = save("".join(separator.join(row) + "\n" for row in rows))
    assert read(path) == ([[1, 1, 0], [2, 0, 1]], ["p", "q"])
    assert read(save(CLEAN.replace(",", ":")), separator=":")[0] == FEATURES


@pytest.mark.parametrize("rows", [10, 400_000])
@pytest.mark.parametrize(
    "damage", [lambda z: z[:-20], lambda z: z[:-4], lambda z: z[:-8] + bytes(4) + z[-4:]]
)
def test_damaged_gzip_is_refused(save, damage, rows):
    with pytest.raises(ValueError, match="gzip data are cut short or damaged"):
        read(save(damage(gzip.compress(b"x,label\n" + b"1,a\n2,b\n" * rows, 1)), "t.csv.gz"))


def test_bad_rows_are_skipped_and_counted_on_request_across_blocks(save):
    rows = [f"{i},{'ab'[i % 2]}" + {0: ",9", 1: ",", 2: "\n \n"}.get(i % 1000, "") for i in range(1, 300_001)]
    with pytest.warns(TableWarning, match="skipped 300 bad rows .* first is row 1,000"):
        features, _ = read(save("x,label\n" + "\n".join(rows)), skip_bad_lines=True)
    assert features == [[i] for i in range(1, 300_001) if i % 1000]


def test_ignore_takes_patterns_and_an_exact_name_wins(save):
    path = save("a1,a2,a[1],b*,bb,label\n1,2,3,4,5,p\n1,2,3,4,5,q\n")
    assert read(path, ignore=["A?"])[0][0] == [3, 4, 5]
    assert read(path, ignore=["a[1]", "b*"])[0][0] == [1, 2, 5]
    with pytest.raises(ValueError, match=r"no column 'c\*'"):
        read(path, ignore=["c*"])


@given(st.lists(st.text("0123456789.+-eE_ naNtruefals?,x", max_size=6) | st.floats().map(str), min_size=1))
def test_a_file_and_a_record_agree_on_what_a_number_is(cells):
    from_file, from_record = ArrowCells(pa.array(cells)).numbers, list(map(as_number, cells))
    np.testing.assert_array_equal(np.abs(from_file), np.abs(from_record))


def test_a_fitted_model_reads_records_as_it_read_its_table(command):
    rows = "".join(f"{size},{arm},{int((size == '1') == (arm == 'a'))}\n" for size in "1xyz" for arm in "ab")
    Path("log.csv").write_text("size,arm,reward\n" + rows * 20)
    command("fit log.csv -o records.glb --records")
    assert glb_fast.load("records.glb").predict({"size": 1}, ["a"])[0] > 0.8
    command("fit log.csv -o dense.glb")
    with pytest.warns(UserWarning, match="none of the model's columns"):
        glb_fast.load("dense.glb").predict({"sise": "1"})


def test_a_line_cut_before_its_reward_can_be_skipped(command):
    Path("log.csv").write_text("x,arm,reward\n1,a,1\n\n2,b,0\n3,a,")
    assert "skipped 1 bad row" in command("fit log.csv -o model.glb --skip-bad-lines").err
    assert glb_fast.load("model.glb").rounds == 2


def test_a_model_that_took_pandas_index_for_a_feature_still_decides_and_resumes(command):
    pd.DataFrame({"x": 1.0, "arm": ["a", "b", "a"], "reward": 1}, index=[0, 5, 6]).to_parquet("log.parquet")
    numbers = [{"name": name, "mean": 1.0, "flagged": False} for name in ("__index_level_0__", "x")]
    model = glb_fast.ContextualBandit(2, ["a", "b"])
    model.metadata = json.dumps({"format": "glb-fast columns 1", "numbers": numbers, "texts": []})
    model.save("model.glb")
    assert len(command("decide model.glb log.parquet").out.splitlines()) == 4
    command("fit log.parquet --resume model.glb -o model.glb")
    assert glb_fast.load("model.glb").rounds == 3
