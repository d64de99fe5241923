"""How near three kernels come to the machine's rate for the work that they cannot avoid."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from benchmarks.cnn import make_reader, seq, time_epochs
from benchmarks.data import load
from benchmarks.measure import THREADS, Result, Row, timed
from benchmarks.tgnr import TRIGRAMS, count
from sknbon import NgramExtractor, TGNRVectorizer
from sknbon._cnn.network.layout import SLAB, aligned_zeros
from sknbon._embedding.text_guided import keep_chances
from sknbon._runtime.simd import load_row, maximum, prefetch_row, splat_like, store_row
from sknbon._runtime.threads import thread_map


def _least_time(call: Callable[[], Any]) -> float:
    times = []
    for _ in range(4):
        with timed() as result:
            call()
        times.append(result["seconds"])
    return min(times)


def _compare(work: str, amount: float, unit: str, floor: float, seconds: float) -> Result:
    """Give the result of a kernel whose work alone takes the machine `floor` seconds."""
    rate = f"{amount / floor:.3g} {unit} a second"
    return {"work": f"{amount:.3g} {unit} {work}", "rate": rate, "floor": floor, "seconds": seconds}


@numba.njit(nogil=True)
def _read_rows(table: np.ndarray, words: np.ndarray) -> None:
    best = splat_like(0, table)
    for token in range(len(words) - 48):
        for place in range(3):
            prefetch_row(table, 3 * words[token + 48] + place)
            best = maximum(load_row(table, 3 * words[token] + place), best)
    store_row(table, 0, best)


def _cnn() -> Result:
    """Count a byte read for each filter, word and place in a region."""
    texts, y = load("imdb", "train")
    n_words, read = make_reader(texts)
    words, n_slabs = read(texts)[0], -(-seq().n_filters // SLAB)
    slabs = aligned_zeros((n_slabs, 3 * (n_words + 1), SLAB), np.int8)
    slabs[:] = 1
    floor = _least_time(lambda: thread_map(lambda own: _read_rows(own, words), slabs, THREADS))
    seconds = time_epochs(seq(n_epochs=6), texts, y)["seconds"]
    return _compare(
        "of int8 rows to read", 3e-9 * len(words) * n_slabs * SLAB, "GB", floor, seconds
    )


def _tgnr() -> Result:
    """Count three multiply-adds a component, for the text of a pair and for each negative."""
    (texts, y), model = load("imdb", "train"), TGNRVectorizer(n_epochs=5, random_state=0)
    seconds = time_epochs(model, texts, y)["seconds"]
    frequency = NgramExtractor(min_df=model.min_df_, binary=True).fit_transform(texts).getnnz(0)
    n_pairs = frequency @ keep_chances(frequency, len(texts), model.subsample_)
    operations = 6 * n_pairs * model.n_components * (1 + model.n_negatives)
    matrix = np.ones((2000, 2000), np.float32)
    floor = operations / (2 * 2000**3) * _least_time(lambda: matrix @ matrix)
    return _compare("of arithmetic", 1e-9 * operations, "GFLOP", floor, seconds)


def _counting() -> Result:
    """Compare with sorting a key for each n-gram, which also brings equal ones together."""
    texts, _ = load("imdb", "train")
    n_keys = 3 * len(make_reader(texts)[1](texts)[0])
    keys = np.random.default_rng(0).integers(2**62, size=(256, n_keys // 256))
    floor = _least_time(lambda: thread_map(np.sort, keys, THREADS))
    seconds = count(NgramExtractor(**TRIGRAMS))["seconds"]
    return _compare("to group", 1e-6 * n_keys, "million keys", floor, seconds)


SUITES = {
    "roofline": [
        Row("A seq-CNN epoch", _cnn),
        Row("A TGNR epoch", _tgnr),
        Row("Counting 1-3-grams", _counting),
    ]
}
