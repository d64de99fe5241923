"""The terms of a linear score under scikit-learn's CountVectorizer and TfidfVectorizer."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from sknbon.inspection._readers import share_out
from sknbon.inspection._shares import Feature, Shares
from sknbon.inspection._steps import dense_row

_Span = tuple[int, int]


@share_out.register
def _(vectorizer: CountVectorizer, X: Any, slopes: np.ndarray) -> Shares:
    terms, [given] = dense_row(vectorizer.transform(X)) * slopes, list(X)
    names = [name for name in vectorizer.build_analyzer()(given) if name in vectorizer.vocabulary_]
    left = {name: terms[vectorizer.vocabulary_[name]] for name in names}
    text = given if callable(vectorizer.analyzer) else vectorizer.decode(given)
    found: dict[str, list[tuple[str, _Span]]] = defaultdict(list)
    for name, shown, span in _locate(vectorizer, text):
        found[name].append((shown, span))
    sums: dict[str, float] = defaultdict(float)
    spans: dict[str, set[_Span]] = defaultdict(set)
    for name, term in left.items():
        for shown, span in found[name]:
            sums[shown] += term / len(found[name])
            spans[shown].add(span)
        if not found[name]:
            sums[str(name)] += term
    shares = Shares.add_up((Feature(own, tuple(sorted(spans[own]))), sums[own]) for own in sums)
    return shares._replace(texts={None: text}) if isinstance(text, str) else shares


def _locate(vectorizer: CountVectorizer, text: Any) -> Iterator[tuple[str, str, _Span]]:
    """Yield each n-gram whose place can be told, with the name to show it under, and its span."""
    if callable(vectorizer.analyzer):
        return
    prepare = vectorizer.build_preprocessor()
    plain, origin = prepare(text), np.arange(len(text))
    if plain != text:
        if vectorizer.preprocessor or callable(vectorizer.strip_accents):
            return
        origin = origin.repeat([len(prepare(character)) for character in text])
    for name, shown, start, stop in _find(vectorizer, plain) if len(origin) == len(plain) else ():
        yield name, shown, (int(origin[start]), int(origin[stop - 1]) + 1)


def _find(vectorizer: CountVectorizer, text: str) -> Iterator[tuple[str, str, int, int]]:
    """Do as `_locate` does, in a text that is already lower-cased."""
    if vectorizer.analyzer == "char_wb":  # a subword's term goes to its word
        analyze = CountVectorizer(
            analyzer="char_wb", ngram_range=vectorizer.ngram_range, lowercase=False
        ).build_analyzer()
        for word in re.finditer(r"\S+", text):
            yield from ((name, word[0], *word.span()) for name in analyze(word[0]))
        return
    units, joiner = [], " "
    if vectorizer.analyzer == "char":  # it reads a run of white space as one space
        found = re.finditer(r"(\s\s+)|.", text, re.DOTALL)
        units, joiner = [(" " if own[1] else own[0], *own.span()) for own in found], ""
    elif vectorizer.tokenizer is None:
        pattern, unwanted = re.compile(vectorizer.token_pattern), vectorizer.get_stop_words() or ()
        tokens = (
            (own[pattern.groups], *own.span(pattern.groups)) for own in pattern.finditer(text)
        )
        units = [token for token in tokens if token[0] and token[0] not in unwanted]
    for n in range(vectorizer.ngram_range[0], min(vectorizer.ngram_range[1], len(units)) + 1):
        for first in range(len(units) - n + 1):
            name = joiner.join(unit[0] for unit in units[first : first + n])
            yield name, name, units[first][1], units[first + n - 1][2]
