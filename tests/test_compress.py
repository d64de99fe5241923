"""Smaller copies of a vectorizer, and its vectors in word2vec's format."""

import errno
import os
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator

from sknbon import CGNRVectorizer, LGNRVectorizer, NgramExtractor, TGNRVectorizer
from sknbon._bag.table import Table
from sknbon._embedding.word2vec import to_key
from sknbon._text.tokens import escape
from tests.helpers import LABELS, TEXTS, topics

X, Y = topics(200)


@pytest.fixture(scope="module", params=[TGNRVectorizer, CGNRVectorizer, LGNRVectorizer])
def full(request):
    return request.param(n_components=40, n_epochs=5, weighting="tfidf", random_state=0).fit(X, Y)


@pytest.mark.parametrize(
    ("dtype", "error"), [("float32", 0), (np.float16, 2e-3), (np.dtype("int8"), 3e-2)]
)
def test_a_compressed_copy_gives_nearly_the_same(full, dtype, error):
    before = pickle.dumps(full)
    small = full.compress(dtype)
    assert small.ngram_vectors_.dtype == dtype
    assert type(small) is type(full)
    assert_allclose(small.transform(X), full.transform(X), atol=error)
    vector = full.get_vector("t0w1")
    assert_allclose(small.get_vector("t0w1"), vector, atol=error * abs(vector).max())
    cosines = [[cosine for _, cosine in own.most_similar("t0w1")] for own in (small, full)]
    assert_allclose(*cosines, atol=error)
    assert pickle.dumps(full) == before
    assert_array_equal(small.fit(X, Y).ngram_vectors_, full.ngram_vectors_)
    assert small.ngram_scales_ is None


def test_max_features_keeps_the_longest_weighted_vectors(full):
    small = full.compress("float32", max_features=100)
    kept = [full.vocabulary_[name] for name in small.vocabulary_]
    lengths = np.linalg.norm(full.ngram_vectors_, axis=1) * full.ngram_weights_
    assert len(kept) == 100
    assert lengths[kept].min() >= np.delete(lengths, kept).max() * (1 - 1e-6)
    zeroed = pickle.loads(pickle.dumps(full))
    zeroed.ngram_weights_ = np.where(np.isin(range(len(lengths)), kept), full.ngram_weights_, 0)
    assert_allclose(small.transform(X), zeroed.transform(X), atol=1e-6)
    assert len(full.compress("int8", 10**9).compress("float16", 7).vocabulary_) == 7


def test_the_copy_shares_no_settings():
    full = LGNRVectorizer().set_output(transform="pandas").fit(TEXTS, LABELS)
    small = full.compress("int8").set_output(transform="default")
    assert hasattr(full.transform(TEXTS), "columns")
    assert small.loss_curve_ is not full.loss_curve_
    assert not np.shares_memory(small.mean_, full.mean_)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and permissions")
def test_saving_keeps_a_link_and_the_permissions(tmp_path):
    model, link, target = LGNRVectorizer().fit(TEXTS, LABELS), tmp_path / "link", tmp_path / "file"
    target.touch(0o600)
    link.symlink_to(target)
    model.save_word2vec(link)
    assert target.read_text().startswith(f"{len(model.vocabulary_)} 2\n")
    assert target.stat().st_mode & 0o777 == 0o600
    with pytest.raises(FileNotFoundError, match=r"no folder .*nowhere to"):
        model.save_word2vec(tmp_path / "nowhere/file")


def test_a_vectorizer_of_counts_is_compressed():
    counts = NgramExtractor().fit_transform(X)
    full = TGNRVectorizer(n_components=8, min_df=2, random_state=0).fit(counts)
    small = full.compress("int8", max_features=50)
    others = np.isin(range(counts.shape[1]), small.columns_)
    assert_allclose(small.transform(counts), full.transform(counts.multiply(others)), atol=0.03)


def test_pretrained_vectors_are_compressed_and_compressed_ones_reused(full):
    user = TGNRVectorizer(pretrained=FrozenEstimator(full), weighting="nb", random_state=0)
    small = user.fit(X, Y).compress("int8", max_features=100)
    assert len(pickle.dumps(small)) < len(pickle.dumps(user)) / 10
    assert_array_equal(pickle.loads(pickle.dumps(small)).transform(X), small.transform(X))
    expected = user.fit_transform(X, Y)
    user.set_params(pretrained=FrozenEstimator(full.compress("int8")))
    assert_allclose(user.fit_transform(X, Y), expected, atol=0.005)


