"""The one place that knows the libraries of frames: pandas, polars and Arrow, through narwhals."""

from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import (
    is_into_dataframe,
    is_pandas_like_dataframe,
    is_pandas_like_series,
    is_pyarrow_table,
)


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
        return nw.from_native(_without_views(X), eager_only=True)[rows.tolist()].to_native()
    if isinstance(X, list):
        return [X[row] for row in rows.tolist()]
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def _without_views(frame: Any) -> Any:
    """Arrow cannot take rows of the strings that polars gives it."""
    if not is_pyarrow_table(frame):
        return frame
    import pyarrow as pa

    def plain(kind: Any) -> Any:
        if pa.types.is_large_list(kind) or pa.types.is_list(kind):
            return pa.large_list(plain(kind.value_type))
        return {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}.get(
            kind, kind
        )

    return frame.cast(pa.schema([own.with_type(plain(own.type)) for own in frame.schema]))
