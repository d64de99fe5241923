"""Views of texts in which other symbols stand for the words, so that their n-grams generalise.

=========  ==============================  ==================================================
View       Of "not working"                Its n-grams catch
=========  ==============================  ==================================================
``words``  ``not working``                 Phrases
``stems``  ``<text> not work </text>``     Phrases in any inflection, and a text's edges
``ends``   ``<text> no- -ot wo- -ng ...``  Grammar: one word's end and the next one's start
=========  ==============================  ==================================================
"""

import itertools

import numpy as np

from sknbon._bag.terms import Place
from sknbon._text.tokens import Tokens, sort_words

SYMBOLS_PER_WORD = {"stems": 1, "ends": 2}
_MARKS = ["<text>", "</text>"]


def view(tokens: Tokens, name: str) -> Tokens:
    """Return the texts in a view."""
    if name == "words":
        return tokens
    if name == "stems":
        symbols = [word[:4] for word in tokens.words]
    else:
        symbols = [end for word in tokens.words for end in (f"{word[:2]}-", f"-{word[-2:]}")]
    index: dict[str, int] = {}
    numbers = [index.setdefault(symbol, len(index)) for symbol in itertools.chain(_MARKS, symbols)]
    words, rank = sort_words(list(index))
    own, width = rank[numbers], SYMBOLS_PER_WORD[name]
    offsets = width * tokens.offsets + np.arange(0, 2 * len(tokens) + 1, 2)
    ids = np.full(offsets[-1], -1, np.int32)
    ids[offsets[:-1]], ids[offsets[1:] - 1] = own[0], own[1]
    ids[ids < 0] = own[2:].reshape(-1, width).take(tokens.ids, axis=0).ravel()
    return Tokens(words, ids, offsets, tokens.reading)


def place_of_words(place: Place, name: str, n_words: int) -> Place:
    """Return the words behind a place in the view of one text. A mark has none."""
    if name == "words":
        return place
    width = SYMBOLS_PER_WORD[name]
    return max(place[0] - 1, 0) // width, min((place[1] - 2) // width + 1, n_words)
