"""TGNR's training: each n-gram learns to predict the texts that it is in (Equation 5)."""

import functools
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from sknbon._embedding.tiles import Descent, Strip
from sknbon._runtime.jit import kernel
from sknbon._runtime.memory import padded_zeros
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


def initial_texts(
    counts: sparse.csr_matrix, n_components: int, generator: np.random.Generator
) -> np.ndarray:
    """Return random text vectors, longer where texts get few updates to grow by."""
    length = min(1.0, 20 * counts.shape[0] / counts.nnz)
    texts = padded_zeros(counts.shape[0], n_components)
    generator.random(dtype=np.float32, out=texts)
    texts -= 0.5
    texts *= length * (12 / n_components) ** 0.5
    texts[:, n_components:] = 0
    return texts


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
    place, block = np.divmod(_rank_by_frequency(counts, generator), n_blocks)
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
    """Return a power of two: tiles worth a task, and texts enough to draw negatives."""
    for_threads = min(16, int((n_pairs / 10_000) ** 0.5), n_texts // 64)
    for_cache = min(64, n_texts // 2048)
    return 1 << (max(1, for_threads, for_cache).bit_length() - 1)


def _rank_by_frequency(counts: sparse.csr_matrix, generator: np.random.Generator) -> np.ndarray:
    """Rank the n-grams by the number of their texts, with ties in random order."""
    shuffled = generator.permutation(counts.shape[1])
    n_texts = counts.getnnz(axis=0)
    rank = np.empty_like(shuffled)
    rank[shuffled[np.argsort(-n_texts[shuffled], kind="stable")]] = np.arange(len(rank))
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
