"""The predictor answers without its estimator, and each row is read once."""

import gc
import weakref
from pathlib import Path

import numpy as np
import pytest
import skops.io
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sknbon import TextClassifier
from sknbon._blend.predictor import Predictor
from sknbon._blend.rules import LabelThresholds
from sknbon._cli.model_file import load_model
from sknbon.inspection import evaluate, suggest
from tests.helpers import Thesaurus, synonyms

(TEXTS, Y), (TEST, Y_TEST) = synonyms(60), synonyms(30, 1)


def test_it_needs_no_estimator():
    model = TextClassifier(encoder=Thesaurus()).fit(TEXTS, np.array(["a", "b", "c"])[Y])
    expected = model.predict(TEST), model.predict_proba(TEST)
    predictor, reference = Predictor.of(model), weakref.ref(model)
    del model
    gc.collect()
    assert reference() is None
    assert_array_equal(predictor.predict(TEST), expected[0])
    assert_array_equal(predictor.probabilities(TEST), expected[1])


def test_another_rule_changes_the_answers_and_no_probability():
    model = TextClassifier(encoder=Thesaurus()).fit(TEXTS, np.eye(3)[Y])
    thresholds = np.array([0, 0.5, 1])
    other = Predictor.of(model)._replace(rule=LabelThresholds(model.classes_, thresholds))
    assert_array_equal(other.probabilities(TEST), model.predict_proba(TEST))
    assert_array_equal(other.indicators(TEST), model.predict_proba(TEST) > thresholds)
    assert other.indicators(TEST).sum(axis=0).tolist() == [30, 10, 0]


@pytest.mark.parametrize(
    "wrap", [lambda model: model, make_pipeline, lambda model: GridSearchCV(model, {}, cv=2)]
)
def test_a_report_and_a_suggestion_encode_each_row_once(wrap):
    encoder = Thesaurus()
    model = wrap(TextClassifier(encoder=encoder, random_state=0)).fit(TEXTS, Y)
    predicted = model.predict(TEST)  # as labels, they leave no suspect to explain
    for call in lambda: evaluate(model, TEST, predicted), lambda: suggest(model, TEST):
        encoder.seen.clear()
        call()
        assert [encoder.seen.count(text) for text in TEST] == [1] * len(TEST)


def test_the_command_keeps_its_options_beside_the_model(run, tmp_path):
    (tmp_path / "tags.csv").write_text("text,topics\n" + "lost card,a+b\nlate refund,b+c\n" * 3)
    assert run("train tags.csv --label topics --tags + --output model")[0] == 0
    assert load_model(tmp_path / "model")[1:] == ("+", ["topics"])
    model = skops.io.load(tmp_path / "model", trusted=["sknbon.TextClassifier"])
    assert not {"_tag_separator_", "_label_columns_"} & vars(model).keys()


def test_the_command_opens_a_file_of_format_4_with_its_options():
    path = Path(__file__).parent / "saved" / "format-4-command.skops"
    saved = load_model(path)
    assert saved[1:] == ("+", ["topics"])
    assert saved.model.predict(["lost card"]).tolist() == [[1, 1, 0]]
