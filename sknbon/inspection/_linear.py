"""See a Pipeline of our transformers and a linear classifier as one model of texts."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.multiclass import OneVsRestClassifier

from sknbon._bag.documents import Documents
from sknbon._bag.terms import Terms
from sknbon._text.tokens import Tokens
from sknbon.inspection._steps import Reader, Reweighter, TextModel, dense_row, unsupported, view_of


def view_pipeline(steps: list[Any]) -> TextModel:
    """Return the view of some fitted steps, or say why they cannot be explained."""
    *transformers, classifier = steps
    if not transformers:
        raise unsupported(f"it is a {type(classifier).__name__}")
    views: list[Any] = []
    for step in transformers:
        view = view_of(step)
        if views and not views[-1].gives_counts:
            raise unsupported(f"step {len(views) + 1}, a {type(step).__name__}, follows vectors")
        if not isinstance(view, Reweighter if views else Reader):
            raise unsupported(f"step {len(views) + 1} is a {type(step).__name__}")
        views.append(view)
    _check_linear(classifier)

    def run(tokens: Tokens) -> list[Any]:
        """Return what each step reads."""
        rows = [Documents(tokens, 1)]
        for step in transformers:
            rows.append(step.transform(rows[-1]))
        return rows

    def score(tokens: Tokens) -> np.ndarray:
        return np.reshape(classifier.decision_function(run(tokens)[-1]), (len(tokens), -1))

    def terms(tokens: Tokens, output: int) -> Terms:
        rows = run(tokens)
        own_score = float(np.ravel(classifier.decision_function(rows[-1]))[output])
        is_split = isinstance(classifier, OneVsRestClassifier)
        part = classifier.estimators_[output] if is_split else classifier
        if not hasattr(part, "coef_"):  # for a label that all texts had, or none
            return Terms({}, own_score)
        slopes, baseline = _hyperplane(part, 0 if is_split else output)
        for i in range(len(views) - 1, 0, -1):
            counts = sparse.csr_array(rows[i])
            slopes, shift = views[i].pull_back(counts, dense_row(rows[i + 1]), slopes)
            baseline += shift
        found: Terms = views[0].terms(rows[0], dense_row(rows[1]), slopes).plus(Terms({}, baseline))
        values = np.array([*found.features.values(), found.baseline])
        if abs(values.sum() - own_score) > 1e-3 * (1 + abs(values).sum()):
            raise unsupported(f"the score of its {type(classifier).__name__} is not linear")
        return found

    return TextModel(views[0].analyzer, score, terms)


def _check_linear(classifier: Any) -> None:
    name = type(classifier).__name__
    parts = classifier.estimators_ if isinstance(classifier, OneVsRestClassifier) else [classifier]
    if not hasattr(classifier, "decision_function") or not any(hasattr(p, "coef_") for p in parts):
        raise unsupported(f"its {name} is not a linear classifier")
    if hasattr(classifier, "decision_function_shape") and len(classifier.classes_) > 2:
        raise unsupported(f"its {name} scores pairs of classes, not classes")


def _hyperplane(classifier: Any, output: int) -> tuple[np.ndarray, float]:
    """Return the coefficients and the intercept of one output."""
    coefficients = classifier.coef_
    coefficients = (
        coefficients.tocsr() if sparse.issparse(coefficients) else np.atleast_2d(coefficients)
    )
    intercepts = np.broadcast_to(classifier.intercept_, coefficients.shape[:1])
    return dense_row(coefficients[[output]]), float(intercepts[output])
