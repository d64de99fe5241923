"""Turn postings, the texts of each n-gram, into a CSR array with a row for each text."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from sknbon._runtime.arrays import offsets_of
from sknbon._runtime.jit import kernel
from sknbon._runtime.sparse import make_csr


class Postings(NamedTuple):
    """The CSR counts of a run of columns."""

    counts: np.ndarray  # in the narrowest type that holds them
    indices: np.ndarray
    lengths: np.ndarray  # of the rows
    n_columns: int

    @classmethod
    def of(cls, postings: np.ndarray, sizes: np.ndarray, is_kept: np.ndarray, n_texts: int) -> Self:
        """Take n-grams that have so many rows of `postings` each, and give columns to some."""
        counts, indices = (np.empty(sizes[is_kept].sum(), np.int32) for _ in range(2))
        lengths = np.zeros(n_texts, np.int32)
        _sort_by_text(postings, sizes, is_kept, counts, indices, lengths)
        narrow = counts.astype(np.min_scalar_type(counts.max(initial=0)))
        return cls(narrow, indices, lengths, int(is_kept.sum()))


def join_pieces(pieces: list[Postings]) -> sparse.csr_array:
    """Return the pieces side by side."""
    offsets = offsets_of(np.sum([piece.lengths for piece in pieces], axis=0))
    counts = np.empty(offsets[-1], np.result_type(*(piece.counts for piece in pieces)))
    indices, ends, n_columns = np.empty(offsets[-1], np.int32), offsets[:-1].copy(), 0
    for piece in pieces:
        own = piece.counts.astype(counts.dtype, copy=False), piece.indices, piece.lengths
        _append(*own, n_columns, ends, counts, indices)
        n_columns += piece.n_columns
    return make_csr(counts, indices, offsets, n_columns)


@kernel("counts", "indices", "lengths")
def _sort_by_text(
    postings: np.ndarray,
    sizes: np.ndarray,
    is_kept: np.ndarray,
    counts: np.ndarray,
    indices: np.ndarray,
    lengths: np.ndarray,
) -> None:
    """Counting-sort the postings. That is stable, so each row's columns come out in order."""
    first = 0
    for ngram, size in enumerate(sizes):
        for k in range(first, first + size * is_kept[ngram]):
            lengths[np.uint32(postings[np.uint64(k), 0])] += 1
        first += size
    ends, first, column = np.zeros(len(lengths), np.uint64), 0, 0
    for text in range(1, len(lengths)):
        ends[text] = ends[text - 1] + np.uint64(lengths[text - 1])
    for ngram, size in enumerate(sizes):
        for k in range(first, first + size * is_kept[ngram]):
            own = np.uint32(postings[np.uint64(k), 0])
            indices[ends[own]], counts[ends[own]] = column, postings[np.uint64(k), 1]
            ends[own] += np.uint64(1)
        first, column = first + size, column + is_kept[ngram]


@kernel("ends", "all_counts", "all_indices")
def _append(
    counts: np.ndarray,
    indices: np.ndarray,
    lengths: np.ndarray,
    first_column: int,
    ends: np.ndarray,
    all_counts: np.ndarray,
    all_indices: np.ndarray,
) -> None:
    """Add a piece to the rows, which so far end at `ends`."""
    source = np.uint64(0)
    for text, length in enumerate(lengths):
        target = np.uint64(ends[text])
        for k in range(np.uint64(length)):
            all_counts[target + k] = counts[source + k]
            all_indices[target + k] = indices[source + k] + first_column
        source += np.uint64(length)
        ends[text] += length
