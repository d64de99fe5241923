"""explain: the words behind one prediction."""

from typing import Any

import numpy as np
from sklearn.base import is_regressor

from sknbon._runtime.frames import is_frame, row_as_frame
from sknbon._runtime.parameters import require
from sknbon.inspection._explanation import Explanation
from sknbon.inspection._models import score_row, share_out_score
from sknbon.inspection._shares import NOTHING
from sknbon.inspection._steps import fitted_steps, unsupported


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
    steps, X = fitted_steps(model), _as_one_row(text)
    scores, signs = score_row(steps, X), {0: 1}
    if is_regressor(steps[-1]):
        require(versus is None, "versus", versus, "None for a regressor")
        if len(scores) > 1:
            signs = {_position("target", target, list(range(len(scores)))): 1}
        else:
            require(target is None, "target", target, "None for a regressor")
    else:
        target, versus, signs = _choose(steps[-1].classes_.tolist(), scores, target, versus)
    shares = NOTHING
    for output, sign in signs.items():
        shares = shares.plus(share_out_score(steps, X, output, scores[output]), sign)
    features = sorted(shares.features, key=lambda own: -abs(shares.features[own]))
    texts = {name: own for name, own in shares.texts.items() if name is not None}
    return Explanation(
        text=texts or shares.texts.get(None),
        target=target,
        features=[own.name for own in features],
        spans=[list(own.spans) for own in features],
        contributions=np.array([shares.features[own] for own in features], np.float64),
        baseline=shares.baseline,
        score=sum(sign * float(scores[output]) for output, sign in signs.items()),
        fields=[own.field for own in features] if is_frame(X) else None,
        versus=versus,
    )


def _as_one_row(text: Any) -> Any:
    if not is_frame(text := row_as_frame(text)):
        return [text]
    if len(text) != 1:
        raise ValueError(f"explain takes one row, but the frame has {len(text):,}. Select one.")
    return text


def _choose(
    classes: list[Any], scores: np.ndarray, target: Any, versus: Any
) -> tuple[Any, Any, dict[int, int]]:
    """Return the class to explain, its rival, and the sign of each output in its score."""
    is_binary = len(scores) == 1 and len(classes) == 2
    if not is_binary and len(scores) != len(classes):
        raise unsupported("it does not have a score for each class")
    rival = None if versus is None else _position("versus", versus, classes)
    ranking = [1, 0] if is_binary else np.argsort(-scores, kind="stable").tolist()
    own = (
        next(i for i in ranking if i != rival)
        if target is None
        else _position("target", target, classes)
    )
    require(own != rival, "versus", versus, "a class other than target")
    signs = {0: 2 * own - 1} if is_binary else {own: 1} | ({} if rival is None else {rival: -1})
    return classes[own], None if rival is None else classes[rival], signs


def _position(name: str, value: Any, classes: list[Any]) -> int:
    require(np.ndim(value) == 0 and value in classes, name, value, f"one of {classes}")
    return classes.index(value)
