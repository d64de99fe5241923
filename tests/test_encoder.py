"""Pretrained vectors in the blend, from an encoder or a column; the pool; the student."""

import pickle
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, Normalizer

from sknbon import (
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
from sknbon._blend import teaching
from sknbon.inspection import explain, explain_each
from tests.helpers import Thesaurus, apply, run_python, synonyms, topics

(TEXTS, Y), (TEST, Y_TEST), POOL = synonyms(30), synonyms(300, 1), synonyms(1500, 2)[0]
TARGETS = {
    "classes": (TextClassifier, lambda y: y),
    "two classes": (TextClassifier, lambda y: y == 1),
    "labels": (TextClassifier, lambda y: np.column_stack([y > 0, y < 2])),
    "numbers": (TextRegressor, lambda y: 1000 + 10 * y),
}
MODES = {"alone": (False, None), "pool": (False, Corpus(POOL)), "student": (True, Corpus(POOL))}


def classifier(**parameters):
    return TextClassifier(**{"encoder": Thesaurus(), "random_state": 0} | parameters)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("target", TARGETS)
def test_it_learns_what_only_the_encoder_knows(target, mode):
    (kind, turn), (distill, pool) = TARGETS[target], MODES[mode]
    assert kind().fit(TEXTS, turn(Y)).score(TEST, turn(Y_TEST)) < 0.8
    model = kind(encoder=Thesaurus(), distill=distill, random_state=0)
    assert model.fit(TEXTS, turn(Y), X_unlabeled=pool).score(TEST, turn(Y_TEST)) > 0.8
    assert model.validation_score_ > 0.65
    assert_array_equal(apply(pickle.loads(pickle.dumps(model)), TEST), apply(model, TEST))
    assert model.compress("int8", 20_000).score(TEST, turn(Y_TEST)) > 0.8
    for parts in explain_each(model, [TEST[0], "?", ""]):
        assert parts.contributions.sum() + parts.baseline == pytest.approx(parts.score, abs=1e-3)
    assert ("(encoder)" in explain(model, TEST[0]).features) != distill


@pytest.mark.parametrize("mode", MODES)
def test_the_accurate_preset_takes_an_encoder_and_gives_the_same_bits_on_any_threads(mode):
    model, pool = classifier(preset="accurate", distill=MODES[mode][0]), MODES[mode][1]
    one, three = (clone(model).set_params(n_jobs=n).fit(TEXTS, Y, X_unlabeled=pool) for n in (1, 3))
    assert one.score(TEST, Y_TEST) > 0.85
    assert_array_equal(one.predict_proba(TEST), three.predict_proba(TEST))


@pytest.mark.parametrize("mode", MODES)
def test_one_label_a_class_is_enough(mode):
    model = classifier(distill=MODES[mode][0]).fit(TEXTS[:3], Y[:3], X_unlabeled=MODES[mode][1])
    assert model.score(TEST, Y_TEST) > 0.8
    assert np.isnan(model.validation_score_)


def test_an_encoder_of_noise_costs_little():
    class Noise:
        def encode(self, texts):
            return [np.random.default_rng([*text.encode()]).normal(size=64) for text in texts]

    data, test = topics(600, 8, 3), topics(2000, 8, 3, seed=1)
    plain, noisy = (classifier(encoder=own).fit(*data).score(*test) for own in (None, Noise()))
    assert noisy > plain - 0.01


@pytest.mark.parametrize("distill", [False, True])
def test_no_teacher_sees_the_labels_that_judge_its_student(monkeypatch, distill):
    taught_on, guess = [], teaching._guess
    monkeypatch.setattr(
        teaching, "_guess", lambda task, *more: taught_on.append(task.digests) or guess(task, *more)
    )
    texts, y = synonyms(150)[0], np.random.default_rng(0).integers(2, size=150)
    pool = Corpus([text[:4] for text in texts] + [text[1:] for text in texts] + texts)
    model = classifier(encoder=Thesaurus(300), distill=distill).fit(texts, y, X_unlabeled=pool)
    assert model.validation_score_ < 0.62
    assert model.confidence_threshold(0.95) == np.inf
    assert [len(own) for own in taught_on] == [150, *[120] * 5]


def test_the_accurate_preset_is_distilled_without_an_encoder():
    (texts, y), pool = topics(40, 8), Corpus(topics(300, 8, seed=2)[0])
    model = classifier(encoder=None, preset="accurate", distill=True).fit(
        texts, y, X_unlabeled=pool
    )
    assert [own.kind for own in model._blend_.scorers] == ["linear"]
    assert model.score(*topics(500, 8, seed=1)) > 0.85


def test_a_student_is_saved_without_its_encoder_and_no_model_holds_a_text():
    student = classifier(distill=True).fit(TEXTS, Y, X_unlabeled=Corpus(POOL))
    saved, n_seen = pickle.dumps(student), len(student.encoder.seen)
    assert b"Thesaurus" not in saved
    assert not any(text.encode() in saved for text in TEXTS + POOL)
    student.predict(TEST)
    assert len(student.encoder.seen) == n_seen
    with pytest.raises(ValueError, match="saved without its encoder"):
        pickle.loads(saved).fit(TEXTS, Y, X_unlabeled=Corpus(POOL))


def test_each_distinct_text_is_encoded_once_and_the_pool_is_bounded(monkeypatch, capsys):
    monkeypatch.setattr("sknbon._blend.planning.LARGEST_POOL", 100)
    model = classifier(verbose=1)
    model.fit(iter(TEXTS * 2), np.tile(Y, 2), X_unlabeled=Corpus(TEXTS + POOL * 2))
    seen = [text for text in model.encoder.seen if text not in model._fingerprint_.probe_texts]
    assert len(seen) == len(set(seen)) == 130
    assert "Encoding: 100%" in capsys.readouterr().err
    assert model.predict(iter(TEST[:3])).tolist() == [0, 1, 2]
    assert model.predict([]).shape == (0,)


def test_a_search_shares_the_encoder_which_may_be_a_fitted_transformer():
    for encoder in Thesaurus(), TfidfVectorizer(analyzer="char").fit(POOL):
        search = GridSearchCV(classifier(encoder=encoder), {"lowercase": [True]}, cv=2)
        assert (
            search.set_params(error_score="raise").fit(TEXTS, Y).best_estimator_.encoder is encoder
        )


def test_a_frame_with_groups_and_weights_is_distilled():
    def frame(texts):
        return pd.DataFrame({"a": [t[:2] for t in texts], "b": [t[2:] for t in texts], "n": 1.5})

    model = classifier(distill=True, class_weight="balanced")
    model.fit(frame(TEXTS), Y, np.arange(30) % 7, Corpus(POOL), groups=np.arange(30) // 2)
    assert model.score(frame(TEST), Y_TEST) > 0.8
    with pytest.warns(UserWarning, match="NaN"):
        model.fit(frame(TEXTS), Y, X_unlabeled=Corpus(POOL), groups=np.zeros(30))
    assert model.score(frame(TEST), Y_TEST) > 0.8


@pytest.mark.parametrize(
    ("parameters", "pool", "error", "message"),
    [
        ({"distill": True, "encoder": None}, None, ValueError, "distill=True needs X_unlabeled"),
        (
            {"distill": True, "encoder": None},
            Corpus(["", *TEXTS]),
            ValueError,
            "empty or is in X too",
        ),
        ({"distill": "yes"}, None, ValueError, "distill must"),
        ({"encoder": 3}, None, ValueError, "encoder must"),
        ({"encoder": Thesaurus}, None, ValueError, "encoder must"),
        ({"encoder": TfidfVectorizer()}, None, NotFittedError, "fit it first"),
        ({"encoder": FunctionTransformer(lambda t: np.ones(len(t)))}, None, ValueError, "shape"),
        ({"encoder": FunctionTransformer(lambda t: [[np.nan]] * len(t))}, None, ValueError, "NaN"),
        ({"encoder": "a/name"}, None, ImportError, r"extra, \[encoder\]"),
    ],
)
def test_what_cannot_work_is_explained(monkeypatch, parameters, pool, error, message):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(error, match=message):
        classifier(**parameters).fit(TEXTS, Y, X_unlabeled=pool)


@pytest.mark.parametrize(("other", "message"), [(Thesaurus(5), "had 12"), (None, "fitted with")])
def test_another_encoder_is_refused(other, message):
    with pytest.raises(ValueError, match=message):
        classifier().fit(TEXTS, Y).set_params(encoder=other).predict(TEST)


def test_an_object_that_is_fitted_again_is_refused():
    """It knows no word of the fixed probes, and its vectors keep their width."""

    def in_greek(seed):
        texts, y = topics(90, 8, 3, signal=0.6, seed=seed)
        return [text.translate(str.maketrans("tw0123456789", "τωαβγδεζηθικ")) for text in texts], y

    encoder = TGNRVectorizer(n_components=8, random_state=0).fit(in_greek(1)[0])
    model = classifier(encoder=encoder).fit(*in_greek(0))
    assert pickle.loads(pickle.dumps(model)).score(*in_greek(2)) > 0.9
    encoder.fit(in_greek(3)[0])
    with pytest.raises(ValueError, match="other vectors than it did in the fit"):
        model.predict(in_greek(2)[0])


def test_an_object_that_looks_its_vectors_up_or_draws_them_still_serves():
    known, rng = (
        dict(zip(TEXTS + TEST, Thesaurus().encode(TEXTS + TEST), strict=True)),
        np.random.default_rng(0),
    )
    for encode in (
        lambda texts: [known[text] for text in texts],
        lambda texts: Thesaurus().encode(texts) + rng.normal(size=(len(texts), 12)) / 2,
    ):
        assert (
            classifier(encoder=FunctionTransformer(encode)).fit(TEXTS, Y).score(TEST, Y_TEST) > 0.8
        )


@pytest.mark.parametrize(
    "make",
    [
        LGNRVectorizer,
        lambda: TGNRVectorizer(n_components=4, weighting="nb"),
        lambda: OneHotConcat(TGNRVectorizer(n_components=4, weighting="nb")),
        lambda: SeqCNNClassifier(n_filters=4),
        lambda: make_pipeline(NgramExtractor(), NBWeighter(), Normalizer()),
        lambda: make_union(NgramExtractor(), FrozenEstimator(LGNRVectorizer().fit(TEXTS, Y))),
        lambda: FunctionTransformer(LGNRVectorizer().fit(TEXTS, Y).transform),
    ],
)
def test_an_encoder_of_ours_that_has_learnt_from_labels_is_refused(make):
    with pytest.raises(ValueError, match=r"learnt from labels.*TGNRVectorizer\(\)"):
        classifier(encoder=make().fit(TEXTS, Y)).fit(TEXTS, Y)


def test_without_an_encoder_torch_is_never_imported():
    code = """
import sys, sknbon
pool = sknbon.Corpus(["c a"])
sknbon.TextClassifier(distill=True).fit(["a", "b"], [0, 1], X_unlabeled=pool).predict(["a"])
print({"torch", "sentence_transformers"} & set(sys.modules))
"""
    assert run_python(code) == "set()"


def with_vectors(texts, make=pd.DataFrame):
    vectors = 50 + 7 * Thesaurus().encode(texts)
    return make({"text": texts, "v": list(vectors) if make is pd.DataFrame else vectors.tolist()})


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_of_vectors_is_a_member(make):
    model = classifier(encoder=None).fit(with_vectors(TEXTS, make), Y)
    model, X = pickle.loads(pickle.dumps(model)), with_vectors(TEST, make)
    assert model.score(X, Y_TEST) > 0.9
    assert_array_equal(model.predict_proba(X[:1]), model.predict_proba(X)[:1])
    parts = explain(model, X[:1])
    assert (parts.features[0], parts.fields[0]) == ("v", "v")
    assert parts.contributions.sum() + parts.baseline == pytest.approx(parts.score, abs=1e-4)
    assert classifier().fit(with_vectors(TEXTS, make), Y, None, Corpus(POOL)).score(X, Y_TEST) > 0.9
    with pytest.raises(ValueError, match="vectors in column 'v'"):
        classifier(distill=True).fit(X, Y_TEST, X_unlabeled=Corpus(POOL))


@pytest.mark.parametrize("row", [0, 7])
@pytest.mark.parametrize(
    "cell",
    [
        None,
        np.nan,
        [],
        [1.0] * 11,
        [np.inf] * 12,
        [1e300] * 12,
        [None] * 12,
        ["1"] * 12,
        [[1]] * 12,
    ],
)
def test_a_bad_vector_gives_its_row(cell, row):
    X = with_vectors(TEXTS)
    model = classifier(encoder=None).fit(X, Y)
    X["v"] = [cell if i == row else own for i, own in enumerate(X["v"])]
    for call in model.predict, lambda X: model.fit(X, Y):
        with pytest.raises(ValueError, match=f"Row {row} of column 'v'"):
            call(X)


def test_the_pools_vectors_must_be_as_long_as_the_labelled_texts():
    class Shifting:
        def encode(self, texts):
            return np.ones((len(texts), len(texts)))

    with pytest.raises(ValueError, match="a vector of the same length"):
        classifier(encoder=Shifting()).fit(TEXTS, Y, X_unlabeled=Corpus(POOL[:7]))
