"""A column whose cells are vectors, such as embeddings from a service."""

import reprlib
from collections import Counter
from typing import Any, NamedTuple, Self

import numpy as np

VECTORS = list | tuple | np.ndarray


class VectorColumn(NamedTuple):
    """Every cell has `width` finite numbers."""

    name: str
    width: int

    @classmethod
    def fit(cls, name: str, cells: list[Any]) -> Self:
        """Take the commonest length, so that an error can point at the odd row."""
        lengths = Counter(len(cell) for cell in cells if isinstance(cell, VECTORS))
        return cls(name, max(1, lengths.most_common(1)[0][0]))

    def encode(self, cells: list[Any]) -> np.ndarray:
        """Return the (n_rows, width) float32 vectors."""
        vectors = np.empty((len(cells), self.width), np.float32)
        for row, cell in enumerate(cells):
            values = np.asarray(cell if isinstance(cell, VECTORS) and _is_flat(cell) else "")
            if values.dtype.kind not in "biuf" or values.shape != (self.width,):
                length = f"{len(cell)} values, " if isinstance(cell, VECTORS) else ""
                raise ValueError(
                    f"Row {row} of column {self.name!r} must be a vector of {self.width} numbers, "
                    f"with none missing; got {length}{reprlib.repr(cell)}."
                )
            with np.errstate(over="ignore"):
                vectors[row] = values
        if not (is_finite := np.isfinite(vectors).all(axis=1)).all():
            raise ValueError(
                f"Row {is_finite.argmin()} of column {self.name!r} holds NaN or infinity. "
                "Embed its text again, or drop the row."
            )
        return vectors


def holds_vectors(cells: list[Any]) -> bool:
    """Tell whether any cell is a list or an array, and not one of strings."""
    lists = (cell for cell in cells if isinstance(cell, VECTORS) and len(cell))
    return any(not isinstance(cell[0], str) for cell in lists)


def _is_flat(cell: Any) -> bool:
    return not (len(cell) and isinstance(cell[0], VECTORS))
