"""Carry the slopes of a linear model back through transformers, to what the user passed."""

import functools
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.pipeline import FeatureUnion
from sklearn.preprocessing import Normalizer

import sknbon.inspection._count_vectorizer  # noqa: F401  # it registers with `share_out`
from sknbon._bag.nb_weighter import NBWeighter
from sknbon._embedding.base import NgramVectorizer
from sknbon._embedding.embedding import Embedding
from sknbon._runtime.composites import steps_of
from sknbon.inspection._readers import share_out
from sknbon.inspection._shares import NOTHING, Feature, Shares
from sknbon.inspection._steps import branches_of, dense_row, opaque, reads_text

REWEIGHTERS = NBWeighter, TfidfTransformer, Normalizer  # each scales every column on its own


def share_out_steps(steps: list[Any], X: Any, slopes: np.ndarray) -> Shares:
    """Return the shares of ``(the output of the steps) @ slopes``, for the one row of `X`."""
    first, *rest = steps
    slopes, shift = _pull_back(rest, first.transform(X) if rest else None, slopes)
    return share_out(first, X, slopes).shifted(shift)


def transform(steps: list[Any], X: Any) -> Any:
    """Return the output of some steps."""
    return functools.reduce(lambda rows, step: step.transform(rows), steps, X)


def _pull_back(steps: list[Any], row: Any, slopes: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the slopes of the row that some steps read, and what they add to the baseline."""
    if not steps:
        return slopes, 0.0
    step, output = steps[0], steps[0].transform(row)
    slopes, shift = _pull_back(steps[1:], output, slopes)
    if isinstance(step, REWEIGHTERS):
        values = dense_row(row)
        return slopes * dense_row(output) / np.where(values, values, 1), shift
    if isinstance(step, NgramVectorizer):
        own, more = Embedding.of(step).pull_back(sparse.csr_array(row)[:, step.columns_], slopes)
        return np.bincount(step.columns_, own, step.n_features_in_), shift + more
    if isinstance(step, FeatureUnion):
        parts = [_pull_back(own, row, part) for own, part in split_union(step, row, slopes)]
        return np.sum([own for own, _ in parts], axis=0), shift + sum(more for _, more in parts)
    raise opaque(step)


def split_union(
    union: FeatureUnion, X: Any, slopes: np.ndarray
) -> list[tuple[list[Any], np.ndarray]]:
    """Return the steps of each branch, and the slopes of its output. `X` is any row it reads."""
    branches = [(steps_of(own.transformer), own.weight) for own in branches_of(union)]
    ends = np.cumsum([transform(steps, X).shape[1] for steps, _ in branches])
    parts = np.split(slopes, ends[:-1])
    return [(steps, weight * own) for (steps, weight), own in zip(branches, parts, strict=True)]


@share_out.register
def _(union: FeatureUnion, X: Any, slopes: np.ndarray) -> Shares:
    parts = (share_out_steps(steps, X, own) for steps, own in split_union(union, X, slopes))
    return functools.reduce(Shares.plus, parts)


@share_out.register
def _(table: ColumnTransformer, X: Any, slopes: np.ndarray) -> Shares:
    total, terms = NOTHING, dense_row(table.transform(X)) * slopes
    for transformer, weight, columns, outputs in branches_of(table):
        names = [columns] if isinstance(columns, str) else columns
        if reads_text(transformer):
            own = share_out_steps(steps_of(transformer), X[columns], weight * slopes[outputs])
            total = total.plus(own.in_field(names[0]))
        else:
            features = _name_outputs(transformer, X, names, len(terms[outputs]))
            total = total.plus(Shares.add_up(zip(features, terms[outputs], strict=True)))
    return total


def _name_outputs(transformer: Any, X: Any, columns: list[str], width: int) -> list[Feature]:
    """Trace each output of a transformer of numbers or categories to its column, by its name."""
    if len(columns) == 1:
        return [Feature.of_cell(columns[0], X[columns[0]])] * width
    names: Any = np.array(columns, object)
    try:
        for step in steps_of(transformer):
            names = step.get_feature_names_out(names)
    except AttributeError:  # it does not tell
        return [Feature(", ".join(columns))] * width
    longest_first = sorted(columns, key=len, reverse=True)
    sources = (
        next((c for c in longest_first if f"{own}_".startswith(f"{c}_")), None) for own in names
    )
    return [
        Feature.of_cell(c, X[c]) if c else Feature(own)
        for c, own in zip(sources, names, strict=True)
    ]
