"""The rows that a report or a suggestion is about, and what any model answers for them."""

from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from sknbon._blend.out_of_fold import OutOfFold
from sknbon._runtime.frames import column_at, is_frame, pick_rows
from sknbon._runtime.progress import rows_done
from sknbon._runtime.sparse import make_csr
from sknbon._supervised.best import best_outputs
from sknbon._supervised.candidates import N_BEST
from sknbon._supervised.decisions import to_probabilities
from sknbon._text.validation import rows_of

_VALUES_AT_ONCE = 2**22


def as_rows(X: Any) -> Any:
    """Return `X` in a form whose rows can be picked, and read more than once."""
    if sparse.issparse(X):
        return X.tocsr()
    return X if is_frame(X) or isinstance(X, np.ndarray) else rows_of(X, "X")


def count_rows(X: Any) -> int:
    """Return the number of rows in a result of `as_rows`."""
    return X.shape[0] if hasattr(X, "shape") else len(X)


def texts_of(X: Any, separator: str = " | ") -> list[str]:
    """Return the strings in each row, joined. A row of numbers has none."""
    if is_frame(X):
        columns = [column_at(X, i) for i in range(X.shape[1])]
        cells = [own.to_list() for own in columns if own.dtype in (nw.String, nw.Object)]
    else:
        cells = [[] if sparse.issparse(X) else list(X)]
    rows = zip(*(map(_as_text, own) for own in cells), strict=True)
    return [separator.join(filter(None, row)) for row in rows] or [""] * count_rows(X)


def _as_text(cell: Any) -> str:
    if isinstance(cell, list | np.ndarray):
        return " ".join(own for own in cell if isinstance(own, str))
    return (
        cell.decode(errors="replace")
        if isinstance(cell, bytes)
        else str(cell) * isinstance(cell, str)
    )


def answer(model: Any, X: Any) -> OutOfFold:
    """Return a model's predictions, and the sparse probabilities of each row's best classes.

    A model that has only decision values gets their softmax, which serves to rank by.
    """
    n_rows, n_classes = count_rows(X), len(getattr(model, "classes_", ()))
    predicted, probabilities = [], []
    for rows in np.array_split(
        np.arange(n_rows), min(n_rows, 1 + n_rows * max(n_classes, 200) // _VALUES_AT_ONCE)
    ):
        batch = X if len(rows) == n_rows else pick_rows(X, rows)
        found = model.predict(batch)
        is_multilabel = n_classes > 0 and np.ndim(found) == 2
        predicted.append(sparse.csr_array(found) if is_multilabel else np.asarray(found))
        if n_classes and (own := _best_probabilities(model, batch, is_multilabel)) is not None:
            probabilities.append(own)
        rows_done(len(rows))
    return OutOfFold(np.arange(n_rows), stack(predicted), stack(probabilities))


def stack(parts: list[Any]) -> Any:
    """Return the rows of some arrays, sparse or not; or None if there are none."""
    if not parts:
        return None
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)


def keep_best(probabilities: Any) -> sparse.csr_array:
    """Return only each row's highest probabilities."""
    if sparse.issparse(probabilities):
        return probabilities
    best = best_outputs(probabilities, N_BEST)
    return _spread_out(
        best, np.take_along_axis(probabilities, best, axis=1), probabilities.shape[1]
    )


def _best_probabilities(model: Any, X: Any, is_multilabel: bool) -> sparse.csr_array | None:
    if hasattr(model, "predict_top"):
        labels, values = model.predict_top(X, N_BEST)
        places = {label: i for i, label in enumerate(model.classes_.tolist())}
        best = np.array([places[label] for label in labels.ravel().tolist()]).reshape(labels.shape)
        return _spread_out(best, values, len(places))
    if hasattr(model, "predict_proba"):
        found = model.predict_proba(X)  # a forest gives a list, with two columns for each label
        return keep_best(
            np.column_stack([own[:, -1] * (own.shape[1] > 1) for own in found])
            if isinstance(found, list)
            else found
        )
    if hasattr(model, "decision_function"):
        scores = np.reshape(model.decision_function(X), (count_rows(X), -1))
        return keep_best(to_probabilities(scores, is_multilabel))
    return None


def _spread_out(columns: np.ndarray, values: np.ndarray, width: int) -> sparse.csr_array:
    offsets = np.arange(len(values) + 1) * values.shape[1]
    return make_csr(values.ravel(), columns.ravel(), offsets, width).sorted_indices()
