"""Features: what TGNR reads of a text. A saved clusterer spells only those that are shared."""

import contextlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from sknbon._bag.documents import Documents
from sknbon._bag.selection import Lengths, NoNgramError, Selection
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._clustering.sample import Sample
from sknbon._linear.hiding import find_long_numbers
from sknbon._linear.keys import hash_symbols
from sknbon._runtime.estimator import require_array

_MOST_FEATURES = 300_000
_FEWEST_TEXTS_TO_DROP_WORDS = 100  # of one row, which only a tiny pile needs to tell texts apart


@dataclass(frozen=True)
class Features:
    """The shared n-grams and subwords, and then the hidden words.

    Those tell apart the texts that a pile repeats, whose copies and variants are one source.
    """

    vocabulary: NgramVocabulary
    hidden: np.ndarray  # the words' hashes, as rising int64

    @classmethod
    def learn(cls, sample: Sample, lengths: Lengths) -> Self:
        """Choose those of a sample."""
        texts = sample.records.joined
        words = texts.learn(Lengths((1, 1)), Selection(1, len(texts), None, True))
        vocabulary = words.select(np.zeros(0, int))
        with contextlib.suppress(NoNgramError):
            found = texts.learn(lengths, Selection(2, len(texts), _MOST_FEATURES, True))
            vocabulary = found.select(np.flatnonzero(sample.find_shared(found)))

        n_rows = sample.n_copies @ texts.count(words)
        fewest = 1 if len(texts) < _FEWEST_TEXTS_TO_DROP_WORDS else 2
        is_hidden = (n_rows >= fewest) & (vocabulary.locate_words(words.names().tolist()) < 0)
        hidden = set(words.names()[is_hidden]) - find_long_numbers(sample.records)
        if not hidden and not len(vocabulary):
            raise ValueError("The texts have nothing in common to be clustered by.")
        return cls(vocabulary, np.unique(hash_symbols(list(hidden)).view(np.int64)))

    def __len__(self) -> int:
        return len(self.vocabulary) + len(self.hidden)

    def __contains__(self, word: Any) -> bool:
        return (
            word in self.vocabulary.word_ids
            or hash_symbols([word]).view(np.int64)[0] in self.hidden
        )

    def find(self, texts: Documents) -> sparse.csr_array:
        """Return which are in which texts."""
        tokens = texts.tokens
        hashes = hash_symbols(tokens.words).view(np.int64)
        places = np.flatnonzero(np.isin(hashes, self.hidden, kind="sort")[tokens.ids])
        rows = np.searchsorted(tokens.offsets, places, "right") - 1
        columns = np.searchsorted(self.hidden, hashes[tokens.ids[places]])
        shape = len(texts), len(self.hidden)
        hidden = sparse.csr_array((np.ones(len(places), bool), (rows, columns)), shape)
        return sparse.hstack([texts.count(self.vocabulary), hidden], format="csr")

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        return {"vocabulary": self.vocabulary.to_arrays(), "hidden": self.hidden}

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form."""
        require_array("the hidden words", saved["hidden"], (len(saved["hidden"]),), [np.int64])
        vocabulary = NgramVocabulary.from_arrays(saved["vocabulary"], may_be_empty=True)
        return cls(vocabulary, saved["hidden"])
