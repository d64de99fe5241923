"""Which rows a blend holds out."""

from functools import partial

import numpy as np

from sknbon._blend.plan import Validation
from sknbon._runtime.warn import warn
from sknbon._supervised.copies import first_copies
from sknbon._supervised.labels import USE_REGRESSOR, Labels
from sknbon._supervised.near_copies import join
from sknbon._supervised.splits import Fold, are_templates, deal_folds, group_copies

N_FOLDS = 5

_FEWEST_TO_WARN_OF = 10  # texts; with fewer, nobody expects an estimate
_LEAST_FAIR_SHARE = 0.5  # of the held-out rows, for an estimate


def make_blend_folds(
    sources: np.ndarray,
    labels: Labels,
    groups: np.ndarray | None,
    generator: np.random.Generator,
    n_parts: int = N_FOLDS,
) -> list[Fold]:
    """Return stratified folds that keep together the rows of each source, and of each group."""
    deal = partial(deal_folds, n_parts, labels, generator=generator, most=N_FOLDS)
    if groups is not None:
        firsts = first_copies(_join_groups(groups, sources))
        return deal(firsts, np.unique(firsts))
    if are_templates(sources) and (n_texts := sources.max() + 1) >= _FEWEST_TO_WARN_OF:
        warn(
            f"The {len(sources):,} rows are copies of only {n_texts:,} texts. So validation_score_ "
            "and the probabilities hold for further copies of those, and are too high for new "
            "texts. For new texts, pass groups with a number for each distinct text."
        )
    firsts, eligible = group_copies(labels, sources)
    return deal(firsts, eligible[np.argsort(sources[eligible], kind="stable")])


def _join_groups(groups: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Make one of the groups that share a text, unless short replies would chain too many."""
    joined = join(groups, groups.max() + 1 + sources, 2 * len(groups) + groups.max())[groups]
    largest = max(np.bincount(groups).max(), len(groups) / N_FOLDS)
    return joined if np.bincount(joined).max() <= largest else groups


def choose_folds(folds: list[Fold], validation: Validation) -> list[Fold]:
    """Return those of the folds that are to be run."""
    n_held_out = np.cumsum([len(fold.held_out) for fold in folds])
    n_folds = int(np.searchsorted(n_held_out, validation.n_rows)) + 1
    chosen = []
    for known, held_out in folds[: max(n_folds, validation.fewest_folds)]:
        n_rows = min(validation.most_rows_in_a_fold, len(held_out))
        chosen.append(Fold(known, held_out[np.linspace(0, len(held_out) - 1, n_rows, dtype=int)]))
    return chosen


def find_judged(folds: list[Fold], labels: Labels | None) -> np.ndarray:
    """Tell which held-out rows had a chance: their fold knew some rows, and all their `labels`."""
    found = []
    for known, held_out in folds:
        if labels is None or not len(known):
            found.append(np.full(len(held_out), len(known) > 0))
        elif labels.is_multilabel:
            is_unknown = labels.y[known].sum(axis=0) == 0
            found.append(labels.y[held_out] @ is_unknown.astype(int) == 0)
        else:
            found.append(np.isin(labels.y[held_out], labels.y[known]))
    return np.concatenate(found)


def find_fair(folds: list[Fold], labels: Labels, is_exclusive: bool) -> np.ndarray:
    """Tell which held-out rows say anything of the scores. Each of several labels does."""
    return find_judged(folds, labels if is_exclusive else None)


def has_estimate(is_fair: np.ndarray) -> bool:
    """Tell whether the held-out rows say how good a fit is."""
    return bool(is_fair.mean() >= _LEAST_FAIR_SHARE)


def warn_of_no_estimate(digests: np.ndarray, labels: Labels, groups: np.ndarray | None) -> None:
    """Say why there is none, unless the texts are too few for anyone to expect one."""
    if len(np.unique(digests)) >= _FEWEST_TO_WARN_OF:
        unit = "distinct text" if groups is None else "group"
        are_numbers = groups is None and labels.classes.dtype.kind in "iuf"
        warn(
            f"validation_score_ is NaN, and the probabilities are not calibrated: most rows are in "
            f"the only {unit} of their class, so nothing of it is left to learn from when they are "
            f"held out. For an estimate, give each class at least two {unit}s."
            + (USE_REGRESSOR if are_numbers else "")
        )
