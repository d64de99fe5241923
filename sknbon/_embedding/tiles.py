"""Train on many threads, with the result of one.

N-grams and contexts are each split into P blocks. Tile (i, j) holds the pairs of
context block i and n-gram block j, and draws its negatives from context block i. In
round r the tiles (i, (i + r) mod P) run: they share no row, so their order does not
matter. P follows from the data, never from the number of threads.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sknbon._embedding.sgd_kernels import train_pairs
from sknbon._runtime.random import draw_seed
from sknbon._runtime.threads import thread_map

# A fraction of a second, so that Ctrl-C is answered soon.
_PRODUCTS_PER_TASK = 2**31


class Strip(NamedTuple):
    """The tiles of one context block."""

    tiles: list[np.ndarray]  # for each n-gram block, the int32 (n-gram, context) pairs
    noise: np.ndarray  # the int32 contexts to draw negatives from


@dataclass(frozen=True)
class Descent:
    """The two tables under training, and the settings of their updates."""

    ngrams: np.ndarray
    contexts: np.ndarray
    n_negatives: int
    learning_rate: float
    generator: np.random.Generator
    n_jobs: int | None

    def sweep(self, strips: Sequence[Strip], start: float, stop: float) -> float:
        """Train once on every tile, and return the summed loss.

        The sweep takes the fit from `start` to `stop`, on a scale where the rate
        falls linearly from `learning_rate` at 0 to nothing at 1.
        """
        n_blocks = len(strips)
        products = self.ngrams.shape[1] * (self.n_negatives + 1)
        longest = max(len(tile) for strip in strips for tile in strip.tiles)
        n_pieces = 1 + longest * products // _PRODUCTS_PER_TASK
        progress = np.linspace(start, stop, n_pieces * n_blocks, endpoint=False)
        loss = 0.0
        for step, rate in enumerate(self.learning_rate * (1 - progress)):
            piece, shift = divmod(step, n_blocks)
            tasks = []
            for i, (tiles, noise) in enumerate(strips):
                pairs = np.array_split(tiles[(i + shift) % n_blocks], n_pieces)[piece]
                tasks.append((pairs, noise, self.n_negatives, rate, draw_seed(self.generator)))
            loss += sum(thread_map(self._train, tasks, self.n_jobs))
            if not math.isfinite(loss):
                raise ValueError(
                    f"Training diverged at learning_rate={self.learning_rate}. Lower it."
                )
        return loss

    def _train(self, task: tuple[np.ndarray, np.ndarray, int, float, int]) -> float:
        return train_pairs(self.ngrams, self.contexts, *task)
