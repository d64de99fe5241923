"""A CNN's single regions and their responses, which the back ends never store."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from sknbon._cnn.network import SLAB, Network
from sknbon._cnn.regions import RegionTexts

_VALUES_AT_ONCE = 2**22


class BranchView:
    """The regions that one branch lays over some texts.

    Region r covers the tokens from ``firsts[r]`` up to ``stops[r]`` of all the texts.
    """

    def __init__(self, network: Network, texts: RegionTexts, branch: int) -> None:
        self._network, self._texts, self._branch = network, texts, branch
        self.size = network.architecture.region_sizes[branch]
        starts, offsets = texts.branches[branch]
        self.text_of = np.repeat(np.arange(len(texts)), np.diff(offsets))
        self._starts = texts.offsets[self.text_of] + starts
        self.firsts = np.maximum(self._starts, texts.offsets[self.text_of])
        self.stops = np.minimum(self._starts + self.size, texts.offsets[self.text_of + 1])

    def respond(
        self, regions: np.ndarray, filters: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield runs of `regions`, and their rectified responses to the numbered `filters`."""
        table = self._network.filters[self._branch]
        length = 1 + _VALUES_AT_ONCE // (len(filters) * self.size)
        for first in range(0, len(regions), length):
            run = regions[first : first + length]
            vectors, rows = self._one_hot(run)
            weights = table[filters // SLAB, rows[:, np.newaxis], filters % SLAB]
            responses = vectors @ weights + table[filters // SLAB, -1, filters % SLAB]
            yield run, np.maximum(responses * self._network.scale, 0)

    def _one_hot(self, regions: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
        """Return the regions' vectors over just the rows that they use, and those rows."""
        tokens = self._starts[regions, np.newaxis] + np.arange(self.size)
        firsts, stops = self.firsts[regions], self.stops[regions]
        region, place = np.nonzero(
            (tokens >= firsts[:, np.newaxis]) & (tokens < stops[:, np.newaxis])
        )
        tokens = tokens[region, place]
        rows = self._texts.words[tokens].astype(np.int64)
        if self._network.architecture.is_bow:
            rows *= self._texts.before[tokens] > tokens - firsts[region]  # a word counts once
        else:
            rows = rows * self.size + place
        used, columns = np.unique(rows, return_inverse=True)
        shape = len(regions), len(used)
        return sparse.csr_array((np.ones(len(rows)), (region, columns)), shape), used
