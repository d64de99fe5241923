"""Exported models under ONNX Runtime, on one thread: their agreement, speed and size."""

import pickle
import statistics
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks.data import one_split
from benchmarks.measure import Result, Row, median_time
from benchmarks.sixteen_sets import SETS
from benchmarks.tasks import fast
from sknbon import (
    BowCNNClassifier,
    Corpus,
    LGNRVectorizer,
    NBWeighter,
    NgramExtractor,
    OneHotConcat,
    SeqCNNClassifier,
    TextClassifier,
    TGNRVectorizer,
)
from sknbon.export import to_onnx

_ONE_FOR_EACH_LANGUAGE = (
    "clinc150",
    "germeval18_de",
    "sib200_hi",
    "counterfactual_ja",
    "hate_ko",
    "intents_ru",
)
_STARTS = (
    "import onnxruntime as o; o.InferenceSession('m.onnx').run(None, {'text': ['hello']})",
    "import pickle; pickle.load(open('m.pickle', 'rb')).predict(['hello'])",
)


def export(model: Any, folder: str) -> Any:
    """Write a model's file, and return a function from texts to its last output."""
    import onnxruntime

    to_onnx(model, path := Path(folder, "m.onnx"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)

    def run(texts: list[str]) -> np.ndarray:
        batches = (texts[i : i + 64] for i in range(0, len(texts), 64))
        return np.concatenate([session.run(None, {"text": own})[-1] for own in batches])

    return run


def _agreement() -> Result:
    errors = []
    for train, y, test, _ in map(one_split, SETS):
        with tempfile.TemporaryDirectory() as folder:
            run = export(model := fast().fit(train, y), folder)
        errors.extend(abs(run(test) - model.predict_proba(test)).max(axis=1))
    n_close = np.count_nonzero(np.array(errors) <= 1e-4)
    return {
        "note": f"{n_close:,} of {len(errors):,} rows within 1e-4; at most {max(errors):.0e} off"
    }


def _papers_agreement(model: Any, has_pool: bool = False) -> Result:
    """Fit on 1,000 rows of a set in each language, and compare on all its test rows."""
    errors = []
    for train, y, test, _ in map(one_split, _ONE_FOR_EACH_LANGUAGE):
        rows = np.random.default_rng(0).permutation(len(y))[:1000]
        pool = {"X_unlabeled": Corpus(train[::4])} if has_pool else {}
        fitted = clone(model).fit([train[i] for i in rows], y[rows], **pool)
        with tempfile.TemporaryDirectory() as folder:
            run = export(fitted, folder)
        expected = getattr(fitted, "predict_proba", None) or fitted.transform
        errors.extend(abs(run(test) - expected(test)).max(axis=1))
    n_close = np.count_nonzero(np.array(errors) <= 1e-3)
    return {
        "note": f"{n_close:,} of {len(errors):,} rows within 1e-3; at most {max(errors):.0e} off"
    }


def _latency(model: Any, name: str) -> Result:
    """Return the time of one text, as the mean over 300, and the size of the file at int8."""
    train, y, test, _ = one_split(name)
    with tempfile.TemporaryDirectory() as folder:
        run = export(clone(model).fit(train, y).compress("int8", 50_000), folder)
        size = Path(folder, "m.onnx").stat().st_size
    texts = test[:: len(test) // 300]
    seconds = median_time(lambda: [run([text]) for text in texts]) / len(texts)
    return {"note": f"{1000 * seconds:.2f} ms a text, from a file of {size / 1e6:.1f} MB"}


def _costs() -> list[Result]:
    train, y, test, _ = one_split("clinc150")
    model = fast().fit(train, y).compress("int8", 50_000)
    with tempfile.TemporaryDirectory() as folder:
        run, size = export(model, folder), Path(folder, "m.onnx").stat().st_size
        Path(folder, "m.pickle").write_bytes(pickle.dumps(model))
        calls = [
            partial(subprocess.check_call, [sys.executable, "-c", own], cwd=folder)
            for own in _STARTS
        ]
        theirs, ours = np.median(
            [[timeit.timeit(own, number=1) for own in calls] for _ in range(3)], axis=0
        )
    one = statistics.median(timeit.timeit(partial(run, [text]), number=1) for text in test[::10])
    notes = {
        "the file, at int8 and 50,000 features": f"{size / 1e6:.1f} MB",
        "one query": f"{1000 * one:.2f} ms",
        "batches of 64": f"{len(test) / median_time(partial(run, test)):,.0f} texts a second",
        "a new process's first answer": f"{theirs:.2f} s, against {ours:.2f} s with sknbon",
    }
    return [{"part": part, "note": note} for part, note in notes.items()]


_ACCURATE = TextClassifier(preset="accurate", random_state=0)
_SEQ = SeqCNNClassifier(random_state=0)
_BOW = BowCNNClassifier(random_state=0)
_TGNR = TGNRVectorizer(random_state=0)
_KINDS = {
    "seq-CNN, two branches, subwords, region embedding": (
        SeqCNNClassifier(
            region_size=(2, 3), n_filters=256, char_ngram_range=(2, 5), random_state=0
        ),
        True,
    ),
    "bow-CNN, three units, variable stride": (
        BowCNNClassifier(n_filters=256, n_pooling_units=3, variable_stride=True, random_state=0),
        False,
    ),
    "TGNR alone": (_TGNR, False),
    "OneHotConcat of LGNR + LR": (
        make_pipeline(OneHotConcat(LGNRVectorizer(random_state=0)), LogisticRegression()),
        False,
    ),
    "NgramExtractor + NBWeighter + LR": (
        make_pipeline(NgramExtractor(), NBWeighter(), LogisticRegression(max_iter=1000)),
        False,
    ),
    "The accurate preset, with a pool": (_ACCURATE, True),
}

SUITES = {
    "onnx": [Row("The suite's test texts", _agreement), Row("CLINC150", _costs)],
    "onnx-papers": [Row(kind, partial(_papers_agreement, *own)) for kind, own in _KINDS.items()],
    "onnx-latency": [
        Row(f"{title}, {kind}", partial(_latency, model, name))
        for name, title in (("clinc150", "CLINC150"), ("imdb", "IMDB"))
        for kind, model in (("seq-CNN", _SEQ), ("bow-CNN", _BOW), ("accurate preset", _ACCURATE))
    ],
}
