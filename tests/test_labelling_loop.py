"""From a pile of texts to a shipped model: the loop of commands, and what its reports say."""

import io
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from sknbon import Corpus, TextClassifier, TextClusterer, TextRegressor
from sknbon.inspection import cross_evaluate, expected_score, suggest
from tests.helpers import open_onnx, tickets, topics
from tests.test_cli import read

TABLE, Y = tickets()


def labels_learnt(run, command):
    """Return the number of rows in each class, as train's report gives them."""
    status, report, notes = run(f"train {command} --output m")
    assert status == 0, notes
    return {name: int(n) for n, name in re.findall(r"[%-] +(\d+)  (\S+)$", report, re.M)}, notes


def test_from_a_pile_to_a_shipped_model(run):
    texts, y = topics(900, 8, 6, signal=0.5)
    truth = dict(zip(texts, (f"team {own}" for own in y), strict=True))
    pd.DataFrame({"text": texts}).to_csv("pile.csv", index=False)

    def label(name, load, save):
        sheet = load(name)
        assert sheet["label"].isna().all()
        getattr(sheet.assign(label=sheet["text"].map(truth)), save)(name, index=False)
        return set(sheet["text"])

    status, listing, _ = run("cluster pile.csv --output clusters.csv")
    assert status == 0
    assert listing.startswith("Found 6 clusters in 900 rows")
    assert run("suggest pile.csv --n 40 --output first.xlsx")[0] == 0
    first = label("first.xlsx", pd.read_excel, "to_excel")
    assert "Expected accuracy" in run("train first.xlsx --unlabeled pile.csv --output model")[1]
    notes = run("suggest model pile.csv --exclude first.xlsx --n 120 --output second.csv")[2]
    assert "Skipped 40 rows" in notes
    assert "Expected accuracy on the 860 rows left" in notes
    assert not first & label("second.csv", pd.read_csv, "to_csv")

    sheet = pd.read_excel("first.xlsx")
    sheet.loc[0, "label"] = sheet["label"][sheet["label"] != sheet["label"][0]].iloc[0]
    sheet.to_excel("first.xlsx", index=False)
    assert run("train first.xlsx second.csv --suspects suspects.csv --output model")[0] == 0
    assert pd.read_csv("suspects.csv")["text"][0] == sheet["text"][0]
    suspects = pd.read_csv("suspects.csv")
    suspects.assign(label=suspects["text"].map(truth)).to_csv("suspects.csv", index=False)
    notes = run("train first.xlsx second.csv --corrections suspects.csv --output model")[2]
    assert notes == "suspects.csv changed the label of 1 row.\n"

    assert run("export model --output model.onnx")[0] == 0
    [found] = open_onnx("model.onnx").run(["label"], {"text": texts})
    assert np.mean(found == [truth[text] for text in texts]) > 0.9


def test_cluster_keeps_every_row_and_names_its_cluster(run):
    table = TABLE.assign(cluster="mine")
    table.loc[4, "text"] = ""
    table.to_csv("t.csv", index=False)
    _, listing, notes = run("cluster t.csv --n-clusters 3 --output out.csv")
    found = read(Path("out.csv").read_text("utf-8"))
    assert found.iloc[:, :4].values.tolist() == table.values.tolist()
    assert list(found)[4:] == ["cluster_new", "cluster_name"]
    in_python = TextClusterer(3, random_state=0).fit_predict(table["text"])
    assert found["cluster_new"].astype(int).tolist() == in_python.tolist()
    assert "already has a column 'cluster'" in notes
    assert found.iloc[4, 4:].tolist() == ["-1", ""]
    for (number, name), rows in found[5:].groupby(["cluster_new", "cluster_name"]):
        assert name.startswith(f"t{Y[rows.index[len(rows) // 2]]}w")
        size = (found["cluster_new"] == number).sum()
        assert f"\n{number}: {name} ({size} rows)\n      " in listing
    _, piped, described = run("cluster t.csv --n-clusters 3 --output -")
    assert read(piped).equals(found)
    assert listing in described
    assert "only 59 that are not blank" in run("cluster t.csv --n-clusters 99")[2]


def test_suggest_skips_labelled_texts_and_their_copies(run):
    sheet = TABLE.assign(label=[*TABLE["label"][:50], *[""] * 10])
    sheet.loc[59, "text"] = sheet["text"][10].upper()
    sheet.to_csv("sheet.csv", index=False)
    report = run("train sheet.csv --output m")[1]
    assert "Expected accuracy on the unlabeled rows: about" in report
    for model in "m", "":
        _, found, notes = run(f"suggest {model} sheet.csv")
        assert sorted(read(found)["id"].astype(int)) == list(range(50, 59))
        assert list(read(found)).count("label") == 1
        assert "Skipped 51 rows" in notes
    assert "no text left to label" in run("suggest m clean.csv")[2]
    assert read(run("suggest m clean.csv --label second")[1])["second"].tolist() == [""] * 20


