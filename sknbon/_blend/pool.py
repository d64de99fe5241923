"""The pool: unlabeled texts, for a teacher to label."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from sknbon._frames.records import Records
from sknbon._runtime.sparse import make_csr
from sknbon._runtime.threads import thread_map
from sknbon._supervised.copies import digest_rows
from sknbon._text.tokens import Tokens

_MOST_TEXTS = 50_000  # the search for neighbours is exact, so its time grows with their square
_N_NEIGHBOURS = 10
_SIMILARITIES_PER_TASK = 2**22
_N_STEPS, _NEIGHBOURS_SHARE = 10, 0.6


def choose_pool(labelled: Tokens, unlabeled: Tokens, generator: np.random.Generator) -> np.ndarray:
    """Return the rows of distinct unlabeled texts, none of them empty or labelled too."""
    both = Tokens.concatenate([labelled, unlabeled])
    rows = np.unique(digest_rows(both.ids, both.offsets), return_index=True)[1] - len(labelled)
    rows = np.sort(rows[rows >= 0])
    return np.sort(generator.permutation(rows[np.diff(unlabeled.offsets)[rows] > 0])[:_MOST_TEXTS])


@dataclass(frozen=True)
class Pool:
    """The texts as rows of the training table."""

    records: Records

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Mix each text's row of `values` with those of the texts nearest to it in meaning."""
        spread = values
        for _ in range(_N_STEPS):
            spread = _NEIGHBOURS_SHARE * (self._graph @ spread) + (1 - _NEIGHBOURS_SHARE) * values
        return spread

    @functools.cached_property
    def _graph(self) -> sparse.csr_array:
        """Each text's weights on its neighbours, and on those whose neighbour it is."""
        assert self.records.encoded is not None
        vectors = self.records.encoded - self.records.encoded.mean(axis=0)
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
        n, size = len(vectors), 1 + _SIMILARITIES_PER_TASK // len(vectors)
        k = min(_N_NEIGHBOURS + 1, 1 + n // 20)  # with itself

        def nearest(first: int) -> np.ndarray:
            similarities = vectors[first : first + size] @ vectors.T
            return np.argpartition(similarities, -k, axis=1)[:, -k:].ravel()

        with threadpool_limits(1):  # BLAS's sums depend on its threads
            found = thread_map(nearest, range(0, n, size), self.records.fields[0].n_jobs)
        links = make_csr(np.ones(n * k, np.float32), np.concatenate(found), np.arange(n + 1) * k, n)
        links = links + links.T
        return (sparse.diags_array(1 / links.sum(axis=1)) @ links).tocsr()
