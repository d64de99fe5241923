"""Lay out arrays, and cut them into pieces of work."""

import itertools

import numpy as np

from sknbon._runtime.simd import LANES

_VALUES_PER_PIECE = 2**20


def split_rows(offsets: np.ndarray, size: int) -> list[tuple[int, int]]:
    """Cut the rows of a ragged array into (start, stop) runs of about `size` items.

    Row i holds the items from ``offsets[i]`` to ``offsets[i + 1]``. There is always
    a run, if only an empty one.
    """
    n_rows = len(offsets) - 1
    if offsets[-1] <= size:
        return [(0, n_rows)]
    cuts = np.searchsorted(offsets, np.arange(size, offsets[-1], size))
    return list(itertools.pairwise(sorted({0, *cuts.tolist(), n_rows})))


def offsets_of(lengths: np.ndarray | list[int]) -> np.ndarray:
    """Return the int64 offsets of consecutive rows with these lengths."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=offsets[1:], dtype=np.int64)  # cumsum's wrapper is slow
    return offsets


def pieces_of(values: np.ndarray) -> list[np.ndarray]:
    """Cut a long array into views, whose temporary copies are small."""
    return np.array_split(values, 1 + len(values) // _VALUES_PER_PIECE)


def count_values(values: np.ndarray, n_values: int) -> np.ndarray:
    """Return ``np.bincount(values)``, which would copy all of them as int64."""
    counts = np.zeros(n_values, np.int64)
    for piece in pieces_of(values):
        np.add.at(counts, piece, 1)
    return counts


def padded_width(width: int) -> int:
    """Round a number of float32 columns up to whole SIMD values."""
    return -(-width // LANES) * LANES


def padded_zeros(n_rows: int, width: int) -> np.ndarray:
    """Return a float32 table whose rows are padded to, and start on, cache lines."""
    size = n_rows * padded_width(width)
    buffer = np.zeros(size + LANES, np.float32)
    start = -buffer.ctypes.data // buffer.itemsize % LANES
    return buffer[start : start + size].reshape(n_rows, padded_width(width))


def drop_padding(table: np.ndarray, width: int) -> np.ndarray:
    """Return ``table[:, :width]``, made contiguous in the memory of `table`."""
    if width == table.shape[1]:
        return table
    packed = table.reshape(-1)[: len(table) * width].reshape(len(table), width)
    step = 1 + 2**16 // width  # NumPy copies a source that overlaps its target
    for start in range(0, len(table), step):
        packed[start : start + step] = table[start : start + step, :width]
    return packed


def number_places(chosen: np.ndarray, size: int) -> np.ndarray:
    """Return an array with 0, 1, 2 and so on at the `chosen` places, and -1 elsewhere."""
    numbers = np.full(size, -1, np.int32)
    numbers[chosen] = np.arange(len(chosen))
    return numbers


def items_of_rows(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of the items in some rows of a ragged array, and those rows' offsets."""
    lengths = offsets[rows + 1] - offsets[rows]
    own = offsets_of(lengths)
    return np.repeat(offsets[rows] - own[:-1], lengths) + np.arange(own[-1]), own


def cut_segments(offsets: np.ndarray, size: int) -> np.ndarray:
    """Cut texts into short segments: (start, stop, start of the text, stop of the text)."""
    starts = np.union1d(offsets, np.arange(0, offsets[-1], size))
    text = np.searchsorted(offsets, starts[:-1], side="right") - 1
    return np.column_stack([starts[:-1], starts[1:], offsets[text], offsets[text + 1]])


def cut_into_runs(n_rows: int, n_runs: int) -> list[slice]:
    """Return `n_runs` runs of about equal length, or one for each row if that is fewer."""
    bounds = np.linspace(0, n_rows, min(n_runs, n_rows) + 1, dtype=int).tolist()
    return [slice(start, stop) for start, stop in itertools.pairwise(bounds)]
