"""The member that every blend has: linear models of TF-IDF features."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from sknbon._bag.selection import Lengths
from sknbon._blend.members import Member, Scorer, Task, register
from sknbon._blend.relevance import scale_columns
from sknbon._linear.features import count_values
from sknbon._linear.featurizer import Featurizer
from sknbon._linear.jobs import Kind
from sknbon._linear.model import LinearModel
from sknbon._linear.shards import Shards
from sknbon._linear.shortlists import ShortlistTraining
from sknbon._linear.training import LinearTraining
from sknbon._runtime.progress import Advance
from sknbon._supervised.copies import limit_influence
from sknbon._supervised.splits import Fold
from sknbon._supervised.targets import ClassTargets, NumberTargets, Targets

# Each prior at a low cost, for noisy labels, and at a high one, for clean ones. The blend's
# weights then choose the regularisation, and how much phrases count beside subwords.
_FOR_CLASSES = Kind(0.3, is_subwords=True), Kind(0.08, alpha=1.5), Kind(4.0), Kind(2.0, alpha=0.4)
_FOR_NUMBERS = Kind(0.15, is_subwords=True), Kind(0.05, alpha=1.5), Kind(1.5), Kind(0.5, alpha=0.4)
# Where the solver would take long, one cost for each prior does as well in half the time.
_FOR_MUCH_WORK = Kind(2.0), Kind(1.0, alpha=0.5)
_FOR_STUDENTS = Kind(0.4), Kind(0.15, alpha=1.0)  # guessed labels are noisy
_MANY_TOKENS_TIMES_CLASSES = 50_000_000
# Classes of short texts are told apart by few of them. Other targets gain only with more outputs.
_FEWEST_FOR_SHORTLISTS, _FEWEST_CLASSES_OF_SHORT_TEXTS = 200, 50
_SHORT_TEXT = 50  # tokens, on average

register(LinearModel)


class LinearMember(Member):
    """One-vs-rest SVMs, or ridge regressions, under an even prior and a naive Bayes prior."""

    effort = 1.0

    def __init__(self, task: Task, lengths: Lengths) -> None:
        self._task, targets = task, task.targets
        featurizer = Featurizer.learn(task.records.fields, task.records.columns, lengths)
        self._featurizer = featurizer = scale_columns(task, featurizer)
        shards = deal(task.records, featurizer)
        idf = np.concatenate([block.idf for block in featurizer.blocks])
        self._training: LinearTraining | ShortlistTraining
        if isinstance(targets, ClassTargets) and _needs_shortlists(task):
            self.shares, self._training = (
                (1.0,),
                ShortlistTraining(shards, idf, targets, task.generator),
            )
            return
        kinds = _choose_kinds(task)
        self.shares = (1 / len(kinds),) * len(kinds)
        sizes = shards.map_rows(count_values, np.arange(shards.n_rows))
        counts = limit_influence(targets.labels, task.digests, sizes).weights
        is_subword = np.concatenate([block.vocabulary.is_subword for block in featurizer.blocks])
        # The ratios already favour rare features, so they take the place of half the idf.
        settings = targets, counts, kinds, task.generator, is_subword if is_subword.any() else None
        self._training = LinearTraining(shards, 1 / idf, *settings)

    def hold_out(
        self, number: int, fold: Fold, advance: Advance
    ) -> Callable[[np.ndarray], np.ndarray]:
        assert isinstance(self._training, ShortlistTraining)
        weights = self._training.hold_out(*self._task.lesson(number, fold), advance)
        return functools.partial(self._training.score, weights)

    def validate(self, folds: list[Fold], advance: Advance) -> np.ndarray:
        return self._training.validate(
            list(map(self._task.lesson, range(len(folds)), folds)), advance
        )

    def finish(self, weights: np.ndarray, advance: Advance) -> tuple[Scorer, np.ndarray]:
        table, intercept = self._training.finish(weights, advance)
        return LinearModel(self._featurizer, table), intercept


@functools.singledispatch
def deal(records: Any, featurizer: Featurizer) -> Shards:
    """Return the features of the training rows. `sknbon.distributed` registers its own rows."""
    return Shards.of(featurizer.transform(records), records.fields[0].n_jobs)


def is_much_work(n_tokens: int, targets: Targets) -> bool:
    """Tell whether the solver would take long, with its pass for every few outputs."""
    return targets.n_outputs > 1 and n_tokens * targets.n_outputs >= _MANY_TOKENS_TIMES_CLASSES


def _needs_shortlists(task: Task) -> bool:
    is_easy = task.targets.is_exclusive and task.n_tokens < _SHORT_TEXT * len(task.records)
    return task.targets.n_outputs >= (
        _FEWEST_CLASSES_OF_SHORT_TEXTS if is_easy else _FEWEST_FOR_SHORTLISTS
    )


def _choose_kinds(task: Task) -> tuple[Kind, ...]:
    if task.fold_targets:
        return _FOR_STUDENTS
    if isinstance(task.targets, NumberTargets):
        return _FOR_NUMBERS
    return _FOR_MUCH_WORK if is_much_work(task.n_tokens, task.targets) else _FOR_CLASSES
