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
        """Find the places of the n-grams in the one text of `tokens`, given a term for each."""
        columns = vocabulary.locate(tokens, 1)
        places = defaultdict(list)
        for first, extra in np.argwhere(columns >= 0).tolist():
            places[columns[first, extra]].append((first, first + extra + 1))
        return cls({tuple(own): terms[column] for column, own in places.items()}, baseline)

    def plus(self, other: Self) -> Self:
        """Return the terms of the sum of two scores."""
        features = dict(self.features)
        for places, term in other.features.items():
            features[places] = features.get(places, 0.0) + term
        return type(self)(features, self.baseline + other.baseline)
