"""A new kind of member joins the blend without a change to the blend's own code."""

import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from sknbon import TextClassifier
from sknbon._blend import fitting, members
from sknbon._blend.dense import DenseMember, DenseModel
from sknbon._blend.out_of_fold import fit_out_of_fold
from sknbon._frames.records import RowTerms
from sknbon.inspection import explain
from tests.helpers import topics


def shouts(records):
    """Return what only the raw strings tell."""
    return np.array([[2 * text.isupper() - 1] for text in records.read_strings()], np.float32)


@dataclass(frozen=True)
class ShoutModel(DenseModel):
    kind = "shouts"

    def embed(self, records):
        return shouts(records)

    def knows(self, words, field):
        return np.ones(len(words), bool)

    def terms(self, records, outputs):
        scores = self.score(records)[np.arange(len(outputs)), outputs]
        return [RowTerms([], {"(shouting)": float(score)}) for score in scores]

    def prune(self, max_features):
        return self

    def to_arrays(self):
        return {"coefficients": self.coefficients}

    @classmethod
    def from_arrays(cls, saved):
        return cls(saved["coefficients"])


class ShoutMember(DenseMember):
    effort = 0.1

    def _embed(self, advance):
        return shouts(self._task.records)

    def _scorer(self, coefficients):
        return ShoutModel(coefficients)


@pytest.mark.parametrize("form", [list, lambda texts: pd.DataFrame({"a": texts, "b": texts})])
def test_a_toy_member_is_fitted_saved_and_explained(monkeypatch, form):
    def sample(seed):
        texts, y = topics(300, 6, signal=0, seed=seed)
        return form([text.upper() if own else text for text, own in zip(texts, y, strict=True)]), y

    assert TextClassifier().fit(*sample(0)).score(*sample(1)) < 0.6
    usual = fitting.choose_members
    members.register(ShoutModel)
    monkeypatch.setattr(
        fitting, "choose_members", lambda task, **more: [*usual(task, **more), ShoutMember(task)]
    )
    model, (X, y) = TextClassifier().fit(*sample(0), np.arange(300) % 3), sample(1)
    assert model.score(X, y) == model.compress("int8", 50).score(X, y) == 1
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X))
    parts = explain(model, X[-1] if form is list else X[-1:])
    assert parts.features[0] == "(shouting)"
    assert parts.contributions.sum() + parts.baseline == pytest.approx(parts.score, abs=1e-4)


def test_out_of_fold_predictions_are_by_position_and_give_the_estimate():
    (texts, y), weights = topics(300, 8, 3), np.arange(300) % 2
    model, y = TextClassifier(), np.array(["a", "b", "c"])[y]
    rows, predicted, probabilities = fit_out_of_fold(model, texts, y, sample_weight=weights)
    assert sorted(rows) == np.flatnonzero(weights).tolist()
    assert np.mean(predicted == y[rows]) == model.validation_score_
    assert_array_equal(model.classes_[probabilities.argmax(axis=1)], predicted)
