"""Texts and estimators that several test modules use."""

import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import is_classifier, is_clusterer, is_regressor

from benchmarks.data import load
from sknbon import (
    BowCNNClassifier,
    CGNRVectorizer,
    LGNRVectorizer,
    NgramExtractor,
    OneHotConcat,
    SeqCNNClassifier,
    TextClassifier,
    TextClusterer,
    TGNRVectorizer,
)
from sknbon.datasets._rows import data_folder

TEXTS = ["a fine film", "fine acting, I think", "a dull film", "dull, dull acting!"]
LABELS = ["good", "good", "bad", "bad"]

TRANSFORMERS = [
    NgramExtractor(),
    CGNRVectorizer(n_components=20, random_state=0),
    TGNRVectorizer(n_components=20, random_state=0),
    LGNRVectorizer(random_state=0),
    OneHotConcat(TGNRVectorizer(n_components=20, weighting="nb", random_state=0)),
]
CLASSIFIERS = [
    SeqCNNClassifier(n_filters=40, random_state=0),
    BowCNNClassifier(n_filters=40, random_state=0),
]
PIPELINE_STEPS = [*TRANSFORMERS, *CLASSIFIERS, TextClassifier(random_state=0)]
TEXT_READERS = [*PIPELINE_STEPS, TextClusterer(random_state=0)]


def name_of(estimator):
    return type(estimator).__name__


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def apply(estimator, X):
    """Return a dense row for each text: its features, its probabilities, or its answer."""
    if is_regressor(estimator) or is_clusterer(estimator):
        return estimator.predict(X)
    return estimator.predict_proba(X) if is_classifier(estimator) else dense(estimator.transform(X))


def as_input(X):
    """Return the frame, the counts or the texts that a saved model's input stands for."""
    if isinstance(X, dict):
        return pd.DataFrame(X)
    return X if isinstance(X, list) else sparse.csr_array(X)


def topics(n_texts, n_words=30, n_classes=2, signal=0.3, seed=0):
    """Return texts sorted by class, where a share of the words belong to the class."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_texts) * n_classes // n_texts
    texts = [
        " ".join(
            f"t{label}w{rng.integers(20)}" if rng.random() < signal else f"w{rng.integers(200)}"
            for _ in range(n_words)
        )
        for label in y
    ]
    return texts, y


def run_python(code, **kwargs):
    """Run code in a new process, and return what it prints."""
    kwargs.setdefault("cwd", Path(__file__).parents[1])
    command = [sys.executable, "-c", code]
    child = subprocess.run(command, capture_output=True, text=True, timeout=240, **kwargs)
    assert child.returncode == 0, child.stderr
    return child.stdout.strip()


def open_onnx(path):
    """Return a session whose idle threads sleep, and so leave the cores to other tests."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(path, options)


def peak_bytes(function, *arguments, **keywords):
    tracemalloc.start()
    try:
        function(*arguments, **keywords)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def real_set(name, subset="train"):
    """Return the texts and labels of a set in the data folder, or skip the test."""
    if not (data_folder(None) / name).is_dir():
        pytest.skip("needs real data in the data folder")
    return load(name, subset)


class Thesaurus:
    """An encoder that knows what no n-gram tells: a character's code, modulo 3, is its topic."""

    def __init__(self, width=12):
        self.width, self.seen = width, []

    def encode(self, texts):
        self.seen += texts
        return np.array([sum(map(self._vector, text), np.zeros(self.width)) for text in texts])

    def _vector(self, character):
        noise = np.random.default_rng(ord(character)).normal(size=self.width) / 2
        return noise + np.eye(self.width)[ord(character) % 3]


def synonyms(n_texts, seed=0):
    """Return texts of three topics, in 4,500 words that `Thesaurus` knows."""
    rng, y = np.random.default_rng(seed), np.arange(n_texts) % 3
    codes = 0x4E00 + 3 * rng.integers(1500, size=(n_texts, 5)) + y[:, np.newaxis]
    return ["".join(map(chr, row)) for row in codes], y


def tickets():
    """Return a table of three classes, with texts that a CSV file must quote; and their numbers."""
    texts, y = topics(60, 8, 3, signal=0.7)
    texts[:4] = ["NA", "null", 't0w1, "café"; t0w2', "t0w1\nt0w3\tt0w4"]
    labels = [("NA", "b", "é")[i] for i in y]
    return pd.DataFrame({"id": [f"{i:03}" for i in range(60)], "text": texts, "label": labels}), y


CSV = tickets()[0].to_csv(index=False, lineterminator="\n")
