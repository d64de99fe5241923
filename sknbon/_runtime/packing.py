"""The saved form of a compressed estimator: tables rounded, and every array deflated.

A packed array is a dict with the key "deflated". Its bytes are grouped by their place in a
number before zlib sees them, which makes small integers take little room. Of integers that
rise, the steps are stored.
"""

import zlib
from typing import Any

import numpy as np

from sknbon._runtime.parameters import check_count, require

DTYPES = (np.float32, np.float16, np.int8)

_TABLES = "weights", "tables"  # the keys under which saved forms keep what may be rounded


def check_compression(dtype: Any, max_features: Any) -> None:
    """Check the arguments of a ``compress`` method."""
    holds = any(dtype in (kind, np.dtype(kind).name) for kind in DTYPES)
    require(holds, "dtype", dtype, "'int8', 'float16' or 'float32'")
    check_count("max_features", max_features, None)


def round_to_int8(values: np.ndarray, axis: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return integers from -127 to 127, and the unit of those along `axis`, or of them all."""
    largest = abs(values).max(axis, initial=0, keepdims=True).astype(np.float32)
    scaled = values / np.where(largest > 0, largest, 1)
    scaled *= 127
    return np.rint(scaled, out=scaled).astype(np.int8), largest.ravel() / 127


def pack(saved: Any, dtype: Any, is_table: bool = False) -> Any:
    """Return a saved form with its tables rounded to `dtype`, and its arrays deflated."""
    if isinstance(saved, dict):
        return {key: pack(own, dtype, is_table or key in _TABLES) for key, own in saved.items()}
    if isinstance(saved, list):
        return [pack(own, dtype, is_table) for own in saved]
    if not isinstance(saved, np.ndarray):
        return saved
    values, unit = np.ascontiguousarray(saved), None
    if is_table and np.dtype(dtype).itemsize < saved.itemsize:
        values, [unit] = round_to_int8(saved)
        unit = float(unit) or 1.0
        values = values if np.dtype(dtype) == np.int8 else (saved / np.float32(unit)).astype(dtype)
    is_rising = values.dtype.kind == "i" and values.ndim == 1 and (values[:-1] <= values[1:]).all()
    values = np.diff(values, prepend=values.dtype.type(0)) if is_rising else values
    planes = values.reshape(-1).view(np.uint8).reshape(-1, values.itemsize).T
    return {
        "deflated": np.frombuffer(zlib.compress(planes.tobytes(), level=3), np.uint8),
        "stored_as": values.dtype.str,
        "dtype": saved.dtype.str,
        "shape": list(saved.shape),
        "unit": unit,
        "is_rising": bool(is_rising),
    }


def unpack(packed: Any) -> Any:
    """Return the saved form that `pack` was given, but for its rounding."""
    if isinstance(packed, list):
        return list(map(unpack, packed))
    if not isinstance(packed, dict):
        return packed
    if "deflated" not in packed:
        return {key: unpack(own) for key, own in packed.items()}
    stored_as = np.dtype(packed["stored_as"])
    planes = np.frombuffer(zlib.decompress(packed["deflated"].tobytes()), np.uint8)
    values = planes.reshape(stored_as.itemsize, -1).T.copy().view(stored_as)
    if packed.get("is_rising"):  # from format version 4
        values = np.cumsum(values, dtype=stored_as)
    if packed["unit"] is not None:
        values = values * np.float32(packed["unit"])
        values = values if np.dtype(packed["dtype"]).kind == "f" else np.rint(values, out=values)
    return values.astype(packed["dtype"], copy=False).reshape(packed["shape"])
