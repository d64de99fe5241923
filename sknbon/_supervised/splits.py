"""Split labelled texts: into the folds of cross-fitting, or off a held-out part.

Copies of a text, which share a digest, stay together. Apart, a copy would be scored by a
model that has learnt it by heart, with the label of another copy.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from sknbon._runtime.parameters import is_integer, require
from sknbon._supervised.copies import find_boilerplate, first_copies
from sknbon._supervised.labels import Labels

# Texts are templates, and new ones will be copies too, if the median text has more rows than
# raters would explain, or if there are few texts with many rows each.
_MOST_RATERS, _FEW_TEXTS, _MANY_ROWS = 20, 100, 10


class Fold(NamedTuple):
    """The rows whose labels may be used, and the rows that they are used for."""

    known: np.ndarray
    held_out: np.ndarray


def check_cv(cv: Any) -> None:
    """Require a number of folds, a splitter, splits or None."""
    has_splits = (hasattr(cv, "split") or isinstance(cv, Collection)) and not isinstance(cv, str)
    holds = cv is None or has_splits or (is_integer(cv) and cv >= 2)
    require(holds, "cv", cv, "an integer of at least 2, a splitter, a list of splits or None")


def make_folds(
    cv: Any, labels: Labels, digests: np.ndarray, generator: np.random.Generator
) -> list[Fold]:
    """Return folds that hold out each text once, save boilerplate. A splitter's are kept."""
    rows = np.arange(len(labels.weights))
    if is_integer(cv):
        return deal_folds(cv, labels, *group_copies(labels, digests), generator)
    try:
        splits = cv.split(rows[:, np.newaxis], labels.dense()) if hasattr(cv, "split") else cv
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


def deal_folds(
    n_folds: int,
    labels: Labels,
    firsts: np.ndarray,
    eligible: np.ndarray,
    generator: np.random.Generator,
    most: int | None = None,
) -> list[Fold]:
    """Deal the `eligible` rows like cards, class by class. Row i follows row ``firsts[i]``.

    Only the first `most` folds are returned.
    """
    rows, fold = np.arange(len(firsts)), np.full(len(firsts), -1)
    order = _shuffle_within_classes(labels, eligible, generator)
    fold[order] = np.arange(len(order)) % n_folds
    fold = fold[firsts]
    return [Fold(rows[fold != i], rows[fold == i]) for i in range(min(n_folds, len(order)))[:most]]


def hold_out(
    labels: Labels, digests: np.ndarray, share: float, generator: np.random.Generator
) -> np.ndarray:
    """Return a mask of a stratified `share` of the distinct texts. Every class keeps some."""
    (firsts, eligible), is_held = group_copies(labels, digests), np.zeros(len(digests), bool)
    order = _shuffle_within_classes(labels, eligible, generator)
    n_held = max(1, round(share * len(order)))
    is_held[order[(2 * np.arange(n_held) + 1) * len(order) // (2 * n_held)]] = True
    memberships = labels.memberships()
    groups = [
        np.unique(firsts[own]) for own in np.split(memberships.indices, memberships.indptr[1:-1])
    ]
    for members in groups:
        if is_held[members].all():
            is_held[members[:1]] = False
    if not labels.is_multilabel and not is_held.any():  # those drawn are alone in their class
        alone = [members[0] for members in groups if len(members) == 1]
        is_held[order[~np.isin(order, alone)][:1]] = True
    if not is_held.any():
        if len(order) < len(digests):  # only copies are left to hold out
            return hold_out(labels, np.arange(len(digests)), share, generator)
        raise ValueError(
            f"None of the {len(order)} texts can be held out, as each class needs one "
            "to train on. Pass X_val and y_val, or turn off early_stopping and tune_thresholds."
        )
    return is_held[firsts]


def group_copies(labels: Labels, digests: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first row of each row's group, and those first rows that may be held out.

    Boilerplate may not. It will be seen again, so what is learnt
    from its label is no leak; and as a stranger it could swamp the other held-out texts.
    """
    if are_templates(digests):
        return np.arange(len(digests)), np.arange(len(digests))
    firsts = first_copies(digests)
    distinct = np.unique(firsts)
    return firsts, distinct[~find_boilerplate(labels, digests)[distinct]]


def are_templates(digests: np.ndarray) -> bool:
    """Tell whether the texts are so repeated that new ones will be copies too."""
    n_rows = np.unique(digests, return_counts=True)[1]
    are_few = len(n_rows) <= min(_FEW_TEXTS, len(digests) / _MANY_ROWS)
    return are_few or bool(np.median(n_rows) > _MOST_RATERS)


def _shuffle_within_classes(
    labels: Labels, rows: np.ndarray, generator: np.random.Generator
) -> np.ndarray:
    """Return some rows, class after class. Every n-th of them is a stratified sample."""
    order = rows[generator.permutation(len(rows))]
    return order[np.argsort(labels.strata()[order], kind="stable")]
