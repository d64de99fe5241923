"""Find texts that are nearly the same, in time and memory that grow with their tokens.

A text is its pairs of adjacent words. It is compared with a few others only: those that have
the same highest hash among their *rare* pairs. Common pairs, such as a signature's, prove nothing.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sknbon._runtime.jit import kernel
from sknbon._runtime.random import random_bits

_N_HASHES = 4
_RAREST_COMMON = 60  # occurrences of a pair
_LEAST_SHARED, _LEAST_RARE_SHARED = 0.65, 0.5  # of two texts' pairs
_MARK = np.uint8(128)


def find_near_copies(ids: np.ndarray, offsets: np.ndarray, digests: np.ndarray) -> np.ndarray:
    """Return a number for each text, which it shares with its copies and near-copies."""
    _, distinct, position = np.unique(digests, return_index=True, return_inverse=True)
    counts = np.zeros(min(2 ** (4 * len(ids) + 1024).bit_length(), 2**30), np.uint8)
    pairs, keys = np.empty(len(ids), np.uint32), np.empty((_N_HASHES, len(distinct)), np.uint32)
    _hash_pairs(ids, offsets, distinct, pairs, counts, keys)
    links = []
    for first, second in zip(keys, np.roll(keys, 1, axis=0), strict=True):
        order = np.argsort(first.astype(np.uint64) << np.uint64(32) | second, kind="stable")
        is_rival = (first[order[1:]] == first[order[:-1]]) & (first[order[1:]] > 0)
        links.append(np.column_stack([order[:-1], order[1:]])[is_rival])
    rivals = np.concatenate(links)
    is_near = np.empty(len(rivals), bool)
    _compare(pairs, offsets, distinct[rivals], counts, is_near)
    return join(rivals[is_near, 0], rivals[is_near, 1], len(distinct))[position]


def join(ones: np.ndarray, others: np.ndarray, n_items: int) -> np.ndarray:
    """Return a number for each item, which it shares with all that some links lead to."""
    graph = sparse.coo_array((np.ones(len(ones), bool), (ones, others)), (n_items, n_items))
    return connected_components(graph.tocsr(), directed=False)[1]


@kernel("pairs", "counts", "keys")
def _hash_pairs(
    ids: np.ndarray,
    offsets: np.ndarray,
    texts: np.ndarray,
    pairs: np.ndarray,
    counts: np.ndarray,
    keys: np.ndarray,
) -> None:
    """Write each token's pair as a place in `counts`, and each text's keys; 0 if it has none."""
    for text in texts:
        before = -1
        for k in range(offsets[text], offsets[text + 1]):
            pairs[k], before = (
                random_bits(random_bits(before, 1), ids[k]) & (len(counts) - 1),
                ids[k],
            )
            counts[pairs[k]] += counts[pairs[k]] < _RAREST_COMMON
    for i, text in enumerate(texts):
        for j in range(_N_HASHES):
            keys[j, i] = 0
        for k in range(offsets[text], offsets[text + 1]):
            if 1 < counts[pairs[k]] < _RAREST_COMMON:
                for j in range(_N_HASHES):
                    keys[j, i] = max(keys[j, i], random_bits(pairs[k], j))


@kernel("counts", "is_near")
def _compare(
    pairs: np.ndarray,
    offsets: np.ndarray,
    rivals: np.ndarray,
    counts: np.ndarray,
    is_near: np.ndarray,
) -> None:
    """Tell which rows of `rivals` are near-copies. `counts` holds marks, and is left as it was."""
    for i in range(len(rivals)):
        n_all = n_shared = n_rare = n_rare_shared = 0
        for side in range(2):
            one, other = rivals[i, side], rivals[i, 1 - side]
            for k in range(offsets[one], offsets[one + 1]):
                counts[pairs[k]] |= _MARK
            for k in range(offsets[other], offsets[other + 1]):
                is_shared = counts[pairs[k]] >= _MARK
                is_rare = counts[pairs[k]] % _MARK < _RAREST_COMMON
                n_all, n_shared = n_all + 1, n_shared + is_shared
                n_rare, n_rare_shared = n_rare + is_rare, n_rare_shared + (is_rare & is_shared)
            for k in range(offsets[one], offsets[one + 1]):
                counts[pairs[k]] %= _MARK
        is_alike = n_shared >= _LEAST_SHARED * n_all
        is_near[i] = is_alike and n_rare_shared >= _LEAST_RARE_SHARED * n_rare
