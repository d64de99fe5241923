"""Compare answers with the truth: for classes, for several labels a text, and for numbers."""

import itertools
import warnings
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.metrics import precision_recall_fscore_support
from sklearn.metrics.cluster import contingency_matrix

from sknbon.inspection._curves import Table, coverage, empty_table, precision_recall, top_accuracy

_Z = 1.96  # standard errors, for 95%


class Measure(NamedTuple):
    """A ratio of two sums over the rows, which gives it a margin of error."""

    name: str
    above: np.ndarray
    below: np.ndarray
    guessing: str
    guess: float
    is_share: bool = True

    @property
    def value(self) -> float:
        """The ratio, or NaN if there is none."""
        return float(self.above.sum() / self.below.sum()) if self.below.any() else float("nan")

    @property
    def influence(self) -> np.ndarray:
        """How much each row moves the ratio."""
        return (self.above - self.value * self.below) / (self.below.sum() or 1)

    @property
    def margin(self) -> float:
        """Half the 95% interval. The second term keeps that of a perfect share above 0."""
        floor = _Z**2 / 2 / (len(self.above) + _Z**2) if self.is_share else 0.0
        return float(np.hypot(_Z * np.sqrt(np.square(self.influence).sum()), floor))

    def change_from(self, old: "Measure") -> tuple[float, float]:
        """Return the change from another model's on the same rows, and its margin."""
        return self.value - old.value, _Z * float(
            np.sqrt(np.square(self.influence - old.influence).sum())
        )


class Answered(NamedTuple):
    """Under a rule that may be unsure: the share of rows that get a class, and their accuracy."""

    share: float
    accuracy: float


class Findings(NamedTuple):
    """All that a report is made of. The arrays have an item for each row."""

    measures: list[Measure]  # the last is what ``score`` gives
    labels: np.ndarray
    predictions: np.ndarray
    rivals: np.ndarray  # the predictions; but where a rule is unsure, the likeliest class
    confidence: np.ndarray  # in those; NaN where the model tells none
    doubt: np.ndarray  # above 0 for a doubtful label
    is_right: np.ndarray | None = None
    by_class: Table = empty_table("class", "precision", "recall", "f1", "rows")
    confusions: Table = empty_table("label", "prediction", "rows")
    coverage: Table = empty_table("confidence", "answered", "accuracy")
    curves: Table = empty_table("class", "threshold", "precision", "recall")
    top_accuracy: Mapping[int, float] = {}
    answered: Answered | None = None
    n_probably_wrong: int | None = None  # of the labels; None if that cannot be told

    def without_estimate(self) -> "Findings":
        """Return the findings of rows that say nothing of how good the model is."""
        return Findings(
            measures=[own._replace(below=0 * own.below) for own in self.measures],
            labels=self.labels,
            predictions=self.predictions,
            rivals=self.rivals,
            confidence=np.full(len(self.doubt), np.nan),
            doubt=np.zeros(len(self.doubt)),
            is_right=self.is_right,
        )


def on_classes(
    names: np.ndarray,
    truth: np.ndarray,
    predicted: np.ndarray,
    probabilities: Any,
    evidence: Any,
    weights: np.ndarray,
    unsure: Any,
) -> Findings:
    """Take classes by their positions in `names`, of which the probabilities cover the first.

    `evidence` is the form of those by which a label is judged. An `unsure` answer is -1.
    """
    rows = np.arange(len(truth))
    is_right = truth == predicted
    sizes = np.bincount(truth, weights)
    guessing = f"the commonest class, {names[sizes.argmax()]}"
    accuracy = Measure("accuracy", weights * is_right, weights, guessing, sizes.max() / len(rows))
    is_answered = predicted >= 0
    wrong = truth[is_answered & ~is_right], predicted[is_answered & ~is_right]
    pairs = contingency_matrix(*wrong, sparse=True)
    findings = Findings(
        measures=[accuracy],
        labels=names[truth],
        predictions=names[predicted],
        rivals=names[predicted],
        confidence=np.full(len(rows), np.nan),
        doubt=1.0 * ~is_right,
        is_right=is_right,
        by_class=_by_class(names, truth, predicted, np.arange(len(names))),
        confusions=_confusions(pairs, *(names[np.unique(own)] for own in wrong)),
    )
    if probabilities is None:
        return findings

    rivals = predicted
    if unsure is not None:
        rivals = np.where(is_answered, predicted, probabilities.argmax(axis=1).ravel())
        answered = weights @ is_answered
        findings = findings._replace(
            predictions=np.where(is_answered, names[predicted].astype(object), unsure),
            answered=Answered(answered / len(rows), weights @ is_right / (answered or np.nan)),
        )
    is_known = truth < probabilities.shape[1]
    confidence = probabilities[rows, rivals]
    given = evidence[rows, truth * is_known] * is_known
    indicators = sparse.eye_array(len(names), format="csr")[truth]
    return findings._replace(
        rivals=names[rivals],
        confidence=confidence,
        doubt=(truth != rivals) * np.log1p((confidence + 1e-4) / (given + 1e-4)),
        coverage=coverage(confidence, truth == rivals),
        curves=precision_recall(names, indicators, probabilities),
        top_accuracy=top_accuracy(truth, probabilities, weights),
    )


