"""Which n-grams are in which texts: what a fit reads once it has a vocabulary."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from sknbon._runtime.arrays import count_values, offsets_of
from sknbon._runtime.sparse import make_csr
from sknbon._supervised.copies import digest_rows


@dataclass(frozen=True)
class Presence:
    """For each n-gram, the summed weights of the texts that hold it."""

    by_class: sparse.csr_array  # (n_classes, n_ngrams)
    overall: np.ndarray  # (n_ngrams,)

    @classmethod
    def of(
        cls, counts: sparse.csr_array, memberships: sparse.csr_array, weights: np.ndarray
    ) -> Self:
        """Sum the texts' `weights`, and for each class its row of `memberships`."""
        holds = make_csr(np.ones(counts.nnz), counts.indices, counts.indptr, counts.shape[1])
        memberships = make_csr(
            memberships.data, memberships.indices, memberships.indptr, counts.shape[0]
        )
        return cls(memberships @ holds, holds.T @ weights)

    def __post_init__(self) -> None:
        self.by_class.sort_indices()  # so that sums over a class have one order

    def __add__(self, other: Self) -> Self:
        return type(self)(self.by_class + other.by_class, self.overall + other.overall)

    def in_class(self, label: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the n-grams that a class holds, and their presence in it."""
        own = slice(*self.by_class.indptr[label : label + 2])
        return self.by_class.indices[own], self.by_class.data[own]


class Bags(ABC):
    """The bag of n-grams of each of some texts, on this machine or on a cluster."""

    @property
    @abstractmethod
    def n_texts(self) -> int:
        """The number of texts, with those that hold no n-gram."""

    @property
    @abstractmethod
    def frequency(self) -> np.ndarray:
        """For each n-gram, the number of texts that hold it."""

    @property
    def n_pairs(self) -> int:
        """The number of pairs of a text and a distinct n-gram in it."""
        return int(self.frequency.sum())

    @abstractmethod
    def describe(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the `describe_rows` of all the texts."""

    @abstractmethod
    def batches(self) -> Iterator[sparse.csr_array]:
        """Yield the counts of all the texts in order, as many at a time as memory allows."""

    @abstractmethod
    def presence(self, memberships: sparse.csr_array, weights: np.ndarray) -> Presence:
        """Return `Presence.of` all the texts."""


class LocalBags(Bags):
    """Bags in one sparse array, which is counted when it is first needed."""

    def __init__(self, count: Callable[[], sparse.csr_array]) -> None:
        self._count = count

    @functools.cached_property
    def counts(self) -> sparse.csr_array:
        """The (n_texts, n_ngrams) array, with sorted indices and no stored zero."""
        return self._count()

    @property
    def n_texts(self) -> int:
        return int(self.counts.shape[0])

    @functools.cached_property
    def frequency(self) -> np.ndarray:
        return count_texts(self.counts)

    def describe(self) -> tuple[np.ndarray, np.ndarray]:
        return describe_rows(self.counts, self.frequency > 1)

    def batches(self) -> Iterator[sparse.csr_array]:
        yield self.counts

    def presence(self, memberships: sparse.csr_array, weights: np.ndarray) -> Presence:
        return Presence.of(self.counts, memberships, weights)


def describe_rows(counts: sparse.csr_array, is_shared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each text's digest, which its copies share, and its number of distinct n-grams.

    `is_shared` tells which n-grams are in several texts. A text with few others, such as a
    form letter with its own number, is a copy of those that have the same shared ones.
    """
    lengths, columns = np.diff(counts.indptr), counts.indices
    own = np.flatnonzero(~is_shared[columns])
    n_own = np.diff(np.searchsorted(own, counts.indptr))
    is_letter = 4 * n_own <= lengths
    kept = np.delete(columns, own[is_letter.repeat(n_own)])
    return digest_rows(kept, offsets_of(lengths - n_own * is_letter)), lengths


def count_texts(counts: sparse.csr_array) -> np.ndarray:
    """Return for each n-gram the number of texts that hold it."""
    return count_values(counts.indices, counts.shape[1])
