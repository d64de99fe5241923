"""expected_score: the accuracy to expect on rows that have no labels."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from sknbon._blend.classifier import record_of
from sknbon._runtime.frames import pick_rows
from sknbon.inspection._rows import answer, as_rows, count_rows, texts_of

_MOST_ROWS = 2000  # whose mean confidence is within about a point of that of all


def expected_score(model: Any, X: Any) -> float:
    """Estimate a classifier's accuracy on unlabeled rows: the mean probability of its answers.

    Rows that `suggest` has chosen are harder than most, so a score on those reads too low. This
    one does not, but it is only as good as the probabilities. It knows nothing of classes that no
    label has had yet. See :ref:`which-score`.

    Parameters
    ----------
    model : estimator
        A fitted classifier with ``predict_proba``, for one class a row.
    X : iterable of str, list of lists of str, or DataFrame
        The rows. Blank texts are left out. Of over 2,000, a random sample is read.

    Returns
    -------
    score : float
        The share of the rows that it should get right.

    Examples
    --------
    >>> from sknbon import TextClassifier
    >>> from sknbon.datasets import load_docstrings
    >>> from sknbon.inspection import expected_score
    >>> texts, y = load_docstrings(return_X_y=True)
    >>> model = TextClassifier(random_state=0).fit(texts[::2], y[::2])
    >>> abs(expected_score(model, texts[1::2]) - model.score(texts[1::2], y[1::2])) < 0.1
    True
    """
    check_is_fitted(model)
    if not count_rows(X := as_rows(X)):
        raise ValueError("X has no rows. If it is an iterator, it may have been read already.")
    if np.isnan(score := mean_confidence(model, X)):
        raise ValueError(
            "expected_score needs a classifier with predict_proba that gives each row one class, "
            f"and that had rows to hold out in its fit; this {type(model).__name__} is not one."
        )
    return score


def mean_confidence(model: Any, X: Any) -> float:
    """Do as `expected_score` does, but return NaN where there can be no estimate."""
    if not (count_rows(X) and is_classifier(model) and hasattr(model, "predict_proba")):
        return float("nan")
    if np.isnan(getattr(model, "validation_score_", 0)) and record_of(model) is None:
        return float("nan")  # nothing has calibrated it
    rows = np.flatnonzero([bool(text.strip()) for text in texts_of(X, "")])
    if not len(rows):  # they may be rows of numbers
        rows = np.arange(count_rows(X))
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:_MOST_ROWS])
    _, predicted, probabilities, *_ = answer(model, pick_rows(X, rows))
    if predicted.ndim == 2:
        return float("nan")
    places = {name: i for i, name in enumerate(model.classes_.tolist())}
    columns = np.array([places.get(own, -1) for own in predicted.tolist()])
    is_answered = columns >= 0  # the unsure label is no class
    return float(np.mean(probabilities[np.arange(len(rows)), columns] * is_answered))
