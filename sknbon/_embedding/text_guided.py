"""TGNR's training: each n-gram learns to predict the texts that it is in (Equation 5)."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from sknbon._bag.bags import LocalBags
from sknbon._embedding.tiles import Descent, Plan, Settings, Strip, power_of_two_within
from sknbon._runtime.jit import kernel
from sknbon._runtime.random import random_bits
from sknbon._runtime.simd import prefetch
from sknbon._runtime.threads import thread_map

# The rows of a bundle fit in the L2 cache while a block of texts passes over them.
_NGRAMS_PER_BUNDLE = 128
# Past the most blocks, a block of texts outgrows the L3 cache, and fewer passes over it pay.
_MOST_BLOCKS, _NGRAMS_PER_WIDE_BUNDLE = 64, 1024
_FEWEST_PAIRS_TO_SKIP = 2_000_000
_LOWEST_LIMIT = 20  # texts; an n-gram in no more is never skipped, or a tiny corpus would lose all
_CERTAIN = 2**30


def count_epochs(n_texts: int, n_pairs: int, is_subsampled: bool) -> int:
    """Return the epochs that give a text about 2,000 updates: from 10, or 8, to 50.

    Short texts need more than 10. On long ones more only teach rare n-grams their
    texts by heart, and in a large corpus the n-grams get updates enough.
    """
    wanted = min(2000 * n_texts, 100_000_000) / n_pairs
    return int(np.clip(round(wanted), 8 if is_subsampled else 10, 50))


def choose_subsample(n_texts: int, n_pairs: int) -> float | None:
    """Skip pairs only in many long texts: a sentence has too few to spare, and a few are quick.

    Skipping many more would cost accuracy, as common n-grams make up most of a text's sum.
    """
    return 0.02 if n_pairs >= max(100 * n_texts, _FEWEST_PAIRS_TO_SKIP) else None


def initial_length(n_texts: int, n_pairs: int) -> float:
    """Return the length of a new text vector: more, if it gets few updates to grow by."""
    return min(1.0, 20 * n_texts / n_pairs)


def keep_chances(frequency: np.ndarray, n_texts: int, subsample: float | None) -> np.ndarray:
    """Return the chance that an epoch trains on an n-gram in a text that holds it."""
    limit = np.inf if subsample is None else max(subsample * n_texts, _LOWEST_LIMIT)
    return np.minimum(1, np.sqrt(limit / np.maximum(frequency, 1)))


class Epoch(NamedTuple):
    """What is drawn afresh for each epoch, beside the blocks of texts."""

    order: np.ndarray  # of the bundles
    key: int  # of the pairs that subsampling skips


class Layout(NamedTuple):
    """The block and the bundle of each n-gram, and its chance of being trained on.

    N-grams are dealt into blocks by frequency, which evens out the tiles. Within a tile
    they come in bundles of like frequency: a row is then fetched from memory once a
    tile, yet no frequent n-gram fills a run of pairs that share their negatives.
    """

    block: np.ndarray
    bundle: np.ndarray
    chance: np.ndarray  # int32, in units of 1 / _CERTAIN
    n_blocks: int
    n_bundles: int

    @classmethod
    def of(cls, frequency: np.ndarray, n_texts: int, subsample: float | None) -> Self:
        """Lay out n-grams that are each in `frequency` of the `n_texts` that hold any."""
        n_blocks = _count_blocks(n_texts, frequency.sum())
        rank = np.empty(len(frequency), np.int32)
        rank[np.argsort(-frequency, kind="stable")] = np.arange(len(rank))  # ties stay close
        size = _NGRAMS_PER_BUNDLE if n_blocks < _MOST_BLOCKS else _NGRAMS_PER_WIDE_BUNDLE
        bundle = rank // (n_blocks * size)
        chance = (_CERTAIN * keep_chances(frequency, n_texts, subsample)).astype(np.int32)
        return cls(rank % n_blocks, bundle, chance, n_blocks, int(bundle.max()) + 1)

    def count_pairs(self, frequency: np.ndarray) -> int:
        """Return the number of pairs that an epoch trains on, on average."""
        return round(float((self.chance / _CERTAIN * frequency).sum()))

    def deal(
        self, texts: np.ndarray, generator: np.random.Generator
    ) -> tuple[Epoch, list[np.ndarray]]:
        """Draw an epoch, and its blocks of texts.

        The blocks are new each epoch, so that the order of the input does not matter.
        """
        order = generator.permutation(self.n_bundles).astype(np.int32)
        key = int(generator.integers(2**32)) if self.chance.min() < _CERTAIN else 0
        return Epoch(order, key), np.array_split(generator.permutation(texts), self.n_blocks)

    def turns(self, epoch: Epoch) -> np.ndarray:
        """Return each n-gram's turn, which rises with its place in a strip, and its chance."""
        return np.column_stack(
            [self.block * self.n_bundles + epoch.order[self.bundle], self.chance]
        )

    def cut_strip(
        self,
        counts: sparse.csr_array,
        turns: np.ndarray,
        key: int,
        texts: np.ndarray,
        rows: np.ndarray | None = None,
    ) -> Strip:
        """Return the tiles of some `texts`, whose vectors are at those rows or at `rows`."""
        rows = texts if rows is None else rows
        pairs = np.empty(((counts.indptr[texts + 1] - counts.indptr[texts]).sum(), 2), np.int32)
        ends = np.zeros(self.n_blocks * self.n_bundles + 1, np.int64)
        _sort_pairs(counts.indptr, counts.indices, texts, rows, turns, key, pairs, ends)
        return Strip(
            np.split(pairs[: ends[-1]], ends[self.n_bundles - 1 : -2 : self.n_bundles]), rows
        )


