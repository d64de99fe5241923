"""OneHotConcat: dense text vectors beside the one-hot n-grams."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from sknbon._bag.bags import Bags
from sknbon._bag.documents import Documents, check_unlabeled, read, read_for_fit
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._bag.weighting import inverse_document_frequency, naive_bayes_weights, weigh_presence
from sknbon._embedding.base import NgramVectorizer
from sknbon._embedding.ngram_choice import NgramChoice
from sknbon._embedding.pretrained import source_of
from sknbon._embedding.unsupervised import UnsupervisedVectorizer
from sknbon._runtime.estimator import Estimator, copy_estimator, fitting
from sknbon._runtime.parameters import check_choice, check_positive, require
from sknbon._runtime.sparse import as_output
from sknbon._runtime.warn import warn
from sknbon._supervised.copies import count_dissent, limit_influence
from sknbon._supervised.labels import Labels, check_counted_weights, check_weights
from sknbon._supervised.numbers import read_classes
from sknbon._text.corpus import Corpus
from sknbon._text.pretrained import analyzer_of

# Sparse features want less regularisation than dense ones: this is like C=16.
_ONE_HOT_LENGTH = 4
_FOR_REGRESSION = " To leave y unused, pass weighting='tfidf'."


class OneHotConcat(TransformerMixin, Estimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Put a vectorizer's dense text vectors beside the weighted one-hot n-grams.

    The most accurate recipe of "Neural Bag-of-Ngrams": the dense block generalises
    across n-grams, and the one-hot block keeps each of them apart. Texts are tokenized
    once for both. Each row of the one-hot block is scaled to length 4, which with
    `dense_weight` suits the default `C` of ``LogisticRegression()``. The length is less if
    copies of the training texts disagree about their labels, as with a row for each rater.

    Parameters
    ----------
    vectorizer : CGNRVectorizer, TGNRVectorizer or LGNRVectorizer
        Makes the dense block. Its text and n-gram parameters also choose the one-hot
        columns; its `ngram_range` and limits do so even with `pretrained`. A clone
        of it is fitted.
    weighting : {"auto", "nb", "tfidf", None}, default="auto"
        What a present n-gram counts for in the one-hot block: its weight in
        `NBWeighter`, its inverse document frequency, or 1. "auto" is "nb" if `y` is
        given, and else "tfidf"; for regression, give the vectorizer
        ``target_type="continuous"``.
    dense_weight : float or "auto", default="auto"
        Multiplies the dense block. "auto" is 1 for LGNR, and 2 for CGNR and TGNR, whose
        length is spread over many more components.

    Attributes
    ----------
    vectorizer_ : estimator
        The fitted vectorizer.
    vocabulary_ : mapping of str to int
        The place of each n-gram in the one-hot block. Read-only.
    ngram_weights_ : ndarray of shape (n_ngrams,), dtype=float32
        The weight of each one-hot column, before a row is scaled.
    weighting_ : {"nb", "tfidf", None}
        The weighting used.
    dense_weight_ : float
        The factor of the dense block.

    See Also
    --------
    NBWeighter : The one-hot block alone.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> from sknbon import OneHotConcat, TGNRVectorizer
    >>> texts = ["a fine film", "fine acting", "a dull film", "dull acting"]
    >>> features = OneHotConcat(TGNRVectorizer(weighting="nb", random_state=0))
    >>> model = make_pipeline(features, LogisticRegression())
    >>> model.fit(texts, ["good", "good", "bad", "bad"]).predict(["so dull"]).tolist()
    ['bad']
    """

    __module__ = "sknbon"
    __metadata_request__fit: ClassVar = {"X_unlabeled": True}
    _parts: ClassVar = {"vocabulary_": NgramVocabulary}

    def __init__(
        self,
        vectorizer: NgramVectorizer,
        *,
        weighting: str | None = "auto",
        dense_weight: float | str = "auto",
    ) -> None:
        self.vectorizer = vectorizer
        self.weighting = weighting
        self.dense_weight = dense_weight

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, X_unlabeled: Corpus | None = None
    ) -> Self:
        """Fit the vectorizer, and learn the one-hot columns and their weights.

        Parameters
        ----------
        X : iterable of str, or list of lists of str
            The texts, or their tokens.
        y : array-like of shape (n_texts,) or (n_texts, n_labels), default=None
            The class of each text, or a multi-label indicator matrix.
        sample_weight : array-like of shape (n_texts,), default=None
            How many times each text counts toward what is learnt from labels.
        X_unlabeled : Corpus, default=None
            More texts for CGNR or TGNR to train on. The one-hot block does not see them,
            and LGNR leaves them unused, with a warning.

        Returns
        -------
        self : object
            The fitted transformer.
        """
        with fitting(self):
            documents, arguments = self._fit_one_hot(X, y, sample_weight, X_unlabeled)
            self.vectorizer_.fit(documents, **arguments)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, sample_weight: Any = None, X_unlabeled: Corpus | None = None
    ) -> Any:
        """Fit, and return the features of `X`.

        Where the vectorizer cross-fits, this differs from ``fit(X, y).transform(X)``.

        Parameters
        ----------
        X : iterable of str, or list of lists of str
            As in `fit`.
        y : array-like of shape (n_texts,) or (n_texts, n_labels), default=None
            As in `fit`.
        sample_weight : array-like of shape (n_texts,), default=None
            As in `fit`.
        X_unlabeled : Corpus, default=None
            As in `fit`.

        Returns
        -------
        features : CSR matrix of shape (n_texts, n_components + n_ngrams), dtype=float32
            The dense block, then the one-hot block.
        """
        with fitting(self):
            documents, arguments = self._fit_one_hot(X, y, sample_weight, X_unlabeled)
            return self._join(self.vectorizer_.fit_transform(documents, **arguments), documents)

    def transform(self, X: Any) -> Any:
        """Return the features of some texts.

        Parameters
        ----------
        X : iterable of str, or list of lists of str
            The texts, or their tokens.

        Returns
        -------
        features : CSR matrix of shape (n_texts, n_components + n_ngrams), dtype=float32
            The dense block, then the one-hot block.
        """
        check_is_fitted(self)
        documents = read(X, analyzer_of(self.vectorizer_))
        return self._join(self.vectorizer_.transform(documents), documents)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return a name for each column.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        names : ndarray of shape (n_components + n_ngrams,), dtype=object
            ``dense__`` before each of the vectorizer's names, then ``onehot__`` before
            each n-gram.
        """
        check_is_fitted(self)
        dense = "dense__" + self.vectorizer_.get_feature_names_out()
        return np.concatenate([dense, "onehot__" + self.vocabulary_.names()])

    def compress(self, dtype: Any, max_features: int | None = None) -> Self:
        """Return a smaller copy, whose features suit the classifier of the original.

        Only the vectorizer shrinks: the classifier has a weight for each one-hot column.

        Parameters
        ----------
        dtype : {"int8", "float16", "float32"}, or such a NumPy dtype
            The type of the n-gram vectors.
        max_features : int, default=None
            Keep the vectors of only this many n-grams, as the vectorizer's ``compress`` does.

        Returns
        -------
        transformer : object
            A fitted copy.
        """
        check_is_fitted(self)
        small = copy_estimator(self)
        small.vectorizer_ = self.vectorizer_.compress(dtype, max_features)
        if source_of(self.vectorizer) is not None:  # or the copy would hold the whole table
            small.vectorizer = clone(small.vectorizer_)
        return small

    def _check_parameters(self) -> NgramChoice:
        is_ours = isinstance(self.vectorizer, NgramVectorizer)
        expected = "a CGNRVectorizer, TGNRVectorizer or LGNRVectorizer (to reuse one: pretrained)"
        require(is_ours, "vectorizer", self.vectorizer, expected)
        check_choice("weighting", self.weighting, "auto", "nb", "tfidf", None)
        check_positive("dense_weight", self.dense_weight, "auto")
        # scikit-learn has no public way to check a part's parameters before its data is read.
        return self.vectorizer._check_parameters()  # noqa: SLF001

    def _fit_one_hot(
        self, X: Any, y: Any, sample_weight: Any, X_unlabeled: Corpus | None
    ) -> tuple[Documents, dict[str, Any]]:
        """Fit all but the vectorizer, and return the arguments of its fit."""
        choice = self._check_parameters()
        self.vectorizer_ = clone(self.vectorizer)
        is_unsupervised = isinstance(self.vectorizer, UnsupervisedVectorizer)
        if X_unlabeled is not None and not is_unsupervised:
            # Not an error: a search may try LGNR beside TGNR with the same fit parameters.
            warn("LGNR learns from labels alone, so X_unlabeled is unused.")
        else:
            check_unlabeled(X_unlabeled)
        self.weighting_ = self.weighting
        if self.weighting == "auto":
            self.weighting_ = "tfidf" if y is None else "nb"
        automatic = 2 if is_unsupervised else 1
        self.dense_weight_ = float(automatic if self.dense_weight == "auto" else self.dense_weight)
        documents = read_for_fit(X, analyzer_of(self.vectorizer_))
        if _needs_labels(self.vectorizer) or self.weighting_ == "nb":
            remedy = "" if _needs_labels(self.vectorizer) else _FOR_REGRESSION
            weights = check_counted_weights(sample_weight, len(documents))
            labels = read_classes(self, y, weights, self.vectorizer.target_type, remedy)
        else:
            check_weights(sample_weight, len(documents))
            labels = None
        # As a rule the vectorizer chooses the same n-grams, and then gets this very object.
        self.vocabulary_, _ = choice.in_texts(documents)
        self._weigh(documents.bags(self.vocabulary_), labels)
        return documents, {"y": labels} | ({"X_unlabeled": X_unlabeled} if is_unsupervised else {})

    def _weigh(self, bags: Bags, labels: Labels | None) -> None:
        self._one_hot_length_ = float(_ONE_HOT_LENGTH)
        if labels is not None:
            digests, lengths = bags.describe()
            # Noisy labels, repeated, are learnt by heart unless the block is more regularised.
            self._one_hot_length_ /= 1 + 4 * count_dissent(labels, digests)
            labels = limit_influence(labels, digests, lengths)
        if self.weighting_ == "nb" and labels is not None:
            self.ngram_weights_ = naive_bayes_weights(bags, labels)
        elif self.weighting_ == "tfidf":
            self.ngram_weights_ = inverse_document_frequency(bags.n_texts, bags.frequency)
        else:
            self.ngram_weights_ = np.ones(len(self.vocabulary_), np.float32)

    def _join(self, vectors: Any, documents: Documents) -> Any:
        dense = sparse.csr_array(np.asarray(vectors))  # set_output may have made it a frame
        dense.data *= self.dense_weight_
        one_hot = weigh_presence(documents.count(self.vocabulary_), self.ngram_weights_, "l2")
        one_hot.data *= self._one_hot_length_
        return as_output(sparse.hstack([dense, one_hot], format="csr"))

    def _migrate(self, state: dict[str, Any], version: int) -> None:
        if version < 3 and "vectorizer_" in state:
            state["_one_hot_length_"] = 4.0
            theirs = state["vectorizer_"].vocabulary_.to_arrays()
            if all(np.array_equal(own, theirs[key]) for key, own in state["vocabulary_"].items()):
                del state["vocabulary_"]

    # A vocabulary that the vectorizer holds too is saved once, and shared again on loading.

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "vocabulary_" in state and self.vocabulary_ is self.vectorizer_.vocabulary_:
            del state["vocabulary_"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "vectorizer_" in state and not hasattr(self, "vocabulary_"):
            self.vocabulary_ = self.vectorizer_.vocabulary_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.target_tags.required = self.weighting == "nb" or (
            isinstance(self.vectorizer, NgramVectorizer) and _needs_labels(self.vectorizer)
        )
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _needs_labels(vectorizer: NgramVectorizer) -> bool:
    return bool(get_tags(vectorizer).target_tags.required)
