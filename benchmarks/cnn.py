"""The two CNNs: accuracy beside TF-IDF, and speed beside PyTorch."""

import time
from functools import partial
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils import shuffle

from benchmarks.data import load, multilabel_split
from benchmarks.measure import Result, Row, classify, timed
from benchmarks.recipes import SHORT_SETS
from sknbon import BowCNNClassifier, SeqCNNClassifier
from sknbon._cnn.inputs import learn_words
from sknbon._runtime.progress import watch_epochs
from sknbon._runtime.random import make_generator
from sknbon._supervised.copies import digest_rows
from sknbon._supervised.labels import check_labels
from sknbon._supervised.splits import hold_out
from sknbon._supervised.thresholds import find_thresholds
from sknbon._text.analyzer import Analyzer

seq = partial(SeqCNNClassifier, random_state=0)
bow = partial(BowCNNClassifier, random_state=0)


def time_epochs(model: Any, texts: Any, y: np.ndarray, **fit_params: Any) -> Result:
    """Fit, and return the median time of the epochs after the first."""
    ends: list[float] = []
    with watch_epochs(lambda loss: ends.append(time.perf_counter())), timed() as result:
        model.fit(texts, y, **fit_params)
    return result | {"seconds": float(np.median(np.diff(ends)))}


def make_reader(train: Any) -> tuple[int, Any]:
    """Return the size of our vocabulary of `train`, and a reader of ``(words, offsets)``."""
    analyzer = Analyzer.of(seq())
    vocabulary = learn_words(analyzer.read(train), seq().max_features)

    def read(texts: Any) -> tuple[np.ndarray, np.ndarray]:
        tokens = analyzer.read(texts)
        return (vocabulary.locate_words(tokens.words) + 1)[tokens.ids], tokens.offsets

    return len(vocabulary), read


def _epoch(model: Any, dataset: str) -> Result:
    return time_epochs(model.set_params(n_epochs=6), *load(dataset, "train"))


def _prediction() -> Result:
    model = seq(n_epochs=1).fit(*load("imdb", "train"))
    texts, _ = load("imdb", "test")
    with timed() as result:
        model.predict(texts)
    return result


def _torch(is_training: bool, batch_size: int) -> Result:
    """Time PyTorch, which gets its word ids from our tokenizer: the fastest that we know."""
    import torch

    from benchmarks import torch_cnn

    (train, y), (test, _) = load("imdb", "train"), load("imdb", "test")
    n_words, read = make_reader(train)
    model = torch_cnn.SeqCNN(n_words, 1000)
    corpus = torch_cnn.bucket(*read(train), batch_size, "cpu")
    with timed() as result:
        if is_training:
            torch_cnn.train_epoch(model, corpus, torch.tensor(y == y[-1]).float())
        else:
            torch_cnn.predict(model, torch_cnn.bucket(*read(test), batch_size, "cpu"))
    return result


def _torch_fit() -> Result:
    """Train PyTorch's network for two epochs of AdaGrad at its default rate, and score it."""
    import torch

    from benchmarks import torch_cnn

    torch.manual_seed(0)
    (train, y), (test, y_test) = (
        shuffle(*load("imdb", "train"), random_state=0),
        load("imdb", "test"),
    )
    with timed() as result:
        n_words, read = make_reader(train)
        model, corpus = torch_cnn.SeqCNN(n_words, 1000), torch_cnn.bucket(*read(train), 100, "cpu")
        optimizer = torch.optim.Adagrad(model.parameters())
        for _ in range(2):
            torch_cnn.train_epoch(model, corpus, torch.tensor(y).float(), optimizer)
    scores = torch_cnn.predict(model, torch_cnn.bucket(*read(test), 4, "cpu"))
    return result | {"score": 100 * np.mean((scores > 0) == y_test)}


def _reuters(fit: Any) -> list[Result]:
    """Score the function of texts that `fit` returns, where a label applies above 0."""
    train, y, test, y_test = multilabel_split("reuters")
    with timed() as result:
        decide = fit(train, y)
    predicted = decide(test) > 0
    return [
        result | {"part": f"{kind}-F1", "score": 100 * f1_score(y_test, predicted, average=kind)}
        for kind in ("micro", "macro")
    ]


