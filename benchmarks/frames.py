"""TextClassifier on a table: what each kind of column adds, and what noise costs."""

import re
from typing import Any

import numpy as np

from benchmarks.data import load
from benchmarks.measure import Result, Row
from sknbon import TextClassifier

_TEXTS = ["subject", "start"]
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


def _compare() -> list[Result]:
    rng, model = np.random.default_rng(0), TextClassifier(random_state=0)
    (train, y), (test, y_test) = _table("train", rng), _table("test", rng)
    return [
        {"part": case, "score": 100 * model.fit(train[columns], y).score(test[columns], y_test)}
        for case, columns in _CASES.items()
    ]


SUITES = {"frames": [Row("20 Newsgroups", _compare)]}
