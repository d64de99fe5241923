"""The member that every blend has: linear models of TF-IDF features."""

import numpy as np

from sknbon._bag.selection import Lengths
from sknbon._blend.members import Member, Scorer, Task, register
from sknbon._blend.relevance import scale_columns
from sknbon._linear.featurizer import Featurizer
from sknbon._linear.jobs import Kind
from sknbon._linear.model import LinearModel
from sknbon._linear.training import LinearTraining
from sknbon._runtime.progress import Advance
from sknbon._supervised.copies import limit_influence
from sknbon._supervised.splits import Fold
from sknbon._supervised.targets import NumberTargets

# Each prior at a low cost, for noisy labels, and at a high one, for clean ones. The blend's
# weights then choose the regularisation, and how much phrases count beside subwords.
_FOR_CLASSES = Kind(0.3, is_subwords=True), Kind(0.08, alpha=1.5), Kind(4.0), Kind(2.0, alpha=0.4)
_FOR_NUMBERS = Kind(0.15, is_subwords=True), Kind(0.05, alpha=1.5), Kind(1.5), Kind(0.5, alpha=0.4)
# Where the solver would take long, one cost for each prior does as well in half the time.
_FOR_MUCH_WORK = Kind(2.0), Kind(1.0, alpha=0.5)
_FOR_STUDENTS = Kind(0.4), Kind(0.15, alpha=1.0)  # guessed labels are noisy
_MANY_CLASSES, _MANY_TOKENS_TIMES_CLASSES = 200, 50_000_000

register(LinearModel)


class LinearMember(Member):
    """One-vs-rest SVMs, or ridge regressions, under an even prior and a naive Bayes prior."""

    effort = 1.0

    def __init__(self, task: Task, lengths: Lengths) -> None:
        targets, n_jobs = task.targets, task.documents.n_jobs
        work = task.documents.n_tokens * targets.n_outputs * (targets.n_outputs > 1)
        is_much = targets.n_outputs > _MANY_CLASSES or work >= _MANY_TOKENS_TIMES_CLASSES
        kinds = _FOR_MUCH_WORK if is_much else _FOR_CLASSES
        kinds = _FOR_NUMBERS if isinstance(targets, NumberTargets) else kinds
        kinds = _FOR_STUDENTS if task.fold_targets else kinds
        self._task, self.shares = task, (1 / len(kinds),) * len(kinds)
        featurizer, groups = Featurizer.learn(task.records, lengths)
        fields = groups[: len(groups) - len(task.records.columns)]
        sizes = np.sum([np.diff(words.indptr) for words, *_ in fields], axis=0)
        counts = limit_influence(targets.labels, task.digests, sizes).weights
        scales = scale_columns(task, groups, len(fields))
        self._featurizer, features = featurizer.rescale(groups, scales)
        # The ratios already favour rare features, so they take the place of half the idf.
        factors = 1 / np.concatenate([block.idf for block in featurizer.blocks])
        is_subword = np.concatenate([block.vocabulary.is_subword for block in featurizer.blocks])
        self._training = LinearTraining(
            features,
            factors,
            targets,
            counts,
            kinds,
            task.generator,
            n_jobs,
            is_subword if is_subword.any() else None,
        )

    def validate(self, folds: list[Fold], advance: Advance) -> np.ndarray:
        task = self._task
        return self._training.validate(task.with_guessed_rows(folds), advance, task.fold_targets)

    def finish(self, weights: np.ndarray, advance: Advance) -> tuple[Scorer, np.ndarray]:
        table, intercept = self._training.finish(weights, advance)
        return LinearModel(self._featurizer, table), intercept
