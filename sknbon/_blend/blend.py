"""Blend: the fitted state of TextClassifier and TextRegressor."""

import functools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sknbon._bag.documents import Documents
from sknbon._bag.terms import Terms
from sknbon._blend.cnn_member import CNNModel
from sknbon._blend.members import Scorer
from sknbon._blend.vector_member import VectorModel
from sknbon._linear.model import LinearModel
from sknbon._runtime.estimator import damaged, require_array
from sknbon._runtime.memory import require_memory
from sknbon._text.analyzer import Analyzer

# The kinds of member, by their saved names.
_KINDS: dict[str, Any] = {"linear": LinearModel, "vectors": VectorModel, "cnn": CNNModel}
_SCORES_UNCHECKED = 2**24  # asking for the free memory would slow a small batch


@dataclass(frozen=True)
class Blend:
    """The scores are ``scale * (the sum of the members' scores) + intercept``."""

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

    def analyzer(self, estimator: Any) -> Analyzer:
        """Return how the estimator that holds this blend reads texts."""
        assert isinstance(self.scorers[0], LinearModel)
        return Analyzer.of(estimator, vocabulary=self.scorers[0].blocks[0].vocabulary)

    def score(self, documents: Documents) -> np.ndarray:
        """Return the (n_texts, n_outputs) scores, in float64."""
        if (size := len(documents) * len(self.intercept)) > _SCORES_UNCHECKED:
            require_memory(24 * size, f"Scoring {len(documents):,} texts", "Pass them in batches.")
        total = functools.reduce(np.add, (scorer.score(documents) for scorer in self.scorers))
        return self.scale * total.astype(np.float64) + self.intercept

    def terms(self, text: Documents, output: int) -> Terms:
        """Share out one text's score among its n-grams."""
        total = functools.reduce(Terms.plus, (own.terms(text, output) for own in self.scorers))
        total = total.by_ngram(text.tokens)
        features = {places: self.scale * term for places, term in total.features.items()}
        return Terms(features, float(self.scale * total.baseline + self.intercept[output]))

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        names = {kind: name for name, kind in _KINDS.items()}
        members = [own.to_arrays() | {"kind": names[type(own)]} for own in self.scorers]
        return {"members": members, "intercept": self.intercept, "scale": self.scale}

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form."""
        kinds = [own["kind"] for own in saved["members"]]
        if kinds[:1] != ["linear"] or not _KINDS.keys() >= set(kinds):
            raise damaged(f"its members are {kinds}")
        scorers = [_KINDS[own["kind"]].from_arrays(own) for own in saved["members"]]
        for scorer in scorers:
            require_array("the intercept", saved["intercept"], (scorer.n_outputs,))
        return cls(scorers, saved["intercept"], saved["scale"])
