"""What runs on a worker: a shard of the n-gram table, and the texts that visit it.

A shard is too large to copy for each task, so it is the one thing that is changed in
place. It lives in a Dask actor, which is never moved, copied or spilled, and is freed
with its future. Tasks that are pinned to its worker find it by name. They are numbered,
and a shard refuses any but the next: no update is applied twice, and none is skipped.
"""

import copy
import threading
import weakref
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sknbon._bag.table import require_table
from sknbon._embedding.sgd_kernels import train_pairs
from sknbon._embedding.text_guided import Epoch, Layout
from sknbon._embedding.tiles import cut_tile
from sknbon._runtime.arrays import padded_width, padded_zeros
from sknbon._runtime.jit import kernel
from sknbon._runtime.random import fill_randomly


class TextVectors(NamedTuple):
    """Some texts and their vectors. No task changes a block that it is given."""

    texts: np.ndarray
    vectors: np.ndarray  # padded


class Visit(NamedTuple):
    """The tiles of one block of texts with consecutive blocks of a shard."""

    shard: str
    number: int  # of the shard's visits before this one
    tiles: list[tuple[int, float, int]]  # each one's block within the shard, rate and seed


class Shard:
    """The vectors of some blocks of n-grams, and the texts that each n-gram is in."""

    def __init__(
        self,
        name: str,
        parts: list[sparse.csr_array],
        layout: Layout,
        width: int,
        n_negatives: int,
    ) -> None:
        self.counts = sparse.vstack(parts, format="csr")
        require_table(self.counts.shape[1], padded_width(width))
        self.ngrams = padded_zeros(self.counts.shape[1], width)
        self.layout, self.width, self.n_negatives = layout, width, n_negatives
        self.n_visits: int | None = 0  # None while one is under way, and after one fails
        self.losses: list[float] = []
        _SHARDS[name] = self


_SHARDS: weakref.WeakValueDictionary[str, Shard] = weakref.WeakValueDictionary()
_LOCK = threading.Lock()


def _find(name: str, n_visits: int) -> Shard:
    shard = _SHARDS.get(name)
    if shard is None or shard.n_visits != n_visits:
        raise RuntimeError(
            "Dask ran a training task again, or out of turn, as it does when a worker loses "
            "its data. The fit has been given up, and the estimator is as it was. Fit again."
        )
    return shard


def train_tiles(visit: Visit, epoch: Epoch, block: TextVectors, after: object) -> TextVectors:
    """Return a block after a visit. `after` only makes Dask wait for the visit before."""
    with _LOCK:
        shard = _find(visit.shard, visit.number)
        shard.n_visits = None
    width = shard.ngrams.shape[1]
    vectors = padded_zeros(len(block.texts), width)
    vectors[:] = block.vectors
    rows = np.arange(len(vectors), dtype=np.int32)
    strip = shard.layout.cut_strip(
        shard.counts, shard.layout.turns(epoch), epoch.key, block.texts, rows
    )
    for ngrams, rate, seed in visit.tiles:
        for call in cut_tile(strip.tiles[ngrams], rows, shard.n_negatives, rate, seed, width):
            shard.losses.append(train_pairs(shard.ngrams, vectors, *call))
    shard.n_visits = visit.number + 1
    return TextVectors(block.texts, vectors)


def read_losses(name: str, n_visits: int, first: int, after: object) -> list[float]:
    """Return the losses of a shard's calls from the `first` on, once `after` is done."""
    return _find(name, n_visits).losses[first:]


def read_rows(name: str, n_visits: int, start: int, stop: int) -> np.ndarray:
    """Return some vectors of a shard."""
    shard = _find(name, n_visits)
    return shard.ngrams[start:stop, : shard.width].copy()


def select_columns(counts: sparse.csr_array, columns: np.ndarray) -> sparse.csr_array:
    """Return a shard's share of a partition."""
    return counts[:, columns]


def start_block(
    start: int, stop: int, width: int, length: float, generator: np.random.Generator
) -> TextVectors:
    """Return a run of texts with random vectors, from a generator that has reached them."""
    vectors = padded_zeros(stop - start, width)
    fill_randomly(vectors[:, :width], length, copy.deepcopy(generator))
    return TextVectors(np.arange(start, stop, dtype=np.int32), vectors)


def pick_texts(wanted: list[np.ndarray], blocks: list[TextVectors]) -> TextVectors:
    """Return those of the `wanted` texts that are in some blocks."""
    held = np.concatenate([block.texts for block in blocks])
    return arrange_texts(held[np.isin(held, np.concatenate(wanted))], blocks)


def arrange_texts(texts: np.ndarray, blocks: list[TextVectors]) -> TextVectors:
    """Return some texts in their order, from blocks that hold them all."""
    vectors = np.empty((len(texts), blocks[0].vectors.shape[1]), np.float32)
    for block in blocks:
        _, rows, sources = np.intersect1d(texts, block.texts, True, return_indices=True)
        _copy_rows(block.vectors, sources, vectors, rows)
    return TextVectors(texts, vectors)


@kernel("target")
def _copy_rows(
    source: np.ndarray, sources: np.ndarray, target: np.ndarray, rows: np.ndarray
) -> None:
    for k in range(len(rows)):
        for j in range(target.shape[1]):
            target[rows[k], j] = source[sources[k], j]