@pytest.mark.parametrize("dtype", ["int8", "float16"])
def test_transform_does_not_expand_the_table(dtype):
    small = TGNRVectorizer(n_components=1000, n_epochs=1).fit(X).compress(dtype)
    small.transform(X[:1])
    tracemalloc.start()
    small.transform(X[:50])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < small.ngram_vectors_.nbytes / 4


def test_every_finite_float16_is_read_exactly():
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    values = values[np.isfinite(values)].reshape(1, -1)
    assert_array_equal(Table(values).sum_rows(sparse.csr_matrix([[1]]), None, 1), values)


def test_zero_and_huge_vectors():
    table = Table(np.array([[0, 0], [1e6, -5e5]], np.float32))
    rows = np.arange(2)
    assert_allclose(table.compress(rows, "int8").rows(rows), table.values, rtol=0.01)
    with pytest.raises(ValueError, match="too large for float16"):
        table.compress(rows, "float16")


def test_bad_arguments(full, tmp_path):
    for dtype in ("int4", None, np.float64, 8):
        with pytest.raises(ValueError, match="dtype must"):
            full.compress(dtype)
    with pytest.raises(ValueError, match="max_features must"):
        full.compress("int8", 0.5)
    with pytest.raises(NotFittedError):
        TGNRVectorizer().compress("int8")
    with pytest.raises(NotFittedError):
        TGNRVectorizer().save_word2vec(tmp_path / "vectors")
    with pytest.raises(ValueError, match="no names"):
        LGNRVectorizer().fit(sparse.eye(4), LABELS).save_word2vec(tmp_path / "vectors")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_gensim_loads_the_vectors(tmp_path, binary, dtype):
    odd = [["not", "good"], ["not_good", "New York"], ["a\nb", "", "\t", "\ud83d", "é\u2028"]]
    model = (
        TGNRVectorizer(n_components=5).fit(odd + [text.split() for text in TEXTS]).compress(dtype)
    )
    model.save_word2vec(tmp_path / "vectors", binary=binary)
    loaded = KeyedVectors.load_word2vec_format(tmp_path / "vectors", binary=binary)
    assert len(loaded.key_to_index) == len(model.vocabulary_)
    assert_array_equal(loaded.vectors, [model.get_vector(name) for name in model.vocabulary_])
    assert_array_equal(loaded["not_good"], model.get_vector(("not", "good")))
    assert_array_equal(loaded[r"not\x5fgood_New\x20York"], model.get_vector(odd[1]))


@given(
    st.sets(
        st.lists(
            st.lists(st.sampled_from([*"_ \\\n", "x5f", "x20", "x5c", "x0a"]), max_size=3).map(
                "".join
            ),
            min_size=1,
            max_size=2,
        ).map(tuple),
        min_size=20,
    )
)
def test_no_two_ngrams_share_a_key(ngrams):
    assert len({to_key(" ".join(map(escape, ngram))) for ngram in ngrams}) == len(ngrams)


@pytest.mark.parametrize("binary", [False, True])
def test_a_name_that_ends_in_gz_gives_a_file_that_gensim_reads(tmp_path, binary):
    model = TGNRVectorizer(n_components=4).fit(TEXTS)
    model.save_word2vec(tmp_path / "vectors.gz", binary=binary)
    loaded = KeyedVectors.load_word2vec_format(tmp_path / "vectors.gz", binary=binary)
    assert_array_equal(loaded.vectors, model.ngram_vectors_)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_vectors_go_through_a_pipe_and_a_hard_link(tmp_path):
    model = TGNRVectorizer(n_components=4).fit(TEXTS)
    pipe, file, link = (tmp_path / name for name in ("pipe", "file", "link"))
    file.touch()
    link.hardlink_to(file)
    os.mkfifo(pipe)
    model.save_word2vec(link)
    with ThreadPoolExecutor(1) as pool:
        read = pool.submit(pipe.read_bytes)
        model.save_word2vec(pipe)
        assert read.result(60) == file.read_bytes() != b""
    assert pipe.is_fifo()


def test_a_read_only_file_is_refused_by_its_own_name(tmp_path, monkeypatch):
    def open_as_a_user(
        path, mode="r", *rest, plain=Path.open, **options
    ):  # root may write anything
        if path.exists() and "r" not in mode and not path.stat().st_mode & 0o200:
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return plain(path, mode, *rest, **options)

    (path := tmp_path / "kept").write_text("mine")
    path.chmod(0o444)
    model = TGNRVectorizer(n_components=4).fit(TEXTS)
    monkeypatch.setattr(Path, "open", open_as_a_user)
    with pytest.raises(PermissionError) as caught:
        model.save_word2vec(path)
    assert (caught.value.filename, path.read_text()) == (str(path), "mine")
