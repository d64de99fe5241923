"""Find the clusters' centres: k-means on vectors that are first drawn toward their neighbours."""

import warnings
from typing import Literal

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import silhouette_samples
from sklearn.metrics.pairwise import cosine_distances
from threadpoolctl import threadpool_limits

from sknbon._clustering.sample import MOST_TEXTS
from sknbon._clustering.space import N_COMPONENTS
from sknbon._embedding.centring import normalize_rows
from sknbon._embedding.neighbors import link_neighbors
from sknbon._runtime.random import draw_seed

_TEXTS_FOR_A_CLUSTER = 10
MOST_CLUSTERS = MOST_TEXTS // _TEXTS_FOR_A_CLUSTER

_USUAL_TEXTS = 10_000  # the search for neighbours grows with the square of this
_N_NEIGHBORS = 15
_N_SMOOTHINGS = 3
_N_STARTS = 4
_MOST_CENTRES_IN_ALL_STARTS = 500
_SAME = 1 - 1e-5  # the cosine of a vector with itself, after rounding

# For "auto".
_COUNTS = (2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40)
_TEXTS_FOR_A_SILHOUETTE = 2000
_CLEAR_SILHOUETTE = 0.5
_SHARE_LEFT_OUT = 0.1  # of the texts, which may have less
_NEARLY_BEST = 0.9


def find_centres(
    vectors: np.ndarray,
    weights: np.ndarray,
    n_clusters: int | Literal["auto"],
    generator: np.random.Generator,
    n_jobs: int | None,
) -> np.ndarray:
    """Return centres of length 1, given vectors of that length in random order.

    Some are nearest to no vector only if too few vectors differ.
    """
    most = _most_readable(len(vectors)) if n_clusters == "auto" else n_clusters
    most = min(most, len(vectors))
    size = max(_USUAL_TEXTS, _TEXTS_FOR_A_CLUSTER * most)
    vectors, weights = vectors[:size], weights[:size]
    seed = draw_seed(generator) % 2**32
    # The sums of BLAS and of KMeans depend on their threads.
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        n_neighbors = min(_N_NEIGHBORS, len(vectors) // (2 * most))  # well inside a cluster
        smooth = _smooth(_narrow(vectors), weights, n_neighbors, n_jobs)
        count = _choose_count(smooth, weights, most, seed) if n_clusters == "auto" else most
        n_starts = int(np.clip(_MOST_CENTRES_IN_ALL_STARTS // count, 1, _N_STARTS))
        means = KMeans(count, n_init=n_starts, random_state=seed).fit(smooth, sample_weight=weights)
        places = means.labels_, np.arange(len(vectors))
        members = sparse.csr_array((weights.astype(np.float32), places), (count, len(vectors)))
        centres = members @ vectors
        normalize_rows(centres)
        _fill_empty(centres, vectors)
    return centres


def _most_readable(n_texts: int) -> int:
    return int(np.clip(round((n_texts / 2) ** 0.5), _COUNTS[0], _COUNTS[-1]))


def _narrow(vectors: np.ndarray) -> np.ndarray:
    """Keep the main components, so that a wide encoder takes no longer."""
    if vectors.shape[1] <= N_COMPONENTS:
        return vectors
    narrow = vectors @ np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -N_COMPONENTS:]
    normalize_rows(narrow)
    return narrow


def _smooth(
    vectors: np.ndarray, weights: np.ndarray, n_neighbors: int, n_jobs: int | None
) -> np.ndarray:
    """Replace each vector with the mean of those around it, which tightens the clusters."""
    copies = sparse.diags_array(2 * (weights - 1), dtype=np.float32)  # are the nearest of all
    links = link_neighbors(vectors, n_neighbors, n_jobs) + copies
    for _ in range(_N_SMOOTHINGS):
        vectors = links @ vectors
        normalize_rows(vectors)
    return vectors


def _choose_count(vectors: np.ndarray, weights: np.ndarray, most: int, seed: int) -> int:
    """Return the fewest clusters that stand well apart; or if none do, the `most`."""
    vectors = vectors[:_TEXTS_FOR_A_SILHOUETTE]
    n_copies = np.minimum(weights[: len(vectors)], 1 + len(vectors) // 4)  # so that others count
    vectors = np.repeat(vectors, n_copies, axis=0)
    vectors = vectors[:: 1 + len(vectors) // (2 * _TEXTS_FOR_A_SILHOUETTE)]
    distances = cosine_distances(vectors)
    silhouettes = {}
    for count in [own for own in _COUNTS if own < most] + [most]:
        labels = KMeans(count, n_init=2, random_state=seed).fit_predict(vectors)
        if 1 < len(np.unique(labels)) < len(vectors):
            # Not the mean, which is high for one tight cluster beside a mixed rest.
            found = silhouette_samples(distances, labels, metric="precomputed")
            silhouettes[count] = np.quantile(found, _SHARE_LEFT_OUT)
    enough = max(_CLEAR_SILHOUETTE, _NEARLY_BEST * max(silhouettes.values(), default=0))
    return next((count for count, own in silhouettes.items() if own >= enough), most)


def _fill_empty(centres: np.ndarray, vectors: np.ndarray) -> None:
    """Move each centre that is nearest to no vector onto one that is far from its own."""
    for _ in range(len(centres)):
        cosines = vectors @ centres.T
        empty = np.setdiff1d(np.arange(len(centres)), cosines.argmax(axis=1))
        best = cosines.max(axis=1)
        farthest = np.argsort(best, kind="stable")[: len(empty)]
        farthest = farthest[(best[farthest] < _SAME) & vectors[farthest].any(axis=1)]
        if not len(farthest):
            return
        centres[empty[: len(farthest)]] = vectors[farthest]
