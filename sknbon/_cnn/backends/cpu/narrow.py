"""Max pooling of seq regions on narrow integers, of which far fewer bytes have to be moved.

Training keeps an int8 *narrow copy* of each slab, only to find each filter's winning region.
The winner's response then comes from the float32 weights. A column of the copy is that of
the weights times the filter's number in `factors`, rounded; its bias is 0, as that moves no
winner. A factor of 0 marks a copy that has to be made afresh.

A trained network has int16 weights, and is pooled exactly. Integer sums are the same at any
vector width.
"""

from typing import Any

import numpy as np

from sknbon._cnn.backends.cpu.branch import Branch, at, regions_of_unit, sum_seq
from sknbon._cnn.network.layout import SLAB
from sknbon._runtime.jit import helper, kernel
from sknbon._runtime.simd import (
    add,
    if_greater,
    load_row,
    maximum,
    multiply,
    prefetch,
    prefetch_row,
    round_like,
    splat_like,
    splat_wide,
    store_row,
    widen,
)

# A filter's largest weight in a fresh copy, and that at which the copy is stale. Sums stop at
# 127, which three weights seldom reach together.
_FRESH, _STALE = np.float32(52), np.float32(80)
_NO_REGION = -(2**30)
_TOKENS_AHEAD, _WEIGHTS_AHEAD = 48, 32  # between a prefetch and its use
_CHUNK = 127  # regions, whose number an int8 can count


@helper
def write_narrow(
    weights: np.ndarray, places: np.ndarray, narrow: np.ndarray, factors: np.ndarray
) -> None:
    """Put new `weights`, which it overwrites, at their flat `places` in a slab's narrow copy."""
    line, n, is_stale = narrow.reshape(1, -1), len(weights), False
    bias = np.uint64(narrow.size - SLAB)
    for k in range(n):
        weights[k] *= factors[places[k] % np.uint64(SLAB)] * np.float32(places[k] < bias)
    for k in range(n):
        is_stale |= weights[k] > _STALE
        weights[k] = np.rint(min(max(weights[k], np.float32(-127)), np.float32(127)))
    for k in range(n):
        prefetch(line, 0, places[np.uint64(min(k + _WEIGHTS_AHEAD, n))])
        line[0, places[k]] = np.int32(weights[k])
    if is_stale:
        factors[0] = 0


@kernel("narrow", "factors")
def refresh(filters: np.ndarray, narrow: np.ndarray, factors: np.ndarray) -> None:
    """Make the copy of each slab that has a stale filter."""
    for slab in range(len(filters)):
        table, own, own_factors = filters[slab], narrow[slab], factors[slab]
        if own_factors.all():
            continue
        largest = splat_wide(1e-20)
        for row in range(len(table) - 1):
            largest = maximum(load_row(table, row), largest)
        store_row(factors, slab, largest)
        for column in range(SLAB):
            own_factors[column] = _FRESH / own_factors[column]
        for row in range(len(table) - 1):
            scaled = multiply(load_row(table, row), load_row(factors, slab))
            store_row(own, row, round_like(maximum(scaled, splat_wide(-127.0)), own))


@helper
def _slide(
    table: np.ndarray, words: np.ndarray, token: int, end: int, gap: int, one: Any, two: Any
) -> Any:
    """Take in the next token of a text, for regions of three words at a stride of 1.

    `one` and `two` are the sums of the regions that have so many of their words. Return them
    anew, and the sum of the region that ends here. A word's rows are thus read once, together.
    `gap` leads from the text's `end` to the start of the next text of the batch.
    """
    row = at(words, token) * 3 if token < end else 0
    ahead = token + _TOKENS_AHEAD
    coming = at(words, min(ahead if ahead < end else ahead + gap, len(words) - 1)) * 3
    for place in range(3):
        prefetch_row(table, coming + place)
    whole = add(two, load_row(table, row + 2))
    return load_row(table, row), add(one, load_row(table, row + 1)), whole


@helper
def _can_slide(branch: Branch, n_regions: int, length: int) -> bool:
    return branch.size == 3 and branch.n_units == 1 and n_regions == length + 2 and length > 0


