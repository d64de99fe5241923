"""TextClassifier and TextRegressor beyond the suite: long texts, other targets, hard cases."""

import csv
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import resample

from benchmarks import peers
from benchmarks.cnn import seq
from benchmarks.data import load, multilabel_split, numeric_split, one_split
from benchmarks.measure import THREADS, Result, Row, classify, timed, warm_up
from benchmarks.sixteen_sets import BASELINE
from sknbon import Corpus, TextClassifier, TextRegressor
from sknbon._runtime.random import make_generator
from sknbon._supervised.labels import Labels
from sknbon._supervised.splits import hold_out
from sknbon._supervised.thresholds import find_thresholds

SIZES = 200, 1000, 5000  # of the samples of IMDB's labelled reviews

fast = partial(TextClassifier, random_state=0)
accurate = partial(fast, preset="accurate")

_FIRST_FIT = """
import time, sknbon
start = time.perf_counter()
sknbon.TextClassifier().fit(["a fine film", "a dull film"], [0, 1])
print(time.perf_counter() - start)
"""


def _reviews(size: int | None) -> tuple[list[str], np.ndarray]:
    texts, y = load("imdb", "train")
    draw = {"n_samples": size, "replace": False, "stratify": y, "random_state": 0}
    return resample(texts, y, **draw) if size else (texts, y)


def with_unlabeled(model: Any, size: int | None = None) -> Result:
    """Fit on IMDB's labelled reviews, or some of them, and on its unlabeled ones."""
    (texts, y), more = _reviews(size), load("imdb", "unsup")[0]
    model.fit(*_reviews(100), X_unlabeled=Corpus(more[:100]))  # compiles
    with timed() as result:
        model.fit(texts, y, X_unlabeled=Corpus(more))
    return result | {"score": 100 * model.score(*load("imdb", "test"))}


def _by_size(model: Any) -> list[Result]:
    test = load("imdb", "test")
    return [{"part": f"{n:,}", "score": 100 * model.fit(*_reviews(n)).score(*test)} for n in SIZES]


def _by_size_with_unlabeled(model: Any) -> list[Result]:
    return [{"part": f"{n:,}", "score": with_unlabeled(model, n)["score"]} for n in SIZES]


def _thresholded(peer: Any, name: str) -> list[Result]:
    """Score a peer's SVM for each label, with thresholds tuned on held-out texts as ours are."""
    train, y_train, test, y_test = multilabel_split(name)
    model = make_pipeline(peer[0], OneVsRestClassifier(peer[-1], n_jobs=THREADS))
    # Each label keeps a text: one that had none would score 0, and spoil the shared threshold.
    labels = Labels(np.arange(y_train.shape[1]), csr_array(y_train > 0), np.ones(len(train)))
    is_held = hold_out(labels, np.arange(len(train)), 0.1, make_generator(0))
    texts = np.array(train, object)
    with timed() as result:
        scores = model.fit(texts[~is_held], y_train[~is_held]).decision_function(texts[is_held])
        thresholds = find_thresholds(scores, y_train[is_held], labels.weights[is_held])
        model.fit(train, y_train)
    return _both_f1(result, y_test, model.decision_function(test) > thresholds)


def _both_f1(result: Result, y: np.ndarray, predicted: np.ndarray) -> list[Result]:
    micro, macro = (100 * f1_score(y, predicted, average=kind) for kind in ("micro", "macro"))
    return [result | {"part": "micro-F1", "score": micro}, {"part": "macro-F1", "score": macro}]


def multilabel(model: Any, name: str) -> list[Result]:
    """Return the micro- and the macro-F1."""
    train, y_train, test, y_test = multilabel_split(name)
    warm_up(model, train, y_train)
    with timed() as result:
        model.fit(train, y_train)
    return _both_f1(result, y_test, model.predict(test))


def _regress(model: Any) -> Result:
    """Return 100 times R² on EmoBank."""
    train, y_train, test, y_test = numeric_split("emobank")
    warm_up(model, train, y_train)
    with timed() as result:
        model.fit(train, y_train)
    return result | {"score": 100 * model.score(test, y_test)}


def _on_tasks(
    classifier: Any, tag: Callable[[Any, str], list[Result]], regressor: Any
) -> list[Result]:
    results = [classify(classifier, "20news") | {"part": "20 Newsgroups"}]
    for title in "GoEmotions", "Reuters":
        found = tag(classifier, title.lower())
        results += [own | {"part": f"{title}, {own['part']}"} for own in found]
    return [*results, _regress(regressor) | {"part": "EmoBank"}]


def _peer_on_tasks(peer: Any) -> list[Result]:
    return _on_tasks(peer, _thresholded, make_pipeline(peer[0], Ridge(2)))


def _ours_on_tasks(preset: str) -> list[Result]:
    return _on_tasks(fast(preset=preset), multilabel, TextRegressor(preset=preset, random_state=0))


