"""The seq-CNN's speed beside PyTorch's."""

import time
from functools import partial
from typing import Any

import numpy as np

from benchmarks.data import load
from benchmarks.measure import Result, Row, timed
from sknbon import SeqCNNClassifier
from sknbon._cnn.fitted.inputs import learn_words
from sknbon._runtime.progress import watch_epochs
from sknbon._text.analyzer import Analyzer

seq = partial(SeqCNNClassifier, random_state=0)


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


def _epoch() -> Result:
    return time_epochs(seq(n_epochs=6), *load("imdb", "train"))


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


SUITES = {
    "cnn-speed": [
        Row("PyTorch epoch", partial(_torch, True, 100)),
        Row("seq-CNN epoch", _epoch, "PyTorch epoch"),
        # Its fastest: the responses of so few texts stay in the cache.
        Row("PyTorch prediction", partial(_torch, False, 4)),
        Row("seq-CNN prediction", _prediction, "PyTorch prediction"),
    ],
}