@kernel("winners")
def search(narrow: np.ndarray, branch: Branch, winners: np.ndarray) -> None:
    """Write each cell's winners by the narrow copy, or _NO_REGION if it has no region."""
    rows, words, offsets, _, _, starts, region_offsets, size, n_units, _, _ = branch
    lowest, zero, step = splat_like(-128, narrow), splat_like(0, narrow), splat_like(1, narrow)
    for slab in range(len(narrow)):
        table, own_winners = narrow[slab], winners[slab]
        for i, text in enumerate(rows):
            begin, end = offsets[text], offsets[text + 1]
            first, n_regions = region_offsets[text], region_offsets[text + 1] - region_offsets[text]
            gap = offsets[rows[min(i + 1, len(rows) - 1)]] - end
            slides, one, two = _can_slide(branch, n_regions, end - begin), zero, zero
            for unit in range(n_units):
                regions, cell = regions_of_unit(unit, n_units, n_regions), i * n_units + unit
                best, winner = lowest, splat_wide(regions.start)
                for chunk in range(regions.start, regions.stop, _CHUNK):
                    before, place, count = best, zero, zero
                    own = range(chunk, min(chunk + _CHUNK, regions.stop))
                    if slides:
                        for region in own:
                            one, two, response = _slide(
                                table, words, begin + region, end, gap, one, two
                            )
                            place = if_greater(response, best, count, place)
                            best, count = maximum(response, best), add(count, step)
                    else:
                        for region in own:
                            start = begin + at(starts, first + region)
                            response = sum_seq(table, words, start, size, begin, end)
                            place = if_greater(response, best, count, place)
                            best, count = maximum(response, best), add(count, step)
                    found = add(widen(place, winner), splat_wide(chunk))
                    winner = if_greater(best, before, found, winner)
                store_row(own_winners, cell, winner)
                for column in range(SLAB):
                    region = first + own_winners[np.uint64(cell), column]
                    start = at(starts, region) if len(regions) else _NO_REGION
                    own_winners[np.uint64(cell), column] = start


@kernel("pooled")
def respond_to_winners(
    filters: np.ndarray, scale: float, branch: Branch, winners: np.ndarray, pooled: np.ndarray
) -> None:
    """Write the rectified responses to the winning regions, from the float32 weights.

    Their places are listed first, so that the reads, which mostly miss the cache, overlap.
    """
    rows, words, offsets, _, _, _, _, size, n_units, _, _ = branch
    n_cells = len(rows) * n_units
    places = np.zeros(n_cells * size * SLAB + _WEIGHTS_AHEAD, np.uint64)
    values = np.empty((n_cells * size, SLAB), np.float32)
    for slab in range(len(filters)):
        table, own_winners, k = filters[slab], winners[slab], np.uint64(0)
        for cell in range(n_cells):
            text = rows[cell // n_units]
            begin, length = offsets[text], np.uint64(offsets[text + 1] - offsets[text])
            for j in range(size):
                for column in range(SLAB):
                    token = own_winners[cell, column] + j
                    row = at(words, begin + token) * size + j if np.uint64(token) < length else 0
                    places[k] = row * SLAB + column
                    k += np.uint64(1)
        line, flat = table.reshape(1, -1), values.reshape(-1)
        for n in range(len(flat)):
            prefetch(line, 0, places[np.uint64(n + _WEIGHTS_AHEAD)])
            flat[n] = line[0, places[n]]
        for cell in range(n_cells):
            response = load_row(table, len(table) - 1)
            for j in range(size):
                response = add(response, load_row(values, cell * size + j))
            factor = splat_wide(0.0 if own_winners[cell, 0] == _NO_REGION else scale)
            store_row(pooled[slab], cell, multiply(maximum(response, splat_wide(0.0)), factor))


@kernel("pooled")
def pool_integers(filters: np.ndarray, scale: float, branch: Branch, pooled: np.ndarray) -> None:
    """Write each cell's largest rectified response, for int16 weights whose sums fit."""
    rows, words, offsets, _, _, starts, region_offsets, size, n_units, _, _ = branch
    factor, zero = splat_wide(scale), splat_like(0, filters)
    for slab in range(len(filters)):
        table, own_pooled = filters[slab], pooled[slab]
        for i, text in enumerate(rows):
            begin, end = offsets[text], offsets[text + 1]
            first, n_regions = region_offsets[text], region_offsets[text + 1] - region_offsets[text]
            gap = offsets[rows[min(i + 1, len(rows) - 1)]] - end
            for unit in range(n_units):
                if _can_slide(branch, n_regions, end - begin):
                    best, one, two = splat_like(-(2**15), filters), zero, zero
                    for token in range(begin, end + 2):
                        one, two, response = _slide(table, words, token, end, gap, one, two)
                        best = maximum(response, best)
                    best = maximum(add(best, load_row(table, len(table) - 1)), zero)
                else:
                    best = zero
                    for region in regions_of_unit(unit, n_units, n_regions):
                        start = begin + at(starts, first + region)
                        best = maximum(sum_seq(table, words, start, size, begin, end), best)
                store_row(own_pooled, i * n_units + unit, multiply(widen(best, factor), factor))
