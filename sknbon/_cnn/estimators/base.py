"""What the two CNN classifiers share: everything but the kind of region."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, TransformerMixin
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from sknbon._bag.documents import Documents, check_unlabeled, read, read_for_fit, read_unlabeled
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._cnn.estimators.examples import Examples, check_validation, read_validation
from sknbon._cnn.estimators.parameters import CNNParameters
from sknbon._cnn.fitted.cnn import FittedCNN
from sknbon._cnn.fitted.prediction import pool_features
from sknbon._cnn.fitted.pruning import prune_cnn
from sknbon._cnn.network.layout import Network, upgrade_network
from sknbon._cnn.region_embedding.embedding import RegionEmbedding
from sknbon._cnn.region_embedding.training import count_components, learn_region_embedding
from sknbon._cnn.training.loop import Stopping
from sknbon._cnn.training.targets import judge, make_targets, prior_scores
from sknbon._cnn.training.trainer import Trainer
from sknbon._frames.label_columns import label_names, order_labels, score_labels
from sknbon._runtime.estimator import Estimator, fitting
from sknbon._runtime.packing import check_compression
from sknbon._runtime.parameters import (
    is_integer,
    require,
)
from sknbon._runtime.progress import follow_epochs, fraction_bar
from sknbon._runtime.random import make_generator
from sknbon._runtime.warn import warn
from sknbon._supervised.class_weights import weigh_classes
from sknbon._supervised.copies import digest_rows
from sknbon._supervised.decisions import decide, to_probabilities
from sknbon._supervised.labels import check_labels, check_weights
from sknbon._supervised.splits import hold_out
from sknbon._supervised.thresholds import find_thresholds
from sknbon._text.analyzer import Analyzer
from sknbon._text.corpus import Corpus
from sknbon._text.pretrained import analyzer_of, frozen_source


class CNNClassifier(ClassifierMixin, TransformerMixin, CNNParameters, Estimator):
    """One convolution over one-hot words, pooling, and a linear layer."""

    __metadata_request__fit: ClassVar = {"X_unlabeled": True}
    _parts: ClassVar = {
        "vocabulary_": NgramVocabulary,
        "_network_": Network,
        "_region_embedding_": RegionEmbedding,
    }
    _added_parameters: ClassVar = {
        "strip_accents": False,
        "char_ngram_range": None,
        "n_region_components": "auto",
        "pretrained": None,
    }

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        X_unlabeled: Corpus | None = None,
    ) -> Self:
        """Learn the vocabulary, and train the network.

        Parameters
        ----------
        X : iterable of str, or list of lists of str
            The texts or their tokens.
        y : array-like of shape (n_texts,) or (n_texts, n_labels)
            The class of each text, or a multi-label indicator matrix.
        sample_weight : array-like of shape (n_texts,), default=None
            The factor on each text's loss. Only their ratios matter, and a text of
            weight 0 is left out.
        X_val : iterable of str, or list of lists of str, default=None
            Texts for `early_stopping` and `tune_thresholds`, in place of a part of `X`.
        y_val : array-like of shape (n_val,) or (n_val, n_labels), default=None
            Their labels.
        X_unlabeled : Corpus, default=None
            More texts of the same kind. A region embedding is learnt from them and from `X`,
            and is a further input of the convolution.

        Returns
        -------
        self : object
            The fitted classifier.
        """
        with fitting(self):
            self._check_parameters()
            analyzer, generator = analyzer_of(self), make_generator(self.random_state)
            check_validation(X_val, y_val, self.early_stopping or self.tune_thresholds)
            check_unlabeled(X_unlabeled)
            examples = self._read_examples(analyzer, X, y, sample_weight)
            class_weights = weigh_classes(self.class_weight, examples.labels)
            training, held_out = examples, None
            if X_val is not None:
                y_val = order_labels(y_val, self._label_names_)
                held_out = read_validation(analyzer, X_val, y_val, examples.labels)
            elif self.early_stopping or self.tune_thresholds:
                digests = digest_rows(examples.tokens.ids, examples.tokens.offsets)
                is_held = hold_out(examples.labels, digests, self.validation_fraction, generator)
                training, held_out = examples.select(~is_held), examples.select(is_held)
            self._learn_regions(examples, read_unlabeled(X_unlabeled, analyzer), generator)
            self._train(training, held_out, class_weights, generator)
            if held_out is not None and self.tune_thresholds:
                scores, labels = FittedCNN.of(self).score(held_out.tokens), held_out.labels
                self._thresholds_ = find_thresholds(scores, labels.dense(), labels.weights)
                if training is not examples and not self.early_stopping:
                    del self._network_
                    self._train(examples, None, class_weights, generator)
                self._network_.intercept -= self._thresholds_
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the network's outputs.

        Parameters
        ----------
        X : iterable of str, or list of lists of str
            The texts or their tokens.

        Returns
        -------
        scores : ndarray of shape (n_texts,) or (n_texts, n_classes), dtype=float32
            With two classes, one score, which is above 0 for ``classes_[1]``. With
            more, the highest wins. A label of a multi-label target applies above 0.
        """
        scores = self._read_and_score(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        """Return the class, or the labels, of each text.

        Parameters
        ----------
        X : iterable of str, or list of lists of str
            The texts or their tokens.

        Returns
        -------
        y : ndarray of shape (n_texts,) or (n_texts, n_labels)
            Members of `classes_`, or an indicator matrix.
        """
        decisions = decide(self._read_and_score(X), self._is_multilabel_)
        return decisions if self._is_multilabel_ else self.classes_[decisions]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. With several labels a text, all must be right.

        Parameters
        ----------
        X : iterable of str, or list of lists of str
            The texts or their tokens.
        y : array-like of shape (n_texts,) or (n_texts, n_labels)
            The true classes, or an indicator matrix. A frame's columns are matched by name with
            those of the fit.
        sample_weight : array-like of shape (n_texts,), default=None
            The weight of each text.

        Returns
        -------
        score : float
            The share of the texts that get the right answer.
        """
        predicted = self.predict(X)
        if self._is_multilabel_:
            return score_labels(y, predicted, self._label_names_, sample_weight)
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def _has_probabilities(self) -> bool:
        if getattr(self, "_loss_", self.loss) != "log_loss":
            raise AttributeError(
                "predict_proba needs a fit with loss='log_loss', or a CalibratedClassifierCV."
            )
        return True

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each class or label. It needs ``loss="log_loss"``.

        Parameters
        ----------
        X : iterable of str, or list of lists of str
            The texts or their tokens.

        Returns
        -------
        probabilities : ndarray of shape (n_texts, n_classes), dtype=float64
            In the order of `classes_`. A tuned threshold shifts them so as to lie at 0.5.
        """
        return to_probabilities(self._read_and_score(X), self._is_multilabel_)

    def transform(self, X: Any) -> np.ndarray:
        """Return the vectors that the top layer reads, for use in other models.

        They are not cross-fitted, so those of the training texts look better than those of
        new texts do. Train a model that weighs them against other columns on other texts.

        Parameters
        ----------
        X : iterable of str, or list of lists of str
            The texts or their tokens.

        Returns
        -------
        features : ndarray of shape (n_texts, n_features), dtype=float32
            The pooled and normalised responses, by branch, then pooling unit, then filter.
        """
        return FittedCNN.of(self).run(pool_features, read(X, analyzer_of(self)).tokens)

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> np.ndarray:
        """Fit, and return `transform`'s vectors for `X`, reading it once.

        Parameters
        ----------
        X : iterable of str, or list of lists of str
            As in `fit`.
        y : array-like of shape (n_texts,) or (n_texts, n_labels)
            As in `fit`.
        **fit_params : dict
            The other arguments of `fit`.

        Returns
        -------
        features : ndarray of shape (n_texts, n_features), dtype=float32
            The pooled features.
        """
        with fitting(self):
            self._check_parameters()
            documents = read_for_fit(X, analyzer_of(self))
            CNNClassifier.fit(self, documents, y, **fit_params)
            return FittedCNN.of(self).run(pool_features, documents.tokens)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return a name for each column of `transform`.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        names : ndarray of shape (n_features,), dtype=object
            The class name in lower case, followed by the column's number.
        """
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{i}" for i in range(self.coef_.shape[1])], object)

    def compress(self, dtype: Any, max_features: int | None = None) -> Self:
        """Return a copy that saves to a far smaller file, and gives nearly the same answers.

        Parameters
        ----------
        dtype : {"int8", "float16", "float32"}, or such a NumPy dtype
            The type in which the convolution's weights are saved. They are expanded on loading.
        max_features : int, default=None
            Keep only this many words, those whose weights are largest; and as many subwords,
            and n-grams of a region embedding. This saves memory too.

        Returns
        -------
        classifier : object
            A fitted copy.
        """
        cnn = FittedCNN.of(self)
        check_compression(dtype, max_features)
        cnn = prune_cnn(cnn, max_features) if max_features else cnn
        parts = {"vocabulary_": cnn.inputs.vocabulary, "_network_": cnn.network}
        source = frozen_source(self)
        if source is None:
            return self._packed_copy(parts | {"_region_embedding_": cnn.inputs.embedding}, dtype)
        small, source = self._packed_copy(parts, dtype), source.compress(dtype, max_features)
        small.pretrained = FrozenEstimator(source)
        small._region_embedding_ = _embedding_of(source)
        return small

    @property
    def coef_(self) -> np.ndarray:
        """A copy of the top layer's weights."""
        return FittedCNN.of(self).coefficients

    @property
    def intercept_(self) -> np.ndarray:
        """A copy of the top layer's intercepts."""
        return np.array(FittedCNN.of(self).network.intercept)

    @property
    def thresholds_(self) -> np.ndarray:
        """A read-only view of what has been taken off the intercepts."""
        view = self._thresholds_.view()
        view.flags.writeable = False
        return view

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._pretrained_embedding()

    def _read_examples(self, analyzer: Analyzer, X: Any, y: Any, sample_weight: Any) -> Examples:
        tokens = read_for_fit(X, analyzer).tokens
        labels = check_labels(self, y, check_weights(sample_weight, len(tokens)))
        self.classes_, self._is_multilabel_ = labels.classes, labels.is_multilabel
        self._label_names_ = label_names(y) if labels.is_multilabel else None
        if self.tune_thresholds and len(self.classes_) > 2 and not self._is_multilabel_:
            raise ValueError(
                "tune_thresholds needs two classes or a multi-label y, but y has "
                f"{len(self.classes_)} classes. Use class_weight to favour some of them."
            )
        return Examples(tokens, labels).select(labels.weights > 0)

    def _pretrained_embedding(self) -> RegionEmbedding | None:
        embedding = _embedding_of(frozen_source(self))
        expected = "sklearn.frozen.FrozenEstimator(a CNN fitted with X_unlabeled), or None"
        require(self.pretrained is None or embedding, "pretrained", self.pretrained, expected)
        return embedding

    def _learn_regions(
        self, examples: Examples, unlabeled: Documents | None, generator: np.random.Generator
    ) -> None:
        embedding = self._pretrained_embedding()
        if embedding and unlabeled:
            # Not an error: a search may try several settings with the same fit parameters.
            warn("pretrained gives the region embedding, so X_unlabeled is unused.")
        elif unlabeled:
            size = (
                count_components(len(examples.tokens.ids))
                if self.n_region_components == "auto"
                else self.n_region_components
            )
            both = Documents(examples.tokens, self.n_jobs).followed_by(unlabeled)
            with fraction_bar("Region embedding", self.verbose) as advance:
                embedding = learn_region_embedding(both, int(size), generator, advance)
        self._region_embedding_ = embedding
        self.n_region_components_ = embedding.n_components if embedding else 0

    def _train(
        self,
        examples: Examples,
        held_out: Examples | None,
        class_weights: np.ndarray,
        generator: np.random.Generator,
    ) -> None:
        """Learn the vocabulary and the network."""
        self._loss_, is_squared = self.loss, self.loss == "squared_error"
        has_regions = self._region_embedding_ is not None
        recipe = self._recipe(len(examples.tokens), examples.labels.n_outputs, has_regions)
        strides = recipe.architecture.strides
        self.stride_ = strides[0] if is_integer(self.region_size) else strides
        trainer = Trainer(recipe, examples.tokens, self._region_embedding_)
        self.vocabulary_ = trainer.inputs.vocabulary
        targets, stopping = make_targets(examples.labels, class_weights, is_squared), None
        if held_out is not None and self.early_stopping:
            wanted = make_targets(held_out.labels, class_weights, is_squared)
            score = partial(judge, wanted, self._is_multilabel_)
            stopping = Stopping(trainer.lay_out(held_out.tokens), score, self.n_iter_no_change)
        title, n_epochs = type(self).__name__, recipe.schedule.n_epochs
        follow = partial(follow_epochs, title=title, total=n_epochs, verbose=self.verbose)
        rows = np.arange(len(examples.tokens))
        self._network_, record = trainer.train(
            rows, targets, prior_scores(targets), stopping, generator, follow
        )
        self.loss_curve_, self.n_epochs_ = record.losses, len(record.losses)
        self.validation_scores_ = record.validation_scores if stopping else None
        self.best_epoch_ = record.best_epoch

    def _read_and_score(self, X: Any) -> np.ndarray:
        return FittedCNN.of(self).score(read(X, analyzer_of(self)).tokens)

    def _migrate(self, state: dict[str, Any], version: int) -> None:
        if version < 3 and "_network_" in state:
            state["_network_"] = upgrade_network(state["_network_"])
            state |= {"_region_embedding_": None, "n_region_components_": 0}
        if version < 5 and "classes_" in state:
            state["_label_names_"] = None
            if "thresholds_" in state:
                state["_thresholds_"] = state.pop("thresholds_")

    # The region embedding of `pretrained` is saved there, and shared again on loading.

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        theirs = _embedding_of(frozen_source(self))
        if theirs is not None and getattr(self, "_region_embedding_", None) is theirs:
            del state["_region_embedding_"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if hasattr(self, "_network_") and not hasattr(self, "_region_embedding_"):
            self._region_embedding_ = self._pretrained_embedding()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _embedding_of(source: object) -> RegionEmbedding | None:
    is_fitted_cnn = isinstance(source, CNNClassifier) and hasattr(source, "vocabulary_")
    return FittedCNN.of(source).inputs.embedding if is_fitted_cnn else None
