"""Share out a CNN's score among the regions of a text."""

from collections import defaultdict

import numpy as np

from sknbon._bag.terms import Place, Terms
from sknbon._cnn.fitted.responses import BranchView
from sknbon._cnn.network.layout import Network
from sknbon._cnn.network.regions import RegionTexts


def terms_of_regions(network: Network, text: RegionTexts, coefficients: np.ndarray) -> Terms:
    """Return each region's share of ``coefficients @ pooled features``, for one text."""
    architecture = network.architecture
    coefficients = coefficients.reshape(architecture.n_branches, architecture.n_units, -1)
    share_out = _share_maxima if architecture.is_max else _share_means
    features: dict[tuple[Place, ...], float] = defaultdict(float)
    for branch in range(architecture.n_branches):
        view = BranchView(network, text, branch)
        n_regions = len(view.firsts)
        units = np.arange(n_regions) * architecture.n_units // max(n_regions, 1)
        for unit in np.unique(units):
            shares = share_out(view, np.flatnonzero(units == unit), coefficients[branch, unit])
            for region in np.flatnonzero(shares):
                place = int(view.firsts[region]), int(view.stops[region])
                features[place,] += shares[region]
    only_padding = features.pop(((0, 0),), 0.0)  # in an empty text
    return Terms(features, float(only_padding))


def _share_maxima(view: BranchView, regions: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """Give each filter's term of the score to the first region that excites it most."""
    pooled, winners = np.zeros(len(coefficients)), np.zeros(len(coefficients), int)
    for run, responses in view.respond(regions, np.arange(len(coefficients))):
        winners = np.where(responses.max(axis=0) > pooled, run[responses.argmax(axis=0)], winners)
        pooled = np.maximum(pooled, responses.max(axis=0))
    return np.bincount(winners, pooled * coefficients) / np.sqrt(1 + pooled @ pooled)


def _share_means(view: BranchView, regions: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    pooled, shares = np.zeros(len(coefficients)), np.zeros(len(view.firsts))
    for run, responses in view.respond(regions, np.arange(len(coefficients))):
        shares[run] = responses @ coefficients / len(regions)
        pooled += responses.sum(axis=0) / len(regions)
    return shares / np.sqrt(1 + pooled @ pooled)
