"""N-gram counting and TGNR beside their peers."""

from functools import partial
from typing import Any

from sklearn.feature_extraction.text import CountVectorizer

from benchmarks import peers
from benchmarks.data import load
from benchmarks.measure import Result, Row, timed, warm_up
from sknbon import NgramExtractor, TGNRVectorizer

TRIGRAMS: dict[str, Any] = {"ngram_range": (1, 3), "min_df": 2}
_EPOCHS = 3


def count(vectorizer: Any) -> Result:
    """Time ``fit_transform`` on IMDB's training texts."""
    texts, y = load("imdb", "train")
    warm_up(vectorizer, texts, y)
    with timed() as result:
        counts = vectorizer.fit_transform(texts)
    return result | {"note": f"{counts.shape[1]:,} n-grams"}


def _train() -> Result:
    texts, y = load("imdb", "train")
    model = TGNRVectorizer(n_epochs=_EPOCHS, subsample=None, random_state=0, **TRIGRAMS)
    warm_up(model, texts, y)
    with timed() as result:
        model.fit(texts)
    return result | {"note": f"{len(model.vocabulary_):,} n-grams"}


_CHARACTERS = CountVectorizer(analyzer="char_wb", ngram_range=(2, 5))
_SUBWORDS = NgramExtractor(ngram_range=(1, 1), char_ngram_range=(2, 5))

SUITES = {
    "counting": [
        Row("CountVectorizer", partial(count, CountVectorizer(**TRIGRAMS))),
        Row("NgramExtractor", partial(count, NgramExtractor(**TRIGRAMS)), "CountVectorizer"),
        Row("char_wb", partial(count, _CHARACTERS)),
        Row("Subwords", partial(count, _SUBWORDS), "char_wb"),
    ],
    "doc2vec": [
        Row("gensim Doc2Vec", partial(peers.doc2vec, _EPOCHS)),
        Row("TGNR", _train, "gensim Doc2Vec"),
    ],
}
