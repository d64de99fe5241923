"""Forward passes over any number of texts. Of the arguments, only a network is on the device."""

from collections.abc import Iterator

import numpy as np

from sknbon._cnn.backends.interface import Activations, Backend, Batch
from sknbon._cnn.network.layout import SLAB, Network, to_features
from sknbon._cnn.network.regions import RegionTexts
from sknbon._runtime.arrays import offsets_of, split_rows
from sknbon._runtime.memory import require_memory

_BYTES_PER_BATCH = 2**27
_WORDS_PER_BATCH = 2**21
_WORDS_PER_SIDE = 64  # the responses to a token's side inputs are stored


def predict(
    backend: Backend, network: Network, texts: RegionTexts, rows: np.ndarray | None = None
) -> np.ndarray:
    """Return the (n_texts, n_outputs) scores of some `rows`, or of all."""
    scores = np.empty(
        (len(texts if rows is None else rows), network.architecture.n_outputs), np.float32
    )
    for start, stop, activations in _forward(backend, network, texts, rows):
        scores[start:stop] = backend.get(activations.scores)[: stop - start]
    return scores


def pool_features(backend: Backend, network: Network, texts: RegionTexts) -> np.ndarray:
    """Return what the top layer reads: a row for each text, by branch, unit and filter."""
    shape = network.architecture
    width = shape.n_branches * shape.n_units * shape.n_filters
    require_memory(4 * len(texts) * width, f"Pooling {len(texts):,} texts", "Pass them in batches.")
    features = np.empty((len(texts), width), np.float32)
    for start, stop, activations in _forward(backend, network, texts):
        n_cells = (stop - start) * shape.n_units
        norms = backend.get(activations.sums)[:, np.newaxis, :n_cells, -1:]
        cells = backend.get(activations.pooled)[:, :, :n_cells] / norms
        cells = cells.reshape(shape.n_branches, shape.n_slabs, -1, shape.n_units, SLAB)
        features[start:stop] = to_features(cells.transpose(2, 0, 3, 1, 4), shape.n_filters)
    return features


def find_firing(backend: Backend, network: Network, texts: RegionTexts) -> np.ndarray:
    """Return one row that tells for each filter, by branch, whether it responds to any region."""
    shape = network.architecture
    fires = np.zeros((shape.n_branches, shape.n_slabs, SLAB), bool)
    for start, stop, activations in _forward(backend, network, texts):
        fires |= backend.get(activations.pooled)[:, :, : (stop - start) * shape.n_units].any(axis=2)
    return to_features(fires[np.newaxis, :, np.newaxis], shape.n_filters)


def _forward(
    backend: Backend, network: Network, texts: RegionTexts, rows: np.ndarray | None = None
) -> Iterator[tuple[int, int, Activations]]:
    """Yield the range of `rows`, and the activations, of each batch."""
    architecture, rows = network.architecture, np.arange(len(texts)) if rows is None else rows
    if not len(rows):
        return
    # A batch is bounded in memory and in time, so a text's activations count as words.
    as_words = Activations.n_bytes(architecture, 1) * _WORDS_PER_BATCH // _BYTES_PER_BATCH + 1
    lengths = np.diff(texts.offsets)[rows] * (_WORDS_PER_SIDE if architecture.has_side else 1)
    runs = split_rows(offsets_of(lengths + as_words), _WORDS_PER_BATCH)
    longest = max(stop - start for start, stop in runs)
    activations = Activations.allocate(backend, architecture, longest)
    texts, rows = texts.map(backend.put), backend.put(rows)
    for start, stop in runs:
        backend.forward(network, Batch(texts, rows[start:stop]), activations)
        yield start, stop, activations
