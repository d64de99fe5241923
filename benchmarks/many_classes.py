"""Thousands of classes, beside the tools that are made for them. Two of those get our features."""

import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.data import Split, rows
from benchmarks.measure import THREADS, Result, Row, classify, median_time, timed
from benchmarks.sixteen_sets import calibration_error
from benchmarks.tasks import fast, multilabel
from sknbon import NgramExtractor
from sknbon._bag.selection import Lengths
from sknbon._blend.planning import plan_blocks
from sknbon._blend.survey import Size
from sknbon._frames.schema import Schema
from sknbon._linear.featurizer import Featurizer
from sknbon._text.analyzer import Analyzer

SETS = {"onet": "O*NET", "esco": "ESCO", "tib_titles": "TIB"}


def load(name: str) -> Split:
    """Return a set whose labels are sparse matrices. A test label that is new has no column."""
    train, test = rows(name, "train"), rows(name, "test")
    known, new = ([row.get("labels", [row.get("label")]) for row in own] for own in (train, test))
    labels = MultiLabelBinarizer(sparse_output=True).fit(known)
    seen = set(labels.classes_)
    y, y_test = (
        sparse.csr_array(labels.transform(seen & set(row) for row in own)) for own in (known, new)
    )
    return Split([row["text"] for row in train], y, [row["text"] for row in test], y_test)


def _precision(best: Any, y: Any) -> Result:
    hits = np.array(
        [
            np.isin((list(own) + [-1] * 5)[:5], true)
            for own, true in zip(best, y.tolil().rows, strict=True)
        ]
    )
    return {
        "score": 100 * hits[:, 0].mean(),
        "at_5": 100 * hits.mean() if y.nnz > len(hits) else None,
    }


def _warm(name: str) -> Any:
    fast().fit([f"a{i // 2} b{i}" for i in range(1200)], np.arange(1200) // 2).predict_top(["a1"])
    train, y, test, y_test = load(name)
    return train, y if y.nnz > len(train) else y.indices, test, y_test


def _ours(name: str) -> Result:
    train, y, test, y_test = _warm(name)
    with timed() as result:
        model = fast().fit(train, y)
    best, probabilities = model.predict_top(test)
    result["predict_us"] = 1e6 * median_time(lambda: model.predict_top(test)) / len(test)
    is_right = y_test[np.arange(len(test)), best[:, 0]] > 0
    result["ece_percent"] = 100 * calibration_error(probabilities[:, 0], is_right)
    return result | _precision(best, y_test)


def _features(split: Split) -> list[Any]:
    train, test = (
        Schema([], []).read(own, Analyzer.of(fast())) for own in (split.train, split.test)
    )
    blocks = plan_blocks(Size(len(train), train.fields[0].n_tokens), Lengths((1, 2), (2, 5)))
    featurizer = Featurizer.learn(train.fields, [], [blocks])
    return [sparse.csr_matrix(featurizer.transform(own).tocsr()[:, :-1]) for own in (train, test)]


def _omikuji(name: str) -> Result:
    """Its time includes reading its file, but not writing it."""
    import omikuji

    X, test = _features(split := load(name))
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "train")).open("wb") as file:
            file.write(f"{X.shape[0]} {X.shape[1]} {split.y_train.shape[1]}\n".encode())
            dump_svmlight_file(X, sparse.csr_matrix(split.y_train), file, multilabel=True)
        del X
        with timed() as result:
            model = omikuji.Model.train_on_data(str(path), n_threads=THREADS)
    found = (
        model.predict(list(zip(own.indices.tolist(), own.data.tolist(), strict=True)), top_k=5)
        for own in test
    )
    return {"seconds": result["seconds"]} | _precision(
        [[label for label, _ in own] for own in found], split.y_test
    )


def _napkinxc(name: str) -> Result:
    from napkinxc.models import PLT

    X, test = _features(split := load(name))
    with tempfile.TemporaryDirectory() as folder:
        model = PLT(folder, threads=THREADS, seed=0)
        with timed() as result:
            model.fit(X, split.y_train.tolil().rows.tolist())
        model.predict(test[:10], top_k=5)  # it loads the model
        start = time.perf_counter()
        best = model.predict(test, top_k=5)
        speed = {"predict_us": 1e6 * (time.perf_counter() - start) / len(best)}
    return {"seconds": result["seconds"]} | speed | _precision(best, split.y_test)


def _fasttext(name: str) -> Result:
    from fasttext import train_supervised

    (train, y, test, y_test), analyze = (
        load(name),
        NgramExtractor(ngram_range=(1, 1)).build_analyzer(),
    )
    labels = [" ".join(f"__label__{label}" for label in own) for own in y.tolil().rows]
    order = np.random.default_rng(0).permutation(len(train))
    with tempfile.TemporaryDirectory() as folder:
        lines = (f"{labels[i]} {' '.join(analyze(train[i]))}\n" for i in order)
        Path(folder, "train").write_text("".join(lines), encoding="utf-8")
        settings = {"wordNgrams": 2, "minn": 2, "maxn": 5, "epoch": 25, "lr": 0.5, "loss": "hs"}
        with timed() as result:
            model = train_supervised(f"{folder}/train", thread=11, verbose=0, **settings)
    found = model.f.multilinePredict(
        [" ".join(analyze(own)) + "\n" for own in test], 5, 0, "strict"
    )
    best = [[int(label.removeprefix("__label__")) for label in own] for own in found[0]]
    return {"seconds": result["seconds"]} | _precision(best, y_test)


def _tenfold() -> Result:
    """Fit on all of ESCO, and on a tenth of its classes with their texts."""
    train, y, *_ = _warm("esco")
    few, seconds = np.flatnonzero(y % 10 == 0), []
    for texts, labels in ([train[i] for i in few], y[few]), (train, y):
        seconds.append(median_time(partial(fast().fit, texts, labels)))
    return {"note": f"{seconds[1] / seconds[0]:.1f} times as long as a tenth"}


def _forced(measure: Any, name: str) -> Any:
    with mock.patch("sknbon._blend.planning.OUTPUTS_FOR_SHORTLISTS", 2):
        return measure(fast(), name)


TOOLS = {
    "TextClassifier()": _ours,
    "Omikuji": _omikuji,
    "napkinXC": _napkinxc,
    "fastText": _fasttext,
}

SUITES = {
    "many": [
        Row(f"{title}, {tool}", partial(run, name))
        for name, title in SETS.items()
        for tool, run in TOOLS.items()
    ],
    "shortlists": [
        Row("All of ESCO", _tenfold),
        Row("20 Newsgroups, forced", partial(_forced, classify, "20news")),
        Row("Reuters, forced", partial(_forced, multilabel, "reuters")),
    ],
}
