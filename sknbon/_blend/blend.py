"""Blend: the fitted members, which together score rows."""

import functools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from sknbon._bag.terms import Terms
from sknbon._blend.blanks import Blanks
from sknbon._blend.members import SCORERS, Scorer
from sknbon._frames.records import Records, RowTerms
from sknbon._linear.model import LinearModel
from sknbon._runtime.arrays import cut_into_runs
from sknbon._runtime.estimator import damaged, require_array
from sknbon._runtime.threads import thread_map

R = TypeVar("R")

SCORES_AT_ONCE = 2**20  # rows times outputs

_TOKENS_AT_ONCE = 2**18
_ROWS_FOR_A_MEAN = 200


@dataclass(frozen=True)
class Blend:
    """The scores are ``scale * (the sum of the members' scores) + intercept``."""

    scorers: list[Scorer]  # the first is a LinearModel
    intercept: np.ndarray  # float64
    scale: float = 1.0  # for a numeric target, whose range float32 may not have
    blanks: Blanks | None = None  # from format version 4

    @property
    def linear(self) -> LinearModel:
        """The member that every blend has."""
        assert isinstance(self.scorers[0], LinearModel)
        return self.scorers[0]

    @property
    def n_outputs(self) -> int:
        """The number of scores for a row."""
        return len(self.intercept)

    def map_batches(self, records: Records, function: Callable[[slice, np.ndarray], R]) -> list[R]:
        """Return a function of each run of the rows and its scores, so that not all are held."""
        n_rows = len(records)
        n_tokens = sum(field.n_tokens for field in records.fields)
        n_runs = 1 + n_rows * self.n_outputs // SCORES_AT_ONCE + n_tokens // _TOKENS_AT_ONCE
        if n_runs == 1 or n_rows == 1:
            return [function(slice(0, n_rows), self.score(records))]

        def apply(run: slice) -> R:
            batch = records.select(np.arange(run.start, run.stop), n_jobs=1)
            return function(run, self.score(batch))

        return thread_map(apply, cut_into_runs(n_rows, n_runs), records.fields[0].n_jobs)

    def score(self, records: Records) -> np.ndarray:
        """Return the (n_rows, n_outputs) scores, in float64."""
        total = self._add_up(records)
        if self.blanks and len(rows := self._find_blanks(records)):
            total[rows] = self._add_up(records.select(rows).blanked()) + self.blanks.shift
        if self.scale != 1:
            total *= self.scale
        total += self.intercept
        return total

    def folded(self) -> Self:
        """Return a student's blend as one table. Its members are linear, each in its own views."""
        models = [own for own in self.scorers if isinstance(own, LinearModel)]
        assert len(models) == len(self.scorers)
        return replace(self, scorers=[functools.reduce(LinearModel.plus, models)])

    def with_blanks(self, records: Records, base_scores: np.ndarray) -> Self:
        """Return the blend that gives the training rows, when blank, these scores on average."""
        has_more = records.columns or records.vectors
        sample = np.linspace(0, len(records) - 1, _ROWS_FOR_A_MEAN if has_more else 1)
        scores = self.score(records.select(sample.astype(int)).blanked())
        blanks = Blanks.fit(records, base_scores - scores.mean(axis=0))
        return replace(self, blanks=blanks)

    def _add_up(self, records: Records) -> np.ndarray:
        scores = (scorer.score(records) for scorer in self.scorers)
        return functools.reduce(np.add, scores).astype(np.float64)

    def _find_blanks(self, records: Records) -> np.ndarray:
        assert self.blanks
        return self.blanks.find(records, self.scorers, self._telling_words)

    @functools.cached_property
    def _telling_words(self) -> dict[int, set[str]]:
        """Those of each field that the linear member knows, and that are not mute."""
        assert self.blanks
        known = self.linear.featurizer.vocabularies
        return {field: own.word_ids.keys() - self.blanks.mute for field, own in known.items()}

    def terms(self, records: Records, outputs: np.ndarray) -> list[tuple[RowTerms, float]]:
        """Share out one score of each row. Return too its baseline, which is what is left."""
        found = self._terms(records, outputs)
        if self.blanks and len(rows := self._find_blanks(records)):
            blank = self._terms(records.select(rows).blanked(), outputs[rows])
            for row, (terms, baseline) in zip(rows, blank, strict=True):
                found[row] = terms, baseline + self.scale * self.blanks.shift[outputs[row]]
        return found

    def _terms(self, records: Records, outputs: np.ndarray) -> list[tuple[RowTerms, float]]:
        found = []
        by_row = zip(*(scorer.terms(records, outputs) for scorer in self.scorers), strict=True)
        for row, parts in enumerate(by_row):
            total = RowTerms([], defaultdict(float))
            baseline = float(self.intercept[outputs[row]])
            for i, texts in enumerate(records.fields):
                in_field = (part.fields[i] for part in parts if part.fields)
                terms = functools.reduce(Terms.plus, in_field).by_ngram(texts.tokens.row(row))
                total.fields.append(Terms({k: self.scale * t for k, t in terms.features.items()}))
                baseline += self.scale * float(terms.baseline)
            for part in parts:
                for source, term in part.wholes.items():
                    total.wholes[source] += self.scale * term
            found.append((total, baseline))
        return found

    def prune(self, dtype: Any, max_features: int | None) -> Self:
        """Return the blend with only so many n-grams in each table, to be saved in `dtype`."""
        scorers: list[Any] = [
            own.prune(max_features) if max_features else own for own in self.scorers
        ]
        if np.dtype(dtype) == np.int8:
            scorers = [own.for_int8() if isinstance(own, LinearModel) else own for own in scorers]
        return replace(self, scorers=scorers)

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        return {
            "members": [own.to_arrays() | {"kind": own.kind} for own in self.scorers],
            "intercept": self.intercept,
            "scale": self.scale,
            "blanks": self.blanks and self.blanks.to_arrays(),
        }

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form."""
        kinds = [own["kind"] for own in saved["members"]]
        if kinds[:1] != ["linear"] or not SCORERS.keys() >= set(kinds):
            raise damaged(f"its members are {kinds}")
        scorers = [SCORERS[own["kind"]].from_arrays(own) for own in saved["members"]]
        for scorer in scorers:
            require_array("the intercept", saved["intercept"], (scorer.n_outputs,))
        intercept = saved["intercept"]
        blanks = saved.get("blanks") and Blanks.from_arrays(saved["blanks"], len(intercept))
        return cls(scorers, intercept, saved["scale"], blanks)
