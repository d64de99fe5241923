"""The features of the linear models: sublinear TF-IDF of n-grams in several views of a text."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from sknbon._bag.documents import BaseDocuments
from sknbon._bag.selection import Lengths, NoNgramError, Selection
from sknbon._bag.subwords import alphabet_of
from sknbon._bag.tree import NgramTree
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._bag.weighting import inverse_document_frequency
from sknbon._linear.keys import SUBWORDS, extend, hash_symbols, keys_of_nodes, seed_of
from sknbon._linear.views import VIEWS, view
from sknbon._runtime.estimator import damaged, require_array

PAGE_SIZE = 256  # code points

_SQUARED_LENGTH = 2  # of a whole row, so that a cost means the same with any views
_ENERGY_OF_UNSEEN_WORDS = 0.5  # in all, for that of a lexicon's shared words


@dataclass(frozen=True, kw_only=True)
class BlockRecipe:
    """Which features of one view to learn."""

    view: str
    lengths: Lengths
    min_df: int = 1  # the fewest texts that must hold an n-gram
    min_subword_df: int = 1
    share: float = 1.0  # of a row's length, against the other blocks
    # Whether those of a text that the vocabulary lacks take a share of its length: see `Block`.
    counts_unseen_ngrams: bool = False
    counts_unseen_subwords: bool = False

    def describe(self) -> str:
        """Name the features in plain words."""
        found = "{} to {} {}".format(*self.lengths.words, self.view)
        if self.min_df > 1:
            found += f" that {self.min_df} texts share"
        if self.lengths.characters:
            found += ", subwords of {} to {} characters".format(*self.lengths.characters)
        return found


class Hidden(NamedTuple):
    """N-grams, or subwords, of which only the keys are kept."""

    keys: np.ndarray  # int64, rising, so that their order tells nothing
    lengths: tuple[int, int]  # the fewest and the most symbols that one may have

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        return {"keys": self.keys, "lengths": list(self.lengths)}

    @classmethod
    def from_arrays(cls, saved: dict[str, Any] | None) -> "Hidden":
        """Open the saved form. Before format version 5 there is none."""
        if saved is None:
            return NONE_HIDDEN
        require_array("the hidden keys", saved["keys"], (np.size(saved["keys"]),), [np.int64])
        shortest, longest = map(int, saved["lengths"])
        if len(saved["keys"]) and not 1 <= shortest <= longest:
            raise damaged("its hidden features have no lengths")
        return cls(saved["keys"], (shortest, longest))


NONE_HIDDEN = Hidden(np.zeros(0, np.int64), (0, 0))


@dataclass(frozen=True)
class Block:
    """The features of one view. Its n-grams have a `length` in each row, as have any subwords.

    Its columns are those of the vocabulary, then the hidden n-grams, then the hidden subwords.
    """

    view: str
    vocabulary: NgramVocabulary
    idf: np.ndarray
    length: float
    field: int = 0  # the text field that it reads
    # Held-out texts are in the vocabulary. So that new ones are no surer than those, their unseen
    # n-grams, of `ngram_range` symbols, take a share of the length as if they had this idf.
    unseen_idf: float = 0.0
    ngram_range: tuple[int, int] = (1, 1)
    unseen_subword_idf: float = 0.0  # the same for subwords
    hidden_ngrams: Hidden = NONE_HIDDEN
    hidden_subwords: Hidden = NONE_HIDDEN
    # An ONNX file must list its characters. These runs of `PAGE_SIZE` cover the hidden features'.
    pages: tuple[int, ...] = ()

    @functools.cached_property
    def is_subword(self) -> np.ndarray:
        """Whether each column is a subword's."""
        sizes = len(self.hidden_ngrams.keys), len(self.hidden_subwords.keys)
        return np.append(self.vocabulary.is_subword, np.repeat([False, True], sizes))

    @property
    def ngram_lengths(self) -> tuple[int, int] | None:
        """The fewest and the most symbols in an n-gram, if there is any."""
        return _lengths_of(self.vocabulary.ngrams, self.hidden_ngrams)

    @property
    def subword_lengths(self) -> tuple[int, int] | None:
        """The fewest and the most characters in a subword, if there is any."""
        return _lengths_of(self.vocabulary.subwords, self.hidden_subwords)

    @property
    def energy(self) -> np.ndarray:
        """Each column's mean square over the texts, as its idf tells it, up to a factor."""
        energy = np.exp(-self.idf) * self.idf**2
        if self.view != "lexicon":
            return energy
        is_rarest = self.idf == self.idf.max()
        if not is_rarest.all():  # most of those were in no text at all
            most = _ENERGY_OF_UNSEEN_WORDS * energy[~is_rarest].sum()
            energy[is_rarest] *= min(1, most / energy[is_rarest].sum())
        return energy

    def __contains__(self, symbol: object) -> bool:
        """Tell whether a symbol is in the vocabulary, or is a hidden feature on its own."""
        if symbol in self.vocabulary.word_ids:
            return True
        [key] = extend(seed_of(self.view), hash_symbols([str(symbol)])).view(np.int64)
        keys = self.hidden_ngrams.keys
        return key in keys[np.searchsorted(keys, key) :][:1]

    def find_keys(self) -> np.ndarray:
        """Return the uint64 key of each column."""
        keys = np.empty(len(self.vocabulary), np.uint64)
        ngrams = self.vocabulary.ngrams
        trees = [(ngrams, hash_symbols(ngrams.symbols), self.view)]
        if subwords := self.vocabulary.subwords:
            trees.append((subwords, alphabet_of(subwords).astype(np.uint64), SUBWORDS))
        for tree, symbols, part in trees:
            has_column = tree.column >= 0
            keys[tree.column[has_column]] = keys_of_nodes(tree, symbols, part)[has_column]
        hidden = np.append(self.hidden_ngrams.keys, self.hidden_subwords.keys)
        return np.append(keys, hidden.view(np.uint64))

    def select(self, columns: np.ndarray) -> tuple[Self, np.ndarray]:
        """Return the block of some rising columns, and the factor that each one's weights need.

        The other columns no longer count toward a row's length, so those kept get larger
        values. The factor undoes that for a typical text.
        """
        energy = self.energy
        is_subword = self.is_subword
        whole = np.bincount(is_subword, energy, 2)
        kept = np.bincount(is_subword[columns], energy[columns], 2)
        factors = np.sqrt(kept / np.where(whole, whole, 1))[is_subword[columns].astype(int)]

        is_kept = np.bincount(columns, minlength=len(self.idf)) > 0
        bounds = np.cumsum([len(self.vocabulary), len(self.hidden_ngrams.keys)])
        spelt, ngrams, subwords = np.split(is_kept, bounds)
        block = replace(
            self,
            vocabulary=self.vocabulary.select(np.flatnonzero(spelt)),
            hidden_ngrams=self.hidden_ngrams._replace(keys=self.hidden_ngrams.keys[ngrams]),
            hidden_subwords=self.hidden_subwords._replace(keys=self.hidden_subwords.keys[subwords]),
            idf=self.idf[columns],
            unseen_idf=0.0,
            unseen_subword_idf=0.0,
        )
        return block, factors

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        return {
            "view": self.view,
            "vocabulary": self.vocabulary.to_arrays(),
            "idf": self.idf,
            "length": self.length,
            "field": self.field,
            "unseen_idf": self.unseen_idf,
            "ngram_range": list(self.ngram_range),
            "unseen_subword_idf": self.unseen_subword_idf,
            "hidden_ngrams": self.hidden_ngrams.to_arrays(),
            "hidden_subwords": self.hidden_subwords.to_arrays(),
            "pages": list(self.pages),
        }

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form."""
        if saved["view"] not in VIEWS:
            raise damaged(f"it has an unknown view, {saved['view']!r}")
        block = cls(
            view=saved["view"],
            vocabulary=NgramVocabulary.from_arrays(saved["vocabulary"], may_be_empty=True),
            idf=saved["idf"],
            length=float(saved["length"]),
            field=saved["field"],
            unseen_idf=float(saved.get("unseen_idf", 0)),
            ngram_range=tuple(saved.get("ngram_range", (1, 1))),
            unseen_subword_idf=float(saved.get("unseen_subword_idf", 0)),
            hidden_ngrams=Hidden.from_arrays(saved.get("hidden_ngrams")),
            hidden_subwords=Hidden.from_arrays(saved.get("hidden_subwords")),
            pages=tuple(map(int, saved.get("pages", ()))),
        )
        require_array("an idf", block.idf, block.is_subword.shape, [np.float32])
        if not len(block.idf):
            raise damaged("one of its blocks has no features")
        return block


def _lengths_of(tree: NgramTree | None, hidden: Hidden) -> tuple[int, int] | None:
    lengths = list(hidden.lengths) if len(hidden.keys) else []
    if tree and tree.longest:
        lengths += [len(tree.spell(int(np.argmax(tree.column >= 0)))), tree.longest]
    return (min(lengths), max(lengths)) if lengths else None


def learn_blocks(documents: BaseDocuments, recipes: Sequence[BlockRecipe]) -> list[Block]:
    """Return the blocks of one text field. Only that of the words must have any features."""
    n_texts = len(documents)
    squares = sum(own.share**2 * (2 if own.lengths.characters else 1) for own in recipes)
    unseen_idf = 1 + math.log((1 + n_texts) / 2)  # that of one text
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
        if recipe.counts_unseen_ngrams:
            block = replace(block, unseen_idf=unseen_idf, ngram_range=recipe.lengths.words)
        if recipe.counts_unseen_subwords:
            block = replace(block, unseen_subword_idf=unseen_idf)
        blocks.append(block)
    return blocks
