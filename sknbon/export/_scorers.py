"""Each kind of scorer that can be exported has its own piece of the graph."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol

from sknbon._frames.columns import Column
from sknbon.export._fields import Field
from sknbon.export._graph import Value
from sknbon.export._linear import LinearGraph


class ScorerGraph(Protocol):
    """A scorer's scores are the sum of all the float32 (n_rows, n_outputs) values that it gives."""

    def symbols(self) -> Iterable[str]:
        """Give the words, and parts of words, that it will look up."""

    def score_texts(self, fields: list[Field]) -> Iterable[Value]:
        """Give what the texts add, for the rows of a `Field`. A blank row's are replaced."""

    def score_columns(self, columns: list[tuple[Column, Value]]) -> Iterable[Value]:
        """Give what the numbers and categories add, for the rows of the input."""


# From the kind of a scorer to what makes its graph.
GRAPHS: dict[str, Callable[[Any], ScorerGraph]] = {"linear": LinearGraph}
