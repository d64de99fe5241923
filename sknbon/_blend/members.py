"""What a blend asks of a model in it: a `Recipe`, a `Member` and a registered `Scorer`."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from sknbon._bag.documents import Documents
from sknbon._bag.sharing import Census
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._blend.fold_vectors import FoldVectors
from sknbon._blend.lexicon import Lexicon
from sknbon._blend.survey import Sources
from sknbon._frames.records import Records, RowTerms
from sknbon._linear.jobs import Lesson
from sknbon._runtime.arrays import number_places, offsets_of
from sknbon._runtime.progress import Advance
from sknbon._supervised.splits import Fold
from sknbon._supervised.targets import Targets
from sknbon._text.tokens import Tokens

ON_TRIAL = "; it stays only if held-out rows clearly gain from it"  # ends a description

# From a run of one fold's held-out rows to their (n_models, n_rows, n_outputs) scores.
FoldScores = Callable[[slice], np.ndarray]


class Task(NamedTuple):
    """What the members learn from."""

    records: Records
    targets: Targets
    digests: np.ndarray  # which copies of a text share
    sources: Sources | None  # None if the models will never be saved, and so need hide nothing
    folds: list[Fold]  # all of them, for whatever is cross-fitted
    lessons: list[Lesson]  # the folds that are run, each with the targets to train toward
    unlabeled: Documents | None
    generator: np.random.Generator
    memo: dict[str, Any]  # what has been learnt without labels, for the tasks of one fit to share
    tuned: FoldVectors | None = None  # `records` then has the vectors for the final models alone
    lexicon: Lexicon | None = None  # for a student of an encoder

    @property
    def documents(self) -> Documents:
        """One text for each row."""
        return self.records.joined

    def select(self, rows: np.ndarray) -> "Task":
        """Return a teacher's task: some rows, what is left of each fold, and no lessons yet."""
        places = number_places(rows, len(self.records))
        folds = [Fold(*(own[own >= 0] for own in (places[a], places[b]))) for a, b in self.folds]
        return self._replace(
            records=self.records.select(rows),
            targets=self.targets.select(rows),
            digests=self.digests[rows],
            sources=None,
            folds=[fold for fold in folds if len(fold.held_out)],
            lessons=[],
            tuned=self.tuned and self.tuned.select(rows),
        )

    def find_shared(self, vocabulary: NgramVocabulary) -> np.ndarray:
        """Return the columns that a saved model may spell: those that two sources share."""
        if self.sources is None:
            return np.arange(len(vocabulary))
        census = Census(len(vocabulary))
        n_jobs = self.documents.n_jobs
        census.add_texts(vocabulary, self.documents.tokens, self.sources.rows, n_jobs)
        if self.unlabeled is not None:
            census.add_texts(vocabulary, self.unlabeled.tokens, self.sources.unlabeled, n_jobs)
        return np.flatnonzero(census.is_shared)

    def as_seen_in(self, fold: Fold) -> "Task":
        """Return the task whose rows have the vectors of a fold's encoder."""
        if not self.tuned:
            return self
        vectors = self.tuned.by_encoder[self.tuned.judge_of(fold)]
        return self._replace(records=replace(self.records, encoded=vectors))

    def running(self, folds: list[Fold]) -> "Task":
        """Return the task with a lesson for each of some folds, but for any that was not tuned."""
        if self.tuned:
            folds = [fold for fold in folds if self.tuned.judge_of(fold) >= 0]
        return self._replace(lessons=[Lesson(fold, self.targets) for fold in folds])


class Scorer(Protocol):
    """The fitted state of a member. Its weight in the blend is folded into it."""

    kind: ClassVar[str]  # its name in a saved model

    @property
    def n_outputs(self) -> int:
        """The number of scores for a text."""

    def score(self, records: Records) -> np.ndarray:
        """Return the (n_rows, n_outputs) scores."""

    def knows(self, tokens: Tokens, field: int) -> np.ndarray:
        """Tell which tokens mean anything to it, in a text field."""

    def terms(self, records: Records, outputs: np.ndarray) -> list[RowTerms]:
        """Share out one score of each row."""

    def prune(self, max_features: int) -> Self:
        """Return the scorer with only so many n-grams in a table: those that matter most."""

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form."""


S = TypeVar("S", bound=type[Scorer])

SCORERS: dict[str, type[Scorer]] = {}


def register(scorer: S) -> S:
    """Let saved blends hold a class of scorers."""
    SCORERS[scorer.kind] = scorer
    return scorer


class Member(ABC):
    """One or more models that are trained together: first on folds, then on all the texts.

    Their scores are on the scale of the targets: about -1 and 1, or standardised numbers.
    """

    shares: tuple[float, ...]  # of each model in a blend, where held-out texts tell nothing
    effort: float  # its part of the progress bar, against 1 for the linear member
    is_on_trial: bool = False  # whether it is dropped unless held-out texts clearly gain from it

    @abstractmethod
    def hold_out(self, advance: Advance) -> Iterator[FoldScores]:
        """Train on each of the task's lessons, and yield what scores its held-out rows.

        The caller is done with one before it asks for the next.
        """

    @abstractmethod
    def finish(self, weights: np.ndarray, advance: Advance) -> tuple[Scorer | None, np.ndarray]:
        """Return the weighted sum of the models, as a scorer and an intercept. Not all are 0.

        The scorer must spell only what two sources share. It is None if that leaves nothing.
        """


class Recipe(Protocol):
    """All the settings of a member, as a frozen value."""

    def start(self, task: Task) -> Member:
        """Return the member, ready to train."""

    def describe(self) -> str:
        """Say in plain words what will be trained."""


def cut_into_folds(scores: np.ndarray, lessons: Sequence[Lesson]) -> Iterator[FoldScores]:
    """Serve `Member.hold_out` from the scores of each lesson's held-out rows in turn."""
    bounds = offsets_of([len(lesson.fold.held_out) for lesson in lessons])
    for own in np.split(scores, bounds[1:-1], axis=1):
        yield functools.partial(_take_rows, own)


def score_together(parts: Sequence[FoldScores]) -> FoldScores:
    """Return what gives the scores of the models of each part in turn."""
    return lambda run: np.concatenate([score(run) for score in parts])


def _take_rows(scores: np.ndarray, run: slice) -> np.ndarray:
    return scores[:, run]
