"""Fitted models at work: a cold start, and size."""

import pickle
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

from benchmarks.data import load, one_split
from benchmarks.measure import Result, Row
from sknbon import SeqCNNClassifier, TextClassifier, TGNRVectorizer

_SERVER = """
import sys, time
import sklearn
start = time.perf_counter()
import joblib
model = joblib.load(sys.argv[1], mmap_mode="r")
model.predict_proba(["Not bad at all, for a film with no plot."])
print(time.perf_counter() - start, flush=True)
if input():
    model[0].ngram_vectors_.sum()  # as a long-lived server would, read all of the table
    print(flush=True)
    input()
"""


def _tgnr(**parameters: Any) -> Any:
    return make_pipeline(TGNRVectorizer(random_state=0, **parameters), LogisticRegression())


def _start() -> list[Result]:
    """Start servers on the memory-mapped trigram model. This reads Linux's /proc."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.joblib")
        joblib.dump(_tgnr(ngram_range=(1, 3), n_epochs=1).fit(*load("imdb", "train")), path)
        servers, starts = [], []
        for _ in range(5):  # the first one warms numba's cache
            command = [sys.executable, "-c", _SERVER, path]
            server = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
            starts.append(float(server.stdout.readline()))
            servers.append(server)
        servers.pop(0).communicate("\n")
        for server in servers:
            print("read", file=server.stdin, flush=True)
            server.stdout.readline()
        rollups = "".join(
            Path(f"/proc/{server.pid}/smaps_rollup").read_text() for server in servers
        )
        for server in servers:
            server.communicate("\n")
        seen, held = (
            sum(map(int, re.findall(rf"^{field}: +(\d+) kB", rollups, re.MULTILINE))) * 1024 / 1e9
            for field in ("Rss", "Pss")
        )
        size = path.stat().st_size / 1e9
    return [
        {
            "part": "first answer",
            "seconds": np.median(starts[1:]),
            "note": f"slowest {max(starts[1:]):.2f} s",
        },
        {
            "part": "four servers",
            "note": f"file {size:.2f} GB; they map {seen:.2f} GB, and hold {held:.2f} GB",
        },
    ]


def _compress(model: Any, dataset: str, max_features: int) -> list[Result]:
    """Score a model whole, as int8, and pruned too. A Pipeline's classifier stays as it is."""
    train, y, test, y_test = one_split(dataset)
    model.fit(train, y)

    def shrink(*arguments: Any) -> Any:
        if isinstance(model, Pipeline):
            return make_pipeline(model[0].compress(*arguments), model[1])
        return model.compress(*arguments)

    forms = {"whole": model, "int8": shrink("int8"), "pruned": shrink("int8", max_features)}
    return [
        {
            "part": part,
            "score": 100 * own.score(test, y_test),
            "megabytes": len(pickle.dumps(own)) / 1e6,
            "max_features": max_features,
        }
        for part, own in forms.items()
    ]


SUITES = {
    "serving": [Row("Start", _start)],
    "compress": [
        Row("fast, IMDB", partial(_compress, TextClassifier(random_state=0), "imdb", 300_000)),
        Row(
            "fast, CLINC150", partial(_compress, TextClassifier(random_state=0), "clinc150", 50_000)
        ),
        Row("seq-CNN, IMDB", partial(_compress, SeqCNNClassifier(random_state=0), "imdb", 20_000)),
        Row("TGNR + LR, IMDB", partial(_compress, _tgnr(), "imdb", 75_000)),
    ],
}
