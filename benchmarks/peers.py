"""The libraries that we compare with, each run as fast as it is known to go."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from benchmarks.data import Split, splits
from benchmarks.measure import THREADS, Result, timed
from sknbon import NgramExtractor


def tfidf(classifier: Any = None) -> Any:
    """Return the TF-IDF baseline, or its features before another classifier."""
    features = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    return make_pipeline(features, classifier or LinearSVC(random_state=0))


def strong_tfidf(last_step: Any = None) -> Any:
    """Return what practitioners use: TF-IDF of words and of characters, and a linear SVM."""
    characters = TfidfVectorizer(
        analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2
    )
    features = make_union(tfidf()[0], characters)
    return make_pipeline(features, last_step or LinearSVC(C=0.5, random_state=0))


def doc2vec() -> Result:
    """Train PV-DBOW on IMDB's distinct 1-3-grams, with the settings of the TGNR row.

    Writing its input file is not timed. Inference is slow, so it is scored on every
    tenth test text.
    """
    from gensim.models import Doc2Vec

    [(train, y_train, test, y_test)] = splits("imdb")
    analyze = NgramExtractor(ngram_range=(1, 3)).build_analyzer()

    def ngrams(text: str) -> list[str]:
        return [ngram.replace(" ", "\u2423") for ngram in dict.fromkeys(analyze(text))]

    order = np.random.default_rng(0).permutation(len(train))
    model = Doc2Vec(
        dm=0, vector_size=500, min_count=2, epochs=10, negative=5, sample=0, workers=THREADS
    )
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "ngrams.txt"))
        with Path(path).open("w", encoding="utf-8") as file:
            file.writelines(" ".join(ngrams(train[i])) + "\n" for i in order)
        with timed() as result:
            with timed() as vocabulary:
                model.build_vocab(corpus_file=path)
            model.train(
                corpus_file=path,
                total_examples=model.corpus_count,
                total_words=model.corpus_total_words,
                epochs=model.epochs,
            )
    classifier = LogisticRegression().fit(normalize(model.dv.vectors), y_train[order])
    inferred = normalize([model.infer_vector(ngrams(text)) for text in test[::10]])
    note = f"{len(model.wv):,} n-grams; vocabulary pass {vocabulary['seconds']:.0f} s"
    return result | {"score": 100 * classifier.score(inferred, y_test[::10]), "note": note}


def fasttext(split: Split, **subwords: int) -> Result:
    """Train fastText's classifier with bigrams, from our tokens. Writing its files is not timed."""
    from fasttext import train_supervised

    train, y_train, test, y_test = split
    numbers = {label: i for i, label in enumerate({*y_train, *y_test})}  # labels may hold spaces
    analyze = NgramExtractor(ngram_range=(1, 1)).build_analyzer()
    with tempfile.TemporaryDirectory() as folder:
        for name, texts, y in (("train", train, y_train), ("test", test, y_test)):
            order = np.random.default_rng(0).permutation(len(texts))
            lines = (f"__label__{numbers[y[i]]} {' '.join(analyze(texts[i]))}\n" for i in order)
            Path(folder, name).write_text("".join(lines), encoding="utf-8")
        with timed() as result:
            # Under 11 threads, 0.9.3 leaves part of its matrix uninitialised. The
            # process is held to THREADS cores all the same.
            model = train_supervised(
                f"{folder}/train", wordNgrams=2, epoch=25, lr=0.5, thread=11, verbose=0, **subwords
            )
        return result | {"score": 100 * model.test(f"{folder}/test")[1]}
