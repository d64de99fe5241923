"""Which rows a blend holds out."""

from functools import partial
from typing import Any

import numpy as np

from sknbon._runtime.warn import warn
from sknbon._supervised.candidates import N_BEST
from sknbon._supervised.copies import first_copies
from sknbon._supervised.labels import Labels
from sknbon._supervised.near_copies import join
from sknbon._supervised.splits import Fold, are_templates, deal_folds, group_copies
from sknbon._supervised.targets import Targets

ALL_SCORES = 2**62

_N_FOLDS = 5
_ENOUGH_HELD_OUT = 3000  # rows, after which further folds are not run
_MOST_HELD_OUT_SCORES = 2**23
_MOST_DENSE_OUTPUTS = 500
_FEWEST_TO_WARN_OF = 10  # texts; with fewer, nobody expects an estimate


def is_wide(targets: Targets | Labels) -> bool:
    """Tell whether the outputs are too many for an array of rows times outputs."""
    return targets.n_outputs > _MOST_DENSE_OUTPUTS


def make_blend_folds(
    sources: np.ndarray, labels: Labels, groups: Any, generator: np.random.Generator, n_scores: int
) -> list[Fold]:
    """Return stratified folds that keep together the rows of each source, and of each group.

    Rare classes suffer most from what is held out, so with many classes a fold has only enough
    rows, unless the caller has asked for all as `n_scores`.
    """
    n_parts = (
        len(sources) // (_ENOUGH_HELD_OUT + 100)
        if is_wide(labels) and n_scores != ALL_SCORES
        else 0
    )
    deal = partial(deal_folds, max(_N_FOLDS, n_parts), labels, generator=generator, most=_N_FOLDS)
    if groups is not None:
        # Short replies that many groups share could chain them all into one.
        joined = join(groups, groups.max() + 1 + sources, 2 * len(groups) + groups.max())[groups]
        largest = max(np.bincount(groups).max(), len(groups) / _N_FOLDS)
        firsts = first_copies(joined if np.bincount(joined).max() <= largest else groups)
        return deal(firsts, np.unique(firsts))
    if are_templates(sources) and (n_texts := sources.max() + 1) >= _FEWEST_TO_WARN_OF:
        warn(
            f"The {len(sources):,} rows are copies of only {n_texts:,} texts. So validation_score_ "
            "and the probabilities hold for further copies of those, and are too high for new "
            "texts. For new texts, pass groups with a number for each distinct text."
        )
    firsts, eligible = group_copies(labels, sources)
    return deal(firsts, eligible[np.argsort(sources[eligible], kind="stable")])


def choose_folds(folds: list[Fold], targets: Targets, n_free: int, n_scores: int = 0) -> list[Fold]:
    """Return as many of the folds as give enough held-out rows, or as many as memory allows.

    For one output, `n_free` folds take about the time of one. A caller may ask for more
    rows, as `n_scores`: rows times outputs.
    """
    n_outputs = targets.n_outputs
    most = _MOST_HELD_OUT_SCORES // (N_BEST if is_wide(targets) else n_outputs)
    most = ALL_SCORES if n_scores == ALL_SCORES else most
    wanted = min(max(_ENOUGH_HELD_OUT, n_scores // n_outputs), most)
    n_folds = np.searchsorted(np.cumsum([len(fold.held_out) for fold in folds]), wanted) + 1
    return [
        Fold(known, held[np.linspace(0, len(held) - 1, min(most, len(held)), dtype=int)])
        for known, held in folds[: max(int(n_folds), n_free if n_outputs == 1 else 1)]
    ]


def find_fair(folds: list[Fold], labels: Labels, is_exclusive: bool) -> np.ndarray:
    """Tell which held-out rows had a chance: their fold knew some rows, and their class."""
    return np.concatenate(
        [
            np.isin(labels.y[held], labels.y[known])
            if is_exclusive
            else np.full(len(held), len(known) > 0)
            for known, held in folds
        ]
    )


def can_estimate(is_fair: np.ndarray, digests: np.ndarray, labels: Labels, groups: Any) -> bool:
    """Tell whether held-out rows say how good a fit is, and warn if not."""
    if is_fair.mean() < 0.5 and len(np.unique(digests)) >= _FEWEST_TO_WARN_OF:
        unit = "distinct text" if groups is None else "group"
        are_numbers = groups is None and labels.classes.dtype.kind in "iuf"
        warn(
            f"validation_score_ is NaN, and the probabilities are not calibrated: most rows are in "
            f"the only {unit} of their class, so nothing of it is left to learn from when they are "
            f"held out. For an estimate, give each class at least two {unit}s."
            + " To predict a number, use TextRegressor."
            * are_numbers
        )
    return bool(is_fair.mean() >= 0.5)
