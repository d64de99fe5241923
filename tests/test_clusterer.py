"""TextClusterer, and the first texts to label."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

from sknbon import TextClusterer, TGNRVectorizer
from sknbon.inspection import suggest
from tests.helpers import Thesaurus, real_set, synonyms, topics

TEXTS, Y = topics(300, 10, 4, signal=0.6)


def fit(X, n_clusters="auto", **parameters):
    return TextClusterer(n_clusters, random_state=0, **parameters).fit(X)


def requests(*subjects, separator=" ", fillers=("please", "can you", "i need", "the", "my", "now")):
    """Return 40 texts on each subject, among words that all subjects have."""
    rng = np.random.default_rng(0)
    return [
        separator.join([*rng.choice(fillers, 3), subject, *rng.choice(fillers, 3)])
        for subject in subjects
        for _ in range(40)
    ]


def test_clusters_are_the_topics_from_the_largest_down():
    rows = np.r_[0:20, 75:150, 150:190, 225:285]
    texts = [TEXTS[i] for i in rows]
    model = fit(texts, 4)
    assert adjusted_rand_score(Y[rows], model.labels_) > 0.95
    assert [name[:2] for name in model.cluster_names_] == ["t1", "t3", "t2", "t0"]
    assert_array_equal(model.predict(texts), model.labels_)
    assert [model.predict([text])[0] for text in texts[::20]] == model.labels_[::20].tolist()
    assert adjusted_rand_score(Y, model.predict(topics(300, 10, 4, 0.6, seed=1)[0])) > 0.95
    for cluster, examples in enumerate(model.cluster_examples_):
        assert set(model.labels_[examples]) == {cluster}


def test_the_first_example_is_more_typical_than_most():
    model = fit(TEXTS, 4)
    signal = np.array([text.count("t") for text in TEXTS])
    assert signal[[own[0] for own in model.cluster_examples_]].mean() > signal.mean() + 1


def test_auto_finds_clear_topics_and_otherwise_stays_readable():
    assert fit(TEXTS).n_clusters_ == 4
    assert fit(topics(200, 10, signal=0)[0]).n_clusters_ == 10
    assert fit(topics(4000, 6, 200, signal=0.8)[0], char_ngram_range=None).n_clusters_ == 40


@pytest.mark.parametrize(
    ("subjects", "more"),
    [
        (["credit limit", "lost parcel", "reset password"], {}),
        (["возврат денег", "сломался экран", "адрес доставки"], {}),
        (
            ["退款申请", "屏幕损坏", "配送地址"],
            {"separator": "", "fillers": list("请我的要了吗你好")},
        ),
    ],
)
def test_names_are_the_phrases_of_each_subject(subjects, more):
    assert sorted(fit(requests(*subjects, **more), 3).cluster_names_) == sorted(subjects)


def test_no_two_names_are_alike():
    model = fit(requests("credit limit", "lost parcel"), 25)
    assert len({frozenset(name.split(", ")) for name in model.cluster_names_}) == 25
    assert set(model.labels_) == set(range(25))
    assert fit(["1", "2", "?"], 3).cluster_names_.tolist() == ["other", "other (2)", "other (3)"]


def test_blank_and_unknown_texts_are_in_no_cluster():
    model = fit(["", *TEXTS, " ", "ξένο"], 4)
    assert np.flatnonzero(model.labels_ == -1).tolist() == [0, 301, 302]
    assert model.predict(["", "ξένο"]).tolist() == [-1, -1]
    assert model.predict([]).shape == (0,)


def test_a_much_repeated_text_is_a_cluster_and_one_example():
    model = fit(
        [*TEXTS, *["Out of the office"] * 2000, *(f"the office {own}" for own in TEXTS[:2])], 5
    )
    assert model.cluster_names_[0] == "out of the office"
    assert [row for row in model.cluster_examples_[0] if 300 <= row < 2300] == [300]
    assert adjusted_rand_score(Y, model.labels_[:300]) > 0.95


def test_texts_with_nothing_in_common():
    model = fit(["apple pie"] * 100 + ["car engine"] * 10, 2)
    assert model.cluster_names_.tolist() == ["apple pie", "car engine"]
    assert np.bincount(model.labels_).tolist() == [100, 10]
    assert fit(["one text"] * 3).labels_.tolist() == [0, 0, 0]
    assert fit(TEXTS, 1).cluster_names_.tolist() == ["all texts"]


def test_templates_and_repeated_messages_are_told_apart():
    templates = [
        "Your order {} has been shipped and will arrive at home within three days, thanks for it",
        "Password link was sent for user {} so check the spam folder if nothing shows up soon",
    ]
    model = fit([own.format(1000 + i) for own in templates for i in range(30)], 2)
    assert adjusted_rand_score(np.arange(60) // 30, model.labels_) == 1
    names = sorted(model.cluster_names_)
    assert names == ["password link was sent for user", "your order has been shipped and"]
    messages = ["timed out", "disk is full", "permission denied", "out of memory"]
    assert sorted(fit(messages * 50, 4).cluster_names_) == sorted(messages)


@pytest.mark.parametrize("text", ["unsubscribe", "👍", "спасибо за помощь"])
@pytest.mark.parametrize("n_clusters", [5, "auto"])
def test_a_repeated_text_that_shares_nothing_takes_no_topics_place(text, n_clusters):
    model = fit([*TEXTS, *[text] * 300], n_clusters)
    assert model.cluster_names_[0] == text
    assert adjusted_rand_score([*Y, *[4] * 300], model.labels_) > 0.97


def test_too_many_clusters():
    with pytest.raises(ValueError, match="only 2 that are not blank"):
        fit(["a", "A", "b", ""], 3)
    with pytest.raises(ValueError, match="at most 2,000"):
        fit(TEXTS, 2001)
    codes = ["card lost", "lost card", "paid"]
    with pytest.warns(UserWarning, match="only 2 of 3"):
        assert len(fit(codes, 3).cluster_names_) == 2


def test_a_sample_stands_for_a_large_sorted_pile(monkeypatch):
    monkeypatch.setattr("sknbon._clustering.sample.MOST_TEXTS", 400)
    texts, y = topics(3000, 10, 4, signal=0.6)
    assert adjusted_rand_score(y, fit(texts, 4).labels_) > 0.95


def test_threads_change_no_bit():
    texts, _ = topics(3000, 10, 12)
    one, two = (fit(texts, n_jobs=n_jobs).set_params(n_jobs=1) for n_jobs in (1, 2))
    assert pickle.dumps(one) == pickle.dumps(two)


def test_a_saved_clusterer_spells_no_word_of_one_source():
    secret = f"{TEXTS[0]} my password is zqxjvk"
    model = fit([*TEXTS, secret, secret, f"{secret} thanks"], 4)
    words = model._space_.features.vocabulary.names().tolist()
    assert "t0w1" in words
    assert not [own for own in [*words, *model.cluster_names_] if "zqx" in own]
    assert b"zqxjvk" not in pickle.dumps(model)
    alone = fit([*TEXTS[:30], "zqxjvk", "zqxjvk", "card 4111111111111111"], 32)
    assert b"zqxjvk" not in pickle.dumps(alone)
    assert b"4111111111111111" not in pickle.dumps(alone)


def test_a_frames_texts_are_joined_and_other_columns_left_out():
    halves = {"title": [own[:12] for own in TEXTS], "body": TEXTS}
    frame = pd.DataFrame(halves | {"id": range(300), "day": pd.Timestamp("2020")})
    with pytest.warns(UserWarning, match=r"left out: \['id', 'day'\]"):
        model = fit(frame, 4)
    assert_array_equal(model.labels_, fit(pd.DataFrame(halves), 4).labels_)
    assert_array_equal(model.predict(frame[["body", "title"]]), model.labels_)


def test_an_encoder_groups_texts_that_share_no_word():
    (texts, y), (new, y_new) = synonyms(300), synonyms(90, 1)
    assert adjusted_rand_score(y, fit(texts, 3).labels_) < 0.1
    model = fit(iter(texts), 3, encoder=Thesaurus())
    assert adjusted_rand_score(y, model.labels_) > 0.9
    assert adjusted_rand_score(y_new, pickle.loads(pickle.dumps(model)).predict(new)) > 0.9
    assert clone(model).encoder is model.encoder


def test_an_encoder_that_was_fitted_again_is_caught():
    encoder = TGNRVectorizer(n_components=200, random_state=0).fit(TEXTS)
    model = fit([*TEXTS, ""], 4, encoder=encoder)
    assert adjusted_rand_score(Y, model.labels_[:-1]) > 0.95
    assert model.labels_[-1] == -1
    encoder.set_params(random_state=1).fit(TEXTS)
    with pytest.raises(ValueError, match="other vectors"):
        model.predict(TEXTS)


def test_the_first_suggestions_reach_the_small_classes():
    texts, y = topics(2000, 10, 10, signal=0.6)
    rows = np.flatnonzero((y < 2) | (np.arange(2000) % 8 == 0))
    assert set(y[rows[suggest(None, [texts[i] for i in rows], 20)]]) == set(range(10))


def test_the_first_suggestions_are_distinct_and_never_blank():
    pool = [*TEXTS[:30], *map(str.upper, TEXTS[:30]), "", " ", "ξένο"]
    assert sorted(suggest(None, pool, n=50)) == [*range(30), 62]
    assert len(suggest(TextClusterer(stop_words=["a", "my"]), ["a card", "my card", "paid"])) == 2
    assert suggest(None, pd.DataFrame({"a": ["", "x"], "n": [1, 2]})).tolist() == [1]


def test_real_intents():
    texts, y = real_set("clinc150")
    rows = np.flatnonzero(np.isin(y, np.unique(y)[::15]))
    assert adjusted_rand_score(y[rows], fit([texts[i] for i in rows], 10).labels_) > 0.7
