"""A CNN's single regions and their responses, which the back ends never store."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from sknbon._cnn.network.layout import SLAB, Network
from sknbon._cnn.network.regions import RegionTexts, SideInputs
from sknbon._runtime.arrays import items_of_rows
from sknbon._runtime.sparse import make_csr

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
            if self._texts.side:
                responses += self._respond_to_side(self._texts.side, run, filters)
            yield run, np.maximum(responses * self._network.scale, 0)

    def _respond_to_side(
        self, side: SideInputs, regions: np.ndarray, filters: np.ndarray
    ) -> np.ndarray:
        """Return what the side inputs add to the responses of some regions."""
        shape, table = self._network.architecture, self._network.side[self._branch]
        places = np.arange(self.size) if shape.is_bow else np.array([(self.size - 1) // 2])
        region, tokens = self._tokens_at(regions, places)[:2]
        tokens, token = np.unique(tokens, return_inverse=True)
        found, offsets = items_of_rows(side.offsets, side.spellings[tokens])
        rows, columns = np.unique(side.subwords[found], return_inverse=True)
        factors = np.repeat(2 / np.sqrt(np.maximum(np.diff(offsets), 1)), np.diff(offsets))
        rows = np.append(rows, shape.n_subwords + np.arange(shape.n_components))
        weights = table[filters // SLAB, rows[:, np.newaxis], filters % SLAB]
        n_found = len(rows) - shape.n_components
        by_token = make_csr(factors, columns, offsets, n_found) @ weights[:n_found]
        by_token += shape.region_unit * side.regions[tokens] @ weights[n_found:]
        covers = sparse.csr_array(
            (np.ones(len(region)), (region, token)), (len(regions), len(tokens))
        )
        return covers @ by_token

    def _tokens_at(self, regions: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the (position in `regions`, token, place) of each token at such a place."""
        tokens = self._starts[regions, np.newaxis] + places
        firsts, stops = self.firsts[regions, np.newaxis], self.stops[regions, np.newaxis]
        region, place = np.nonzero((tokens >= firsts) & (tokens < stops))
        return region, tokens[region, place], places[place]

    def _one_hot(self, regions: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
        """Return the regions' vectors over just the rows that they use, and those rows."""
        region, tokens, place = self._tokens_at(regions, np.arange(self.size))
        rows = self._texts.words[tokens].astype(np.int64)
        if self._network.architecture.is_bow:
            rows *= (
                self._texts.before[tokens] > tokens - self.firsts[regions[region]]
            )  # a word counts once
        else:
            rows = rows * self.size + place
        used, columns = np.unique(rows, return_inverse=True)
        shape = len(regions), len(used)
        return sparse.csr_array((np.ones(len(rows)), (region, columns)), shape), used
