"""Records: the rows of a table, with one or more text fields and perhaps other columns."""

import dataclasses
import functools
import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sknbon._bag.documents import Documents
from sknbon._bag.terms import Place, Terms
from sknbon._runtime.arrays import items_of_rows
from sknbon._text.tokens import Tokens


@dataclass(frozen=True)
class Records:
    """The tokens of each text field, and the float32 features of each other column."""

    fields: Sequence[Documents]
    columns: Sequence[sparse.csr_array] = ()

    def __len__(self) -> int:
        return len(self.fields[0])

    @functools.cached_property
    def joined(self) -> Documents:
        """Each row's fields as one text, for the models that read only one."""
        if len(self.fields) == 1:
            return self.fields[0]
        stacked = Tokens.concatenate(field.tokens for field in self.fields)
        by_row = np.arange(len(stacked)).reshape(len(self.fields), -1).T.ravel()
        places, offsets = items_of_rows(stacked.offsets, by_row)
        tokens = dataclasses.replace(
            stacked,
            ids=stacked.ids[places],
            offsets=offsets[:: len(self.fields)].copy(),
            reading=self.fields[0].reading,
        )
        return Documents(tokens, self.fields[0].n_jobs)

    def select(self, rows: np.ndarray) -> "Records":
        """Return some of the rows."""
        fields = [field.select(rows) for field in self.fields]
        return Records(fields, [column[rows] for column in self.columns])

    def split_terms(self, terms: Terms) -> list[Terms]:
        """Share out the terms of one row's joined text among its fields.

        A place that runs from one field into the next is cut, and its term with it.
        """
        if len(self.fields) == 1:
            return [terms]
        starts = [0, *itertools.accumulate(field.n_tokens for field in self.fields)]
        found: list[Terms] = []
        for start, end in itertools.pairwise(starts):
            own: dict[tuple[Place, ...], float] = defaultdict(float)
            for places, term in terms.features.items():
                for first, stop in places:
                    low, high = max(first, start), min(stop, end)
                    if low < high:
                        share = (high - low) / (stop - first) / len(places)
                        own[(low - start, high - start),] += share * term
            found.append(Terms(own, 0.0 if found else terms.baseline))
        return found
