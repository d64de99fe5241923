"""Blend: the fitted state of TextClassifier and TextRegressor."""

import functools
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sknbon._bag.records import Records
from sknbon._bag.terms import Terms
from sknbon._blend.cnn_member import CNNModel
from sknbon._blend.frames import Schema
from sknbon._blend.members import Scorer
from sknbon._blend.vector_member import VectorModel
from sknbon._linear.model import LinearModel
from sknbon._runtime.estimator import damaged, require_array
from sknbon._runtime.memory import require_memory
from sknbon._text.analyzer import Analyzer

# The kinds of member, by their saved names.
_KINDS: dict[str, Any] = {"linear": LinearModel, "vectors": VectorModel, "cnn": CNNModel}
_SCORES_UNCHECKED = 2**24  # asking for the free memory would slow a small batch


class RowTerms(NamedTuple):
    """The parts of one row's score."""

    fields: list[Terms]
    columns: list[float]
    baseline: float


@dataclass(frozen=True)
class Blend:
    """The scores are ``scale * (the sum of the members' scores) + intercept``."""

    schema: Schema
    scorers: list[Scorer]  # the first is a LinearModel
    intercept: np.ndarray  # float64
    scale: float = 1.0  # for a numeric target, whose range float32 may not have

    @classmethod
    def of(cls, estimator: Any) -> "Blend":
        """Return that of a fitted estimator."""
        if "_blend_" not in vars(estimator):  # check_is_fitted alone would add to the latency
            check_is_fitted(estimator)
        # The members change between releases, so they must not become a public attribute.
        return estimator._blend_

    @property
    def linear(self) -> LinearModel:
        """The member that every blend has."""
        assert isinstance(self.scorers[0], LinearModel)
        return self.scorers[0]

    def analyzer(self, estimator: Any) -> Analyzer:
        """Return how the estimator that holds this blend reads texts."""
        return Analyzer.of(estimator, vocabulary=self.linear.blocks[0].vocabulary)

    def score(self, records: Records) -> np.ndarray:
        """Return the (n_rows, n_outputs) scores, in float64."""
        if (size := len(records) * len(self.intercept)) > _SCORES_UNCHECKED:
            require_memory(24 * size, f"Scoring {len(records):,} texts", "Pass them in batches.")
        total = functools.reduce(np.add, (scorer.score(records) for scorer in self.scorers))
        return self.scale * total.astype(np.float64) + self.intercept

    def terms(self, record: Records, output: int) -> RowTerms:
        """Share out one row's score among the n-grams of each field, and the other columns."""
        fields, baseline = [], float(self.intercept[output])
        by_scorer = (scorer.terms(record, output) for scorer in self.scorers)
        for text, *parts in zip(record.fields, *by_scorer, strict=True):
            total = functools.reduce(Terms.plus, parts).by_ngram(text.tokens)
            fields.append(Terms({own: self.scale * term for own, term in total.features.items()}))
            baseline += self.scale * float(total.baseline)
        columns = [self.scale * float(own[0, output]) for own in self.linear.score_columns(record)]
        return RowTerms(fields, columns, baseline)

    def prune(self, max_features: int) -> Self:
        """Return the blend with only so many n-grams in each table."""
        return replace(self, scorers=[own.prune(max_features) for own in self.scorers])

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        names = {kind: name for name, kind in _KINDS.items()}
        return {
            "schema": self.schema.to_arrays(),
            "members": [own.to_arrays() | {"kind": names[type(own)]} for own in self.scorers],
            "intercept": self.intercept,
            "scale": self.scale,
        }

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form."""
        kinds = [own["kind"] for own in saved["members"]]
        if kinds[:1] != ["linear"] or not _KINDS.keys() >= set(kinds):
            raise damaged(f"its members are {kinds}")
        scorers = [_KINDS[own["kind"]].from_arrays(own) for own in saved["members"]]
        for scorer in scorers:
            require_array("the intercept", saved["intercept"], (scorer.n_outputs,))
        schema, linear = Schema.from_arrays(saved["schema"]), scorers[0]
        if linear.table.shape[0] != linear.firsts[-1] + sum(own.width for own in schema.columns):
            raise damaged("its table of weights does not fit its columns")
        return cls(schema, scorers, saved["intercept"], saved["scale"])
