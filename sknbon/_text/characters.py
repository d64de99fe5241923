"""The kinds of character that the tokenizer tells apart, and text normalisation.

The kinds come from a shipped table, so that tokens do not change with the Unicode
version of the Python that reads a text.
"""

import functools
import itertools
import re
import sys
import unicodedata
from importlib import resources

import numpy as np

_KINDS = ("space", "letter", "digit", "mark", "emoji", "flag", "other", "unassigned", "ignored")
SPACE, LETTER, DIGIT, MARK, EMOJI, FLAG, OTHER, UNASSIGNED, IGNORED = range(len(_KINDS))

# Curly quotes, the modifier letter, and the acute accent that some keyboards give.
_APOSTROPHES = "\u2018\u2019\u02bc\u00b4"


@functools.cache
def _runs() -> list[tuple[int, int, int]]:
    """Return the (start, stop, kind) runs of code points in the table."""
    table = resources.files("sknbon._text").joinpath("characters.txt").read_text("ascii")
    rows = [line.split() for line in table.splitlines()[1:]]
    bounds = itertools.pairwise([*(int(row[0], 16) for row in rows), sys.maxunicode + 1])
    return [(*bound, _KINDS.index(row[1])) for bound, row in zip(bounds, rows, strict=True)]


@functools.cache
def character_kinds() -> np.ndarray:
    """Return the kind of every code point, as uint8."""
    start, stop, kind = np.array(_runs()).T
    return np.repeat(kind.astype(np.uint8), stop - start)


@functools.cache
def _ignored() -> re.Pattern[str]:
    runs = (f"{chr(start)}-{chr(stop - 1)}" for start, stop, kind in _runs() if kind == IGNORED)
    return re.compile(f"[{''.join(runs)}]")


def normalize(text: str, lowercase: bool) -> str:
    """Drop invisible characters, straighten apostrophes, apply NFKC and lower-case."""
    if not text.isascii():
        text = _ignored().sub("", text)
        for apostrophe in _APOSTROPHES:
            text = text.replace(apostrophe, "'")
        text = unicodedata.normalize("NFKC", text)
    return text.lower() if lowercase else text


def origins(text: str, lowercase: bool) -> np.ndarray:
    """Return the (start, stop) in `text` of each character of its normal form."""
    if text.isascii():
        return np.arange(len(text))[:, np.newaxis] + np.array([0, 1])
    # Cut the text wherever normalisation treats the two sides independently.
    cuts = [0]
    for position, character in enumerate(text[1:], start=1):
        alone = normalize(character, False)
        if not alone or unicodedata.combining(unicodedata.normalize("NFD", alone)[0]):
            continue
        before = text[cuts[-1] : position]
        if normalize(before + character, False) == normalize(before, False) + alone:
            cuts.append(position)
    pieces = list(itertools.pairwise([*cuts, len(text)]))
    lengths = [len(normalize(text[start:stop], lowercase)) for start, stop in pieces]
    return np.repeat(pieces, lengths, axis=0)
