"""Rules of decision: from scores to answers. No rule changes a score or a probability."""

import functools
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import logit

from sknbon._blend.links import Link
from sknbon._runtime.parameters import require
from sknbon._supervised.decisions import decide


class Rule(ABC):
    """It turns scores into answers. With several labels a text, it compares each with a *cut*."""

    @property
    def cuts(self) -> Any:
        """One number, or one for each output."""
        return 0.0

    @abstractmethod
    def decide(self, scores: np.ndarray) -> Any:
        """Return an answer for each row of scores."""


class Number(Rule):
    """The one score is the answer."""

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, 0]


@dataclass(frozen=True)
class BestClass(Rule):
    """The class with the highest score wins, and the earlier in a tie."""

    classes: np.ndarray

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return self.classes[decide(scores, is_multilabel=False)]


@dataclass(frozen=True)
class ClassThresholds(Rule):
    """One answer for each row, where some classes have a threshold on their probability.

    1. Of the classes that reach their threshold, the likeliest wins.
    2. Otherwise the likeliest class wins, if it has no threshold.
    3. Otherwise the answer is `unsure`; or if that is None, the likeliest class that has none.
    """

    classes: np.ndarray
    thresholds: np.ndarray  # NaN for a class that has none
    unsure: Any
    link: Link

    @classmethod
    def of(cls, classes: np.ndarray, thresholds: Any, unsure: Any, link: Link) -> Self:
        """Check the thresholds, which the user may have set."""
        values = _check_thresholds(thresholds, classes, "classes", allows_nan=True)
        if unsure is None and not np.isnan(values).any():
            raise ValueError(
                "Every class has a threshold, so a text may reach none. Say what to answer then, "
                "as in unsure='ask a person'; or name only some of the classes."
            )
        return cls(classes, values, unsure, link)

    @functools.cached_property
    def answers(self) -> np.ndarray:
        """The classes, and then `unsure` if it is not one of them."""
        if self.unsure is None or self.unsure in self.classes.tolist():
            return self.classes
        kinds = {self.classes.dtype.kind, np.asarray(self.unsure).dtype.kind}
        is_alike = kinds in ({"U"}, {"i"}, {"f"})
        return np.array([*self.classes.tolist(), self.unsure], None if is_alike else object)

    @functools.cached_property
    def place_of_unsure(self) -> int | None:
        """Its position among the `answers`."""
        return None if self.unsure is None else self.answers.tolist().index(self.unsure)

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return self.answers[self.choose(self.link.probabilities(scores))]

    def apply(self, best: sparse.csr_array) -> np.ndarray:
        """Return the answers for rows that each have as many of their highest probabilities."""
        shape = best.shape[0], -1
        return self.answers[self.choose(best.data.reshape(shape), best.indices.reshape(shape))]

    def choose(self, probabilities: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
        """Return positions in `answers`, from the probabilities of all classes or of `columns`."""
        if columns is None:
            columns = np.broadcast_to(np.arange(len(self.classes)), probabilities.shape)
        thresholds = self.thresholds[columns]
        reaches, is_free = probabilities >= thresholds, np.isnan(thresholds)

        def likeliest(is_allowed: Any) -> np.ndarray:
            places = np.where(is_allowed, probabilities, -np.inf).argmax(axis=1)
            return columns[np.arange(len(columns)), places]

        if self.unsure is None:  # a row's few best may lack all the classes that are free
            is_free &= probabilities >= 0
            first_free = np.isnan(self.thresholds).argmax()
            otherwise = np.where(is_free.any(axis=1), likeliest(is_free), first_free)
        else:
            best = likeliest(True)
            otherwise = np.where(np.isnan(self.thresholds[best]), best, self.place_of_unsure or 0)
        return np.where(reaches.any(axis=1), likeliest(reaches), otherwise)


@dataclass(frozen=True)
class LabelThresholds(Rule):
    """Each label applies if its probability is above its threshold."""

    classes: np.ndarray
    thresholds: np.ndarray

    @classmethod
    def of(cls, classes: np.ndarray, thresholds: Any) -> Self:
        """Check the thresholds, which the user may have set."""
        return cls(classes, _check_thresholds(thresholds, classes, "labels", allows_nan=False))

    @functools.cached_property
    def cuts(self) -> np.ndarray:
        return logit(self.thresholds)

    def decide(self, scores: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array(scores > self.cuts, dtype=np.int64)

    def apply(self, best: sparse.csr_array) -> sparse.csr_array:
        """Return the labels of rows that have only their highest probabilities."""
        applies = (best.data > self.thresholds[best.indices]).astype(np.int64)
        labels = sparse.csr_array((applies, best.indices, best.indptr), best.shape, copy=True)
        labels.eliminate_zeros()
        return labels


def _check_thresholds(given: Any, classes: np.ndarray, noun: str, allows_nan: bool) -> np.ndarray:
    values = np.asarray(given)
    holds = values.dtype.kind in "iuf" and values.shape in ((), classes.shape)
    if holds:
        is_valid = ((values >= 0) & (values <= 1)) | (allows_nan & np.isnan(values))
        holds = bool(is_valid.all())
    expected = f"a probability from 0 to 1, or one for each of the {len(classes):,} {noun}"
    require(holds, "thresholds_", given, expected)
    return np.full(classes.shape, values, np.float64)
