"""Featurizer: rows in, weighted features out, for training and prediction alike."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from sknbon._bag.selection import Lengths, NoNgramError
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._frames.records import Records
from sknbon._linear.blocks import Block, learn_blocks
from sknbon._runtime.estimator import require_array

# The features of some rows: those of each block of each field, and then of each other column.
Groups = list[list[sparse.csr_array]]

_TOKENS_FOR_MIN_DF = 1_000_000  # from which n-grams of one text alone are left out


@dataclass(frozen=True)
class Featurizer:
    """The features of each block in turn, and then those of the columns that are not text."""

    blocks: list[Block]
    column_scales: np.ndarray  # a float32 factor for each feature of those columns

    @classmethod
    def learn(cls, records: Records, lengths: Lengths) -> tuple[Self, Groups]:
        """Return a featurizer, and the features of these rows. A field may have no blocks."""
        blocks, groups, errors = [], [], []
        for field, texts in enumerate(records.fields):
            is_large = texts.n_tokens >= _TOKENS_FOR_MIN_DF and len(texts) >= 100
            try:
                if texts.n_tokens:
                    own, features = learn_blocks(texts, lengths, 2 if is_large else 1)
                    blocks += [replace(block, field=field) for block in own]
                    groups.append(features)
            except NoNgramError as error:
                errors.append(error)
        if not blocks:
            raise errors[0]
        scales = [_favour_rare(column) for column in records.columns]
        featurizer = cls(blocks, np.concatenate([np.zeros(0, np.float32), *scales]))
        return featurizer, groups + [[column] for column, _ in featurizer.columns(records)]

    def rescale(self, groups: Groups, scales: list[float]) -> tuple[Self, list[sparse.csr_array]]:
        """Put a factor on each group. Return the new featurizer, and the features that it gives."""
        pairs = [(own, scale) for group, scale in zip(groups, scales, strict=True) for own in group]
        blocks = [
            replace(block, length=block.length * scale)
            for block, (_, scale) in zip(self.blocks, pairs, strict=False)
        ]
        factors = [scale for own, scale in pairs[len(blocks) :] for _ in range(own.shape[1])]
        featurizer = type(self)(blocks, self.column_scales * np.array(factors, np.float32))
        return featurizer, [own if scale == 1 else own * scale for own, scale in pairs]

    @functools.cached_property
    def firsts(self) -> list[int]:
        """The first feature of each block, and then that of the other columns."""
        return list(itertools.accumulate((len(block.idf) for block in self.blocks), initial=0))

    @functools.cached_property
    def vocabularies(self) -> dict[int, NgramVocabulary]:
        """That of the words in each field that has any."""
        return {own.field: own.vocabulary for own in self.blocks if own.view == "words"}

    @property
    def n_features(self) -> int:
        """The number of features."""
        return self.firsts[-1] + len(self.column_scales)

    def columns(self, records: Records) -> Iterator[tuple[sparse.csr_array, slice]]:
        """Yield the features of each other column, and their place among all."""
        n_text, stop = self.firsts[-1], 0
        for column in records.columns:
            start, stop, column = stop, stop + column.shape[1], column.copy()
            column.data *= self.column_scales[start + column.indices]
            yield column, slice(n_text + start, n_text + stop)

    def select(self, is_kept: np.ndarray) -> tuple[Self, np.ndarray]:
        """Keep some of the blocks' features. Return too the factor that each one's weights need."""
        masks = np.split(is_kept, self.firsts[1:-1])
        pairs = zip(self.blocks, map(np.flatnonzero, masks), strict=True)
        blocks, factors = zip(*(block.select(own) for block, own in pairs if len(own)), strict=True)
        return type(self)(list(blocks), self.column_scales), np.concatenate(factors)

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        blocks = [block.to_arrays() for block in self.blocks]
        return {"blocks": blocks, "column_scales": self.column_scales}

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form. In format version 3, the columns' factors were in the weights."""
        scales = saved.get("column_scales")
        scales = np.ones(saved["n_column_features"], np.float32) if scales is None else scales
        require_array("the columns' scales", scales, (np.size(scales),), [np.float32])
        return cls(list(map(Block.from_arrays, saved["blocks"])), scales)


def _favour_rare(column: sparse.csr_array) -> np.ndarray:
    """Return an idf for each feature of a column, which leaves a row's mean length as it is."""
    shares = (column.sum(axis=0) + 1) / (column.shape[0] + 1)
    idf = 1 - np.log(shares)
    return (idf / np.sqrt(np.average(idf**2, weights=shares))).astype(np.float32)
