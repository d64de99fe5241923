"""One text's score, shared out among the places in the text that it comes from."""

from collections import defaultdict
from typing import NamedTuple, Self

import numpy as np

from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._text.tokens import Tokens

Place = tuple[int, int]  # the first token, and the one after the last


class Terms(NamedTuple):
    """What each feature adds to a score. A feature is known by its one or more places."""

    features: dict[tuple[Place, ...], float]
    baseline: float = 0.0

    @classmethod
    def of_ngrams(
        cls, vocabulary: NgramVocabulary, tokens: Tokens, terms: np.ndarray, baseline: float = 0.0
    ) -> Self:
        """Find the places of the columns in the one text of `tokens`, given the term of each.

        A subword's term is shared out among the words that hold it.
        """
        columns = vocabulary.locate(tokens, 1)
        places = defaultdict(list)
        for first, extra in np.argwhere(columns >= 0).tolist():
            places[columns[first, extra]].append((first, first + extra + 1))
        found = cls({tuple(own): terms[column] for column, own in places.items()}, baseline)
        subwords, offsets = vocabulary.split(tokens.words, 1)
        word = np.arange(len(tokens.words)).repeat(np.diff(offsets))
        occurrences, (_, subword) = (
            tokens.count_words()[word],
            np.unique(subwords, return_inverse=True),
        )
        shares = occurrences / np.bincount(subword, occurrences)[subword]
        by_word = np.bincount(word, shares * terms[subwords])
        word_places = defaultdict(list)
        for first, own in enumerate(tokens.ids.tolist()):
            word_places[own].append((first, first + 1))
        return found.plus(cls({tuple(word_places[own]): by_word[own] for own in np.unique(word)}))

    def plus(self, other: Self) -> Self:
        """Return the terms of the sum of two scores."""
        features = dict(self.features)
        for places, term in other.features.items():
            features[places] = features.get(places, 0.0) + term
        return type(self)(features, self.baseline + other.baseline)

    def by_ngram(self, ids: list[int]) -> Self:
        """Merge the features that cover the same words. Those that cover none join the baseline."""
        places: dict[tuple[int, ...], set[Place]] = defaultdict(set)
        sums: dict[tuple[int, ...], float] = defaultdict(float)
        for own, term in self.features.items():
            ngram = tuple(ids[slice(*own[0])])
            places[ngram].update(own)
            sums[ngram] += term
        baseline = self.baseline + sums.pop((), 0.0)
        return type(self)(
            {tuple(sorted(places[ngram])): term for ngram, term in sums.items()}, baseline
        )
