"""Explanations in batches, and the models and inputs that lead to them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline

from sknbon import NgramExtractor, TextClassifier, TextRegressor
from sknbon.inspection import explain, explain_each
from tests.helpers import topics

TEXTS, Y = topics(90, 6, 3)
NEW = ["", "T0w1 t0w1 é w3!", "你好", *TEXTS[::20]]


@pytest.mark.parametrize(
    "model",
    [
        TextClassifier(),
        TextClassifier(preset="accurate", stop_words=["w3"]),
        TextRegressor(),
        make_pipeline(NgramExtractor(), LogisticRegression()),
    ],
)
@pytest.mark.usefixtures("without_trials")
def test_each_row_gets_what_it_would_alone(monkeypatch, model):
    monkeypatch.setattr("sknbon.inspection._explain._ROWS_AT_ONCE", 3)
    found = explain_each(model.fit(TEXTS, Y), iter(NEW))
    assert [own.to_dict() for own in found] == [explain(model, text).to_dict() for text in NEW]
    assert explain_each(model, []) == []


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_rows_of_a_frame_each_have_a_target(make):
    X = make({"a": TEXTS, "b": TEXTS[::-1], "n": Y + np.arange(90) % 2})
    model, targets = TextClassifier().fit(X, Y), np.arange(90) % 2
    found = explain_each(model, X, target=targets, versus=2)
    assert [own.target for own in found] == targets.tolist()
    assert found[7].to_dict() == explain(model, X[7:8], target=1, versus=2).to_dict()
    for own in found:
        assert own.contributions.sum() + own.baseline == pytest.approx(own.score, abs=1e-4)
    with pytest.raises(ValueError, match="one for each of the 90 rows"):
        explain_each(model, X, target=[0, 1])


@pytest.mark.parametrize("texts", [TEXTS[:2], ["w1", "w2"]])
def test_several_texts_for_explain_are_sent_to_explain_each(texts):
    with pytest.warns(UserWarning, match="explain_each"):
        explain(TextClassifier().fit(TEXTS, Y), texts)


@pytest.mark.parametrize("wrap", [TunedThresholdClassifierCV, FixedThresholdClassifier])
def test_a_threshold_is_unwrapped(wrap):
    model = wrap(TextClassifier(random_state=0)).fit(TEXTS, Y > 0)
    assert explain(model, NEW[1]).to_dict() == explain(model.estimator_, NEW[1]).to_dict()
