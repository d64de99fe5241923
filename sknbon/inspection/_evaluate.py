"""evaluate and cross_evaluate: from a model and labelled rows to a report."""

import contextlib
import reprlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils.validation import check_is_fitted

from sknbon._blend.base import BlendEstimator
from sknbon._blend.folds import make_blend_folds
from sknbon._blend.out_of_fold import OutOfFold, fit_out_of_fold
from sknbon._blend.parameters import HoldsOut
from sknbon._frames.schema import label_names
from sknbon._runtime.frames import is_frame, pick_rows
from sknbon._runtime.parameters import require
from sknbon._runtime.sparse import make_csr, stack
from sknbon._supervised.labels import (
    as_indicators,
    check_groups,
    check_labels,
    plain_spelling,
    read_target,
)
from sknbon._supervised.numbers import check_numbers, split_into_classes
from sknbon.inspection._explain import explain
from sknbon.inspection._explanation import Explanation
from sknbon.inspection._measures import Findings, on_classes, on_labels, on_numbers
from sknbon.inspection._report import N_EXPLAINED, Report
from sknbon.inspection._rows import answer, as_rows, count_rows, keep_best, texts_of


def evaluate(model: Any, X: Any, y: Any) -> Report:
    """Score a fitted model on labelled rows, and find the labels that look wrong.

    Parameters
    ----------
    model : estimator
        Any fitted scikit-learn classifier or regressor. Without ``predict_proba`` or
        ``decision_function``, its suspects are not ranked and it has no coverage.
    X : iterable of str, DataFrame or array-like
        Rows that the model was not fitted on.
    y : array-like of shape (n_rows,) or (n_rows, n_labels)
        Their classes, numbers or indicator matrix. A frame's columns are matched by name with
        those of the fit.

    Returns
    -------
    report : Report
        Print it, show it in a notebook, or save it with `Report.to_html`.

    Examples
    --------
    >>> from sknbon import TextClassifier
    >>> from sknbon.inspection import evaluate
    >>> model = TextClassifier().fit(["a fine film", "a dull film"], ["good", "bad"])
    >>> texts = ["fine", "dull", "so dull", "fine!"]
    >>> report = evaluate(model, texts, ["good", "bad", "good", "good"])
    >>> report.score, report.suspects["row"].tolist()
    (0.75, [2])
    """
    X = _check(model, X)
    check_is_fitted(model)
    return _make_report(model, X, y, answer(model, X), is_held_out=False)


def cross_evaluate(
    estimator: Any, X: Any, y: Any, groups: Any = None, *, params: dict[str, Any] | None = None
) -> Report:
    """Do as `evaluate` does, with each row scored by a model that was fitted without it.

    The five folds are stratified, and keep copies of a text together. A text that is repeated
    far more than the others is never held out.

    Parameters
    ----------
    estimator : estimator
        Any scikit-learn classifier or regressor. It is left as it is.
    X : iterable of str, DataFrame or array-like
        The rows.
    y : array-like of shape (n_rows,) or (n_rows, n_labels)
        Their classes, numbers or indicator matrix.
    groups : array-like of shape (n_rows,), default=None
        The source of each row, such as its customer. A group is held out as a whole.
    params : dict, default=None
        More arguments of ``fit``, such as ``X_unlabeled``. Those with an item for each row are cut.

    Returns
    -------
    report : Report
        Its `model` is a copy of the estimator, fitted on all the rows.

    Examples
    --------
    >>> from sknbon import TextClassifier
    >>> from sknbon.datasets import load_docstrings
    >>> from sknbon.inspection import cross_evaluate
    >>> report = cross_evaluate(TextClassifier(), *load_docstrings(return_X_y=True))
    >>> report.score > 0.8 > report.baseline
    True
    """
    return fit_and_report(clone(estimator), X, y, groups, params or {}, holds_out="all")


def fit_and_report(
    model: Any, X: Any, y: Any, groups: Any, params: dict[str, Any], holds_out: HoldsOut
) -> Report:
    """Fit the model itself. Only one of ours can hold out fewer rows than all."""
    X = _check(model, X)
    y = list(y) if isinstance(y, Iterator) else y
    if isinstance(model, BlendEstimator):
        found = fit_out_of_fold(model, X, y, holds_out, groups=groups, **params)
    else:
        found = _fit_on_folds(model, X, y, groups, params)
    return _make_report(model, X, y, found, is_held_out=True)


def _check(model: Any, X: Any) -> Any:
    holds = hasattr(model, "__sklearn_tags__") and (is_classifier(model) or is_regressor(model))
    require(holds, "The model", model, "a scikit-learn classifier or regressor")
    if not count_rows(X := as_rows(X)):
        raise ValueError("X has no rows. If it is an iterator, it may have been read already.")
    return X


