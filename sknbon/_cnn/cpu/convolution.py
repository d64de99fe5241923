"""The convolution, fused with its pooling, and their gradients.

A convolution over one-hot words is a sum of weight rows. Each kernel takes some slabs
of one branch, which its thread owns, and reads the whole batch for one slab before the
next, so that the rows of common words stay in the cache. Nothing is stored for a
region. With side inputs, `side` has each slab's response to them at each token of the batch,
and else no rows. `Network`, `RegionTexts` and `Activations` give the arrays' layouts.
"""

from typing import Any, NamedTuple

import numpy as np

from sknbon._cnn.cpu.adagrad import step_row
from sknbon._cnn.network import SLAB
from sknbon._runtime.jit import helper, kernel
from sknbon._runtime.simd import (
    add,
    if_greater,
    load_row,
    multiply,
    prefetch,
    prefetch_row,
    splat_wide,
    store_row,
    subtract,
)

_RESTART = 512  # regions after which a sliding sum starts afresh, before rounding adds up
_AHEAD = 12  # words between a prefetch and its use


class Branch(NamedTuple):
    """A batch, as one branch reads it."""

    rows: np.ndarray
    words: np.ndarray
    offsets: np.ndarray
    before: np.ndarray
    after: np.ndarray
    starts: np.ndarray
    region_offsets: np.ndarray
    size: int
    n_units: int
    is_bow: bool
    places: np.ndarray  # where each of `rows` starts among the tokens of the batch


@helper
def _first_region(unit: int, n_units: int, n_regions: int) -> int:
    """Share out a text's regions evenly."""
    return (unit * n_regions + n_units - 1) // n_units


@helper
def _at(array: np.ndarray, position: int) -> Any:
    """Index without the test for a negative position."""
    return array[np.uint64(position)]


@helper
def _add_to_row(table: np.ndarray, row: int, value: Any) -> None:
    store_row(table, row, add(load_row(table, row), value))


@helper
def _sum_whole(table: np.ndarray, words: np.ndarray, start: int, size: int, end: int) -> Any:
    coming = _at(words, min(start + _AHEAD, end - 1)) * size
    response = load_row(table, len(table) - 1)
    for place in range(size):
        prefetch_row(table, coming + place)
        response = add(response, load_row(table, _at(words, start + place) * size + place))
    return response


@helper
def _sum_seq(
    table: np.ndarray, words: np.ndarray, start: int, size: int, begin: int, end: int
) -> Any:
    """Return the response to the seq region at token `start` of the text [begin, end)."""
    if begin <= start <= end - size:
        if size == 3:  # the usual size, as a constant, unrolls the loop
            return _sum_whole(table, words, start, 3, end)
        return _sum_whole(table, words, start, size, end)
    response = load_row(table, len(table) - 1)
    for token in range(max(start, begin), min(start + size, end)):
        response = add(response, load_row(table, _at(words, token) * size + token - start))
    return response


@helper
def _entering(words: np.ndarray, before: np.ndarray, low: int, token: int) -> int:
    """Return the word that `token` adds to the bag of [low, token), or else 0."""
    return _at(words, token) * (_at(before, token) > token - low)


@helper
def _leaving(words: np.ndarray, after: np.ndarray, token: int, high: int) -> int:
    """Return the word that the bag of [token, high) loses with `token`, or else 0."""
    return _at(words, token) * (_at(after, token) >= high - token)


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
                own = range(
                    _first_region(unit, n_units, n_regions),
                    _first_region(unit + 1, n_units, n_regions),
                )
                for region in own:
                    start = begin + _at(starts, first + region)
                    if is_bow:
                        if region % _RESTART == 0:
                            response = load_row(table, len(table) - 1)
                            low = high = max(start, begin)
                        while high < min(start + size, end):
                            prefetch_row(table, _at(words, min(high + _AHEAD, end - 1)))
                            word = _entering(words, before, low, high)
                            if has_side:
                                response = add(response, load_row(own_side, shift + high))
                            response, high = add(response, load_row(table, word)), high + 1
                        while low < start:
                            word = _leaving(words, after, low, high)
                            if has_side:
                                response = subtract(response, load_row(own_side, shift + low))
                            response, low = subtract(response, load_row(table, word)), low + 1
                    else:
                        response = _sum_seq(table, words, start, size, begin, end)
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


