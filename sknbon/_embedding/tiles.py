"""Train on many threads, with the result of one.

N-grams and contexts are each split into P blocks. Tile (i, j) holds the pairs of
context block i and n-gram block j, and draws its negatives from context block i. In
round r the tiles (i, (i + r) mod P) run: they share no row, so their order does not
matter. P follows from the data, never from the number of threads.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sknbon._bag.table import require_table
from sknbon._embedding.sgd_kernels import train_pairs
from sknbon._runtime.arrays import drop_padding, padded_width, padded_zeros
from sknbon._runtime.random import draw_seed, fill_randomly
from sknbon._runtime.threads import thread_map

# A fraction of a second, so that Ctrl-C is answered soon.
_PRODUCTS_PER_TASK, _BYTES_PER_TASK = 2**31, 2**25
# For one product. Untrained vectors lose 0.69, and diverging ones soon any amount.
_HOPELESS_LOSS = 10

Call = tuple[np.ndarray, np.ndarray, int, float, int]  # `train_pairs` without its tables


class Strip(NamedTuple):
    """The tiles of one context block."""

    tiles: list[np.ndarray]  # for each n-gram block, the int32 (n-gram, context) pairs
    noise: np.ndarray  # the int32 contexts to draw negatives from


def power_of_two_within(limit: float) -> int:
    """Return a number of blocks, which the usual numbers of threads divide evenly."""
    return 1 << (max(1, int(limit)).bit_length() - 1)


def plan_rounds(
    generator: np.random.Generator, learning_rate: float, n_blocks: int, start: float, stop: float
) -> list[tuple[float, list[int]]]:
    """Return each round's rate, and the seed of each of its tiles.

    The rounds take the fit from `start` to `stop`, on a scale where the rate falls
    linearly from `learning_rate` at 0 to nothing at 1.
    """
    rates = learning_rate * (1 - np.linspace(start, stop, n_blocks, endpoint=False))
    return [(rate, [draw_seed(generator) for _ in range(n_blocks)]) for rate in rates.tolist()]


def cut_tile(
    pairs: np.ndarray, noise: np.ndarray, n_negatives: int, rate: float, seed: int, width: int
) -> list[Call]:
    """Return the calls of `train_pairs` that train on a tile, one after the other."""
    n_pieces = 1 + len(pairs) * width * (n_negatives + 1) // _PRODUCTS_PER_TASK
    pieces = enumerate(np.array_split(pairs, n_pieces))
    return [(piece, noise, n_negatives, rate, seed + i) for i, piece in pieces]


def total_loss(losses: list[float], n_pairs: int, n_negatives: int, learning_rate: float) -> float:
    """Sum the losses of some of `n_pairs`, exactly and so in any order. Refuse a hopeless sum."""
    loss = math.fsum(losses)
    if not loss <= _HOPELESS_LOSS * (n_negatives + 1) * n_pairs:  # NaN too
        raise ValueError(f"Training diverged at learning_rate={learning_rate}. Lower it.")
    return loss


class Settings(NamedTuple):
    """What a descent takes from its vectorizer."""

    width: int
    n_negatives: int
    learning_rate: float
    generator: np.random.Generator
    n_jobs: int | None


class Plan(NamedTuple):
    """Training that is ready to run."""

    epochs: Iterator[float]  # reading it trains, and gives each epoch's mean loss
    vectors: Callable[[], np.ndarray]  # after that, returns the n-grams' vectors


@dataclass(frozen=True)
class Descent:
    """The two tables under training, and the settings of their updates."""

    ngrams: np.ndarray
    contexts: np.ndarray
    settings: Settings

    @classmethod
    def start(
        cls, settings: Settings, n_rows: tuple[int, int], lengths: tuple[float, float]
    ) -> Self:
        """Start the n-grams and the contexts as random vectors of about these lengths."""
        require_table(sum(n_rows), padded_width(settings.width))
        ngrams, contexts = (padded_zeros(n, settings.width) for n in n_rows)
        for table, length in zip((ngrams, contexts), lengths, strict=True):
            # Or the first tile would map all the pages, on one thread and deaf to Ctrl-C.
            pieces = np.array_split(table, 1 + table.nbytes // _BYTES_PER_TASK)
            thread_map(lambda piece: piece.fill(0), pieces, settings.n_jobs)
            if length:
                fill_randomly(table[:, : settings.width], length, settings.generator)
        return cls(ngrams, contexts, settings)

    def finish(self) -> np.ndarray:
        """Return the n-grams' vectors, packed in place. No training can follow."""
        return drop_padding(self.ngrams, self.settings.width)

    def sweep(self, strips: Sequence[Strip], start: float, stop: float) -> float:
        """Train once on every tile, at the rates of `plan_rounds`; return the summed loss."""
        _, n_negatives, learning_rate, generator, n_jobs = self.settings
        n_blocks, width = len(strips), self.ngrams.shape[1]
        n_pairs = sum(len(tile) for strip in strips for tile in strip.tiles)
        rounds = plan_rounds(generator, learning_rate, n_blocks, start, stop)
        losses: list[float] = []
        for shift, (rate, seeds) in enumerate(rounds):
            calls = [
                cut_tile(tiles[(i + shift) % n_blocks], noise, n_negatives, rate, seed, width)
                for i, ((tiles, noise), seed) in enumerate(zip(strips, seeds, strict=True))
            ]
            for at_once in itertools.zip_longest(*calls):
                losses += thread_map(self._train, list(filter(None, at_once)), n_jobs)
                loss = total_loss(losses, n_pairs, n_negatives, learning_rate)
        return loss

    def _train(self, call: Call) -> float:
        return train_pairs(self.ngrams, self.contexts, *call)
