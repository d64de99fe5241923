"""Settings that must be in place before numba is imported, seeds, and the doctests to skip."""

import gc
import os
import signal
from collections import Counter

import numpy as np
import pytest
from hypothesis import settings

os.environ["NUMBA_NUM_THREADS"] = "4"  # real threads, however few the cores
os.environ["OPENBLAS_THREAD_TIMEOUT"] = "4"  # in a subprocess, idle threads sleep and do not spin
gc.set_threshold(100_000)  # by default, a tenth of the time goes to searching for garbage
# A shell's background job ignores Ctrl-C, which some tests send.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    """Add ``--seed``."""
    parser.addoption("--seed", type=int, default=0, help="the seed behind random_state=None")


def pytest_runtest_setup(item):
    """Seed what ``random_state=None`` draws from, before any fixture, so that failures repeat."""
    np.random.seed(item.config.getoption("seed"))  # noqa: NPY002


def pytest_collection_modifyitems(items):
    """Run a fetcher's example only where its set is in the cache."""
    from sknbon.datasets._rows import data_folder

    for item in items:
        name = item.name.partition("sknbon.datasets._fetch.fetch_")[2]
        if name and not (data_folder(None) / name).is_dir():
            item.add_marker(pytest.mark.skip(reason="needs real data in the data folder"))


def pytest_terminal_summary(terminalreporter):
    """Say why tests were skipped, in a line for each reason."""
    skipped = terminalreporter.stats.get("skipped", [])
    reasons = Counter(own.longrepr[2].removeprefix("Skipped: ") for own in skipped)
    for reason, count in reasons.most_common():
        terminalreporter.write_line(f"{count:4} skipped: {reason}")
