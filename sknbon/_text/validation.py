"""The one check of text input, whatever container it comes in."""

import math
import reprlib
import sys
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import numpy as np
from scipy import sparse

from sknbon._runtime.frames import column_at, is_frame

# Either every row is a string, or every row is a list of tokens.
Rows = list[str] | list[list[str]]

# What code raises when it is given input of a kind that it was not written for.
WRONG_INPUT = ValueError, TypeError, LookupError, AttributeError, AssertionError

_BYTES_PER_BATCH = 2**23
_BYTES_PER_TOKEN = 50  # of a short Python string


def check_texts(X: Any, on_missing: str, name: str = "X", first_row: int = 0) -> Rows:
    """Return the rows of `X`, by position, as strings or as lists of tokens."""
    rows = rows_of(X, name)
    if set(map(type, rows)) <= {str}:
        return rows
    check_row = _check_tokens if any(isinstance(row, list) for row in rows) else _check_text
    for i, row in enumerate(rows):
        where = f"Row {first_row + i} of {name}"
        if not is_missing(row):
            rows[i] = check_row(row, where)
        elif on_missing == "empty":
            rows[i] = [] if check_row is _check_tokens else ""
        else:
            raise ValueError(
                f"{where} is missing ({row!r}). Drop or fill it, or pass "
                "on_missing='empty' to read a missing value as an empty text."
            )
    return rows


def is_stream(X: object) -> bool:
    """Tell whether `X` gives its rows one by one, and need not hold them."""
    return isinstance(X, Iterable) and not hasattr(X, "__len__")


def check_batches(stream: Iterable[Any], on_missing: str, name: str) -> Iterator[Rows]:
    """Check a stream as `check_texts` would, a few megabytes of it at a time."""
    first_row, examples = 0, {}
    for rows in _batches(stream):
        texts = check_texts(rows, on_missing, name, first_row)
        if given := next((row for row in enumerate(texts, first_row) if row[1]), None):
            examples[type(given[1])] = given
        if len(examples) > 1:
            _check_tokens(examples[str][1], f"Row {examples[str][0]} of {name}")
        yield texts
        first_row += len(rows)


def _batches(stream: Iterable[Any]) -> Iterator[list[Any]]:
    rows, n_bytes = [], 0
    for row in stream:
        rows.append(row)
        n_bytes += sys.getsizeof(row) + (_BYTES_PER_TOKEN * len(row) if type(row) is list else 0)
        if n_bytes >= _BYTES_PER_BATCH:
            yield rows
            rows, n_bytes = [], 0
    if rows:
        yield rows


def is_missing(value: object) -> bool:
    """Tell whether `value` is one of the ways to write "no value"."""
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    pandas = sys.modules.get("pandas")
    return value is None or (pandas is not None and (value is pandas.NA or value is pandas.NaT))


def rows_of(X: Any, name: str = "texts") -> list[Any]:
    """Unpack a container into a new list, without building a fixed-width array."""
    expected = f"{name} must be a list, array or Series of texts"
    if isinstance(X, str | bytes | bytearray):
        raise ValueError(f"{expected}; got a single string. For one text, pass [text].")
    if sparse.issparse(X):
        raise ValueError(f"{expected}; got a sparse matrix. Pass the texts themselves.")
    if isinstance(X, Mapping | Set):
        remedy = "list(texts.values())" if isinstance(X, Mapping) else "sorted(texts)"
        raise ValueError(f"{expected}; got a {type(X).__name__}. Pass {remedy}.")
    shape = getattr(X, "shape", None)
    if shape is not None and len(shape) != 1:
        if tuple(shape[1:]) != (1,):
            raise ValueError(
                f"{expected}, or have one column; got shape {tuple(shape)}. Select the text "
                "column. For several, pass a frame to TextClassifier or to a ColumnTransformer. "
                "A matrix of counts must be sparse."
            )
        X = _only_column(X)
    for method in ("to_pylist", "to_list", "tolist"):  # Arrow; pandas and polars; NumPy
        if hasattr(X, method):
            return list(getattr(X, method)())
    if isinstance(X, Iterable):
        return list(X)
    if hasattr(X, "__array__"):
        return rows_of(np.asarray(X), name)
    raise ValueError(f"{expected}; got {reprlib.repr(X)}.")


def _only_column(frame: Any) -> Any:
    if is_frame(frame):
        return column_at(frame, 0)
    if hasattr(frame, "column_names"):  # Hugging Face's Dataset
        return frame[frame.column_names[0]]
    return (frame if np.ma.isMaskedArray(frame) else np.asarray(frame))[:, 0]


def _check_text(row: object, where: str) -> str:
    if isinstance(row, str):
        return str.__str__(row)  # the characters of an enum or a NumPy string, as a str
    if not isinstance(row, bytes):
        remedy = "Convert it with str(), or drop it."
        if isinstance(row, tuple | np.ndarray):
            remedy = "For tokens, pass [list(row) for row in X]."
        elif isinstance(row, Mapping):
            remedy = "Pass the column that holds the texts, as in [row['text'] for row in X]."
        raise ValueError(
            f"{where} must be a text; got the {type(row).__name__} {reprlib.repr(row)}. {remedy}"
        )
    try:
        return row.decode()
    except UnicodeDecodeError as error:
        raise ValueError(
            f"{where} is bytes that are not UTF-8 ({error.reason} at byte {error.start}). "
            "Decode it with its own encoding first."
        ) from None


def _check_tokens(row: object, where: str) -> list[str]:
    if not isinstance(row, list):
        raise ValueError(
            f"{where} is {reprlib.repr(row)}, but other rows are lists of tokens. "
            "Pass every row as a text, or every row as a list of tokens."
        )
    if all(type(token) is str for token in row):
        return row
    return [_check_text(token, f"{where}: token {i}") for i, token in enumerate(row)]
