"""An exported model gives the model's answers."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sknbon
from sknbon import Corpus, TextClassifier, TextRegressor
from sknbon.export import _to_onnx, to_onnx
from tests.helpers import Thesaurus, apply, open_onnx, run_python, synonyms, topics
from tests.test_many_classes import titles
from tests.test_saving import SAVED, load_saved
from tests.test_tokenizer import TRICKY

TEXTS, Y = topics(150, 8, 3)
NEW = ["", "?", "你好", "T0w1, t0w1 wx1 t2w3!", "t1w1" * 40, *topics(20, 8, 3, seed=1)[0]]
PIECES = [
    *TRICKY,
    *TRICKY[:16] * 2,
    "qu'",
    "L'",
    "dell'",
    "the ",
    "it's ",
    "c'est ",
    ":-",
    "<",
    ">",
    "i",
]
PIECES = [own for own in PIECES if own != "\ud83d"]  # UTF-8 cannot carry half a pair


def tricky(n_texts, seed):
    rng = np.random.default_rng(seed)
    return [
        "".join(PIECES[i] for i in rng.integers(len(PIECES), size=rng.integers(12)))
        for _ in range(n_texts)
    ]


@pytest.fixture
def export(tmp_path):
    """Return a function from a model to one that runs its file."""

    def export(model):
        to_onnx(model, tmp_path / "model.onnx")
        session = open_onnx(tmp_path / "model.onnx")

        def run(X):
            columns = X if isinstance(X, pd.DataFrame) else {"text": X}
            return session.run(
                None,
                {
                    own.name: np.array(columns[own.name], float)
                    if own.type == "tensor(double)"
                    else np.array(list(map(str, columns[own.name])), object)
                    for own in session.get_inputs()
                },
            )

        return run

    return export


def assert_agree(run, model, X):
    outputs = run(X)
    assert_allclose(outputs[-1], apply(model, X), atol=1e-4)
    if len(outputs) == 2:
        is_clear = abs(np.diff(np.sort(outputs[1])[:, -2:]))[:, 0] > 1e-4
        assert_array_equal(outputs[0][is_clear], model.predict(X)[is_clear])


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"lowercase": False, "ngram_range": (2, 3), "char_ngram_range": (1, 3)},
        {"strip_accents": True, "stop_words": "english"},
        {
            "strip_accents": "ascii",
            "stop_words": ["c'est", "a", "½"],
            "char_ngram_range": None,
        },
    ],
)
def test_tricky_strings_agree(export, parameters):
    texts = tricky(3000, 0)
    model = TextClassifier(random_state=0, **parameters).fit(
        texts, [len(text) % 2 + ("a" in text) for text in texts]
    )
    run = export(model)
    assert_agree(run, model, texts + tricky(5000, 1))
    for text in tricky(200, 2):  # alone, many take the short way
        assert_agree(run, model, [text])


def test_every_character_agrees(export):
    points = [
        *range(0xD800),
        *range(0xE000, 0x20000),
        *range(0x2F800, 0x2FA20),
        *range(0xE0000, 0xE0200),
    ]
    texts = [
        " ".join(f"a{c}{c} {c}\u0301Σ" for c in map(chr, points[i : i + 8]))
        for i in range(0, len(points), 8)
    ]
    model = TextRegressor(ngram_range=(1, 1), char_ngram_range=None, random_state=0)
    model.fit(texts, [len(text.encode()) + i % 8 for i, text in enumerate(texts)])
    assert_agree(export(model), model, texts)


@pytest.mark.parametrize(
    "fit",
    [
        lambda: TextClassifier().fit(TEXTS, np.array(["a", "é", "<b>"])[Y]).compress("int8", 300),
        lambda: TextClassifier().fit(TEXTS, Y > 0),
        lambda: TextClassifier().fit(TEXTS, np.arange(150) // 2),
        lambda: TextClassifier().fit(TEXTS, np.column_stack([Y > 0, Y < 2])),
        lambda: TextClassifier().fit(*titles(1800, 600)),
        lambda: TextClassifier(encoder=Thesaurus(), distill=True).fit(TEXTS, Y, None, Corpus(NEW)),
        lambda: TextRegressor().fit(TEXTS, 1e9 + Y),
    ],
)
def test_every_kind_of_target(export, fit):
    assert_agree(export(model := fit()), model, NEW + titles(20, 600, 1)[0])


def test_batches_of_any_shape_and_the_metadata(export, tmp_path):
    run = export(model := TextClassifier().fit(TEXTS, np.array(["a", "b", "c"])[Y]))
    assert [own.shape for own in run([])] == [(0,), (0, 3)]
    for batch in ["", ""], [" ".join(TEXTS * 200)[: 10**6]], ["t" * 10**6, "\u0301" * 10**4]:
        assert_agree(run, model, batch)
    assert_array_equal([run([text])[1][0] for text in NEW], run([*NEW, "Σ²"])[1][:-1])
    onnx.checker.check_model(saved := onnx.load(tmp_path / "model.onnx"), full_check=True)
    metadata = {own.key: own.value for own in saved.metadata_props}
    assert metadata == {"classes": '["a", "b", "c"]', "sknbon_version": sknbon.__version__}


def test_repeated_words_give_the_same_bits_in_any_batch(export):
    run = export(TextRegressor(char_ngram_range=None, random_state=0).fit(TEXTS, Y))
    texts = [f"t0w{i} " * n + f"t2w{i}" for i in range(20) for n in (7, 37, 47)]
    assert_array_equal([run([text])[0][0] for text in texts], run(texts)[0])


def test_a_frame_has_an_input_for_each_column(export):
    def frame(texts, y):
        numbers = np.where(np.arange(len(y)) % 7, y + np.arange(len(y)) % 5 / 3, np.nan)
        kinds = pd.Categorical(np.array(["web", "app", None, "fax"])[y + np.arange(len(y)) % 2])
        others = {"price": numbers, "kind": kinds, "seen": y > 0, "same": 1.0}
        return pd.DataFrame({"subject": texts, "none": "", "the body": texts[::-1]} | others)

    model, X = TextClassifier().fit(frame(TEXTS, Y), Y), frame(NEW, np.arange(25) % 3)
    X.loc[1:2, "price"], X.loc[0, "the body"] = [-5, 1e9], ""
    assert_agree(
        run := export(model), model, X.assign(kind=X["kind"].cat.rename_categories({"fax": "new"}))
    )
    assert run(X[:0])[1].shape == (0, 3)
    with pytest.raises(ValueError, match="column is named 'label'"):
        export(TextClassifier().fit(pd.DataFrame({"label": TEXTS}), Y))


@pytest.mark.parametrize("name", ["labels", "regressor", "frame"])
def test_released_models_are_exported(export, name):
    model, X, expected = load_saved(SAVED[0].with_name("format-3.pickle.xz"))[name]
    assert_allclose(
        export(model)(pd.DataFrame(X) if name == "frame" else X)[-1], expected, atol=1e-4
    )


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda: TextClassifier(tokenizer=str.split).fit(TEXTS, Y), "tokenizer, which is Python"),
        (lambda: TextClassifier(preprocessor=str.strip).fit(TEXTS, Y), "preprocessor"),
        (lambda: TextClassifier().fit([own.split() for own in TEXTS], Y), "lists of tokens"),
        (
            lambda: TextClassifier(encoder=Thesaurus()).fit(*synonyms(30)),
            "an encoder.*distill=True",
        ),
        (
            lambda: make_pipeline(FunctionTransformer(list), TextClassifier()).fit(TEXTS, Y),
            "a FunctionTransformer before its last step",
        ),
        (lambda: TextClassifier().fit(TEXTS, Y.astype(np.uint64) + 2**63), "too large"),
        (lambda: "model.skops", "is a str, and not an estimator"),
    ],
)
def test_what_cannot_be_exported_is_refused(tmp_path, fit, message):
    with pytest.raises(ValueError, match=message):
        to_onnx(fit(), tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_a_failure_leaves_the_old_file(monkeypatch, tmp_path):
    (path := tmp_path / "model.onnx").write_text("old")
    with pytest.raises(NotFittedError):
        to_onnx(TextClassifier(), path)
    model = TextClassifier().fit(TEXTS, Y)
    monkeypatch.setattr("sknbon.export._fields.LONGEST_WORD", 1)
    with pytest.raises(RuntimeError, match="no file was written"):
        to_onnx(model, path)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"extra, \[onnx\]"):
        _to_onnx.to_onnx(model, path)
    assert path.read_text() == "old"


def test_the_size_guard_counts_the_tables_of_nodes(tmp_path):
    to_onnx(TextClassifier().fit(TEXTS, Y), path := tmp_path / "model.onnx")
    assert _to_onnx._count_bytes(onnx.load(path).graph) > path.stat().st_size


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux gives it")
def test_one_long_text_does_not_pad_the_whole_batch(tmp_path):
    to_onnx(TextClassifier().fit(TEXTS, Y), path := tmp_path / "model.onnx")
    code = f"""
import onnxruntime
texts = ["t0w1"] * 639 + ["t1w1 " * 20000]
onnxruntime.InferenceSession({str(path)!r}).run(None, {{"text": texts}})
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""
    assert int(run_python(code)) < 500_000  # kB


def test_node_gives_the_same_answers(tmp_path):
    if not (
        shutil.which("node") and Path(os.environ.get("NODE_PATH", ""), "onnxruntime-node").is_dir()
    ):
        pytest.skip("needs Node.js, and onnxruntime-node in NODE_PATH")
    model, texts = (
        TextClassifier().fit(TEXTS, np.array(["a", "b", "c"])[Y]),
        [*NEW, "T0W1 é²Σ 👍🏽"],
    )
    to_onnx(model, tmp_path / "model.onnx", with_classes=True)
    script = Path(__file__).parents[1] / "examples" / "predict.js"
    printed = subprocess.check_output(["node", script, tmp_path / "model.onnx", *texts], timeout=60)
    found = json.loads(printed)
    assert found["classes"] == ["a", "b", "c"]
    assert found["labels"][3:] == model.predict(texts).tolist()[3:]
    assert_allclose(found["probabilities"], model.predict_proba(texts).ravel(), atol=1e-4)
