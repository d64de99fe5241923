"""From counts to the values of features, and from those to scores. Rows are CSR."""

import numpy as np

from sknbon._runtime.jit import kernel

_DAMPED = (1 + np.log(np.arange(1, 65))).astype(np.float32)


@kernel("values")
def weigh_rows(
    counts: np.ndarray,
    indices: np.ndarray,
    offsets: np.ndarray,
    idf: np.ndarray,
    first_subword: int,
    length: float,
    n_tokens: np.ndarray,
    shortest: int,
    longest: int,
    unseen_idf: float,
    values: np.ndarray,
) -> None:
    """Write sublinear TF-IDF. A row's n-grams get this `length`, and so do its subwords.

    Each n-gram of `shortest` to `longest` words that is not counted takes a share of the length,
    with `unseen_idf`.
    """
    for text in range(len(offsets) - 1):
        start = offsets[text]
        for end in (first_subword, len(idf)):
            stop, square, n_counted = start, np.float32(0), np.int64(0)
            while stop < offsets[text + 1] and indices[np.uint64(stop)] < end:
                k = np.uint64(stop)
                count = counts[k]
                damped = _DAMPED[count - 1] if count <= 64 else np.float32(1 + np.log(count))
                values[k] = value = damped * idf[np.uint32(indices[k])]
                square += value * value
                stop, n_counted = stop + 1, n_counted + np.int64(count)
            if end == first_subword and unseen_idf:
                n_lengths = max(min(longest, n_tokens[text]) - shortest + 1, 0)
                n_ngrams = n_lengths * (2 * (n_tokens[text] - shortest) + 3 - n_lengths) // 2
                square += np.float32((n_ngrams - n_counted) * unseen_idf**2)
            scale = np.float32(length) / np.sqrt(square)
            for j in range(np.uint64(start), np.uint64(stop)):
                values[j] *= scale
            start = stop


@kernel("scores")
def add_scores(
    values: np.ndarray,
    indices: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    outputs: np.ndarray,
    weight_offsets: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Add to `scores` the product of the rows with a CSR table of (n_features, n_outputs)."""
    n_outputs = np.uint64(scores.shape[1])
    for text in range(len(scores)):
        own = scores[text]
        for k in range(np.uint64(offsets[text]), np.uint64(offsets[text + 1])):
            feature, value = np.uint64(indices[k]), values[k]
            start = np.uint64(weight_offsets[feature])
            stop = np.uint64(weight_offsets[feature + np.uint64(1)])
            if stop - start == n_outputs > 8:  # a full row, which is vectorized
                for output in range(n_outputs):
                    own[output] += value * weights[start + output]
            else:
                for j in range(start, stop):
                    own[np.uint32(outputs[j])] += value * weights[j]
