"""Schema: what each column of a frame is, and how it is read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import narwhals as nw
import numpy as np

from sknbon._bag.documents import read
from sknbon._frames.columns import (
    NUMBERS,
    CategoryColumn,
    Column,
    NumberColumn,
    as_floats,
    column_from_arrays,
)
from sknbon._frames.records import Records, join_strings
from sknbon._frames.vectors import VectorColumn, holds_vectors
from sknbon._runtime.frames import column_at, column_labels, is_frame
from sknbon._runtime.warn import warn
from sknbon._text.analyzer import Analyzer
from sknbon._text.validation import check_texts, is_missing


@dataclass(frozen=True)
class Schema:
    """The names of the text fields, and the other columns. Both are empty for plain texts."""

    fields: list[str]
    columns: list[Column]
    vectors: Sequence[VectorColumn] = ()

    @classmethod
    def fit(cls, X: Any) -> Self:
        """Tell the columns of `X` apart by their types."""
        if not is_frame(X):
            return cls([], [])
        if len(labels := column_labels(X)) == 1:  # it holds texts, in any form that a list could
            return cls([name for name in labels if isinstance(name, str)], [])
        fields, columns, vectors = [], [], []
        for name, series in _by_name(X, list(map(str, labels))).items():
            cells = series.to_list()
            if cells and all(map(is_missing, cells)):
                warn(f"Column {name!r} of X has no values, so the model will never read it.")
            elif holds_vectors(cells):
                vectors.append(VectorColumn.fit(name, cells))
            elif kind := _kind_of(name, series.dtype, cells):
                columns.append(kind.fit(name, cells))
            else:
                fields.append(name)
        if not fields:
            raise _no_strings(labels)
        return cls(fields, columns, vectors)

    @classmethod
    def fit_texts(cls, X: Any) -> Self:
        """Do as `fit` does for a model that reads only texts, and warn of the other columns."""
        if not is_frame(X) or X.shape[1] == 1:
            return cls.fit(X)
        columns = _by_name(X, list(map(str, column_labels(X))))
        fields = [name for name, own in columns.items() if _holds_strings(own)]
        if not fields:
            raise _no_strings(list(columns))
        if others := [name for name in columns if name not in fields]:
            warn(f"Only the columns of strings are read. These are left out: {others}.")
        return cls(fields, [])

    @property
    def names(self) -> list[str]:
        """The names of the fields, and then of the other columns."""
        return [*self.fields, *(own.name for own in (*self.columns, *self.vectors))]

    def split(self, X: Any) -> dict[str, Any]:
        """Return the columns that the model reads, in the order of `names`."""
        if not (names := self.names):
            return {"": X}
        is_unnamed = is_frame(X) and X.shape[1] == 1 and not isinstance(column_labels(X)[0], str)
        if len(names) == 1 and (is_unnamed or not is_frame(X)):
            return {"": X}
        if not is_frame(X):
            raise ValueError(
                f"This model was fitted on a frame, so X must be a pandas or polars DataFrame, "
                f"or an Arrow table, with the columns {names}; got a {type(X).__name__}."
            )
        return _by_name(X, names)

    def numbers(self, X: Any) -> dict[str, np.ndarray]:
        """Return the values of each column of numbers."""
        names = [own.name for own in self.columns if isinstance(own, NumberColumn)]
        return {name: as_floats(name, self.split(X)[name].to_list()) for name in names}

    def read(self, X: Any, analyzer: Analyzer) -> Records:
        """Tokenize the fields of `X`, and encode its other columns."""
        parts = self.split(X)
        texts = {name: parts[name] for name in list(parts)[: len(self.fields) or 1]}
        columns = [own.encode(parts[own.name].to_list()) for own in self.columns]
        vectors = [own.encode(parts[own.name].to_list()) for own in self.vectors]
        fields = [
            read(own, analyzer, f"column {name!r}" if len(parts) > 1 else "X")
            for name, own in texts.items()
        ]
        return Records(
            fields, columns, lambda: join_strings(texts.values(), analyzer.cleaner), vectors
        )

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        return {
            "fields": self.fields,
            "columns": [own.to_arrays() for own in self.columns],
            "vectors": [own._asdict() for own in self.vectors],
        }

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form."""
        vectors = [VectorColumn(**own) for own in saved.get("vectors", ())]
        return cls(saved["fields"], list(map(column_from_arrays, saved["columns"])), vectors)


def _by_name(frame: Any, names: list[str]) -> dict[str, Any]:
    """Return some columns of a frame, which must have each of them once."""
    labels = list(map(str, column_labels(frame)))
    given, counts = {label: position for position, label in enumerate(labels)}, Counter(labels)
    if lacking := [name for name in names if name not in given]:
        raise ValueError(
            f"X lacks the columns {lacking}, which this model was fitted on. It has {list(given)}."
        )
    if repeated := [name for name in names if counts[name] > 1]:
        raise ValueError(f"X has more than one column named {repeated[0]!r}. Rename or drop one.")
    return {name: column_at(frame, given[name]) for name in names}


def _no_strings(labels: list[Any]) -> ValueError:
    return ValueError(
        f"X has no column of strings among {labels}. Pass the texts too. If "
        "they are categorical, convert them, as with astype(str)."
    )


def _holds_strings(series: Any) -> bool:
    is_category = series.dtype in (nw.Categorical, nw.Enum)
    return not is_category and any(isinstance(cell, str | bytes) for cell in series.to_list())


def _kind_of(name: str, dtype: Any, cells: list[Any]) -> type[Column] | None:
    """Return the class that encodes a column, or None if it is a text field."""
    kinds = {type(cell) for cell in cells if not is_missing(cell)}
    if dtype in (nw.Categorical, nw.Enum):
        return CategoryColumn
    if any(issubclass(kind, str | bytes) for kind in kinds):
        check_texts(cells, "empty", f"column {name!r}")
        return None
    if not kinds:  # there are no rows
        return None
    if kinds <= {bool, np.bool_}:
        return CategoryColumn
    if all(issubclass(kind, NUMBERS) for kind in kinds):
        return NumberColumn
    held = " and ".join(sorted(kind.__name__ for kind in kinds))
    raise ValueError(
        f"Column {name!r} of X holds {held} values. A column must hold strings, numbers, "
        "booleans, categories or vectors. Convert it, such as a date to its weekday, or drop it."
    )
