"""From normalised characters to tokens, by the grammar of `tokenizer_kernels` on whole arrays."""

import functools
import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sknbon._linear.keys import hash_symbols
from sknbon._text.analyzer import Analyzer
from sknbon._text.characters import DIGIT, EMOJI, FLAG, LETTER, MARK, SPACE, character_kinds
from sknbon._text.stop_words import is_sign
from sknbon._text.tokenizer_kernels import (
    AFTER_ELISION,
    APOSTROPHE,
    ELIDED,
    EYES,
    INSIDE_NUMBERS,
    JOINER,
    MOUTHS,
    NOSE,
)
from sknbon.export._characters import BREAK, Alphabet, Normalizer
from sknbon.export._graph import INT, Value
from sknbon.export._keys import finish_symbols, hash_characters

_LONGEST_ELIDED = max(map(len, ELIDED.split()))


class Words(NamedTuple):
    """The tokens of a batch. The first three have an item for each of their characters."""

    characters: Value
    owners: Value  # the token of each
    positions: Value  # in that token
    lengths: Value
    rows: Value


def _kind_of(character: str) -> int:
    return int(character_kinds()[ord(character)])


def _is_no_sign(character: str) -> bool:
    return not is_sign(character)


def _place_in_latin(character: str) -> int:
    """Return 1 to 26 for a letter from a to z in either case, and 31 for any other character."""
    return ord(character) & 31 if character.isascii() and character.isalpha() else 31


