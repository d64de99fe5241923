"""Starting with no labels: clusters beside k-means and BERTopic, and the first texts to label."""

from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from benchmarks import peers
from benchmarks.data import load, one_split
from benchmarks.encoders import LABELS_A_CLASS, MINILM, Remembered
from benchmarks.measure import Result, Row, timed
from benchmarks.tasks import fast
from sknbon import TextClusterer
from sknbon.inspection import suggest

ENGLISH = "clinc150", "20news", "pricerunner"

_N_SEEDS = 3
_N_FIRST_DRAWS = 10

Cluster = Callable[[list[str], Any, int, int], np.ndarray]  # of texts, encoder, count and seed


def _pile(name: str, subset: str, size: int) -> tuple[list[str], np.ndarray]:
    texts, y = load(name, subset)
    rows = np.random.default_rng(0).permutation(len(texts))[:size]
    return [texts[i] for i in rows], y[rows]


def _tfidf(texts: list[str], encoder: Any, count: int, seed: int) -> np.ndarray:
    return make_pipeline(
        TfidfVectorizer(sublinear_tf=True, min_df=2, max_df=0.5),
        TruncatedSVD(128, random_state=seed),
        Normalizer(),
        KMeans(count, n_init=4, random_state=seed),
    ).fit_predict(texts)


def _k_means(texts: list[str], encoder: Any, count: int, seed: int) -> np.ndarray:
    return KMeans(count, n_init=4, random_state=seed).fit_predict(encoder.encode(texts))


def _bertopic(texts: list[str], encoder: Any, count: int | None, seed: int) -> np.ndarray:
    return peers.bertopic(texts, encoder.encode(texts), count)


def _bertopic_as_it_comes(texts: list[str], encoder: Any, count: int, seed: int) -> np.ndarray:
    return _bertopic(texts, encoder, None, seed)


def _ours(texts: list[str], encoder: Any, count: int | None, seed: int) -> np.ndarray:
    return TextClusterer(count or "auto", encoder=encoder, random_state=seed).fit_predict(texts)


def _agreement(cluster: Cluster, has_encoder: bool) -> list[Result]:
    """Return the NMI of the clusters with the classes, given their number."""
    scores = {}
    for name in ENGLISH if has_encoder else (*ENGLISH, "intents_ru"):
        texts, y = _pile(name, "test", 5000)
        encoder = Remembered(MINILM, name, texts) if has_encoder else None
        found = (cluster(texts, encoder, len(set(y)), seed) for seed in range(_N_SEEDS))
        scores[name] = 100 * fmean(normalized_mutual_info_score(y, own) for own in found)
    means = {"in English": fmean(scores[name] for name in ENGLISH)}
    if not has_encoder:
        means["mean"] = fmean(scores.values())
    return [{"part": part, "score": score} for part, score in (scores | means).items()]


def _time(cluster: Any, name: str, size: int, has_encoder: bool) -> Result:
    """Each chooses the number of clusters. The first call is large enough to compile all."""
    texts, _ = _pile(name, "train", size)
    encoder = Remembered(MINILM, name, texts) if has_encoder else None
    cluster(texts[:5000], encoder, None, 0)
    with timed() as result:
        cluster(texts, encoder, None, 0)
    return result


def _first_labels(is_suggested: bool) -> list[Result]:
    """Label twice as many texts as there are classes, and at least 60, of a pile of 5,000."""
    scores = {}
    for name in LABELS_A_CLASS:
        train, y, test, y_test = one_split(name)
        texts, size, found = np.array(train, object), max(60, 2 * len(set(y))), []
        for rng in map(np.random.default_rng, range(_N_FIRST_DRAWS)):
            pile = rng.permutation(len(y))[:5000]
            rows = pile[suggest(None, texts[pile], size)] if is_suggested else pile[:size]
            found.append(100 * fast().fit(texts[rows], y[rows]).score(test, y_test))
        scores[name] = fmean(found)
    scores["mean"] = fmean(scores.values())
    return [{"part": part, "score": score} for part, score in scores.items()]


_BERTOPIC = "BERTopic, 20,000 product titles"

SUITES = {
    "clusters": [
        Row("k-means on TF-IDF and SVD", partial(_agreement, _tfidf, False)),
        Row("``TextClusterer``", partial(_agreement, _ours, False)),
        Row("k-means on MiniLM", partial(_agreement, _k_means, True)),
        Row("BERTopic", partial(_agreement, _bertopic, True)),
        Row("BERTopic, with its own count", partial(_agreement, _bertopic_as_it_comes, True)),
        Row("``TextClusterer`` with MiniLM", partial(_agreement, _ours, True)),
    ],
    "clusters-costs": [
        Row(_BERTOPIC, partial(_time, _bertopic, "pricerunner", 20_000, True)),
        Row(
            "TextClusterer with MiniLM, the same",
            partial(_time, _ours, "pricerunner", 20_000, True),
            peer=_BERTOPIC,
        ),
        Row(
            "TextClusterer, the same",
            partial(_time, _ours, "pricerunner", 20_000, False),
            peer=_BERTOPIC,
        ),
        Row("TextClusterer, 20,000 job titles", partial(_time, _ours, "esco", 20_000, False)),
        Row("TextClusterer, 200,000 job titles", partial(_time, _ours, "esco", 200_000, False)),
    ],
    "first": [
        Row("At random", partial(_first_labels, False)),
        Row("``suggest(None, ...)``", partial(_first_labels, True)),
    ],
}
