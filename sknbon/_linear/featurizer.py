"""Featurizer: rows in, weighted features out, for training and prediction alike."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from sknbon._bag.documents import BaseDocuments
from sknbon._bag.selection import NoNgramError
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._frames.records import Records
from sknbon._linear.blocks import Block, BlockRecipe, learn_blocks
from sknbon._linear.features import Features, Piece
from sknbon._linear.index import FeatureIndex, IndexedTexts
from sknbon._runtime.arrays import split_rows
from sknbon._runtime.estimator import damaged, require_array
from sknbon._runtime.threads import thread_map
from sknbon._text.tokens import Tokens

_TOKENS_PER_RUN = 2**12  # whose features stay in the cache
_RUNS_AT_ONCE = 64


@dataclass(frozen=True)
class Featurizer:
    """The features of each block in turn, and then those of the columns that are not text."""

    blocks: list[Block]
    column_scales: np.ndarray  # a float32 factor for each feature of those columns

    @classmethod
    def learn(
        cls,
        fields: Sequence[BaseDocuments],
        columns: Sequence[sparse.csr_array],
        recipes: Sequence[Sequence[BlockRecipe]],
    ) -> Self:
        """Return the featurizer of some rows, given each field's recipes. One may get no block."""
        blocks, errors = [], []
        for field, texts in enumerate(fields):
            try:
                if texts.n_tokens:
                    own = learn_blocks(texts, recipes[field])
                    blocks += [replace(block, field=field) for block in own]
            except NoNgramError as error:
                errors.append(error)
        if not blocks:
            raise errors[0]
        return cls(blocks, np.concatenate([np.zeros(0, np.float32), *map(_favour_rare, columns)]))

    def rescale(self, by_field: dict[int, float], by_feature: np.ndarray) -> Self:
        """Put a factor on each field, and on each feature of the other columns."""
        blocks = [replace(own, length=own.length * by_field[own.field]) for own in self.blocks]
        return type(self)(blocks, (self.column_scales * by_feature).astype(np.float32))

    def read(self, records: Records) -> dict[int, IndexedTexts]:
        """Look up the words of each field that has any features."""
        return {i: self.read_field(records.fields[i].tokens, i) for i in self._indexes}

    def read_field(self, tokens: Tokens, field: int) -> IndexedTexts:
        """Look up the words of one of those."""
        return IndexedTexts.of(self._indexes[field], tokens)

    def transform(self, records: Records) -> Features:
        """Return the features of some rows. No other copy of them is ever whole."""
        fields, runs = self.read(records).values(), cut_rows(records)
        columns, n_jobs = list(self.columns(records)), records.fields[0].n_jobs
        room = sum(own.count_room(*run) for own in fields for run in runs)
        room += sum(column.nnz for column, _ in columns)

        def pieces(run: tuple[int, int]) -> list[Piece]:
            found = [Piece(0, *own.weigh(*run)) for own in fields]
            for column, place in columns:
                found.append(
                    Piece(
                        place.start, column.data, column.indices, column.indptr[run[0] : run[1] + 1]
                    )
                )
            return found

        batches = (runs[i : i + _RUNS_AT_ONCE] for i in range(0, len(runs), _RUNS_AT_ONCE))
        found = (own for batch in batches for own in thread_map(pieces, batch, n_jobs))
        return Features.join(found, len(records), room, self.n_features)

    @functools.cached_property
    def _indexes(self) -> dict[int, FeatureIndex]:
        idf = np.append(np.float32(0), self.idf)
        by_field = defaultdict(list)
        for block, first in zip(self.blocks, self.firsts, strict=False):
            by_field[block.field].append((block, first))
        return {field: FeatureIndex(own, idf) for field, own in by_field.items()}

    @property
    def idf(self) -> np.ndarray:
        """That of each feature of the blocks."""
        return np.concatenate([block.idf for block in self.blocks])

    @property
    def is_subword(self) -> np.ndarray:
        """Whether each feature of the blocks is a subword."""
        return np.concatenate([block.is_subword for block in self.blocks])

    @functools.cached_property
    def firsts(self) -> list[int]:
        """The first feature of each block, and then that of the other columns."""
        return list(itertools.accumulate((len(block.idf) for block in self.blocks), initial=0))

    @functools.cached_property
    def vocabularies(self) -> dict[int, NgramVocabulary]:
        """That of the words in each field that has any. It lacks the hidden ones."""
        return {own.field: own.vocabulary for own in self.blocks if own.view == "words"}

    @property
    def fields(self) -> list[int]:
        """The text fields that have any features."""
        return list(dict.fromkeys(block.field for block in self.blocks))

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

    def __reduce__(self) -> tuple[Any, ...]:
        """Travel to a worker in the saved form, since a vocabulary alone would become a dict."""
        return self.from_arrays, (self.to_arrays(),)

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
        blocks = list(map(Block.from_arrays, saved["blocks"]))
        fields = [own.field for own in blocks if own.subword_lengths]
        if len(set(fields)) < len(fields):
            raise damaged("a field has two sets of subwords")
        return cls(blocks, scales)


def cut_rows(records: Records) -> list[tuple[int, int]]:
    """Return the (start, stop) runs of rows that are weighed together."""
    if len(records) == 1:
        return [(0, 1)]
    sizes = sum(field.tokens.offsets for field in records.fields) + np.arange(len(records) + 1)
    return split_rows(sizes, _TOKENS_PER_RUN)


def _favour_rare(column: sparse.csr_array) -> np.ndarray:
    """Return an idf for each feature of a column, which leaves a row's mean length as it is."""
    shares = (column.sum(axis=0) + 1) / (column.shape[0] + 1)
    idf = 1 - np.log(shares)
    return (idf / np.sqrt(np.average(idf**2, weights=shares))).astype(np.float32)