class Tokenizer:
    """A word is known by its hash."""

    def __init__(self, alphabet: Alphabet, analyzer: Analyzer) -> None:
        self.alphabet = alphabet
        self._analyzer = analyzer
        self._normalize = Normalizer(alphabet, analyzer.rules)
        self._kinds = alphabet.table(_kind_of)
        self.points = alphabet.table(ord)

    def hash_words(self, words: Words) -> Value:
        """Return the hash of each token."""
        terms = hash_characters(self.points[words.characters], words.positions + 1)
        return finish_symbols(terms.add_up(words.owners, words.lengths.size()))

    def __call__(self, strings: Value) -> Words:
        """Return the tokens of some strings, and of one more, without the stop words."""
        text = self._normalize(self.alphabet.read(strings))
        is_inside, is_start = self._find_tokens(text)
        rows = text.equals(BREAK).ranks()
        words = _gather(text, is_inside, is_start, rows)
        unwanted = []
        if self._analyzer.stop_words.words:
            unwanted.append(self._find_stop_words(words))
        if not self._analyzer.keep_punctuation:
            is_letter = self.alphabet.table(_is_no_sign)[words.characters]
            unwanted.append(is_letter.add_up(words.owners, words.lengths.size()).equals(0))
        if not unwanted:
            return words
        is_kept = ~functools.reduce(operator.or_, unwanted)[words.owners]
        return _gather(
            words.characters, is_kept, is_kept & words.positions.equals(0), words.rows[words.owners]
        )

    def _find_tokens(self, text: Value) -> tuple[Value, Value]:
        """Tell which characters are in a token, and which start one."""

        def among(characters: str) -> Value:
            return (
                self.alphabet.among(characters)[text]
                if characters[1:]
                else text.equals(self.alphabet.numbers[characters])
            )

        def before(mask: Value, by: int = 1) -> Value:
            return mask.shifted(by, False)

        kinds = self._kinds[text]
        is_space, is_mark, is_digit, is_flag = map(kinds.equals, (SPACE, MARK, DIGIT, FLAG))
        is_letter = is_digit | kinds.equals(LETTER)
        precedes_letter, follows_eyes = before(is_letter, -1), before(among(EYES))
        has_nose = follows_eyes & among(NOSE)
        is_mouth = among(MOUTHS) & ~precedes_letter & (follows_eyes | before(has_nose))
        is_letter = is_letter & ~is_mouth
        # The kind of the last character before each that is not a mark.
        bases = (
            is_mouth.where(SPACE, is_digit.where(LETTER, kinds))
            .keep(~is_mark)[(~is_mark).ranks()]
            .shifted(1, SPACE)
        )
        follows_word = bases.equals(LETTER)
        is_apostrophe = among(APOSTROPHE) & follows_word & precedes_letter
        is_link = is_apostrophe | (among(INSIDE_NUMBERS) & before(is_digit) & before(is_digit, -1))
        starts_flags = ~(is_flag & before(is_flag))
        in_flags = text.size().arange() - starts_flags.places()[starts_flags.ranks()]
        goes_on = (
            is_link
            | (is_letter & (follows_word | before(is_link)))
            | (is_mark & ~before(is_space | is_mouth))
            | is_mouth
            | (has_nose & before(is_mouth, -1))
            | in_flags.op("Mod", 2).equals(1)
            | (kinds.equals(EMOJI) & bases.equals(EMOJI) & before(among(JOINER)))
        )
        is_start = ~(goes_on | is_space)
        is_elision = self._find_elisions(text, is_start, is_apostrophe, is_digit)
        return ~(is_space | is_elision), is_start | before(is_elision)

    def _find_elisions(
        self, text: Value, is_start: Value, is_apostrophe: Value, is_digit: Value
    ) -> Value:
        """Tell which apostrophes end an elided word, where all the earlier ones in the token do."""
        starts_piece = is_start | is_apostrophe.shifted(1, False)
        places, firsts = is_apostrophe.places(), starts_piece.places()
        starts = firsts[starts_piece.ranks()[places]]
        window = starts.column() + np.arange(_LONGEST_ELIDED + 1)
        letters = self.alphabet.table(_place_in_latin)
        seen = letters[text[window.at_most(places.column()).reshape([-1])]].reshape(
            [-1, _LONGEST_ELIDED + 1]
        )
        powers = 32 ** np.arange(_LONGEST_ELIDED + 1)
        keys = (window < places.column()).where(seen * powers, 0).op("ReduceSum", [1], keepdims=0)
        elided = [
            sum(_place_in_latin(c) * own for c, own in zip(word, powers, strict=False))
            for word in ELIDED.split()
        ]
        can_follow = self.alphabet.among(AFTER_ELISION + AFTER_ELISION.upper())
        fits = (keys.look_up(elided, elided) > 0) & (
            can_follow[text[places + 1]] | is_digit[places + 1]
        )
        tokens, failures = is_start.ranks()[places], (~fits).cast(INT)
        is_new = tokens.starts_run()
        holds = failures.cumsum().equals(
            failures.cumsum(exclusive=True).keep(is_new)[is_new.ranks()]
        )
        return is_apostrophe.op("ScatterElements", places, holds)

    def _find_stop_words(self, words: Words) -> Value:
        stop_words = self._analyzer.stop_words
        hashes = self.hash_words(words)
        contractions = (own for own in stop_words.contractions if own not in self._analyzer.known)
        found = are_among(hashes, sorted({*stop_words.words, *contractions}))
        for phrase in sorted(stop_words.phrases):
            starts = words.rows.equals(words.rows.shifted(1 - len(phrase), -1))
            for i, own in enumerate(hash_symbols(phrase).view(np.int64)):
                starts = starts & (hashes.shifted(-i) if i else hashes).equals(own)
            for i in range(len(phrase)):
                found = found | (starts.shifted(i, False) if i else starts)
        return found


def are_among(hashes: Value, words: Sequence[str]) -> Value:
    """Tell which hashes are those of some words."""
    return hashes.look_up(hash_symbols(words).view(np.int64), [1] * len(words)) > 0


def _gather(text: Value, is_inside: Value, is_start: Value, rows: Value) -> Words:
    characters, firsts = text.keep(is_inside), is_start.keep(is_inside)
    owners, starts = firsts.ranks(), firsts.places()
    lengths = starts.join(characters.size()).cut([1]) - starts
    return Words(
        characters,
        owners,
        characters.size().arange() - starts[owners],
        lengths,
        rows.keep(is_start),
    )
