"""What CGNR and TGNR share: their vectors need no labels, so they can be reused."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from sknbon._bag.table import Table
from sknbon._embedding.base import NgramVectorizer, Training
from sknbon._embedding.embedding import Embedding
from sknbon._embedding.ngram_choice import NgramChoice
from sknbon._embedding.pretrained import source_of
from sknbon._embedding.tiles import Plan, Settings
from sknbon._runtime.parameters import check_count
from sknbon._runtime.progress import follow_epochs
from sknbon._runtime.random import make_generator
from sknbon._text.corpus import Corpus


class UnsupervisedVectorizer(NgramVectorizer):
    """A vectorizer that takes unlabeled texts, or pretrained vectors."""

    __metadata_request__fit: ClassVar = {"X_unlabeled": True}

    n_components: int
    pretrained: Any

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, X_unlabeled: Corpus | None = None
    ) -> Self:
        """Learn the n-gram vectors, their weights and the centre.

        Parameters
        ----------
        X : iterable of str, list of lists of str, or sparse matrix
            The texts or their tokens; for TGNR, also their n-gram counts.
        y : array-like of shape (n_texts,) or (n_texts, n_labels), default=None
            Classes, or a multi-label indicator matrix. Used by ``weighting="nb"`` alone.
        sample_weight : array-like of shape (n_texts,), default=None
            How many times each text counts toward the naive Bayes weights.
        X_unlabeled : Corpus, default=None
            More texts to train the vectors on. They count toward the vocabulary,
            `min_df` and idf, and not toward the centre.

        Returns
        -------
        self : object
            The fitted vectorizer.
        """
        return self._fit(X, y, sample_weight, X_unlabeled)

    def fit_transform(
        self, X: Any, y: Any = None, sample_weight: Any = None, X_unlabeled: Corpus | None = None
    ) -> np.ndarray:
        """Fit, and return the vectors of `X`, reading it once.

        With ``weighting="nb"`` this differs from ``fit(X, y).transform(X)``: see `cv`.

        Parameters
        ----------
        X : iterable of str, list of lists of str, or sparse matrix
            As in `fit`.
        y : array-like of shape (n_texts,) or (n_texts, n_labels), default=None
            As in `fit`.
        sample_weight : array-like of shape (n_texts,), default=None
            As in `fit`.
        X_unlabeled : Corpus, default=None
            As in `fit`.

        Returns
        -------
        vectors : ndarray of shape (n_texts, n_components), dtype=float32
            The text vectors.
        """
        return self._fit_transform(X, y, sample_weight, X_unlabeled)

    @abstractmethod
    def _plan(self, training: Training) -> Plan:
        """Get ready to train, and set `n_epochs_`."""

    def _train(self, training: Training) -> Table:
        self.loss_curve_: list[float] = []
        if (source := source_of(self)) is not None:
            self.n_epochs_ = 0
            return Embedding.of(source).table
        plan = self._plan(training)
        self.loss_curve_ += follow_epochs(
            plan.epochs, type(self).__name__, self.n_epochs_, self.verbose
        )
        return Table(plan.vectors())

    def _settings(self, learning_rate: float) -> Settings:
        width, n_negatives = int(self.n_components), int(self.n_negatives)
        generator = make_generator(self.random_state)
        return Settings(width, n_negatives, learning_rate, generator, self.n_jobs)

    def _check_parameters(self) -> NgramChoice:
        check_count("n_components", self.n_components)
        source_of(self)
        return super()._check_parameters()

    # joblib would write a table twice if two estimators hold it, so ours is left out.

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        theirs = getattr(getattr(self.pretrained, "estimator", None), "ngram_vectors_", None)
        if theirs is not None and getattr(self, "ngram_vectors_", None) is theirs:
            state["ngram_vectors_"] = "pretrained"
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if isinstance(state.get("ngram_vectors_"), str):
            self.ngram_vectors_ = source_of(self).ngram_vectors_
