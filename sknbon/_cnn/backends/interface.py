"""What the training loop asks of a device, and the arrays that it hands over."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from sknbon._cnn.network.layout import SLAB, Architecture, Array, Network
from sknbon._cnn.network.regions import RegionTexts


class DropoutMask(NamedTuple):
    """Which things are dropped: those whose ``random_bits`` fall under `threshold`.

    The bits of thing i of a text are ``random_bits(random_bits(key, text), i)``, so all
    back ends drop the same things.
    """

    key: int = 0
    threshold: int = 0

    @classmethod
    def draw(cls, share: float, generator: np.random.Generator) -> Self:
        """Drop a fresh random `share` of the things."""
        return cls(int(generator.integers(2**32)), int(share * 2**32))

    @property
    def boost(self) -> float:
        """The factor on what is kept that leaves the mean as it was."""
        return 1 / (1 - self.threshold / 2**32)


class Batch(NamedTuple):
    """Some texts to be read at once."""

    texts: RegionTexts
    rows: Array  # int64 positions in `texts`
    dropout: DropoutMask = DropoutMask()
    is_training: bool = False  # then a region that nearly wins may stand in for the winner


class OutputTargets(NamedTuple):
    """What the outputs should be, and how a miss counts."""

    # Float32: (n_texts, n_outputs) of 0 and 1, or (n_texts, 1) naming the one output. The squared
    # error aims at ``2 * y - 1``, and takes any number.
    y: Array
    weights: Array  # (n_texts,) float32
    output_weights: Array  # (n_outputs, 2) float32: for a target of 0, and of 1
    is_squared: bool  # or else the log loss

    def map(self, function: Callable[[Array], Array]) -> "OutputTargets":
        """Return the targets with `function` applied to each of their arrays."""
        y, weights, output_weights = map(function, (self.y, self.weights, self.output_weights))
        return OutputTargets(y, weights, output_weights, self.is_squared)


class Step(NamedTuple):
    """One step of row-wise AdaGrad on the sum of a batch's losses.

    A row r, of one slab, has a history h. With gradient g, ``h += mean(g ** 2)``, and
    then ``r -= rate * g / sqrt(h)``. An intercept is a row of its own.
    """

    filter_rate: float  # for the stored weights, so it makes up for the network's scale
    top_rate: float


@dataclass(frozen=True)
class Activations:
    """What a forward pass leaves for the backward pass.

    A *cell* is one pooling unit of one text of the batch: ``i * n_units + unit``.
    """

    pooled: Array  # (n_branches, n_slabs, n_cells, SLAB)
    kept: Array  # the same, after dropout
    winners: Array  # the same, int32: under max pooling, where the best region starts
    shares: Array  # (n_branches, n_slabs, n_cells, n_outputs + 1): kept @ top; pooled @ pooled
    sums: Array  # (n_branches, n_cells, n_outputs + 1): those over all slabs; the last as a norm
    scores: Array  # (n_texts, n_outputs)
    errors: Array  # the same: the gradient of the loss

    @staticmethod
    def shapes(architecture: Architecture, n_texts: int) -> list[tuple[int, ...]]:
        """Return the shape of each array, for batches of up to `n_texts`."""
        n_branches, n_outputs = architecture.n_branches, architecture.n_outputs
        cells = n_branches, architecture.n_slabs, n_texts * architecture.n_units
        sums = [(*cells, n_outputs + 1), (n_branches, cells[2], n_outputs + 1)]
        return [(*cells, SLAB)] * 3 + sums + [(n_texts, n_outputs)] * 2

    @classmethod
    def n_bytes(cls, architecture: Architecture, n_texts: int) -> int:
        """Return the size of the arrays."""
        return 4 * sum(map(math.prod, cls.shapes(architecture, n_texts)))

    @classmethod
    def allocate(cls, backend: "Backend", architecture: Architecture, n_texts: int) -> Self:
        """Make room on a back end's device."""
        dtypes = [np.float32, np.float32, np.int32] + [np.float32] * 4
        return cls(*map(backend.empty, cls.shapes(architecture, n_texts), dtypes))


class Backend(ABC):
    """A device, for the length of a ``with`` block. Only `put` and `get` wait for it."""

    def __enter__(self) -> Self:
        return self

    @abstractmethod
    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        """Give back threads and scratch memory."""

    @abstractmethod
    def host_bytes(self, architecture: Architecture, batch_size: int, keeps_best: bool) -> int:
        """Return the host memory that training takes, beyond the texts and one network."""

    def start_training(self, architecture: Architecture, mean_length: float) -> None:  # noqa: B027
        """Get ready to train one network, on texts of this many words."""

    def put_network(self, network: Network) -> Network:
        """Return a trained network on the device, in a type that its kernels read."""
        return network.map(self.put)

    @abstractmethod
    def put(self, array: np.ndarray) -> Array:
        """Return the array on the device. It may share memory with the original."""

    @abstractmethod
    def get(self, array: Array) -> np.ndarray:
        """Return the array on the host. It may share memory with the original."""

    @abstractmethod
    def empty(self, shape: tuple[int, ...], dtype: Any) -> Array:
        """Return a new array on the device."""

    @abstractmethod
    def scale(self, source: Array, factor: float, target: Array) -> None:
        """Set ``target = factor * source``, for float32 arrays that may be the same."""

    @abstractmethod
    def drop_words(self, words: Array, offsets: Array, mask: DropoutMask, kept: Array) -> None:
        """Copy some texts' words into `kept`, with a share of each text's made unknown.

        A word goes in all its places in a text or in none, so the texts' gaps still hold.
        """

    @abstractmethod
    def forward(self, network: Network, batch: Batch, activations: Activations) -> None:
        """Fill in the activations, as far as the scores."""

    @abstractmethod
    def backward(
        self,
        network: Network,
        history: Network,
        batch: Batch,
        activations: Activations,
        targets: OutputTargets,
        step: Step,
        losses: Array,
    ) -> None:
        """After `forward`, write the batch's rows of `losses`, and take a step.

        `history` has a number for each row of the network.
        """
