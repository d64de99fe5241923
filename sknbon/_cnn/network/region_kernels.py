"""Loops that lay regions over texts. Word 0 is unknown."""

import numpy as np

from sknbon._runtime.jit import kernel

FAR = 2**31 - 1


@kernel("before", "after")
def measure_gaps(
    words: np.ndarray, offsets: np.ndarray, n_words: int, before: np.ndarray, after: np.ndarray
) -> None:
    """Write how far each token is from the same word's last and next place in its text.

    `before` and `after` have the shape of `words`, and come filled with FAR.
    """
    last_seen = np.full(n_words + 1, -1)
    for text in range(len(offsets) - 1):
        for token in range(offsets[text], offsets[text + 1]):
            earlier = last_seen[words[token]]
            if earlier >= offsets[text]:
                before[token] = after[earlier] = token - earlier
            last_seen[words[token]] = token


@kernel("starts", "region_offsets")
def place_regions(
    words: np.ndarray,
    offsets: np.ndarray,
    size: int,
    stride: int,
    is_variable: bool,
    starts: np.ndarray,
    region_offsets: np.ndarray,
) -> None:
    """Write where each region starts in its text, which is padded by ``size - 1``.

    A variable stride goes on until a known word has left the region or entered it.
    `starts` has room for the regions of a fixed stride, which are never fewer.
    """
    n_regions = 0
    for text in range(len(offsets) - 1):
        first, length = offsets[text], offsets[text + 1] - offsets[text]
        start = 1 - size
        while start < length:
            starts[n_regions] = start
            n_regions += 1
            shift = 1
            while is_variable and start + shift < length:
                leaving, entering = start + shift - 1, start + shift - 1 + size
                if leaving >= 0 and words[first + leaving]:
                    break
                if entering < length and words[first + entering]:
                    break
                shift += 1
            start += max(shift, stride)
        region_offsets[text + 1] = n_regions
