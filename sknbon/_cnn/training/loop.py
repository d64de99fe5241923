"""The training loop, on any back end."""

import dataclasses
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sknbon._cnn.backends.interface import (
    Activations,
    Backend,
    Batch,
    DropoutMask,
    OutputTargets,
    Step,
)
from sknbon._cnn.fitted.prediction import predict
from sknbon._cnn.network.layout import Architecture, Network
from sknbon._cnn.network.regions import RegionTexts

_TOP_RATE_FACTOR = 15.0  # the top layer's rate over the convolution's, with one pooling unit
# The last epochs drop no words: otherwise whole texts would get biased scores.
_WORD_DROPOUT_SHARE = 0.9
_ONE_HOT_DROPOUT = 0.3
_COMPONENT_HISTORY = 1e-6
_SMALLEST_SCALE = 1e-3  # before it is multiplied into the weights


@dataclass(frozen=True)
class Schedule:
    """How to descend. The fields are the classifiers' parameters."""

    n_epochs: int
    batch_size: int
    learning_rate: float
    alpha: float
    dropout: float
    word_dropout: float


class Stopping(NamedTuple):
    """When to stop early."""

    texts: RegionTexts  # on the host
    judge: Callable[[np.ndarray], tuple[float, float]]  # gives a score, and a tie-break
    patience: int


class Record(NamedTuple):
    """What happened in each epoch."""

    losses: list[float]
    validation_scores: list[float]
    best_epoch: int  # whose weights are kept, counted from 1


def train(
    backend: Backend,
    network: Network,
    texts: RegionTexts,
    rows: np.ndarray,
    targets: OutputTargets,
    schedule: Schedule,
    stopping: Stopping | None,
    generator: np.random.Generator,
    follow: Callable[[Iterator[float]], Iterator[float]],
) -> tuple[Network, Record]:
    """Return the network, trained on some `rows`. Arguments and result are on the host.

    The epochs' losses pass through `follow`, which may show them.
    """
    best = network = network.map(backend.put)
    if stopping:
        best = network.map(lambda array: backend.empty(array.shape, np.float32))
    losses: list[float] = []
    scores: list[tuple[float, float]] = []
    best_epoch = 0
    for loss in follow(_descend(backend, network, texts, rows, targets, schedule, generator)):
        if not math.isfinite(loss):
            raise ValueError("The loss overflows. Lower learning_rate, or the class weights.")
        losses.append(loss)
        if not stopping:
            best_epoch = len(losses)
            continue
        scores.append(stopping.judge(predict(backend, network, stopping.texts)))
        if scores[-1] == max(scores):
            best_epoch, best.scale = len(losses), network.scale
            for array, copy in zip(network.arrays, best.arrays, strict=True):
                backend.scale(array, 1.0, copy)
        elif len(losses) - best_epoch >= stopping.patience:
            break
    return best.map(backend.get), Record(losses, [score for score, _ in scores], best_epoch)


def _descend(
    backend: Backend,
    network: Network,
    texts: RegionTexts,
    rows: np.ndarray,
    targets: OutputTargets,
    schedule: Schedule,
    generator: np.random.Generator,
) -> Iterator[float]:
    """Train a network that is on the device, and yield each epoch's mean loss.

    The learning rate and the weight decay fall linearly to 0. The host waits for the
    device only between epochs.
    """
    architecture, n_texts = network.architecture, len(rows)
    batch_size = min(schedule.batch_size, n_texts)
    backend.start_training(architecture, np.diff(texts.offsets)[rows].mean())
    texts, targets = texts.map(backend.put), targets.map(backend.put)
    history = _first_history(architecture, n_texts).map(backend.put)
    activations = Activations.allocate(backend, architecture, batch_size)
    losses = backend.empty((len(texts),), np.float32)
    masked = dataclasses.replace(texts, words=backend.empty(texts.words.shape, np.int32))
    if texts.side:
        spellings = backend.empty(texts.words.shape, np.int32)
        masked = dataclasses.replace(masked, side=texts.side._replace(spellings=spellings))
    top_factor = _TOP_RATE_FACTOR / math.sqrt(architecture.n_units)
    n_dropout_epochs = max(1, int(_WORD_DROPOUT_SHARE * schedule.n_epochs))
    for epoch in range(schedule.n_epochs):
        order = backend.put(rows[generator.permutation(n_texts)])
        share = schedule.word_dropout if epoch < n_dropout_epochs else 0
        _drop_words(backend, texts, DropoutMask.draw(share, generator), masked)
        dropout = DropoutMask.draw(schedule.dropout, generator)
        for first in range(0, n_texts, batch_size):
            batch = Batch(masked, order[first : first + batch_size], dropout, is_training=True)
            rate_factor = 1 - (epoch + first / n_texts) / schedule.n_epochs
            decay = math.exp(-schedule.alpha * rate_factor * len(batch.rows) / n_texts)
            backend.forward(network, batch, activations)
            network.scale *= max(decay, _SMALLEST_SCALE)
            rate = schedule.learning_rate * rate_factor
            step = Step(rate / network.scale, rate * top_factor)
            backend.backward(network, history, batch, activations, targets, step, losses)
            if network.scale < _SMALLEST_SCALE:
                for filters in [*network.filters, *network.side]:
                    backend.scale(filters, network.scale, filters)
                network.scale = 1.0
        yield float(backend.get(losses)[rows].mean(dtype=np.float64))


def _drop_words(
    backend: Backend, texts: RegionTexts, mask: DropoutMask, masked: RegionTexts
) -> None:
    """Write the words that an epoch reads to `masked`.

    With side inputs, more words lose their one-hot rows and keep the rest. So the network
    learns to read words that it does not know.
    """
    if texts.side and masked.side:
        backend.drop_words(texts.side.spellings, texts.offsets, mask, masked.side.spellings)
        more = int((2**32 - mask.threshold) * _ONE_HOT_DROPOUT) if mask.threshold else 0
        mask = DropoutMask(mask.key, mask.threshold + more)
    backend.drop_words(texts.words, texts.offsets, mask, masked.words)


def _first_history(architecture: Architecture, n_texts: int) -> Network:
    """Return what AdaGrad's sums of squares start from.

    From near 0, a word's first step is as long as a common word's, however slight its
    gradient. Averages gain from that, as from idf weights. Under max pooling it lets rare
    words win the maximum and memorise their texts, so they are held back, the more so
    the larger the corpus.
    """
    first, top = 5e-5 * n_texts if architecture.is_max else 1e-8, 2e-5 * n_texts
    side = [np.full(shape[:-1], first, np.float32) for shape in architecture.side_shapes]
    for own in side:  # no component is rare
        own[:, architecture.n_subwords :] = _COMPONENT_HISTORY
    return Network(
        architecture,
        [np.full(shape[:-1], first, np.float32) for shape in architecture.filter_shapes],
        np.full(architecture.top_shape[:-1], top, np.float32),
        np.full(architecture.n_outputs, top, np.float32),
        side=side,
    )
