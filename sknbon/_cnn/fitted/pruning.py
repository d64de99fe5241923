"""Drop the words, subwords and n-grams whose weights are smallest from a fitted CNN."""

import dataclasses
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from sknbon._cnn.fitted.cnn import FittedCNN
from sknbon._cnn.fitted.inputs import Inputs
from sknbon._cnn.region_embedding.embedding import RegionEmbedding


def prune_cnn(cnn: FittedCNN, max_features: int) -> FittedCNN:
    """Keep at most `max_features` of each kind. A dropped word becomes an unknown one."""
    network, shape = cnn.network, cnn.network.architecture
    branches = list(zip(network.filters, shape.rows_per_word, strict=True))
    by_word = [_squares(own)[n:-1].reshape(-1, n).sum(axis=1) for own, n in branches]
    words = _largest(np.sum(by_word, axis=0), max_features)
    subwords = (
        _largest(_squares(chain(*network.side))[: shape.n_subwords], max_features)
        if shape.n_subwords
        else words[:0]
    )
    with_unknown = np.append(0, words + 1)[:, np.newaxis]
    components = shape.n_subwords + np.arange(shape.n_components)
    network = dataclasses.replace(
        network,
        architecture=dataclasses.replace(shape, n_words=len(words), n_subwords=len(subwords)),
        filters=[
            own.take(np.append(with_unknown * n + np.arange(n), -1), 1) for own, n in branches
        ],
        side=[own.take(np.append(subwords, components), 1) for own in network.side],
    )
    vocabulary, embedding = cnn.inputs
    vocabulary = vocabulary.select(np.append(words, shape.n_words + subwords))
    inputs = Inputs(vocabulary, embedding and _prune_embedding(embedding, max_features))
    return dataclasses.replace(cnn, network=network, inputs=inputs)


def _prune_embedding(embedding: RegionEmbedding, max_features: int) -> RegionEmbedding:
    rows = _largest(_squares(embedding.tables), max_features)
    tables = [table[rows] for table in embedding.tables]
    return dataclasses.replace(
        embedding, vocabulary=embedding.vocabulary.select(rows), tables=tables
    )


def _squares(tables: Iterable[np.ndarray]) -> Any:
    """Return each row's sum of squares, over some tables."""
    return sum(np.square(table, dtype=np.float32).sum(axis=1) for table in tables)


def _largest(values: Any, count: int) -> np.ndarray:
    return np.sort(np.argsort(-values, kind="stable")[:count])
