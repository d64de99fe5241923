"""What the n-gram vectorizers share: everything but how the vectors are trained."""

from abc import ABCMeta, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sknbon._bag.counting import learn_vocabulary
from sknbon._bag.selection import Selection, check_ngram_range
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._bag.weighting import check_counts, inverse_document_frequency
from sknbon._embedding.sums import center_rows, mean_of_rows, normalize_rows, sum_vectors
from sknbon._runtime.estimator import Estimator
from sknbon._runtime.parameters import check_choice, check_count, check_flag, check_positive
from sknbon._text.analyzer import Analyzer
from sknbon._text.tokens import Tokens


class NgramVectorizer(TransformerMixin, Estimator, metaclass=ABCMeta):
    """A text's vector is the weighted sum of the vectors of its n-grams."""

    _parts: ClassVar = {"vocabulary_": NgramVocabulary}

    ngram_range: tuple[int, int]
    min_df: float | str
    max_df: float
    max_features: int | None
    n_epochs: int | str
    learning_rate: float
    n_negatives: int
    weighting: str | None
    center: bool
    norm: str | None
    n_jobs: int | None
    verbose: int

    @abstractmethod
    def _train(self, counts: sparse.csr_matrix) -> np.ndarray:
        """Return a float32 vector for each column; set `n_epochs_` and `loss_curve_`."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the n-gram vectors.

        Parameters
        ----------
        X : iterable of str, list of lists of str, or sparse matrix
            The texts, their tokens, or their n-gram counts.
        y : None
            Ignored.

        Returns
        -------
        self : object
            The fitted vectorizer.
        """
        with self._fitting():
            self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Learn the n-gram vectors and sum them, reading the texts once.

        Parameters
        ----------
        X : iterable of str, list of lists of str, or sparse matrix
            The texts, their tokens, or their n-gram counts.
        y : None
            Ignored.

        Returns
        -------
        vectors : ndarray of shape (n_texts, n_components), dtype=float32
            The text vectors.
        """
        with self._fitting():
            return self._center(self._fit(X))

    def transform(self, X: Any) -> np.ndarray:
        """Sum the vectors of each text's n-grams.

        Parameters
        ----------
        X : iterable of str, list of lists of str, or sparse matrix
            The texts or their tokens; counts, if the vectorizer was fitted on counts.

        Returns
        -------
        vectors : ndarray of shape (n_texts, n_components), dtype=float32
            The text vectors. A text with no known n-gram gives zeros.
        """
        check_is_fitted(self)
        if hasattr(self, "vocabulary_"):
            counts = self._presence(Analyzer.of(self).read(X))
        elif sparse.issparse(X):
            counts = check_counts(self, X, reset=False)[:, self.columns_]
        else:
            raise ValueError(
                f"This {type(self).__name__} was fitted on counts, so X must be a sparse matrix "
                f"with the same columns; got a {type(X).__name__}."
            )
        return self._center(self._sum(counts))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return a name for each component.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        names : ndarray of shape (n_components,), dtype=object
            The class name in lower case, followed by the component's number.
        """
        check_is_fitted(self)
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{i}" for i in range(self.ngram_vectors_.shape[1])], object)

    def _check_parameters(self) -> None:
        check_ngram_range(self.ngram_range)
        check_count("n_epochs", self.n_epochs, "auto")
        check_positive("learning_rate", self.learning_rate)
        check_count("n_negatives", self.n_negatives)
        check_choice("weighting", self.weighting, None, "tfidf")
        check_flag("center", self.center)
        check_choice("norm", self.norm, "l2", None)

    def _fit(self, X: Any) -> np.ndarray:
        """Fit, and return the training texts' vectors before centring."""
        self._check_parameters()
        analyzer = Analyzer.of(self)
        if sparse.issparse(X):
            counts = self._select_columns(check_counts(self, X, reset=True))
        else:
            counts = self._select_ngrams(analyzer.read_for_fit(X))
        self.ngram_vectors_ = self._train(counts)
        self.ngram_weights_ = inverse_document_frequency(counts) if self.weighting else None
        vectors = self._sum(counts)
        self.mean_ = mean_of_rows(vectors) if self.center else None
        return vectors

    def _select_ngrams(self, tokens: Tokens) -> sparse.csr_matrix:
        shortest, longest = check_ngram_range(self.ngram_range)
        selection = self._selection(len(tokens), len(tokens.ids) * (longest - shortest + 1))
        self.vocabulary_ = learn_vocabulary(tokens, (shortest, longest), selection, self.n_jobs)
        return self._presence(tokens)

    def _select_columns(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        selection = self._selection(counts.shape[0], counts.nnz)
        totals = np.bincount(counts.indices, abs(counts.data), counts.shape[1])
        self.columns_ = selection.choose(counts.getnnz(axis=0), totals)
        return counts[:, self.columns_]

    def _selection(self, n_texts: int, n_ngrams: int) -> Selection:
        min_df = self.min_df
        if isinstance(min_df, str) and min_df == "auto":
            min_df = 2 if n_texts >= 100 and n_ngrams >= 1_000_000 else 1
        selection = Selection.resolve(min_df, self.max_df, self.max_features, n_texts)
        self.min_df_ = selection.min_df
        return selection

    def _presence(self, tokens: Tokens) -> sparse.csr_matrix:
        return self.vocabulary_.count(tokens, self.n_jobs, bool)

    def _sum(self, counts: sparse.csr_matrix) -> np.ndarray:
        vectors = sum_vectors(counts, self.ngram_weights_, self.ngram_vectors_, self.n_jobs)
        if not np.isfinite(vectors).all():
            raise ValueError(
                "A text vector overflows float32. Lower learning_rate, or scale the counts down."
            )
        if self.norm:
            normalize_rows(vectors)
        return vectors

    def _center(self, vectors: np.ndarray) -> np.ndarray:
        if self.mean_ is not None:
            center_rows(vectors, self.mean_)
            if self.norm:
                normalize_rows(vectors)
        return vectors

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.sparse = True
        tags.input_tags.two_d_array = False
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
