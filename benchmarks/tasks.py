"""TextClassifier and TextRegressor beyond the suite: long texts, other targets, hard cases."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.utils import resample

from benchmarks import peers
from benchmarks.cnn import seq
from benchmarks.data import load, multilabel_split, one_split, rows
from benchmarks.measure import Result, Row, classify, timed, warm_up
from benchmarks.recipes import SIZES
from sknbon import Corpus, TextClassifier, TextRegressor

fast = partial(TextClassifier, random_state=0)
accurate = partial(fast, preset="accurate")

_FIRST_FIT = """
import time, sknbon
start = time.perf_counter()
sknbon.TextClassifier().fit(["a fine film", "a dull film"], [0, 1])
print(time.perf_counter() - start)
"""


def with_unlabeled(model: Any, n_labelled: int | None = None) -> Result:
    """Fit on IMDB's labelled reviews, or some of them, and on its unlabeled ones."""
    (texts, y), more = load("imdb", "train"), load("imdb", "unsup")[0]
    model.fit(texts[::125], y[::125], X_unlabeled=Corpus(more[:200]))  # compiles
    (test, y_test) = load("imdb", "test")
    if n_labelled:
        texts, y = resample(
            texts, y, n_samples=n_labelled, replace=False, stratify=y, random_state=0
        )
    with timed() as result:
        model.fit(texts, y, X_unlabeled=Corpus(more))
    return result | {"score": 100 * model.score(test, y_test)}


def multilabel(model: Any, name: str) -> list[Result]:
    """Return the micro- and the macro-F1."""
    train, y_train, test, y_test = multilabel_split(name)
    warm_up(model, train, y_train)
    with timed() as result:
        model.fit(train, y_train)
    predicted = model.predict(test)
    return [
        result | {"part": f"{kind}-F1", "score": 100 * f1_score(y_test, predicted, average=kind)}
        for kind in ("micro", "macro")
    ]


def regress(model: Any) -> Result:
    """Return 100 times R² on EmoBank."""
    train, test = (
        ([row["text"] for row in own], np.array([row["target"] for row in own]))
        for own in (rows("emobank", "train"), rows("emobank", "test"))
    )
    warm_up(model, *train)
    with timed() as result:
        model.fit(*train)
    return result | {"score": 100 * model.score(*test)}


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
    scores = {"typos": model.score(misspell(test), y_test)}
    sureness = getattr(model, "predict_proba", model.decision_function)
    top = sureness(test + load("clinc150", "oos")[0]).max(axis=1)
    scores["out of scope"] = roc_auc_score(np.arange(len(top)) < len(test), top)
    draw = partial(resample, train, y_train, n_samples=1500, replace=False, stratify=y_train)
    few = [model.fit(*draw(random_state=seed)).score(test, y_test) for seed in range(3)]
    scores["10 texts a class"] = np.mean(few)
    return [{"part": part, "score": 100 * score} for part, score in scores.items()]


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


def _tenfold() -> Result:
    """Fit on 20,000 paragraphs of novels and on 200,000, labelled by their half of the corpus."""
    texts = load("corpus", "unsup")[0]
    rows = np.random.default_rng(0).permutation(len(texts))[:200_000]
    texts, y, seconds = [texts[i] for i in rows], 2 * rows // len(texts), []
    warm_up(fast(), texts, y)
    for size in 20_000, 200_000:
        with timed() as result:
            fast().fit(texts[:size], y[:size])
        seconds.append(result["seconds"])
    return result | {"note": f"{seconds[1] / seconds[0]:.1f} times as long as on a tenth"}


def _many_classes() -> Result:
    """Fit on the first 15 words of 50,000 paragraphs, where each ten in a row are a class."""
    texts = [" ".join(text.split()[:15]) for text in load("corpus", "unsup")[0][:50_000]]
    with timed() as result:
        fast().fit(texts, np.arange(50_000) // 10)
    return result


def _first_fit() -> Result:
    with tempfile.TemporaryDirectory() as cache:
        command, env = [sys.executable, "-c", _FIRST_FIT], os.environ | {"NUMBA_CACHE_DIR": cache}
        return {"seconds": float(subprocess.check_output(command, env=env))}


SUITES = {
    "tasks": [
        Row("imdb: word TF-IDF", partial(classify, peers.tfidf(), "imdb")),
        Row("imdb: fast", partial(classify, fast(), "imdb"), "imdb: word TF-IDF"),
        Row("imdb: fast, unlabeled", partial(with_unlabeled, fast()), "imdb: word TF-IDF"),
        Row("imdb: accurate", partial(classify, accurate(), "imdb"), "imdb: word TF-IDF"),
        Row("imdb: accurate, unlabeled", partial(with_unlabeled, accurate()), "imdb: word TF-IDF"),
        Row("imdb: seq-CNN, unlabeled", partial(with_unlabeled, seq()), "imdb: word TF-IDF", 93.49),
        *(
            Row(f"imdb, {n:,} labels: accurate, unlabeled", partial(with_unlabeled, accurate(), n))
            for n in SIZES
        ),
        Row("20news: fast", partial(classify, fast(), "20news")),
        Row("goemotions: fast", partial(multilabel, fast(), "goemotions")),
        Row("reuters: fast", partial(multilabel, fast(), "reuters")),
        Row("reuters: accurate", partial(multilabel, accurate(), "reuters")),
        Row("emobank: strong TF-IDF", partial(regress, peers.strong_tfidf(Ridge(alpha=2)))),
        Row("emobank: fast", partial(regress, TextRegressor(random_state=0))),
        Row("clinc150: strong TF-IDF", partial(_hard_intents, peers.strong_tfidf())),
        Row("clinc150: fast", partial(_hard_intents, fast())),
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
        Row("200,000 paragraphs", _tenfold),
        Row("5,000 classes, 50,000 texts", _many_classes),
        Row("The first fit, which compiles", _first_fit),
    ],
}
