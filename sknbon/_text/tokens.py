"""Tokenized texts: the one form in which every model reads its input."""

import array
import itertools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from sknbon._runtime.arrays import count_values, items_of_rows, number_places, offsets_of, pieces_of
from sknbon._text.normalization import LATEST_RULES

UNKNOWN = -1

_TO_ESCAPE = re.compile(r" |\\(?=x20|x5c)")


def escape(token: str) -> str:
    r"""Write a space in a token as ``\x20``, so that a space can join words in a name.

    A backslash that would read as an escape becomes ``\x5c``: no two tokens collide.
    """
    return _TO_ESCAPE.sub(lambda match: f"\\x{ord(match[0]):x}", token)


def unescape(word: str) -> str:
    """Return the token that `escape` was given."""
    return re.sub(r"\\x(20|5c)", lambda match: chr(int(match[1], 16)), word)


def sort_words(words: list[str], ids: np.ndarray) -> list[str]:
    """Return distinct words in order, and change `ids` to their new places."""
    order = sorted(range(len(words)), key=words.__getitem__)
    rank = number_places(np.array(order, np.intp), len(words))
    for piece in pieces_of(ids):
        piece[:] = rank.take(piece)
    return list(map(words.__getitem__, order))


def require_words(words: list[str]) -> None:
    """Raise a ValueError if there is nothing to learn a vocabulary from."""
    if not words:
        raise no_words()


def no_words() -> ValueError:
    """Return the error for training texts that have no token."""
    return ValueError(
        "The texts hold no words: they are all empty, or stop_words or the tokenizer "
        "removed everything."
    )


class Reading(NamedTuple):
    """How some texts were read. A vocabulary keeps that of its fit."""

    rules: int = LATEST_RULES  # their version
    form: str | None = None  # one of those in `forms`, or None if it is not known


@dataclass(frozen=True)
class Tokens:
    """Texts as word ids: text i is ``ids[offsets[i] : offsets[i + 1]]``."""

    words: list[str]  # distinct and escaped; each one occurs. They are sorted, to learn from.
    ids: np.ndarray  # int32 positions in `words`
    offsets: np.ndarray  # int64
    reading: Reading = field(default_factory=Reading)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @classmethod
    def from_lists(cls, texts: Iterable[Iterable[str]]) -> Self:
        """Give ids to the tokens of texts that are already split."""
        index: dict[str, int] = {}
        ids: list[int] = []
        offsets = [0]
        for text in texts:
            ids.extend([index.setdefault(token, len(index)) for token in text])
            offsets.append(len(ids))
        words = list(map(escape, index))
        return cls.concatenate([cls(words, np.array(ids, np.int32), np.array(offsets, np.int64))])

    @classmethod
    def concatenate(cls, parts: Iterable[Self]) -> Self:
        """Join runs of texts, each with words of its own, and sort the words.

        The ids are held once, if `parts` makes one part at a time.
        """
        index: dict[str, int] = {}
        buffer, lengths = array.array("i"), [np.zeros(0, np.int64)]
        for part in parts:
            new_id = np.array([index.setdefault(word, len(index)) for word in part.words], np.int32)
            buffer.frombytes(new_id[part.ids].view(np.uint8).data)
            lengths.append(np.diff(part.offsets))
        ids = np.frombuffer(buffer, np.int32)
        return cls(sort_words(list(index), ids), ids, offsets_of(np.concatenate(lengths)))

    def count_words(self) -> np.ndarray:
        """Return how often each word occurs."""
        return count_values(self.ids, len(self.words))

    def hold_any(self, is_wanted: np.ndarray) -> np.ndarray:
        """Tell which texts hold any of some tokens, given as a mask of `ids`."""
        places = np.searchsorted(np.flatnonzero(is_wanted), self.offsets)
        return places[1:] > places[:-1]

    def row(self, row: int) -> list[int]:
        """Return the ids of one text."""
        return self.ids[self.offsets[row] : self.offsets[row + 1]].tolist()

    def decode(self) -> list[str]:
        """Return the tokens of all the texts, escaped."""
        return [self.words[i] for i in self.ids]

    def ids_in(self, index: Mapping[str, int]) -> np.ndarray:
        """Return the ids that the tokens have in another vocabulary, or UNKNOWN."""
        found = map(index.get, self.words, itertools.repeat(UNKNOWN))
        return np.fromiter(found, np.int32, len(self.words))[self.ids]

    def select(self, rows: np.ndarray) -> Self:
        """Return some of the texts, with the words that occur in them."""
        places, offsets = items_of_rows(self.offsets, rows)
        ids = self.ids[places]
        return self._keeping(ids, offsets)

    def keep(self, is_kept: np.ndarray) -> Self:
        """Return the texts with only some of their tokens, and the gaps closed."""
        kept = np.flatnonzero(is_kept)
        ids, offsets = self.ids[kept], np.searchsorted(kept, self.offsets)
        return self._keeping(ids, offsets)

    def _keeping(self, ids: np.ndarray, offsets: np.ndarray) -> Self:
        """Return other texts, which hold only some of our words."""
        is_kept = np.zeros(len(self.words), bool)
        for piece in pieces_of(ids):
            is_kept[piece] = True
        words = [self.words[i] for i in np.flatnonzero(is_kept).tolist()]
        return type(self)(
            words, (np.cumsum(is_kept, dtype=np.int32) - 1)[ids], offsets, self.reading
        )
