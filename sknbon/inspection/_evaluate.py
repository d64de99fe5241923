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
from sknbon._blend.classifier import request_of
from sknbon._blend.folds import find_fair, find_judged, has_estimate, make_blend_folds
from sknbon._blend.out_of_fold import OutOfFold, fit_out_of_fold
from sknbon._blend.parameters import HoldsOut
from sknbon._blend.predictor import Predictor
from sknbon._blend.rules import ClassThresholds, LabelThresholds
from sknbon._frames.label_columns import label_names, order_labels
from sknbon._runtime.composites import steps_of
from sknbon._runtime.frames import is_frame, pick_rows
from sknbon._runtime.parameters import require
from sknbon._runtime.sparse import make_csr, stack
from sknbon._supervised.labels import (
    as_indicators,
    check_groups,
    check_labels,
    check_weights,
    plain_spelling,
    read_target,
)
from sknbon._supervised.numbers import check_numbers, split_into_classes
from sknbon.inspection._expected import mean_confidence
from sknbon.inspection._explain import explain
from sknbon.inspection._explanation import Explanation
from sknbon.inspection._measures import Findings, on_classes, on_labels, on_numbers
from sknbon.inspection._report import N_EXPLAINED, Report
from sknbon.inspection._rows import answer, as_rows, count_rows, find_predictor, keep_best, texts_of
from sknbon.inspection._wrong_labels import find_wrong_labels, without_doubt

_NO_ESTIMATE = (
    "Most rows are the only text, or group, of their class. When one is held out, nothing is left "
    "to learn its class from. For an estimate, give each class at least two."
)
_NOT_JUDGED = (
    "{:,} of the {:,} rows could not be judged: each has a label that no row had while it was held "
    "out. They count as wrong, and are no suspects. The model has learnt those labels since, so on "
    "new rows it may do better."
)
_CHOSEN_HERE = (
    "The thresholds were chosen on these same rows. On new ones, expect each precision and recall "
    "to differ by a few points."
)
_WEIGHTED = "The score is weighted by sample_weight. The tables count every row alike."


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
    return _make_report(model, X, y, answer(model, X), None, is_held_out=False)


def cross_evaluate(
    estimator: Any, X: Any, y: Any, groups: Any = None, *, params: dict[str, Any] | None = None
) -> Report:
    """Do as `evaluate` does, with each row scored by a model that was fitted without it.

    The five folds are stratified, and keep copies of a text together. A text that is repeated
    far more than the others is never held out.

    Parameters
    ----------
    estimator : estimator
        Any scikit-learn classifier or regressor. It is left as it is. If `with_thresholds` has
        made it, the new fit is asked for the same.
    X : iterable of str, DataFrame or array-like
        The rows.
    y : array-like of shape (n_rows,) or (n_rows, n_labels)
        Their classes, numbers or indicator matrix.
    groups : array-like of shape (n_rows,), default=None
        The source of each row, such as its customer. A group is held out as a whole.
    params : dict, default=None
        More arguments of ``fit``, such as ``X_unlabeled``. Those with an item for each row are cut.
        A ``sample_weight`` weighs the score too, and ``X_unlabeled`` gives an `expected_score`.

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
    params = params or {}
    if request_of(estimator) is None and any(map(request_of, steps_of(estimator))):
        raise ValueError(
            "A new fit forgets the rule of with_thresholds, and inside another estimator it cannot "
            "be asked for again. Pass the TextClassifier alone, or the model without its rule."
        )
    unlabeled = None
    if not is_frame(X) or X.shape[1] == 1:  # a wider frame's model cannot read bare texts
        unlabeled = _find_parameter(params, "X_unlabeled")
    return fit_and_report(
        clone(estimator), X, y, groups, params, "all", unlabeled, request_of(estimator)
    )


def fit_and_report(
    model: Any,
    X: Any,
    y: Any,
    groups: Any,
    params: dict[str, Any],
    holds_out: HoldsOut,
    unlabeled: Any = None,
    request: dict[str, Any] | None = None,
) -> Report:
    """Fit the model itself. Only one of ours can hold out fewer rows than all.

    The report tells what accuracy to expect on any `unlabeled` rows. With a `request`, it and its
    model are under the rule that `with_thresholds` makes of that.
    """
    X = _check(model, X)
    y = list(y) if isinstance(y, Iterator) else y
    if isinstance(model, BlendEstimator):
        found = fit_out_of_fold(model, X, y, holds_out, groups=groups, **params)
    else:
        found = _fit_on_folds(model, X, y, groups, params)
    if request is not None:
        model = model.with_thresholds(**request)
        rule = Predictor.of(model).rule
        assert isinstance(rule, ClassThresholds | LabelThresholds)
        found = found._replace(predicted=rule.apply(keep_best(found.probabilities)))
    given = _find_parameter(params, "sample_weight")
    weights = None if given is None else check_weights(given, count_rows(X))
    expected = np.nan if unlabeled is None else mean_confidence(model, as_rows(unlabeled))
    return _make_report(model, X, y, found, weights, is_held_out=True, expected=expected)


def _find_parameter(params: dict[str, Any], name: str) -> Any:
    """Return an argument of ``fit``, which may be for a Pipeline's step; or None."""
    given = [own for key, own in params.items() if key.rpartition("__")[2] == name]
    return given[-1] if given else None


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
        _, predicted, found, *_ = answer(fitted, pick_rows(X, held_out))
        if found is not None and not labels.is_multilabel:  # the fold may lack a class
            columns = np.searchsorted(model.classes_, fitted.classes_)[found.indices]
            found = make_csr(found.data, columns, found.indptr, len(model.classes_))
        answers.append((held_out, predicted, found))
    rows, predicted, probabilities = (
        stack([own for own in parts if own is not None]) for parts in zip(*answers, strict=True)
    )
    is_judged = find_judged(folds, None if is_regressor(model) else labels)
    is_fair = find_fair(folds, labels, is_classifier(model) and not labels.is_multilabel)
    return OutOfFold(rows, predicted, probabilities, is_judged, has_estimate(is_fair))


