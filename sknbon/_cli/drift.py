"""Say when a model is far less sure of some rows than it was of its held-out ones."""

from typing import Any

from sknbon._blend.classifier import record_of
from sknbon._cli.messages import say

_MOST_ROWS = 300  # that are scored again
_FEWEST_ROWS = 30
_FAR_LESS = 0.85  # of the held-out rows' mean confidence
_N_ERRORS = 3  # standard ones, beyond that


def note_drift(model: Any, X: Any) -> None:
    """Look at a sample of a frame's rows. A regressor, or an old model, cannot tell."""
    record = record_of(model)
    X = X[X.sum(axis=1).str.strip() != ""] if len(X) else X
    if record is None or len(X) < _FEWEST_ROWS:
        return
    _, confidence = model.predict_top(X.iloc[:: 1 + len(X) // _MOST_ROWS], 1)
    usual, now = record.mean_confidence(), confidence.mean()
    if now + _N_ERRORS * confidence.std() / len(confidence) ** 0.5 < _FAR_LESS * usual:
        say(
            "Warning: the model is far less sure of these rows than of those held out in "
            f"training: its mean confidence is {now:.0%}, against {usual:.0%}. They may be in "
            "another language or --encoding, or on new subjects. If they are HTML or mail, train "
            "with --preprocessor html or mail."
        )
