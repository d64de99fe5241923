"""The command line, on files as people save them."""

import csv
import io
import json
import pickle
import re
import sys

import openpyxl
import pandas as pd
import pytest
import skops.io

from sknbon import TextClassifier
from tests.helpers import CSV, run_python, tickets, topics

TABLE, Y = tickets()
TEXTS = TABLE["text"].tolist()


def read(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


@pytest.mark.parametrize(("n_classes", "n_held_out"), [(2, "4,000"), (200, "3,200")])
def test_all_rows_are_held_out_unless_that_is_slow(run, tmp_path, n_classes, n_held_out):
    texts, y = topics(4000, 6, n_classes)
    pd.DataFrame({"text": texts, "label": y}).to_csv(tmp_path / "many.csv", index=False)
    assert f"4,000 rows, of which {n_held_out} were" in run("train many.csv --output m")[1]


def test_train_and_predict(run, tmp_path):
    status, report, _ = run("train clean.csv --text text --label label --output m")
    assert status == 0
    assert float(re.search(r"accuracy: ([\d.]+)%", report)[1]) > 90
    assert "commonest class, " in report
    assert re.search(r"100.0% +20  é", report)
    assert run("predict m clean.csv --explain --output out.csv")[0] == 0
    found = read((tmp_path / "out.csv").read_text("utf-8"))
    assert found.iloc[:, :3].values.tolist() == TABLE.values.tolist()
    model = skops.io.load("m", trusted=["sknbon.TextClassifier"])
    assert found["prediction"].tolist() == model.predict(TEXTS).tolist() == TABLE["label"].tolist()
    assert found["confidence"].astype(float).tolist() == pytest.approx(
        model.predict_proba(TEXTS).max(1), abs=1e-4
    )
    assert found["words"][59].startswith("t2w")
    in_python = TextClassifier(random_state=0).fit(TEXTS, TABLE["label"])
    assert (model.predict_proba(TEXTS) == in_python.predict_proba(TEXTS)).all()


SAVED = {
    "semicolons": (TABLE.to_csv(index=False, sep=";").encode(), "", None),
    "tabs": (TABLE.to_csv(index=False, sep="\t").encode(), "", None),
    "bars": (TABLE.to_csv(index=False, sep="|").encode(), "", None),
    "CRLF": (TABLE.to_csv(index=False, lineterminator="\r\n").encode(), "", None),
    "BOM": (TABLE.to_csv(index=False, quoting=csv.QUOTE_ALL).encode("utf-8-sig"), "", None),
    "UTF-16": (CSV.encode("utf-16"), "--encoding utf-16", "--encoding"),
    "UTF-16, no BOM": (CSV.encode("utf-16-le"), "--encoding utf-16-le", "--encoding"),
    "cp1252": (CSV.encode("cp1252"), "--encoding cp1252", "Line 4 .*--encoding"),
    "title": (f"Tickets, May\n\n{CSV}".encode(), "--skip-rows 1", "--skip-rows"),
    "blank rows": (f"\n,,\n{CSV}\n,,\n".replace("\n010", "\n\n , ,\n010").encode(), "", None),
    "header case": (CSV.replace("id,text,label", "id, Text ,LABEL").encode(), "", None),
    "header twice": (f"{CSV}id,text,label\n".encode(), "", None),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_csv_as_people_save_it(run, tmp_path, name):
    data, options, message = SAVED[name]
    (tmp_path / "saved.csv").write_bytes(data)
    run("train clean.csv --output clean")
    assert run(f"train saved.csv --output m {options}")[0] == 0
    found, expected = run(f"predict m saved.csv {options}")[1], run("predict clean clean.csv")[1]
    assert read(found).values.tolist() == read(expected).values.tolist()
    if message:
        status, _, errors = run("train saved.csv --output other")
        assert status == 1
        assert re.search(message, errors)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "jsonl", "tsv"])
def test_other_formats_in_and_out(run, suffix):
    run("train clean.csv --output clean")
    expected = run("predict clean clean.csv")[1]
    assert run(f"predict clean clean.csv --output t.{suffix}")[0] == 0
    assert run(f"train t.{suffix} --output m")[::2] == (0, "")
    _, found, note = run(f"predict m t.{suffix}")
    assert "already has a column 'prediction'" in note
    numbers = {"confidence": float, "confidence_new": float}  # a workbook has 1 for 1.0
    found = read(found).astype(numbers)
    assert found.iloc[:, :5].equals(read(expected).astype({"confidence": float}))
    assert found["confidence_new"].equals(found["confidence"])


def test_fasttext_files_and_standard_input(run, tmp_path, monkeypatch):
    lines = (f"__label__{y} {text}\n" for y, text in zip(Y[4:], TEXTS[4:], strict=True))
    (tmp_path / "train.txt").write_text("".join(lines))
    assert run("train train.txt --output m")[0] == 0
    for data, options in (
        (b"text\nt1w1, t1w2\n\nt2w1\n", ""),
        (b"t1w1, t1w2\n\nt2w1\n", "--format lines"),
    ):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        found = read(run(f"predict m {options}")[1])
        assert found["text"].tolist() == ["t1w1, t1w2", "", "t2w1"]
        assert found["prediction"][::2].tolist() == ["1", "2"]


def test_labels_are_merged_and_a_wrong_one_is_pointed_out(run):
    labels = TABLE["label"].tolist()
    labels[20:23], labels[30], labels[50] = ["B", " b", "b "], "", "b"
    TABLE.assign(label=labels).to_csv("t.csv", index=False)
    _, report, notes = run("train t.csv --output m")
    assert "Merged the labels 'b', 'B', ' b', 'b ' into 'b'" in notes
    assert "Left out 1 row whose 'label' is empty" in notes
    assert "most wrong:\n  row 52: b, but looks like é" in report
    assert "1  b -> é" in report


