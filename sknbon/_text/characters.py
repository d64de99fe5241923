"""The kinds of character that the tokenizer tells apart.

The kinds come from a shipped table, so that tokens do not change with the Unicode
version of the Python that reads a text.
"""

import functools
import itertools
import re
import sys
import unicodedata
from collections.abc import Sequence
from importlib import resources

import numpy as np

from sknbon._runtime.arrays import offsets_of

_KINDS = ("space", "letter", "digit", "mark", "emoji", "flag", "other", "unassigned", "ignored")
SPACE, LETTER, DIGIT, MARK, EMOJI, FLAG, OTHER, UNASSIGNED, IGNORED = range(len(_KINDS))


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
def ignored_characters() -> re.Pattern[str]:
    """Return a pattern for the invisible characters, such as a soft hyphen."""
    runs = (f"{chr(start)}-{chr(stop - 1)}" for start, stop, kind in _runs() if kind == IGNORED)
    return re.compile(f"[^\\x00-\\x7f](?<=[{''.join(runs)}])")  # the first class is far quicker


def code_points(words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return those of some words in turn, and where each word starts."""
    points = np.frombuffer("".join(words).encode("utf-32-le", "surrogatepass"), "<u4")
    return points, offsets_of(np.fromiter(map(len, words), np.int64, len(words)))


def is_punctuation(token: str) -> bool:
    """Tell a lone mark, such as "?", from a word, an emoticon or an emoji."""
    return len(token) == 1 and unicodedata.category(token)[0] == "P"
