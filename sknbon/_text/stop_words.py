"""The tokens that are removed before n-grams are formed."""

import functools
import unicodedata
from collections.abc import Collection, Container, Mapping
from typing import Any, NamedTuple

import numpy as np

from sknbon._runtime.parameters import require
from sknbon._text.characters import EMOJI, FLAG, character_kinds
from sknbon._text.normalization import Rules, normalize
from sknbon._text.tokenizer import tokenize
from sknbon._text.tokenizer_kernels import ELIDED
from sknbon._text.tokens import Tokens, escape

_CLITICS = "'s", "'m", "'re", "'ve", "'ll", "'d", "n't"


class StopWords(NamedTuple):
    """A stop list, in the spellings that tokens can have."""

    given: frozenset[str] = frozenset()
    words: frozenset[str] = frozenset()
    contractions: frozenset[str] = frozenset()  # of the English list's words, such as "it's"
    phrases: frozenset[tuple[str, ...]] = frozenset()  # one word that is split, such as "c'est"

    def find(self, tokens: Tokens, known: Container[str]) -> np.ndarray:
        """Tell which tokens to remove. A contraction stays if a given vocabulary has it."""
        is_listed = [
            word in self.words or (word in self.contractions and word not in known)
            for word in tokens.words
        ]
        found = np.array(is_listed, bool)[tokens.ids]
        index = {word: i for i, word in enumerate(tokens.words)} if self.phrases else {}
        for phrase in (own for own in self.phrases if all(word in index for word in own)):
            starts = np.flatnonzero(tokens.ids == index[phrase[0]])
            ends = tokens.offsets[np.searchsorted(tokens.offsets, starts, "right")]
            places = starts[starts + len(phrase) <= ends, np.newaxis] + np.arange(len(phrase))
            found[places[(tokens.ids[places] == [index[w] for w in phrase]).all(axis=1)]] = True
        return found


def check_stop_words(stop_words: Any, rules: Rules, is_default_tokenizer: bool) -> StopWords:
    """Check the parameter, and return its words."""
    if stop_words is None:
        return StopWords()
    if isinstance(stop_words, str) and stop_words == "english":
        stop_words = english_stop_words()
    else:
        is_valid = isinstance(stop_words, Collection) and not isinstance(stop_words, str | Mapping)
        is_valid = is_valid and all(isinstance(word, str) for word in stop_words)
        require(is_valid, "stop_words", stop_words, "'english', a list of strings or None")
    return _spell(frozenset(stop_words), rules, is_default_tokenizer)


def english_stop_words() -> frozenset[str]:
    """Return scikit-learn's list, whose import is slow."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return frozenset(ENGLISH_STOP_WORDS)


@functools.lru_cache(8)
def _spell(given: frozenset[str], rules: Rules, is_default_tokenizer: bool) -> StopWords:
    # Token lists are not normalised, so both spellings count.
    words = {*given, *(normalize(word, rules).strip() or word for word in given)}
    contractions, phrases = set(), set()
    if rules.version >= 2 and given >= english_stop_words():
        contractions = {word + clitic for word in english_stop_words() for clitic in _CLITICS}
        contractions |= {"can't", "won't", "ain't"}
    if rules.version >= 2 and is_default_tokenizer:
        words |= {word for word in ELIDED.split() if f"{word}'" in words}
        # What the first rules kept as one token must still be removed, in all its parts.
        for word in given:
            if not word.isascii() or "'" in word:
                parts = tuple(tokenize([word], rules).decode())
                if len(parts) > 1 and len(tokenize([word], rules._replace(version=1)).ids) == 1:
                    phrases.add(parts)
    return StopWords(
        given, frozenset(map(escape, words)), frozenset(contractions), frozenset(phrases)
    )


def is_sign(character: str) -> bool:
    """Tell whether a character is punctuation or a symbol. Emoji are neither."""
    is_picture = character_kinds()[ord(character)] in (EMOJI, FLAG)
    return unicodedata.category(character)[0] in "PS" and not is_picture


def find_punctuation(tokens: Tokens) -> np.ndarray:
    """Tell which tokens are made of signs."""
    return np.array([all(map(is_sign, word)) for word in tokens.words], bool)[tokens.ids]
