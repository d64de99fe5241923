"""The batches of tuning: texts of like length, in pairs of one class."""

from collections.abc import Iterator

import numpy as np

_NOISE = 0.15  # on the logarithm of a text's length, so that each epoch has other batches


def draw_batches(
    lengths: np.ndarray, strata: np.ndarray, size: int, generator: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yield the rows of one batch after another, without end. An epoch has every row.

    Rows of one stratum are paired, so that even among hundreds of classes each text meets one of
    its own. Like lengths save padding.
    """
    n_rows = len(lengths)
    while True:
        keys = np.log1p(lengths) + generator.normal(0, _NOISE, n_rows)
        rows = np.lexsort((keys, strata))
        places = np.arange(n_rows) - np.searchsorted(strata[rows], strata[rows])
        pairs = np.cumsum(places % 2 == 0) - 1
        keys_of_pairs = np.bincount(pairs, keys[rows]) / np.bincount(pairs)
        rows = rows[np.argsort(keys_of_pairs[pairs], kind="stable")]
        # The last batch reaches back, to be as large: PyTorch keeps memory for each shape it meets.
        starts = np.arange(0, n_rows, size).clip(max=max(0, n_rows - size))
        for start in generator.permutation(starts):
            yield rows[start : start + size]
