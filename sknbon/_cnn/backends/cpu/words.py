"""Loops over the word ids of texts."""

import numpy as np

from sknbon._runtime.jit import kernel
from sknbon._runtime.random import random_bits


@kernel("kept")
def drop_words(
    words: np.ndarray, offsets: np.ndarray, key: int, threshold: int, kept: np.ndarray
) -> None:
    """Copy `words` into `kept`, with 0 for those that a text drops."""
    for text in range(len(offsets) - 1):
        text_key = random_bits(key, text)
        own, own_kept = words[offsets[text] : offsets[text + 1]], kept[offsets[text] :]
        for i in range(len(own)):
            own_kept[i] = own[i] if random_bits(text_key, own[i]) >= np.uint32(threshold) else 0


@kernel("is_present")
def mark_words(
    words: np.ndarray, offsets: np.ndarray, rows: np.ndarray, is_present: np.ndarray
) -> None:
    """Set `is_present` for each word of the texts `rows`."""
    for text in rows:
        for token in range(offsets[text], offsets[text + 1]):
            is_present[words[token]] = True
