"""A new kind of member joins the blend without a change to the blend's own code."""

import pickle
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from sknbon import TextClassifier
from sknbon._blend import fitting, members
from sknbon._blend.dense import DenseMember, DenseModel, Heads
from sknbon._blend.out_of_fold import fit_out_of_fold
from sknbon._blend.planning import make_plan
from sknbon._frames.records import RowTerms
from sknbon.export import to_onnx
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

    def knows(self, tokens, field):
        return np.ones(len(tokens.ids), bool)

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


class ShoutRecipe:
    def start(self, task):
        return ShoutMember(task, Heads(costs=(1.0,), shares=(0.5,)))

    def describe(self):
        return "whether a text shouts"


def plan_with_shouts(survey, parameters):
    plan = make_plan(survey, parameters)
    return replace(plan, members=(*plan.members, ShoutRecipe()))


@pytest.mark.parametrize("form", [list, lambda texts: pd.DataFrame({"a": texts, "b": texts})])
def test_a_toy_member_is_fitted_saved_and_explained(monkeypatch, tmp_path, form):
    def sample(seed):
        texts, y = topics(300, 6, signal=0, seed=seed)
        return form([text.upper() if own else text for text, own in zip(texts, y, strict=True)]), y

    assert TextClassifier().fit(*sample(0)).score(*sample(1)) < 0.6
    monkeypatch.setitem(members.SCORERS, ShoutModel.kind, ShoutModel)
    monkeypatch.setattr(fitting, "make_plan", plan_with_shouts)
    model, (X, y) = TextClassifier().fit(*sample(0), np.arange(300) % 3), sample(1)
    assert model.score(X, y) == model.compress("int8", 50).score(X, y) == 1
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X))
    parts = explain(model, X[-1] if form is list else X[-1:])
    assert parts.features[0] == "(shouting)"
    assert parts.contributions.sum() + parts.baseline == pytest.approx(parts.score, abs=1e-4)
    with pytest.raises(ValueError, match=r"holds a member of the kind .* no graph"):
        to_onnx(model, tmp_path / "model.onnx")


def test_out_of_fold_predictions_are_by_position_and_give_the_estimate():
    (texts, y), weights = topics(300, 8, 3), np.arange(300) % 2
    model, y = TextClassifier(), np.array(["a", "b", "c"])[y]
    rows, predicted, probabilities, *_ = fit_out_of_fold(model, texts, y, sample_weight=weights)
    assert sorted(rows) == np.flatnonzero(weights).tolist()
    assert np.mean(predicted == y[rows]) == model.validation_score_
    assert_array_equal(model.classes_[probabilities.argmax(axis=1)], predicted)