def _make_report(
    model: Any,
    X: Any,
    y: Any,
    found: OutOfFold,
    weights: np.ndarray | None,
    is_held_out: bool,
    expected: float = np.nan,
) -> Report:
    n_rows = count_rows(X)
    order = np.argsort(found.rows)
    rows = found.rows[order]
    predicted = found.predicted[order]
    probabilities = None if found.probabilities is None else keep_best(found.probabilities)[order]
    own_weights = np.ones(len(rows)) if weights is None else weights[rows] / weights[rows].mean()
    is_judged = np.ones(len(rows), bool) if found.is_judged is None else found.is_judged[order]
    unseen: dict[Any, int] = {}
    if is_regressor(model):
        truth = check_numbers(model, y, n_rows)[rows]
        findings = on_numbers(truth, predicted.reshape(len(rows)), own_weights)
    elif predicted.ndim == 2:
        names, truth = _read_labels(model, y, n_rows, predicted.shape[1])
        findings, unseen = _on_labels(names, truth[rows], predicted, probabilities, own_weights)
    else:
        truth = read_target(model, y, n_rows, narrow=False)[rows]
        findings, unseen = _on_classes(
            model, truth, predicted, probabilities, own_weights, is_judged
        )

    notes = []
    if not found.has_estimate:
        findings = findings.without_estimate()
        notes.append(_NO_ESTIMATE)
    elif not is_judged.all():
        findings = findings._replace(doubt=findings.doubt * is_judged)
        notes.append(_NOT_JUDGED.format(np.count_nonzero(~is_judged), len(rows)))
    if is_held_out and any((request_of(model) or {}).get(own) for own in ("precision", "recall")):
        notes.append(_CHOSEN_HERE)
    if found.has_estimate and np.ptp(own_weights):
        notes.append(_WEIGHTED)

    doubtful = np.argsort(-findings.doubt, kind="stable")[: np.count_nonzero(findings.doubt)]
    texts = texts_of(pick_rows(X, rows[doubtful]))
    marks = [
        _explain(model, X, rows[i], findings.rivals[i], findings.labels[i])
        for i in doubtful[:N_EXPLAINED]
    ]
    return Report(
        model, findings, rows, doubtful, texts, marks, unseen, is_held_out, notes, expected
    )


def _on_classes(
    model: Any,
    y: Any,
    predicted: np.ndarray,
    probabilities: Any,
    weights: np.ndarray,
    is_judged: np.ndarray,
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
    truth = np.array([places[label] for label in y.tolist()])
    ours = find_predictor(model)
    unsure = getattr(ours[0].rule, "unsure", None) if ours else None
    if unsure is not None and unsure in model.classes_.tolist():
        unsure = None  # it is an answer like any other
    given = np.array([-1 if own == unsure else places[own] for own in predicted.tolist()])
    names = np.fromiter(places, object) if unseen else model.classes_
    has_doubt = ours and ours[0].link and ours[0].link.doubt
    evidence = without_doubt(probabilities) if has_doubt else probabilities
    findings = on_classes(names, truth, given, probabilities, evidence, weights, unsure)
    is_judged = is_judged & (truth < len(model.classes_))
    findings = findings._replace(doubt=findings.doubt * is_judged)
    if probabilities is not None and is_judged.any():
        top = probabilities[is_judged].max(axis=1).toarray().ravel()
        is_wrong = find_wrong_labels(evidence[is_judged], truth[is_judged], top)
        n_wrong = np.count_nonzero(findings.doubt[is_judged][is_wrong])
        findings = findings._replace(n_probably_wrong=int(n_wrong))
    return findings, dict(unseen.most_common())


def _read_labels(model: Any, y: Any, n_rows: int, width: int) -> tuple[list[Any], Any]:
    """Return the names and the columns of the model's labels, and then of any others in `y`."""
    fitted = getattr(steps_of(model)[-1], "_label_names_", model.classes_)  # a CNN's are numbers
    if not isinstance(fitted, np.ndarray) or len(fitted) != width:  # a forest has a list of pairs
        fitted = np.arange(width)
    y = order_labels(y, fitted)
    given = label_names(y)
    truth = as_indicators(read_target(model, y, n_rows))
    is_matched = given is not None and given[:width].tolist() == fitted.tolist()
    if truth is None or (truth.shape[1] != width and not is_matched):
        raise ValueError(
            f"y must be a matrix of 0 and 1, with a column for each of the {width} labels."
        )
    is_named = given is not None and (is_matched or isinstance(given[0], str))
    return (given if given is not None and is_named else fitted).tolist(), truth


def _on_labels(
    names: list[Any], truth: Any, predicted: Any, probabilities: Any, weights: np.ndarray
) -> tuple[Findings, dict[Any, int]]:
    width = predicted.shape[1]
    predicted = sparse.csr_array(predicted).astype(bool)
    predicted.eliminate_zeros()
    predicted.resize(truth.shape)
    sizes = truth.sum(axis=0).tolist()
    unseen = Counter({name: n for name, n in zip(names[width:], sizes[width:], strict=True) if n})
    findings = on_labels(np.array(names, object), truth, predicted, probabilities, weights)
    return findings, dict(unseen.most_common())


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
