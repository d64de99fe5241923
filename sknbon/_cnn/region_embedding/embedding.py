"""RegionEmbedding: a vector for the words around each token, learnt from unlabeled texts."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._cnn.backends.cpu.products import add_products
from sknbon._cnn.network.layout import SLAB
from sknbon._cnn.region_embedding.kernels import embed_regions
from sknbon._runtime.arrays import padded_width
from sknbon._runtime.estimator import damaged, require_array
from sknbon._runtime.memory import require_memory
from sknbon._runtime.threads import thread_map
from sknbon._text.tokens import Tokens

_TOKENS_PER_TASK = 2**11


@dataclass(frozen=True)
class RegionEmbedding:
    """Several parts, each a table for regions of its own size, and their joint whitening.

    A token's vector is ``(the parts' vectors, side by side) @ whitening + shift``, in int8.
    """

    vocabulary: NgramVocabulary
    radii: list[int]
    tables: list[np.ndarray]  # (n_ngrams, a multiple of LANES)
    whitening: np.ndarray  # (n_slabs, the tables' widths in all, SLAB)
    shift: np.ndarray  # (n_components,)

    @property
    def n_components(self) -> int:
        """The length of a token's vector."""
        return len(self.shift)

    def embed(self, tokens: Tokens, n_jobs: int | None) -> np.ndarray:
        """Return the (n_tokens, n_components) int8 vectors."""
        n_tokens = len(tokens.ids)
        if n_tokens > 2**20:
            purpose = f"The region vectors of {n_tokens:,} words"
            require_memory(n_tokens * self.n_components, purpose, "Lower n_region_components.")
        columns, vectors = (
            self.vocabulary.locate(tokens, n_jobs),
            np.empty((n_tokens, self.n_components), np.int8),
        )

        def embed_run(first: int) -> None:
            own = vectors[first : first + _TOKENS_PER_TASK]
            plain = embed_parts(columns, tokens.offsets, first, len(own), self.radii, self.tables)
            sums = np.zeros((len(self.whitening), len(own), SLAB), np.float32)
            add_products(plain, np.arange(len(own)), 1.0, self.whitening, sums)
            own[:] = np.rint(np.hstack(list(sums))[:, : own.shape[1]] + self.shift).clip(-127, 127)

        thread_map(embed_run, range(0, n_tokens, _TOKENS_PER_TASK), n_jobs)
        return vectors

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        return {
            "vocabulary": self.vocabulary.to_arrays(),
            "radii": self.radii,
            "tables": self.tables,
            "whitening": self.whitening,
            "shift": self.shift,
        }

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form, unless it would lead a kernel out of bounds."""
        vocabulary = NgramVocabulary.from_arrays(saved["vocabulary"])
        radii, tables, shift = saved["radii"], saved["tables"], saved["shift"]
        if len(radii) != len(tables) or min(radii, default=-1) < 0:
            raise damaged("the parts of its region embedding do not fit their sizes")
        for table in tables:
            shape = len(vocabulary), padded_width(np.shape(table)[-1])
            require_array("a table of regions", table, shape, [np.float32])
        require_array("the regions' shift", shift, (None,))
        slabs = -(-len(shift) // SLAB), sum(table.shape[1] for table in tables), SLAB
        require_array("the regions' whitening", saved["whitening"], slabs, [np.float32])
        return cls(vocabulary, radii, tables, saved["whitening"], shift)


def embed_parts(
    columns: np.ndarray,
    offsets: np.ndarray,
    first: int,
    n_tokens: int,
    radii: list[int],
    tables: list[np.ndarray],
) -> np.ndarray:
    """Return the parts' vectors for a run of tokens, side by side."""
    parts = [np.empty((n_tokens, table.shape[1]), np.float32) for table in tables]
    for radius, table, vectors in zip(radii, tables, parts, strict=True):
        embed_regions(columns, offsets, first, radius, table, vectors)
    return np.hstack(parts)
