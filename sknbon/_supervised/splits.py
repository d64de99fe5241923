"""Split labelled texts: into the folds of cross-fitting, or off a held-out part."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from sknbon._runtime.parameters import is_integer, require
from sknbon._supervised.labels import Labels


class Fold(NamedTuple):
    """The rows whose labels may be used, and the rows that they are used for."""

    known: np.ndarray
    held_out: np.ndarray


def check_cv(cv: Any) -> None:
    """Require a number of folds, a splitter, splits or None."""
    has_splits = (hasattr(cv, "split") or isinstance(cv, Collection)) and not isinstance(cv, str)
    holds = cv is None or has_splits or (is_integer(cv) and cv >= 2)
    require(holds, "cv", cv, "an integer of at least 2, a splitter, a list of splits or None")


def make_folds(cv: Any, labels: Labels, generator: np.random.Generator) -> list[Fold]:
    """Return folds such that each text is held out once."""
    rows = np.arange(len(labels.y))
    if is_integer(cv):
        fold = np.argsort(labels.shuffle_within_classes(generator)) % cv  # dealt like cards
        return [Fold(rows[fold != i], rows[fold == i]) for i in range(min(cv, len(rows)))]
    try:
        splits = cv.split(rows[:, np.newaxis], labels.y) if hasattr(cv, "split") else cv
        folds = [
            Fold(rows[np.asarray(fitting)], rows[np.asarray(held)]) for fitting, held in splits
        ]
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(
            f"cv must give pairs of row numbers for {len(rows)} texts, but: {error} For a "
            "splitter that needs groups, pass list(splitter.split(X, y, groups))."
        ) from error
    held_out = np.sort(np.concatenate([held for _, held in folds] or [rows[:0]]))
    if not np.array_equal(held_out, rows) or any(np.isin(*fold).any() for fold in folds):
        raise ValueError(
            f"cv must hold out each of the {len(rows)} texts exactly once, as KFold does, and "
            "never fit on a text that it holds out."
        )
    return folds


def hold_out(labels: Labels, share: float, generator: np.random.Generator) -> np.ndarray:
    """Return a mask of a stratified `share` of the texts, which leaves some of every class."""
    order = labels.shuffle_within_classes(generator)
    n_held = max(1, round(share * len(order)))
    is_held = np.zeros(len(order), bool)
    is_held[order[(2 * np.arange(n_held) + 1) * len(order) // (2 * n_held)]] = True
    for label in range(len(labels.classes)):
        members = labels.members(label)
        if is_held[members].all():
            is_held[members[:1]] = False
    if labels.y.ndim == 1 and not is_held.any():  # those drawn are alone in their class
        sizes = np.bincount(labels.y)[labels.y]
        is_held[order[sizes[order] > 1][:1]] = True
    if not is_held.any():
        raise ValueError(
            f"None of the {len(order)} texts can be held out, as each class needs one to train "
            "on. Pass X_val and y_val, or turn off early_stopping and tune_thresholds."
        )
    return is_held
