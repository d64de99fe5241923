"""Input that could cost accuracy without a word: it is learnt, or it gets a warning."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import StratifiedKFold, cross_val_score

from benchmarks.peers import strong_tfidf
from sknbon import Corpus, TextClassifier
from tests.helpers import real_set, topics

NOISE = topics(4000, 8, signal=0)[0]


def classifier():
    return TextClassifier(random_state=0)


def beside_noise(values, first=0):
    return pd.DataFrame({"text": NOISE[first : first + len(values)], "p": values})


def test_korean_is_no_worse_than_the_baseline():
    data, cv = real_set("hate_ko"), StratifiedKFold(3, shuffle=True, random_state=0)
    ours, peer = (cross_val_score(m, *data, cv=cv).mean() for m in (classifier(), strong_tfidf()))
    assert ours > peer


def test_classes_of_one_text_are_found_as_often_as_by_the_baseline():
    texts, y = real_set("clinc150")
    texts, rng = np.array(texts, object), np.random.default_rng(0)
    classes = rng.permutation(np.unique(y))[:50]
    rows = [np.flatnonzero(y == own) for own in classes]
    train = np.concatenate([own[: 1 if i < 10 else 30] for i, own in enumerate(rows)])
    test = np.concatenate([own[1:] for own in rows[:10]])
    fitted = (model.fit(texts[train], y[train]) for model in (classifier(), strong_tfidf()))
    ours, peer = (model.score(texts[test], y[test]) for model in fitted)
    assert ours >= peer


def test_unlabeled_texts_do_no_harm():
    (texts, y), test, gains = real_set("trec"), real_set("trec", "test"), []
    texts = np.array(texts, object)
    for rng in map(np.random.default_rng, range(5)):
        few = np.concatenate([rng.permutation(np.flatnonzero(y == c))[:16] for c in np.unique(y)])
        pools = None, Corpus(np.delete(texts, few))
        fitted = (classifier().fit(texts[few], y[few], X_unlabeled=pool) for pool in pools)
        gains.append(np.diff([model.score(*test) for model in fitted]))
    assert np.mean(gains) > -0.005


def test_a_rare_flag_is_learnt():
    (texts, y), is_flagged = topics(1500, 8, 6), np.arange(1500) % 150 == 0
    X = pd.DataFrame({"text": texts, "flag": is_flagged})
    model = classifier().fit(X, np.where(is_flagged, 6, y))
    new = pd.DataFrame({"text": topics(600, 8, 6, seed=1)[0], "flag": True})
    assert np.mean(model.predict(new) == 6) >= 0.8


@pytest.mark.parametrize("outlier", [999_999, -1e300])
def test_an_outlier_costs_nothing(outlier):
    known, new = np.split(np.random.default_rng(0).uniform(0, 100, 2350), [350])
    spoilt = np.where(known == (known.max() if outlier > 0 else known.min()), outlier, known)
    fitted = (classifier().fit(beside_noise(own), known > 75) for own in (known, spoilt))
    clean, dirty = (model.score(beside_noise(new, 350), new > 75) for model in fitted)
    assert dirty > max(0.97, clean - 0.01)


def test_a_common_value_is_told_from_those_beside_it():
    rng = np.random.default_rng(0)
    known, new = np.split((rng.random(3000) > 0.85) * rng.lognormal(3, 2, 3000), [1000])
    model = classifier().fit(beside_noise(known), known > 0)
    assert model.score(beside_noise(new, 1000), new > 0) > 0.99


def test_free_text_in_a_category_is_named():
    texts, y = topics(200)
    with pytest.warns(UserWarning, match=r"'p' is categorical.*astype\(str\)"):
        classifier().fit(beside_noise(pd.Categorical(texts)), y)
    classifier().fit(beside_noise(pd.Categorical([f"id-{i}" for i in range(200)])), y)


@pytest.mark.parametrize(
    ("fitted", "later"),
    [
        (["007", "008"], [7, 8]),
        ([True, False], ["True", "False"]),
        (["TRUE", "FALSE"], [True, False]),
        (np.float32([0.1, 0.7]), [0.1, 0.7]),
    ],
)
def test_levels_in_another_type_are_named(fitted, later):
    model = classifier().fit(beside_noise(pd.Categorical(np.tile(fitted, 20))), [0, 1] * 20)
    with pytest.warns(UserWarning, match="Column 'p' holds .* in the fit it was"):
        model.predict(beside_noise(later))
    model.predict(beside_noise(["new", "levels"]))


@pytest.mark.parametrize(
    ("make", "gaps"), [(pd.DataFrame, [np.nan] * 40), (pa.table, pa.nulls(40, pa.string()))]
)
def test_a_column_without_values_is_ignored(make, gaps):
    texts, y = topics(40)
    with pytest.warns(UserWarning, match="'note' of X has no values"):
        model = classifier().fit(make({"text": texts, "note": gaps}), y)
    found = model.predict_proba(make({"text": texts, "note": texts[::-1]}))
    assert_array_equal(found, classifier().fit(texts, y).predict_proba(texts))
