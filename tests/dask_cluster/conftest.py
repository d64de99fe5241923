import multiprocessing
import time

import dask.bag
import pytest
from distributed import Client, LocalCluster
from distributed.utils import get_mp_context

dask.config.set({"distributed.worker.profile.enabled": False})  # sampling slows the tests

# Workers are forked from a process that has the slow imports, though none of ours.
if "forkserver" in multiprocessing.get_all_start_methods():
    dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"})
    get_mp_context().set_forkserver_preload(
        ["dask.bag", "dask.dataframe", "distributed", "numba", "sklearn.linear_model"]
    )


def start_cluster(**options):
    """Return worker processes on loopback."""
    options = {"n_workers": 2, "threads_per_worker": 1, "silence_logs": 50} | options
    return LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", **options)


def bag_of(*partitions):
    """Return a Bag with exactly these partitions, empty ones too."""
    return dask.bag.from_delayed([dask.delayed(list(rows), traverse=False) for rows in partitions])


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@pytest.fixture(scope="package")
def cluster():
    with start_cluster() as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        yield client
