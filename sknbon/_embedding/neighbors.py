"""Look up an n-gram, and find the vectors that are nearest to others."""

import dataclasses

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from sknbon._bag.table import Table
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._runtime.parameters import require
from sknbon._runtime.sparse import make_csr
from sknbon._runtime.threads import thread_map
from sknbon._text.analyzer import Analyzer
from sknbon._text.stop_words import StopWords
from sknbon._text.tokens import escape

_SIMILARITIES_PER_TASK = 2**22


def find_rows(vocabulary: NgramVocabulary, analyzer: Analyzer, ngram: object) -> np.ndarray:
    """Return the rows of an n-gram given as a name, a text or tokens.

    That is its own row; or for a word that has none, those of its subwords.
    """
    if isinstance(ngram, tuple | list) and all(isinstance(token, str) for token in ngram):
        name = " ".join(map(escape, ngram))
    else:
        require(isinstance(ngram, str), "ngram", ngram, "a string or a tuple of strings")
        name = str(ngram)
        if name not in vocabulary:
            # With its stop words dropped, "not good" would answer for "good".
            whole = dataclasses.replace(analyzer, stop_words=StopWords())
            name = " ".join(whole.read_quietly([name]).decode())
    if name in vocabulary:
        return np.array([vocabulary[name]])
    if name and " " not in name and len(rows := vocabulary.split([name], 1).columns):
        return np.unique(rows)
    raise KeyError(
        f"{ngram!r}, read as {name!r}, has no vector: it was not in the training texts, or "
        "ngram_range, min_df, max_df, max_features or stop_words left it out."
    )


def nearest_rows(
    table: Table, own: np.ndarray, is_candidate: np.ndarray, n_rows: int, n_jobs: int | None
) -> list[tuple[int, float]]:
    """Return the candidate rows of largest cosine with the vector `own`. A zero row has 0."""

    def cosines_of(rows: slice) -> np.ndarray:
        vectors = table.rows(rows)
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) * length
        products = np.einsum("ij,j->i", vectors, own)
        return np.divide(products, lengths, out=np.zeros_like(products), where=lengths > 0)

    length = np.linalg.norm(own)
    runs = table.runs(len(table.values))
    cosines = np.concatenate(thread_map(cosines_of, runs, n_jobs)).clip(-1, 1)
    order = np.argsort(-cosines, kind="stable")
    return [(int(i), float(cosines[i])) for i in order[is_candidate[order]][:n_rows]]


def link_neighbors(vectors: np.ndarray, n_neighbors: int, n_jobs: int | None) -> sparse.csr_array:
    """Link each vector of length 1 with itself, its nearest others, and those whose nearest it is.

    A link that both ends have chosen has the weight 2, and any other 1.
    """
    n = len(vectors)
    size = 1 + _SIMILARITIES_PER_TASK // n
    k = 1 + n_neighbors

    def nearest(first: int) -> np.ndarray:
        similarities = vectors[first : first + size] @ vectors.T
        return np.argpartition(similarities, -k, axis=1)[:, -k:].ravel()

    with threadpool_limits(1):  # BLAS's sums depend on its threads
        found = thread_map(nearest, range(0, n, size), n_jobs)
    links = make_csr(np.ones(n * k, np.float32), np.concatenate(found), np.arange(n + 1) * k, n)
    return links + links.T
