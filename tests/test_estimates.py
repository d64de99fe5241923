"""`validation_score_` and the probabilities hold on files that could fool them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.utils import shuffle

from sknbon import LGNRVectorizer, TextClassifier, TextRegressor
from sknbon._supervised.copies import digest_rows
from sknbon._supervised.near_copies import find_near_copies
from sknbon._text.tokens import Tokens
from sknbon.inspection import explain_each
from tests.helpers import peak_bytes, real_set, synonyms, topics


def classifier(**parameters):
    return TextClassifier(random_state=0, **parameters)


def faint(n_texts, seed=0):
    return topics(n_texts, 12, signal=0.07, seed=seed)


def near_copies(texts):
    tokens = Tokens.from_lists(text.split() for text in texts)
    return find_near_copies(tokens.ids, tokens.offsets, digest_rows(tokens.ids, tokens.offsets))


@pytest.mark.parametrize(("name", "subset"), [("mr", "all"), ("hate_ko", "train")])
def test_a_sorted_file_gets_the_estimate_of_a_shuffled_one(name, subset):
    texts, y = real_set(name, subset)
    in_order = classifier().fit(*map(list, zip(*sorted(zip(texts, y, strict=True)), strict=True)))
    shuffled = classifier().fit(*shuffle(texts, y, random_state=0))
    assert in_order.validation_score_ == pytest.approx(shuffled.validation_score_, abs=0.02)
    assert in_order.confidence_threshold(0.8) < 1


def test_rows_that_are_sorted_by_their_first_word_are_not_held_out_together():
    texts, y = topics(1000, 3, 2, signal=0)
    texts = [
        f"{100 * label + i % 10} {text}"
        for i, (text, label) in enumerate(zip(texts, y, strict=True))
    ]
    order = np.argsort(texts)
    assert classifier().fit([texts[i] for i in order], y[order]).validation_score_ > 0.98


def test_near_copies_share_a_fold():
    texts, y = faint(300)
    numbers = np.random.default_rng(0).permutation(900) + 4000
    copies = [f"{text} ref {i}" for i, text in zip(numbers, texts * 3, strict=True)]
    model = classifier().fit(copies, np.tile(y, 3))
    assert model.validation_score_ == pytest.approx(model.score(*faint(2000, 1)), abs=0.06)
    assert model.confidence_threshold(0.95) > 0.6


def test_a_shared_signature_makes_no_near_copies():
    signature = " ".join(f"s{i}" for i in range(40))
    texts = [f"{text} {signature}" for text in faint(500)[0]]
    sources = near_copies([*texts, texts[0] + " again"])
    assert len(set(sources)) == 500
    assert sources[0] == sources[-1]


def test_the_search_for_near_copies_takes_memory_in_proportion():
    def peak(n_texts):
        return peak_bytes(near_copies, [f"a b c d e f g {i // 3} {i}" for i in range(n_texts)])

    assert peak(40_000) < 13 * peak(4000)


def test_templates_get_a_warning_and_groups_an_estimate_for_new_texts():
    texts, y = topics(80, signal=0)
    with pytest.warns(UserWarning, match="copies of only 80 texts.*further copies.*groups"):
        assert classifier().fit(texts * 10, np.tile(y, 10)).validation_score_ == 1
    model = classifier().fit(texts * 10, np.tile(y, 10), groups=np.arange(800) % 80)
    assert model.validation_score_ < 0.7


def customers():
    """Return rows whose label only their customer's name tells."""
    groups = np.arange(600) // 6
    y = np.random.default_rng(0).integers(2, size=100)[groups]
    texts = topics(600, 6, signal=0)[0]
    return [f"{t} {chr(0x4E00 + g)}" for t, g in zip(texts, groups, strict=True)], y, groups


@pytest.mark.parametrize(("kind", "chance"), [(TextClassifier, 0.5), (TextRegressor, 0)])
def test_a_group_stays_on_one_side(kind, chance):
    texts, y, groups = customers()
    assert kind(random_state=0).fit(texts, y).validation_score_ > chance + 0.3
    model = kind(random_state=0).fit(texts, y, np.arange(600) % 7, groups=groups.astype(str))
    assert model.validation_score_ < chance + 0.15


def test_groups_reach_the_fit_through_composites():
    texts, y, groups = customers()
    expected = classifier().fit(texts, y, groups=groups).validation_score_
    pipeline = make_pipeline(classifier()).fit(texts, y, textclassifier__groups=groups)
    assert pipeline[0].validation_score_ == expected
    search = GridSearchCV(pipeline, {}, cv=2, error_score="raise")
    search.fit(texts, y, textclassifier__groups=groups)
    assert search.best_estimator_[0].validation_score_ == expected
    with config_context(enable_metadata_routing=True):
        search.set_params(cv=GroupKFold(2)).fit(texts, y, groups=groups)
    assert search.best_estimator_[0].validation_score_ == expected


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([1, 2], "each of the 4 texts"),
        ([1, None, 2, 2], "Row 1 of groups"),
        (np.ones((4, 2)), "one"),
    ],
)
def test_bad_groups_are_explained(groups, message):
    with pytest.raises(ValueError, match=message):
        classifier().fit(*topics(4), groups=groups)


