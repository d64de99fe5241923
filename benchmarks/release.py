"""Timings beside those of an earlier release, which git must have in its history."""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measure import Result, Row

RELEASE = "5196d1c"

_ROOT = Path(__file__).parents[1]
# It uses public names only, so that either side can run it.
_SCRIPT = """
import json, statistics, timeit
from sknbon import *
from sknbon.datasets import fetch_imdb
train, y = fetch_imdb(subset="train", return_X_y=True)
test, _ = fetch_imdb(subset="test", return_X_y=True)
model = {model}.fit(train, y)
times = timeit.repeat(lambda: model.transform(test), number=1, repeat=8)
print(json.dumps({{"seconds": statistics.median(times[1:])}}))
"""
_MODELS = {
    "OneHotConcat(LGNR).transform": "OneHotConcat(LGNRVectorizer())",
    "Tokenizing": "NgramExtractor(ngram_range=(1, 1), vocabulary=['film'])",
}


def _run(model: str, folder: Path) -> Result:
    command = [sys.executable, "-c", _SCRIPT.format(model=model)]  # it imports from its folder
    return json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)


def _run_release(model: str) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        command = ["git", "archive", RELEASE, "sknbon"]
        archive = subprocess.run(command, cwd=_ROOT, capture_output=True, check=True).stdout
        subprocess.run(["tar", "-x"], cwd=folder, input=archive, check=True)
        return _run(model, Path(folder))


SUITES = {
    "release": [
        row
        for name, model in _MODELS.items()
        for row in (
            Row(f"{name}, {RELEASE}", partial(_run_release, model)),
            Row(name, partial(_run, model, _ROOT), f"{name}, {RELEASE}"),
        )
    ]
}
