"""Scale the columns of a frame for the linear models, and mute those that tell nothing."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from sknbon._blend.members import Task
from sknbon._linear.featurizer import Featurizer
from sknbon._supervised.labels import Labels

# The sample by which the text fields are judged has so many tokens, or rows if that is more.
_SAMPLE_TOKENS = 300_000
_SAMPLE_ROWS = 1000
_SOME_EVIDENCE, _CLEAR_EVIDENCE = 2.5, 4.0  # in standard errors
_LEAST_RELEVANCE = 0.02


def scale_columns(task: Task, featurizer: Featurizer, mutes: bool) -> Featurizer:
    """Return the featurizer with a factor on each text field and each other column."""
    fields = featurizer.fields
    records = task.records
    relevance = np.ones(len(fields) + len(records.columns))
    if mutes and len(relevance) > 1:
        evidence = _judge_columns(task, featurizer)
        if evidence.max() > _SOME_EVIDENCE:
            clear = min(_CLEAR_EVIDENCE, evidence.max())
            relevance = np.maximum(np.clip(evidence / clear, 0, 1) ** 2, _LEAST_RELEVANCE)
    texts, others = np.split(relevance, [len(fields)])
    texts = texts / max(1, float(np.linalg.norm(texts)))
    # A row's numbers and categories together have a squared length of 1, and its texts of 2.
    others = others / np.sqrt(max(2, float(others @ others)))
    widths = np.array([own.shape[1] for own in records.columns], int)
    return featurizer.rescale(dict(zip(fields, texts.tolist(), strict=True)), others.repeat(widths))


def _judge_columns(task: Task, featurizer: Featurizer) -> np.ndarray:
    """Return the evidence of each field, and then of each other column, from real labels."""
    labels, records = task.targets.labels, task.records
    sides = np.full(len(records), -1)
    for i, fold in enumerate(task.folds):
        sides[fold.held_out] = i % 2
    rows = np.flatnonzero(sides >= 0)
    share = _SAMPLE_TOKENS / sum(field.n_tokens for field in records.fields) * len(records)
    rows = np.sort(task.generator.permutation(rows)[: max(int(share), _SAMPLE_ROWS)])
    sample, evidence = replace(records.select(rows), columns=[]), []
    for field in featurizer.fields:
        own = Featurizer([b for b in featurizer.blocks if b.field == field], np.zeros(0))
        evidence.append(_find_evidence(own.transform(sample).tocsr(), labels[rows], sides[rows]))
    return np.array(
        evidence + [_find_evidence(own, labels, sides) for own, _ in featurizer.columns(records)]
    )


def _find_evidence(features: sparse.csr_array, labels: Labels, sides: np.ndarray) -> float:
    """Return how surely rows lie toward the other side's means of their classes, as a z-score."""
    agreements = [np.zeros(0)]
    for side in 0, 1:
        known, held_out = np.flatnonzero(sides == side), np.flatnonzero(sides == 1 - side)
        members, weights = labels.known_only(known).memberships(), labels.weights * (sides == side)
        masses = members.sum(axis=1)
        means = (sparse.diags_array(1 / np.where(masses, masses, 1)) @ members @ features).tocsr()
        centre = weights @ features / (weights.sum() or 1)
        pairs = labels.known_only(held_out).memberships().tocoo()
        classes, rows, weights = (
            own[masses[pairs.row] > 0] for own in (pairs.row, pairs.col, pairs.data)
        )
        if (products := features[rows]).nnz:
            means.sort_indices()
            products.data = products.data * (
                means[classes.repeat(np.diff(products.indptr)), products.indices]
                - centre[products.indices]
            )
        offsets = means @ centre - np.einsum("f,f->", centre, centre)
        agreements.append(weights * (products.sum(axis=1) - offsets[classes]))
    found = np.concatenate(agreements)
    return float(found.sum() / (np.sqrt(np.square(found).sum()) + 1e-6))
