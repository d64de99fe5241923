"""The step of row-wise AdaGrad."""

from typing import Any

import numpy as np

from sknbon._runtime.jit import helper
from sknbon._runtime.simd import WIDE, fma, load_row, multiply, splat_wide, store_row, total


@helper
def step_row(table: np.ndarray, history: np.ndarray, row: int, gradient: Any, rate: float) -> None:
    """Add a row's gradient to its history, and move the row against it."""
    history[row] += total(multiply(gradient, gradient)) * np.float32(1 / WIDE)
    size = -np.float32(rate) / np.sqrt(history[row])
    store_row(table, row, fma(splat_wide(size), gradient, load_row(table, row)))
