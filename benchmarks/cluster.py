"""TextClassifier on many texts: its memory on one machine, and a cluster of local processes."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.data import load
from benchmarks.measure import Result, Row, timed, warm_up
from benchmarks.tasks import fast


def _paragraphs(n_texts: int, n_words: int | None) -> tuple[list[str], np.ndarray]:
    """Return paragraphs of novels, or pieces of them, labelled by their half of the corpus."""
    texts = load("corpus", "unsup")[0]
    if n_words:
        words = map(str.split, texts)
        texts = [
            " ".join(own[i : i + n_words]) for own in words for i in range(0, len(own), n_words)
        ]
    rows = np.random.default_rng(0).permutation(len(texts))[:n_texts]
    return [texts[i] for i in rows], 2 * rows // len(texts)


def _large(n_texts: int, n_words: int | None = None) -> Result:
    texts, y = _paragraphs(n_texts, n_words)
    warm_up(fast(), texts, y)
    _forget_peak()
    with timed() as result:
        model = fast().fit(texts, y)
    return result | {"peak_gb": _memory("VmHWM"), "score": 100 * model.validation_score_}


def _memory(field: str) -> float:
    """Return a figure of this process, in GB. It needs Linux."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e9


def _forget_peak() -> float:
    """Return the memory in use, which is the peak from now on."""
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")
    return _memory("VmRSS")


def _compile() -> None:
    for n_classes in 2, 60:
        fast().fit([f"a{i % n_classes} b{i}" for i in range(240)], np.arange(240) % n_classes)


@contextmanager
def _cluster(n_workers: int) -> Iterator[Any]:
    from distributed import Client

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with Client(n_workers=n_workers, threads_per_worker=1, memory_limit=0, **options) as client:
        client.run(_compile)
        yield client


def _compare(name: str, workers: tuple[int, ...] = (2, 4, 8)) -> list[Result]:
    """Fit on rows that are sorted by class. The peaks are above the idle size."""
    import dask.bag

    from sknbon import distributed

    if name == "corpus":
        texts, y = _paragraphs(210_000, None)
        (texts, y), test = (texts[:200_000], y[:200_000]), (texts[200_000:], y[200_000:])
    else:
        (texts, y), test = load(name, "train"), load(name, "test")
    texts, y = [texts[i] for i in np.argsort(y, kind="stable")], np.sort(y)
    _compile()
    idle = _forget_peak()
    with timed() as local:
        model = fast().fit(texts, y)
    results = [
        local
        | {"part": "local", "peak_gb": _memory("VmHWM") - idle, "score": 100 * model.score(*test)}
    ]
    for n_workers in workers:
        with _cluster(n_workers) as client:
            bag = dask.bag.from_sequence(texts, npartitions=8).persist()
            bag.count().compute()
            idles = client.run(_forget_peak)
            with timed() as result:
                model = distributed.fit(fast(), bag, y)
            peak = max(own - idles[key] for key, own in client.run(_memory, "VmHWM").items())
            sent = sum(
                client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values()
            )
        note = f"{sent / 1e9:.1f} GB sent, for {model._blend_.linear.table.shape[0]:,} features"
        results.append(
            result
            | {
                "part": f"{n_workers} workers",
                "peak_gb": peak,
                "score": 100 * model.score(*test),
                "note": note,
            }
        )
    return results


SUITES = {
    "large": [
        Row("200,000 paragraphs", partial(_large, 200_000)),
        Row("A million texts of up to 12 words", partial(_large, 10**6, 12)),
    ],
    "cluster": [
        *(Row(name, partial(_compare, name)) for name in ("imdb", "clinc150", "esco")),
        Row("200,000 paragraphs", partial(_compare, "corpus", (4,))),
    ],
}
