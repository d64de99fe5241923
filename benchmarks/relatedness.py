"""Text vectors without labels: relatedness of sentences, search, and the speed of word vectors.

For Table 9 of "Neural Bag-of-Ngrams", the vectors are trained on novels, newsgroups, news and
film reviews, never on STS or SICK. Settings were chosen on the training texts of SICK and CLINC150.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import spearmanr
from sklearn.preprocessing import FunctionTransformer, normalize

from benchmarks import peers
from benchmarks.data import load, one_split, rows
from benchmarks.measure import THREADS, Result, Row, timed
from sknbon import CGNRVectorizer, NgramExtractor, TGNRVectorizer

CATEGORIES = ("deft-news", "deft-forum", "OnWN", "tweet-news", "images", "headlines", "sick")
# The paper's correlations for words alone, in the order of CATEGORIES.
TABLE_9 = {"CGNR": (62, 36, 71, 67, 67, 58, 59), "TGNR": (65, 38, 75, 68, 75, 59, 59)}
SKIP_GRAM = {"min_df": 5, "n_epochs": 1, "learning_rate": 0.05, "subsample": None}

Embed = Callable[[list[str]], np.ndarray]


def _corpus() -> list[str]:
    parts = (("corpus", "unsup"), ("20news", "train"), ("reuters", "train"), ("imdb", "unsup"))
    return [text for part in parts for text in load(*part)[0]]


def _spearman(embed: Embed, pairs: list[dict[str, Any]]) -> float:
    a, b = (normalize(embed([pair[side] for pair in pairs])) for side in "ab")
    return 100 * spearmanr((a * b).sum(axis=1), [pair["score"] for pair in pairs])[0]


def _by_category(embed: Embed) -> list[float]:
    pairs = rows("sts14", "test") + rows("sick", "test")
    return [_spearman(embed, [p for p in pairs if p["category"] == name]) for name in CATEGORIES]


def _relatedness(model: Any, paper: tuple[int, ...] = ()) -> list[Result]:
    scores = _by_category(model.fit(_corpus()).transform)
    papers = [*paper, np.mean(paper)] if paper else [None] * (len(scores) + 1)
    rows = zip([*CATEGORIES, "mean"], [*scores, np.mean(scores)], papers, strict=True)
    return [{"part": part, "score": score, "paper": own} for part, score, own in rows]


def _search(embed: Any) -> Result:
    """Score the share of CLINC150's test queries whose nearest training text has their intent."""
    train, y, test, y_test = one_split("clinc150")
    with timed() as result:
        index = embed.fit_transform(train)
    nearest = np.asarray((embed.transform(test) @ index.T).argmax(axis=1)).ravel()
    return result | {"score": 100 * np.mean(y[nearest] == y_test)}


def _search_with_minilm() -> Result:
    return _search(FunctionTransformer(peers.minilm()))


def _cgnr() -> Result:
    texts = load("imdb", "train")[0]
    model = CGNRVectorizer(ngram_range=(1, 1), center=False, random_state=0, **SKIP_GRAM)
    model.fit(texts[:100])
    with timed() as result:
        model.fit(texts)
    return result | {"score": np.mean(_by_category(model.transform))}


def _word2vec() -> Result:
    """Train gensim's skip-gram on CGNR's words, and sum them as CGNR does."""
    from gensim.models import Word2Vec

    texts = load("imdb", "train")[0]
    words = NgramExtractor(ngram_range=(1, 1), min_df=SKIP_GRAM["min_df"], binary=True).fit(texts)
    analyze, known = words.build_analyzer(), set(words.vocabulary_)
    order = np.random.default_rng(0).permutation(len(texts))
    lines = (" ".join(filter(known.__contains__, analyze(texts[i]))) + "\n" for i in order)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "words.txt").write_text("".join(lines), encoding="utf-8")
        with timed() as result:
            model = Word2Vec(
                corpus_file=f"{folder}/words.txt",
                sg=1,
                vector_size=500,
                window=5,
                negative=5,
                min_count=1,
                sample=0,
                epochs=SKIP_GRAM["n_epochs"],
                alpha=SKIP_GRAM["learning_rate"],
                workers=THREADS,
            )
    table = model.wv[list(words.vocabulary_)]
    return result | {"score": np.mean(_by_category(lambda X: words.transform(X) @ table))}


_tgnr = partial(TGNRVectorizer, random_state=0)
_WORDS = {"ngram_range": (1, 1), "weighting": "tfidf", "random_state": 0}
_SUBWORDS = _tgnr(
    **_WORDS, char_ngram_range=(3, 4), subsample=0.0003, n_epochs=4, learning_rate=0.2
)

SUITES = {
    "word2vec": [Row("gensim Word2Vec", _word2vec), Row("CGNR", _cgnr, "gensim Word2Vec")],
    "search": [
        Row("Character TF-IDF", partial(_search, peers.character_tfidf())),
        Row("TGNR, defaults", partial(_search, _tgnr())),
        Row(
            "TGNR with subwords",
            partial(_search, _tgnr(char_ngram_range=(3, 4), weighting="tfidf")),
        ),
        Row("MiniLM", _search_with_minilm),
    ],
    "table9": [
        Row("CGNR of words", partial(_relatedness, CGNRVectorizer(**_WORDS), TABLE_9["CGNR"])),
        Row("TGNR of words", partial(_relatedness, TGNRVectorizer(**_WORDS), TABLE_9["TGNR"])),
        Row("TGNR with subwords", partial(_relatedness, _SUBWORDS)),
        Row("TGNR, defaults", partial(_relatedness, _tgnr())),
    ],
}