def misspell(texts: list[str]) -> list[str]:
    """Drop, double, swap or replace a letter in 30% of the words of four letters or more."""
    rng = np.random.default_rng(0)

    def typo(word: str) -> str:
        if len(word) < 4 or rng.random() >= 0.3:
            return word
        i, letter = rng.integers(len(word) - 1), chr(rng.integers(ord("a"), ord("z") + 1))
        a, b = word[i : i + 2]
        return word[:i] + [b, a + a + b, b + a, letter + b][rng.integers(4)] + word[i + 2 :]

    return [" ".join(map(typo, text.split())) for text in texts]


def _hard_intents(model: Any) -> list[Result]:
    train, y_train, test, y_test = one_split("clinc150")
    model.fit(train, y_train)
    scores = {"Typos": model.score(misspell(test), y_test)}
    sureness = getattr(model, "predict_proba", model.decision_function)
    top = sureness(test + load("clinc150", "oos")[0]).max(axis=1)
    scores["Out of scope"] = roc_auc_score(np.arange(len(top)) < len(test), top)
    return [{"part": part, "score": 100 * score} for part, score in scores.items()]


def _hard_intents_for_minilm() -> list[Result]:
    return _hard_intents(make_pipeline(FunctionTransformer(peers.minilm()), peers.after_minilm()))


def _latency() -> list[Result]:
    """Time one text at a time. The models take turns, so that they meet the same noise."""
    results = []
    for name in ("mr", "clinc150", "imdb"):
        train, y, test, _ = one_split(name)
        models = peers.tfidf(LogisticRegression()).fit(train, y), fast().fit(train, y)
        times: list[list[float]] = [[], []]
        for first in range(0, 1000, 100):
            for model, own in zip(models, times, strict=True):
                for text in test[first : first + 100]:
                    start = time.perf_counter()
                    model.predict([text])
                    own.append(time.perf_counter() - start)
        peer, ours = 1000 * np.median(times, axis=1)
        results.append({"part": name, "note": f"{ours:.2f} ms; TF-IDF + LR {peer:.2f} ms"})
    return results


def _command() -> Result:
    """Time ``sknbon train`` on CLINC150 as a CSV file, from start to exit, on its second run."""
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "intents.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(
                [("text", "label"), *zip(*load("clinc150", "train"), strict=True)]
            )
        command = [sys.executable, "-m", "sknbon", "train", file.name, "--output", "model"]
        for _ in range(2):
            with timed() as result:
                subprocess.run(command, capture_output=True, check=True, cwd=folder)
    return {"seconds": result["seconds"]}


def _first_fit() -> Result:
    with tempfile.TemporaryDirectory() as cache:
        command, env = [sys.executable, "-c", _FIRST_FIT], os.environ | {"NUMBA_CACHE_DIR": cache}
        return {"seconds": float(subprocess.check_output(command, env=env))}


SUITES = {
    "imdb": [
        Row(BASELINE, partial(classify, peers.strong_tfidf(), "imdb")),
        Row("Word TF-IDF", partial(classify, peers.tfidf(), "imdb")),
        Row("fast", partial(classify, fast(), "imdb")),
        Row("accurate", partial(classify, accurate(), "imdb")),
        Row("fast, with unlabeled reviews", partial(with_unlabeled, fast())),
        Row("accurate, with unlabeled reviews", partial(with_unlabeled, accurate())),
        Row("seq-CNN, with unlabeled reviews", partial(with_unlabeled, seq()), paper=93.49),
    ],
    "sizes": [
        Row(BASELINE, partial(_by_size, peers.strong_tfidf())),
        Row("Word TF-IDF", partial(_by_size, peers.tfidf())),
        Row("fast", partial(_by_size, fast())),
        Row("accurate, with unlabeled reviews", partial(_by_size_with_unlabeled, accurate())),
    ],
    "tasks": [
        Row(BASELINE, partial(_peer_on_tasks, peers.strong_tfidf())),
        Row("Word TF-IDF", partial(_peer_on_tasks, peers.tfidf())),
        Row("TF-IDF of single words", partial(_peer_on_tasks, peers.single_word_tfidf())),
        Row("fast", partial(_ours_on_tasks, "fast")),
        Row("accurate", partial(_ours_on_tasks, "accurate")),
    ],
    "intents": [
        Row(BASELINE, partial(_hard_intents, peers.strong_tfidf())),
        Row("fast", partial(_hard_intents, fast())),
        Row("MiniLM + LR", _hard_intents_for_minilm),
    ],
    "cnn-subwords": [
        row
        for name in ("intents_ru", "clinc150")
        for row in (
            Row(f"{name}: words", partial(classify, seq(), name)),
            Row(
                f"{name}: subwords",
                partial(classify, seq(char_ngram_range=(2, 5)), name),
                f"{name}: words",
            ),
        )
    ],
    "costs": [
        Row("One text", _latency),
        Row("``sknbon train`` on CLINC150", _command),
        Row("The first fit, which compiles", _first_fit),
    ],
}
