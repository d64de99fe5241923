"""Cluster a pile: draw a sample, learn its vectors, find the centres, and assign every row."""

from typing import Literal, NamedTuple

import numpy as np

from sknbon._bag.selection import Lengths
from sknbon._clustering.centres import find_centres
from sknbon._clustering.sample import Sample
from sknbon._clustering.space import Space
from sknbon._frames.records import Records
from sknbon._runtime.arrays import cut_into_runs
from sknbon._runtime.sparse import as_full_csr
from sknbon._runtime.threads import thread_map
from sknbon._supervised.copies import digest_rows, first_copies
from sknbon._text.tokens import Tokens
from sknbon._text.unspaced import is_mostly_unspaced

NO_CLUSTER = -1
SUBWORDS = (3, 5)

_N_EXAMPLES = 10
_ROWS_PER_TASK = 1000


class Clusters(NamedTuple):
    """Cluster 0 is the largest, and none is empty."""

    space: Space
    centres: np.ndarray
    labels: np.ndarray
    examples: list[np.ndarray]  # distinct rows of each cluster, the nearest to its centre first
    sample: Sample


def choose_ngram_range(tokens: Tokens) -> tuple[int, int]:
    """Single words do best. Where a token is one character, n-grams must stand in for them."""
    return (1, 3) if is_mostly_unspaced(tokens) else (1, 1)


def find_clusters(
    records: Records,
    n_clusters: int | Literal["auto"],
    lengths: Lengths,
    generator: np.random.Generator,
    verbose: int = 0,
) -> Clusters:
    """Return that many clusters, or fewer if fewer texts can be told apart."""
    tokens = records.joined.tokens
    digests = digest_rows(tokens.ids, tokens.offsets)
    sample = Sample.draw(records, digests, generator)
    space = Space.learn(sample, lengths, generator, verbose)
    vectors, is_known = space.embed(sample.records)
    weights = sample.n_copies[is_known]
    centres = find_centres(vectors[is_known], weights, n_clusters, generator, records.joined.n_jobs)

    labels, cosines = assign(records, space, centres)
    sizes = np.bincount(labels[labels != NO_CLUSTER], minlength=len(centres))
    by_size = np.argsort(-sizes, kind="stable")
    ranks = np.append(np.argsort(by_size), NO_CLUSTER)  # the last is where -1 points
    labels = ranks[labels]
    centres = centres[by_size[: np.count_nonzero(sizes)]]
    return Clusters(space, centres, labels, _find_examples(labels, cosines, digests), sample)


def assign(records: Records, space: Space, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's nearest centre, and its cosine with it."""
    labels = np.full(len(records), NO_CLUSTER)
    cosines = np.zeros(len(records), np.float32)
    columns = np.ascontiguousarray(centres.T)

    def assign_run(run: slice) -> None:
        vectors, is_known = space.embed(records.select(np.arange(run.start, run.stop), n_jobs=1))
        found = as_full_csr(vectors) @ columns  # BLAS's sums would depend on the batch
        labels[run] = np.where(is_known, found.argmax(axis=1), NO_CLUSTER)
        cosines[run] = found.max(axis=1)

    runs = cut_into_runs(len(records), 1 + len(records) // _ROWS_PER_TASK)
    thread_map(assign_run, runs, records.joined.n_jobs)
    return labels, cosines


def _find_examples(
    labels: np.ndarray, cosines: np.ndarray, digests: np.ndarray
) -> list[np.ndarray]:
    rows = np.unique(first_copies(digests))
    rows = rows[labels[rows] != NO_CLUSTER]
    rows = rows[np.lexsort([-cosines[rows], labels[rows]])]
    by_cluster = np.split(rows, np.flatnonzero(np.diff(labels[rows])) + 1)
    return [own[:_N_EXAMPLES].copy() for own in by_cluster]
