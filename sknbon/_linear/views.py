"""Views of texts in which other symbols stand for the words, so that their n-grams generalise.

=========  ==============================  ==================================================
View       Of "not working"                Its n-grams catch
=========  ==============================  ==================================================
``words``  ``not working``                 Phrases
``stems``  ``<text> not work </text>``     Phrases in any inflection, and a text's edges
``ends``   ``<text> no- -ot wo- -ng ...``  Grammar: one word's end and the next one's start
=========  ==============================  ==================================================
"""

import numpy as np

from sknbon._text.tokens import Tokens

SYMBOLS_PER_WORD = {"stems": 1, "ends": 2}
_MARKS = ["<text>", "</text>"]


def view(tokens: Tokens, name: str) -> Tokens:
    """Return the texts in a view, to count a vocabulary in.

    Its symbols may repeat, so pass it through `Tokens.concatenate` to learn a vocabulary.
    """
    if name == "words":
        return tokens
    if name == "stems":
        symbols = [word[:4] for word in tokens.words]
    else:
        symbols = [word[:2] + "-" for word in tokens.words]
        symbols += ["-" + word[-2:] for word in tokens.words]
    width, n_words = SYMBOLS_PER_WORD[name], len(tokens.words)
    offsets = width * tokens.offsets + np.arange(0, 2 * len(tokens) + 1, 2)
    ids = np.full(offsets[-1], -1, np.int32)
    ids[offsets[:-1]], ids[offsets[1:] - 1] = len(symbols), len(symbols) + 1
    ids[ids < 0] = np.column_stack([tokens.ids + i * n_words for i in range(width)]).ravel()
    return Tokens(symbols + _MARKS, ids, offsets, tokens.reading)


def places_of_words(
    starts: np.ndarray, stops: np.ndarray, name: str, n_words: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the words behind places in the view of texts of `n_words`. A mark has none."""
    if name == "words":
        return starts, stops
    width = SYMBOLS_PER_WORD[name]
    return np.maximum(starts - 1, 0) // width, np.minimum((stops - 2) // width + 1, n_words)
