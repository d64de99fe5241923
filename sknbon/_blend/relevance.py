"""Scale the columns of a frame for the linear models, and mute those that tell nothing."""

import numpy as np

from sknbon._blend.folds import choose_folds
from sknbon._blend.members import Task
from sknbon._linear.featurizer import Groups
from sknbon._linear.jobs import Kind
from sknbon._linear.training import LinearTraining

_FEWEST_ROWS = 100  # to tell a useless column by
_SOME_EVIDENCE, _CLEAR_EVIDENCE = 2.5, 4.0  # in standard errors
_LEAST_RELEVANCE = 0.02
_SQUARED_LENGTH = 1.0  # of a row's numbers and categories together; its texts have 2


def scale_columns(task: Task, groups: Groups, n_fields: int) -> list[float]:
    """Return a factor for the features of each column. The text fields come first."""
    relevance = np.ones(len(groups))
    if len(groups) > 1 and len(task.records) >= _FEWEST_ROWS:
        evidence = _find_evidence(task, groups)
        if evidence.max() > _SOME_EVIDENCE:
            clear = min(_CLEAR_EVIDENCE, evidence.max())
            relevance = np.maximum(np.clip(evidence / clear, 0, 1) ** 2, _LEAST_RELEVANCE)
    fields, columns = relevance[:n_fields], relevance[n_fields:]
    fields = fields / max(1, float(np.linalg.norm(fields)))
    columns = columns * np.sqrt(_SQUARED_LENGTH / max(2, float(columns @ columns)))
    return [*fields.tolist(), *columns.tolist()]


def _find_evidence(task: Task, groups: Groups) -> np.ndarray:
    """Return how surely each column alone predicts held-out rows, in standard errors."""
    targets, folds = task.targets, choose_folds(task.folds, task.targets.n_outputs, n_free=5)
    rows = np.concatenate([fold.held_out for fold in folds])
    columns = (targets.column(output) for output in range(targets.n_outputs))
    wanted, weights = np.stack([(own[rows], weight[rows]) for own, weight in columns], axis=2)
    cuts = np.cumsum([len(fold.held_out) for fold in folds])[:-1]
    evidence = []
    for features in groups:
        settings = targets.labels.weights, [Kind(0.3)], task.generator, task.documents.n_jobs
        training = LinearTraining(features, np.ones(0), targets, *settings)
        [scores] = training.validate(folds, lambda fraction: None)
        # Each fold has an intercept of its own, which is no evidence.
        scores = np.concatenate([own - own.mean(axis=0) for own in np.split(scores, cuts)])
        agreement = (scores * weights * (wanted - wanted.mean(axis=0))).sum(axis=1)
        evidence.append(agreement.sum() / (np.linalg.norm(agreement) + 1e-6))
    return np.array(evidence)
