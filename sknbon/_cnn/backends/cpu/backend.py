"""Share out a batch among threads, by slabs of filters."""

import math
import threading
from typing import Any

import numpy as np

from sknbon._cnn.backends.cpu.branch import Branch
from sknbon._cnn.backends.cpu.convolution import descend_average, pool
from sknbon._cnn.backends.cpu.narrow import pool_integers, refresh, respond_to_winners, search
from sknbon._cnn.backends.cpu.products import add_products
from sknbon._cnn.backends.cpu.side import (
    SideBatch,
    credit_winners,
    descend_components,
    descend_subwords,
    respond_to_subwords,
)
from sknbon._cnn.backends.cpu.top import compare, descend_top, project, score
from sknbon._cnn.backends.cpu.winners import descend_max, thin_out
from sknbon._cnn.backends.cpu.words import drop_words, mark_words
from sknbon._cnn.backends.interface import (
    Activations,
    Backend,
    Batch,
    DropoutMask,
    OutputTargets,
    Step,
)
from sknbon._cnn.network.layout import SLAB, Architecture, Network, aligned_zeros
from sknbon._runtime.arrays import items_of_rows, offsets_of
from sknbon._runtime.threads import Workers

# In words times slabs. The least is worth a thread; up to the most, fewer calls are quicker.
_LEAST_WORK, _MOST_WORK = 2**15, 2**17
_WORDS_PER_SIDE = 4  # a token with side inputs is about as much work as so many without
# Finding winners on a narrow copy pays from so many words in a pooling unit.
_WORDS_FOR_SEARCH = 64
_NO_NARROW = np.zeros((0, 1, SLAB), np.int8), np.zeros((0, SLAB), np.float32)

_Task = tuple[int, Branch, slice]  # a branch's number, its batch, and some of its slabs


