"""The one place that knows the libraries of frames: pandas, polars and Arrow, through narwhals."""

from typing import Any

import narwhals as nw
from narwhals.dependencies import is_into_dataframe, is_pandas_like_dataframe, is_pandas_like_series


def is_frame(X: object) -> bool:
    """Tell a frame from other containers, without importing its library."""
    return is_into_dataframe(X)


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


def take_rows(X: Any, rows: slice) -> Any:
    """Return a run of the rows of a frame or a list, by position."""
    return X.iloc[rows] if is_pandas_like_dataframe(X) else X[rows]
