"""The papers' models, and the blends that hold them, give their answers in ONNX too."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge, SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from sknbon import (
    BowCNNClassifier,
    CGNRVectorizer,
    Corpus,
    LGNRVectorizer,
    NBWeighter,
    NgramExtractor,
    OneHotConcat,
    SeqCNNClassifier,
    TextClassifier,
    TextRegressor,
    TGNRVectorizer,
)
from sknbon.export import to_onnx
from tests.helpers import open_onnx, topics
from tests.test_saving import SAVED, load_saved

TEXTS, Y = topics(150, 12, 3)
TEXTS = [f"{text}, the end" for text in TEXTS]
TAGS = np.column_stack([Y > 0, Y < 2])
NEW = ["", "?", "你好 zz", "T0w1, t0w1 wx1 t2w3!", "zz yy xx t0w1 a b c d e f t1w1 w1 w1 w1 qq"]
NEW += [*topics(12, 9, 3, seed=1)[0], " ".join(TEXTS) + " zz" * 700, "w1"]


def assert_agrees(model, folder, X=NEW):
    """Each output is Python's, whatever the batch. Return the file's size."""
    to_onnx(model, path := folder / "model.onnx")
    session = open_onnx(path)
    names = [own.name for own in session.get_outputs()]
    columns = dict(X) if isinstance(X, pd.DataFrame) else {"text": X}

    def run(rows):
        return session.run(None, {k: np.array(own, object)[rows] for k, own in columns.items()})

    methods = {"probabilities": "predict_proba", "scores": "decision_function"}
    methods |= {"vectors": "transform", "prediction": "predict"}
    found = run(slice(None))
    assert_allclose(found[-1], getattr(model, methods[names[-1]])(X), 1e-4, 3e-4)
    if "label" in names:
        assert_array_equal(found[0][3:], model.predict(X)[3:])
    assert_array_equal(np.concatenate([run([i])[-1] for i in range(len(X))]), found[-1])
    assert not len(run(slice(0))[-1])
    return path.stat().st_size


SMALL = {"n_filters": 70, "n_epochs": 3, "batch_size": 30, "max_features": 150, "random_state": 0}
SIDE = {"char_ngram_range": (2, 4), "n_region_components": 70}


@pytest.mark.parametrize(
    ("cnn", "y"),
    [
        (SeqCNNClassifier(region_size=(1, 2, 4), n_pooling_units=3, **SMALL), Y),
        (SeqCNNClassifier(stride=2, pooling="average", loss="squared_error", **SMALL), Y > 0),
        (SeqCNNClassifier(region_size=4, **SIDE, **SMALL), TAGS),
        (BowCNNClassifier(region_size=(1, 5), stride=1, variable_stride=True, **SMALL), Y),
        (BowCNNClassifier(region_size=4, stride=3, variable_stride=True, **SMALL), Y),
        (BowCNNClassifier(stride=3, variable_stride=False, pooling="max", **SMALL), Y),
        (BowCNNClassifier(region_size=6, stride=2, n_pooling_units=4, **SIDE, **SMALL), Y),
    ],
)
def test_cnns(tmp_path, cnn, y):
    unlabeled = Corpus(TEXTS) if cnn.char_ngram_range else None
    assert_agrees(clone(cnn).fit(TEXTS, y, X_unlabeled=unlabeled), tmp_path)


def tgnr(**parameters):
    return TGNRVectorizer(n_components=40, n_epochs=3, random_state=0, **parameters)


@pytest.mark.parametrize(
    ("steps", "y"),
    [
        ([tgnr(char_ngram_range=(3, 4), weighting="tfidf")], Y),
        ([CGNRVectorizer(n_components=9, n_epochs=1, center=False), LinearSVC()], Y),
        ([tgnr(norm=None, ngram_range=(2, 3)), Ridge()], np.column_stack([Y, -Y])),
        ([LGNRVectorizer(stop_words="english"), SGDClassifier("log_loss", alpha=0.1)], Y),
        ([NgramExtractor(keep_punctuation=False), LogisticRegression()], Y > 0),
        ([NgramExtractor(), NBWeighter(norm="l2"), tgnr(min_df=2), Ridge()], Y),
        ([OneHotConcat(tgnr(weighting="nb")), OneVsRestClassifier(LogisticRegression())], TAGS),
        ([SeqCNNClassifier(**SMALL), FixedThresholdClassifier(LinearSVC(), threshold=0.8)], Y > 0),
    ],
)
def test_pipelines(tmp_path, steps, y):
    assert_agrees(make_pipeline(*map(clone, steps)).fit(TEXTS, y), tmp_path)


@pytest.mark.parametrize(
    ("last", "y"),
    [
        (OneVsRestClassifier(Ridge()), TAGS),
        (OneVsRestClassifier(GridSearchCV(LinearSVC(), {"C": [1]}, cv=2)), Y),
        (FixedThresholdClassifier(SGDClassifier(alpha=1e-6, random_state=0), threshold=60), Y > 0),
        (
            FixedThresholdClassifier(
                SGDClassifier(alpha=1e-6, random_state=0), threshold=60, pos_label=False
            ),
            Y > 0,
        ),
    ],
)
def test_labels_that_are_not_cut_at_0(tmp_path, last, y):
    model = make_pipeline(NgramExtractor(), clone(last)).fit(TEXTS, y)
    to_onnx(model, tmp_path / "model.onnx")
    texts = [*TEXTS, *NEW]
    [found] = open_onnx(tmp_path / "model.onnx").run(["label"], {"text": texts})
    assert_array_equal(found, model.predict(texts))


def test_a_threshold_on_other_probabilities_is_refused(tmp_path):
    model = FixedThresholdClassifier(
        make_pipeline(NgramExtractor(), SGDClassifier("modified_huber"))
    )
    with pytest.raises(ValueError, match="not sigmoids"):
        to_onnx(model.fit(TEXTS, Y > 0), tmp_path / "model.onnx")


@pytest.mark.usefixtures("without_trials")
def test_blends_with_a_cnn_and_vectors(tmp_path):
    frame, new = (pd.DataFrame({"a": own, "b": own[::-1]}) for own in (TEXTS, NEW))
    new.loc[0, "b"] = ""
    model = TextClassifier(preset="accurate", random_state=0)
    model.fit(frame[::3], Y[::3], X_unlabeled=Corpus(TEXTS))
    assert {own.kind for own in model._blend_.scorers} == {"linear", "vectors", "cnn"}
    assert_agrees(model, tmp_path, new)
    assert_agrees(TextRegressor().fit(TEXTS, Y, X_unlabeled=Corpus(NEW)), tmp_path)


@pytest.mark.parametrize(
    "model", [SeqCNNClassifier(n_filters=1000, n_epochs=1), TGNRVectorizer(n_epochs=1)]
)
def test_a_compressed_model_stays_small(tmp_path, model):
    model = clone(model).fit(TEXTS, Y)
    assert assert_agrees(model.compress("int8"), tmp_path) < assert_agrees(model, tmp_path) - 7e5


def test_a_linear_model_is_folded_into_a_plain_sum(tmp_path):
    vectorizer = FrozenEstimator(TGNRVectorizer(norm=None, n_epochs=1).fit(TEXTS))
    model = make_pipeline(vectorizer, LogisticRegression()).fit(TEXTS, Y)
    saved = assert_agrees(vectorizer, tmp_path) - assert_agrees(model, tmp_path)
    assert saved > 0.9 * vectorizer.ngram_vectors_.nbytes


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([tgnr(), RandomForestClassifier(2)], "RandomForestClassifier is not a linear model"),
        ([tgnr(), SVC(kernel="linear")], "SVC is not a linear model with a score for each class"),
        ([tgnr(), PoissonRegressor()], "PoissonRegressor is not a linear"),
        ([TfidfVectorizer(), LinearSVC()], "TfidfVectorizer has no graph"),
        ([NgramExtractor(), TfidfTransformer(), LinearSVC()], "TfidfTransformer has no graph"),
        ([NgramExtractor()], "output is sparse"),
        ([tgnr(tokenizer=str.split)], "Python code"),
    ],
)
def test_refusals(tmp_path, steps, message):
    with pytest.raises(ValueError, match=message):
        to_onnx(make_pipeline(*map(clone, steps)).fit(TEXTS, Y), tmp_path / "model.onnx")


def test_released_models(tmp_path):
    saved = load_saved(SAVED[0].with_name("format-4.pickle.xz"))
    for name in "packed CNN", "packed blend", "bow", "float16", "pretrained":
        assert_agrees(saved[name][0], tmp_path, saved[name][1][:5])
    with pytest.raises(ValueError, match="Fit it again"):
        to_onnx(load_saved(SAVED[0])["tgnr"][0], tmp_path / "model.onnx")
