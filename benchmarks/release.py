"""Timings beside those of an earlier release, which git must have in its history."""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import fmean, median

from benchmarks.measure import Result, Row

RELEASE = "5196d1c"

_ROOT = Path(__file__).parents[1]
_WITHOUT_AVX512 = {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": "+avx2,+fma"}

# Each side runs a script in its own folder, and so imports its own sknbon and benchmarks.
_START = """
import json, sys
from sklearn.linear_model import LogisticRegression
from sknbon import *
from benchmarks.cnn import time_epochs
from benchmarks.data import load
from benchmarks.measure import timed, warm_up
(train, y), (test, y_test), seed = load("imdb", "train"), load("imdb", "test"), int(sys.argv[1])
"""
_CNN = """
model = SeqCNNClassifier(random_state=seed, n_epochs={n_epochs})
epoch = time_epochs(model, train, y)
model.predict(test[:500])
with timed() as prediction:
    predicted = model.predict(test)
if model.n_epochs == "auto":
    epoch["score"] = 100 * (predicted == y_test).mean()
print(json.dumps({{"epoch": epoch, "prediction": prediction}}))
"""
_TGNR = """
warm_up(model := TGNRVectorizer(random_state=seed), train, y)
with timed() as fit:
    model.fit(train)
classifier = LogisticRegression().fit(model.transform(train), y)
fit["score"] = 100 * classifier.score(model.transform(test), y_test)
print(json.dumps({"fit": fit}))
"""
_COUNTING = """
warm_up(model := NgramExtractor(ngram_range=(1, 3), min_df=2), train, y)
with timed() as counting:
    model.fit_transform(train)
print(json.dumps({"counting": counting}))
"""


def _take_turns(script: str, settings: dict[str, str] | None = None) -> list[Result]:
    """Run both sides with three seeds. Return their median times, and mean scores."""

    def run(folder: str | Path, seed: int) -> dict[str, Result]:
        command, env = (
            [sys.executable, "-c", _START + script, str(seed)],
            os.environ | (settings or {}),
        )
        return json.loads(subprocess.check_output(command, cwd=folder, env=env))

    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=_ROOT)
        subprocess.run(["tar", "-x"], cwd=folder, input=archive, check=True)
        old, new = zip(*[(run(folder, seed), run(_ROOT, seed)) for seed in range(3)], strict=True)
    results = []
    for part in new[0]:
        result: Result = {"part": part}
        for key in new[0][part]:
            average = fmean if key == "score" else median
            result[f"old_{key}"], result[key] = (
                average(own[part][key] for own in side) for side in (old, new)
            )
        results.append(result | {"speed_up": result["old_seconds"] / result["seconds"]})
    return results


SUITES = {
    "release": [
        Row("seq-CNN", partial(_take_turns, _CNN.format(n_epochs="'auto'"))),
        Row(
            "seq-CNN without AVX-512",
            partial(_take_turns, _CNN.format(n_epochs=4), _WITHOUT_AVX512),
        ),
        Row("TGNR", partial(_take_turns, _TGNR)),
        Row("1-3-gram", partial(_take_turns, _COUNTING)),
    ]
}
