"""explain: from a score's terms to features and their places in the text."""

from typing import Any

import numpy as np
from sklearn.base import is_regressor
from sklearn.utils.validation import check_is_fitted

from sknbon._runtime.parameters import require
from sknbon._text.validation import check_texts
from sknbon.inspection._explanation import Explanation
from sknbon.inspection._linear import view_pipeline
from sknbon.inspection._steps import TextModel, steps_of, unsupported, view_of


def explain(model: Any, text: str | list[str], *, target: Any = None) -> Explanation:
    """Return the n-grams or regions behind a model's score for one text.

    The contributions are the exact terms of the score. They are not what would change
    without a feature, since a text's norm would change too. A subword's term goes to its word.

    Parameters
    ----------
    model : estimator
        A fitted `TextClassifier`, `TextRegressor` or CNN, or a fitted Pipeline of sknbon's
        transformers and a linear classifier.
    text : str or list of str
        The text, or its tokens.
    target : object, default=None
        The class to explain, or the column number of a label. By default it is the one
        with the highest score; of two classes, the second. The first one's score is the
        negative of the decision value.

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
    steps = steps_of(model)
    view = _view(steps)
    analyzer = view.analyzer
    [checked] = check_texts([text], analyzer.on_missing, "text")
    tokens = analyzer.read([checked], "text")
    [scores] = view.score(tokens)
    if is_regressor(steps[-1]):
        require(target is None, "target", target, "None for a regressor")
        output, sign = 0, 1
    else:
        target, output, sign = _choose(steps[-1].classes_.tolist(), scores, target)
    features, baseline = view.terms(tokens, output)
    places = sorted(features, key=lambda own: -abs(features[own]))
    contributions = np.array([features[own] for own in places], np.float64)
    words, spans = tokens.decode(), analyzer.spans(checked)
    return Explanation(
        text=checked if isinstance(checked, str) else None,
        target=target,
        features=[" ".join(words[slice(*own[0])]) for own in places],
        spans=[
            [(spans[first][0], spans[stop - 1][1]) for first, stop in own] if spans else []
            for own in places
        ],
        contributions=sign * contributions,
        baseline=sign * baseline,
        score=sign * float(scores[output]),
    )


def _view(steps: list[Any]) -> TextModel:
    if not steps:
        raise unsupported("it has no steps")
    for step in steps:
        if not hasattr(step, "fit"):
            raise unsupported(f"a {type(step).__name__} is not an estimator")
        check_is_fitted(step)
    view = view_of(steps[0]) if len(steps) == 1 else None
    return view if isinstance(view, TextModel) else view_pipeline(steps)


def _choose(classes: list[Any], scores: np.ndarray, target: Any) -> tuple[Any, int, int]:
    """Return the class to explain, its output, and the sign that the output has for it."""
    is_binary = len(scores) == 1 and len(classes) == 2
    if not is_binary and len(scores) != len(classes):
        raise unsupported("it does not have a score for each class")
    if target is None:
        target = classes[1 if is_binary else scores.argmax()]
    require(np.ndim(target) == 0 and target in classes, "target", target, f"one of {classes}")
    position = classes.index(target)
    return (
        (classes[position], 0, 2 * position - 1) if is_binary else (classes[position], position, 1)
    )
