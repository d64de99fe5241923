"""Schema: what each column of a pandas or polars frame is, and how it is read."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sknbon._bag.documents import read
from sknbon._bag.records import Records
from sknbon._blend.columns import NUMBERS, CategoryColumn, Column, NumberColumn, column_from_arrays
from sknbon._text.analyzer import Analyzer
from sknbon._text.validation import check_texts, is_missing


def is_frame(X: object) -> bool:
    """Tell a pandas or polars DataFrame from other containers, without importing either."""
    return hasattr(type(X), "columns") and (hasattr(X, "iloc") or hasattr(X, "to_series"))


@dataclass(frozen=True)
class Schema:
    """The names of the text fields, and the other columns. Both are empty for plain texts."""

    fields: list[str]
    columns: list[Column]

    @classmethod
    def fit(cls, X: Any) -> Self:
        """Tell the columns of `X` apart by their types."""
        if not is_frame(X):
            return cls([], [])
        if X.shape[1] == 1:  # it holds texts, in any form that a list could
            return cls([name for name in X.columns if isinstance(name, str)], [])
        fields, columns = [], []
        for name, series in _by_name(X, list(map(str, X.columns))).items():
            cells = series.to_list()
            if kind := _kind_of(name, str(series.dtype), cells):
                columns.append(kind.fit(name, cells))
            else:
                fields.append(name)
        if not fields:
            raise ValueError(
                f"X has no column of strings among {list(X.columns)}. Pass the texts too. If "
                "they are categorical, convert them, as with astype(str)."
            )
        return cls(fields, columns)

    @property
    def names(self) -> list[str]:
        """The names of the fields, and then of the other columns."""
        return [*self.fields, *(column.name for column in self.columns)]

    def split(self, X: Any) -> dict[str, Any]:
        """Return the columns that the model reads, in the order of `names`."""
        names = self.names
        is_unnamed = is_frame(X) and X.shape[1] == 1 and not isinstance(X.columns[0], str)
        if len(names) <= 1 and (not names or is_unnamed or not is_frame(X)):
            return {"": X}
        if not is_frame(X):
            raise ValueError(
                f"This model was fitted on a frame, so X must be a pandas or polars DataFrame "
                f"with the columns {names}; got a {type(X).__name__}."
            )
        return _by_name(X, names)

    def read(self, X: Any, analyzer: Analyzer) -> Records:
        """Tokenize the fields of `X`, and encode its other columns."""
        parts = self.split(X)
        if len(parts) == 1:
            [texts] = parts.values()
            return Records([read(texts, analyzer)])
        columns = [own.encode(parts[own.name].to_list()) for own in self.columns]
        fields = [read(parts[name], analyzer, f"column {name!r}") for name in self.fields]
        return Records(fields, columns)

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        return {"fields": self.fields, "columns": [own.to_arrays() for own in self.columns]}

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form."""
        return cls(saved["fields"], list(map(column_from_arrays, saved["columns"])))


def label_names(y: Any) -> np.ndarray | None:
    """Return the column names of a frame, if they are distinct strings."""
    names = list(y.columns) if is_frame(y) else []
    is_named = all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
    return np.array(names, object) if names and is_named else None


def _by_name(frame: Any, names: list[str]) -> dict[str, Any]:
    """Return some columns of a frame, which must have each of them once."""
    given = {str(label): label for label in frame.columns}
    counts = Counter(map(str, frame.columns))
    if lacking := [name for name in names if name not in given]:
        raise ValueError(
            f"X lacks the columns {lacking}, which this model was fitted on. It has {list(given)}."
        )
    if repeated := [name for name in names if counts[name] > 1]:
        raise ValueError(f"X has more than one column named {repeated[0]!r}. Rename or drop one.")
    return {name: frame[given[name]] for name in names}


def _kind_of(name: str, dtype: str, cells: list[Any]) -> type[Column] | None:
    """Return the class that encodes a column, or None if it is a text field."""
    kinds = {type(cell) for cell in cells if not is_missing(cell)}
    if dtype.lower().startswith(("categor", "enum", "dictionary")):
        return CategoryColumn
    if any(issubclass(kind, str | bytes) for kind in kinds):
        check_texts(cells, "empty", f"column {name!r}")
        return None
    if not kinds and dtype.lower().startswith(("str", "object")):
        return None
    if kinds and kinds <= {bool, np.bool_}:
        return CategoryColumn
    if all(issubclass(kind, NUMBERS) for kind in kinds):
        return NumberColumn
    held = " and ".join(sorted(kind.__name__ for kind in kinds))
    raise ValueError(
        f"Column {name!r} of X holds {held} values. A column must hold strings, numbers, "
        "booleans or categories. Convert it, such as a date to its weekday, or drop it."
    )
