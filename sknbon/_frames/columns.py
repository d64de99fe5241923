"""The features of a frame's numbers and categories. A row's have a length of at most 1."""

import functools
import math
import reprlib
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import sparse

from sknbon._runtime.estimator import damaged, require_array
from sknbon._runtime.sparse import make_csr
from sknbon._runtime.warn import warn
from sknbon._supervised.labels import plain_spelling
from sknbon._text.validation import is_missing

NUMBERS = Real | Decimal | np.bool_

_FEWEST_KNOTS, _MOST_KNOTS = 3, 13
_COMMON_SHARE = 0.1
_FEWEST_FREE_TEXTS = 10


@dataclass(frozen=True)
class NumberColumn:
    """A number is shared between the two knots around it, and a gap has a feature of its own.

    So a linear model gives a broken line, which is flat beyond the training range. The knots
    are quantiles, and the last values short of any outliers, so units and outliers do no harm.
    """

    name: str
    knots: np.ndarray

    @classmethod
    def fit(cls, name: str, cells: list[Any]) -> Self:
        """Place the knots."""
        values = as_floats(name, cells)
        levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        # A common value, such as an amount of 0, may differ sharply from those beside it.
        is_common = counts >= max(2, _COMMON_SHARE * counts.sum())
        knots = [levels[np.convolve(is_common, [1, 1, 1])[1:-1] > 0]]
        if len(rest := levels[~is_common].repeat(counts[~is_common])):
            n_knots = np.clip(int(len(rest) ** 0.5 / 5), _FEWEST_KNOTS, _MOST_KNOTS)
            low, high = np.quantile(rest, [0.25, 0.75])
            usual = rest[abs(rest - (low / 2 + high / 2)) <= 2 * (high - low)]  # Tukey's fences
            knots += [np.quantile(rest, np.linspace(0, 1, n_knots)), usual[:1], usual[-1:]]
        return cls(name, np.unique(np.concatenate(knots)))

    @property
    def width(self) -> int:
        """The number of features."""
        return len(self.knots) + 1

    def encode(self, cells: list[Any]) -> sparse.csr_array:
        """Return the features of some cells."""
        values, n_knots = as_floats(self.name, cells), len(self.knots)
        places = np.interp(np.nan_to_num(values), self.knots, np.arange(n_knots))
        places[np.isnan(values)] = n_knots
        lower = places.astype(np.int32)
        indices = np.column_stack([lower, np.minimum(lower + 1, n_knots)]).ravel()
        shares = np.column_stack([1 - places + lower, places - lower]).astype(np.float32).ravel()
        features = make_csr(shares, indices, np.arange(0, len(indices) + 1, 2), self.width)
        features.eliminate_zeros()
        return features

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        return {"name": self.name, "knots": self.knots}


@dataclass(frozen=True)
class CategoryColumn:
    """One-hot. The last feature is for a gap, and a level that is new has none."""

    name: str
    levels: dict[str, int]

    @classmethod
    def fit(cls, name: str, cells: list[Any]) -> Self:
        """Find the levels. One in a single row may be private, so it is left out."""
        counts = Counter(spell(cell) for cell in cells if not is_missing(cell))
        texts = [own for own, count in counts.items() if count == 1 and _is_phrase(own)]
        if len(texts) >= max(_FEWEST_FREE_TEXTS, counts.total() / 4):
            warn(
                f"Column {name!r} is categorical, but seems to hold free text, such as "
                f"{reprlib.repr(texts[0])}. A category's words are not read. Convert the column "
                "with astype(str)."
            )
        levels = sorted(own for own, count in counts.items() if count > 1)
        return cls(name, {level: i for i, level in enumerate(levels)})

    @property
    def width(self) -> int:
        """The number of features."""
        return len(self.levels) + 1

    def encode(self, cells: list[Any]) -> sparse.csr_array:
        """Return the features of some cells."""
        gap = len(self.levels)
        found = (gap if is_missing(cell) else self.levels.get(spell(cell), -1) for cell in cells)
        indices = np.fromiter(found, np.int32, len(cells))
        for level in dict.fromkeys(spell(cells[row]) for row in np.flatnonzero(indices < 0)):
            if (known := self._by_loose_spelling.get(_loosen(level))) is not None:
                warn(
                    f"Column {self.name!r} holds {level!r}, which counts for nothing, as in the "
                    f"fit it was {known!r}. Give the column the type and spelling that it had."
                )
                break
        offsets, indices = np.append(0, np.cumsum(indices >= 0)), indices[indices >= 0]
        return make_csr(np.ones(len(indices), np.float32), indices, offsets, self.width)

    @functools.cached_property
    def _by_loose_spelling(self) -> dict[str, str]:
        return {_loosen(level): level for level in self.levels}

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        return {"name": self.name, "levels": list(self.levels)}


Column = NumberColumn | CategoryColumn


def column_from_arrays(saved: dict[str, Any]) -> Column:
    """Open the saved form of either kind of column."""
    if "knots" in saved:
        require_array("a column's knots", saved["knots"], (None,))
        return NumberColumn(saved["name"], saved["knots"])
    if len(set(saved["levels"])) < len(saved["levels"]):
        raise damaged("a column has the same level twice")
    return CategoryColumn(saved["name"], {level: i for i, level in enumerate(saved["levels"])})


def spell(cell: Any) -> str:
    """Write a cell as text. True, 1 and 1.0 are alike, as a gap may change a column's type."""
    if isinstance(cell, NUMBERS) and math.isfinite(cell) and cell == int(cell):  # type: ignore[arg-type]
        return str(int(cell))  # type: ignore[arg-type]
    return str(cell)


def _loosen(level: str) -> str:
    """Return what a level still is after a change of type, as by a round trip through CSV."""
    plain = plain_spelling(level)
    try:
        number = float({"true": "1", "false": "0"}.get(plain, plain))
    except ValueError:
        return plain
    return spell(number) if number.is_integer() else f"{number:.6g}"  # float32 has those digits


def _is_phrase(level: str) -> bool:
    """Count characters in a script that may have no spaces."""
    return len(level.split()) >= 3 or (not level.isascii() and len(level) >= 10)


def as_floats(name: str, cells: list[Any]) -> np.ndarray:
    """Return a column's numbers, with NaN for a gap."""
    if not set(map(type, cells)) <= {int, float}:
        for row, cell in enumerate(cells):
            if not (isinstance(cell, NUMBERS) or is_missing(cell)):
                raise ValueError(
                    f"Row {row} of column {name!r} must be a number or missing; got "
                    f"{reprlib.repr(cell)}. Convert the column, as with pandas.to_numeric."
                )
        cells = [math.nan if is_missing(cell) else cell for cell in cells]
    values = np.array(cells, np.float64)
    if np.isinf(values).any():
        raise ValueError(
            f"Row {np.isinf(values).argmax()} of column {name!r} is infinite. "
            "Replace it with a number, or with NaN for a gap."
        )
    return values
