"""Columns that give the label away in the training rows, and in no others."""

import numpy as np

from sknbon._runtime.warn import warn
from sknbon._supervised.labels import Labels

_FEWEST_ROWS = 50
_MOST_SPARSE = 3  # numbers in a column's range for each row, as rows may have been dropped


def warn_of_row_numbers(columns: dict[str, np.ndarray], rows: np.ndarray, labels: Labels) -> None:
    """Warn of a column that numbers the `rows` of a file that was sorted by their labels."""
    for name, column in columns.items():
        values = column[rows]
        if len(rows) < _FEWEST_ROWS or (values != np.floor(values)).any():
            continue
        order = np.argsort(values)
        is_in_order = len(set(np.diff(order).tolist())) == 1
        is_dense = np.ptp(values) < _MOST_SPARSE * len(rows)
        if np.diff(values[order]).all() and (is_in_order or is_dense):
            strata = labels.strata()[order]
            by_chance = 1 - np.sum((np.bincount(strata) / len(rows)) ** 2)
            if np.mean(strata[1:] != strata[:-1]) < by_chance / 2:
                warn(
                    f"Column {name!r} looks like the row numbers of a table that was sorted by "
                    "its labels. It gives them away here but not in new rows, so validation_score_ "
                    "is too high. Drop the column, unless it is a real measurement."
                )
