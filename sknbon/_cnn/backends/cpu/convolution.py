"""The convolution, fused with its pooling, and their gradients.

A convolution over one-hot words is a sum of weight rows. Each kernel takes some slabs
of one branch, which its thread owns, and reads the whole batch for one slab before the
next, so that the rows of common words stay in the cache. Nothing is stored for a
region. With side inputs, `side` has each slab's response to them at each token of the batch,
and else no rows. `Network`, `RegionTexts` and `Activations` give the arrays' layouts.
"""

from typing import Any

import numpy as np

from sknbon._cnn.backends.cpu.adagrad import step_row
from sknbon._cnn.backends.cpu.branch import (
    AHEAD,
    Branch,
    at,
    entering,
    leaving,
    regions_of_unit,
    sum_seq,
)
from sknbon._runtime.jit import helper, kernel
from sknbon._runtime.simd import (
    add,
    if_greater,
    load_row,
    multiply,
    prefetch_row,
    splat_wide,
    store_row,
    subtract,
)

_RESTART = 512  # regions after which a sliding sum starts afresh, before rounding adds up


@helper
def _add_to_row(table: np.ndarray, row: int, value: Any) -> None:
    store_row(table, row, add(load_row(table, row), value))


@kernel("pooled", "winners")
def pool(
    filters: np.ndarray,
    scale: float,
    branch: Branch,
    is_max: bool,
    side: np.ndarray,
    pooled: np.ndarray,
    winners: np.ndarray,
) -> None:
    """Write each cell's largest or mean rectified response.

    A bow region is the one before it, plus the words that enter and minus those that
    leave, so its cost does not depend on its size.
    """
    rows, words, offsets, before, after, starts, region_offsets, size, n_units, is_bow, places = (
        branch
    )
    zero, has_side = splat_wide(0.0), side.shape[1] > 0
    for slab in range(len(filters)):
        table, own_pooled, own_winners = filters[slab], pooled[slab], winners[slab]
        own_side = side[slab]
        for i, text in enumerate(rows):
            begin, end = offsets[text], offsets[text + 1]
            shift = places[i] - begin
            first, n_regions = region_offsets[text], region_offsets[text + 1] - region_offsets[text]
            response, low, high = zero, begin, begin
            for unit in range(n_units):
                value, winner = zero, splat_wide(0)
                own = regions_of_unit(unit, n_units, n_regions)
                for region in own:
                    start = begin + at(starts, first + region)
                    if is_bow:
                        if region % _RESTART == 0:
                            response = load_row(table, len(table) - 1)
                            low = high = max(start, begin)
                        while high < min(start + size, end):
                            prefetch_row(table, at(words, min(high + AHEAD, end - 1)))
                            word = entering(words, before, low, high)
                            if has_side:
                                response = add(response, load_row(own_side, shift + high))
                            response, high = add(response, load_row(table, word)), high + 1
                        while low < start:
                            word = leaving(words, after, low, high)
                            if has_side:
                                response = subtract(response, load_row(own_side, shift + low))
                            response, low = subtract(response, load_row(table, word)), low + 1
                    else:
                        response = sum_seq(table, words, start, size, begin, end)
                        middle = start + (size - 1) // 2
                        if has_side and begin <= middle < end:
                            response = add(response, load_row(own_side, shift + middle))
                    if is_max:
                        winner = if_greater(response, value, splat_wide(start - begin), winner)
                        value = if_greater(response, value, response, value)
                    else:
                        value = add(value, if_greater(response, zero, response, zero))
                factor = scale if is_max else scale / max(len(own), 1)
                store_row(own_pooled, i * n_units + unit, multiply(value, splat_wide(factor)))
                store_row(own_winners, i * n_units + unit, winner)


@kernel("filters", "history", "pending", "side_gradients")
def descend_average(
    filters: np.ndarray,
    history: np.ndarray,
    branch: Branch,
    gradients: np.ndarray,
    touched: np.ndarray,
    rate: float,
    pending: np.ndarray,
    side: np.ndarray,
    side_gradients: np.ndarray,
) -> None:
    """Take a step on the `touched` rows: those of the batch's known words, and the bias.

    The responses are computed again, to see which passed the rectifier. Gradients are
    summed by row in `pending`, which is shaped like a slab, and whose touched rows are
    zero before and after. A word of a bow region gets the running sum of the regions'
    gradients when it leaves, less what that was when it entered. The gradient of
    `side` is added to `side_gradients`.
    """
    rows, words, offsets, before, after, starts, region_offsets, size, n_units, is_bow, places = (
        branch
    )
    zero, has_side = splat_wide(0.0), side.shape[1] > 0
    for slab in range(len(filters)):
        table, own_gradients, own_history = filters[slab], gradients[slab], history[slab]
        own_side, to_side = side[slab], side_gradients[slab]
        for i, text in enumerate(rows):
            begin, end = offsets[text], offsets[text + 1]
            shift = places[i] - begin
            first, n_regions = region_offsets[text], region_offsets[text + 1] - region_offsets[text]
            response, running, low, high = zero, zero, begin, begin
            for unit in range(n_units):
                own = regions_of_unit(unit, n_units, n_regions)
                share = load_row(own_gradients, i * n_units + unit)
                share = multiply(share, splat_wide(1 / max(len(own), 1)))
                for region in own:
                    start = begin + at(starts, first + region)
                    if is_bow:
                        if region % _RESTART == 0:
                            response = load_row(table, len(table) - 1)
                            low = high = max(start, begin)
                        while high < min(start + size, end):
                            coming = at(words, min(high + AHEAD, end - 1))
                            prefetch_row(table, coming)
                            prefetch_row(pending, coming)
                            word = entering(words, before, low, high)
                            _add_to_row(pending, word, subtract(zero, running))
                            if has_side:
                                _add_to_row(to_side, shift + high, subtract(zero, running))
                                response = add(response, load_row(own_side, shift + high))
                            response, high = add(response, load_row(table, word)), high + 1
                        while low < start:
                            word = leaving(words, after, low, high)
                            _add_to_row(pending, word, running)
                            if has_side:
                                _add_to_row(to_side, shift + low, running)
                                response = subtract(response, load_row(own_side, shift + low))
                            response, low = subtract(response, load_row(table, word)), low + 1
                    else:
                        response = sum_seq(table, words, start, size, begin, end)
                    middle = start + (size - 1) // 2
                    has_middle = has_side and not is_bow and begin <= middle < end
                    if has_middle:
                        response = add(response, load_row(own_side, shift + middle))
                    gradient = if_greater(response, zero, share, zero)
                    if has_middle:
                        _add_to_row(to_side, shift + middle, gradient)
                    running = add(running, gradient)
                    if not is_bow:
                        for token in range(max(start, begin), min(start + size, end)):
                            _add_to_row(pending, at(words, token) * size + token - start, gradient)
                    if (region + 1) % _RESTART == 0 or region + 1 == n_regions:
                        for token in range(low, high):
                            _add_to_row(pending, leaving(words, after, token, high), running)
                            if has_side:
                                _add_to_row(to_side, shift + token, running)
                        _add_to_row(pending, len(table) - 1, running)
                        running = zero
        for k, row in enumerate(touched):
            prefetch_row(table, touched[min(k + AHEAD, len(touched) - 1)])
            step_row(table, own_history, row, load_row(pending, row), rate)
            store_row(pending, row, zero)
