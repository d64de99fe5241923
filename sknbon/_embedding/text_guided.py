"""TGNR's training: each n-gram learns to predict the texts that it is in (Equation 5)."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from sknbon._bag.bags import LocalBags
from sknbon._embedding.tiles import Descent, Plan, Settings, Strip, power_of_two_within
from sknbon._runtime.jit import kernel
from sknbon._runtime.threads import thread_map

# The rows of a bundle fit in the L2 cache while a block of texts passes over them.
_NGRAMS_PER_BUNDLE = 128
# Past the most blocks, a block of texts outgrows the L3 cache, and fewer passes over it pay.
_MOST_BLOCKS, _NGRAMS_PER_WIDE_BUNDLE = 64, 1024


def count_epochs(n_texts: int, n_pairs: int) -> int:
    """Return the epochs that give a text about 2,000 updates, from 10 to 50.

    Short texts need more than 10. On long ones more only teach rare n-grams their
    texts by heart, and in a large corpus the n-grams get updates enough.
    """
    wanted = min(2000 * n_texts, 100_000_000) / n_pairs
    return int(np.clip(round(wanted), 10, 50))


def initial_length(n_texts: int, n_pairs: int) -> float:
    """Return the length of a new text vector: more, if it gets few updates to grow by."""
    return min(1.0, 20 * n_texts / n_pairs)


class Layout(NamedTuple):
    """The block and the bundle of each n-gram.

    N-grams are dealt into blocks by frequency, which evens out the tiles. Within a tile
    they come in bundles of like frequency: a row is then fetched from memory once a
    tile, yet no frequent n-gram fills a run of pairs that share their negatives.
    """

    block: np.ndarray
    bundle: np.ndarray
    n_blocks: int
    n_bundles: int

    @classmethod
    def of(cls, frequency: np.ndarray, n_texts: int) -> Self:
        """Lay out n-grams that are each in `frequency` of the `n_texts` that hold any."""
        n_blocks = _count_blocks(n_texts, frequency.sum())
        rank = np.empty(len(frequency), np.int32)
        rank[np.argsort(-frequency, kind="stable")] = np.arange(len(rank))  # ties stay close
        size = _NGRAMS_PER_BUNDLE if n_blocks < _MOST_BLOCKS else _NGRAMS_PER_WIDE_BUNDLE
        bundle = rank // (n_blocks * size)
        return cls(rank % n_blocks, bundle, n_blocks, int(bundle.max()) + 1)

    def deal(
        self, texts: np.ndarray, generator: np.random.Generator
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return an epoch's order of bundles, and its blocks of texts.

        The blocks are new each epoch, so that the order of the input does not matter.
        """
        order = generator.permutation(self.n_bundles).astype(np.int32)
        return order, np.array_split(generator.permutation(texts), self.n_blocks)

    def turns(self, order: np.ndarray) -> np.ndarray:
        """Return a number for each n-gram, which rises with its place in a strip."""
        return self.block * self.n_bundles + order[self.bundle]

    def cut_strip(
        self,
        counts: sparse.csr_array,
        turns: np.ndarray,
        texts: np.ndarray,
        rows: np.ndarray | None = None,
    ) -> Strip:
        """Return the tiles of some `texts`, whose vectors are at those rows or at `rows`."""
        rows = texts if rows is None else rows
        pairs = np.empty(((counts.indptr[texts + 1] - counts.indptr[texts]).sum(), 2), np.int32)
        ends = np.zeros(self.n_blocks * self.n_bundles + 1, np.int64)
        _sort_pairs(counts.indptr, counts.indices, texts, rows, turns, pairs, ends)
        return Strip(np.split(pairs, ends[self.n_bundles - 1 : -2 : self.n_bundles]), rows)


@functools.singledispatch
def plan_training(bags: Any, settings: Settings, n_epochs: int) -> Plan:
    """Get ready to train on `LocalBags`. `sknbon.distributed` registers those on a cluster."""
    lengths = 0, initial_length(bags.n_texts, bags.n_pairs)
    descent = Descent.start(settings, (len(bags.frequency), bags.n_texts), lengths)
    return Plan(_run_epochs(descent, bags, n_epochs), descent.finish)


def _run_epochs(descent: Descent, bags: LocalBags, n_epochs: int) -> Iterator[float]:
    counts = bags.counts
    texts = np.flatnonzero(np.diff(counts.indptr)).astype(np.int32)
    layout = Layout.of(bags.frequency, len(texts))
    for epoch in range(n_epochs):
        order, blocks = layout.deal(texts, descent.settings.generator)
        cut = functools.partial(layout.cut_strip, counts, layout.turns(order))
        strips = thread_map(cut, blocks, descent.settings.n_jobs)
        yield descent.sweep(strips, epoch / n_epochs, (epoch + 1) / n_epochs) / counts.nnz
        del strips


def _count_blocks(n_texts: int, n_pairs: int) -> int:
    """Keep each tile worth a task, and each block large enough to draw negatives from."""
    for_threads = min(16, n_texts // 64)
    for_cache = min(_MOST_BLOCKS, n_texts // 2048)
    return power_of_two_within(min(max(for_threads, for_cache), (n_pairs / 10_000) ** 0.5))


@kernel("pairs", "ends")
def _sort_pairs(
    indptr: np.ndarray,
    indices: np.ndarray,
    texts: np.ndarray,
    rows: np.ndarray,
    turn: np.ndarray,
    pairs: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Counting-sort the pairs of `texts` by each n-gram's turn; note where turns end."""
    turns, n = np.empty(len(pairs), np.int32), 0  # `turn` may be too large for the cache
    for text in texts:
        for k in range(indptr[text], indptr[text + 1]):
            turns[n] = turn[indices[k]]
            n += 1
    for own in turns:
        ends[own + 1] += 1
    for i in range(1, len(ends)):
        ends[i] += ends[i - 1]
    n = 0
    for place, text in enumerate(texts):
        for k in range(indptr[text], indptr[text + 1]):
            i = turns[n]
            pairs[ends[i], 0] = indices[k]
            pairs[ends[i], 1] = rows[place]
            ends[i] += 1
            n += 1
