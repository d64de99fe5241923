"""Texts as a convolution reads them: word ids, and the regions that lie over them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sknbon._cnn.network.layout import Architecture, Array
from sknbon._cnn.network.region_kernels import FAR, measure_gaps, place_regions


class Regions(NamedTuple):
    """The regions of one branch: text i has ``starts[offsets[i] : offsets[i + 1]]``."""

    starts: Array  # int32, from the text's first word; negative in the padding
    offsets: Array  # int64


class SideInputs(NamedTuple):
    """What each token brings beside its one-hot word.

    Token t has the subwords ``subwords[offsets[s] : offsets[s + 1]]`` of its spelling s, each
    at ``2 / sqrt(their number)``, and the vector ``region_unit * regions[t]``.
    """

    spellings: Array  # int32: a known word's own id, a higher one for the rest, or 0 for none
    offsets: Array  # int64
    subwords: Array  # int32
    regions: Array  # (n_tokens, n_components) int8


@dataclass(frozen=True)
class RegionTexts:
    """Text i is ``words[offsets[i] : offsets[i + 1]]``, where 0 is an unknown word.

    A bow region counts a word once. `before` and `after`, the distances to the same
    word's neighbouring places in the text, tell a sliding region when that happens.
    """

    words: Array  # int32
    offsets: Array  # int64
    before: Array  # int32; empty for a seq network
    after: Array
    branches: list[Regions]
    side: SideInputs | None = None

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @classmethod
    def lay_out(
        cls,
        words: np.ndarray,
        offsets: np.ndarray,
        architecture: Architecture,
        side: SideInputs | None = None,
    ) -> Self:
        """Place the regions of each branch."""
        before, after = np.full((2, len(words) if architecture.is_bow else 0), FAR, np.int32)
        if architecture.is_bow:
            measure_gaps(words, offsets, architecture.n_words, before, after)
        branches, n_texts = [], len(offsets) - 1
        for size, stride in zip(architecture.region_sizes, architecture.strides, strict=True):
            room = (len(words) + n_texts * (size + stride - 2)) // stride
            starts, region_offsets = np.empty(room, np.int32), np.zeros_like(offsets)
            shape = size, stride, architecture.variable_stride
            place_regions(
                words if side is None else side.spellings, offsets, *shape, starts, region_offsets
            )
            branches.append(Regions(starts[: region_offsets[-1]], region_offsets))
        return cls(words, offsets, before, after, branches, side)

    def map(self, function: Callable[[Array], Array]) -> Self:
        """Return the texts with `function` applied to each of their arrays."""
        words, offsets, before, after = map(
            function, (self.words, self.offsets, self.before, self.after)
        )
        branches = [Regions(*map(function, regions)) for regions in self.branches]
        side = self.side and SideInputs(*map(function, self.side))
        return type(self)(words, offsets, before, after, branches, side)
