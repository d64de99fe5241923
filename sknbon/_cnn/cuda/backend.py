"""Launch the kernels: 3 for a batch, and 3 more for each branch. Only transfers wait."""

import functools
import math
from typing import Any

import numpy as np

from sknbon._cnn.backend import Activations, Backend, Batch, DropoutMask, Step, Targets
from sknbon._cnn.cuda.module import compile_kernels, import_cupy
from sknbon._cnn.network import SLAB, Architecture, Array, Network
from sknbon._cnn.regions import RegionTexts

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
        self._pending: dict[int, tuple[Array, Array]] = {}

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

    def get(self, array: Array) -> np.ndarray:
        return array.get()

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Array:
        return self._cupy.empty(shape, dtype)

    def scale(self, source: Array, factor: float, target: Array) -> None:
        n_blocks = min(math.ceil(source.size / _THREADS), 2**12)
        arguments = source, factor, np.int64(source.size), target
        self._launch("scale", (n_blocks,), (_THREADS,), *arguments)

    def drop_words(self, texts: RegionTexts, mask: DropoutMask, words: Array) -> None:
        arguments = texts.words, texts.offsets, *map(np.uint32, mask), words
        self._launch("drop_words", (len(texts),), (_THREADS,), *arguments)

    def forward(self, network: Network, batch: Batch, activations: Activations) -> None:
        shape, capacity = network.architecture, activations.pooled.shape[2]
        for index, filters in enumerate(network.filters):
            self._launch(
                "pool",
                (len(batch.rows) * shape.n_units, shape.n_slabs),
                (_LANES, _WARPS),
                *_branch(network, batch, index),
                *(filters, network.scale, shape.is_max),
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
        targets: Targets,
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
            pending = self._pending_for(index, filters.shape)
            self._launch(
                "gather_gradients",
                (len(batch.rows) * shape.n_units, shape.n_slabs),
                (_LANES, 1 if shape.is_max else _WARPS),
                *_branch(network, batch, index),
                *(filters, shape.is_max, network.top[index], shape.n_outputs),
                *(batch.dropout.boost, capacity, activations.pooled[index]),
                *(activations.kept[index], activations.winners[index], activations.sums[index]),
                *(activations.errors, *pending),
            )
            n_rows = filters.size // SLAB
            self._launch(
                "step_filters",
                (math.ceil(n_rows / _THREADS),),
                (_LANES, _WARPS),
                *(np.int64(n_rows), step.filter_rate, *pending, filters, history.filters[index]),
            )
        n_rows = history.top.size
        self._launch(
            "step_top",
            (math.ceil(n_rows / _WARPS),),
            (_LANES, _WARPS),
            *(np.int64(n_rows), len(batch.rows), shape.n_slabs, shape.n_units, shape.n_outputs),
            *(capacity, activations.kept, activations.sums, activations.errors, step.top_rate),
            *(network.top, history.top, network.intercept, history.intercept),
        )

    def _pending_for(self, index: int, shape: tuple[int, ...]) -> tuple[Array, Array]:
        """Return a branch's sums of gradients, and its flags. Each step leaves them zero."""
        if index not in self._pending:
            zeros = self._cupy.zeros
            self._pending[index] = zeros(shape, np.uint64), zeros(shape[:-1], np.uint8)
        return self._pending[index]

    def _launch(
        self, name: str, grid: tuple[int, ...], block: tuple[int, ...], *arguments: Any
    ) -> None:
        typed = (_C_TYPES[type(a)](a) if type(a) in _C_TYPES else a for a in arguments)
        self._kernel(name)(grid, block, tuple(typed))


def _branch(network: Network, batch: Batch, index: int) -> tuple[Any, ...]:
    """Return the arguments for BRANCH_PARAMETERS."""
    shape, texts = network.architecture, batch.texts
    return (
        *(batch.rows, texts.words, texts.offsets, texts.before, texts.after),
        *texts.branches[index],
        *(shape.region_sizes[index], shape.n_units, shape.is_bow, network.filters[index].shape[1]),
    )
