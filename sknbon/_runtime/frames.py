"""The one place that knows the libraries of frames: pandas, polars and Arrow, through narwhals."""

from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe, is_pandas_like_dataframe, is_pandas_like_series


def is_frame(X: object) -> bool:
    """Tell a frame from other containers, without importing its library."""
    return type(X) is not list and is_into_dataframe(X)  # narwhals would slow a single text


def column_labels(frame: Any) -> list[Any]:
    """Return the labels of the columns. In pandas they may repeat, and need not be strings."""
    return list((frame if is_pandas_like_dataframe(frame) else nw.from_native(frame)).columns)


def column_at(frame: Any, position: int) -> nw.Series:
    """Return one column."""
    if is_pandas_like_dataframe(frame):  # narwhals refuses a whole frame for a repeated label
        return nw.from_native(frame.iloc[:, position], series_only=True)
    return nw.from_native(frame, eager_only=True)[:, position]


def row_as_frame(X: Any) -> Any:
    """Turn a row, as pandas' ``frame.iloc[0]`` gives it, into a frame. Return all else as it is."""
    is_row = is_pandas_like_series(X) and all(isinstance(label, str) for label in X.index)
    return X.to_frame().T.infer_objects() if is_row else X


def pick_rows(X: Any, rows: np.ndarray) -> Any:
    """Return some rows of a frame, an array or a list, by position."""
    if is_frame(X) and not is_pandas_like_dataframe(X):
        return nw.from_native(X, eager_only=True)[rows.tolist()].to_native()
    if isinstance(X, list):
        return [X[row] for row in rows.tolist()]
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]
