"""What TextClassifier and TextRegressor share: everything but the kind of target."""

from abc import ABCMeta, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags

from sknbon._bag.documents import check_unlabeled, read, read_for_fit, read_unlabeled
from sknbon._blend.blend import Blend
from sknbon._blend.choices import check_lengths, choose_lengths, choose_members
from sknbon._blend.members import Task
from sknbon._blend.training import HeldOut, train_blend
from sknbon._cnn.devices import check_device
from sknbon._runtime.estimator import Estimator, fitting
from sknbon._runtime.parameters import check_choice
from sknbon._runtime.progress import fraction_bar
from sknbon._runtime.random import make_generator
from sknbon._supervised.copies import digest_rows
from sknbon._supervised.labels import check_weights
from sknbon._supervised.targets import Targets
from sknbon._text.analyzer import Analyzer
from sknbon._text.corpus import Corpus
from sknbon._text.tokens import require_words


class BlendEstimator(Estimator, metaclass=ABCMeta):
    """A sum of models, whose weights are fitted on held-out texts."""

    __metadata_request__fit: ClassVar = {"X_unlabeled": True}
    _parts: ClassVar = {"_blend_": Blend}

    preset: str
    device: str
    random_state: Any
    verbose: int

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, X_unlabeled: Corpus | None = None
    ) -> Self:
        """Choose the features, train the models on folds, weigh them, and train them on all.

        Parameters
        ----------
        X : iterable of str, or list of lists of str
            The texts or their tokens.
        y : array-like of shape (n_texts,) or (n_texts, n_labels)
            For the classifier, the class of each text or a multi-label indicator matrix.
            For the regressor, a number for each text.
        sample_weight : array-like of shape (n_texts,), default=None
            The factor on each text's loss. Only their ratios matter, and a text of
            weight 0 is left out.
        X_unlabeled : Corpus, default=None
            More texts of the same kind, without labels. Text vectors that are trained on
            them join the blend, and the accurate preset's CNN gets a region embedding.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        with fitting(self):
            self._check_parameters()
            check_unlabeled(X_unlabeled)
            analyzer, generator = Analyzer.of(self), make_generator(self.random_state)
            documents = read_for_fit(X, analyzer)
            weights = check_weights(sample_weight, len(documents))
            rows = np.flatnonzero(weights)
            targets = self._read_targets(y, weights, rows)
            documents = documents if weights.all() else documents.select(rows)
            tokens, unlabeled = documents.tokens, read_unlabeled(X_unlabeled, analyzer)
            require_words(tokens.words)
            task = Task(
                documents, targets, digest_rows(tokens.ids, tokens.offsets), unlabeled, generator
            )
            lengths = choose_lengths(self, documents, len(targets.labels.classes))
            self.ngram_range_, self.char_ngram_range_ = lengths
            with fraction_bar(type(self).__name__, self.verbose) as advance:
                blend, held_out = train_blend(
                    task, choose_members(task, lengths, self.preset, self.device), advance
                )
            self._blend_ = self._conclude(blend, held_out, targets)
        return self

    def _check_parameters(self) -> None:
        check_choice("preset", self.preset, "fast", "accurate")
        check_lengths(self)
        check_device(self.device)

    @abstractmethod
    def _read_targets(self, y: Any, weights: np.ndarray, rows: np.ndarray) -> Targets:
        """Check `y`, and return the targets of the `rows` that have a weight."""

    @abstractmethod
    def _conclude(self, blend: Blend, held_out: HeldOut, targets: Any) -> Blend:
        """Record what the held-out texts tell, and return the blend to keep."""

    def _read_and_score(self, X: Any) -> np.ndarray:
        blend = Blend.of(self)
        return blend.score(read(X, blend.analyzer(self)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags
