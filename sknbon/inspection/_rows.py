"""The rows that a report or a suggestion is about, and what any model answers for them."""

from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from sknbon._blend.base import BlendEstimator
from sknbon._blend.out_of_fold import OutOfFold
from sknbon._blend.predictor import Predictor
from sknbon._runtime.arrays import cut_into_runs
from sknbon._runtime.composites import steps_of
from sknbon._runtime.frames import column_at, is_frame, pick_rows
from sknbon._runtime.progress import rows_done
from sknbon._runtime.sparse import spread_out, stack
from sknbon._supervised.best import best_outputs
from sknbon._supervised.candidates import N_BEST
from sknbon._supervised.decisions import to_probabilities
from sknbon._text.validation import rows_of
from sknbon.inspection._pipelines import transform

_VALUES_AT_ONCE = 2**22
_VALUES_FOR_A_ROW = 200  # at least, for what a model holds beside its scores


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
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return str(cell) if isinstance(cell, str) else ""


def answer(model: Any, X: Any) -> OutOfFold:
    """Return a model's predictions, and the sparse probabilities of each row's best classes.

    A model that has only decision values gets their softmax, which serves to rank by.
    """
    n_rows = count_rows(X)
    n_classes = len(getattr(model, "classes_", ()))
    n_runs = 1 + n_rows * max(n_classes, _VALUES_FOR_A_ROW) // _VALUES_AT_ONCE
    predicted, probabilities = [], []
    for run in cut_into_runs(n_rows, n_runs):
        batch = X if n_runs == 1 else pick_rows(X, np.arange(run.start, run.stop))
        if n_classes:
            found, best = _classify(model, batch)
            predicted.append(found)
            if best is not None:
                probabilities.append(best)
        else:
            predicted.append(np.asarray(model.predict(batch)))
        rows_done(run.stop - run.start)
    return OutOfFold(np.arange(n_rows), stack(predicted), stack(probabilities))


def keep_best(probabilities: Any) -> sparse.csr_array:
    """Return only each row's highest probabilities."""
    if sparse.issparse(probabilities):
        return probabilities
    best = best_outputs(probabilities, N_BEST)
    return spread_out(best, np.take_along_axis(probabilities, best, axis=1), probabilities.shape[1])


def find_predictor(model: Any) -> tuple[Predictor, list[Any]] | None:
    """Return the predictor of ours that gives a model's answers, and the steps that feed it."""
    *before, last = steps_of(model, keeps_thresholds=True)
    if not isinstance(last, BlendEstimator):
        return None
    # A sampler, as of imbalanced-learn, acts only in a fit.
    return Predictor.of(last), [step for step in before if not hasattr(step, "fit_resample")]


def _classify(model: Any, X: Any) -> tuple[Any, sparse.csr_array | None]:
    if ours := find_predictor(model):  # which need read, and encode, the rows only once
        predictor, transformers = ours
        predicted, best, values = predictor.answer(transform(transformers, X), N_BEST)
        return predicted, spread_out(best, values, len(model.classes_))
    predicted = model.predict(X)
    is_multilabel = np.ndim(predicted) == 2
    predicted = sparse.csr_array(predicted) if is_multilabel else np.asarray(predicted)
    return predicted, _best_probabilities(model, X, is_multilabel)


def _best_probabilities(model: Any, X: Any, is_multilabel: bool) -> sparse.csr_array | None:
    if hasattr(model, "predict_proba"):
        found = model.predict_proba(X)
        if isinstance(found, list):  # a forest's, with one or two columns for each label
            columns = [own[:, 1] if own.shape[1] > 1 else np.zeros(len(own)) for own in found]
            found = np.column_stack(columns)
        return keep_best(found)
    if hasattr(model, "decision_function"):
        scores = np.reshape(model.decision_function(X), (count_rows(X), -1))
        return keep_best(to_probabilities(scores, is_multilabel))
    return None
