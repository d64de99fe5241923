"""The member that reads phrases: a seq-CNN, with subwords or a region embedding."""

import dataclasses
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._blend.members import Member, Scorer, Task, register
from sknbon._cnn.backends.interface import OutputTargets
from sknbon._cnn.fitted.cnn import FittedCNN
from sknbon._cnn.fitted.inputs import Inputs
from sknbon._cnn.fitted.pruning import prune_cnn
from sknbon._cnn.network.layout import Network
from sknbon._cnn.region_embedding.embedding import RegionEmbedding
from sknbon._cnn.region_embedding.training import count_components, learn_region_embedding
from sknbon._cnn.training.targets import make_targets, prior_scores
from sknbon._cnn.training.trainer import Recipe, Trainer
from sknbon._frames.records import Records, RowTerms
from sknbon._runtime.progress import Advance, part_of
from sknbon._runtime.threads import Workers
from sknbon._supervised.calibration import LOG_ODDS_PER_MARGIN
from sknbon._supervised.splits import Fold
from sknbon._supervised.targets import ClassTargets, NumberTargets

FEWEST_COMPONENTS = 128

_MOST_TOKENS_SIDE_BY_SIDE = 1_000_000


@register
@dataclass(frozen=True)
class CNNModel:
    """A CNN that predicts on the CPU."""

    kind: ClassVar = "cnn"

    cnn: FittedCNN

    @property
    def n_outputs(self) -> int:
        """The number of scores for a text."""
        return self.cnn.network.architecture.n_outputs

    def score(self, records: Records) -> np.ndarray:
        """Return the (n_rows, n_outputs) scores."""
        texts = records.joined
        return dataclasses.replace(self.cnn, n_jobs=texts.n_jobs).score(texts.tokens)

    def knows(self, words: list[str], field: int) -> np.ndarray:
        """Tell which words it has weights for."""
        return self.cnn.inputs[0].knows(words)

    def terms(self, records: Records, outputs: np.ndarray) -> list[RowTerms]:
        """Share out one score of each row among the regions of each field."""
        return records.share_out(lambda text, output: self.cnn.terms(text.tokens, output), outputs)

    def prune(self, max_features: int) -> Self:
        """Return the CNN of the words, subwords and n-grams whose weights are largest."""
        return type(self)(prune_cnn(self.cnn, max_features))

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        vocabulary, embedding = self.cnn.inputs
        return {
            "network": self.cnn.network.to_arrays(),
            "vocabulary": vocabulary.to_arrays(),
            "region_embedding": embedding and embedding.to_arrays(),
        }

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form."""
        embedding = saved["region_embedding"] and RegionEmbedding.from_arrays(
            saved["region_embedding"]
        )
        inputs = Inputs(NgramVocabulary.from_arrays(saved["vocabulary"]), embedding)
        return cls(FittedCNN(Network.from_arrays(saved["network"]), inputs, "cpu", 1).check())


def count_region_components(task: Task) -> int:
    """Return the length of a region's vector."""
    return (
        FEWEST_COMPONENTS if task.unlabeled is None else count_components(task.documents.n_tokens)
    )


class CNNMember(Member):
    """A network for each fold, and one on all the texts. They share their inputs.

    In a small corpus a batch is too little work to share, so each thread trains whole networks.
    """

    shares = (1.0,)
    effort = 8.0

    def __init__(self, task: Task, recipe: Recipe, has_regions: bool) -> None:
        self._task, self._recipe, targets = task, recipe, task.targets
        self._has_regions, self.is_on_trial = has_regions, task.unlabeled is None
        if isinstance(targets, ClassTargets):
            self._targets = make_targets(targets.labels, targets.class_weights, is_squared=False)
            self._intercept, self._unit = prior_scores(self._targets), 1 / LOG_ODDS_PER_MARGIN
        else:
            assert isinstance(targets, NumberTargets)
            arrays = (
                (targets.values[:, np.newaxis] + 1) / 2,
                targets.labels.weights,
                np.ones((1, 2)),
            )
            y, weights, output_weights = (array.astype(np.float32) for array in arrays)
            self._targets = OutputTargets(y, weights, output_weights, is_squared=True)
            self._intercept, self._unit = np.zeros(1), 1.0

    def validate(self, folds: list[Fold], advance: Advance) -> np.ndarray:
        targets, documents, embedding = self._task.targets, self._task.documents, None
        if self._has_regions:
            advance = part_of(advance, 0.5)
            if "regions" not in self._task.memo:
                self._task.memo["regions"] = self._learn_regions(advance)
            embedding = self._task.memo["regions"]
        self._trainer = Trainer(self._recipe, documents.tokens, embedding)
        *generators, self._generator = self._task.generator.spawn(len(folds) + 1)
        is_small = self._recipe.device == "cpu" and documents.n_tokens <= _MOST_TOKENS_SIDE_BY_SIDE
        step = part_of(advance, 1 / (len(folds) + is_small))

        def train(rows: np.ndarray, generator: np.random.Generator) -> Network:
            return self._train(rows, generator, step, workers if is_small else None)

        def score(fold: Fold, generator: np.random.Generator) -> np.ndarray:
            if not len(fold.known):  # all the texts are copies of one
                return np.zeros((len(fold.held_out), targets.n_outputs), np.float32)
            return self._unit * self._trainer.score(train(fold.known, generator), fold.held_out)

        jobs: list[Callable[[], Any]] = [
            partial(train, np.arange(len(documents)), self._generator)
        ] * is_small
        jobs += [partial(score, *own) for own in zip(folds, generators, strict=True)]
        with Workers(documents.n_jobs if is_small else 1) as workers:
            found = workers.map(operator.call, jobs)
        self._network = found.pop(0) if is_small else None
        return np.concatenate(found)[np.newaxis]

    def finish(self, weights: np.ndarray, advance: Advance) -> tuple[Scorer, np.ndarray]:
        rows = np.arange(len(self._task.documents))
        network = self._network or self._train(rows, self._generator, advance)
        network.top *= self._unit * weights[0]
        network.intercept *= self._unit * weights[0]
        return CNNModel(FittedCNN(network, self._trainer.inputs, "cpu", 1)), np.zeros(1)

    def _learn_regions(self, advance: Advance) -> RegionEmbedding:
        """With no text beyond the labelled, there is less to learn, and it gets less time."""
        task, size = self._task, count_region_components(self._task)
        if task.unlabeled is None:
            return learn_region_embedding(task.documents, size, task.generator, advance, 12)
        texts = task.documents.followed_by(task.unlabeled)
        return learn_region_embedding(texts, size, task.generator, advance)

    def _train(
        self,
        rows: np.ndarray,
        generator: np.random.Generator,
        advance: Advance,
        team: Workers | None = None,
    ) -> Network:
        """Train on all the threads, or on one if it is that of a `team`."""

        def follow(losses: Iterator[float]) -> Iterator[float]:
            for loss in losses:
                advance(1 / self._recipe.schedule.n_epochs)
                yield loss
                if team and team.is_stopping:
                    return

        settings = self._targets, self._intercept, None, generator, follow
        return self._trainer.train(rows, *settings, is_serial=bool(team))[0]