class CpuBackend(Backend):
    """No slab reads another's weights, so the result does not depend on who takes which."""

    def __init__(self, n_jobs: int | None) -> None:
        self._workers = Workers(n_jobs)
        self._scratch: dict[tuple[int, int | str], np.ndarray] = {}
        self._side: SideBatch | None = None  # of the batch that `forward` read last
        self._tasks: list[_Task] = []  # likewise
        self._narrow: list[tuple[np.ndarray, np.ndarray]] = []  # each branch's copy, and factors

    def __exit__(self, *error: Any) -> None:
        self._workers.__exit__(*error)

    def host_bytes(self, architecture: Architecture, batch_size: int, keeps_best: bool) -> int:
        if (
            architecture.is_max
        ):  # a row, a place and two sums for each weight under a winning region
            scratch = 20 * SLAB * batch_size * architecture.n_units * max(architecture.region_sizes)
        else:  # a slab of each branch
            scratch = architecture.n_bytes // architecture.n_slabs
        n_threads = min(self._workers.n_threads, architecture.n_branches * architecture.n_slabs)
        activations = Activations.n_bytes(architecture, batch_size)
        narrow = architecture.n_bytes // 4 if architecture.can_be_narrow else 0
        return n_threads * scratch + activations + narrow + keeps_best * architecture.n_bytes

    def start_training(self, architecture: Architecture, mean_length: float) -> None:
        if architecture.can_be_narrow and mean_length >= _WORDS_FOR_SEARCH * architecture.n_units:
            self._narrow = [
                (aligned_zeros(shape, np.int8), np.zeros((shape[0], SLAB), np.float32))
                for shape in architecture.filter_shapes
            ]

    def put(self, array: np.ndarray) -> np.ndarray:
        return array

    def get(self, array: np.ndarray) -> np.ndarray:
        return array

    def empty(self, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
        is_slabs = shape[-1] == SLAB and np.dtype(dtype).itemsize == 4
        return aligned_zeros(shape).view(dtype) if is_slabs else np.empty(shape, dtype)

    def scale(self, source: np.ndarray, factor: float, target: np.ndarray) -> None:
        np.multiply(source, np.float32(factor), out=target)
        if source is target:  # the weights under training
            for _, factors in self._narrow:
                factors[:] = 0

    def drop_words(
        self, words: np.ndarray, offsets: np.ndarray, mask: DropoutMask, kept: np.ndarray
    ) -> None:
        drop_words(words, offsets, *mask, kept)

    def forward(self, network: Network, batch: Batch, activations: Activations) -> None:
        architecture, inputs = network.architecture, batch.texts.side
        self._side = None
        if inputs:
            tokens, _ = items_of_rows(batch.texts.offsets, batch.rows)
            self._side = SideBatch.of(inputs, tokens, architecture.n_subwords)

        def run(task: _Task) -> None:
            index, branch, slabs = task
            own = index, slabs
            pooled, side = activations.pooled[own], self._respond(network, batch, index, slabs)
            filters, winners = network.filters[index][slabs], activations.winners[own]
            if filters.dtype == np.int16:
                pool_integers(filters, network.scale, branch, pooled)
            elif self._narrow and batch.is_training:
                narrow, factors = self._narrow_of(index, slabs)
                refresh(filters, narrow, factors)
                search(narrow, branch, winners)
                respond_to_winners(filters, network.scale, branch, winners, pooled)
            else:
                pool(filters, network.scale, branch, architecture.is_max, side, pooled, winners)
            project(
                network.top[own],
                pooled,
                batch.rows,
                index * architecture.n_slabs + slabs.start,
                *batch.dropout,
                batch.dropout.boost,
                activations.kept[own],
                activations.shares[own],
            )

        self._tasks = _share_out(architecture, batch, self._workers.n_threads)
        self._workers.map(run, self._tasks)
        scores = activations.scores[: len(batch.rows)]
        score(activations.shares, network.intercept, architecture.n_units, activations.sums, scores)

    def backward(
        self,
        network: Network,
        history: Network,
        batch: Batch,
        activations: Activations,
        targets: OutputTargets,
        step: Step,
        losses: np.ndarray,
    ) -> None:
        architecture = network.architecture
        errors = activations.errors[: len(batch.rows)]
        compare(activations.scores, batch.rows, *targets, errors, losses)
        touched = [] if architecture.is_max else _touched_rows(architecture, batch)

        def run(task: _Task) -> None:
            index, branch, slabs = task
            own = index, slabs
            pooled = activations.pooled[own]
            gradients = np.empty_like(pooled)
            descend_top(
                network.top[own],
                history.top[own],
                pooled,
                activations.kept[own],
                activations.sums[index],
                errors,
                batch.dropout.boost,
                step.top_rate,
                gradients,
            )
            filters = network.filters[index][slabs]
            shared = filters, history.filters[index][slabs], branch, gradients
            pending = self._pending(index, filters.shape[1], architecture.is_max)
            to_side = self._room("gradients", len(filters))
            to_side[:] = 0
            if architecture.is_max:
                narrow = self._narrow_of(index, slabs)
                if self._narrow:
                    n_cells = len(batch.rows) * architecture.n_units
                    thin_out(gradients, n_cells, batch.dropout.key + int(batch.rows[0]))
                descend_max(*shared, activations.winners[own], step.filter_rate, pending, *narrow)
                if architecture.has_side:
                    credit_winners(branch, gradients, activations.winners[own], to_side)
            else:
                side = self._respond(network, batch, index, slabs)
                descend_average(*shared, touched[index], step.filter_rate, pending, side, to_side)
            if self._side and batch.texts.side:
                weights = network.side[index][slabs], history.side[index][slabs]
                if architecture.n_subwords:
                    descend_subwords(
                        *weights, self._side, to_side, step.filter_rate, self._room("words", 1)[0]
                    )
                if architecture.n_components:
                    vectors = batch.texts.side.regions, self._side.tokens, architecture.region_unit
                    descend_components(weights[0], weights[1], *vectors, to_side, step.filter_rate)

        # Last slab first: the forward pass has just left it in the cache.
        self._workers.map(run, reversed(self._tasks))
        gradient = errors.sum(axis=0)
        history.intercept += gradient**2
        network.intercept -= step.top_rate * gradient / np.sqrt(history.intercept)

    def _narrow_of(self, index: int, slabs: slice) -> tuple[np.ndarray, np.ndarray]:
        narrow, factors = self._narrow[index] if self._narrow else _NO_NARROW
        return narrow[slabs], factors[slabs]

    def _respond(self, network: Network, batch: Batch, index: int, slabs: slice) -> np.ndarray:
        """Return some slabs' responses to the side inputs at each token of the batch."""
        architecture = network.architecture
        responses = self._room("responses", len(range(architecture.n_slabs)[slabs]))
        if self._side and batch.texts.side:
            weights = network.side[index][slabs]
            respond_to_subwords(weights, self._side, self._room("words", 1)[0], responses)
            if architecture.n_components:
                vectors = batch.texts.side.regions, self._side.tokens, architecture.region_unit
                add_products(*vectors, weights[:, architecture.n_subwords :], responses)
        return responses

    def _room(self, name: str, n_slabs: int) -> np.ndarray:
        """Return this thread's room for a row at each token of the batch, if it has side inputs."""
        n_tokens, key = len(self._side.tokens) if self._side else 0, (threading.get_ident(), name)
        if key not in self._scratch or len(self._scratch[key]) < n_slabs * n_tokens:
            self._scratch[key] = aligned_zeros((n_slabs * n_tokens * 5 // 4, SLAB))
        return self._scratch[key][: n_slabs * n_tokens].reshape(n_slabs, n_tokens, SLAB)

    def _pending(self, index: int, n_rows: int, is_max: bool) -> np.ndarray:
        """Return this thread's zeros for summing the gradients of a branch."""
        key = threading.get_ident(), index
        if key not in self._scratch:
            zeros = np.zeros(n_rows, np.float32) if is_max else aligned_zeros((n_rows, SLAB))
            self._scratch[key] = zeros
        return self._scratch[key]


def _share_out(architecture: Architecture, batch: Batch, n_threads: int) -> list[_Task]:
    """Cut every branch into runs of slabs."""
    texts, rows = batch.texts, batch.rows
    places = offsets_of(texts.offsets[rows + 1] - texts.offsets[rows])
    n_words = int(places[-1]) * (_WORDS_PER_SIDE if architecture.has_side else 1)
    work = n_words + len(rows) * architecture.n_units * (architecture.n_outputs + SLAB) // 4
    n_rounds = math.ceil(architecture.n_slabs * work / n_threads / _MOST_WORK)
    length = math.ceil(max(architecture.n_slabs / n_threads / n_rounds, _LEAST_WORK / work))
    arrays = rows, texts.words, texts.offsets, texts.before, texts.after
    tasks = []
    for index, size in enumerate(architecture.region_sizes):
        shape = size, architecture.n_units, architecture.is_bow, places
        starts, region_offsets = texts.branches[index]
        branch = Branch(*arrays, starts, region_offsets, *shape)
        for first in range(0, architecture.n_slabs, length):
            tasks.append((index, branch, slice(first, first + length)))
    return tasks


def _touched_rows(architecture: Architecture, batch: Batch) -> list[np.ndarray]:
    """Return, for each branch, the rows of the batch's known words and of the bias."""
    is_present = np.zeros(architecture.n_words + 1, bool)
    mark_words(batch.texts.words, batch.texts.offsets, batch.rows, is_present)
    is_present[0] = False
    return [
        np.flatnonzero(np.append(is_present.repeat(n), True)) for n in architecture.rows_per_word
    ]
