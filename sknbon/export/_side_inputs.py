"""What a CNN's regions get from their tokens' subwords, and from the region embedding."""

import itertools
from collections.abc import Callable

import numpy as np

from sknbon._cnn.fitted.cnn import FittedCNN
from sknbon._cnn.region_embedding.embedding import RegionEmbedding
from sknbon.export._fields import Field
from sknbon.export._graph import FLOAT, Value
from sknbon.export._pooling import StoredTable
from sknbon.export._regions import Line
from sknbon.export._vocabulary import find_ngrams, find_subwords

Window = Callable[[Value, Value], Value]  # a row for each place, from a start to a stop


def without_slabs(weights: np.ndarray, n_filters: int) -> np.ndarray:
    """Turn (n_slabs, n_rows, SLAB) into (n_rows, n_filters)."""
    return np.hstack(list(weights))[:, :n_filters]


class SideInputs:
    """Those of a line of tokens."""

    def __init__(self, cnn: FittedCNN, field: Field, line: Line) -> None:
        vocabulary, embedding = cnn.inputs
        self._network = cnn.network
        self._line = line
        self._subwords = find_subwords(field, vocabulary)
        self._embed = _embedder(embedding, field, line) if embedding else None

    def for_branch(self, branch: int) -> Callable[[Value], Value]:
        """Return a function from some rising starts of regions to what those get."""
        shape = self._network.architecture
        size = shape.region_sizes[branch]
        weights = without_slabs(self._network.side[branch], shape.n_filters)
        windows = []
        if self._subwords:
            windows.append(self._respond_to_subwords(weights))
        if self._embed:
            windows.append(self._respond_to_regions(weights[shape.n_subwords :]))
        read = np.arange(size) if shape.is_bow else np.array([(size - 1) // 2])

        def respond(firsts: Value) -> Value:
            start, stop = firsts.cut([0], [1]), firsts.cut([-1]) + size
            first, *others = (window(start, stop) for window in windows)
            by_place = sum(others, first)
            found = by_place.op("Gather", (firsts - start).column() + read)
            return found.op("ReduceSum", [1], keepdims=0)

        return respond

    def _respond_to_subwords(self, weights: np.ndarray) -> Window:
        assert self._subwords
        line = self._line
        columns = self._subwords.columns - self._network.architecture.n_words
        table = StoredTable(columns.graph, weights)
        counts = line.places[self._subwords.tokens].bincount(line.size)
        offsets = counts.cumsum(exclusive=True).join(columns.size())
        factors = counts.at_least(1).cast(FLOAT).sqrt().op("Reciprocal") * (2 * table.unit)

        def respond(start: Value, stop: Value) -> Value:
            bounds = offsets.cut(start, stop + 1)
            first = bounds.cut([0], [1])
            # One more row, so that the running sums go on to the last bound.
            rows = table.rows(columns.cut(first, bounds.cut([-1])).join([0]))
            sums = rows.cumsum(exclusive=True).op("Gather", bounds - first)
            return (sums.cut([1]) - sums.cut([0], [-1])) * factors.cut(start, stop).column()

        return respond

    def _respond_to_regions(self, weights: np.ndarray) -> Window:
        embed = self._embed
        assert embed
        scaled = np.float32(self._network.architecture.region_unit) * weights
        table = self._line.size.graph.constant(scaled)
        return lambda start, stop: embed(start, stop).op("MatMul", table)


def _embedder(embedding: RegionEmbedding, field: Field, line: Line) -> Window:
    """Do as `RegionEmbedding.embed` does, with zeros in the gaps."""
    graph = line.size.graph
    longest = max(1, embedding.vocabulary.ngrams.longest)
    found = find_ngrams(field, embedding.vocabulary)
    cells = found.lengths * line.size + line.places[found.tokens]
    # For each length and place, the row of the n-gram that starts there. Row 0 is for none.
    rows = (found.columns + 1).add_up(cells, line.size * longest).reshape([longest, -1])
    tables = [StoredTable(graph, np.pad(own, [(1, 0), (0, 0)])) for own in embedding.tables]
    whitening = graph.constant(without_slabs(embedding.whitening, embedding.n_components))
    shift = graph.constant(embedding.shift.astype(np.float32))
    is_token = line.is_token.cast(FLOAT)

    def embed_part(start: Value, stop: Value, radius: int, table: StoredTable) -> Value:
        around = rows.op("Slice", start - radius, stop + radius, [1])
        by_length = [table.rows(around.op("Gather", i)) for i in range(longest)]
        up_to = list(itertools.accumulate(by_length))
        terms = []
        for i in range(2 * radius + 1):  # the n-grams at the region's ith token that end inside it
            room = 2 * radius + 1 - i
            terms.append(up_to[min(room, longest) - 1].cut([i], stop - start + i))
        hidden = (graph.op("Sum", *terms) * table.unit).op("Relu")
        return hidden / (hidden.op("ReduceSumSquare", [1]) + 1.0).sqrt()

    def embed(start: Value, stop: Value) -> Value:
        pairs = zip(embedding.radii, tables, strict=True)
        first, *others = (embed_part(start, stop, *pair) for pair in pairs)
        vectors = first.join(*others, axis=1).op("MatMul", whitening) + shift
        return vectors.op("Round").op("Clip", -127.0, 127.0) * is_token.cut(start, stop).column()

    return embed
