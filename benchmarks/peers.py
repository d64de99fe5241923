"""The libraries that we compare with, each run as fast as it is known to go."""

import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.svm import LinearSVC

from benchmarks.data import Split, load
from benchmarks.measure import THREADS, Result, median_time, timed
from sknbon import NgramExtractor
from sknbon._encoder.precision import mixed_precision


def tfidf(classifier: Any = None, longest: int = 2) -> Any:
    """Return TF-IDF of word n-grams, under a linear SVM or another classifier."""
    features = TfidfVectorizer(ngram_range=(1, longest), sublinear_tf=True)
    return make_pipeline(features, classifier or LinearSVC(random_state=0))


def single_word_tfidf() -> Any:
    """Return TF-IDF of words alone. With so few columns, the default solver is far slower."""
    return tfidf(LinearSVC(dual=True, random_state=0), longest=1)


def character_tfidf() -> TfidfVectorizer:
    """Return TF-IDF of the character n-grams inside words."""
    return TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2)


def strong_tfidf() -> Any:
    """Return what practitioners use: TF-IDF of words and of characters, and a linear SVM."""
    features = make_union(tfidf()[0], character_tfidf())
    return make_pipeline(features, LinearSVC(C=0.5, random_state=0))


def hashed_sgd() -> Any:
    """Return what scikit-learn offers for very many texts."""
    return make_pipeline(
        HashingVectorizer(ngram_range=(1, 2)), SGDClassifier(alpha=1e-6, random_state=0)
    )


def doc2vec(n_epochs: int) -> Result:
    """Train PV-DBOW on IMDB's distinct 1-3-grams. Writing its input file is not timed."""
    from gensim.models import Doc2Vec

    train, _ = load("imdb", "train")
    analyze = NgramExtractor(ngram_range=(1, 3)).build_analyzer()

    def ngrams(text: str) -> list[str]:
        return [ngram.replace(" ", "\u2423") for ngram in dict.fromkeys(analyze(text))]

    order = np.random.default_rng(0).permutation(len(train))
    model = Doc2Vec(
        dm=0, vector_size=500, min_count=2, epochs=n_epochs, negative=5, sample=0, workers=THREADS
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
    note = f"{len(model.wv):,} n-grams; vocabulary pass {vocabulary['seconds']:.0f} s"
    return result | {"note": note}


def fasttext(split: Split, n_epochs: int = 25) -> Result:
    """Train fastText's classifier from our tokens. Finding and writing those is not timed."""
    from fasttext import train_supervised

    train, y_train, test, y_test = split
    numbers = {label: i for i, label in enumerate(sorted({*y_train, *y_test}))}  # without spaces
    analyze = NgramExtractor(ngram_range=(1, 1)).build_analyzer()

    def lines(texts: list[str], y: np.ndarray) -> list[str]:
        order = np.random.default_rng(0).permutation(len(texts))
        return [f"__label__{numbers[y[i]]} {' '.join(analyze(texts[i]))}\n" for i in order]

    files = {"train": lines(train, y_train), "test": lines(test, y_test)}
    with tempfile.TemporaryDirectory() as folder:
        for name, own in files.items():
            Path(folder, name).write_text("".join(own), encoding="utf-8")
        settings = {"wordNgrams": 2, "minn": 2, "maxn": 5, "epoch": n_epochs, "lr": 0.5}
        with timed() as result:
            # Under 11 threads, 0.9.3 leaves part of its matrix uninitialised. The
            # process is held to THREADS cores all the same.
            model = train_supervised(f"{folder}/train", thread=11, verbose=0, **settings)
        tokenized = [" ".join(analyze(text)) for text in test]
        result["predict_ms"] = 1000 * median_time(lambda: model.predict(tokenized))
        return result | {"score": 100 * model.test(f"{folder}/test")[1]}


def minilm(name: str = "all-MiniLM-L6-v2") -> Any:
    """Return a function from texts to the unit vectors of a small pretrained transformer."""
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(f"sentence-transformers/{name}", device="cpu")
    return partial(model.encode, normalize_embeddings=True)


def after_minilm() -> Any:
    """Return the classifier of those vectors. At its default ``C`` it would underfit them."""
    return LogisticRegression(C=10, max_iter=1000)


def for_few_labels() -> Any:
    """Return the classifier of pretrained vectors in the few-label suite."""
    return LogisticRegression(C=20, max_iter=1000)


def self_training(
    encode: Callable[[list[str]], np.ndarray], split: Split, pool: list[str]
) -> float:
    """Return the accuracy of scikit-learn's self-training on an encoder's vectors.

    On the pools' own labels, no threshold from 0 to 0.9 beat its default.
    """
    classes, y = np.unique(split.y_train, return_inverse=True)
    model = SelfTrainingClassifier(for_few_labels())
    model.fit(encode(split.train + pool), np.append(y, np.full(len(pool), -1)))
    return 100 * float(np.mean(classes[model.predict(encode(split.test))] == split.y_test))


def setfit(split: Split) -> Result:
    """Train SetFit on MiniLM, in the precision that we would choose on this processor."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    train, y_train, test, y_test = split
    classes, y = np.unique(y_train, return_inverse=True)
    model = SetFitModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    body = model.model_body
    body.forward = mixed_precision(body)(body.forward)
    with tempfile.TemporaryDirectory() as folder:
        settings = TrainingArguments(
            output_dir=folder,
            num_iterations=20,
            max_steps=1000 if 2 * 20 * len(y) > 16 * 1000 else -1,  # pairs, 16 to a step
            save_strategy="no",
            report_to="none",
            show_progress_bar=False,
        )
        rows = Dataset.from_dict({"text": train, "label": y.tolist()})
        trainer = Trainer(model=model, args=settings, train_dataset=rows)
        with timed() as result:
            trainer.train()
    predicted = classes[model.predict(test, as_numpy=True)]
    return result | {"score": 100 * np.mean(predicted == y_test)}


def bertopic(texts: list[str], vectors: np.ndarray, n_topics: int | None) -> np.ndarray:
    """Return each text's topic, with the outliers given to their nearest.

    It is not seeded, since UMAP would then use one thread.
    """
    from bertopic import BERTopic

    model = BERTopic(nr_topics=n_topics and n_topics + 1)  # the outliers count as one
    topics, _ = model.fit_transform(texts, vectors)
    if -1 in topics:
        topics = model.reduce_outliers(texts, topics, strategy="embeddings", embeddings=vectors)
    return np.array(topics)


def model2vec(split: Split) -> float:
    """Return the accuracy of model2vec's own classifier, on its distillation of MiniLM."""
    from model2vec.train import StaticModelForClassification

    train, y_train, test, y_test = split
    model = StaticModelForClassification.from_static_model(model=_distilled_minilm())
    predicted = model.fit(train, y_train.astype(str).tolist()).predict(test)
    return 100 * float(np.mean(predicted == y_test.astype(str)))


def model2vec_with_lr(split: Split) -> float:
    """Return the accuracy of logistic regression on the same vectors, which needs no stopping."""
    train, test = map(_distilled_minilm().encode, (split.train, split.test))
    head = for_few_labels().fit(train, split.y_train)
    return 100 * head.score(test, split.y_test)


@cache
def _distilled_minilm() -> Any:
    from model2vec.distill import distill

    return distill("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
