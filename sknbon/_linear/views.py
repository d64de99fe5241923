"""Views of texts in which other symbols stand for the words, so that their n-grams generalise.

===========  ==============================  ==================================================
View         Of "not working"                Its n-grams catch
===========  ==============================  ==================================================
``words``    ``not working``                 Phrases
``stems``    ``<text> not work </text>``     Phrases in any inflection, and a text's edges
``ends``     ``<text> no- -ot wo- -ng ...``  Grammar: one word's end and the next one's start
``lexicon``  ``not working``                 Single words, whose weights an encoder has given
===========  ==============================  ==================================================
"""

import itertools
from typing import NamedTuple

import numpy as np

from sknbon._runtime.jit import kernel
from sknbon._text.tokens import Tokens

MARKS = ["<text>", "</text>"]
HYPHEN = "-"


class Cut(NamedTuple):
    """How a symbol is made from a word."""

    length: int | None  # the most characters that it keeps; None keeps all
    is_from_end: bool = False
    has_hyphen: bool = False  # on the side where the rest of the word was

    def of(self, words: list[str]) -> list[str]:
        """Return the symbol of each word."""
        if self.length is None:
            return words
        length = self.length
        hyphen = HYPHEN if self.has_hyphen else ""
        if self.is_from_end:
            return [hyphen + word[-length:] for word in words]
        return [word[:length] + hyphen for word in words]


class View(NamedTuple):
    """The one or two symbols that stand for each word, and whether `MARKS` enclose a text."""

    cuts: tuple[Cut, ...]
    has_marks: bool


PLAIN = View(cuts=(Cut(length=None),), has_marks=False)  # its symbols are the tokens

# The kernels and the exporter follow this table. Saved models name its rows, so change none.
VIEWS = {
    "words": PLAIN,
    "stems": View(cuts=(Cut(length=4),), has_marks=True),
    "ends": View(
        cuts=(Cut(length=2, has_hyphen=True), Cut(length=2, has_hyphen=True, is_from_end=True)),
        has_marks=True,
    ),
    "lexicon": PLAIN,
}


def view(tokens: Tokens, name: str, to_learn: bool = False) -> Tokens:
    """Return the texts in a view. Its symbols may repeat, unless it is `to_learn` a vocabulary."""
    if VIEWS[name] is PLAIN:
        return tokens
    cuts = VIEWS[name].cuts
    symbols = list(itertools.chain(*(cut.of(tokens.words) for cut in cuts), MARKS))
    numbers = np.arange(len(symbols), dtype=np.int32)
    if to_learn:
        distinct = {symbol: i for i, symbol in enumerate(sorted(set(symbols)))}
        numbers = np.array([distinct[own] for own in symbols], np.int32)
        symbols = list(distinct)
    offsets = len(cuts) * tokens.offsets + len(MARKS) * np.arange(len(tokens) + 1)
    ids = np.empty(offsets[-1], np.int32)
    _spell_out(tokens.ids, tokens.offsets, numbers, len(cuts), ids)
    return Tokens(symbols, ids, offsets, tokens.reading)


@kernel("symbols")
def _spell_out(
    ids: np.ndarray, offsets: np.ndarray, numbers: np.ndarray, width: int, symbols: np.ndarray
) -> None:
    """`numbers` has every word's first symbol, then any second ones, and then the two marks."""
    n_words = (len(numbers) - 2) // width
    at = 0
    for text in range(len(offsets) - 1):
        symbols[at] = numbers[len(numbers) - 2]
        for k in range(offsets[text], offsets[text + 1]):
            for i in range(width):
                at += 1
                symbols[at] = numbers[ids[k] + i * n_words]
        symbols[at + 1] = numbers[len(numbers) - 1]
        at += 2


def places_of_words(
    starts: np.ndarray, stops: np.ndarray, name: str, n_words: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the words behind places in the view of texts of `n_words`. A mark has none."""
    if VIEWS[name] is PLAIN:
        return starts, stops
    width = len(VIEWS[name].cuts)
    return np.maximum(starts - 1, 0) // width, np.minimum((stops - 2) // width + 1, n_words)
