"""What a blend asks of the models in it. A new one has a `Member` and a registered `Scorer`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from sknbon._bag.documents import Documents
from sknbon._frames.records import Records, RowTerms
from sknbon._linear.jobs import Lesson
from sknbon._runtime.arrays import number_places
from sknbon._runtime.progress import Advance
from sknbon._supervised.splits import Fold
from sknbon._supervised.targets import Targets

SCORES_AT_ONCE = 2**20  # rows times outputs


class Task(NamedTuple):
    """What the members learn from."""

    records: Records
    targets: Targets
    digests: np.ndarray  # which copies of a text share
    folds: list[Fold]  # all of them, for whatever is cross-fitted
    unlabeled: Any  # `Documents`, which estimators take as ``X_unlabeled``; or None
    generator: np.random.Generator
    memo: dict[str, Any]  # what has been learnt without labels, for the tasks of one fit to share
    # Where the last rows' labels are guessed: the targets for each fold, by its own teacher.
    fold_targets: Sequence[Targets] = ()

    def select(self, rows: np.ndarray) -> "Task":
        """Return the task of some rows, with what is left of each fold."""
        places = number_places(rows, len(self.records))
        folds = [Fold(*(own[own >= 0] for own in (places[a], places[b]))) for a, b in self.folds]
        return self._replace(
            records=self.records.select(rows),
            targets=self.targets.select(rows),
            digests=self.digests[rows],
            folds=[fold for fold in folds if len(fold.held_out)],
        )

    def lesson(self, number: int, fold: Fold) -> Lesson:
        """Return what a fold of the labelled rows teaches. Any guessed rows come after those."""
        guessed = np.arange(sum(map(len, self.folds[0])), len(self.records))
        targets = self.fold_targets[number] if self.fold_targets else self.targets
        return Lesson(Fold(np.append(fold.known, guessed), fold.held_out), targets)

    @property
    def n_tokens(self) -> int:
        """The number of tokens in all the fields."""
        return sum(own.n_tokens for own in self.records.fields)

    @property
    def documents(self) -> Documents:
        """One text for each row."""
        return self.records.joined


class Scorer(Protocol):
    """The fitted state of a member. Its weight in the blend is folded into it."""

    kind: ClassVar[str]  # its name in a saved model

    @property
    def n_outputs(self) -> int:
        """The number of scores for a text."""

    def score(self, records: Records) -> np.ndarray:
        """Return the (n_rows, n_outputs) scores."""

    def knows(self, words: list[str], field: int) -> np.ndarray:
        """Tell which words mean anything to it, in a text field."""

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
    is_on_trial = False  # whether it is dropped unless held-out texts clearly gain from it

    @abstractmethod
    def validate(self, folds: list[Fold], advance: Advance) -> np.ndarray:
        """Return the (n_models, n_rows, n_outputs) scores of each fold's held-out rows in turn."""

    def hold_out(
        self, number: int, fold: Fold, advance: Advance
    ) -> Callable[[np.ndarray], np.ndarray]:
        """Train one model on one of the folds, and return its function from rows to scores.

        It takes the place of `validate` where the outputs are too many for one array.
        """
        raise NotImplementedError(f"{type(self).__name__} is not for so many outputs.")

    @abstractmethod
    def finish(self, weights: np.ndarray, advance: Advance) -> tuple[Scorer, np.ndarray]:
        """Return the weighted sum of the models, as a scorer and an intercept. Not all are 0."""