@pytest.mark.parametrize("kind", [TextClassifier, TextRegressor])
def test_one_group_gives_no_estimate(kind):
    with pytest.warns(UserWarning, match="NaN.*two groups"):
        model = kind().fit(*topics(40), groups=np.zeros(40))
    assert np.isnan(model.validation_score_)
    assert model.score(*topics(40, seed=1)) > 0.5


@pytest.mark.parametrize("numbers", [np.arange(200), 1000 + 7 * np.arange(200)[::-1]])
def test_row_numbers_of_a_sorted_table_are_named(numbers):
    texts, y = faint(200)
    frame = pd.DataFrame({"text": texts, "id": numbers})
    with pytest.warns(UserWarning, match="'id' looks like the row numbers"):
        classifier().fit(frame, y)
    classifier().fit(frame, shuffle(y, random_state=0))


def test_one_text_a_class_gives_no_estimate():
    texts, y = topics(50, 8, 50, signal=0.9)
    with pytest.warns(UserWarning, match="NaN.*only distinct text of their class"):
        model = classifier().fit(texts, [f"class {i}" for i in y])
    assert np.isnan(model.validation_score_)
    assert model.confidence_threshold(0.5) == np.inf


def test_minus_one_is_likely_no_label():
    texts, y = topics(350, 8, 25)
    with pytest.warns(UserWarning, match="275 of the 350 labels are -1.*X_unlabeled"):
        classifier().fit(texts, np.where(np.arange(350) % 14 < 3, y, -1))
    with pytest.warns(UserWarning, match="leave those texts out of X.$"):
        LGNRVectorizer().fit(texts, np.where(np.arange(350) % 14 < 3, y, -1))
    for quiet in np.where(y < 20, -1, 1), np.where(y < 20, -1, y % 2):
        classifier().fit(texts, quiet)


BLANKS = ["", "???", "你好", " . 你 "]


def intents():
    """Return texts in which the shortest are all of the rarest class."""
    texts, y = topics(400, 8, 4, signal=0.6)
    return [f"{text}?" for text in texts] + [f"no{'o' * i}" for i in range(50)], [*y, *[4] * 50]


@pytest.mark.usefixtures("without_trials")
@pytest.mark.parametrize(("preset", "last"), [("fast", "linear"), ("accurate", "cnn")])
def test_a_text_of_which_nothing_is_known_gets_the_base_rates(preset, last):
    model = pickle.loads(pickle.dumps(classifier(preset=preset).fit(*intents())))
    assert model._blend_.scorers[-1].kind == last
    probabilities = model.predict_proba([*BLANKS, "nope"])
    assert_allclose(probabilities[:4], [np.array([2, 2, 2, 2, 1]) / 9] * 4, atol=1e-3)
    assert probabilities[4].argmax() == 4
    assert_array_equal(probabilities[2], model.predict_proba(["你好"])[0])
    for own in explain_each(model, BLANKS):
        assert own.contributions.sum() + own.baseline == pytest.approx(own.score, abs=1e-4)


def test_blank_texts_get_the_mean_and_the_labels_rates():
    texts, y = intents()
    assert_allclose(TextRegressor().fit(texts, y).predict(BLANKS), np.mean(y), atol=1e-3)
    model = classifier().fit(texts, np.eye(5)[y])
    assert_allclose(model.predict_proba(BLANKS), [np.eye(5)[y].mean(axis=0)] * 4, atol=1e-3)


def test_blank_texts_and_marks_can_be_taught():
    texts, y = intents()
    model = classifier().fit(texts + [""] * 8 + ["?", "??"] * 4, y + [5] * 8 + [6] * 8)
    assert model.predict(["", "???", "你好"]).tolist() == [5, 6, 5]


def test_other_columns_still_decide_for_a_blank_text():
    texts, y = faint(400)
    model = classifier().fit(pd.DataFrame({"text": texts, "flag": y > 0}), y)
    assert model.predict(pd.DataFrame({"text": "", "flag": [False, True]})).tolist() == [0, 1]


@pytest.mark.parametrize("n_texts", [150, 300, 1000])
def test_texts_whose_words_seldom_recur(n_texts):
    model = TextClassifier(random_state=0).fit(*synonyms(n_texts))
    assert model.validation_score_ - 0.05 < model.score(*synonyms(3000, 1))