def on_labels(
    names: np.ndarray, truth: Any, predicted: Any, probabilities: Any, weights: np.ndarray
) -> Findings:
    """Take sparse indicator matrices, with a column for each of `names`."""
    n_rows, missed, extra = truth.shape[0], truth > predicted, predicted > truth
    n_true = truth.sum(axis=1)
    n_given = predicted.sum(axis=1)
    sizes = weights @ truth
    n_hits, is_right = n_true - missed.sum(axis=1), (missed + extra).sum(axis=1) == 0
    labels, predictions = (_name_sets(names, own) for own in (truth, predicted))
    guessing, guess = (
        f"the commonest tag, {names[sizes.argmax()]}",
        2 * sizes.max() / (n_rows + sizes.sum()),
    )
    by_set: dict[tuple[Any, ...], float] = defaultdict(float)
    for own, weight in zip(labels, weights.tolist(), strict=True):
        by_set[tuple(own)] += weight
    commonest = max(by_set.values()) / n_rows
    measures = [
        Measure(
            "F1 over all tags", 2 * weights * n_hits, weights * (n_true + n_given), guessing, guess
        ),
        Measure(
            "share with every tag right",
            weights * is_right,
            weights,
            "the commonest set of tags",
            commonest,
        ),
    ]
    findings = Findings(
        measures=measures,
        labels=labels,
        predictions=predictions,
        rivals=predictions,
        confidence=np.full(n_rows, np.nan),
        doubt=1.0 * ~is_right,
        is_right=is_right,
        by_class=_by_class(names, truth.astype(int), predicted.astype(int), None),
        confusions=_confusions(missed.T.astype(int) @ extra.astype(int), names, names),
    )
    if probabilities is None:
        return findings
    probabilities = probabilities.copy()
    probabilities.resize(truth.shape)
    errors = abs(probabilities - truth).multiply(missed + extra)
    confidence = 1 - abs(probabilities - predicted).max(axis=1).toarray().ravel()
    return findings._replace(
        confidence=confidence,
        doubt=~is_right * (errors.max(axis=1).toarray().ravel() + 1e-9),
        coverage=coverage(confidence, is_right),
        curves=precision_recall(names, truth, probabilities),
    )


def on_numbers(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> Findings:
    """Write R² as a ratio too: the share of the squares about the mean that is explained."""
    errors = abs(predicted - truth)
    distances = abs(truth - np.average(truth, weights=weights))
    unit = distances.max() or 1.0  # squares must not overflow
    squares = weights * np.square(distances / unit)
    guess = np.average(distances, weights=weights)
    measures = [
        Measure("mean error", weights * errors, weights, "the mean", guess, False),
        Measure(
            "R2", squares - weights * np.square(errors / unit), squares, "the mean", 0.0, False
        ),
    ]
    # A number is never quite right, so only the unusually large errors are doubted.
    doubt = errors * (
        errors >= min(_Z * unit * np.sqrt(np.square(errors / unit).mean()), errors.max())
    )
    return Findings(measures, truth, predicted, predicted, np.full(len(truth), np.nan), doubt)


def _by_class(names: np.ndarray, truth: Any, predicted: Any, labels: Any) -> Table:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        found = precision_recall_fscore_support(
            truth, predicted, labels=labels, zero_division=np.nan
        )
    precision, recall, f1, sizes = found
    return {
        "class": names,
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "rows": sizes.astype(int),
    }


def _confusions(counts: Any, labels: np.ndarray, predictions: np.ndarray) -> Table:
    pairs = sparse.csr_array(counts).sorted_indices().tocoo()
    order = np.argsort(-pairs.data, kind="stable")
    return {
        "label": labels[pairs.row[order]],
        "prediction": predictions[pairs.col[order]],
        "rows": pairs.data[order],
    }


def _name_sets(names: np.ndarray, indicators: sparse.csr_array) -> np.ndarray:
    named = names[indicators.sorted_indices().indices].tolist()
    return np.fromiter((named[a:b] for a, b in itertools.pairwise(indicators.indptr)), object)
