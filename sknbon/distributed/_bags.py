"""Bags of n-grams that stay on the workers."""

import functools
import itertools
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from distributed import Future
from scipy import sparse

from sknbon._bag.bags import Bags, Presence, count_texts, describe_rows
from sknbon.distributed._job import ClusterJob

_TEXTS_PER_BATCH = 2**13  # whose vectors the client holds at once


@dataclass
class ClusterBags(Bags):
    """A CSR array of booleans for each partition."""

    job: ClusterJob
    parts: list[Future]
    bounds: np.ndarray  # part i has the texts from ``bounds[i]`` to ``bounds[i + 1]``
    path: Path | None  # for a table that is trained on them

    @property
    def n_texts(self) -> int:
        return int(self.bounds[-1])

    @functools.cached_property
    def frequency(self) -> np.ndarray:
        count = functools.partial(self.job.submit, count_texts)
        return self.job.gather([self.job.reduce(operator.add, count, self.parts)])[0]

    @functools.cached_property
    def known(self) -> np.ndarray:
        """The int32 numbers of the texts that hold any n-gram."""
        masks = self.job.gather([self.job.submit(_holds_any, part) for part in self.parts])
        return np.flatnonzero(np.concatenate(masks)).astype(np.int32)

    def describe(self) -> tuple[np.ndarray, np.ndarray]:
        [is_shared] = self.job.send([self.frequency > 1])
        found = self.job.gather(
            [self.job.submit(describe_rows, part, is_shared) for part in self.parts]
        )
        digests, lengths = map(np.concatenate, zip(*found, strict=True))
        return digests, lengths

    def batches(self) -> Iterator[sparse.csr_array]:
        """Bring each partition to the client in turn.

        Its sums need the whole table: sums over shards would round unlike `transform`'s.
        """
        for part in self.parts:
            [counts] = self.job.gather([part])
            for first in range(0, counts.shape[0], _TEXTS_PER_BATCH):
                yield counts[first : first + _TEXTS_PER_BATCH]

    def presence(self, memberships: sparse.csr_array, weights: np.ndarray) -> Presence:
        """Add up that of each partition. Such weights add up exactly, so in any order."""
        job, runs = self.job, [slice(*run) for run in itertools.pairwise(self.bounds)]
        shares = (
            job.send([memberships[:, run] for run in runs]),
            job.send([weights[r] for r in runs]),
        )
        tasks = list(zip(self.parts, *shares, strict=True))
        total = job.reduce(operator.add, lambda own: job.submit(Presence.of, *own), tasks)
        return job.gather([total])[0]


def _holds_any(counts: sparse.csr_array) -> np.ndarray:
    return np.diff(counts.indptr) > 0
