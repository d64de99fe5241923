"""The graph of a CNN: its regions' responses, their pooling, and the top layer."""

import numpy as np

from sknbon._blend.cnn_member import CNNModel
from sknbon._cnn.fitted.cnn import FittedCNN
from sknbon._frames.columns import Column
from sknbon._linear.keys import hash_symbols
from sknbon.export._fields import Field, FieldScores, Texts
from sknbon.export._graph import FLOAT, Value
from sknbon.export._pooling import VALUES_AT_ONCE, StoredTable, pool, project, squares_of
from sknbon.export._regions import Line
from sknbon.export._side_inputs import SideInputs, without_slabs
from sknbon.export._vocabulary import characters_of, knows

_MOST_REGIONS_AT_ONCE = 512


def cnn_characters(cnn: FittedCNN) -> set[str]:
    """Return those of its vocabularies."""
    vocabulary, embedding = cnn.inputs
    return characters_of(vocabulary) | (characters_of(embedding.vocabulary) if embedding else set())


def pool_features(cnn: FittedCNN, field: Field) -> Value:
    """Do as `pool_features` of the CNNs does."""
    shape = cnn.network.architecture
    vocabulary, embedding = cnn.inputs
    line = Line(field, max(shape.region_sizes) + (max(embedding.radii) if embedding else 0))
    tree = vocabulary.ngrams
    ranks = tree.column[: len(tree.symbols)] + 1
    words = line.spread(field.hashes.look_up(hash_symbols(tree.symbols).view(np.int64), ranks))
    side = SideInputs(cnn, field, line) if shape.has_side else None
    first, *others = (
        _pool_branch(cnn, branch, field, line, words, side) for branch in range(shape.n_branches)
    )
    return first.join(*others, axis=1)


def score_cnn(cnn: FittedCNN, field: Field) -> Value:
    """Do as `FittedCNN.score` does."""
    return project(pool_features(cnn, field), cnn.coefficients.T) + cnn.network.intercept


def _pool_branch(
    cnn: FittedCNN, branch: int, field: Field, line: Line, words: Value, side: SideInputs | None
) -> Value:
    """Return a branch's normalised responses: for each row, by unit and then by filter."""
    network = cnn.network
    shape = network.architecture
    size = shape.region_sizes[branch]
    filters = without_slabs(network.filters[branch], shape.n_filters)
    table = StoredTable(words.graph, filters)
    bias = filters[-1].astype(np.float32)
    respond_to_side = side.for_branch(branch) if side else None

    is_known = line.is_token if side else words > 0
    starts = line.place_regions(
        size, shape.strides[branch], is_known if shape.variable_stride else None
    )
    # The added row is there only so that there is a region, and one is enough.
    starts = starts.keep(line.rows[starts].shifted(1, -1) < field.n_rows - 1)
    rows = line.rows[starts]
    n_regions = rows.bincount(field.n_rows)
    ranks = rows.size().arange() - n_regions.cumsum(exclusive=True)[rows]
    cells = rows * shape.n_units + ranks * shape.n_units // n_regions[rows]

    def reduce(start: Value, stop: Value) -> Value:
        firsts = starts.cut(start, stop)
        inside = words.op("Gather", firsts.column() + np.arange(size))
        own = _once_each(inside, size) if shape.is_bow else inside * size + np.arange(size)
        responses = table.rows(own).op("ReduceSum", [1], keepdims=0) * table.unit
        if respond_to_side:
            responses = responses + respond_to_side(firsts)
        if shape.is_max:  # the bias and the rectifier keep the order, so they can come after
            return (responses.op("ReduceMax", [0], keepdims=0) + bias).op("Relu")
        return (responses + bias).op("Relu").op("ReduceSum", [0], keepdims=0)

    at_once = min(1 + VALUES_AT_ONCE // (size * shape.n_filters), _MOST_REGIONS_AT_ONCE)
    n_cells = field.n_rows * shape.n_units
    pooled = pool(
        cells, n_cells, shape.n_filters, at_once, reduce, "max" if shape.is_max else "add"
    )
    if not shape.is_max:
        pooled = pooled / cells.bincount(n_cells).at_least(1).cast(FLOAT).column()
    pooled = pooled * float(network.scale)
    normalized = pooled / (squares_of(pooled) + 1.0).sqrt()
    return normalized.reshape([-1, shape.n_units * shape.n_filters])


def _once_each(words: Value, size: int) -> Value:
    """Make a word unknown where it has come earlier in its region."""
    is_same = words.op("Unsqueeze", [2]).equals(words.op("Unsqueeze", [1]))
    is_repeat = is_same & np.tri(size, k=-1, dtype=bool)
    return (is_repeat.cast(FLOAT).op("ReduceMax", [2], keepdims=0) > 0.0).where(0, words)


class CNNGraph:
    """The `ScorerGraph` of a `CNNModel`."""

    def __init__(self, model: CNNModel) -> None:
        self._cnn = model.cnn

    def characters(self) -> set[str]:
        """Return those of the vocabularies."""
        return cnn_characters(self._cnn)

    def score_texts(self, texts: Texts) -> list[FieldScores]:
        """Return the scores of the joined fields."""
        field, cnn = texts.joined, self._cnn
        return [FieldScores(field, score_cnn(cnn, field), knows(field, cnn.inputs.vocabulary))]

    def score_columns(self, columns: list[tuple[Column, Value]]) -> list[Value]:
        """Return nothing, as it reads none."""
        return []
