"""The step under max pooling, which moves only the weights under the winning regions."""

import numpy as np

from sknbon._cnn.backends.cpu.branch import Branch, at, entering
from sknbon._cnn.backends.cpu.narrow import write_narrow
from sknbon._cnn.network.layout import SLAB
from sknbon._runtime.jit import helper, kernel
from sknbon._runtime.random import random_bits
from sknbon._runtime.simd import fma, load_row, prefetch, splat_wide, total

_FLOOR = np.float32(0.5)  # of a slab's root mean square gradient
_AHEAD = 32  # weights between a prefetch and its use


@kernel("gradients")
def thin_out(gradients: np.ndarray, n_cells: int, key: int) -> None:
    """Round each of some slabs' small gradients at random, to 0 or to a floor, without bias.

    Most are small: those of texts that are already learnt, and of dropped filters. Each that
    becomes 0 spares the step its cache misses. A short batch fills only the first `n_cells`.
    """
    for slab in range(len(gradients)):
        own, squares = gradients[slab], splat_wide(0.0)
        for cell in range(n_cells):
            squares = fma(load_row(own, cell), load_row(own, cell), squares)
        floor = _FLOOR * np.sqrt(total(squares) / np.float32(n_cells * SLAB))
        for cell in range(n_cells):
            cell_key = random_bits(key, cell)
            for column in range(SLAB):
                chance = np.float32(np.int32(random_bits(cell_key, column) >> np.uint32(8)))
                size = abs(own[cell, column])
                size = (
                    max(size, floor) if size * np.float32(2**24) > chance * floor else np.float32(0)
                )
                own[cell, column] = np.copysign(size, own[cell, column])


@helper
def _credit_winners(
    branch: Branch,
    gradients: np.ndarray,
    winners: np.ndarray,
    pending: np.ndarray,
    busy: np.ndarray,
    touched: np.ndarray,
) -> int:
    """Sum one filter's gradients by row in `pending`; list and count the rows in `touched`."""
    rows, words, offsets, before, _, _, _, size, n_units, is_bow, _ = branch
    count, first_known, bias_sum = 0, 1 if is_bow else size, np.float32(0)
    n_busy = np.uint64(0)
    for cell in range(len(rows) * n_units):  # here and below, a branch would be mispredicted
        busy[n_busy] = cell
        n_busy += np.uint64(gradients[cell] != 0)
    for cell in busy[:n_busy]:
        text = rows[cell // np.uint32(n_units)]
        begin, end = offsets[text], offsets[text + 1]
        gradient, start = gradients[cell], begin + winners[cell]
        bias_sum += gradient
        low = max(start, begin)
        for token in range(low, min(start + size, end)):
            if is_bow:
                row = entering(words, before, low, token)
            else:
                row = at(words, token) * size + token - start
            earlier = at(pending, row)
            pending[np.uint64(row)] = earlier + gradient
            touched[np.uint64(count)] = row
            count += (earlier == 0) & (row >= first_known)
    touched[count], pending[-1] = len(pending) - 1, bias_sum
    return count + 1


@kernel("filters", "history", "pending", "narrow", "factors")
def descend_max(
    filters: np.ndarray,
    history: np.ndarray,
    branch: Branch,
    gradients: np.ndarray,
    winners: np.ndarray,
    rate: float,
    pending: np.ndarray,
    narrow: np.ndarray,
    factors: np.ndarray,
) -> None:
    """Take a step on the weights under each cell's winning regions.

    `gradients` is shaped like `winners`. Few of a row's filters win, so this works on
    single weights, and moves them once all filters have added to the history. `pending`
    has a number for each row, which for a known word is zero before and after. `narrow` and
    `factors` are the slabs' narrow copy, which follows the step; or they have no slabs.
    """
    room = (len(branch.rows) * branch.n_units * branch.size + 1) * SLAB + _AHEAD
    touched, places = np.empty(room, np.uint32), np.zeros(room, np.uint64)
    busy = np.empty(gradients.shape[1] + 1, np.uint32)
    sums, squares = np.empty(room, np.float32), np.empty(room, np.float32)
    for slab in range(len(filters)):
        own_history, n = history[slab], 0
        for column in range(SLAB):
            own_gradients, own_winners = gradients[slab, :, column], winners[slab, :, column]
            first, n = (
                n,
                n + _credit_winners(branch, own_gradients, own_winners, pending, busy, touched[n:]),
            )
            for k in range(np.uint64(first), np.uint64(n)):
                prefetch(history, slab, touched[k])
                sums[k], pending[touched[k]] = pending[touched[k]], 0
                places[k] = np.uint64(touched[k]) * np.uint64(SLAB) + np.uint64(column)
        for k in range(n):
            own_history[touched[k]] += sums[k] * sums[k] * np.float32(1 / SLAB)
        for k in range(n):
            squares[k] = own_history[touched[k]]
        for k in range(n):  # a loop of its own, which is vectorized
            sums[k] = np.float32(rate) * sums[k] / np.sqrt(squares[k])
        line = filters[slab].reshape(1, -1)
        for k in range(n):
            prefetch(line, 0, places[np.uint64(k + _AHEAD)])
            line[0, places[k]] = sums[k] = line[0, places[k]] - sums[k]
        if len(narrow):
            write_narrow(sums[:n], places, narrow[slab], factors[slab])
