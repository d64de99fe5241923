"""Each kind of scorer that can be exported has its own piece of the graph."""

from collections.abc import Callable
from typing import Any, Protocol

from sknbon._frames.columns import Column
from sknbon.export._fields import Field, FieldScores
from sknbon.export._graph import Value
from sknbon.export._linear import LinearGraph


class ScorerGraph(Protocol):
    """A scorer's scores are the sum of all the float32 (n_rows, n_outputs) values that it gives."""

    def characters(self) -> set[str]:
        """Return the characters that it must be able to tell apart."""

    def score_field(self, field: Field, number: int) -> FieldScores | None:
        """Return what one text field adds, if anything."""

    def score_columns(self, columns: list[tuple[Column, Value]]) -> list[Value]:
        """Return what the numbers and categories add, for the rows of the input."""


# From the kind of a scorer to what makes its graph.
GRAPHS: dict[str, Callable[[Any], ScorerGraph]] = {"linear": LinearGraph}
