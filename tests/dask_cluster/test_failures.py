import contextlib
import os
import pickle

import dask
import joblib
import numpy as np
import pytest
from distributed import Client
from distributed.core import Status
from numpy.testing import assert_array_equal
from scipy import sparse

from sknbon import TGNRVectorizer, distributed
from sknbon._embedding.text_guided import Epoch, Layout
from sknbon._runtime.progress import watch_epochs
from sknbon.distributed import _shard
from sknbon.distributed._job import ClusterJob
from tests.dask_cluster.conftest import bag_of, eventually, start_cluster
from tests.helpers import TEXTS, topics

LARGE, _ = topics(600, n_words=200)


@pytest.fixture
def after_each_epoch():
    with contextlib.ExitStack() as stack:
        yield lambda action: stack.enter_context(watch_epochs(lambda loss: action()))


class DiesWhenSent:
    def __reduce__(self):
        os._exit(1)


def count_shards():
    return len(_shard._SHARDS)


def shard_rows():
    return sum(len(shard.ngrams) for shard in _shard._SHARDS.values())


def is_clean(client):
    return not any(client.has_what().values()) and not any(client.run(count_shards).values())


def test_each_worker_holds_its_share_until_the_fit_ends(client, after_each_epoch):
    held = []
    after_each_epoch(lambda: held.append(list(client.run(shard_rows).values())))
    model = distributed.fit(TGNRVectorizer(n_components=4, n_epochs=1), bag_of(LARGE))
    assert sum(held[0]) == len(model.vocabulary_)
    assert max(held[0]) < 0.51 * len(model.vocabulary_)
    assert eventually(lambda: is_clean(client))


def test_an_interrupted_fit_leaves_nothing_behind(client, after_each_epoch, tmp_path):
    def interrupt():
        raise KeyboardInterrupt

    model, path = TGNRVectorizer(n_components=4).fit(TEXTS), tmp_path / "table"
    before = pickle.dumps(model)
    path.write_text("older")
    after_each_epoch(interrupt)
    with pytest.raises(KeyboardInterrupt) as kept:
        distributed.fit(model, bag_of(LARGE), path=path)
    assert eventually(lambda: is_clean(client)), kept  # though the traceback lives
    assert pickle.dumps(model) == before
    assert [file.read_text() for file in tmp_path.iterdir()] == ["older"]


def test_a_killed_worker_ends_the_fit_and_the_next_one_works():
    def kill(loss):
        with contextlib.suppress(OSError):
            client.run(os._exit, 1, workers=[min(client.nthreads())])

    model, bag = TGNRVectorizer(n_components=4, n_epochs=3, random_state=0), bag_of(LARGE)
    with start_cluster() as cluster, Client(cluster) as client:
        with watch_epochs(kill), pytest.raises(RuntimeError, match="was lost during the fit"):
            distributed.fit(model, bag)
        assert not hasattr(model, "vocabulary_")
        vectors = distributed.fit(model, bag).ngram_vectors_
    assert_array_equal(vectors, model.fit(LARGE).ngram_vectors_)


def test_a_worker_lost_while_its_result_is_fetched_is_no_hang():
    with start_cluster(n_workers=1) as cluster, Client(cluster), ClusterJob() as job:
        [address] = job.workers()
        with pytest.raises(RuntimeError, match="was lost"):
            job.gather([job.submit(DiesWhenSent, on=address)])


def test_a_fit_inside_a_task_is_refused(client):
    def train():
        distributed.fit(TGNRVectorizer(), bag_of(TEXTS))

    with pytest.raises(ValueError, match="inside a Dask task"):
        client.submit(train).result(timeout=60)


def test_too_little_memory_on_a_worker_is_an_error_and_not_a_wait(monkeypatch, after_each_epoch):
    def pause(dask_worker):
        dask_worker.status = Status.paused

    monkeypatch.setattr("sknbon.distributed._job._SECONDS_FOR_A_WORKER", 0.5)
    off = {f"distributed.worker.memory.{name}": False for name in ("pause", "spill", "target")}
    options = {"processes": False, "protocol": "tcp", "n_workers": 1, "memory_limit": "10MB"}
    with dask.config.set(off), start_cluster(**options) as cluster, Client(cluster) as client:
        with pytest.raises(MemoryError, match="would hold"):
            distributed.fit(TGNRVectorizer(), bag_of(LARGE))
        after_each_epoch(lambda: client.run(pause))
        with pytest.raises(MemoryError, match="paused"):
            distributed.fit(TGNRVectorizer(n_components=4), bag_of(TEXTS))


def test_a_visit_is_applied_once_and_in_turn():
    counts = sparse.csr_matrix(np.ones((3, 4), bool))
    shard = _shard.Shard("name", [counts], Layout.of(np.full(4, 3), 3, None), 5, 2)
    block = _shard.start_block(0, 3, 5, 1.0, np.random.default_rng(0))
    given = block.vectors.copy()

    def visit(number, name="name"):
        task = _shard.Visit(name, number, [(0, 0.1, 7)])
        return _shard.train_tiles(task, Epoch(np.zeros(1, np.int32), 0), block, None)

    assert not np.array_equal(visit(0).vectors, given)
    assert_array_equal(block.vectors, given)
    once = shard.ngrams.copy()
    for arguments in ([0], [2], [1, "a shard that is gone"]):
        with pytest.raises(RuntimeError, match="again, or out of turn"):
            visit(*arguments)
    assert_array_equal(shard.ngrams, once)
    visit(1)
    assert not np.array_equal(shard.ngrams, once)


def test_an_adaptive_cluster_starts_a_worker_for_the_fit():
    with start_cluster(n_workers=0) as cluster, Client(cluster):
        cluster.adapt(minimum=0, maximum=2, interval="100ms")
        model = distributed.fit(TGNRVectorizer(n_components=4), bag_of(LARGE[:300], LARGE[300:]))
    assert model.ngram_vectors_.any()


def test_a_model_keeps_its_vectors_when_a_later_fit_takes_its_path(client, tmp_path):
    first, _ = (
        distributed.fit(TGNRVectorizer(n_components=4), bag_of(TEXTS), path=tmp_path / "table")
        for _ in range(2)
    )
    answers = joblib.Parallel(2)(joblib.delayed(first.transform)(TEXTS) for _ in range(2))
    assert_array_equal(answers[0], first.transform(TEXTS))
