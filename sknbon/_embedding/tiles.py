"""Train on many threads, with the result of one.

N-grams and contexts are each split into P blocks. Tile (i, j) holds the pairs of
context block i and n-gram block j, and draws its negatives from context block i. In
round r the tiles (i, (i + r) mod P) run: they share no row, so their order does not
matter. P follows from the data, never from the number of threads.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from sknbon._embedding.sgd_kernels import train_pairs
from sknbon._embedding.table import require_table
from sknbon._runtime.memory import padded_width, padded_zeros
from sknbon._runtime.random import draw_seed, fill_randomly, make_generator
from sknbon._runtime.threads import thread_map

# A fraction of a second, so that Ctrl-C is answered soon.
_PRODUCTS_PER_TASK = 2**31
# For one product. Untrained vectors lose 0.69, and diverging ones soon any amount.
_HOPELESS_LOSS = 10


class Strip(NamedTuple):
    """The tiles of one context block."""

    tiles: list[np.ndarray]  # for each n-gram block, the int32 (n-gram, context) pairs
    noise: np.ndarray  # the int32 contexts to draw negatives from


def power_of_two_within(limit: float) -> int:
    """Return a number of blocks, which the usual numbers of threads divide evenly."""
    return 1 << (max(1, int(limit)).bit_length() - 1)


@dataclass(frozen=True)
class Descent:
    """The two tables under training, and the settings of their updates."""

    ngrams: np.ndarray
    contexts: np.ndarray
    n_negatives: int
    learning_rate: float
    generator: np.random.Generator
    n_jobs: int | None

    @classmethod
    def start(
        cls, estimator: Any, n_rows: tuple[int, int], lengths: tuple[float, float], rate: float
    ) -> Self:
        """Start the n-grams and the contexts as random vectors of about these lengths."""
        width = int(estimator.n_components)
        require_table(sum(n_rows), padded_width(width))
        generator = make_generator(estimator.random_state)
        ngrams, contexts = (padded_zeros(n, width) for n in n_rows)
        for table, length in zip((ngrams, contexts), lengths, strict=True):
            if length:
                fill_randomly(table[:, :width], length, generator)
        return cls(
            ngrams,
            contexts,
            int(estimator.n_negatives),
            rate,
            generator,
            estimator.n_jobs,
        )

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
        n_pairs = sum(len(tile) for strip in strips for tile in strip.tiles)
        hopeless = _HOPELESS_LOSS * (self.n_negatives + 1) * n_pairs
        loss = 0.0
        for step, rate in enumerate(self.learning_rate * (1 - progress)):
            piece, shift = divmod(step, n_blocks)
            tasks = []
            for i, (tiles, noise) in enumerate(strips):
                pairs = np.array_split(tiles[(i + shift) % n_blocks], n_pieces)[piece]
                tasks.append((pairs, noise, self.n_negatives, rate, draw_seed(self.generator)))
            loss += sum(thread_map(self._train, tasks, self.n_jobs))
            if not loss <= hopeless:  # NaN too
                raise ValueError(
                    f"Training diverged at learning_rate={self.learning_rate}. Lower it."
                )
        return loss

    def _train(self, task: tuple[np.ndarray, np.ndarray, int, float, int]) -> float:
        return train_pairs(self.ngrams, self.contexts, *task)
