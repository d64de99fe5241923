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

from sknbon._runtime.jit import kernel
from sknbon._text.tokens import Tokens

SYMBOLS_PER_WORD = {"stems": 1, "ends": 2}
STEM_LENGTH, END_LENGTH, HYPHEN = 4, 2, "-"
MARKS = ["<text>", "</text>"]


def view(tokens: Tokens, name: str, to_learn: bool = False) -> Tokens:
    """Return the texts in a view. Its symbols may repeat, unless it is `to_learn` a vocabulary."""
    if name == "words":
        return tokens
    if name == "stems":
        symbols = [word[:STEM_LENGTH] for word in tokens.words]
    else:
        symbols = [word[:END_LENGTH] + HYPHEN for word in tokens.words]
        symbols += [HYPHEN + word[-END_LENGTH:] for word in tokens.words]
    width = SYMBOLS_PER_WORD[name]
    symbols += MARKS
    numbers = np.arange(len(symbols), dtype=np.int32)
    if to_learn:
        distinct = {symbol: i for i, symbol in enumerate(sorted(set(symbols)))}
        symbols, numbers = list(distinct), np.array([distinct[own] for own in symbols], np.int32)
    offsets = width * tokens.offsets + np.arange(0, 2 * len(tokens) + 1, 2)
    ids = np.empty(offsets[-1], np.int32)
    _spell_out(tokens.ids, tokens.offsets, numbers, width, ids)
    return Tokens(symbols, ids, offsets, tokens.reading)


@kernel("symbols")
def _spell_out(
    ids: np.ndarray, offsets: np.ndarray, numbers: np.ndarray, width: int, symbols: np.ndarray
) -> None:
    """`numbers` has every word's first symbol, then any second ones, and then the two marks."""
    n_words, at = (len(numbers) - 2) // width, 0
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
    if name == "words":
        return starts, stops
    width = SYMBOLS_PER_WORD[name]
    return np.maximum(starts - 1, 0) // width, np.minimum((stops - 2) // width + 1, n_words)
