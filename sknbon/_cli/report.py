"""What `train` prints: how the model did on rows that it had not seen."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.metrics import f1_score, precision_recall_fscore_support

from sknbon._blend.training import HeldOut
from sknbon._supervised.decisions import to_probabilities
from sknbon._text.display import printable

_N_SHOWN = 10


def report(model: Any, X: Any, y: Any, held_out: HeldOut) -> Iterator[str]:
    """Yield the lines of the report."""
    rows, scores = held_out
    yield f"Trained on {len(X):,} rows, of which {len(rows):,} were first held out and scored."
    yield ""
    X, truth = X.iloc[rows], y.to_numpy()[rows]
    if not hasattr(model, "classes_"):
        yield from _on_numbers(model, X, truth, y.mean() + y.std(ddof=0) * scores[:, 0])
    elif y.ndim == 2:
        yield from _on_tags(model, X, truth, scores)
    else:
        yield from _on_classes(model.classes_, X, truth, to_probabilities(scores, False))


def _on_classes(
    classes: np.ndarray, X: Any, truth: np.ndarray, probabilities: np.ndarray
) -> Iterator[str]:
    predicted, own = classes[probabilities.argmax(axis=1)], np.searchsorted(classes, truth)
    [(commonest, n)], is_wrong = Counter(truth).most_common(1), predicted != truth
    yield f"Held-out accuracy: {1 - is_wrong.mean():.1%}"
    yield f"Always guessing the commonest class, {printable(commonest)}: {n / len(truth):.1%}"
    yield from _by_class(classes, truth, predicted, classes)
    if is_wrong.any():
        yield "\nCommonest confusions (label -> prediction):"
    for pair, n in Counter(zip(truth[is_wrong], predicted[is_wrong], strict=True)).most_common(
        _N_SHOWN
    ):
        yield f"{n:7,}  {' -> '.join(map(printable, pair))}"
    sureness = probabilities.max(axis=1)
    doubt = sureness - probabilities[np.arange(len(own)), own]
    yield from _suspects(
        X, doubt, lambda i: f"{truth[i]}, but looks like {predicted[i]} ({sureness[i]:.0%})"
    )


def _on_tags(model: Any, X: Any, truth: np.ndarray, scores: np.ndarray) -> Iterator[str]:
    labels, predicted = model.classes_, scores > logit(model.thresholds_)
    guess = np.broadcast_to(np.arange(len(labels)) == truth.sum(axis=0).argmax(), truth.shape)
    ours, theirs = (
        f1_score(truth, own, average="micro", zero_division=0) for own in (predicted, guess)
    )
    yield f"Held-out F1 over all tags: {ours:.1%}"
    yield f"Always guessing the commonest tag, {printable(labels[guess[0]][0])}: {theirs:.1%}"
    yield from _by_class(labels, truth, predicted, None)
    missed, extra = (truth & ~predicted).astype(float), (predicted & ~truth).astype(float)
    if (pairs := missed.T @ extra).any():
        yield "\nCommonest confusions (missed tag -> predicted tag):"
    for i, j in zip(
        *np.unravel_index(np.argsort(-pairs, None)[:_N_SHOWN], pairs.shape), strict=True
    ):
        if pairs[i, j]:
            yield f"{pairs[i, j]:7,.0f}  {printable(labels[i])} -> {printable(labels[j])}"
    doubt = (abs(to_probabilities(scores, True) - truth) * (predicted != truth)).max(axis=1)
    yield from _suspects(
        X,
        doubt,
        lambda i: f"{labels[truth[i]].tolist()}, but looks like {labels[predicted[i]].tolist()}",
    )


def _on_numbers(model: Any, X: Any, truth: np.ndarray, predicted: np.ndarray) -> Iterator[str]:
    errors, spread = abs(predicted - truth), abs(truth - truth.mean()).mean()
    yield f"Held-out R2: {model.validation_score_:.3f}, with a mean error of {errors.mean():.4g}"
    yield f"Always guessing the mean: R2 0, with a mean error of {spread:.4g}"
    yield from _suspects(X, errors, lambda i: f"{truth[i]:.6g}, but looks like {predicted[i]:.4g}")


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
