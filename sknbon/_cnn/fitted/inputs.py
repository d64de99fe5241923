"""What a network reads: its words and subwords, and its region embedding."""

from typing import NamedTuple

import numpy as np

from sknbon._bag.counting import count_subwords, list_subwords
from sknbon._bag.tree import NgramTree
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._cnn.network.layout import Architecture
from sknbon._cnn.network.regions import RegionTexts, SideInputs
from sknbon._cnn.region_embedding.embedding import RegionEmbedding
from sknbon._runtime.arrays import items_of_rows, number_places, offsets_of
from sknbon._text.tokens import Tokens, require_words

_MOST_SUBWORDS = 30_000


class Inputs(NamedTuple):
    """The vocabulary has the words from the commonest down, and then any subwords likewise."""

    vocabulary: NgramVocabulary
    embedding: RegionEmbedding | None

    def lay_out(
        self, tokens: Tokens, architecture: Architecture, n_jobs: int | None
    ) -> RegionTexts:
        """Return texts as a network reads them. A word's id is its rank plus 1, or 0 if unknown."""
        known, side = self.vocabulary.locate_words(tokens.words) + 1, None
        if architecture.has_side:
            # The spellings are 0, the known words, and then the others of these texts.
            spellings, n_known = known.copy(), architecture.n_words + 1
            spellings[known == 0] = n_known + np.arange(np.count_nonzero(known == 0))
            columns, offsets = self.vocabulary.split(tokens.words, n_jobs)
            lengths = np.zeros(max(n_known, spellings.max(initial=0) + 1), np.int64)
            lengths[spellings] = np.diff(offsets)
            subwords = columns[items_of_rows(offsets, np.argsort(spellings))[0]]
            regions = np.empty((len(tokens.ids), 0), np.int8)
            if self.embedding:
                regions = self.embedding.embed(tokens, n_jobs)
            subwords -= architecture.n_words
            side = SideInputs(spellings[tokens.ids], offsets_of(lengths), subwords, regions)
        return RegionTexts.lay_out(known[tokens.ids], tokens.offsets, architecture, side)


def learn_words(
    tokens: Tokens,
    max_features: int | None,
    subword_lengths: tuple[int, int] | None = None,
    n_jobs: int | None = 1,
) -> NgramVocabulary:
    """Return the commonest words and subwords, in an order that keeps busy weights together."""
    require_words(tokens.words)
    counts = tokens.count_words()
    chosen = np.argsort(-counts, kind="stable")[:max_features]
    nodes, column = np.arange(len(counts)), number_places(chosen, len(counts))
    words, subwords = NgramTree.pruned(tokens.words, np.full_like(nodes, -1), nodes, column), None
    if subword_lengths:
        subwords = list_subwords(tokens.words, subword_lengths)
        n_texts, _ = count_subwords(subwords, tokens, n_jobs)
        commonest = np.argsort(-n_texts, kind="stable")[:_MOST_SUBWORDS]
        ranks = number_places(commonest, len(n_texts))
        subwords = subwords.renumber(np.where(ranks < 0, -1, ranks + len(chosen)))
    return NgramVocabulary(words, subwords, tokens.reading)
