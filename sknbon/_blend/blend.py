"""Blend: the fitted state of TextClassifier and TextRegressor."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import logit
from sklearn.utils.validation import check_is_fitted

from sknbon._bag.terms import Terms
from sknbon._blend.blanks import Blanks
from sknbon._blend.members import SCORERS, SCORES_AT_ONCE, Scorer
from sknbon._encoder.encoder import Fingerprint
from sknbon._frames.records import Records, RowTerms
from sknbon._frames.schema import Schema
from sknbon._linear.model import LinearModel
from sknbon._runtime.estimator import damaged, require_array
from sknbon._runtime.memory import require_memory
from sknbon._runtime.threads import thread_map
from sknbon._supervised.decisions import to_probabilities
from sknbon._text.analyzer import Analyzer
from sknbon._text.validation import is_stream

_SCORES_UNCHECKED = 2**24  # asking for the free memory would slow a small batch
_TOKENS_AT_ONCE = 2**18
_ROWS_FOR_A_MEAN = 200


@dataclass(frozen=True)
class Blend:
    """The scores are ``scale * (the sum of the members' scores) + intercept``."""

    schema: Schema
    scorers: list[Scorer]  # the first is a LinearModel
    intercept: np.ndarray  # float64
    scale: float = 1.0  # for a numeric target, whose range float32 may not have
    blanks: Blanks | None = None  # from format version 4
    encoder: Fingerprint | None = None  # if a scorer reads an encoder's vectors
    doubt: float = 0.0  # a share of the probability that very many classes all get evenly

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
        return Analyzer.of(
            estimator, vocabulary=self.linear.featurizer.blocks[0].vocabulary, sorts=False
        )

    def read(self, estimator: Any, X: Any) -> Records:
        """Return `X` as the scorers read it, for the estimator that holds this blend."""
        if self.encoder is None:
            return self.schema.read(X, self.analyzer(estimator))
        records = self.schema.read(list(X) if is_stream(X) else X, self.analyzer(estimator))
        encoded = self.encoder.encode(estimator.encoder, records.read_strings(), estimator.device)
        return replace(records, encoded=encoded)

    def require_room(self, n_rows: int) -> None:
        """Raise a MemoryError unless an array of rows times outputs fits in memory."""
        if (size := n_rows * len(self.intercept)) > _SCORES_UNCHECKED:
            require_memory(
                8 * size,
                f"An array of {n_rows:,} texts by {len(self.intercept):,} classes",
                "Use predict_top, which gives only the best of each text, or pass fewer texts.",
            )

    def map_scores(self, records: Records, function: Callable[[np.ndarray], Any]) -> Any:
        """Return a function of the scores, which gives an array, sparse or not, with their rows.

        It is called for a batch of rows at a time, so all the scores are never held.
        """
        n_rows, n_tokens = len(records), sum(field.n_tokens for field in records.fields)
        n_batches = n_rows * len(self.intercept) // SCORES_AT_ONCE + n_tokens // _TOKENS_AT_ONCE + 1
        if min(n_batches, n_rows) <= 1:
            return function(self.score(records))
        bounds = np.linspace(0, n_rows, min(n_batches, n_rows) + 1, dtype=int)
        empty, n_jobs = function(np.zeros((0, len(self.intercept)))), records.fields[0].n_jobs
        whole = (
            None if sparse.issparse(empty) else np.empty((n_rows, *empty.shape[1:]), empty.dtype)
        )

        def apply(run: tuple[int, int]) -> Any:
            found = function(self.score(records.select(np.arange(*run), n_jobs=1)))
            if whole is None:
                return found
            whole[slice(*run)] = found

        parts = thread_map(apply, itertools.pairwise(bounds), n_jobs)
        return sparse.vstack(parts, "csr") if whole is None else whole

    def score(self, records: Records) -> np.ndarray:
        """Return the (n_rows, n_outputs) scores, in float64."""
        total = self._add_up(records)
        if self.blanks and len(rows := self._find_blanks(records)):
            total[rows] = self._add_up(records.select(rows).blanked()) + self.blanks.shift
        if self.scale != 1:
            total *= self.scale
        total += self.intercept
        return total

    def probabilities(self, scores: np.ndarray, thresholds: np.ndarray | None) -> np.ndarray:
        """Return those of the classes; or of the labels, which have `thresholds`."""
        if thresholds is not None:
            return to_probabilities(scores + logit(thresholds), is_multilabel=True)
        probabilities = to_probabilities(scores, is_multilabel=False)
        if self.doubt:
            probabilities *= 1 - self.doubt
            probabilities += self.doubt / scores.shape[1]
        return probabilities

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
    def _telling_words(self) -> list[set[str]]:
        """Those of each field that the linear member knows, and that are not mute."""
        assert self.blanks
        known, fields = self.linear.featurizer.vocabularies, range(len(self.schema.fields) or 1)
        return [
            known[i].word_ids.keys() - self.blanks.mute if i in known else set() for i in fields
        ]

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
            total, baseline = RowTerms([], defaultdict(float)), float(self.intercept[outputs[row]])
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
            "schema": self.schema.to_arrays(),
            "members": [own.to_arrays() | {"kind": own.kind} for own in self.scorers],
            "intercept": self.intercept,
            "scale": self.scale,
            "doubt": self.doubt,
            "blanks": self.blanks and self.blanks.to_arrays(),
            "encoder": self.encoder and self.encoder._asdict(),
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
        schema, intercept = Schema.from_arrays(saved["schema"]), saved["intercept"]
        blanks = saved.get("blanks") and Blanks.from_arrays(saved["blanks"], len(intercept))
        encoder = saved.get("encoder") and Fingerprint(**saved["encoder"])
        blend = cls(
            schema, scorers, intercept, saved["scale"], blanks, encoder, saved.get("doubt", 0.0)
        )
        width = sum(column.width for column in blend.schema.columns)
        if len(blend.linear.featurizer.column_scales) != width:
            raise damaged("its table of weights does not fit its columns")
        return blend