@helper
def _credit_winners(
    branch: Branch,
    gradients: np.ndarray,
    winners: np.ndarray,
    pending: np.ndarray,
    touched: np.ndarray,
) -> int:
    """Sum one filter's gradients by row in `pending`; list and count the rows in `touched`."""
    rows, words, offsets, before, _, _, _, size, n_units, is_bow, _ = branch
    count, first_known, bias_sum = 0, 1 if is_bow else size, np.float32(0)
    for i, text in enumerate(rows):
        begin, end = offsets[text], offsets[text + 1]
        for cell in range(i * n_units, (i + 1) * n_units):
            gradient, start = _at(gradients, cell), begin + _at(winners, cell)
            if gradient == 0:
                continue
            bias_sum += gradient
            low = max(start, begin)
            for token in range(low, min(start + size, end)):
                if is_bow:
                    row = _entering(words, before, low, token)
                else:
                    row = _at(words, token) * size + token - start
                earlier = _at(pending, row)
                pending[np.uint64(row)] = earlier + gradient
                touched[np.uint64(count)] = row
                count += (earlier == 0) & (row >= first_known)  # a branch would be mispredicted
    touched[count], pending[-1] = len(pending) - 1, bias_sum
    return count + 1


@kernel("filters", "history", "pending")
def descend_max(
    filters: np.ndarray,
    history: np.ndarray,
    branch: Branch,
    gradients: np.ndarray,
    winners: np.ndarray,
    rate: float,
    pending: np.ndarray,
) -> None:
    """Take a step on the weights under each cell's winning regions.

    `gradients` is shaped like `winners`. Few of a row's filters win, so this works on
    single weights, and moves them once all filters have added to the history. `pending`
    has a number for each row, which for a known word is zero before and after.
    """
    room = len(branch.rows) * branch.n_units * branch.size + 1
    touched, sums = np.empty((SLAB, room), np.uint32), np.empty((SLAB, room), np.float32)
    counts = np.empty(SLAB, np.int64)
    for slab in range(len(filters)):
        table, own_history = filters[slab], history[slab]
        for column in range(SLAB):
            own_gradients, own_winners = gradients[slab, :, column], winners[slab, :, column]
            counts[column] = _credit_winners(
                branch, own_gradients, own_winners, pending, touched[column]
            )
            for k in range(counts[column]):
                row = touched[column, k]
                prefetch(table, row, column)
                sums[column, k] = gradient = pending[row]
                own_history[row] += gradient * gradient * np.float32(1 / SLAB)
                pending[row] = 0
        for column in range(SLAB):
            for k in range(counts[column]):
                row = touched[column, k]
                table[row, column] -= np.float32(rate) * sums[column, k] / np.sqrt(own_history[row])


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
                own = range(
                    _first_region(unit, n_units, n_regions),
                    _first_region(unit + 1, n_units, n_regions),
                )
                share = load_row(own_gradients, i * n_units + unit)
                share = multiply(share, splat_wide(1 / max(len(own), 1)))
                for region in own:
                    start = begin + _at(starts, first + region)
                    if is_bow:
                        if region % _RESTART == 0:
                            response = load_row(table, len(table) - 1)
                            low = high = max(start, begin)
                        while high < min(start + size, end):
                            coming = _at(words, min(high + _AHEAD, end - 1))
                            prefetch_row(table, coming)
                            prefetch_row(pending, coming)
                            word = _entering(words, before, low, high)
                            _add_to_row(pending, word, subtract(zero, running))
                            if has_side:
                                _add_to_row(to_side, shift + high, subtract(zero, running))
                                response = add(response, load_row(own_side, shift + high))
                            response, high = add(response, load_row(table, word)), high + 1
                        while low < start:
                            word = _leaving(words, after, low, high)
                            _add_to_row(pending, word, running)
                            if has_side:
                                _add_to_row(to_side, shift + low, running)
                                response = subtract(response, load_row(own_side, shift + low))
                            response, low = subtract(response, load_row(table, word)), low + 1
                    else:
                        response = _sum_seq(table, words, start, size, begin, end)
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
                            _add_to_row(pending, _at(words, token) * size + token - start, gradient)
                    if (region + 1) % _RESTART == 0 or region + 1 == n_regions:
                        for token in range(low, high):
                            _add_to_row(pending, _leaving(words, after, token, high), running)
                            if has_side:
                                _add_to_row(to_side, shift + token, running)
                        _add_to_row(pending, len(table) - 1, running)
                        running = zero
        for k, row in enumerate(touched):
            prefetch_row(table, touched[min(k + _AHEAD, len(touched) - 1)])
            step_row(table, own_history, row, load_row(pending, row), rate)
            store_row(pending, row, zero)
