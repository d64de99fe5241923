"""Warnings that point at the user's own line."""

import inspect
import warnings

# The packages through which a call reaches us, as from a Pipeline or a search.
_NOT_THE_USER = {"sknbon", "sklearn", "joblib", "contextlib", "functools"}


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn, from the nearest caller outside sknbon and scikit-learn."""
    level = 1
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _NOT_THE_USER:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
