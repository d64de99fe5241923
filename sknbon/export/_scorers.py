"""Each kind of scorer that can be exported has its own piece of the graph. A blend adds them up."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from sknbon._blend.blend import Blend
from sknbon._frames.columns import Column
from sknbon._frames.records import Records
from sknbon.export._cnn import CNNGraph
from sknbon.export._fields import FieldScores, Texts
from sknbon.export._graph import DOUBLE, INT, Value
from sknbon.export._linear import LinearGraph
from sknbon.export._tokens import are_among
from sknbon.export._vectors import VectorGraph


class ScorerGraph(Protocol):
    """A scorer's scores are the sum of all the float32 (n_rows, n_outputs) values that it gives."""

    def characters(self) -> set[str]:
        """Return the characters that it must be able to tell apart."""

    def score_texts(self, texts: Texts) -> list[FieldScores]:
        """Return what each text field adds, or all of them joined."""

    def score_columns(self, columns: list[tuple[Column, Value]]) -> list[Value]:
        """Return what the numbers and categories add, for the rows of the input."""


# From the kind of a scorer to what makes its graph.
GRAPHS: dict[str, Callable[[Any], ScorerGraph]] = {
    "linear": LinearGraph,
    "vectors": VectorGraph,
    "cnn": CNNGraph,
}


def score_blend(
    blend: Blend, pieces: list[ScorerGraph], texts: Texts, columns: list[tuple[Column, Value]]
) -> Value:
    """Do as `Blend.score` does, and round as it does: a blank row's classes may all tie."""
    by_piece = [piece.score_texts(texts) for piece in pieces]
    is_told = None
    if blend.blanks:
        is_told = _find_told(
            [own for found in by_piece for own in found], sorted(blend.blanks.mute)
        )
    totals = []
    for scorer, piece, by_field in zip(blend.scorers, pieces, by_piece, strict=True):
        of_texts = _add([own.scores for own in by_field]).cut([0], [-1])  # without the added row
        if is_told is not None:
            blank = scorer.score(Records.of_blanks(1, len(texts.fields)))
            of_texts = is_told.where(of_texts, blank)
        totals.append(_add([of_texts, *piece.score_columns(columns)]))
    scores = _add(totals).cast(DOUBLE)
    if blend.blanks and is_told is not None:
        scores = is_told.where(scores, scores + np.asarray(blend.blanks.shift, np.float64))
    return scores * np.float64(blend.scale) + np.asarray(blend.intercept)


def _find_told(found: list[FieldScores], mute: list[str]) -> Value:
    """Return a column that tells which rows are not blank."""
    n_telling = []
    for field, _, is_known in found:
        tells = is_known & ~are_among(field.hashes, mute)
        n_telling.append(tells.cast(INT).add_up(field.words.rows, field.n_rows))
    return (_add(n_telling).cut([0], [-1]) > 0).column()


def _add(values: list[Value]) -> Value:
    return sum(values[1:], values[0])
