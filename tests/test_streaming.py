import pickle

import numpy as np
import pytest
from sklearn.base import clone

from sknbon import Corpus, NgramExtractor, TGNRVectorizer
from tests.helpers import TEXT_READERS, name_of, peak_bytes, topics


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr("sknbon._text.validation._BYTES_PER_BATCH", 2000)


def write_lines(path, texts):
    path.write_text("\n".join(texts), encoding="utf-8")
    return Corpus.from_lines(path)


@pytest.mark.parametrize("estimator", TEXT_READERS, ids=name_of)
def test_files_give_the_model_that_a_list_gives(estimator, tmp_path):
    texts, y = topics(60)
    streamed = clone(estimator).fit(write_lines(tmp_path / "texts", texts), y)
    assert pickle.dumps(streamed) == pickle.dumps(clone(estimator).fit(texts, y))


@pytest.mark.parametrize("as_unlabeled", [False, True])
def test_the_text_is_not_held(tmp_path, as_unlabeled):
    texts = [f"{'long' * 2000} word{i % 7}" for i in range(1000)]
    corpus = write_lines(tmp_path / "texts", texts)
    model = TGNRVectorizer(n_components=2, n_epochs=1).fit(Corpus(texts[:3]))
    arguments = {"X": ["word"], "X_unlabeled": corpus} if as_unlabeled else {"X": corpus}
    assert peak_bytes(model.fit, **arguments) < sum(map(len, texts)) / 5


@pytest.mark.parametrize("limit", [{"min_df": 3}, {"max_features": 100}])
def test_the_ngrams_that_lose_are_not_held(monkeypatch, limit):
    monkeypatch.setattr("sknbon._bag.counting.count_threads", lambda n_jobs: 64)
    monkeypatch.setattr("sknbon._bag.counting._TOKENS_PER_TASK", 1000)
    words = np.random.default_rng(0).integers(2000, size=(2000, 100))
    corpus = Corpus(" ".join(map(str, row)) for row in words)
    extractor = NgramExtractor(ngram_range=(1, 4), n_jobs=1).fit(Corpus(["a b"]))
    with_all = peak_bytes(extractor.fit, corpus)
    assert peak_bytes(extractor.set_params(**limit).fit, corpus) < with_all / 10


def test_errors_count_rows_from_the_start_of_a_stream():
    texts = ["some words"] * 500
    with pytest.raises(ValueError, match="Row 500 of X is missing"):
        NgramExtractor().fit(Corpus([*texts, None]))
    with pytest.raises(ValueError, match="Row 500 of X must be a text"):
        NgramExtractor().fit(iter([*texts, 404]))


def test_the_kind_of_row_must_hold_across_batches():
    long = "word " * 1000
    with pytest.raises(ValueError, match=r"Row 0 of X.*other rows are lists"):
        NgramExtractor().fit(Corpus([long, ["word"]]))
    rows = [None] * 500 + [["New York"]]
    counts = NgramExtractor(on_missing="empty").fit_transform(Corpus(rows))
    assert counts.shape == (501, 1)
