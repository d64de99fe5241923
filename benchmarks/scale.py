"""Corpora that are streamed from files, and fits on Dask. Workers' memory is read from /proc."""

import re
import tempfile
import zlib
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.data import load
from benchmarks.measure import Result, Row, timed, warm_up
from sknbon import Corpus, NgramExtractor, TGNRVectorizer
from sknbon._runtime.progress import watch_epochs

_WORD = re.compile(r"[a-z]+(?:'[a-z]+)*")


def write_dialects(texts: list[str], n_copies: int, path: Path) -> None:
    """Write the texts again and again, each time with all but the 100 commonest words respelt."""
    lines = [" ".join(text.lower().split()) for text in texts]
    counts = Counter(word for line in lines for word in _WORD.findall(line))
    common = {word for word, _ in counts.most_common(100)}
    marked = [_WORD.sub(lambda m: m[0] + "\0" * (m[0] not in common), line) for line in lines]
    with path.open("w", encoding="utf-8") as file:
        for copy in range(n_copies):
            file.writelines(line.replace("\0", f"q{chr(97 + copy)}") + "\n" for line in marked)


def _stream(model: Any, n_copies: int) -> Result:
    texts, y = load("imdb", "train")
    warm_up(model, texts, y)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "texts.txt")
        write_dialects(texts, n_copies, path)
        del texts
        with timed() as result:
            model.fit(Corpus.from_lines(path), np.tile(y, n_copies))
        note = f"{path.stat().st_size / 1e6:.0f} MB of text; {len(model.vocabulary_):,} terms"
    if hasattr(model, "ngram_vectors_"):
        note += f"; table {model.ngram_vectors_.nbytes / 1e9:.2f} GB"
    return result | {"note": note}


def _fingerprint(model: TGNRVectorizer) -> str:
    return f"CRC {zlib.crc32(model.mean_, zlib.crc32(model.ngram_vectors_)):08x}"


def _local() -> Result:
    texts, y = load("imdb", "train")
    model = TGNRVectorizer(random_state=0)
    warm_up(model, texts, y)
    with timed() as result:
        model.fit(texts)
    return result | {"note": _fingerprint(model)}


def _memory_gb(field: str) -> float:
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024e-9


def _idle_memory_gb() -> float:
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    return _memory_gb("VmRSS")


def _on_dask(n_workers: int, to_file: bool) -> Result:
    """Time a fit on texts that are on the workers, as those of `_local` are in memory."""
    import dask.bag
    from dask.distributed import Client, wait

    from sknbon import distributed

    texts, _ = load("imdb", "train")
    moved: list[int] = []

    def meter(loss: float) -> None:
        sent = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
        moved.append(sum(sent.values()))

    options = {"threads_per_worker": 1, "memory_limit": 0, "dashboard_address": None}
    with Client(n_workers=n_workers, **options) as client, tempfile.TemporaryDirectory() as folder:
        few = dask.bag.from_sequence(texts[:600], npartitions=8)
        distributed.fit(TGNRVectorizer(n_components=16, n_epochs=1), few)
        bag = dask.bag.from_sequence(texts, npartitions=8).persist()
        wait(bag)
        idle = client.run(_idle_memory_gb)
        with watch_epochs(meter), timed() as result:
            path = Path(folder, "table.npy") if to_file else None
            model = distributed.fit(TGNRVectorizer(random_state=0), bag, path=path)
        most = max(peak - idle[name] for name, peak in client.run(_memory_gb, "VmHWM").items())
        table = model.ngram_vectors_.nbytes / 1e9
        note = (
            f"{_fingerprint(model)}; fullest worker {most:.2f} GB above idle, {most / table:.0%} "
            f"of the table; {np.median(np.diff(moved)) / 1e6:.0f} MB moved an epoch"
        )
    return {"seconds": result["seconds"], "note": note}


_STREAMED = {
    "NgramExtractor": NgramExtractor(ngram_range=(1, 3), max_features=100_000),
    "TGNR": TGNRVectorizer(random_state=0),
}

SUITES = {
    "dask": [
        Row("Local, 2 threads", _local),
        Row("2 workers", partial(_on_dask, 2, False), "Local, 2 threads"),
        Row("4 workers, to a file", partial(_on_dask, 4, True), "Local, 2 threads"),
    ],
    "streaming": [
        row
        for name, model in _STREAMED.items()
        for row in (
            Row(f"{name}, 250,000 texts", partial(_stream, model, 10)),
            Row(f"{name}, 25,000 texts", partial(_stream, model, 1), f"{name}, 250,000 texts"),
        )
    ],
}
