"""The loop of labelling: wrong labels that are found, rows to label next, and large files."""

import csv
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.data import load, one_split
from benchmarks.encoders import LABELS_A_CLASS
from benchmarks.measure import Result, Row
from benchmarks.tasks import fast
from sknbon.inspection import cross_evaluate, expected_score, suggest

_PEAK = "import sys, sknbon.__main__ as m; m.main(); print(open('/proc/self/status').read())"


def _wrong_labels(name: str, most_a_class: int | None = None) -> Result:
    """Change 5% of the labels, and count how many of as many top suspects they are."""
    (texts, y, *_), rng = one_split(name), np.random.default_rng(0)
    y = np.unique(y, return_inverse=True)[1]
    if most_a_class:
        by_class = (rng.permutation(np.flatnonzero(y == own)) for own in range(y.max() + 1))
        rows = np.concatenate([own[:most_a_class] for own in by_class])
        texts, y = [texts[i] for i in rows], y[rows]
    clean = cross_evaluate(fast(), texts, y)
    changed = rng.permutation(len(y))[: len(y) // 20]
    y[changed] = (y[changed] + rng.integers(1, y.max() + 1, len(changed))) % (y.max() + 1)
    report = cross_evaluate(fast(), texts, y)
    return {
        "rows": len(y),
        "disputed_when_clean": len(clean.suspects["row"]),
        "wrong_when_clean": clean.n_probably_wrong,
        "changed": len(changed),
        "wrong": report.n_probably_wrong,
        "score": 100 * np.isin(report.suspects["row"][: len(changed)], changed).mean(),
    }


def _estimates() -> list[Result]:
    """Label five rounds, all by ``suggest``. Return the mean figures and errors of three runs."""
    results = []
    for name in LABELS_A_CLASS:
        train, y, *_ = one_split(name)
        size, runs = max(40, len(set(y))), []
        for rng in map(np.random.default_rng, range(3)):
            pile = rng.permutation(len(y))[:5000]
            texts, labels = np.array(train, object)[pile], y[pile]
            model, rows, pool = None, np.zeros(0, int), np.arange(len(pile))
            for _ in range(5):
                rows = np.append(rows, pool[suggest(model, texts[pool], size)])
                pool = np.setdiff1d(pool, rows)
                with warnings.catch_warnings(action="ignore"):  # at first there is no estimate
                    model = fast().fit(texts[rows], labels[rows])
            truth = model.score(texts[pool], labels[pool])
            estimates = model.validation_score_, expected_score(model, texts[pool])
            runs.append([truth, *estimates, *(abs(own - truth) for own in estimates)])
        keys = "score", "held_out", "expected", "held_out_gap", "expected_gap"
        results.append({"part": name, **dict(zip(keys, 100 * np.mean(runs, axis=0), strict=True))})
    return [*results, {"part": "mean"} | {k: np.mean([own[k] for own in results]) for k in keys}]


def _rounds(is_suggested: bool) -> list[Result]:
    """Label eight rounds of one text a class, or 40. The first two are random."""
    results = []
    for name in LABELS_A_CLASS:
        (train, y, test, y_test), scores = one_split(name), []
        texts, size = np.array(train, object), max(40, len(set(y)))
        for seed in range(3):
            order = np.random.default_rng(seed).permutation(len(y))
            rows = order[: (2 if is_suggested else 8) * size]
            while len(rows) < 8 * size:
                pool = np.setdiff1d(order, rows)
                rows = np.append(
                    rows, pool[suggest(fast().fit(texts[rows], y[rows]), texts[pool], size)]
                )
            scores.append(100 * fast().fit(texts[rows], y[rows]).score(test, y_test))
        results.append({"part": name, "score": np.mean(scores)})
    return [*results, {"part": "mean", "score": np.mean([own["score"] for own in results])}]


def _command() -> list[Result]:
    """Run ``sknbon predict`` on CLINC150's queries. The memory is read as Linux gives it."""
    rows = list(zip(*load("clinc150", "train"), strict=True))
    with tempfile.TemporaryDirectory() as folder:

        def run(n_rows: int, *arguments: str) -> Result:
            with Path(folder, "t.csv").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(
                    [("text", "label"), *(rows[i % len(rows)] for i in range(n_rows))]
                )
            start = time.perf_counter()
            status = subprocess.check_output(
                [sys.executable, "-c", _PEAK, *arguments], cwd=folder, text=True
            )
            peak = int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9
            return {"seconds": time.perf_counter() - start, "peak_gb": peak}

        run(len(rows), "train", "t.csv", "--output", "model")
        predict = "predict", "model", "t.csv", "--output", "out.csv"
        run(10, *predict, "--explain")  # compiles
        small, explained = run(10, *predict), run(10_000, *predict, "--explain")
        note = f"{(explained['seconds'] - small['seconds']) / 10:.2f} ms a row"
        return [
            small | {"part": "10 rows"},
            explained | {"part": "10,000 rows with --explain", "note": note},
            run(2_000_000, *predict) | {"part": "2,000,000 rows"},
        ]


SUITES = {
    "suspects": [
        *(Row(name, partial(_wrong_labels, name)) for name in ("clinc150", "trec", "mr")),
        Row("clinc150, 5 a class", partial(_wrong_labels, "clinc150", 5)),
    ],
    "expected": [Row("After five rounds", _estimates)],
    "suggest": [
        Row("At random", partial(_rounds, False)),
        Row("``suggest``", partial(_rounds, True)),
    ],
    "command": [Row("``sknbon predict``", _command)],
}
