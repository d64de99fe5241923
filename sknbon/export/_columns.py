"""The scores of a frame's numbers and categories, as `_frames.columns` encodes them."""

import numpy as np
from scipy import sparse

from sknbon._frames.columns import CategoryColumn, Column, NumberColumn
from sknbon.export._graph import FLOAT, INT, Value
from sknbon.export._tables import multiply

_GAPS = "", "nan", "NaN", "None", "null", "<NA>"
_TRUTHS = {"1": ("True", "true", "TRUE"), "0": ("False", "false", "FALSE")}


def score_column(cells: Value, column: Column, table: sparse.csr_array) -> Value:
    """Return the product of a column's features with a table."""
    if isinstance(column, CategoryColumn):
        return _score_categories(cells, column, table)
    return _score_numbers(cells, column, table)


def _score_categories(cells: Value, column: CategoryColumn, table: sparse.csr_array) -> Value:
    levels = dict.fromkeys(_GAPS, len(column.levels))
    for level, i in column.levels.items():
        levels |= dict.fromkeys(_TRUTHS.get(level, ()), i)
        if level.lstrip("-").isdecimal():
            levels[f"{level}.0"] = i
    levels |= column.levels
    found = cells.op(
        "LabelEncoder",
        keys_strings=list(levels),
        values_int64s=list(levels.values()),
        default_int64=-1,
    )
    rows = cells.size().arange()
    return multiply(rows, found.at_least(0), (found > -1).cast(FLOAT), cells.size(), table)


def _score_numbers(cells: Value, column: NumberColumn, table: sparse.csr_array) -> Value:
    knots = np.asarray(column.knots, np.float64)
    is_gap = cells.op("IsNaN")
    steps = (is_gap.where(knots[0], cells).column() - knots) / np.append(np.diff(knots), 1)
    ends = np.append(np.ones(len(knots) - 1), 0)
    places = steps.at_least(np.float64(0)).at_most(ends).op("ReduceSum", [1], keepdims=0)
    lower = is_gap.where(len(knots), places.cast(INT))
    share = (places - places.op("Floor")).cast(FLOAT)
    rows = cells.size().arange()
    return multiply(
        rows.join(rows),
        columns=lower.join((lower + 1).at_most(len(knots))),
        values=(share * -1.0 + 1.0).join(share),
        n_rows=cells.size(),
        table=table,
    )
