"""Shares: the terms of a score, with their names and their places in the user's own text."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from sknbon._bag.terms import Terms
from sknbon._text.analyzer import Analyzer
from sknbon._text.validation import check_texts


class Feature(NamedTuple):
    """An n-gram, a region, or the value in a column."""

    name: str
    spans: tuple[tuple[int, int], ...] = ()
    field: str | None = None  # the column, if the model reads a frame

    @classmethod
    def of_cell(cls, column: str, series: Any) -> Self:
        """Return the feature that stands for the one value in a column."""
        return cls(f"{column} = {series.to_list()[0]}", (), column)


class Shares(NamedTuple):
    """What each feature adds to a score, what is left, and the text of each field."""

    features: dict[Feature, float]
    baseline: float
    texts: dict[str | None, str]

    @classmethod
    def add_up(cls, terms: Iterable[tuple[Feature, float]], baseline: float = 0.0) -> Self:
        """Sum the terms of each feature."""
        features: dict[Feature, float] = {}
        for feature, term in terms:
            features[feature] = features.get(feature, 0.0) + float(term)
        return cls(features, float(baseline), {})

    @classmethod
    def of_terms(cls, terms: Terms, X: Any, analyzer: Analyzer) -> Self:
        """Name the terms of the one text of `X`, and find their characters."""
        [text] = check_texts(X, analyzer.on_missing, "text")
        return cls.of_words(terms, text, analyzer.read_quietly([text]).decode(), analyzer)

    @classmethod
    def of_words(
        cls, terms: Terms, text: Any, words: list[str], analyzer: Analyzer, field: str | None = None
    ) -> Self:
        """Do as `of_terms` does, for a checked text whose tokens are at hand."""
        spans = analyzer.spans(text)

        def describe(places: tuple[tuple[int, int], ...]) -> Feature:
            found = [(spans[first][0], spans[stop - 1][1]) for first, stop in places if spans]
            return Feature(" ".join(words[slice(*places[0])]), tuple(found), field)

        named = ((describe(places), term) for places, term in terms.features.items())
        shares = cls.add_up(named, terms.baseline)
        return shares._replace(texts={field: text}) if isinstance(text, str) else shares

    def plus(self, other: Self, factor: float = 1.0) -> Self:
        """Return the shares of this score plus `factor` times another."""
        theirs = ((feature, factor * term) for feature, term in other.features.items())
        total = self.add_up(
            [*self.features.items(), *theirs], self.baseline + factor * other.baseline
        )
        return total._replace(texts=self.texts | other.texts)

    def shifted(self, amount: float) -> Self:
        """Return the shares with more in the baseline."""
        return self._replace(baseline=self.baseline + float(amount))

    def in_field(self, field: str) -> Self:
        """Return the shares of a text as those of a frame's column."""
        features = {
            own._replace(field=own.field or field): term for own, term in self.features.items()
        }
        texts: dict[str | None, str] = {name or field: text for name, text in self.texts.items()}
        return type(self)(features, self.baseline, texts)


NOTHING = Shares({}, 0.0, {})