def test_a_label_with_a_stray_full_stop_is_named(run):
    TABLE.assign(label=["b.", "b+", *TABLE["label"][2:]]).to_csv("t.csv", index=False)
    notes = run("train t.csv --output m")[2]
    assert "Kept the labels 'b' and 'b.' apart" in notes
    assert "b+" not in notes


def test_tags_numbers_two_fields_and_unlabeled_texts(run, tmp_path):
    table = TABLE.assign(tags=[("", "x", "y; X")[i] for i in Y], stars=[f"{i},5" for i in Y])
    table.to_csv("t.csv", index=False)
    (tmp_path / "more.txt").write_text("t0w1 t0w2\nt1w1 t1w2\n")
    report = run(
        "train t.csv --text text id --label tags --tags ; --unlabeled more.txt --output m"
    )[1]
    assert float(re.search(r"all tags: ([\d.]+)%", report)[1]) > 90
    assert read(run("predict m t.csv")[1])["prediction"][[10, 30, 50]].tolist() == ["", "x", "x;y"]
    assert "row 2 of t.csv" in run("train t.csv --label stars --numeric --output m")[2]
    report = run("train t.csv --label stars --numeric --decimal , --unlabeled t.csv --output m")[1]
    assert float(re.search(r"Held-out R2: ([\d.]+)", report)[1]) > 0.7
    assert float(re.search(r"mean error of ([\d.]+)", report)[1]) < 0.35
    found = read(run("predict m t.csv --explain")[1])
    assert float(found["prediction"][50]) == pytest.approx(2.5, abs=0.4)


def test_text_stays_text_in_a_spreadsheet(run, tmp_path):
    cells = ["=1+1", "@SUM(A1)", "-5", "@ann hello", "#N/A"]
    (tmp_path / "t.jsonl").write_text(
        "".join(json.dumps({"text": own, "=A1": 1}) + "\n" for own in cells)
    )
    run("train clean.csv --output m")
    run("predict m t.jsonl --output out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [(own.value, own.data_type) for own in [*sheet["A"][1:], sheet["B1"]]] == [
        (own, "s") for own in [*cells, "=A1"]
    ]
    _, found, note = run("predict m t.jsonl")
    assert read(found)["text"].tolist() == ["'=1+1", "'@SUM(A1)", *cells[2:]]
    assert "before 3 cells" in note


def test_a_long_identifier_beside_a_null_is_kept(run, tmp_path):
    (tmp_path / "t.jsonl").write_text('{"text": "a", "id": 9007199254740993}\n{"text": null}\n')
    run("train clean.csv --output m")
    assert read(run("predict m t.jsonl")[1])["id"].tolist() == ["9007199254740993", ""]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", b",,\n", "is empty"),
        ("t.csv", b"text,label\n", "at least 2"),
        ("t.csv", b"text,label\na,x\nb,X\n", "at least 2"),
        ("t.csv", b"text,label\n,x\n,y\n", "no words"),
        ("t.csv", b"body,label\na,x\n", r"no column 'text'.*\['body', 'label'\]"),
        ("t.csv", b"text,text,label\na,b,x\n", "more than one column 'text'"),
        ("t.csv", b"text,label\na,x\nb,c,y\n", "line 3.*quotation marks"),
        ("t.csv", b"text,label\na,x\nb\nc,y\n", "Row 3 .* fewer cells"),
        ("t.tsv", b'text\tlabel\n"a\tx\nb\ty\nso "c"\tx\n', "--no-quoting"),
        ("t.tsv", b'text\tlabel\nb\ty\nd\tx\n"a\tx\n', "--no-quoting"),
        ("t.xlsx", b"text,label", "cannot be read as xlsx"),
        ("t.parquet", b"text,label", "cannot be read as Parquet"),
        ("t.jsonl", b'{"text": "a"}\n{', "Line 2 "),
        ("t.json", b"[1]", "not an object"),
        ("t.jsonl", b'{"text": ["a"], "label": 1}\n{"label": 2}', "row 1 .* list"),
    ],
)
def test_a_bad_file_gets_a_message_and_no_model(run, tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    status, _, errors = run(f"train {name} --output m")
    assert status == 1
    assert re.search(message, errors)
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train none.csv --output new", "none.csv"),
        ("train clean.csv --output clean.csv", "would replace"),
        ("train clean.csv --output no/new", "no folder"),
        ("train clean.csv --output new --text label", "different columns"),
        ("train clean.csv --output new --encoding klingon", "not a known encoding"),
        ("predict clean.csv clean.csv", "not a model"),
        ("predict pickled clean.csv", "not a model"),
        ("predict m clean.csv --output out.pdf", "must end in"),
        ("predict m bell.csv --output old.xlsx", "row 2 has a control character"),
    ],
)
def test_bad_commands_change_no_file(run, tmp_path, command, message):
    run("train clean.csv --output m")
    for name, data in {
        "pickled": pickle.dumps(1),
        "bell.csv": b"text\n\a",
        "old.xlsx": b"old",
    }.items():
        (tmp_path / name).write_bytes(data)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, _, errors = run(command)
    assert (status, message in errors) == (1, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_help_needs_no_numba():
    code = """
import atexit, runpy, sys
atexit.register(lambda: print(sorted({"numba", "pandas", "sklearn"} & set(sys.modules))))
sys.argv = ["sknbon", "--help"]
runpy.run_module("sknbon", run_name="__main__")
"""
    assert re.fullmatch(r"usage: sknbon.*predict.*\[\]", run_python(code), re.DOTALL)