@functools.singledispatch
def plan_training(bags: Any, settings: Settings, n_epochs: int, subsample: float | None) -> Plan:
    """Get ready to train on `LocalBags`. `sknbon.distributed` registers those on a cluster."""
    lengths = 0, initial_length(bags.n_texts, bags.n_pairs)
    descent = Descent.start(settings, (len(bags.frequency), bags.n_texts), lengths)
    return Plan(_run_epochs(descent, bags, n_epochs, subsample), descent.finish)


def _run_epochs(
    descent: Descent, bags: LocalBags, n_epochs: int, subsample: float | None
) -> Iterator[float]:
    counts = bags.counts
    texts = np.flatnonzero(np.diff(counts.indptr)).astype(np.int32)
    layout = Layout.of(bags.frequency, len(texts), subsample)
    n_pairs = layout.count_pairs(bags.frequency)
    for epoch in range(n_epochs):
        drawn, blocks = layout.deal(texts, descent.settings.generator)
        cut = functools.partial(layout.cut_strip, counts, layout.turns(drawn), drawn.key)
        strips = thread_map(cut, blocks, descent.settings.n_jobs)
        yield descent.sweep(strips, epoch / n_epochs, (epoch + 1) / n_epochs) / n_pairs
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
    key: int,
    pairs: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Counting-sort the pairs of `texts` that are not skipped, by each n-gram's turn.

    `ends` gets where each turn ends. Whether a pair is skipped depends on its text and its
    n-gram's chance, and not on the n-gram's number, which differs in a shard.
    """
    found, n = np.empty((len(pairs) + 1, 3), np.int32), np.uint64(0)  # turn, n-gram, row
    for place, text in enumerate(texts):
        text_key = random_bits(key, text)
        for k in range(indptr[text], indptr[text + 1]):
            prefetch(turn, indices[min(k + 16, len(indices) - 1)], 0)
            ngram = np.uint32(indices[np.uint64(k)])
            found[n, 0], found[n, 1], found[n, 2] = turn[ngram, 0], ngram, rows[place]
            n += np.uint64(random_bits(text_key, turn[ngram, 1]) >> 2 < turn[ngram, 1])
    for k in range(n):
        ends[np.uint32(found[k, 0] + 1)] += 1
    for i in range(1, len(ends)):
        ends[i] += ends[i - 1]
    for k in range(n):
        own = np.uint32(found[k, 0])
        to = np.uint64(ends[own])
        pairs[to, 0], pairs[to, 1] = found[k, 1], found[k, 2]
        ends[own] += 1
