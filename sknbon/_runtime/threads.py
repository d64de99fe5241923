"""Run serial kernels on Python threads.

numba's own parallel layers are not used: one kills a forked child, the other aborts
under two callers. Threads live for one fit or prediction, so a fork never inherits a pool.
"""

import collections
import contextlib
import functools
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self, TypeVar

import joblib
import numba
import numpy as np

T = TypeVar("T")
R = TypeVar("R")

_cpu_count = functools.cache(joblib.cpu_count)


def count_threads(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does, within the share of a joblib worker or a Dask task."""
    limit = int(numba.config.NUMBA_NUM_THREADS)
    if n_jobs is None:
        n_jobs = joblib.effective_n_jobs(None)
    elif n_jobs < 0:
        n_jobs += (1 if is_in_dask_task() else min(_cpu_count(), limit)) + 1
    return max(1, min(n_jobs, limit))


def is_in_dask_task() -> bool:
    """Tell whether a Dask worker runs this thread, without importing Dask."""
    try:
        sys.modules["distributed"].get_worker()
    except (AttributeError, KeyError, ValueError):
        return False
    return True


class Workers:
    """Threads for many short rounds of tasks, until the ``with`` block ends.

    The calling thread is one of them, so a round of one task wakes no other.
    """

    def __init__(self, n_jobs: int | None, is_waiting: bool = False) -> None:
        """Allow more threads than cores if they only wait, as for a cluster."""
        self.n_threads = n_jobs if n_jobs and is_waiting else count_threads(n_jobs)
        self._pool = ThreadPoolExecutor(self.n_threads, thread_name_prefix="sknbon")
        self.is_stopping = False  # a long task should look at this, and return if it is set

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.is_stopping = True
        self._pool.shutdown()

    def map(self, task: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Apply `task` to each item, and return the results in order.

        An error or Ctrl-C waits only for the tasks that have begun, so keep them short.
        """
        waiting = collections.deque(enumerate(items))
        results: dict[int, R] = {}

        def work() -> None:
            try:
                while True:
                    try:
                        position, item = waiting.popleft()
                    except IndexError:
                        return
                    results[position] = task(item)
            except BaseException:
                waiting.clear()
                self.is_stopping = True
                raise

        others = []
        try:
            # Once the main thread has ended, Python starts no more: the caller then does it all.
            with contextlib.suppress(RuntimeError):
                for _ in range(min(self.n_threads, len(waiting)) - 1):
                    others.append(self._pool.submit(work))
            work()
        finally:
            waiting.clear()  # Ctrl-C may come while the threads start
        for other in others:
            other.result()
        return [results[position] for position in range(len(results))]


def thread_map(task: Callable[[T], R], items: Iterable[T], n_jobs: int | None) -> list[R]:
    """Run one round of `Workers.map`."""
    items = list(items)
    if len(items) < 2:  # as for a single text, whose latency a pool would add to
        return list(map(task, items))
    with Workers(n_jobs) as workers:
        return workers.map(task, items)


def join_and_free(parts: list[np.ndarray], dtype: Any, n_jobs: int | None) -> np.ndarray:
    """Concatenate vectors as `dtype`, and empty their list.

    Most of the time goes to the first touch of new memory, which threads can share.
    """
    ends = np.cumsum([len(part) for part in parts])
    joined = np.empty(ends[-1], dtype)

    def copy(i: int) -> None:
        joined[ends[i] - len(parts[i]) : ends[i]] = parts[i]

    thread_map(copy, range(len(parts)), n_jobs)
    parts.clear()
    return joined
