"""A fine-tuned encoder and its student, beside the frozen encoder and SetFit.

The few-label suite has three draws. The first is timed, and the other two are only scored.
"""

import contextlib
import functools
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
from sklearn.metrics import f1_score

from benchmarks import peers
from benchmarks.data import Split, multilabel_split, numeric_split, one_split
from benchmarks.encoders import LABELS_A_CLASS, MINILM, MULTILINGUAL, draws
from benchmarks.exported import export
from benchmarks.measure import Result, Row, timed
from benchmarks.sixteen_sets import calibration_error
from sknbon import Corpus, TextClassifier, TextRegressor
from sknbon._blend import fine_tuning
from sknbon._encoder.encoder import Encoder

ALL_LABELS = "trec", "cr", "mpqa", "mr", "sst5"

Measure = Callable[[Split, list[str]], dict[str, Result]]  # of a draw and its pool, by the case


def _model(fine_tune: bool, encoder: str = MINILM, kind: Any = TextClassifier, **more: Any) -> Any:
    name = f"sentence-transformers/{encoder}"
    return kind(encoder=name, fine_tune=fine_tune, random_state=0, **more)


@functools.cache
def _warm_up() -> None:
    """Load the encoder and the kernels, so that no timing includes them."""
    split, pool, _ = next(draws("trec"))
    _model(False).fit(split.train, split.y_train, X_unlabeled=Corpus(pool[:100]))


def _fit_and_score(model: Any, split: Split, pool: list[str] | None = None) -> Result:
    train, y_train, test, y_test = split
    _warm_up()
    with timed() as result:
        model.fit(train, y_train, X_unlabeled=pool and Corpus(pool))
    with tempfile.TemporaryDirectory() as folder:
        probabilities = (export(model, folder) if model.distill else model.predict_proba)(test)
    is_right = model.classes_[probabilities.argmax(axis=1)] == y_test
    return result | {
        "score": 100 * is_right.mean(),
        "estimate_gap": 100 * abs(model.validation_score_ - is_right.mean()),
        "ece_percent": 100 * calibration_error(probabilities.max(axis=1), is_right),
    }


@contextlib.contextmanager
def _sharing_work() -> Iterator[None]:
    """Let the fits of one draw share their tunings and vectors, which are equal anyway."""
    tune, encode = fine_tuning.tune, Encoder.encode
    known: dict[Any, Any] = {}

    def tune_once(encoder: Encoder, examples: Any, schedule: Any, seed: int, advance: Any) -> Any:
        if seed not in known:
            known[seed] = tune(encoder, examples, schedule, seed, advance)
        return known[seed]

    def encode_once(encoder: Encoder, texts: list[str], *more: Any) -> np.ndarray:
        key = encode(encoder, texts[:1]).tobytes(), *texts  # one vector tells encoders apart
        if key not in known:
            known[key] = encode(encoder, texts, *more)
        return known[key]

    with (
        mock.patch.object(fine_tuning, "tune", tune_once),
        mock.patch.object(Encoder, "encode", encode_once),
    ):
        yield


def _setfit(split: Split, pool: list[str]) -> dict[str, Result]:
    return {"no pool": peers.setfit(split)}


def _frozen(split: Split, pool: list[str]) -> dict[str, Result]:
    return {"pool": _fit_and_score(_model(False), split, pool)}


def _tuned(split: Split, pool: list[str], is_timed: bool) -> dict[str, Result]:
    """Only the first fit that shares its work does all of it, so only that one has a true time."""
    results = {"no pool": _fit_and_score(_model(True), split)} if is_timed else {}
    with _sharing_work():
        results["pool"] = _fit_and_score(_model(True), split, pool)
        later = {"student": _fit_and_score(_model(True, distill=True), split, pool)}
        if not is_timed:
            later["no pool"] = _fit_and_score(_model(True), split)
    return results | {case: _untimed(own) for case, own in later.items()}


def _untimed(result: Result) -> Result:
    return {key: own for key, own in result.items() if key not in ("seconds", "peak_gb")}


def _on_draws(measure: Measure, *numbers: int) -> list[Result]:
    results = []
    for name in LABELS_A_CLASS:
        for number in numbers:
            split, pool, _ = list(draws(name))[number]
            for case, own in measure(split, pool).items():
                part = {"part": f"{name}, {case}, draw {number}", "set": name, "case": case}
                results.append(part | (_untimed(own) if number else own))
    return results


def _all_labels() -> list[Result]:
    return [
        {"part": name, "score": _fit_and_score(_model(True), one_split(name))["score"]}
        for name in ALL_LABELS
    ]


def _sample(split: Split, size: int) -> Split:
    few = np.random.default_rng(0).permutation(len(split.train))[:size]
    return split._replace(train=[split.train[i] for i in few], y_train=split.y_train[few])


def _other_targets(fine_tune: bool) -> list[Result]:
    train, y_train, test, y_test = _sample(multilabel_split("goemotions"), 500)
    f1 = f1_score(y_test, _model(fine_tune).fit(train, y_train).predict(test), average="micro")

    train, y_train, *held_out = _sample(numeric_split("emobank"), 500)
    r2 = _model(fine_tune, kind=TextRegressor).fit(train, y_train).score(*held_out)

    train, y_train, *held_out = _sample(one_split("intents_ru"), 500)
    accuracy = _model(fine_tune, MULTILINGUAL).fit(train, y_train).score(*held_out)
    return [
        {"part": "GoEmotions, micro-F1", "score": 100 * f1},
        {"part": "EmoBank, R²", "score": 100 * r2},
        {"part": "Intents, Russian", "score": 100 * accuracy},
    ]


def _ten_thousand() -> Result:
    result = _fit_and_score(_model(True), _sample(one_split("clinc150"), 10_000))
    return {key: result[key] for key in ("seconds", "peak_gb", "score")}


SUITES = {
    "tuned": [
        Row("Tuned", partial(_on_draws, partial(_tuned, is_timed=True), 0)),
        Row("Frozen", partial(_on_draws, _frozen, 0)),
        Row("SetFit", partial(_on_draws, _setfit, 0)),
    ],
    "tuned-again": [
        Row("SetFit", partial(_on_draws, _setfit, 1, 2)),
        Row("Tuned", partial(_on_draws, partial(_tuned, is_timed=False), 1, 2)),
    ],
    "tuned-all": [Row("With tuned MiniLM", _all_labels)],
    "tuned-others": [
        Row("Frozen", partial(_other_targets, False)),
        Row("Tuned", partial(_other_targets, True)),
    ],
    "tuned-large": [Row("10,000 queries of CLINC150", _ten_thousand)],
}
