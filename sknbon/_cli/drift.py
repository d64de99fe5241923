"""Say when a model is far less sure of some rows than it was of its held-out ones."""

from typing import Any

from scipy.special import logit

from sknbon._blend.classifier import record_of
from sknbon._cli.messages import say

_MOST_ROWS = 500  # that are scored again
_FEWEST_ROWS = 30
# The mean confidence must fall by both, with two standard errors to spare.
_LEAST_FALL = 0.05
_LEAST_FALL_IN_LOG_ODDS = 0.5


def note_drift(model: Any, X: Any) -> None:
    """Look at a sample of a frame's rows. A regressor, or an old model, cannot tell."""
    record = record_of(model)
    X = X[X.sum(axis=1).str.strip() != ""] if len(X) else X
    if record is None or len(X) < _FEWEST_ROWS:
        return
    _, confidence = model.predict_top(X.iloc[:: 1 + len(X) // _MOST_ROWS], 1)
    usual, now = record.mean_confidence(), confidence.mean()
    most = min(now + 2 * confidence.std() / len(confidence) ** 0.5, usual)
    if usual - most > _LEAST_FALL and logit(usual) - logit(most) > _LEAST_FALL_IN_LOG_ODDS:
        advice = " If they are HTML or mail, train with --preprocessor html or mail."
        say(
            "Warning: the model is far less sure of these rows than of those held out in "
            f"training: its mean confidence is {now:.0%}, against {usual:.0%}. They may be in "
            "another language or --encoding, or on new subjects."
            + (advice if model.preprocessor is None else "")
        )
