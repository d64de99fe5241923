"""Texts of which nothing is known: the empty, those of lone punctuation, those in a new script.

The models have seen no such text, and would take it for a very short one, with confidence.
So each is read as empty, and its scores are shifted to the base rates.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from sknbon._blend.members import Scorer
from sknbon._frames.records import Records
from sknbon._runtime.estimator import require_array
from sknbon._text.characters import is_punctuation
from sknbon._text.tokens import Tokens

_ENOUGH_ROWS, _ENOUGH_SHARE = 5, 0.1  # either teaches the models what such a text means


class Blanks(NamedTuple):
    """The marks that say nothing on their own, and what a blank row's scores get."""

    mute: frozenset[str]
    shift: np.ndarray

    @classmethod
    def fit(cls, records: Records, shift: np.ndarray) -> Self:
        """Leave to the models whatever the training texts teach."""
        enough = min(_ENOUGH_ROWS, _ENOUGH_SHARE * len(records))
        by_part, parts = zip(*records.map(_find_marks), strict=True)
        marks = set().union(*by_part)
        bare = Tokens.concatenate(parts)
        rows = np.arange(len(bare)).repeat(np.diff(bare.offsets))
        n_rows = np.bincount(np.unique(bare.ids * np.int64(len(bare)) + rows) // max(1, len(bare)))
        taught = {word for word, n in zip(bare.words, n_rows, strict=True) if n >= enough}
        n_empty = np.count_nonzero(np.diff(bare.offsets) == 0)
        if n_empty >= enough:
            shift = np.zeros_like(shift)
        return cls(frozenset(marks - taught), shift)

    def find(
        self, records: Records, scorers: list[Scorer], telling: dict[int, set[str]]
    ) -> np.ndarray:
        """Return the blank rows. The `telling` words of each field settle nearly all at once."""
        untold: Any = range(len(records))
        for field, own in telling.items():
            tokens = records.fields[field].tokens
            spell = tokens.words.__getitem__
            ids = tokens.ids.data
            ends = tokens.offsets.tolist()
            untold = [i for i in untold if own.isdisjoint(map(spell, ids[ends[i] : ends[i + 1]]))]
        rows = np.array(untold, int)
        for field, texts in enumerate(records.fields):
            if len(rows):
                tokens = texts.tokens.select(rows)
                is_read = np.any([own.knows(tokens, field) for own in scorers], axis=0)
                is_mute = np.array([word in self.mute for word in tokens.words], bool)
                rows = rows[~tokens.hold_any(is_read & ~is_mute[tokens.ids])]
        return rows

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        return {"mute": sorted(self.mute), "shift": self.shift}

    @classmethod
    def from_arrays(cls, saved: dict[str, Any], n_outputs: int) -> Self:
        """Open the saved form."""
        require_array("the shift for blank texts", saved["shift"], (n_outputs,))
        return cls(frozenset(saved["mute"]), saved["shift"])


def _find_marks(records: Records) -> tuple[set[str], Tokens]:
    """Return the marks in some rows, and the texts that have nothing else."""
    tokens = records.joined.tokens
    marks = set(filter(is_punctuation, tokens.words))
    is_word = np.array([word not in marks for word in tokens.words], bool)
    return marks, tokens.select(np.flatnonzero(~tokens.hold_any(is_word[tokens.ids])))