def test_suggest_tells_a_model_from_a_file(run, monkeypatch):
    run("train clean.csv --output model.xlsx")
    TABLE[["text"]].to_excel("pile.xlsx", index=False)
    assert list(read(run("suggest pile.xlsx")[1])) == ["text", "label"]
    for model, added in ("model.xlsx", ["prediction", "confidence"]), ("", []), ("-", []):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"text\nt1w1\n")))
        assert list(read(run(f"suggest {model}")[1])) == ["text", *added, "label"]


def test_exclude_knows_a_text_as_we_wrote_it(run):
    texts = ["=café t0w1", "+ crème", "- déjà vu"]
    Path("pile.csv").write_bytes("\n".join(texts).encode("cp1252"))
    pile = "pile.csv --encoding cp1252 --no-header --text 1"
    run(f"suggest {pile} --n 2 --output first.csv")
    found = read(run(f"suggest {pile} --exclude first.csv")[1])["1"].tolist()
    assert sorted(found + pd.read_csv("first.csv")["1"].tolist()) == sorted(f"'{t}" for t in texts)
    assert "save it as UTF-8" in run(f"suggest {pile} --exclude pile.csv")[2]


def test_corrections_replace_fill_and_add(run):
    TABLE.assign(label=["", *TABLE["label"][1:]]).to_csv("sheet.csv", index=False)
    again = TABLE[20:30].assign(label="é", text=TABLE["text"][20:30].str.upper())
    more = pd.DataFrame(
        {"text": ["NA", "t2w1 t2w2 t2w3", TABLE["text"][59]], "label": ["NA", "é", ""]}
    )
    pd.concat([again, more]).to_csv("again.csv", index=False)
    sizes, notes = labels_learnt(run, "sheet.csv again.csv")
    assert "10 texts with different labels" in notes
    assert "--corrections" in notes
    sizes, notes = labels_learnt(run, "sheet.csv --group id --corrections again.csv")
    assert sizes == {"NA": 20, "b": 10, "é": 31}
    assert notes == (
        "again.csv changed the label of 11 rows, and added 1 row whose text was in no other file.\n"
    )


def test_a_suspect_that_is_left_alone_overrules_no_copy(run):
    copies = TABLE.iloc[[30] * 3].assign(label=["é", "b", "b"])
    table = pd.concat([TABLE, copies]).rename(columns={"label": "team", "text": "row"})
    table.to_csv("t.csv", index=False)
    options = "t.csv --text row --label team"
    before, _ = labels_learnt(run, f"{options} --suspects s.xlsx")
    suspects = pd.read_excel("s.xlsx")
    assert suspects["row"].tolist() == [62]
    assert labels_learnt(run, f"{options} --corrections s.xlsx")[0] == before
    suspects.assign(label="b").to_excel("s.xlsx", index=False)
    assert labels_learnt(run, f"{options} --corrections s.xlsx")[0] == {"NA": 20, "b": 23, "é": 20}


@pytest.mark.parametrize(
    ("columns", "option"),
    [
        ({"y": lambda y: ["a", "a;b", "c"][y]}, "--label y --tags ;"),
        ({"a": lambda y: int(y < 2), "b": lambda y: int(y > 0)}, "--label a b"),
        ({"y": lambda y: y + 0.5}, "--label y --numeric"),
        ({"prediction": lambda y: f"{y},5"}, "--label prediction --numeric --decimal ,"),
    ],
)
def test_suspects_of_tags_and_numbers_can_be_corrected(run, columns, option):
    y = [*Y[:59], 0]
    TABLE[["text"]].assign(**{k: list(map(f, y)) for k, f in columns.items()}).to_csv("t.csv")
    run(f"train t.csv {option} --suspects s.csv --output m")
    suspects = pd.read_csv("s.csv")
    assert suspects["row"][0] == 61
    suspects.loc[0, "label"] = suspects["prediction"][0]
    suspects.to_csv("s.csv", index=False)
    run(f"train t.csv {option} --corrections s.csv --suspects left.csv --output m")
    assert "label of 1 row." in run(f"train t.csv {option} --corrections s.csv --output m")[2]
    assert 61 not in pd.read_csv("left.csv")["row"].tolist()


