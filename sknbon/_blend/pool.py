"""The pool: unlabeled texts, for a teacher to label."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from sknbon._bag.documents import Documents
from sknbon._blend.votes import Votes
from sknbon._embedding.neighbors import link_neighbors
from sknbon._frames.records import Records
from sknbon._runtime.jit import kernel
from sknbon._supervised.copies import find_distinct
from sknbon._text.tokens import Tokens

_N_NEIGHBOURS = 10
_N_STEPS = 10
_NEIGHBOURS_SHARE = 0.6
_TEXTS_FOR_EACH_NEIGHBOUR = 20  # so that in a small pool, they are still near


def find_new_texts(labelled: Records, unlabeled: Documents | None) -> np.ndarray:
    """Return the rows of the distinct unlabeled texts that are not empty, nor labelled too."""
    if unlabeled is None:
        return np.zeros(0, int)
    rows = find_distinct(Tokens.concatenate([labelled.joined.tokens, unlabeled.tokens]))
    return rows[rows >= len(labelled)] - len(labelled)


@dataclass(frozen=True)
class Pool:
    """The texts as rows of the training table."""

    records: Records
    sources: np.ndarray
    tuned: Sequence[np.ndarray] = ()  # their vectors by each fold's encoder, if it is tuned

    def as_seen_by(self, encoder: int) -> "Pool":
        """Return the pool with the vectors of one fold's encoder."""
        return Pool(replace(self.records, encoded=self.tuned[encoder]), self.sources)

    def spread(self, votes: Votes) -> Votes:
        """Mix each text's values with those of the texts nearest to it in meaning."""
        graph = self._graph
        places = np.full(votes.outputs.max() + 1, -1, np.int32)
        values = votes.values
        for _ in range(_N_STEPS):
            around = np.zeros_like(values)
            _add_neighbours(
                graph.indptr, graph.indices, graph.data, votes.outputs, values, places, around
            )
            values = _NEIGHBOURS_SHARE * around + (1 - _NEIGHBOURS_SHARE) * votes.values
        return votes._replace(values=values)

    @functools.cached_property
    def _graph(self) -> sparse.csr_array:
        """Each text's weights on its neighbours, and on those whose neighbour it is."""
        assert self.records.encoded is not None
        vectors = self.records.encoded - self.records.encoded.mean(axis=0)
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
        n_neighbours = min(_N_NEIGHBOURS, len(vectors) // _TEXTS_FOR_EACH_NEIGHBOUR)
        links = link_neighbors(vectors, n_neighbours, self.records.fields[0].n_jobs)
        return (sparse.diags_array(1 / links.sum(axis=1)) @ links).tocsr()


@kernel("places", "sums")
def _add_neighbours(
    offsets: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    outputs: np.ndarray,
    values: np.ndarray,
    places: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add up the neighbours' weighted values, for those outputs that a text has itself.

    The first three arrays are a CSR graph. `places` has a -1 for each output, before and after.
    """
    n_texts, n_kept = outputs.shape
    for text in range(n_texts):
        for i in range(n_kept):
            places[outputs[text, i]] = i
        for k in range(offsets[text], offsets[text + 1]):
            other = neighbours[k]
            for i in range(n_kept):
                place = places[outputs[other, i]]
                if place >= 0:
                    sums[text, place] += weights[k] * values[other, i]
        for i in range(n_kept):
            places[outputs[text, i]] = -1
