"""The networks as the paper defines them: dense one-hot vectors, in float64."""

import numpy as np
from scipy.special import logsumexp

from sknbon._cnn.network.layout import SLAB


def random_bits(key, position):
    z = (np.asarray(key, np.uint64) + np.asarray(position, np.uint64) * 0x9E3779B9) % 2**32
    z = (z ^ z >> 16) * 0x85EBCA6B % 2**32
    z = (z ^ z >> 13) * 0xC2B2AE35 % 2**32
    return z ^ z >> 16


def region_starts(text, size, stride, is_variable):
    """Return the regions' places in the text with its padding."""
    padded = [0] * (size - 1) + list(text) + [0] * (size - 1)

    def known(start):
        return [i for i in range(start, min(start + size, len(padded))) if padded[i]]

    starts, start = [], 0
    while start + size <= len(padded):
        starts.append(start)
        later = start + 1
        while is_variable and later < len(padded) and known(later) == known(start):
            later += 1
        start = max(later, start + stride)
    return starts


def region_vectors(text, architecture, branch, known):
    """Return a row for each region: its one-hot words, joined or merged, and a 1 for the bias."""
    size, stride = architecture.region_sizes[branch], architecture.strides[branch]
    one_hot = np.eye(architecture.n_words + 1)[np.pad(text, size - 1)]
    one_hot[:, 0] = 0
    vectors = []
    for start in region_starts(known, size, stride, architecture.variable_stride):
        region = one_hot[start : start + size]
        vectors.append([*(region.max(axis=0) if architecture.is_bow else region.T.ravel()), 1])
    return np.reshape(vectors, (-1, architecture.filter_shapes[branch][1]))


def side_vectors(text, side, architecture, branch):
    """Return a row for each region: the `side` inputs of its middle token, or of all in a bow."""
    size, stride = architecture.region_sizes[branch], architecture.strides[branch]
    padded = np.pad(side, [(size - 1, size - 1), (0, 0)])
    starts = region_starts(text, size, stride, architecture.variable_stride)
    rows = [
        padded[start : start + size].sum(axis=0)
        if architecture.is_bow
        else padded[start + (size - 1) // 2]
        for start in starts
    ]
    return np.reshape(rows, (len(starts), side.shape[1]))


class Reference:
    """The scores and losses of some rows of `texts`, as functions of a network."""

    def __init__(self, architecture, texts, rows, dropout, sides=None):
        self.rows = rows

        def vectors(row, branch):
            if not sides:
                return region_vectors(texts[row], architecture, branch, texts[row])
            spellings, side = sides[row]
            words = region_vectors(texts[row], architecture, branch, spellings)
            return np.hstack([words, side_vectors(spellings, side, architecture, branch)])

        self.regions = [
            [vectors(row, branch) for row in rows] for branch in range(architecture.n_branches)
        ]
        shape = architecture.n_branches, architecture.n_slabs, architecture.n_units, SLAB
        features = np.arange(np.prod(shape)).reshape(shape)
        bits = np.array([random_bits(random_bits(dropout.key, row), features) for row in rows])
        self.masks = (bits >= dropout.threshold) / (1 - dropout.threshold / 2**32)

    def scores(self, network):
        architecture = network.architecture
        n_units, pool = architecture.n_units, np.max if architecture.is_max else np.mean
        pooled = np.zeros(self.masks.shape)
        for branch, filters in enumerate(network.filters):
            filters = np.concatenate([filters, *network.side[branch : branch + 1]], axis=1)
            for i, regions in enumerate(self.regions[branch]):
                responses = np.maximum(regions @ filters * network.scale, 0)
                units = np.arange(len(regions)) * n_units // max(len(regions), 1)
                for unit in set(units):
                    pooled[i, branch, :, unit] = pool(responses[:, units == unit], axis=1)
        features = pooled / np.sqrt(1 + (pooled**2).sum(axis=(2, 4), keepdims=True)) * self.masks
        top = network.top.reshape(*network.top.shape[:2], n_units, -1, SLAB)
        return np.einsum("ibsuf,bsuof->io", features, top) + network.intercept

    def losses(self, network, targets):
        scores, y = self.scores(network), targets.y[self.rows]
        outputs = np.arange(scores.shape[1])
        is_exclusive = y.shape != scores.shape
        y = (y == outputs).astype(int) if is_exclusive else y
        if targets.is_squared:
            terms = (scores - (2 * y - 1)) ** 2 / 2
        elif is_exclusive:
            terms = y * (logsumexp(scores, axis=1, keepdims=True) - scores)
        else:
            terms = np.logaddexp(0, scores) - y * scores
        return targets.weights[self.rows] * (
            terms * targets.output_weights[outputs, 1 * (y > 0.5)]
        ).sum(axis=1)
