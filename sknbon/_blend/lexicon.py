"""Lexicon: the words that a student gets from the encoder, each with its vector."""

import contextlib
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sknbon._bag.documents import Documents
from sknbon._bag.selection import Lengths, Selection
from sknbon._bag.tree import NgramTree
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._bag.weighting import inverse_document_frequency
from sknbon._encoder.encoder import Encoder
from sknbon._encoder.words import encode_words, find_own_words, script_of
from sknbon._runtime.progress import Advance, part_of
from sknbon._text.analyzer import Analyzer
from sknbon._text.forms import STRINGS
from sknbon._text.tokens import Tokens, unescape

_MOST_WORDS_OF_TEXTS = 30_000  # that the encoder's own vocabulary lacks
_LEAST_SHARE_OF_A_SCRIPT = 0.05  # of the tokens that have a letter


class Lexicon(NamedTuple):
    """The encoder's own words, and those that two sources share.

    A word that is not shared has the idf of one text, whether a text held it or not.
    """

    vocabulary: NgramVocabulary
    idf: np.ndarray
    vectors: np.ndarray  # less their mean
    is_marginal: np.ndarray  # whether a word would be missing with one text less


def learn_lexicon(
    texts: Documents,
    find_shared: Callable[[NgramVocabulary], np.ndarray],
    encoder: Encoder,
    analyzer: Analyzer,
    advance: Advance,
) -> Lexicon | None:
    """Return None if the encoder has a vector for no word."""
    step = part_of(advance, 1 / 2)
    n_texts = _count_shared_words(texts, find_shared)
    vectors: dict[str, np.ndarray] = {}
    for own in find_own_words(encoder, _find_scripts(texts.tokens), step):
        for tokens, vector in zip(
            _split_like(texts, analyzer, own.words), own.vectors, strict=True
        ):
            if len(tokens) == 1:  # of "The" and "the", the commoner stands for both
                vectors.setdefault(tokens[0], vector)
    others = [word for word, _ in n_texts.most_common() if word not in vectors]
    del others[_MOST_WORDS_OF_TEXTS:]
    pairs = zip(others, encode_words(encoder, list(map(unescape, others)), step), strict=True)
    vectors |= {word: own for word, own in pairs if own.any()}
    if not vectors:
        return None

    words = sorted(vectors)
    columns = np.arange(len(words), dtype=np.int32)
    tree = NgramTree(words, np.full(len(words), -1, np.int32), columns, columns)
    idf = inverse_document_frequency(len(texts), np.array([n_texts.get(own, 1) for own in words]))
    table = np.array([vectors[word] for word in words], np.float32)
    table -= table.mean(axis=0)
    marginal = {word for word in others if n_texts[word] == 2}
    is_marginal = np.array([word in marginal for word in words])
    return Lexicon(NgramVocabulary(tree, None, texts.reading), idf, table, is_marginal)


def _split_like(texts: Documents, analyzer: Analyzer, words: list[str]) -> list[list[str]]:
    """Return each word's tokens. The user's callables count if they read the texts, and can."""
    if texts.reading.form == STRINGS:
        with contextlib.suppress(Exception):  # they may need more than a lone word
            return analyzer.split_each(words)
    return replace(analyzer, preprocessor=None, tokenizer=None).split_each(words)


def _count_shared_words(
    texts: Documents, find_shared: Callable[[NgramVocabulary], np.ndarray]
) -> Counter[str]:
    """Return how many texts hold each."""
    vocabulary = texts.learn(Lengths((1, 1)), Selection(1, len(texts), None, False))
    shared = find_shared(vocabulary)
    counts = vocabulary.n_texts[shared].tolist()
    return Counter(dict(zip(vocabulary.names()[shared], counts, strict=True)))


def _find_scripts(tokens: Tokens) -> list[str]:
    """Return those that the texts are written in. A multilingual encoder knows far more."""
    n_tokens = Counter[str]()
    for word, count in zip(tokens.words, tokens.count_words().tolist(), strict=True):
        if script := script_of(word):
            n_tokens[script] += count
    least = _LEAST_SHARE_OF_A_SCRIPT * n_tokens.total()
    return sorted(script for script, count in n_tokens.items() if count >= least)
