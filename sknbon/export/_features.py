"""What the papers' transformers make of texts, as blocks of columns that know their graph."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from sknbon._bag.extractor import NgramExtractor
from sknbon._bag.nb_weighter import NBWeighter
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._cnn.estimators.base import CNNClassifier
from sknbon._cnn.fitted.cnn import FittedCNN
from sknbon._embedding.base import NgramVectorizer
from sknbon._embedding.embedding import Embedding
from sknbon._embedding.one_hot_concat import OneHotConcat
from sknbon._runtime.arrays import number_places
from sknbon.export._cnn import cnn_characters, pool_features
from sknbon.export._fields import Field
from sknbon.export._graph import FLOAT, Value
from sknbon.export._pooling import project, sum_rows
from sknbon.export._vectors import embed, score_vectors
from sknbon.export._vocabulary import Entries, characters_of, count


class Block(Protocol):
    """Some columns of a transformer's output."""

    @property
    def width(self) -> int:
        """Their number."""

    def characters(self) -> set[str]:
        """Return the characters that it must be able to tell apart."""

    def score(self, field: Field, coefficients: np.ndarray) -> Value:
        """Return its product with (width, n_outputs) coefficients."""


@dataclass(frozen=True)
class Counts:
    """Those of a vocabulary; or with `weights`, each n-gram's weight in the place of its count."""

    vocabulary: NgramVocabulary
    is_binary: bool = True
    weights: np.ndarray | None = None
    is_normalized: bool = False
    factor: float = 1.0

    @property
    def width(self) -> int:
        return len(self.vocabulary)

    def characters(self) -> set[str]:
        return characters_of(self.vocabulary)

    def entries(self, field: Field) -> Entries:
        """Return the values that are not zero."""
        rows, columns, values = count(field, self.vocabulary)
        if self.weights is not None:
            values = rows.graph.constant(self.weights.astype(np.float32))[columns]
        elif self.is_binary:
            values = values.at_most(1.0)
        if self.is_normalized:
            lengths = (values * values).add_up(rows, field.n_rows, np.float32).sqrt()
            values = values / (lengths > 0.0).where(lengths, 1.0)[rows]
        return Entries(rows, columns, values)

    def score(self, field: Field, coefficients: np.ndarray) -> Value:
        table = np.asarray(self.factor * coefficients, np.float32)
        return sum_rows(*self.entries(field), field.n_rows, table)


@dataclass(frozen=True)
class Vectors:
    """A vectorizer's sums of some counts, or of only some `columns` of them."""

    counts: Counts
    embedding: Embedding
    columns: np.ndarray | None = None
    factor: float = 1.0

    @property
    def width(self) -> int:
        return self.embedding.table.values.shape[1]

    def characters(self) -> set[str]:
        return self.counts.characters()

    def vectors(self, field: Field) -> Value:
        """Return a row for each text."""
        return embed(self.embedding, self._entries(field), field.n_rows) * self.factor

    def score(self, field: Field, coefficients: np.ndarray) -> Value:
        scaled = np.asarray(self.factor * coefficients, np.float32)
        return score_vectors(self.embedding, self._entries(field), field.n_rows, scaled)

    def _entries(self, field: Field) -> Entries:
        rows, columns, values = self.counts.entries(field)
        if self.columns is None:
            return Entries(rows, columns, values)
        places = rows.graph.integers(number_places(self.columns, self.counts.width))[columns]
        return Entries(rows, places.at_least(0), values * (places > -1).cast(FLOAT))


@dataclass(frozen=True)
class Pooled:
    """What a CNN's top layer reads."""

    cnn: FittedCNN

    @property
    def width(self) -> int:
        return self.cnn.coefficients.shape[1]

    def characters(self) -> set[str]:
        return cnn_characters(self.cnn)

    def score(self, field: Field, coefficients: np.ndarray) -> Value:
        return project(pool_features(self.cnn, field), coefficients)


def find_blocks(transformers: list[Any]) -> list[Block]:
    """Return the output of some fitted steps, of which the first reads texts."""
    blocks = _read_texts(transformers[0])
    for step in transformers[1:]:
        [counts, *others] = blocks
        reads_counts = isinstance(step, NBWeighter | NgramVectorizer)
        if others or not isinstance(counts, Counts) or not reads_counts:
            raise _no_graph(step)
        if isinstance(step, NBWeighter):
            blocks = [replace(counts, weights=step.ngram_weights_, is_normalized=bool(step.norm))]
        else:
            blocks = [Vectors(counts, Embedding.of(step), step.columns_)]
    return blocks


def _read_texts(step: Any) -> list[Block]:
    if isinstance(step, NgramExtractor):
        return [Counts(step.vocabulary_, step.binary or np.dtype(step.dtype) == bool)]
    if isinstance(step, NgramVectorizer) and hasattr(step, "vocabulary_"):
        return [Vectors(Counts(step.vocabulary_), Embedding.of(step))]
    if isinstance(step, OneHotConcat):
        vectorizer, length = step.vectorizer_, vars(step)["_one_hot_length_"]
        return [
            Vectors(
                Counts(vectorizer.vocabulary_), Embedding.of(vectorizer), None, step.dense_weight_
            ),
            Counts(
                step.vocabulary_, weights=step.ngram_weights_, is_normalized=True, factor=length
            ),
        ]
    if isinstance(step, CNNClassifier):
        return [Pooled(FittedCNN.of(step))]
    raise _no_graph(step)


def _no_graph(step: Any) -> ValueError:
    return ValueError(
        f"This model cannot be exported, as its {type(step).__name__} has no graph in that place. "
        "The first step must be one of sknbon's that reads texts. NBWeighter or a vectorizer may "
        "follow NgramExtractor, and a linear model may come last."
    )
