"""The suite: sixteen sets in six languages, beside what practitioners use."""

import statistics
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from benchmarks import peers
from benchmarks.data import one_split
from benchmarks.measure import Result, Row, median_time, timed, warm_up
from sknbon import TextClassifier

SETS = {
    "mr": "MR",
    "cr": "CR",
    "subj": "Subj",
    "mpqa": "MPQA",
    "sst5": "SST-5",
    "trec": "TREC",
    "clinc150": "CLINC150",
    "pricerunner": "PriceRunner",
    "tweet_offensive": "Offensive tweets",
    "intents_ru": "Intents, Russian",
    "germeval18_de": "GermEval, German",
    "counterfactual_ja": "Counterfactuals, Japanese",
    "sib200_hi": "SIB-200, Hindi",
    "hate_ko": "Hate speech, Korean",
    "athr": "AthR",
    "xgraph": "XGraph",
}
BASELINE = "Word and character TF-IDF"
ENGLISH = [name for name in SETS if not name.endswith(("_ru", "_de", "_ja", "_hi", "_ko"))]


def calibration_error(confidence: np.ndarray, is_right: np.ndarray) -> float:
    """Return the expected calibration error of the top probability, in ten equal bins."""
    bins = np.minimum(10 * confidence, 9).astype(int)
    return float(abs(np.bincount(bins, confidence - is_right)).sum() / len(bins))


def _on_set(model: Any, name: str) -> Result:
    """Time predictions on one thread, which is all that scikit-learn and fastText use."""
    train, y_train, test, y_test = one_split(name)
    is_ours, model = isinstance(model, TextClassifier), clone(model)
    if name in ("mr", "clinc150", "athr"):  # the first to need each kind of kernel
        warm_up(model, train, y_train)
    seconds = median_time(lambda: model.fit(train, y_train))
    if is_ours:
        model.set_params(n_jobs=1)
    is_right = model.predict(test) == y_test
    result = {"seconds": seconds, "score": 100 * is_right.mean()}
    result["predict_ms"] = 1000 * median_time(lambda: model.predict(test))
    if is_ours:
        result["ece_percent"] = 100 * calibration_error(model.predict_proba(test).max(1), is_right)
        result["estimate"] = 100 * model.validation_score_
    return result


def _on_all(*models: Any) -> list[Result]:
    """Return the median times and the mean scores of a model under each of its seeds."""
    results = []
    for name in SETS:
        found, result = [_on_set(model, name) for model in models], {"part": name}
        for key in found[0]:
            average = statistics.median if key in ("seconds", "predict_ms") else statistics.fmean
            result[key] = average(own[key] for own in found)
        results.append(result | {"texts": len(one_split(name)[2])})
    return results


def _ours(preset: str) -> list[Result]:
    return _on_all(*(TextClassifier(preset=preset, random_state=seed) for seed in range(3)))


def _fasttext() -> list[Result]:
    return [peers.fasttext(one_split(name)) | {"part": name} for name in SETS]


def _minilm() -> list[Result]:
    """Its fit is that of the classifier, and the embedding of the training texts."""
    embed, results = peers.minilm(), []
    for name in ENGLISH:
        train, y_train, test, y_test = one_split(name)
        with timed() as fit:
            model = peers.after_minilm().fit(embed(train), y_train)
        with timed() as prediction:
            score = 100 * model.score(embed(test), y_test)
        figures = {"part": name, "score": score, "predict_ms": 1000 * prediction["seconds"]}
        results.append(fit | figures)
    return results


SUITES = {
    "suite": [
        Row(BASELINE, partial(_on_all, peers.strong_tfidf())),
        Row("Word TF-IDF", partial(_on_all, peers.tfidf())),
        Row("TextClassifier()", partial(_ours, "fast")),
        Row("The accurate preset", partial(_ours, "accurate")),
        Row("fastText", _fasttext),
        Row("MiniLM + LR", _minilm),
    ]
}
