"""Train a private copy of a sentence-transformers model, so that its vectors follow some labels."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from sknbon._encoder.batches import draw_batches
from sknbon._encoder.changes import Changes, copy_model, find_tunable
from sknbon._encoder.encoder import Encoder
from sknbon._encoder.precision import mixed_precision
from sknbon._encoder.torch_threads import limit_torch, one_at_a_time
from sknbon._encoder.transformer import count_tokens, cut_middles, run_for_training
from sknbon._runtime.memory import require_memory
from sknbon._runtime.progress import Advance
from sknbon._runtime.random import draw_seed

_MOST_TOKENS = 128  # of a text
_WARM_UP = 0.1  # of the steps
_RATE_OF_CLASS_VECTORS = 1e-3
_SHARE_OF_CLASS_LOSS = 0.3
_LOG_ODDS_PER_COSINE = 15.0
_LABEL_SMOOTHING = 0.1
_BYTES_PER_WEIGHT = 24  # the copy, its gradient, Adam's two means, and some in bfloat16
_TINY = 1e-9

# Adam moves every weight by about the learning rate, so a larger model needs a lower one.
_WEIGHTS_OF_MINILM = 10_800_000
_MOST_LEARNING_RATE = 0.01


class TuningRows(NamedTuple):
    """The texts, and what their vectors should tell."""

    texts: np.ndarray  # from `prepare_texts`
    lengths: np.ndarray  # from there too
    frozen: np.ndarray  # their vectors before tuning
    shares: sparse.csr_array  # of each class in each text; a row sums to 1
    strata: np.ndarray  # which texts of the same labels share
    weights: np.ndarray

    def select(self, rows: np.ndarray) -> "TuningRows":
        """Return some of the rows."""
        return TuningRows(*(own[rows] for own in self))


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """How long and how fast to tune."""

    batch_size: int
    n_epochs: float
    limits_of_steps: tuple[int, int]
    learning_rate: float  # for a model of MiniLM's size

    def count_steps(self, n_texts: int) -> int:
        """Return how many batches are trained on."""
        return int(np.clip(self.n_epochs * n_texts / self.batch_size, *self.limits_of_steps))

    def find_rate(self, n_weights: int) -> float:
        """Return the highest learning rate of a run."""
        rate = self.learning_rate * (_WEIGHTS_OF_MINILM / n_weights) ** 0.5
        return min(rate, _MOST_LEARNING_RATE)


def prepare_texts(encoder: Encoder, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return what is tuned on of each text, and its number of tokens."""
    model, window = encoder.transformer()
    texts = cut_middles(model, texts, window and min(window, _MOST_TOKENS))
    return np.array(texts, object), count_tokens(model, texts)


def tune(
    encoder: Encoder,
    examples: TuningRows,
    schedule: Schedule,
    seed: int,
    advance: Advance,
) -> Changes:
    """Return what training on some examples changes in the encoder."""
    import torch

    original, _ = encoder.transformer()
    generator = np.random.default_rng(seed)
    batches = draw_batches(examples.lengths, examples.strata, schedule.batch_size, generator)
    n_steps = schedule.count_steps(len(examples.texts))
    examples = examples._replace(shares=examples.shares[:, examples.shares.sum(axis=0) > 0])
    with limit_torch(encoder.n_jobs), torch.inference_mode(False), torch.enable_grad():
        trainer = _Trainer(copy_model(original), examples, schedule, n_steps)
        for _ in range(n_steps):
            with _own_random_numbers(trainer.model.device, draw_seed(generator)):
                trainer.step(examples.select(next(batches)))
            advance(1 / n_steps)
        return Changes.between(original, trainer.model)


def require_tunable(encoder: Encoder) -> None:
    """Refuse an encoder that has no layers to train, or too many for the memory."""
    model, _ = encoder.transformer()
    n_weights = sum(own.numel() for own in find_tunable(model).values())
    if not n_weights:
        raise ValueError(
            "fine_tune=True trains an encoder's layers, but this one has none that PyTorch can "
            "train, as with a table of word vectors or an ONNX model. Choose a transformer, such "
            "as sentence-transformers/all-MiniLM-L6-v2, or pass fine_tune=False."
        )
    if model.device.type == "cpu":
        purpose = f"Tuning {n_weights:,} weights"
        require_memory(_BYTES_PER_WEIGHT * n_weights, purpose, "Use a smaller encoder.")


