"""Tokenized texts: the one form in which every model reads its input."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sknbon._runtime.threads import offsets_of

UNKNOWN = -1

_TO_ESCAPE = re.compile(r" |\\(?=x20|x5c)")


def escape(token: str) -> str:
    r"""Write a space in a token as ``\x20``, so that a space can join words in a name.

    A backslash that would read as an escape becomes ``\x5c``: no two tokens collide.
    """
    return _TO_ESCAPE.sub(lambda match: f"\\x{ord(match[0]):x}", token)


@dataclass(frozen=True)
class Tokens:
    """Texts as word ids: text i is ``ids[offsets[i] : offsets[i + 1]]``."""

    words: list[str]  # distinct, escaped and sorted; each one occurs
    ids: np.ndarray  # int32 positions in `words`
    offsets: np.ndarray  # int64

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
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Join runs of texts, each with words of its own, and sort the words."""
        words = sorted(set().union(*(part.words for part in parts)))
        index = {word: i for i, word in enumerate(words)}
        ids = np.concatenate([part.ids_in(index) for part in parts])
        lengths = np.concatenate([np.diff(part.offsets) for part in parts])
        return cls(words, ids, offsets_of(lengths))

    def require_words(self) -> None:
        """Raise a ValueError if there is nothing to learn a vocabulary from."""
        if not self.words:
            raise ValueError(
                "The texts hold no words: they are all empty, or stop_words or the tokenizer "
                "removed everything."
            )

    def decode(self) -> list[str]:
        """Return the tokens of all the texts, escaped."""
        return [self.words[i] for i in self.ids]

    def ids_in(self, index: Mapping[str, int]) -> np.ndarray:
        """Return the ids that the tokens have in another vocabulary, or UNKNOWN."""
        return np.array([index.get(word, UNKNOWN) for word in self.words], np.int32)[self.ids]

    def select(self, rows: np.ndarray) -> Self:
        """Return some of the texts, with the words that occur in them."""
        lengths = np.diff(self.offsets)[rows]
        offsets = offsets_of(lengths)
        ids = self.ids[
            np.repeat(self.offsets[rows] - offsets[:-1], lengths) + np.arange(offsets[-1])
        ]
        occurs = np.bincount(ids, minlength=len(self.words)) > 0
        words = [self.words[i] for i in np.flatnonzero(occurs)]
        return type(self)(words, (np.cumsum(occurs, dtype=np.int32) - 1)[ids], offsets)

    def without(self, unwanted: Container[str]) -> Self:
        """Remove some words, and close the gaps that they leave."""
        wanted = np.array([word not in unwanted for word in self.words], bool)
        new_ids = np.cumsum(wanted, dtype=np.int32) - 1
        kept = np.flatnonzero(wanted[self.ids])
        words = [word for word in self.words if word not in unwanted]
        return type(self)(words, new_ids[self.ids[kept]], np.searchsorted(kept, self.offsets))
