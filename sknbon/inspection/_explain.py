"""explain and explain_each: the words behind predictions."""

import itertools
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from sknbon._runtime.frames import is_frame, pick_rows, row_as_frame
from sknbon._runtime.parameters import require
from sknbon._supervised.best import best_outputs
from sknbon._text.validation import rows_of
from sknbon.inspection._explanation import Explanation
from sknbon.inspection._models import score_rows, share_out_scores
from sknbon.inspection._shares import NOTHING
from sknbon.inspection._steps import fitted_steps, unsupported

_ROWS_AT_ONCE = 500


def explain(model: Any, text: Any, *, target: Any = None, versus: Any = None) -> Explanation:
    """Return the n-grams or regions behind a model's score for one text.

    The contributions are the exact terms of the score. They are not what would change
    without a feature, since a text's norm would change too. A subword's term goes to its word.

    Parameters
    ----------
    model : estimator
        A fitted `TextClassifier`, `TextRegressor` or CNN; or a Pipeline that ends in a linear
        model, of the steps listed in :ref:`explain`. A search or a one-vs-rest may hold it.
    text : str, list of str or DataFrame
        The text, or its tokens. For a model of frames, one row.
    target : object, default=None
        The class or label to explain. By default it is the one with the highest score; of two
        classes, the second. The first one's score is the negative of the decision value.
    versus : object, default=None
        Another class. The score is then by how much `target` leads this one.

    Returns
    -------
    explanation : Explanation
        Its `contributions` and `baseline` add up to its `score`.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> from sknbon import NgramExtractor
    >>> from sknbon.inspection import explain
    >>> model = make_pipeline(NgramExtractor(), LogisticRegression())
    >>> model = model.fit(["a fine film", "a dull film", "dull"], ["good", "bad", "bad"])
    >>> explanation = explain(model, "So DULL!")
    >>> explanation.features, explanation.spans, explanation.target
    (['dull'], [[(3, 7)]], 'good')
    >>> bool(explanation.contributions[0] < 0)
    True
    """
    return _explain_rows(fitted_steps(model), _as_one_row(text), [target], versus)[0]


def explain_each(
    model: Any, X: Any, *, target: Any = None, versus: Any = None
) -> list[Explanation]:
    """Return what `explain` gives for each row.

    For `TextClassifier` and `TextRegressor` it works in batches, which is many times as fast.

    Parameters
    ----------
    model : estimator
        Any model that `explain` takes.
    X : iterable of str, list of lists of str, or DataFrame
        The texts, their tokens, or a frame.
    target : object or array-like of shape (n_texts,), default=None
        The class or label to explain, or one for each row. The default is that of `explain`.
    versus : object, default=None
        Another class. A score is then by how much `target` leads this one.

    Returns
    -------
    explanations : list of Explanation
        In the order of the rows.

    Examples
    --------
    >>> from sknbon import TextClassifier
    >>> from sknbon.inspection import explain_each
    >>> model = TextClassifier().fit(["a fine film", "a dull film"], ["good", "bad"])
    >>> [own.features[0] for own in explain_each(model, ["So dull!", "Just fine"])]
    ['dull', 'fine']
    """
    steps, X = fitted_steps(model), X if is_frame(X) else rows_of(X, "X")
    targets = [target] * len(X) if np.ndim(target) == 0 else list(target)
    if len(targets) != len(X):
        raise ValueError(
            f"target must be one class, or one for each of the {len(X):,} rows; "
            f"got {len(targets):,}."
        )
    runs = [slice(first, first + _ROWS_AT_ONCE) for first in range(0, len(X), _ROWS_AT_ONCE)]
    found = (
        _explain_rows(steps, pick_rows(X, np.arange(*run.indices(len(X)))), targets[run], versus)
        for run in runs
    )
    return list(itertools.chain.from_iterable(found))


def _explain_rows(steps: list[Any], X: Any, targets: list[Any], versus: Any) -> list[Explanation]:
    scores = score_rows(steps, X)
    classes = None if is_regressor(steps[-1]) else steps[-1].classes_.tolist()
    choices = [_choose(classes, *own, versus) for own in zip(scores, targets, strict=True)]
    by_side = [
        share_out_scores(steps, X, np.array(outputs), scores)
        for outputs in zip(*(signs for _, _, signs in choices), strict=True)
    ]
    explanations, has_fields = [], is_frame(X)
    for (target, rival, signs), own, *sides in zip(choices, scores, *by_side, strict=True):
        shares = NOTHING
        for side, sign in zip(sides, signs.values(), strict=True):
            shares = shares.plus(side, sign)
        features = sorted(shares.features, key=lambda own: -abs(shares.features[own]))
        texts = {name: own for name, own in shares.texts.items() if name is not None}
        explanation = Explanation(
            text=texts or shares.texts.get(None),
            target=target,
            features=[own.name for own in features],
            spans=[list(own.spans) for own in features],
            contributions=np.array([shares.features[own] for own in features], np.float64),
            baseline=shares.baseline,
            score=sum(sign * float(own[output]) for output, sign in signs.items()),
            fields=[own.field for own in features] if has_fields else None,
            versus=rival,
        )
        explanations.append(explanation)
    return explanations


def _as_one_row(text: Any) -> Any:
    if not is_frame(text := row_as_frame(text)):
        return [text]
    if len(text) != 1:
        raise ValueError(
            f"explain takes one row, but the frame has {len(text):,}. Use explain_each."
        )
    return text


def _choose(
    classes: list[Any] | None, scores: np.ndarray, target: Any, versus: Any
) -> tuple[Any, Any, dict[int, int]]:
    """Return the class to explain, its rival, and the sign of each output in its score."""
    if classes is None:
        require(versus is None, "versus", versus, "None for a regressor")
        if len(scores) > 1:
            return target, None, {_position("target", target, list(range(len(scores)))): 1}
        require(target is None, "target", target, "None for a regressor")
        return None, None, {0: 1}
    is_binary = len(scores) == 1 and len(classes) == 2
    if not is_binary and len(scores) != len(classes):
        raise unsupported("it does not have a score for each class")
    rival = None if versus is None else _position("versus", versus, classes)
    ranking = [1, 0] if is_binary else best_outputs(scores[np.newaxis], 2)[0].tolist()
    own = (
        next(i for i in ranking if i != rival)
        if target is None
        else _position("target", target, classes)
    )
    require(own != rival, "versus", versus, "a class other than target")
    signs = {0: 2 * own - 1} if is_binary else {own: 1} | ({} if rival is None else {rival: -1})
    return classes[own], None if rival is None else classes[rival], signs


def _position(name: str, value: Any, classes: list[Any]) -> int:
    if np.ndim(value) or value not in classes:
        more = " and so on" * (len(classes) > 50)
        raise ValueError(f"{name} must be one of {classes[:50]}{more}; got {value!r}.")
    return classes.index(value)
