"""TrackRecord: what a classifier said of its held-out rows, kept to choose thresholds by."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from sknbon._runtime.estimator import require_array

_MOST_ROWS = 20_000
_KEPT_FOR_A_ROW = 4  # probabilities on average, beside those of its true classes


class Ranking(NamedTuple):
    """Each row's classes, the likeliest first. A short row is padded with a probability of -1."""

    columns: np.ndarray
    probabilities: np.ndarray
    is_true: np.ndarray


@dataclass(frozen=True)
class TrackRecord:
    """The highest probabilities of some rows, and those of their true classes. It holds no text."""

    offsets: np.ndarray  # of each row in the next three
    columns: np.ndarray
    probabilities: np.ndarray  # falling, within a row
    is_true: np.ndarray
    weights: np.ndarray  # of the rows, with a mean of 1
    floor: float  # below this, only the true classes' probabilities are kept
    share: float  # of all the held-out rows; the others had a class that their fold never saw

    @classmethod
    def of(
        cls, probabilities: Any, truth: sparse.csr_array, weights: np.ndarray, is_fair: np.ndarray
    ) -> Self:
        """Take dense or sparse probabilities, and an indicator matrix. Keep only fair rows."""
        rows = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(is_fair))[:_MOST_ROWS])
        found = sparse.coo_array(probabilities[rows])
        truth = sparse.csr_array(truth[rows]).astype(bool)
        n_dropped = max(0, found.nnz - _KEPT_FOR_A_ROW * len(rows))
        floor = float(np.partition(found.data, n_dropped)[n_dropped]) if n_dropped else 0.0
        is_high = found.data >= floor
        high = sparse.csr_array(
            (is_high[is_high], (found.row[is_high], found.col[is_high])), found.shape
        )
        owners, columns = (high + truth).nonzero()
        values = found.tocsr()[owners, columns].astype(np.float32)
        order = np.lexsort([-values, owners])
        return cls(
            offsets=np.searchsorted(owners, np.arange(len(rows) + 1)).astype(np.int32),
            columns=columns[order].astype(np.min_scalar_type(found.shape[1])),
            probabilities=values[order],
            is_true=truth[owners, columns][order],
            weights=(weights[rows] / weights[rows].mean()).astype(np.float32),
            floor=floor,
            share=float(np.average(is_fair, weights=weights)),
        )

    def ranking(self) -> Ranking:
        """Return the rows side by side."""
        lengths = np.diff(self.offsets)
        is_kept = np.arange(lengths.max()) < lengths[:, np.newaxis]

        def spread(values: np.ndarray, fill: Any) -> np.ndarray:
            table = np.full(is_kept.shape, fill)
            table[is_kept] = values
            return table

        return Ranking(
            spread(self.columns, 0), spread(self.probabilities, -1.0), spread(self.is_true, False)
        )

    def mean_confidence(self) -> float:
        """Return the mean of the rows' highest probabilities."""
        return float(np.maximum(self.ranking().probabilities[:, 0], 0).mean())

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        return dict(vars(self))

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form."""
        require_array("the held-out rows' offsets", saved["offsets"], (len(saved["weights"]) + 1,))
        for name in "columns", "probabilities", "is_true":
            require_array(f"the held-out {name}", saved[name], (saved["offsets"][-1],))
        return cls(**saved)