@pytest.mark.parametrize("option", ["--label tags --tags ;", "--label a b"])
def test_a_row_that_was_passed_over_keeps_its_tags(run, option):
    table = TABLE.assign(tags=[("a", "a;b", "b")[i] for i in Y], a=1 * (Y < 2), b=1 * (Y > 0))
    table.to_csv("t.csv", index=False)
    again = table[:20].assign(tags=["b"] + [""] * 19, a=[0] + [""] * 19, b=[1] + [""] * 19)
    again.to_csv("again.csv", index=False)
    notes = run(f"train t.csv {option} --corrections again.csv --output m")[2]
    assert notes == "again.csv changed the label of 1 row.\n"


def test_one_sheet_of_tags(run):
    table = TABLE.assign(tags=[("a", "a;b", "b")[i] for i in Y], a=1 * (Y < 2), b=1 * (Y > 0))
    table = table.astype(str)
    table.loc[np.arange(60) % 3 > 0, ["tags", "a", "b"]] = ""
    table.to_csv("t.csv", index=False)
    assert "Trained on 20 rows" in run("train t.csv --label a b --output m")[1]
    assert len(read(run("suggest m t.csv --n 99")[1])) == 40
    assert "no tag applies to the 40 rows" in run("train t.csv --label tags --tags ; --output m")[2]


def test_corrections_that_disagree_are_refused(run):
    TABLE.iloc[[9, 9]].assign(label=["b", "é"]).to_csv("c.csv", index=False)
    status, _, errors = run("train clean.csv --corrections c.csv --output m")
    assert (status, "two labels, in row 2 and in row 3" in errors) == (1, True)
    assert (
        "would replace" in run("train clean.csv --corrections c.csv --suspects c.csv --output m")[2]
    )


def test_the_expected_score_is_the_pools_where_the_held_out_one_is_not():
    texts, y = topics(3000, 8, 6, signal=0.2)
    texts, rows, model = np.array(texts, object), np.zeros(0, int), None
    for _ in range(5):
        pool = np.setdiff1d(np.arange(3000), rows)
        rows = np.append(rows, pool[suggest(model, texts[pool], 60)])
        model = TextClassifier(random_state=0).fit(texts[rows], y[rows])
    pool = np.setdiff1d(np.arange(3000), rows)
    params = {"X_unlabeled": Corpus(texts[pool])}
    report = cross_evaluate(model, texts[rows], y[rows], params=params)
    truth = report.model.score(texts[pool], y[pool])
    assert report.score < truth - 0.15
    assert report.expected_score == pytest.approx(truth, abs=0.1)
    assert report.expected_score == expected_score(report.model, texts[pool])
    assert report.expected_score == expected_score(report.model, [*texts[pool], *[" "] * 900])
    assert f"unlabeled rows: about {report.expected_score:.0%}" in str(report)
    assert "Expected accuracy" in report._repr_html_()
    assert "Expected" not in str(cross_evaluate(model, texts[rows], y[rows]))


@pytest.mark.parametrize(("model", "y"), [(TextRegressor(), Y), (TextClassifier(), np.eye(3)[Y])])
def test_only_classes_have_an_expected_score(model, y):
    with pytest.raises(ValueError, match="one class"):
        expected_score(model.fit(TABLE["text"], y), ["t0w1"])


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (TextClassifier(random_state=0), 4),
        (TextClassifier(random_state=0), 80),
        (make_pipeline(TfidfVectorizer(), LogisticRegression()), 4),
    ],
)
def test_wrong_labels_are_counted_and_mistakes_are_not(model, n_classes):
    texts, y = topics(2400, 8, n_classes, signal=0.35)
    clean = cross_evaluate(model, texts, y)
    assert clean.n_probably_wrong < len(clean.suspects["row"]) / 5
    y[::20] = (y[::20] + np.random.default_rng(0).integers(1, n_classes, 120)) % n_classes
    report = cross_evaluate(model, texts, y)
    assert 60 < report.n_probably_wrong < 180
    assert np.mean(report.suspects["row"][: report.n_probably_wrong] % 20 == 0) > 0.7
    assert f"Of those, {report.n_probably_wrong} are probably wrong" in str(report)


def test_a_model_that_nothing_has_calibrated_expects_nothing(run):
    TABLE[::20].to_csv("names.csv", index=False)
    assert "Expected" not in run("train names.csv --unlabeled clean.csv --output m")[1]
    assert "Expected" not in run("suggest m clean.csv --label new")[2]


def test_class_weights_make_no_label_wrong():
    texts, y = topics(4000, 8, 2, signal=0.12)
    model = TextClassifier(class_weight="balanced", random_state=0)
    report = cross_evaluate(model, texts[:2200], y[:2200])
    assert report.n_probably_wrong < len(report.suspects["row"]) / 10
