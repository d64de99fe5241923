"""Labelled texts, and their words as a network knows them."""

from typing import Any, NamedTuple, Self

import numpy as np

from sknbon._bag.documents import read
from sknbon._bag.tree import NgramTree
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._cnn.network import Architecture
from sknbon._cnn.regions import RegionTexts
from sknbon._runtime.arrays import number_places
from sknbon._supervised.labels import Labels, check_labels_like
from sknbon._text.analyzer import Analyzer
from sknbon._text.tokens import Tokens, require_words


class Examples(NamedTuple):
    """Texts and their labels."""

    tokens: Tokens
    labels: Labels

    def select(self, mask: np.ndarray) -> Self:
        """Return the examples where `mask` is true."""
        if mask.all():
            return self
        return type(self)(self.tokens.select(np.flatnonzero(mask)), self.labels[mask])


def learn_words(tokens: Tokens, max_features: int | None) -> NgramVocabulary:
    """Return the commonest words, the commonest first, so that their weights lie together."""
    require_words(tokens.words)
    counts = tokens.count_words()
    chosen = np.argsort(-counts, kind="stable")[:max_features]
    nodes, column = np.arange(len(counts)), number_places(chosen, len(counts))
    tree = NgramTree.pruned(tokens.words, np.full_like(nodes, -1), nodes, column)
    return NgramVocabulary(tree, None, tokens.reading)


def word_ids(vocabulary: NgramVocabulary, tokens: Tokens) -> np.ndarray:
    """Return each token's id in a network: its rank plus 1, or 0 if it is unknown."""
    return (vocabulary.locate_words(tokens.words) + 1)[tokens.ids]


def lay_out(tokens: Tokens, vocabulary: NgramVocabulary, architecture: Architecture) -> RegionTexts:
    """Return texts as a network reads them."""
    return RegionTexts.lay_out(word_ids(vocabulary, tokens), tokens.offsets, architecture)


def check_validation(X_val: Any, y_val: Any, are_used: bool) -> None:
    """Refuse held-out texts that nothing would use, or that lack their labels."""
    if not are_used and (X_val is not None or y_val is not None):
        raise ValueError("X_val and y_val need early_stopping or tune_thresholds.")
    if (X_val is None) != (y_val is None):
        raise ValueError("X_val and y_val must be passed together.")


def read_validation(analyzer: Analyzer, X_val: Any, y_val: Any, labels: Labels) -> Examples:
    """Check held-out texts, whose labels must be of the kind of `labels`."""
    tokens = read(X_val, analyzer, "X_val").tokens
    if not len(tokens):
        raise ValueError("X_val holds no texts. Leave it out to hold out a part of X.")
    return Examples(tokens, check_labels_like(labels, y_val, "y_val", len(tokens)))
