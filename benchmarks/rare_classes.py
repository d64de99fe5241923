"""What weighing or oversampling a rare class does to F1, on GoEmotions."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import balanced_accuracy_score, f1_score
from sklearn.model_selection import TunedThresholdClassifierCV

from benchmarks.data import multilabel_split
from benchmarks.measure import Result, Row
from benchmarks.tasks import fast


def _measure(model: Any, oversamples: bool = False, has_labels: bool = False) -> list[Result]:
    """Score the label that is nearest to 2% of the texts; and if `has_labels`, all of them."""
    train, y_train, test, y_test = multilabel_split("goemotions")
    label = abs(y_train.mean(axis=0) - 0.02).argmin()
    y, truth = y_train[:, label], y_test[:, label]
    rows = np.arange(len(y)).repeat(1 + oversamples * y * int(1 / y.mean() - 2))
    predicted = model.fit([train[i] for i in rows], y[rows]).predict(test)
    scores = {
        "F1": f1_score(truth, predicted),
        "Balanced accuracy": balanced_accuracy_score(truth, predicted),
    }
    if has_labels:
        predicted = model.fit(train, y_train).predict(test)
        scores["Micro-F1, all 28 labels"] = f1_score(y_test, predicted, average="micro")
    return [{"part": part, "score": 100 * score} for part, score in scores.items()]


SUITES = {
    "rare": [
        Row("The default", partial(_measure, fast(), has_labels=True)),
        Row(
            '``class_weight="balanced"``',
            partial(_measure, fast(class_weight="balanced"), has_labels=True),
        ),
        Row("Oversampled", partial(_measure, fast(), oversamples=True)),
        Row(
            "A threshold tuned for F1",
            partial(_measure, TunedThresholdClassifierCV(fast(), scoring="f1", cv=3)),
        ),
    ]
}
