"""The features of the linear models: sublinear TF-IDF of n-grams in several views of a text."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sknbon._bag.documents import BaseDocuments
from sknbon._bag.selection import Lengths, NoNgramError, Selection
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._bag.weighting import inverse_document_frequency
from sknbon._linear.views import VIEWS, view
from sknbon._runtime.estimator import damaged, require_array

_SQUARED_LENGTH = 2  # of a whole row, so that a cost means the same with any views


@dataclass(frozen=True, kw_only=True)
class BlockRecipe:
    """Which features of one view to learn."""

    view: str
    lengths: Lengths
    min_df: int = 1  # the fewest texts that must hold an n-gram
    min_subword_df: int = 1
    share: float = 1.0  # of a row's length, against the other blocks

    def describe(self) -> str:
        """Name the features in plain words."""
        found = "{} to {} {}".format(*self.lengths.words, self.view)
        if self.min_df > 1:
            found += f" that {self.min_df} texts share"
        if self.lengths.characters:
            found += ", subwords of {} to {} characters".format(*self.lengths.characters)
        return found


@dataclass(frozen=True)
class Block:
    """The features of one view. Its n-grams have a `length` in each row, as have any subwords."""

    view: str
    vocabulary: NgramVocabulary
    idf: np.ndarray
    length: float
    field: int = 0  # the text field that it reads
    # Held-out texts are in the vocabulary. So that new ones are no surer than those, their unseen
    # n-grams, of `ngram_range` words, take a share of the length as if they had this idf.
    unseen_idf: float = 0.0
    ngram_range: tuple[int, int] = (1, 1)

    @property
    def energy(self) -> np.ndarray:
        """Each column's mean square over the texts, as its idf tells it, up to a factor."""
        return np.exp(-self.idf) * self.idf**2

    def select(self, columns: np.ndarray) -> tuple[Self, np.ndarray]:
        """Return the block of some columns, and the factor that each one's weights need.

        The other columns no longer count toward a row's length, so those kept get larger
        values. The factor undoes that for a typical text.
        """
        energy, is_subword = self.energy, self.vocabulary.is_subword
        whole = np.bincount(is_subword, energy, 2)
        kept = np.bincount(is_subword[columns], energy[columns], 2)
        factors = np.sqrt(kept / np.where(whole, whole, 1))[is_subword[columns].astype(int)]
        vocabulary = self.vocabulary.select(columns)
        return replace(self, vocabulary=vocabulary, idf=self.idf[columns], unseen_idf=0.0), factors

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        plain = {"view": self.view, "field": self.field, "idf": self.idf, "length": self.length}
        plain |= {"unseen_idf": self.unseen_idf, "ngram_range": list(self.ngram_range)}
        return plain | {"vocabulary": self.vocabulary.to_arrays()}

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form."""
        vocabulary = NgramVocabulary.from_arrays(saved["vocabulary"])
        require_array("an idf", saved["idf"], (len(vocabulary),), [np.float32])
        if saved["view"] not in VIEWS:
            raise damaged(f"it has an unknown view, {saved['view']!r}")
        unseen = float(saved.get("unseen_idf", 0)), tuple(saved.get("ngram_range", (1, 1)))
        plain = saved["idf"], float(saved["length"]), saved["field"]
        return cls(saved["view"], vocabulary, *plain, *unseen)


def learn_blocks(documents: BaseDocuments, recipes: Sequence[BlockRecipe]) -> list[Block]:
    """Return the blocks of one text field. Only that of the words must have any features."""
    n_texts = len(documents)
    squares = sum(own.share**2 * (2 if own.lengths.characters else 1) for own in recipes)
    blocks = []
    for recipe in recipes:
        seen = documents.map_tokens(functools.partial(view, name=recipe.view, to_learn=True))
        selection = Selection(recipe.min_df, n_texts, None, False, recipe.min_subword_df)
        try:
            vocabulary = seen.learn(recipe.lengths, selection)
        except NoNgramError:
            if recipe.view == "words":
                raise
            continue  # no two texts have anything in common in this view
        idf = inverse_document_frequency(n_texts, vocabulary.n_texts)
        length = recipe.share * (_SQUARED_LENGTH / squares) ** 0.5
        block = Block(recipe.view, vocabulary, idf, length)
        # Without subwords a new word counts for nothing, and so it must in the length.
        if recipe.lengths.characters and recipe.min_df == 1:
            unseen_idf = 1 + math.log((1 + n_texts) / 2)
            block = replace(block, unseen_idf=unseen_idf, ngram_range=recipe.lengths.words)
        blocks.append(block)
    return blocks
