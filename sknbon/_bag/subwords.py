r"""Subwords: the character n-grams inside a word, which has "<" before it and ">" after it.

Each distinct word is split once. A tree of subwords has characters for its symbols, with a
space, which only token lists can hold, written ``\x20``.
"""

import re
from typing import NamedTuple, Self

import numpy as np

from sknbon._bag.tree import NgramTree
from sknbon._runtime.arrays import offsets_of, split_rows
from sknbon._runtime.threads import thread_map
from sknbon._text.tokens import escape, unescape

LONGEST_WORD = 64  # of a longer word, such as a hash or a URL, only so many characters are split
BEFORE, AFTER = "<>"  # the marks around a word
PREFIX = "char:"  # of a subword's name

_CHARACTERS_PER_TASK = 2**15
_LOOKS_LIKE_A_SUBWORD = re.compile(rf"\\*{PREFIX}")


class Splits(NamedTuple):
    """The subwords of some words: word i has the ``columns[offsets[i] : offsets[i + 1]]``."""

    columns: np.ndarray  # int32, with repeats
    offsets: np.ndarray  # int64

    @classmethod
    def of(
        cls, words: list[str], tree: NgramTree, alphabet: np.ndarray, n_jobs: int | None
    ) -> Self:
        """Find a tree's subwords in any words, seen before or not. See `alphabet_of`."""
        if not len(alphabet):
            return cls(np.zeros(0, np.int32), np.zeros(len(words) + 1, np.int64))
        points, offsets = spell_words(words)
        ids = np.searchsorted(alphabet[:-1], points).astype(np.int32)
        ids[alphabet[ids] != points] = -1

        def split(run: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
            own = offsets[run[0] : run[1] + 1]
            found = tree.find(ids, own).ravel()
            places = np.flatnonzero(found >= 0)
            bounds = np.searchsorted(places, (own - own[0]) * tree.longest)
            return found[places], bounds[1:] - bounds[:-1]

        parts = thread_map(split, split_rows(offsets, _CHARACTERS_PER_TASK), n_jobs)
        columns, lengths = map(np.concatenate, zip(*parts, strict=True))
        return cls(columns, offsets_of(lengths))


def spell_words(words: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the code points of some words with their marks, and where each word starts."""
    cut = [(unescape(word) if "\\" in word else word)[:LONGEST_WORD] for word in words]
    marked = BEFORE + (AFTER + BEFORE).join(cut) + AFTER if cut else ""
    points = np.frombuffer(marked.encode("utf-32-le", "surrogatepass"), "<u4")
    return points, offsets_of([len(word) + 2 for word in cut])


def alphabet_of(tree: NgramTree) -> np.ndarray:
    """Return the code point of each of a tree's symbols. They rise."""
    return np.array([ord(unescape(symbol)) for symbol in tree.symbols], np.uint32)


def name_subword(characters: str) -> str:
    """Return the name of a subword, given its characters as they are."""
    return PREFIX + escape(characters)


def name_beside_subwords(name: str) -> str:
    """Put a backslash before the name of a word n-gram that could be taken for a subword's."""
    return "\\" + name if _LOOKS_LIKE_A_SUBWORD.match(name) else name


def parse_name(name: str) -> tuple[bool, str]:
    """Undo `name_subword` or `name_beside_subwords`. Tell which, and give its argument."""
    if name.startswith(PREFIX):
        return True, unescape(name.removeprefix(PREFIX))
    return False, name[1:] if _LOOKS_LIKE_A_SUBWORD.match(name) else name
