"""The product of sparse rows of features with a table of weights."""

import numpy as np
from scipy import sparse

from sknbon._runtime.arrays import number_places
from sknbon.export._graph import DOUBLE, FLOAT, Graph, Value, expand

_FEWEST_DENSE_OUTPUTS = 16
_MOST_COMMON_FEATURES = 1000
_MOST_DENSE_WEIGHTS = 2**18


def multiply_common_apart(
    rows: Value,
    columns: Value,
    values: Value,
    n_rows: Value,
    table: sparse.csr_array,
    order: np.ndarray,
) -> Value:
    """Do as `multiply` does, but for the features that come first in `order` by a dense product.

    They have weights for most of many outputs, and would take most of the time.
    """
    graph = rows.graph
    common = order[: min(_MOST_COMMON_FEATURES, _MOST_DENSE_WEIGHTS // table.shape[1])]
    if table.shape[1] < _FEWEST_DENSE_OUTPUTS or not len(common):
        return multiply(rows, columns, values, n_rows, table)
    places = number_places(common, table.shape[0]) + 1
    width = len(common) + 1
    rest = sparse.diags_array(np.float32(places == 0)) @ table
    weights = np.vstack([np.zeros(table.shape[1], np.float32), table[common].toarray()])
    dense = values.add_up(
        rows * width + graph.integers(places)[columns], n_rows * width, np.float32
    )
    # In float64, as a product's rounding depends on the size of the batch.
    product = (
        dense.reshape([-1, width]).cast(DOUBLE).op("MatMul", _weights(graph, weights).cast(DOUBLE))
    )
    return multiply(rows, columns, values, n_rows, rest.tocsr()) + product.cast(FLOAT)


def multiply(
    rows: Value, columns: Value, values: Value, n_rows: Value, table: sparse.csr_array
) -> Value:
    """Return the dense product of a sparse array, given by its entries, with a table."""
    graph = rows.graph
    n_outputs = table.shape[1]
    lengths = graph.integers(np.diff(table.indptr))
    places, owners = expand(lengths.cumsum(exclusive=True)[columns], lengths[columns])
    cells = (rows * n_outputs)[owners] + graph.integers(np.append(table.indices, 0))[places]
    products = values[owners] * _weights(graph, np.append(table.data, np.float32(0)))[places]
    return products.add_up(cells, n_rows * n_outputs, np.float32).reshape([-1, n_outputs])


def _weights(graph: Graph, weights: np.ndarray) -> Value:
    """Store them as int8, if `compress` has rounded them so."""
    unit = abs(weights[weights != 0]).min(initial=np.inf)
    steps = np.rint(weights / unit)
    if np.isfinite(unit) and abs(steps).max() < 128 and np.allclose(steps * unit, weights, 1e-6, 0):
        return graph.constant(steps.astype(np.int8)).cast(FLOAT) * float(unit)
    return graph.constant(weights)
