"""Sums and maxima of many rows of a dense table, with bounded memory."""

from collections.abc import Callable

import numpy as np

from sknbon._runtime.packing import round_to_int8
from sknbon.export._graph import DOUBLE, FLOAT, Graph, Value, expand, tensor_type

VALUES_AT_ONCE = 2**21


class StoredTable:
    """A table in the narrowest type that holds it, which `compress` may have chosen.

    A row's true values are `unit` times those that `rows` gives.
    """

    def __init__(self, graph: Graph, table: np.ndarray) -> None:
        self.width = table.shape[1]
        self.unit = 1.0
        if table.itemsize > 1 and table.size:
            steps, [unit] = round_to_int8(table)
            # Integers were rounded again when they were expanded.
            slack = 0.501 if table.dtype.kind == "i" else 1e-4 * unit
            if abs(steps * unit - table).max() <= slack:
                table, self.unit = steps, float(unit)
            elif table.dtype == np.float32:
                halves = (table / unit).astype(np.float16)
                if np.allclose(halves * unit, table, 1e-6, 0):
                    table, self.unit = halves, float(unit)
        self._values = graph.constant(table)

    def rows(self, rows: Value) -> Value:
        """Return some rows in float32. `rows` may have any shape."""
        return self._values.op("Gather", rows).cast(FLOAT)


def pool(
    cells: Value,
    n_cells: Value,
    width: int,
    size: int,
    reduce: Callable[[Value, Value], Value],
    reduction: str = "add",
) -> Value:
    """Return the (n_cells, width) sums, or maxima from 0 up, of some items whose `cells` rise.

    `reduce` gives that of the items from a start to a stop: at most `size`, all in one cell. So
    a long text takes bounded memory, and no rounding depends on the rest of the batch.
    """
    counts = cells.bincount(n_cells)
    numbers, owners = expand(counts * 0, (counts + (size - 1)) // size)
    starts = counts.cumsum(exclusive=True)[owners] + numbers * size
    stops = (starts + size).at_most(counts.cumsum()[owners])
    [parts] = cells.graph.loop(
        owners.size(), lambda step: [reduce(starts[step], stops[step])], [], [tensor_type(FLOAT)]
    )
    places = (owners.column() * width + np.arange(width)).reshape([-1])
    joined = parts.reshape([-1]).add_up(places, n_cells * width, np.float32, reduction)
    return joined.reshape([-1, width])


def sum_rows(rows: Value, columns: Value, values: Value, n_rows: Value, table: np.ndarray) -> Value:
    """Return the product of a sparse array, given by its entries, with a dense table."""
    stored = StoredTable(rows.graph, table)

    def add(start: Value, stop: Value) -> Value:
        return values.cut(start, stop).op("MatMul", stored.rows(columns.cut(start, stop)))

    size = 1 + VALUES_AT_ONCE // stored.width
    return pool(rows, n_rows, stored.width, size, add) * stored.unit


def project(vectors: Value, coefficients: np.ndarray) -> Value:
    """Multiply in float32, for which the runtime lays out the weights once, when it loads them."""
    return vectors.op("MatMul", np.asarray(coefficients, np.float32))


def squares_of(vectors: Value) -> Value:
    """Return each row's squared length, as a column."""
    wide = vectors.cast(DOUBLE)
    return (wide * wide).op("ReduceSum", [1]).cast(FLOAT)
