"""The folds of cross-fitting."""

from collections.abc import Collection
from typing import Any

import numpy as np

from sknbon._runtime.parameters import is_integer, require
from sknbon._text.labels import Labels


def check_cv(cv: Any) -> None:
    """Require a number of folds, a splitter, splits or None."""
    has_splits = (hasattr(cv, "split") or isinstance(cv, Collection)) and not isinstance(cv, str)
    holds = cv is None or has_splits or (is_integer(cv) and cv >= 2)
    require(holds, "cv", cv, "an integer of at least 2, a splitter, a list of splits or None")


def make_folds(
    cv: Any, labels: Labels, generator: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return (fitting rows, held-out rows) such that each text is held out once."""
    rows = np.arange(len(labels.y))
    if is_integer(cv):
        fold = np.argsort(labels.shuffle_within_classes(generator)) % cv  # dealt like cards
        return [(rows[fold != i], rows[fold == i]) for i in range(min(cv, len(rows)))]
    try:
        splits = cv.split(rows[:, np.newaxis], labels.y) if hasattr(cv, "split") else cv
        folds = [(rows[np.asarray(fitting)], rows[np.asarray(held)]) for fitting, held in splits]
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(
            f"cv must give pairs of row numbers for {len(rows)} texts, but: {error} For a "
            "splitter that needs groups, pass list(splitter.split(X, y, groups))."
        ) from error
    held_out = np.sort(np.concatenate([held for _, held in folds] or [[]]))
    if not np.array_equal(held_out, rows) or any(np.isin(*fold).any() for fold in folds):
        raise ValueError(
            f"cv must hold out each of the {len(rows)} texts exactly once, as KFold does, and "
            "never fit on a text that it holds out."
        )
    return folds
