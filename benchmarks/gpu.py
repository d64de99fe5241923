"""Test the CUDA back end on this machine's GPU, then time it beside the CPU and PyTorch.

Run ``python -m benchmarks.gpu`` in a clone. It needs no install of sknbon, no network and
no data: only sknbon's dependencies, CuPy, PyTorch, pytest and hypothesis.
"""

import argparse
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.cnn import make_reader, seq, time_epochs
from benchmarks.measure import timed
from sknbon import Corpus
from sknbon._cnn.backends.cuda.module import import_cupy

TESTS = ["tests/cnn/test_backends.py", "tests/cnn/test_cuda.py"]


class Timing(NamedTuple):
    """Seconds for an epoch and for predicting as many texts, and the accuracy on those."""

    name: str
    epoch: float
    prediction: float
    accuracy: float


def make_corpus(n_texts: int, seed: int) -> tuple[list[str], np.ndarray]:
    """Return texts like IMDB's: 275 words on average, a long tail of lengths, Zipf's law.

    One word in 50 comes from a hundred that belong to the text's class.
    """
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n_texts)
    lengths = rng.lognormal(5.42, 0.62, n_texts).clip(10, 2800).astype(int)
    shares = (np.arange(75_000) + 3.0) ** -1.15
    ids = rng.choice(len(shares), lengths.sum(), p=shares / shares.sum())
    telling = rng.random(len(ids)) < 0.02
    ids[telling] = 1000 + 100 * y.repeat(lengths)[telling] + rng.integers(100, size=telling.sum())
    names = np.array([f"w{i}" for i in range(len(shares))], object)
    return [" ".join(words) for words in np.split(names[ids], np.cumsum(lengths)[:-1])], y


def measure(n_texts: int, n_filters: int, torch_device: str) -> Iterator[Timing]:
    """Time seq-CNN on each of our back ends, with side inputs, and in PyTorch; from raw text."""
    (train, y), (test, y_test) = make_corpus(n_texts, 0), make_corpus(n_texts, 1)

    def finish(name: str, epoch: float, score: Callable[[list[str]], Any]) -> Timing:
        score(test[:10])
        with timed() as result:
            scores = score(test)
        return Timing(name, epoch, result["seconds"], float(np.mean((scores > 0) == y_test)))

    for device in ("cuda", "cpu"):
        model = seq(n_filters=n_filters, n_epochs=4, word_dropout=0, device=device)
        epoch = time_epochs(model, train, y)["seconds"]
        yield finish(f"sknbon, {device}", epoch, model.decision_function)

    more = Corpus(make_corpus(n_texts // 10, 2)[0])
    for name, parameters, arguments in (
        ("subwords", {"char_ngram_range": (2, 5)}, {}),
        ("regions", {}, {"X_unlabeled": more}),
    ):
        model = seq(n_filters=n_filters, n_epochs=4, word_dropout=0, device="cuda", **parameters)
        epoch = time_epochs(model, train, y, **arguments)["seconds"]
        yield finish(f"cuda, {name}", epoch, model.decision_function)

    import torch

    from benchmarks.torch_cnn import SeqCNN, bucket, predict, train_epoch

    n_words, read = make_reader(train)
    peer = SeqCNN(n_words, n_filters).to(torch_device)
    corpus = bucket(*read(train), 100, torch_device)
    epochs = []
    for _ in range(4):
        with timed() as result:  # the loss that it returns waits for the device
            train_epoch(peer, corpus, torch.tensor(y, device=torch_device).float())
        epochs.append(result["seconds"])
    yield finish(
        f"PyTorch, {torch_device}",
        float(np.median(epochs[1:])),
        lambda texts: predict(peer, bucket(*read(texts), 100, torch_device)),
    )


def main(argv: list[str] | None = None) -> int:
    """Return the exit status of the tests. The timings are printed even if they fail."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--texts", type=int, default=25_000)
    parser.add_argument("--filters", type=int, default=1000)
    parser.add_argument("--torch-device", default="cuda")
    arguments = parser.parse_args(argv)
    runtime = import_cupy().cuda.runtime  # without a card, fail here and do not skip the tests
    print(runtime.getDeviceProperties(runtime.getDevice())["name"].decode(), flush=True)
    command = [sys.executable, "-m", "pytest", "-q", "-m", "gpu", "--tb=short", "--maxfail=5"]
    status = subprocess.run(command + TESTS, cwd=Path(__file__).parents[1], check=False).returncode
    print(
        f"{'':<16}{'epoch, s':>10}{'/ ours':>8}{'prediction, s':>15}{'/ ours':>8}{'accuracy':>10}"
    )
    ours = None
    for row in measure(arguments.texts, arguments.filters, arguments.torch_device):
        ours = ours or row
        print(
            f"{row.name:<16}{row.epoch:>10.3f}{row.epoch / ours.epoch:>8.1f}{row.prediction:>15.3f}"
            f"{row.prediction / ours.prediction:>8.1f}{row.accuracy:>10.3f}",
            flush=True,
        )
    return status


if __name__ == "__main__":
    sys.exit(main())
