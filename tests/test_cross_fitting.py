import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit
from sklearn.pipeline import make_pipeline

from sknbon import LGNRVectorizer, NgramExtractor, TGNRVectorizer
from sknbon._supervised.labels import check_labels
from sknbon._supervised.splits import make_folds
from tests.helpers import LABELS, TEXTS, name_of, topics

SUPERVISED = [
    LGNRVectorizer(random_state=0),
    LGNRVectorizer(weighting="nb", random_state=0),
    TGNRVectorizer(n_components=8, weighting="nb", random_state=0),
]


@pytest.mark.parametrize("model", SUPERVISED, ids=name_of)
def test_a_texts_own_label_does_not_reach_its_vector(model):
    texts, y = topics(30)
    flipped = np.where(np.arange(30) == 0, 1, y)
    model = clone(model).set_params(cv=KFold(3), center=False)
    before, after = model.fit_transform(texts, y), model.fit_transform(texts, flipped)
    assert_array_equal(before[:10], after[:10])
    assert not np.allclose(before[10:], after[10:])


@pytest.mark.parametrize("model", SUPERVISED, ids=name_of)
def test_only_fit_transform_is_cross_fitted(model):
    texts, y = topics(30)
    model = clone(model)
    cross_fitted, plain = model.fit_transform(texts, y), model.transform(texts)
    assert not np.allclose(cross_fitted, plain)
    assert_array_equal(model.fit(texts, y).transform(texts), plain)
    model.set_params(cv=None)
    assert_array_equal(model.fit_transform(texts, y), model.transform(texts))


def test_a_fold_is_transformed_as_by_a_fit_on_the_others():
    texts, y = topics(30)
    folds = list(KFold(3, shuffle=True, random_state=0).split(texts))
    (fitting, held), texts = folds[0], np.array(texts, object)
    frozen = FrozenEstimator(TGNRVectorizer(n_components=8).fit(texts))
    model = TGNRVectorizer(pretrained=frozen, weighting="nb", center=False, cv=folds)
    expected = clone(model).set_params(cv=None).fit(texts[fitting], y[fitting])
    assert_allclose(model.fit_transform(texts, y)[held], expected.transform(texts[held]))


def test_cv_does_nothing_without_labels_to_leak():
    model = TGNRVectorizer(n_components=8, weighting="tfidf")
    assert_array_equal(model.fit_transform(TEXTS, LABELS), model.transform(TEXTS))


def test_noise_text_does_not_drown_a_good_column():
    def sample(seed):
        texts, y = topics(2000, signal=0, seed=seed)
        number = 2.2 * y + np.random.default_rng(seed).normal(size=len(y))
        return pd.DataFrame({"text": texts, "number": number}), y

    def score(text_step):
        columns = make_column_transformer((text_step, "text"), remainder="passthrough")
        return make_pipeline(columns, LogisticRegression()).fit(*sample(0)).score(*sample(1))

    alone = score("drop")
    assert score(LGNRVectorizer(random_state=0)) >= alone - 0.02
    assert score(LGNRVectorizer(random_state=0, cv=None)) < alone - 0.1


def test_folds_are_stratified_however_small_a_class():
    labels = check_labels(None, [0] * 50 + [1] * 10 + [2], np.ones(61))
    folds = make_folds(5, labels, np.arange(61), np.random.default_rng(0))
    assert [np.bincount(labels.y[held])[:2].tolist() for _, held in folds] == [[10, 2]] * 5
    assert all(sorted([*fitting, *held]) == list(range(61)) for fitting, held in folds)


@pytest.mark.parametrize(
    "cv",
    [
        1,
        True,
        2.5,
        "five",
        ShuffleSplit(2),
        [],
        [([0], [9])],
        [(range(4), range(4))],
        KFold(2).split(TEXTS),
        GroupKFold(2),
    ],
)
def test_a_bad_cv_is_refused(cv):
    with pytest.raises(ValueError, match="cv must"):
        LGNRVectorizer(cv=cv).fit(NgramExtractor().fit_transform(TEXTS), LABELS)
