"""The student that has no pool, only the encoder's words, beside model2vec; and the caches."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sklearn.model_selection import GridSearchCV

from benchmarks import peers
from benchmarks.data import Split, one_split
from benchmarks.encoders import MINILM, MULTILINGUAL, mean_of_draws, student
from benchmarks.measure import Result, Row, median_time, timed
from benchmarks.sixteen_sets import ENGLISH, SETS
from benchmarks.tasks import fast
from sknbon._encoder import named
from sknbon.export import to_onnx


def _score_student(encoder: str, split: Split) -> float:
    return 100 * student(encoder).fit(split.train, split.y_train).score(split.test, split.y_test)


def _few_labels(score: Callable[[Split], float]) -> list[Result]:
    return mean_of_draws(lambda split, pool, name: score(split))


def _all_labels() -> list[Result]:
    encoders = {name: MINILM if name in ENGLISH else MULTILINGUAL for name in SETS}
    return [
        {"part": name, "score": _score_student(encoder, one_split(name))}
        for name, encoder in encoders.items()
    ]


def _costs() -> Result:
    """Time a fit that finds the encoder's words on disk, but must load the encoder."""
    train, y, test, _ = one_split("clinc150")
    plain, ours = fast().fit(train, y), student(MINILM).fit(train, y)

    def fit_afresh() -> None:
        named._loaded.clear()  # noqa: SLF001  # as in a new process
        ours.fit(train, y)

    seconds, plain_seconds = median_time(fit_afresh), median_time(lambda: plain.fit(train, y))
    speed = median_time(lambda: plain.predict(test)) / median_time(lambda: ours.predict(test))
    with tempfile.TemporaryDirectory() as folder:
        to_onnx(ours.compress("int8"), path := Path(folder, "m.onnx"))
        size = path.stat().st_size
    note = (
        f"the fit: {seconds / plain_seconds:.1f} times a plain one; prediction: {speed:.2f} of its "
        f"speed; ONNX at int8: {size / 1e6:.1f} MB"
    )
    return {"seconds": seconds, "note": note}


def _search(dataset: str) -> Result:
    train, y, *_ = one_split(dataset)
    name = f"sentence-transformers/{MINILM}"
    fast(encoder=name).fit(train[:200], y[:200])
    encoder = named.load(name, None, "cpu", -1)

    def search(model: object) -> float:
        encoder.recent.clear()
        with timed() as result:
            GridSearchCV(model, {"ngram_range": [(1, 1), (1, 2), (1, 3)]}, cv=5).fit(train, y)
        return result["seconds"]

    seconds, plain_seconds = search(fast(encoder=name)), search(fast())
    encoder.recent.clear()
    with timed() as encoding:
        encoder.encode(list(set(train)))
    ratio = (seconds - plain_seconds) / encoding["seconds"]
    note = f"the encoder adds {ratio:.2f} times the time of encoding the texts once"
    return {"seconds": seconds, "note": note}


SUITES = {
    "words": [
        Row("model2vec", partial(_few_labels, peers.model2vec)),
        Row("model2vec + LR", partial(_few_labels, peers.model2vec_with_lr)),
        Row("A student with no pool", partial(_few_labels, partial(_score_student, MINILM))),
    ],
    "words-all": [Row("A student with no pool", _all_labels)],
    "words-costs": [
        Row("A student of all of CLINC150", _costs),
        *(Row(f"A search on {SETS[own]}", partial(_search, own)) for own in ("trec", "mr")),
    ],
}
