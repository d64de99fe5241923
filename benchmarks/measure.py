"""What a row of a benchmark is, and how it is timed."""

import contextlib
import statistics
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from benchmarks.data import splits

THREADS = 2

_SECONDS_OF_REPEATS = 1

Result = dict[str, Any]


@dataclass(frozen=True)
class Row:
    """One measurement, made in a process of its own."""

    name: str
    measure: Callable[[], Result | list[Result]]  # several each have a "part"
    peer: str | None = None  # the row whose time this one's is compared with
    paper: float | None = None  # the published score


@contextlib.contextmanager
def timed() -> Iterator[Result]:
    """Record the time of a block, and the peak memory of the process up to its end."""
    import resource  # here, so that the tests can import the tables on Windows

    result: Result = {}
    start = time.perf_counter()
    yield result
    result["seconds"] = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    result["peak_gb"] = peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def median_time(call: Callable[[], Any]) -> float:
    """Time a call once, or if it is quick up to five times."""
    times = [timeit.timeit(call, "gc.enable()", number=1)]
    while len(times) < 5 and sum(times) < _SECONDS_OF_REPEATS:
        times.append(timeit.timeit(call, "gc.enable()", number=1))
    return statistics.median(times)


def warm_up(model: Any, texts: list[str], y: np.ndarray) -> None:
    """Fit a copy on a few short texts, so that no timing includes compilation."""
    few = np.linspace(0, len(texts) - 1, 200, dtype=int)
    clone(model).fit([texts[i][:200] for i in few], y[few])


def classify(model: Any, dataset: str, shuffle: bool = False, **fit_params: Any) -> Result:
    """Return the mean fit time and accuracy over the splits of a set."""
    results = []
    for train, y_train, test, y_test in splits(dataset):
        order = np.arange(len(train))
        if shuffle:
            np.random.default_rng(0).shuffle(order)
        texts, y = [train[i] for i in order], y_train[order]
        if not results:
            warm_up(model, texts, y)
        with timed() as result:
            model.fit(texts, y, **fit_params)
        results.append(result | {"score": 100 * model.score(test, y_test)})
    means = {key: np.mean([result[key] for result in results]) for key in ("seconds", "score")}
    return results[0] | means
