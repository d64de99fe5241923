"""Pretrained encoders in the blend, and their students, beside logistic regression on MiniLM.

The blends' scores use vectors that are kept in ``benchmarks/.vectors``. Students encode afresh.
"""

import pickle
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from benchmarks import peers
from benchmarks.data import Split, one_split
from benchmarks.measure import Result, Row, median_time, timed
from benchmarks.sixteen_sets import BASELINE, ENGLISH, SETS
from benchmarks.tasks import fast
from sknbon import Corpus
from sknbon._encoder import named

LABELS_A_CLASS = {"clinc150": 10, "trec": 16, "mr": 50, "cr": 50, "sst5": 20, "pricerunner": 10}
MINILM, MPNET = "all-MiniLM-L6-v2", "all-mpnet-base-v2"
MULTILINGUAL = "paraphrase-multilingual-MiniLM-L12-v2"


class Remembered:
    """An encoder that keeps the vectors of one set in a file."""

    def __init__(self, model: str, name: str, texts: list[str] | None = None) -> None:
        self._model, self._path = model, Path(__file__).parent / ".vectors" / f"{model}_{name}.pkl"
        self._vectors = pickle.loads(self._path.read_bytes()) if self._path.exists() else {}
        self.encode(texts or one_split(name).train + one_split(name).test)

    def encode(self, texts: list[str]) -> np.ndarray:
        """Return the vectors of some texts."""
        if new := list(set(texts) - self._vectors.keys()):
            self._vectors.update(zip(new, peers.minilm(self._model)(new), strict=True))
            self._path.parent.mkdir(exist_ok=True)
            self._path.write_bytes(pickle.dumps(self._vectors))
        return np.array([self._vectors[text] for text in texts])


def draws(name: str) -> Iterator[tuple[Split, list[str], np.ndarray]]:
    """Yield three draws of a few labelled texts, each with the other texts and their labels."""
    train, y, test, y_test = one_split(name)
    texts, size = np.array(train, object), LABELS_A_CLASS[name]
    for rng in map(np.random.default_rng, range(3)):
        few = np.concatenate([rng.permutation(np.flatnonzero(y == c))[:size] for c in np.unique(y)])
        split = Split(texts[few].tolist(), y[few], test, y_test)
        yield split, np.delete(texts, few).tolist(), np.delete(y, few)


def student(model: str) -> Any:
    """Return a student of a sentence-transformers model."""
    return fast(encoder=f"sentence-transformers/{model}", distill=True)


def _peer(model: str, name: str) -> Any:
    encoder = FunctionTransformer(Remembered(model, name).encode)
    return make_pipeline(encoder, peers.for_few_labels())


def _baseline(model: str, name: str) -> Any:
    return peers.strong_tfidf()


def _plain(model: str, name: str) -> Any:
    return fast()


def _blend(model: str, name: str) -> Any:
    return fast(encoder=Remembered(model, name))


def _student(model: str, name: str) -> Any:
    return student(model)


def _few(make: Callable[[str, str], Any], has_pool: bool, model: str = MINILM) -> list[Result]:
    results = []
    for name in LABELS_A_CLASS if model == MINILM else ["clinc150"]:
        estimator, scores, gaps = make(model, name), [], []
        for (train, y, test, y_test), pool, _ in draws(name):
            estimator.fit(train, y, **({"X_unlabeled": Corpus(pool)} if has_pool else {}))
            scores.append(100 * estimator.score(test, y_test))
            if hasattr(estimator, "validation_score_"):
                gaps.append(abs(100 * estimator.validation_score_ - scores[-1]))
        gap = fmean(gaps) if gaps else None
        results.append({"part": name, "score": fmean(scores), "estimate_gap": gap})
    return results


def mean_of_draws(score: Callable[[Split, list[str], str], float]) -> list[Result]:
    """Return each set's mean score. `score` takes a draw, its pool, and the set's name."""
    return [
        {"part": name, "score": fmean(score(split, pool, name) for split, pool, _ in draws(name))}
        for name in LABELS_A_CLASS
    ]


def _self_trained() -> list[Result]:
    encoder = cache(partial(Remembered, MINILM))
    return mean_of_draws(
        lambda split, pool, name: peers.self_training(encoder(name).encode, split, pool)
    )


def _names_only() -> list[Result]:
    train, y, test, y_test = one_split("clinc150")
    names = np.unique(y)
    with warnings.catch_warnings(action="ignore"):  # there can be no estimate
        model = student(MINILM).fit(
            [name.replace("_", " ") for name in names], names, X_unlabeled=Corpus(train)
        )
    return [{"part": "clinc150", "score": 100 * model.score(test, y_test)}]


def _all_labels(model: str, names: list[str]) -> list[Result]:
    results = []
    for name in names:
        train, y, test, y_test = one_split(name)
        score = _blend(model, name).fit(train, y).score(test, y_test)
        results.append({"part": name, "score": 100 * score})
    return results


def _costs(name: str) -> list[Result]:
    (few, y_few, *_), pool, y_pool = next(draws(name))
    encode = peers.minilm()
    student(MINILM).fit(few, y_few, X_unlabeled=Corpus(pool[:200]))  # loads
    named.load(f"sentence-transformers/{MINILM}", None, "cpu", -1).recent.clear()
    with timed() as encoding:
        encode(list(set(few + pool)))
    with timed() as plain:
        fast().fit(few + pool, np.append(y_few, y_pool))
    with timed() as ours:
        model = student(MINILM).fit(few, y_few, X_unlabeled=Corpus(pool))
    ratio = ours["seconds"] / (encoding["seconds"] + plain["seconds"])
    rates = (
        len(pool) / median_time(lambda: model.predict(pool)),
        len(set(few + pool)) / encoding["seconds"],
    )
    notes = {
        "the fit": f"{ratio:.2f} times the encoding plus a plain fit on as many texts",
        "prediction": f"{rates[0]:,.0f} texts a second, {rates[0] / rates[1]:.0f} times MiniLM's",
    }
    return [{"seconds": ours["seconds"], "note": "; ".join(f"{k}: {v}" for k, v in notes.items())}]


SUITES = {
    "few": [
        Row(BASELINE, partial(_few, _baseline, False)),
        Row("No encoder", partial(_few, _plain, False)),
        Row("No encoder, with the pool", partial(_few, _plain, True)),
        Row("MiniLM + LR", partial(_few, _peer, False)),
        Row("With MiniLM", partial(_few, _blend, False)),
        Row("MiniLM + LR, self-trained", _self_trained),
        Row("With MiniLM and the pool", partial(_few, _blend, True)),
        Row("Its student", partial(_few, _student, True)),
        Row("A student of MPNet", partial(_few, _student, True, MPNET)),
        Row("A student of class names", _names_only),
    ],
    "encoders": [
        Row("With MiniLM", partial(_all_labels, MINILM, [*ENGLISH, "intents_ru", "sib200_hi"])),
        Row(
            "With multilingual MiniLM",
            partial(_all_labels, MULTILINGUAL, [name for name in SETS if name not in ENGLISH]),
        ),
    ],
    "student": [Row(SETS[name], partial(_costs, name)) for name in ("trec", "clinc150")],
}
