"""The member that reads pretrained vectors: an encoder's, or those in a column of a frame."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from sknbon._blend.dense import DenseMember, DenseModel, Heads
from sknbon._blend.members import Member, Scorer, Task, register
from sknbon._frames.records import Records, RowTerms
from sknbon._runtime.estimator import require_array
from sknbon._runtime.progress import Advance
from sknbon._text.characters import is_punctuation
from sknbon._text.tokens import Tokens

ENCODER = "(encoder)"  # the name of its term in an explanation


@register
@dataclass(frozen=True)
class PretrainedModel(DenseModel):
    """A head on vectors less their `mean`."""

    kind: ClassVar = "pretrained"

    mean: np.ndarray
    column: int | None  # among those of vectors; None for the encoder

    def embed(self, records: Records) -> np.ndarray:
        vectors = vectors_of(records, self.column)
        if vectors is None:  # the texts are blank
            return np.zeros((len(records), len(self.mean)), np.float32)
        return vectors - self.mean

    def knows(self, tokens: Tokens, field: int) -> np.ndarray:
        """Tell which tokens an encoder can make anything of."""
        is_read = [self.column is None and not is_punctuation(own) for own in tokens.words]
        return np.array(is_read, bool)[tokens.ids]

    def terms(self, records: Records, outputs: np.ndarray) -> list[RowTerms]:
        """Return one score of each row as a whole."""
        source = ENCODER if self.column is None else len(records.columns) + self.column
        terms = (self.embed(records) * self.coefficients.T[outputs]).sum(axis=1, dtype=np.float64)
        return [RowTerms([], {source: term}) for term in terms.tolist()]

    def prune(self, max_features: int) -> Self:
        """Return the model, which has no n-grams."""
        return self

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        return {"weights": self.coefficients, "mean": self.mean, "column": self.column}

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form."""
        require_array("a head's weights", saved["weights"], (np.size(saved["mean"]), None))
        return cls(saved["weights"], saved["mean"], saved["column"])


@dataclass(frozen=True, kw_only=True)
class PretrainedRecipe:
    """Heads on the vectors of the encoder, or of a column."""

    column: int | None  # as in `PretrainedModel`
    heads: Heads

    def start(self, task: Task) -> Member:
        """Return the member."""
        return PretrainedMember(task, self)

    def describe(self) -> str:
        """Say what will be trained."""
        source = "the encoder's vectors" if self.column is None else "a column of vectors"
        return f"{source}, under {self.heads.describe()}"


class PretrainedMember(DenseMember):
    """The vectors are centred, and scaled to a mean length of 1."""

    effort = 0.5

    def __init__(self, task: Task, recipe: PretrainedRecipe) -> None:
        super().__init__(task, recipe.heads)
        self._column = recipe.column

    def _embed(self, advance: Advance) -> np.ndarray:
        vectors = vectors_of(self._task.records, self._column)
        assert vectors is not None
        self._mean = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        centred = vectors - self._mean
        squares = np.einsum("ij,ij->", centred, centred, dtype=np.float64)
        self._length = np.float32((squares / len(centred)) ** 0.5 or 1)
        centred /= self._length
        return centred

    def _scorer(self, coefficients: np.ndarray) -> Scorer:
        return PretrainedModel(coefficients / self._length, self._mean, self._column)


def reads_encoder(scorers: list[Scorer]) -> bool:
    """Tell whether any of some scorers needs the encoder's vectors."""
    return any(isinstance(own, PretrainedModel) and own.column is None for own in scorers)


def vectors_of(records: Records, column: int | None) -> np.ndarray | None:
    """Return the vectors in a column, or the encoder's."""
    return records.encoded if column is None else records.vectors[column]
