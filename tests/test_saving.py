"""Every way to save, models of earlier releases, and damaged ones."""

import dataclasses
import lzma
import pickle
import warnings
from pathlib import Path

import joblib
import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import sknbon
from sknbon import (
    Corpus,
    LGNRVectorizer,
    NBWeighter,
    NgramExtractor,
    OneHotConcat,
    TextClassifier,
    TGNRVectorizer,
)
from sknbon._runtime.estimator import FORMAT_VERSION
from tests.helpers import CLASSIFIERS, LABELS, TEXT_READERS, TEXTS, apply, as_input, name_of

TRUSTED = [f"sknbon.{name}" for name in sknbon.__all__]


def through_pickle(model, path):
    return pickle.loads(pickle.dumps(model))


def through_joblib(model, path):
    joblib.dump(model, path)
    return joblib.load(path, mmap_mode="r")


def through_skops(model, path):
    skops.io.dump(model, path)
    return skops.io.load(path, trusted=TRUSTED)


def tgnr(**parameters):
    return TGNRVectorizer(n_components=8, random_state=0, **parameters)


def fit(*steps):
    last = [] if hasattr(steps[-1], "predict") else [LogisticRegression()]
    return make_pipeline(*map(clone, steps), *last).fit(TEXTS, LABELS)


MODELS = {name_of(step): lambda step=step: fit(step) for step in TEXT_READERS} | {
    "keys": lambda: make_pipeline(NgramExtractor(vocabulary=fit(tgnr())[0].vocabulary_.keys())).fit(
        TEXTS
    ),
    "counts": lambda: fit(NgramExtractor(), NBWeighter(), tgnr()),
    "pretrained": lambda: fit(tgnr(pretrained=FrozenEstimator(fit(tgnr())[0]))),
    "int8": lambda: fit(tgnr(weighting="nb"))[0].compress("int8", 9),
    "subwords": lambda: fit(OneHotConcat(LGNRVectorizer(char_ngram_range=(2, 4), random_state=0))),
    "blend of all members": lambda: TextClassifier(preset="accurate", random_state=0).fit(
        TEXTS, LABELS, X_unlabeled=Corpus(TEXTS)
    ),
    "float16": lambda: fit(tgnr())[0].compress("float16"),
    "packed blend": lambda: MODELS["blend of all members"]().compress("int8", 9),
    "packed CNN": lambda: fit(CLASSIFIERS[0])[0].compress("int8", 4),
}


@pytest.mark.parametrize("through", [through_pickle, through_joblib, through_skops])
@pytest.mark.parametrize("name", MODELS)
def test_round_trip(name, through, tmp_path):
    model = MODELS[name]()
    assert_array_equal(apply(through(model, tmp_path / "model"), TEXTS), apply(model, TEXTS))


@pytest.mark.parametrize("name", MODELS)
def test_a_memory_mapped_model_goes_through_skops(name, tmp_path):
    model = MODELS[name]()
    if hasattr(model, "steps") and isinstance(model[-1], LogisticRegression):
        model = model[:-1]  # its mapped arrays are scikit-learn's to save
    loaded = through_skops(through_joblib(model, tmp_path / "mapped"), tmp_path / "model")
    assert_array_equal(apply(loaded, TEXTS), apply(model, TEXTS))


@pytest.mark.parametrize("name", MODELS)
def test_the_same_seed_saves_the_same_arrays(name):
    assert joblib.hash(MODELS[name]()) == joblib.hash(MODELS[name]())


SAVED = sorted((Path(__file__).parent / "saved").glob("format-*.pickle.xz"))


def load_saved(path):
    with lzma.open(path) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Trying to unpickle estimator FrozenEstimator")
        return pickle.load(file)


def test_every_format_version_has_saved_models():
    assert {f"format-{n + 1}.pickle.xz" for n in range(FORMAT_VERSION)} <= {p.name for p in SAVED}


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.name)
def test_models_of_every_format_version_answer_as_they_did(path):
    saved = load_saved(path)
    assert len(saved) >= 7
    if "analyzer" in saved:
        analyzer, texts, expected = saved.pop("analyzer")
        assert list(map(analyzer, texts)) == expected
        assert list(map(pickle.loads(pickle.dumps(analyzer)), texts)) == expected
    for name, (model, X, expected) in saved.items():
        X = as_input(X)
        assert_allclose(apply(model, X), expected, atol=1e-6, err_msg=name)
        assert_array_equal(apply(pickle.loads(pickle.dumps(model)), X), apply(model, X))
        clone(model).get_params()
    assert saved["tgnr"][0].compress("int8").most_similar("fine")
    assert saved["concat"][0].vocabulary_ is saved["concat"][0].vectorizer_.vocabulary_


def test_a_released_models_rules_pass_to_what_is_built_on_it_until_a_new_fit():
    old = load_saved(SAVED[0].with_name("format-2-tokens.pickle.xz"))["tgnr"][0]
    texts = ["L'hôtel", "hôtel"]
    for model in (
        old.compress("int8"),
        tgnr(pretrained=FrozenEstimator(old)).fit(TEXTS),
        OneHotConcat(tgnr(pretrained=FrozenEstimator(old))).fit(TEXTS),
        NgramExtractor(vocabulary=old.vocabulary_).fit(TEXTS),
    ):
        assert apply(pickle.loads(pickle.dumps(model)), texts).any(axis=1).tolist() == [True, False]
    assert "hôtel" in old.fit(["L'hôtel", "x"], [0, 1]).vocabulary_


