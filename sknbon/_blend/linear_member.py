"""The member that every blend has: linear models of TF-IDF features."""

import numpy as np

from sknbon._bag.selection import Lengths
from sknbon._blend.members import Member, Scorer, Task
from sknbon._linear.features import learn_features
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
_FOR_MANY_CLASSES, _MANY_CLASSES = (Kind(2.0), Kind(1.0, alpha=0.5)), 200  # in half the time
_TOKENS_FOR_MIN_DF = 1_000_000  # from which n-grams of one text alone are left out


class LinearMember(Member):
    """One-vs-rest SVMs, or ridge regressions, under an even prior and a naive Bayes prior."""

    effort = 1.0
    n_free_folds = 4

    def __init__(self, task: Task, lengths: Lengths) -> None:
        documents, targets = task.documents, task.targets
        kinds = _FOR_MANY_CLASSES if targets.n_outputs > _MANY_CLASSES else _FOR_CLASSES
        kinds = _FOR_NUMBERS if isinstance(targets, NumberTargets) else kinds
        self.shares = (1 / len(kinds),) * len(kinds)
        is_large = documents.n_tokens >= _TOKENS_FOR_MIN_DF and len(documents) >= 100
        self._blocks, features = learn_features(documents, lengths, 2 if is_large else 1)
        sizes = np.diff(features[0].indptr)
        counts = limit_influence(targets.labels, task.digests, sizes).weights
        # The ratios already favour rare features, so they take the place of half the idf.
        factors = 1 / np.concatenate([block.idf for block in self._blocks])
        self._training = LinearTraining(
            features, factors, targets, counts, kinds, task.generator, documents.n_jobs
        )

    def validate(self, folds: list[Fold], advance: Advance) -> np.ndarray:
        return self._training.validate(folds, advance)

    def finish(self, weights: np.ndarray, advance: Advance) -> tuple[Scorer, np.ndarray]:
        table, intercept = self._training.finish(weights, advance)
        return LinearModel(self._blocks, table), intercept