@contextlib.contextmanager
def _own_random_numbers(device: Any, seed: int) -> Iterator[None]:
    """Seed dropout, which knows only PyTorch's global generators, and then put those back."""
    import torch

    cards = [device.index] if device.type == "cuda" else []
    with one_at_a_time(), torch.random.fork_rng(devices=cards):
        torch.default_generator.manual_seed(seed)
        for card in cards:
            torch.cuda.default_generators[card].manual_seed(seed)
        yield


class _Trainer:
    """Adam on the model's layers, and on a vector for each class that starts as its mean."""

    def __init__(self, model: Any, examples: TuningRows, schedule: Schedule, n_steps: int) -> None:
        import torch

        self.model = model.train()
        self._weights = [own.requires_grad_() for own in find_tunable(model).values()]
        means = examples.shares.T @ normalize(examples.frozen)
        self._class_vectors = self._as_tensor(normalize(means)).requires_grad_()
        rate = schedule.find_rate(sum(own.numel() for own in self._weights))
        groups = [
            {"params": self._weights, "lr": rate},
            {"params": [self._class_vectors], "lr": _RATE_OF_CLASS_VECTORS},
        ]
        self._optimizer = torch.optim.Adam(groups, fused=True)
        self._scheduler = torch.optim.lr_scheduler.LambdaLR(
            self._optimizer, lambda step: _rate_factor(step, n_steps)
        )

    def step(self, batch: TuningRows) -> None:
        """Train on one batch."""
        import torch

        with mixed_precision(self.model):
            vectors = run_for_training(self.model, batch.texts.tolist())
        vectors = torch.nn.functional.normalize(vectors.float(), dim=1)
        shares = self._as_tensor(batch.shares.toarray())
        weights = self._as_tensor(batch.weights)
        loss = _pair_loss(vectors, shares, weights)
        loss += _SHARE_OF_CLASS_LOSS * _class_loss(vectors, self._class_vectors, shares, weights)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._weights, 1.0, foreach=True)
        self._optimizer.step()
        self._optimizer.zero_grad()
        self._scheduler.step()

    def _as_tensor(self, array: np.ndarray) -> Any:
        import torch

        return torch.tensor(array, dtype=torch.float32, device=self.model.device)


def _rate_factor(step: int, n_steps: int) -> float:
    """Rise in a straight line during the warm-up, and then fall in one to 0."""
    n_rising = _WARM_UP * n_steps
    return min((step + 1) / n_rising, (n_steps - step) / (n_steps - n_rising), 1.0)


def _pair_loss(vectors: Any, shares: Any, weights: Any) -> Any:
    """Pull the cosine of every two texts toward the overlap of their classes, from 0 to 1.

    This is SetFit's loss, on all the pairs of a batch. Like and unlike pairs count equally in all.
    """
    overlaps = (shares.sqrt() @ shares.sqrt().T).clamp(max=1)
    errors = (vectors @ vectors.T - overlaps).square()
    pairs = weights.outer(weights).fill_diagonal_(0)
    like, unlike = pairs * overlaps, pairs * (1 - overlaps)
    return sum((own * errors).sum() / (own.sum() + _TINY) for own in (like, unlike))


def _class_loss(vectors: Any, class_vectors: Any, shares: Any, weights: Any) -> Any:
    """Return the cross-entropy of the cosines to the classes. Pairs alone keep few apart."""
    from torch.nn import functional

    log_odds = _LOG_ODDS_PER_COSINE * vectors @ functional.normalize(class_vectors, dim=1).T
    losses = functional.cross_entropy(
        log_odds, shares, reduction="none", label_smoothing=_LABEL_SMOOTHING
    )
    return (weights * losses).mean()
