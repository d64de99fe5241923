"""Launch the kernels: 3 for a batch, and 3 more for each branch. Only transfers wait.

Side inputs add 1 for a batch, whose result the host waits for, and 3 or 4 for each branch.
"""

import functools
import math
from typing import Any

import numpy as np

from sknbon._cnn.backends.cuda.module import compile_kernels, import_cupy
from sknbon._cnn.backends.interface import (
    Activations,
    Backend,
    Batch,
    DropoutMask,
    OutputTargets,
    Step,
)
from sknbon._cnn.network.layout import SLAB, Architecture, Array, Network

_LANES, _WARPS = 32, 8  # as in the .cu files
_THREADS = _LANES * _WARPS

# CuPy does not look at a kernel's signature, and passes Python's numbers as 64 bits.
_C_TYPES: dict[type, Any] = {bool: np.int32, int: np.int32, float: np.float32}


class CudaBackend(Backend):
    """The current CUDA device and stream.

    Only our own kernels run, and they ignore strides: every array is C-contiguous.
    """

    def __init__(self) -> None:
        self._cupy = import_cupy()
        self._kernel = functools.cache(compile_kernels(self._cupy).get_function)
        self._pending: dict[tuple[str, int], tuple[Array, Array]] = {}
        # For side inputs: where the texts of the last batch start, and its number of tokens.
        self._places: Array = None
        self._n_places = 0

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        if self._pending:  # after training, let other libraries and processes have the memory
            self._pending.clear()
            self._cupy.get_default_memory_pool().free_all_blocks()
        if isinstance(error, self._cupy.cuda.memory.OutOfMemoryError):
            raise MemoryError(
                f"The GPU has too little free memory. {error} Training takes three times the "
                "size of the weights. Lower max_features, n_filters, region_size or batch_size, "
                "or pass device='cpu'."
            ) from error

    def host_bytes(self, architecture: Architecture, batch_size: int, keeps_best: bool) -> int:
        return architecture.n_bytes  # the trained copy

    def put(self, array: np.ndarray) -> Array:
        copy = self._cupy.empty(array.shape, array.dtype)
        if array.size:
            copy.set(array)  # asarray would keep a page-locked buffer of this size for good
            self._cupy.cuda.get_current_stream().synchronize()  # before the caller frees `array`
        return copy

    def put_network(self, network: Network) -> Network:
        return network.map(lambda array: self.put(array.astype(np.float32, copy=False)))

    def get(self, array: Array) -> np.ndarray:
        return array.get()

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Array:
        return self._cupy.empty(shape, dtype)

    def scale(self, source: Array, factor: float, target: Array) -> None:
        n_blocks = min(math.ceil(source.size / _THREADS), 2**12)
        arguments = source, factor, np.int64(source.size), target
        self._launch("scale", (n_blocks,), (_THREADS,), *arguments)

    def drop_words(self, words: Array, offsets: Array, mask: DropoutMask, kept: Array) -> None:
        arguments = words, offsets, *map(np.uint32, mask), kept
        self._launch("drop_words", (len(offsets) - 1,), (_THREADS,), *arguments)

    def forward(self, network: Network, batch: Batch, activations: Activations) -> None:
        shape, capacity = network.architecture, activations.pooled.shape[2]
        self._place_texts(batch)
        for index, filters in enumerate(network.filters):
            self._launch(
                "pool",
                (len(batch.rows) * shape.n_units, shape.n_slabs),
                (_LANES, _WARPS),
                *self._branch(network, batch, index),
                *(filters, self._respond(network, batch, index), network.scale, shape.is_max),
                *(network.top[index], shape.n_outputs, index * shape.n_slabs),
                *(*map(np.uint32, batch.dropout), batch.dropout.boost, capacity),
                *(activations.pooled[index], activations.kept[index]),
                *(activations.winners[index], activations.shares[index]),
            )
        self._launch(
            "score",
            (len(batch.rows),),
            (_THREADS,),
            *(activations.shares, network.intercept),
            *(shape.n_branches, shape.n_slabs, shape.n_units, shape.n_outputs, capacity),
            *(activations.sums, activations.scores),
        )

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
        shape, capacity = network.architecture, activations.pooled.shape[2]
        self._launch(
            "compare",
            (len(batch.rows),),
            (_LANES,),
            *(activations.scores, batch.rows, *targets),
            *(targets.y.shape[1] < shape.n_outputs, shape.n_outputs, activations.errors, losses),
        )
        for index, filters in enumerate(network.filters):
            pending = self._pending_for("filters", index, filters.size // SLAB)
            to_side = self._pending_for("tokens", 0, shape.n_slabs * self._n_places)
            # Only averages need the responses again.
            side = filters if shape.is_max else self._respond(network, batch, index)
            self._launch(
                "gather_gradients",
                (len(batch.rows) * shape.n_units, shape.n_slabs),
                (_LANES, 1 if shape.is_max else _WARPS),
                *self._branch(network, batch, index),
                *(filters, side, shape.is_max, network.top[index], shape.n_outputs),
                *(batch.dropout.boost, capacity, activations.pooled[index]),
                *(activations.kept[index], activations.winners[index], activations.sums[index]),
                *(activations.errors, *pending, *to_side),
            )
            self._step(filters, history.filters[index], pending, step.filter_rate)
            if self._n_places:
                weights = network.side[index]
                pending = self._pending_for("side", index, weights.size // SLAB)
                self._launch_side("gather_side", network, batch, to_side[0], *pending)
                self._step(weights, history.side[index], pending, step.filter_rate)
        n_rows = history.top.size
        self._launch(
            "step_top",
            (math.ceil(n_rows / _WARPS),),
            (_LANES, _WARPS),
            *(np.int64(n_rows), len(batch.rows), shape.n_slabs, shape.n_units, shape.n_outputs),
            *(capacity, activations.kept, activations.sums, activations.errors, step.top_rate),
            *(network.top, history.top, network.intercept, history.intercept),
        )

    def _step(
        self, weights: Array, history: Array, pending: tuple[Array, Array], rate: float
    ) -> None:
        n_rows = weights.size // SLAB
        arguments = np.int64(n_rows), rate, *pending, weights, history
        self._launch("step_filters", (math.ceil(n_rows / _THREADS),), (_LANES, _WARPS), *arguments)

    def _pending_for(self, name: str, index: int, n_rows: int) -> tuple[Array, Array]:
        """Return sums of gradients for at least so many rows, and their flags.

        Each step leaves the sums zero.
        """
        key, zeros = (name, index), self._cupy.zeros
        if key not in self._pending or len(self._pending[key][1]) < n_rows:
            self._pending[key] = zeros((n_rows, SLAB), np.uint64), zeros((n_rows,), np.uint8)
        return self._pending[key]

    def _place_texts(self, batch: Batch) -> None:
        n_texts = len(batch.rows)
        self._places, self._n_places = batch.rows, 0  # without side inputs, kernels read neither
        if batch.texts.side:
            self._places = self.empty((n_texts + 1,), np.int64)
            arguments = batch.rows, batch.texts.offsets, n_texts, self._places
            self._launch("place_texts", (1,), (_LANES,), *arguments)
            self._n_places = int(self.get(self._places)[-1])

    def _respond(self, network: Network, batch: Batch, index: int) -> Array:
        """Return a branch's responses to the side inputs; without those, an array to ignore."""
        if not self._n_places:
            return network.intercept
        responses = self.empty((network.architecture.n_slabs, self._n_places, SLAB), np.float32)
        self._launch_side("respond_to_side", network, batch, network.side[index], responses)
        return responses

    def _launch_side(self, name: str, network: Network, batch: Batch, *arguments: Any) -> None:
        """Launch a kernel that starts with SIDE_PARAMETERS."""
        shape = network.architecture
        self._launch(
            name,
            (len(batch.rows), shape.n_slabs),
            (_LANES, _WARPS),
            *(batch.rows, batch.texts.offsets, self._places, np.int64(self._n_places)),
            *(*(batch.texts.side or ()), shape.n_subwords, shape.n_components, shape.region_unit),
            *arguments,
        )

    def _branch(self, network: Network, batch: Batch, index: int) -> tuple[Any, ...]:
        """Return the arguments for BRANCH_PARAMETERS."""
        shape, texts = network.architecture, batch.texts
        return (
            *(batch.rows, texts.words, texts.offsets, texts.before, texts.after),
            *(*texts.branches[index], shape.region_sizes[index], shape.n_units, shape.is_bow),
            *(network.filters[index].shape[1], self._places, np.int64(self._n_places)),
        )

    def _launch(
        self, name: str, grid: tuple[int, ...], block: tuple[int, ...], *arguments: Any
    ) -> None:
        typed = (_C_TYPES[type(a)](a) if type(a) in _C_TYPES else a for a in arguments)
        self._kernel(name)(grid, block, tuple(typed))
