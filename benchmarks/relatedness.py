"""Table 9 of "Neural Bag-of-Ngrams": cosines against people's scores of sentence pairs.

The vectors are trained on novels, newsgroups, news and film reviews, never on STS or
SICK. Settings were chosen on SICK's trial split, whose score each row notes.
"""

import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import spearmanr
from sklearn.preprocessing import normalize

from benchmarks.data import load, rows
from benchmarks.measure import THREADS, Result, Row, timed
from sknbon import CGNRVectorizer, NgramExtractor, TGNRVectorizer

CATEGORIES = ("deft-news", "deft-forum", "OnWN", "tweet-news", "images", "headlines", "sick")
# Spearman's correlation, by model and longest n-gram, in the order of CATEGORIES.
TABLE_9 = {
    (CGNRVectorizer, 1): (62, 36, 71, 67, 67, 58, 59),
    (TGNRVectorizer, 1): (65, 38, 75, 68, 75, 59, 59),
    (CGNRVectorizer, 2): (56, 39, 71, 67, 61, 53, 60),
    (TGNRVectorizer, 2): (61, 44, 76, 69, 73, 57, 61),
}
SKIP_GRAM = {"min_df": 5, "n_epochs": 2, "learning_rate": 0.05, "subsample": None}

Embed = Callable[[list[str]], np.ndarray]


def stems(text: str) -> list[str]:
    """Return the first four letters of each word: a stemmer that knows no language."""
    return re.findall(r"(\w{1,4})\w*", text)


def _corpus() -> list[str]:
    parts = (("corpus", "unsup"), ("20news", "train"), ("reuters", "train"), ("imdb", "unsup"))
    return [text for part in parts for text in load(*part)[0]]


def _spearman(embed: Embed, pairs: list[dict[str, Any]]) -> float:
    a, b = (normalize(embed([pair[side] for pair in pairs])) for side in "ab")
    return 100 * spearmanr((a * b).sum(axis=1), [pair["score"] for pair in pairs])[0]


def _by_category(embed: Embed) -> list[float]:
    pairs = rows("sts14", "test") + rows("sick", "test")
    return [_spearman(embed, [p for p in pairs if p["category"] == name]) for name in CATEGORIES]


def _table_row(model: Any, paper: tuple[int, ...]) -> list[Result]:
    embed = model.fit(_corpus()).transform
    scores, note = _by_category(embed), f"SICK trial {_spearman(embed, rows('sick', 'trial')):.1f}"
    return [
        *(
            {"part": c, "score": s, "paper": p}
            for c, s, p in zip(CATEGORIES, scores, paper, strict=True)
        ),
        {"part": "mean", "score": np.mean(scores), "paper": np.mean(paper), "note": note},
    ]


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


_TABLE = {"weighting": "tfidf", "random_state": 0}
_STEMMED = TGNRVectorizer(ngram_range=(1, 1), tokenizer=stems, **_TABLE)

SUITES = {
    "word2vec": [Row("gensim Word2Vec", _word2vec), Row("CGNR", _cgnr, "gensim Word2Vec")],
    "table9": [
        *(
            Row(
                f"{model.__name__[:4]} 1-{n}",
                partial(
                    _table_row,
                    model(ngram_range=(1, n), min_df=2 if n == 1 else 5, **_TABLE),
                    paper,
                ),
            )
            for (model, n), paper in TABLE_9.items()
        ),
        Row("TGNR on stems", partial(_table_row, _STEMMED, TABLE_9[TGNRVectorizer, 1])),
    ],
}
