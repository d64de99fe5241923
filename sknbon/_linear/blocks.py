"""The features of the linear models: sublinear TF-IDF of n-grams in several views of a text."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sknbon._bag.documents import BaseDocuments
from sknbon._bag.selection import Lengths, NoNgramError, Selection
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._bag.weighting import inverse_document_frequency
from sknbon._linear.views import SYMBOLS_PER_WORD, view
from sknbon._runtime.estimator import damaged, require_array

_SQUARED_LENGTH = 2  # of a whole row, so that a cost means the same with any views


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
        if saved["view"] not in ("words", *SYMBOLS_PER_WORD):
            raise damaged(f"it has an unknown view, {saved['view']!r}")
        unseen = float(saved.get("unseen_idf", 0)), tuple(saved.get("ngram_range", (1, 1)))
        plain = saved["idf"], float(saved["length"]), saved["field"]
        return cls(saved["view"], vocabulary, *plain, *unseen)


def learn_blocks(documents: BaseDocuments, lengths: Lengths, min_df: int) -> list[Block]:
    """Return the blocks. The other views come with subwords and n-grams of several lengths."""
    n_texts, longest = len(documents), lengths.words[1]
    shared = max(min_df, 1 + (n_texts >= 100))  # features of parts of words need so many texts
    plans = [("words", lengths, min_df, 1.0)]
    if lengths.characters and len(set(lengths.characters)) > 1 and longest > 1:
        plans += [("stems", Lengths((1, 3)), shared, 1.0), ("ends", Lengths((2, 2)), shared, 0.7)]
    squares = sum(share**2 * (2 if own.characters else 1) for _, own, _, share in plans)

    blocks = []
    for name, own_lengths, fewest, share in plans:
        seen = documents.map_tokens(functools.partial(view, name=name, to_learn=True))
        try:
            vocabulary = seen.learn(own_lengths, Selection(fewest, n_texts, None, False, shared))
        except NoNgramError:
            if name == "words":
                raise
            continue  # no two texts have anything in common in this view
        idf = inverse_document_frequency(n_texts, vocabulary.n_texts)
        block = Block(name, vocabulary, idf, share * (_SQUARED_LENGTH / squares) ** 0.5)
        if own_lengths.characters and fewest == 1:  # or else a new word counts for nothing
            unseen_idf = 1 + math.log((1 + n_texts) / 2)
            block = replace(block, unseen_idf=unseen_idf, ngram_range=lengths.words)
        blocks.append(block)
    return blocks
