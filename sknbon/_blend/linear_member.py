"""The member that every blend has: linear models of TF-IDF features."""

import dataclasses

import numpy as np
from scipy import sparse

from sknbon._bag.records import Records
from sknbon._bag.selection import Lengths, NoNgramError
from sknbon._blend.members import Member, Scorer, Task
from sknbon._blend.relevance import scale_columns
from sknbon._linear.features import Block, learn_features
from sknbon._linear.model import LinearModel
from sknbon._linear.training import Kind, LinearTraining
from sknbon._runtime.progress import Advance
from sknbon._supervised.copies import limit_influence
from sknbon._supervised.splits import Fold
from sknbon._supervised.targets import NumberTargets

# Each prior at a low cost, for noisy labels, and at a high one, for clean ones. The blend's
# weights then choose the regularisation.
_FOR_CLASSES = Kind(0.3), Kind(0.08, alpha=1.5), Kind(4.0), Kind(2.0, alpha=0.4)
_FOR_NUMBERS = Kind(0.15), Kind(0.05, alpha=1.5), Kind(1.5), Kind(0.5, alpha=0.4)
# Where the solver would take long, one cost for each prior does as well in half the time.
_FOR_MUCH_WORK = Kind(2.0), Kind(1.0, alpha=0.5)
_MANY_CLASSES, _MANY_TOKENS_TIMES_CLASSES = 200, 50_000_000
_TOKENS_FOR_MIN_DF = 1_000_000  # from which n-grams of one text alone are left out


class LinearMember(Member):
    """One-vs-rest SVMs, or ridge regressions, under an even prior and a naive Bayes prior."""

    effort = 1.0
    n_free_folds = 4

    def __init__(self, task: Task, lengths: Lengths) -> None:
        targets, n_jobs = task.targets, task.documents.n_jobs
        work = task.documents.n_tokens * targets.n_outputs * (targets.n_outputs > 1)
        is_much = targets.n_outputs > _MANY_CLASSES or work >= _MANY_TOKENS_TIMES_CLASSES
        kinds = _FOR_MUCH_WORK if is_much else _FOR_CLASSES
        kinds = _FOR_NUMBERS if isinstance(targets, NumberTargets) else kinds
        self.shares = (1 / len(kinds),) * len(kinds)
        fields = _learn_fields(task.records, lengths)
        sizes = np.sum([np.diff(features[0].indptr) for _, features in fields], axis=0)
        counts = limit_influence(targets.labels, task.digests, sizes).weights
        groups = [features for _, features in fields] + [[own] for own in task.records.columns]
        scales = scale_columns(task, groups, len(fields))
        self._blocks = [
            dataclasses.replace(block, length=block.length * scale)
            for (blocks, _), scale in zip(fields, scales, strict=False)
            for block in blocks
        ]
        widths = [column.shape[1] for column in task.records.columns]
        self._column_scales = np.repeat(np.array(scales[len(fields) :], np.float32), widths)
        features = [
            own if scale == 1 else own * scale
            for group, scale in zip(groups, scales, strict=True)
            for own in group
        ]
        # The ratios already favour rare features, so they take the place of half the idf.
        factors = 1 / np.concatenate([block.idf for block in self._blocks])
        self._training = LinearTraining(
            features, factors, targets, counts, kinds, task.generator, n_jobs
        )

    def validate(self, folds: list[Fold], advance: Advance) -> np.ndarray:
        return self._training.validate(folds, advance)

    def finish(self, weights: np.ndarray, advance: Advance) -> tuple[Scorer, np.ndarray]:
        table, intercept = self._training.finish(weights, advance)
        last = table.indptr[table.shape[0] - len(self._column_scales) :]
        table.data[last[0] :] *= self._column_scales.repeat(np.diff(last))
        return LinearModel(self._blocks, table), intercept


def _learn_fields(
    records: Records, lengths: Lengths
) -> list[tuple[list[Block], list[sparse.csr_array]]]:
    """Return the blocks, and their values, of each field that has any n-gram."""
    fields, errors = [], []
    for number, texts in enumerate(records.fields):
        is_large = texts.n_tokens >= _TOKENS_FOR_MIN_DF and len(texts) >= 100
        try:
            if texts.n_tokens:
                blocks, features = learn_features(texts, lengths, 2 if is_large else 1)
                fields.append(
                    ([dataclasses.replace(own, field=number) for own in blocks], features)
                )
        except NoNgramError as error:
            errors.append(error)
    if not fields:
        raise errors[0]
    return fields