def test_a_parameter_added_later_gets_its_declared_value(monkeypatch):
    state = NBWeighter(alpha=3).__getstate__()
    del state["norm"]
    monkeypatch.setattr(NBWeighter, "_added_parameters", {"norm": "l2", "alpha": 1})
    model = NBWeighter.__new__(NBWeighter)
    model.__setstate__(state)
    assert model.get_params() == {"alpha": 3, "norm": "l2", "target_type": "classes"}


def test_a_network_is_saved_branch_by_branch():
    model = clone(CLASSIFIERS[1]).set_params(region_size=(2, 7)).fit(TEXTS, LABELS)
    state = model.__getstate__()
    branches = state["_network_"]["branches"]
    assert [(b["kind"], b["region_size"], b["stride"], *b["weights"]) for b in branches] == [
        ("bow", 2, 1, "words"),
        ("bow", 7, 2, "words"),
    ]
    branches[0]["kind"] = "seq"
    with pytest.raises(ValueError, match="damaged"):
        clone(model).__setstate__(state)


DAMAGES = {
    "shorter": lambda array: array[:-1],
    "longer": lambda array: np.concatenate([array, array[:1]]),
    "deeper": lambda array: array[..., np.newaxis],
    "a list": lambda array: array.tolist(),
}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize(
    ("name", "attribute"),
    [
        *(("int8", own) for own in ("ngram_vectors_", "ngram_scales_", "ngram_weights_", "mean_")),
        ("float16", "ngram_vectors_"),
    ],
)
def test_a_vectorizer_with_a_misshapen_array_refuses(name, attribute, damage):
    model = MODELS[name]()
    setattr(model, attribute, DAMAGES[damage](getattr(model, attribute)))
    for call in (lambda: model.transform(TEXTS), lambda: model.get_vector("dull")):
        with pytest.raises(ValueError, match=f"damaged: {attribute}"):
            call()


@pytest.mark.parametrize("damage", DAMAGES)
def test_misshapen_one_hot_weights_are_refused(damage):
    for model, step in (fit(NgramExtractor(), NBWeighter()), 1), (fit(OneHotConcat(tgnr())), 0):
        model[step].ngram_weights_ = DAMAGES[damage](model[step].ngram_weights_)
        with pytest.raises(ValueError, match="damaged: ngram_weights_"):
            model.predict(TEXTS)


def test_arrays_of_another_model_are_refused():
    small, on_counts, cnn = MODELS["int8"](), MODELS["counts"](), MODELS["SeqCNNClassifier"]()
    small.ngram_vectors_ = small.ngram_vectors_.astype(np.float32)
    on_counts[2].columns_ += 1
    cnn[0].classes_ = np.arange(3)
    for model, name in (small, "ngram_vectors_"), (on_counts, "columns_"), (cnn, "classes_"):
        with pytest.raises(ValueError, match=f"damaged: {name}"):
            apply(model, TEXTS)


@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=name_of)
def test_a_damaged_network_is_refused(classifier):
    model = clone(classifier).fit(TEXTS, LABELS)
    sound = model._network_
    changes = [
        {"filters": []},
        {"filters": [sound.filters[0][:, :, :8]]},
        {"top": sound.top.astype(float)},
    ]
    for damage in DAMAGES.values():
        changes += [{"filters": [damage(sound.filters[0])]}]
        changes += [{name: damage(getattr(sound, name))} for name in ("top", "intercept")]
    for change in ({"n_words": 3}, {"strides": (0,)}, {"n_units": 7}, {"region_sizes": (-1,)}):
        changes += [{"architecture": dataclasses.replace(sound.architecture, **change)}]
    for change in changes:
        model._network_ = dataclasses.replace(sound, **change)
        with pytest.raises(ValueError, match="damaged"):
            model.predict(TEXTS)


@pytest.mark.parametrize("name", ["prefix", "last_word", "column"])
def test_a_damaged_vocabulary_does_not_load(name):
    state = NgramExtractor().fit(TEXTS).__getstate__()
    sound = state["vocabulary_"][name]
    arrays = [damage(sound) for damage in DAMAGES.values()] + [sound.astype(float), sound[:0]]
    for position in (0, len(sound) - 1):
        for value in (-2, 2**30):
            arrays.append(np.where(np.arange(len(sound)) == position, np.int32(value), sound))
    for array in arrays:
        with pytest.raises(ValueError, match="damaged"):
            NgramExtractor().__setstate__(
                state | {"vocabulary_": state["vocabulary_"] | {name: array}}
            )


def malformed():
    def make(form):
        return sparse.csr_matrix(np.eye(4)).asformat(form)

    for form in ("csr", "csc", "bsr"):
        for name, values in (
            ("indices", [0, 1, 2, 10**9]),
            ("indices", [0, -(10**9), 2, 3]),
            ("indptr", [0, 10**9, 2, 3, 4]),
            ("indptr", [0, 10**9, 10**9, 10**9, 0]),
            ("indptr", [0, 1, 2, 3, 10**9]),
            ("indptr", [0, 1]),
        ):
            setattr(matrix := make(form), name, np.array(values, np.int32))
            yield matrix
    (matrix := make("coo")).row[0] = 10**9
    yield matrix
    for row in ([10**9], [0, 1, 2] * 1000):
        (matrix := make("lil")).rows[0] = row
        yield matrix


@pytest.mark.parametrize("matrix", list(malformed()), ids=lambda matrix: matrix.format)
@pytest.mark.parametrize("model", [NBWeighter(), tgnr(), LGNRVectorizer()], ids=name_of)
def test_a_malformed_sparse_matrix_is_refused(model, matrix):
    model = clone(model).fit(sparse.csr_matrix(np.eye(4)), LABELS)
    for call in (model.transform, lambda X: model.fit(X, LABELS)):
        with pytest.raises(ValueError, match=r"^X is a malformed sparse matrix: "):
            call(matrix)
