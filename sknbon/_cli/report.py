"""What `train` prints: how the model did on rows that it had not seen."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import (
    accuracy_score,
    f1_score,
    mean_absolute_error,
    precision_recall_fscore_support,
)
from sklearn.metrics.cluster import contingency_matrix

from sknbon._blend.out_of_fold import OutOfFold
from sknbon._text.display import printable

_N_SHOWN = 10


def report(model: Any, X: Any, y: Any, held_out: OutOfFold) -> Iterator[str]:
    """Yield the lines of the report."""
    rows, predicted, probabilities = held_out
    yield f"Trained on {len(X):,} rows, of which {len(rows):,} were first held out and scored.\n"
    predicted, probabilities = (
        own.toarray() if sparse.issparse(own) else own for own in held_out[1:]
    )
    X, truth = X.iloc[rows], y.to_numpy()[rows]
    if probabilities is None:
        yield from _on_numbers(model.validation_score_, X, truth, predicted)
    elif y.ndim == 2:
        yield from _on_tags(model.classes_, X, truth, predicted > 0, probabilities)
    else:
        yield from _on_classes(model.classes_, X, truth, predicted, probabilities)


def _on_classes(
    classes: np.ndarray, X: Any, truth: np.ndarray, predicted: np.ndarray, probabilities: np.ndarray
) -> Iterator[str]:
    [(commonest, n)], is_wrong = Counter(truth).most_common(1), predicted != truth
    yield f"Held-out accuracy: {accuracy_score(truth, predicted):.1%}"
    yield f"Always guessing the commonest class, {printable(commonest)}: {n / len(truth):.1%}"
    yield from _by_class(classes, truth, predicted, classes)
    wrong = truth[is_wrong], predicted[is_wrong]
    pairs = contingency_matrix(*wrong, sparse=True)
    yield from _confusions("label -> prediction", pairs, *map(np.unique, wrong))
    sureness = probabilities.max(axis=1)
    doubt = sureness - probabilities[np.arange(len(truth)), np.searchsorted(classes, truth)]
    yield from _suspects(
        X, doubt, lambda i: f"{truth[i]}, but looks like {predicted[i]} ({sureness[i]:.0%})"
    )


def _on_tags(
    labels: np.ndarray, X: Any, truth: np.ndarray, predicted: np.ndarray, probabilities: np.ndarray
) -> Iterator[str]:
    guess = np.broadcast_to(np.arange(len(labels)) == truth.sum(axis=0).argmax(), truth.shape)
    micro_f1 = partial(f1_score, truth, average="micro", zero_division=0)
    yield f"Held-out F1 over all tags: {micro_f1(predicted):.1%}"
    commonest = printable(labels[guess[0]][0])
    yield f"Always guessing the commonest tag, {commonest}: {micro_f1(guess):.1%}"
    yield from _by_class(labels, truth, predicted, None)
    pairs = sparse.csr_array(truth > predicted, dtype=int).T @ sparse.csr_array(predicted > truth)
    yield from _confusions("missed tag -> predicted tag", pairs, labels, labels)
    doubt = (abs(probabilities - truth) * (predicted != truth)).max(axis=1)
    yield from _suspects(
        X,
        doubt,
        lambda i: f"{labels[truth[i]].tolist()}, but looks like {labels[predicted[i]].tolist()}",
    )


def _on_numbers(r2: float, X: Any, truth: np.ndarray, predicted: np.ndarray) -> Iterator[str]:
    error = partial(mean_absolute_error, truth)
    yield f"Held-out R2: {r2:.3f}, with a mean error of {error(predicted):.4g}"
    guess = np.full(len(truth), truth.mean())
    yield f"Always guessing the mean: R2 0, with a mean error of {error(guess):.4g}"
    errors = abs(predicted - truth)
    yield from _suspects(X, errors, lambda i: f"{truth[i]:.6g}, but looks like {predicted[i]:.4g}")


def _confusions(title: str, counts: Any, rows: np.ndarray, columns: np.ndarray) -> Iterator[str]:
    if (pairs := counts.tocsr().sorted_indices().tocoo()).nnz:
        yield f"\nCommonest confusions ({title}):"
    for k in np.argsort(-pairs.data, kind="stable")[:_N_SHOWN]:
        names = printable(rows[pairs.row[k]]), printable(columns[pairs.col[k]])
        yield f"{pairs.data[k]:7,}  {' -> '.join(names)}"


def _by_class(
    names: np.ndarray, truth: np.ndarray, predicted: np.ndarray, labels: Any
) -> Iterator[str]:
    precision, recall, _, sizes = precision_recall_fscore_support(
        truth, predicted, labels=labels, zero_division=np.nan
    )
    yield "\nprecision   recall     rows  class"
    for name, *shares, size in zip(names, precision, recall, sizes, strict=True):
        cells = "".join(f"{'-' if np.isnan(own) else f'{own:.1%}':>9}" for own in shares)
        yield f"{cells}{size:9,.0f}  {printable(name)}"


def _suspects(X: Any, doubt: np.ndarray, describe: Callable[[int], str]) -> Iterator[str]:
    if doubt.any():
        yield "\nRows whose label looks most wrong:"
    for i in np.argsort(-doubt, kind="stable")[:_N_SHOWN]:
        if doubt[i] > 0:
            yield f"  row {X.index[i]}: {printable(describe(i), 200)}"
            yield f"      {printable(' '.join(' | '.join(X.iloc[i]).split()), 90)}"