def _fit_on_folds(model: Any, X: Any, y: Any, groups: Any, params: dict[str, Any]) -> OutOfFold:
    n_rows, whole = count_rows(X), clone(model)
    if is_regressor(model):
        labels = split_into_classes(check_numbers(model, y, n_rows), np.ones(n_rows), 5)
    else:
        labels = check_labels(model, y, np.ones(n_rows))
    numbers: dict[Any, int] = {}
    keys = (plain_spelling(text) or row for row, text in enumerate(texts_of(X)))
    sources = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    groups = None if groups is None else check_groups(groups, n_rows)
    folds = make_blend_folds(sources, labels, groups, np.random.default_rng(0))
    if len(folds) < 2:
        raise ValueError("cross_evaluate needs at least two groups, and two distinct rows.")
    model.fit(X, y := as_rows(y), **params)
    answers, has_rows = [], {k: np.shape(v)[:1] == (n_rows,) for k, v in params.items()}
    for known, held_out in folds:
        own = {k: pick_rows(as_rows(v), known) if has_rows[k] else v for k, v in params.items()}
        fitted = clone(whole).fit(pick_rows(X, known), pick_rows(y, known), **own)
        _, predicted, found = answer(fitted, pick_rows(X, held_out))
        if found is not None and not labels.is_multilabel:  # the fold may lack a class
            columns = np.searchsorted(model.classes_, fitted.classes_)[found.indices]
            found = make_csr(found.data, columns, found.indptr, len(model.classes_))
        answers.append((held_out, predicted, found))
    return OutOfFold(
        *(stack([own for own in parts if own is not None]) for parts in zip(*answers, strict=True))
    )


def _make_report(model: Any, X: Any, y: Any, found: OutOfFold, is_held_out: bool) -> Report:
    order, n_rows = np.argsort(found.rows), count_rows(X)
    rows, predicted = found.rows[order], found.predicted[order]
    probabilities = None if found.probabilities is None else keep_best(found.probabilities)[order]
    unseen: dict[Any, int] = {}
    if is_regressor(model):
        findings = on_numbers(check_numbers(model, y, n_rows)[rows], predicted.reshape(len(rows)))
    elif predicted.ndim == 2:
        findings, unseen = _on_labels(model, y, n_rows, rows, predicted, probabilities)
    else:
        findings, unseen = _on_classes(
            model, read_target(model, y, n_rows, narrow=False)[rows], predicted, probabilities
        )
    doubtful = np.argsort(-findings.doubt, kind="stable")[: np.count_nonzero(findings.doubt)]
    texts = texts_of(pick_rows(X, rows[doubtful]))
    marks = [
        _explain(model, X, rows[i], findings.predictions[i], findings.labels[i])
        for i in doubtful[:N_EXPLAINED]
    ]
    return Report(model, findings, rows, doubtful, texts, marks, unseen, is_held_out)


def _on_classes(
    model: Any, y: Any, predicted: np.ndarray, probabilities: Any
) -> tuple[Findings, dict[Any, int]]:
    if y.ndim != 1:
        raise ValueError(f"The model gives one class a row, so y must too; got shape {y.shape}.")
    places = {name: i for i, name in enumerate(model.classes_.tolist())}
    unseen = Counter(label for label in y.tolist() if label not in places)
    if unseen.total() == len(y):
        raise ValueError(
            f"No label of y is a class of the model: y has {reprlib.repr(list(unseen))}, and the "
            f"model {reprlib.repr(list(places))}. Give them the same type and spelling."
        )
    places |= {name: i for i, name in enumerate(unseen, len(places))}
    truth, given = (np.array([places[label] for label in own.tolist()]) for own in (y, predicted))
    names = np.fromiter(places, object) if unseen else model.classes_
    findings = on_classes(names, truth, given, probabilities)
    doubt = findings.doubt * (truth < len(model.classes_))  # the model cannot judge the others
    return findings._replace(doubt=doubt), dict(unseen.most_common())


def _on_labels(
    model: Any, y: Any, n_rows: int, rows: np.ndarray, predicted: Any, probabilities: Any
) -> tuple[Findings, dict[Any, int]]:
    truth, columns, width = (
        as_indicators(read_target(model, y, n_rows)),
        label_names(y),
        predicted.shape[1],
    )
    is_named = all(isinstance(name, str) for name in model.classes_)
    names = list(model.classes_) if is_named else list(range(width))
    if truth is not None and is_named and columns is not None:
        places = {name: i for i, name in enumerate(columns)}
        if lacking := [name for name in names if name not in places]:
            raise ValueError(f"y lacks the columns {reprlib.repr(lacking)}, which the model has.")
        names = list(dict.fromkeys([*names, *places]))
        truth = truth[:, [places[name] for name in names]]
    elif truth is None or truth.shape[1] != width:
        raise ValueError(
            f"y must be a matrix of 0 and 1, with a column for each of the {width} labels."
        )
    elif columns is not None:
        names = columns.tolist()
    truth, predicted = truth[rows], sparse.csr_array(predicted).astype(bool)
    predicted.eliminate_zeros()
    predicted.resize(truth.shape)
    sizes = truth.sum(axis=0).tolist()
    unseen = Counter({name: n for name, n in zip(names[width:], sizes[width:], strict=True) if n})
    return on_labels(np.array(names, object), truth, predicted, probabilities), dict(
        unseen.most_common()
    )


def _explain(model: Any, X: Any, row: int, prediction: Any, label: Any) -> Explanation | None:
    """Return the words for the prediction and against the label, if the model can be explained."""
    choice = {} if is_regressor(model) else {"target": prediction, "versus": label}
    if isinstance(label, list):
        choice = {
            "target": next(
                own for own in prediction + label if (own in label) != (own in prediction)
            )
        }
    text = pick_rows(X, np.array([row]))
    with contextlib.suppress(ValueError):
        return explain(model, text if is_frame(text) else text[0], **choice)
    return None