def _fit_cnn(model: Any, texts: list[str], y: np.ndarray) -> Any:
    return model.set_params(tune_thresholds=True).fit(texts, y).decision_function


def _fit_svm(longest: int, texts: list[str], y: np.ndarray) -> Any:
    """Tune as ``tune_thresholds`` does: on the same held-out texts, and then fit on all."""
    features = TfidfVectorizer(ngram_range=(1, longest), sublinear_tf=True)
    model = make_pipeline(features, OneVsRestClassifier(LinearSVC(random_state=0)))
    labels = check_labels(None, y, np.ones(len(y)))
    tokens = Analyzer.of(bow()).read(texts)
    digests = digest_rows(tokens.ids, tokens.offsets)
    is_held = hold_out(labels, digests, bow().validation_fraction, make_generator(0))
    array = np.array(texts, object)
    scores = model.fit(array[~is_held], y[~is_held]).decision_function(array[is_held])
    thresholds = find_thresholds(scores, y[is_held], labels.weights[is_held])
    model.fit(texts, y)
    return lambda new: model.decision_function(new) - thresholds


_BOW_3 = bow(region_size=3, stride=1, pooling="max", n_pooling_units=1)
_BEST_SEQ = seq(region_size=(2, 3, 4), max_features=60_000, word_dropout=0.25)
_WIDER_SEQ = seq(**_BEST_SEQ.get_params() | {"n_filters": 2000})
_BEST_NEWS = bow(n_pooling_units=2, max_features=None, word_dropout=0.25)
_BEST_REUTERS = bow(n_pooling_units=1, pooling="max", learning_rate=0.04, alpha=0.02)
_RARE_REUTERS = bow(n_pooling_units=1, n_filters=2000, learning_rate=0.06, alpha=0.02)

SUITES = {
    "cnn": [
        Row("imdb: seq-CNN", partial(classify, seq(), "imdb"), paper=91.26),
        Row("imdb: seq-CNN, 2 epochs", partial(classify, seq(n_epochs=2), "imdb")),
        Row("imdb: PyTorch, 2 epochs", _torch_fit),
        Row("imdb: seq-CNN, chosen", partial(classify, _BEST_SEQ, "imdb")),
        Row("imdb: seq-CNN, wider", partial(classify, _WIDER_SEQ, "imdb")),
        Row("imdb: bow-CNN, region 3", partial(classify, _BOW_3, "imdb"), paper=91.03),
        *(Row(f"{name}: seq-CNN", partial(classify, seq(), name)) for name in SHORT_SETS),
        *(Row(f"{name}: bow-CNN", partial(classify, bow(), name)) for name in SHORT_SETS),
        Row("20news: bow-CNN, chosen", partial(classify, _BEST_NEWS, "20news")),
        Row("reuters: SVM on words", partial(_reuters, partial(_fit_svm, 1))),
        Row("reuters: SVM on 1-2-grams", partial(_reuters, partial(_fit_svm, 2))),
        Row("reuters: bow-CNN", partial(_reuters, partial(_fit_cnn, bow()))),
        Row("reuters: bow-CNN, chosen", partial(_reuters, partial(_fit_cnn, _BEST_REUTERS))),
        Row(
            "reuters: bow-CNN, for rare labels", partial(_reuters, partial(_fit_cnn, _RARE_REUTERS))
        ),
    ],
    "cnn-speed": [
        Row("PyTorch epoch", partial(_torch, True, 100)),
        Row("seq-CNN epoch", partial(_epoch, seq(), "imdb"), "PyTorch epoch"),
        Row(
            "seq-CNN epoch, no word dropout",
            partial(_epoch, seq(word_dropout=0), "imdb"),
            "PyTorch epoch",
        ),
        Row("PyTorch prediction", partial(_torch, False, 100)),
        Row("seq-CNN prediction", _prediction, "PyTorch prediction"),
        # Its fastest: the responses of so few texts stay in the cache.
        Row("PyTorch prediction, 4 at a time", partial(_torch, False, 4)),
        Row("seq-CNN prediction, again", _prediction, "PyTorch prediction, 4 at a time"),
        Row("bow-CNN epoch, region 10", partial(_epoch, bow(region_size=10), "20news")),
        Row(
            "bow-CNN epoch, region 40",
            partial(_epoch, bow(region_size=40), "20news"),
            "bow-CNN epoch, region 10",
        ),
    ],
}
