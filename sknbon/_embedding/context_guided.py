"""CGNR's training: each n-gram learns to predict the n-grams around it (Equations 1, 2)."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sknbon._embedding.context_kernels import KEEP_ALWAYS, list_pairs, sort_into_tiles
from sknbon._embedding.tiles import Descent, Strip, power_of_two_within
from sknbon._runtime.arrays import cut_segments, offsets_of, split_rows
from sknbon._runtime.random import draw_seed
from sknbon._runtime.threads import thread_map

# An epoch has too many pairs to hold. Texts are cut into segments, which are shuffled
# into batches; each batch is tiled and swept.
_TOKENS_PER_SEGMENT = 256
_PAIRS_PER_BATCH = 2**23  # before the window shrinks and n-grams are subsampled
_BATCHES_AT_ONCE = 4
_LOWEST_THRESHOLD = 20  # occurrences; else a tiny corpus would lose nearly all
_MOST_DRAWN_PER_KEPT = 10


@dataclass(frozen=True)
class Occurrences:
    """Where the n-grams are."""

    columns: np.ndarray  # (n_tokens, longest): the n-gram of each length at a token, or -1
    offsets: np.ndarray  # where each text starts
    n_ngrams: int


def count_epochs(occurrences: Occurrences) -> int:
    """Return the epochs that read about 3 million tokens, from 2 to 10."""
    return int(np.clip(round(3e6 / len(occurrences.columns)), 2, 10))


def choose_rate(occurrences: Occurrences) -> float:
    """Return a rate that falls as the pairs for each token grow: else trigrams diverge."""
    return 0.3 / max(2, occurrences.columns.shape[1]) ** 2


def keep_probability(frequency: np.ndarray, n_tokens: int, subsample: float | None) -> np.ndarray:
    """Return the chance that an occurrence is trained on, by word2vec's rule."""
    if subsample is None:
        return np.ones(len(frequency))
    ratio = max(subsample * n_tokens, _LOWEST_THRESHOLD) / frequency
    return np.minimum(1, np.sqrt(ratio) + ratio)


def run_epochs(
    descent: Descent, occurrences: Occurrences, window: int, subsample: float | None, n_epochs: int
) -> Iterator[float]:
    """Train, and yield each epoch's mean loss."""
    generator, n_jobs = descent.settings.generator, descent.settings.n_jobs
    columns = occurrences.columns
    frequency = np.bincount(columns[columns >= 0], minlength=occurrences.n_ngrams)
    keep = keep_probability(frequency, len(columns), subsample)
    block = _deal_blocks(frequency * keep, generator)
    # An n-gram that is mostly skipped as a context, yet drawn as often as ever, would diverge.
    drawn = frequency * np.minimum(1, _MOST_DRAWN_PER_KEPT * keep)
    noise = [_noise(drawn, np.flatnonzero(block == i)) for i in range(block.max() + 1)]
    segments = cut_segments(occurrences.offsets, _TOKENS_PER_SEGMENT)
    window = min(window, int(np.diff(occurrences.offsets).max()))
    pairs_per_token = columns.shape[1] ** 2 * (2 * window + columns.shape[1])
    thresholds = np.ceil(keep * KEEP_ALWAYS).astype(np.int32)
    tile = functools.partial(_tile, columns, thresholds, window, pairs_per_token, block, noise)
    for epoch in range(n_epochs):
        generator.shuffle(segments)
        ends = offsets_of(segments[:, 1] - segments[:, 0])
        runs = split_rows(ends, 1 + _PAIRS_PER_BATCH // pairs_per_token)
        progress = (epoch + ends / ends[-1]) / n_epochs
        loss, n_pairs = 0.0, 0
        for first in range(0, len(runs), _BATCHES_AT_ONCE):
            group = runs[first : first + _BATCHES_AT_ONCE]
            batches = [(segments[slice(*run)], draw_seed(generator)) for run in group]
            for run, strips in zip(group, thread_map(tile, batches, n_jobs), strict=True):
                loss += descent.sweep(strips, progress[run[0]], progress[run[1]])
                n_pairs += sum(len(pairs) for strip in strips for pairs in strip.tiles)
        yield loss / max(1, n_pairs)


def _deal_blocks(load: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Give each n-gram a block, at random and with about the same load in each."""
    limit = min(8, len(load) / 64, load.sum() / load.max(), (load.sum() / 2000) ** 0.5)
    order = generator.permutation(len(load))
    before = np.cumsum(load[order]) - load[order]
    block = np.empty(len(load), np.uint8)
    block[order] = before / load.sum() * power_of_two_within(limit)
    return np.unique(block, return_inverse=True)[1].astype(np.uint8)  # none is left empty


def _noise(frequency: np.ndarray, ngrams: np.ndarray) -> np.ndarray:
    """List each n-gram in proportion to its frequency to the power 3/4."""
    return np.repeat(ngrams.astype(np.int32), np.rint(frequency[ngrams] ** 0.75).astype(np.int64))


def _tile(
    columns: np.ndarray,
    thresholds: np.ndarray,
    window: int,
    pairs_per_token: int,
    block: np.ndarray,
    noise: list[np.ndarray],
    batch: tuple[np.ndarray, int],
) -> list[Strip]:
    segments, seed = batch
    pairs = np.empty((pairs_per_token * (segments[:, 1] - segments[:, 0]).sum(), 2), np.int32)
    pairs = pairs[: list_pairs(columns, segments, thresholds, window, seed, pairs)]
    n_blocks = len(noise)
    tiled, ends = np.empty_like(pairs), np.zeros(n_blocks**2 + 1, np.int64)
    sort_into_tiles(pairs, block, n_blocks, tiled, ends)
    tiles = np.split(tiled, ends[:-2])
    return [Strip(tiles[i * n_blocks : (i + 1) * n_blocks], noise[i]) for i in range(n_blocks)]
