"""TGNR's training: each n-gram learns to predict the texts that it is in (Equation 5)."""

import functools
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from sknbon._embedding.tiles import Descent, Strip, power_of_two_within
from sknbon._runtime.jit import kernel
from sknbon._runtime.threads import thread_map

# The rows of a bundle fit in the L2 cache while a block of texts passes over them.
_NGRAMS_PER_BUNDLE = 128


def count_epochs(counts: sparse.csr_matrix) -> int:
    """Return the epochs that give a text about 2,000 updates, from 10 to 50.

    Short texts need more than 10. On long ones more only teach rare n-grams their
    texts by heart, and in a large corpus the n-grams get updates enough.
    """
    wanted = min(2000 * counts.shape[0], 100_000_000) / counts.nnz
    return int(np.clip(round(wanted), 10, 50))


def initial_length(counts: sparse.csr_matrix) -> float:
    """Return the length of a new text vector: more, if it gets few updates to grow by."""
    return min(1.0, 20 * counts.shape[0] / counts.nnz)


def run_epochs(descent: Descent, counts: sparse.csr_matrix, n_epochs: int) -> Iterator[float]:
    """Train on the non-zeros of `counts`, and yield each epoch's mean loss.

    Texts are dealt into new blocks each epoch, so that the order of the input does
    not matter. N-grams are dealt by frequency, which evens out the tiles. Within a
    tile they come in bundles of like frequency: a row is then fetched from memory once
    a tile, yet no frequent n-gram fills a run of pairs that share their negatives.
    """
    generator = descent.generator
    texts = np.flatnonzero(np.diff(counts.indptr)).astype(np.int32)
    n_blocks = _count_blocks(len(texts), counts.nnz)
    place, block = np.divmod(_rank_by_frequency(counts), n_blocks)
    bundle = place // _NGRAMS_PER_BUNDLE
    n_bundles = bundle.max() + 1
    for epoch in range(n_epochs):
        turn = (block * n_bundles + generator.permutation(n_bundles)[bundle]).astype(np.int32)
        cut = functools.partial(_cut_strip, counts, turn, n_blocks, n_bundles)
        strips = thread_map(
            cut, np.array_split(generator.permutation(texts), n_blocks), descent.n_jobs
        )
        yield descent.sweep(strips, epoch / n_epochs, (epoch + 1) / n_epochs) / counts.nnz
        del strips


def _count_blocks(n_texts: int, n_pairs: int) -> int:
    """Keep each tile worth a task, and each block large enough to draw negatives from."""
    for_threads = min(16, n_texts // 64)
    for_cache = min(64, n_texts // 2048)
    return power_of_two_within(min(max(for_threads, for_cache), (n_pairs / 10_000) ** 0.5))


def _rank_by_frequency(counts: sparse.csr_matrix) -> np.ndarray:
    """Rank the n-grams by the number of their texts. Ties stay close in memory."""
    rank = np.empty(counts.shape[1], np.int64)
    rank[np.argsort(-counts.getnnz(axis=0), kind="stable")] = np.arange(len(rank))
    return rank


def _cut_strip(
    counts: sparse.csr_matrix, turn: np.ndarray, n_blocks: int, n_bundles: int, texts: np.ndarray
) -> Strip:
    pairs = np.empty(((counts.indptr[texts + 1] - counts.indptr[texts]).sum(), 2), np.int32)
    ends = np.zeros(n_blocks * n_bundles + 1, np.int64)
    _sort_pairs(counts.indptr, counts.indices, texts, turn, pairs, ends)
    return Strip(np.split(pairs, ends[n_bundles - 1 : -2 : n_bundles]), texts)


@kernel("pairs", "ends")
def _sort_pairs(
    indptr: np.ndarray,
    indices: np.ndarray,
    texts: np.ndarray,
    turn: np.ndarray,
    pairs: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Counting-sort the pairs of `texts` by each n-gram's turn; note where turns end."""
    for text in texts:
        for k in range(indptr[text], indptr[text + 1]):
            ends[turn[indices[k]] + 1] += 1
    for i in range(1, len(ends)):
        ends[i] += ends[i - 1]
    for text in texts:
        for k in range(indptr[text], indptr[text + 1]):
            i = turn[indices[k]]
            pairs[ends[i], 0] = indices[k]
            pairs[ends[i], 1] = text
            ends[i] += 1
