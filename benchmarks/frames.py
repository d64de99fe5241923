"""TextClassifier on a table: what each kind of column adds, and what noise costs."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer

from benchmarks import peers
from benchmarks.data import load
from benchmarks.measure import Result, Row
from benchmarks.sixteen_sets import BASELINE
from sknbon import TextClassifier

_TEXTS = ["subject", "start"]
_NUMBERS = "lines", "random number"
_CATEGORIES = "domain", "random category"
_CASES = {
    "The two text fields": _TEXTS,
    "With the number": [*_TEXTS, "lines"],
    "With the number and the category": [*_TEXTS, "lines", "domain"],
    "With a random number": [*_TEXTS, "random number"],
    "With a random category": [*_TEXTS, "random category"],
    "With a random text": [*_TEXTS, "random text"],
}


def _describe(message: str) -> dict[str, Any]:
    head, _, body = message.partition("\n\n")
    return {
        "subject": re.search(r"Subject:(.*)", head)[1],
        "start": " ".join(body.split()[:20]),
        "lines": body.count("\n"),
        "domain": "".join(re.findall(r"^From:.*?(\w+\.\w+)(?:[ >]|$)", head, re.MULTILINE)[:1]),
    }


def _table(subset: str, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
    """Return 20 Newsgroups as a frame, with a fifth of its numbers missing."""
    import pandas as pd

    messages, y = load("20news", subset)
    frame = pd.DataFrame(map(_describe, messages)).astype({"domain": "category"})
    frame["lines"] = frame["lines"].mask(rng.random(len(y)) < 0.2)
    frame["random number"] = rng.normal(size=len(y))
    frame["random category"] = pd.Categorical(rng.integers(50, size=len(y)))
    frame["random text"] = rng.permutation(frame["start"])
    return frame, y


def _ours(columns: list[str]) -> Any:
    return TextClassifier(random_state=0)


def _peer(columns: list[str]) -> Any:
    """Return the baseline's features of each text field, beside the usual ones of other columns."""
    steps = []
    for column in columns:
        if column in _NUMBERS:
            steps.append(
                (make_pipeline(SimpleImputer(), QuantileTransformer(random_state=0)), [column])
            )
        elif column in _CATEGORIES:
            steps.append((OneHotEncoder(handle_unknown="ignore"), [column]))
        else:
            steps.append((peers.strong_tfidf()[0], column))
    return make_pipeline(make_column_transformer(*steps), peers.strong_tfidf()[-1])


def _compare(make: Callable[[list[str]], Any]) -> list[Result]:
    rng, results = np.random.default_rng(0), []
    (train, y), (test, y_test) = _table("train", rng), _table("test", rng)
    for case, columns in _CASES.items():
        score = make(columns).fit(train[columns], y).score(test[columns], y_test)
        results.append({"part": case, "score": 100 * score})
    return results


SUITES = {
    "frames": [Row(BASELINE, partial(_compare, _peer)), Row("fast", partial(_compare, _ours))]
}
