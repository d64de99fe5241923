"""The scores of each kind of predictor, and their shares."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_regressor
from sklearn.multiclass import OneVsRestClassifier

from sknbon._blend.base import BlendEstimator
from sknbon._blend.predictor import Predictor
from sknbon._cnn.estimators.base import CNNClassifier
from sknbon._runtime.composites import steps_of
from sknbon._runtime.frames import pick_rows
from sknbon._text.validation import check_texts
from sknbon.inspection._pipelines import share_out_steps, transform
from sknbon.inspection._readers import share_out
from sknbon.inspection._shares import NOTHING, Feature, Shares
from sknbon.inspection._steps import dense_row, opaque, unsupported


def score_rows(steps: list[Any], X: Any) -> np.ndarray:
    """Return the (n_rows, n_outputs) decision values, or a regressor's predictions."""
    *transformers, last = steps
    check_predictor(last)
    predict = last.predict if is_regressor(last) else last.decision_function
    return np.reshape(predict(transform(transformers, X)), (len(X), -1))


def check_predictor(last: Any) -> None:
    """Refuse a last step that has no score for each class."""
    name = type(last).__name__
    if not (is_regressor(last) or hasattr(last, "decision_function")):
        raise unsupported(f"its {name} is not a linear model")
    if hasattr(last, "decision_function_shape") and len(last.classes_) > 2:
        raise unsupported(f"its {name} scores pairs of classes, not classes")


def steps_for_output(steps: list[Any], output: int) -> tuple[list[Any], int]:
    """Return the steps that give one output, and its number among theirs."""
    *transformers, last = steps
    if isinstance(last, OneVsRestClassifier):
        return transformers + steps_of(last.estimators_[output]), 0
    return steps, output


def is_constant(last: Any) -> bool:
    """Tell what one-vs-rest puts in the place of a label that all texts had, or none."""
    return hasattr(last, "y_") and not hasattr(last, "classes_") and not is_regressor(last)


def hyperplane(steps: list[Any], output: int) -> tuple[np.ndarray, float]:
    """Return the coefficients and the intercept of one output of the last step."""
    last = steps[-1]
    if not hasattr(last, "coef_"):
        raise unsupported(f"its {type(last).__name__} is not a linear model")
    if len(steps) == 1:
        raise unsupported(f"a {type(last).__name__} alone does not read text")
    coefficients = last.coef_.tocsr() if sparse.issparse(last.coef_) else np.atleast_2d(last.coef_)
    intercepts = np.broadcast_to(last.intercept_, coefficients.shape[:1])
    return dense_row(coefficients[[output]]), float(intercepts[output])


def share_out_scores(
    steps: list[Any], X: Any, outputs: np.ndarray, scores: np.ndarray
) -> list[Shares]:
    """Return the shares of one of the `scores` of each row."""
    if len(steps) == 1 and isinstance(steps[0], BlendEstimator):
        return _share_out_blend(steps[0], X, outputs)
    return [
        _share_out_score(steps, pick_rows(X, np.array([row])), output, scores[row, output])
        for row, output in enumerate(outputs.tolist())
    ]


def _share_out_score(steps: list[Any], X: Any, output: int, score: float) -> Shares:
    steps, output = steps_for_output(steps, output)
    *transformers, last = steps
    if is_constant(last):
        return NOTHING.shifted(score)
    if isinstance(last, BlendEstimator | CNNClassifier):
        if transformers:
            raise opaque(transformers[-1])
        if isinstance(last, BlendEstimator):
            return _share_out_blend(last, X, np.array([output]))[0]
        return share_out(last, X, last.coef_[output]).shifted(last.intercept_[output])
    slopes, intercept = hyperplane(steps, output)
    shares = share_out_steps(transformers, X, slopes).shifted(intercept)
    terms = np.array([*shares.features.values(), shares.baseline])
    if abs(terms.sum() - score) > 1e-3 * (1 + abs(terms).sum()):
        raise unsupported(f"the score of its {type(last).__name__} is not linear")
    return shares


def _share_out_blend(estimator: BlendEstimator, X: Any, outputs: np.ndarray) -> list[Shares]:
    predictor = Predictor.of(estimator)
    schema = predictor.reader.schema
    analyzer = predictor.reader.analyzer
    records = predictor.reader.read(X)
    parts = schema.split(X)
    texts = [check_texts(own, "empty") for own in list(parts.values())[: len(records.fields)]]
    names = schema.fields if list(parts) == schema.names else [None]
    cells = [(own.name, parts[own.name].to_list()) for own in schema.columns]
    found = []
    for row, (terms, baseline) in enumerate(predictor.terms(records, outputs)):
        columns = [Feature(f"{name} = {own[row]}", (), name) for name, own in cells]
        columns += [Feature(own.name, (), own.name) for own in schema.vectors]
        wholes = (Feature(own) if isinstance(own, str) else columns[own] for own in terms.wholes)
        shares = Shares.add_up(zip(wholes, terms.wholes.values(), strict=True), baseline)
        for own, field, text, name in zip(terms.fields, records.fields, texts, names, strict=True):
            words = [field.tokens.words[i] for i in field.tokens.row(row)]
            shares = shares.plus(Shares.of_words(own, text[row], words, analyzer, name))
        found.append(shares)
    return found
