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

from benchmarks.data import one_split
from benchmarks.measure import Result, Row, median_time
from benchmarks.sixteen_sets import SETS
from benchmarks.tasks import fast
from sknbon.export import to_onnx

_STARTS = (
    "import onnxruntime as o; o.InferenceSession('m.onnx').run(None, {'text': ['hello']})",
    "import pickle; pickle.load(open('m.pickle', 'rb')).predict(['hello'])",
)


def export(model: Any, folder: str) -> Any:
    """Write a model's file, and return a function from texts to its probabilities."""
    import onnxruntime

    to_onnx(model, path := Path(folder, "m.onnx"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)

    def run(texts: list[str]) -> np.ndarray:
        batches = (texts[i : i + 64] for i in range(0, len(texts), 64))
        return np.concatenate([session.run(["probabilities"], {"text": own})[0] for own in batches])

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


SUITES = {"onnx": [Row("The suite's test texts", _agreement), Row("CLINC150", _costs)]}
