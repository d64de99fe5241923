"""Drop words, subwords and n-grams from a fitted CNN."""

import dataclasses
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from sknbon._cnn.fitted.cnn import FittedCNN
from sknbon._cnn.fitted.inputs import Inputs


def prune_cnn(cnn: FittedCNN, max_features: int) -> FittedCNN:
    """Keep at most `max_features` of each kind: those whose weights are largest."""
    network = cnn.network
    shape = network.architecture
    branches = zip(network.filters, shape.rows_per_word, strict=True)
    by_word = [_squares(own)[n:-1].reshape(-1, n).sum(axis=1) for own, n in branches]
    columns = _largest(np.sum(by_word, axis=0), max_features)
    if shape.n_subwords:
        subwords = _largest(_squares(chain(*network.side))[: shape.n_subwords], max_features)
        columns = np.append(columns, shape.n_words + subwords)
    embedding = cnn.inputs.embedding
    ngrams = None if embedding is None else _largest(_squares(embedding.tables), max_features)
    return select_features(cnn, columns, ngrams)


def select_features(cnn: FittedCNN, columns: np.ndarray, ngrams: np.ndarray | None) -> FittedCNN:
    """Keep some rising columns of its vocabulary, and of its region embedding's if it has one.

    A dropped word becomes an unknown one.
    """
    network = cnn.network
    shape = network.architecture
    words = columns[columns < shape.n_words]
    subwords = columns[columns >= shape.n_words] - shape.n_words
    with_unknown = np.append(0, words + 1)[:, np.newaxis]
    side_inputs = np.append(subwords, shape.n_subwords + np.arange(shape.n_components))
    branches = zip(network.filters, shape.rows_per_word, strict=True)
    network = dataclasses.replace(
        network,
        architecture=dataclasses.replace(shape, n_words=len(words), n_subwords=len(subwords)),
        filters=[
            own.take(np.append(with_unknown * n + np.arange(n), -1), 1) for own, n in branches
        ],
        side=[own.take(side_inputs, 1) for own in network.side] if len(side_inputs) else [],
    )
    vocabulary, embedding = cnn.inputs
    if embedding is not None and ngrams is not None:
        tables = [table[ngrams] for table in embedding.tables]
        kept = embedding.vocabulary.select(ngrams)
        embedding = dataclasses.replace(embedding, vocabulary=kept, tables=tables)
    inputs = Inputs(vocabulary.select(columns), embedding)
    return dataclasses.replace(cnn, network=network, inputs=inputs)


def _squares(tables: Iterable[np.ndarray]) -> Any:
    """Return each row's sum of squares, over some tables."""
    return sum(np.square(table, dtype=np.float32).sum(axis=1) for table in tables)


def _largest(values: Any, count: int) -> np.ndarray:
    return np.sort(np.argsort(-values, kind="stable")[:count])
