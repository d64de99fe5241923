"""NBWeighter: n-gram counts weighted by how well they tell the classes apart."""

from typing import Any, ClassVar, Self

from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sknbon._bag.bags import LocalBags
from sknbon._bag.validation import check_counts
from sknbon._bag.weighting import naive_bayes_weights, weigh_presence
from sknbon._runtime.estimator import Estimator, fitting
from sknbon._runtime.parameters import check_choice, check_positive
from sknbon._runtime.sparse import as_output
from sknbon._supervised.copies import limit_influence
from sknbon._supervised.labels import check_counted_weights
from sknbon._supervised.numbers import check_target_type, read_classes


class NBWeighter(OneToOneFeatureMixin, TransformerMixin, Estimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Replace each n-gram count by the n-gram's naive Bayes weight.

    Before a linear classifier, these are the features of Wang and Manning's NB-SVM.
    The weight is the size of the log-count ratio: the log of the n-gram's share of
    the presences in one class over its share in the other. With more classes, or with
    several labels a text, it is the largest ratio of a class against the rest, and the
    smoothing is split between the two in proportion to their sizes. A very long or much
    repeated text counts for at most 20 median ones.

    Parameters
    ----------
    alpha : float, default=1.0
        Added to each count of texts, so that rare n-grams get small weights.
    norm : {None, "l2"}, default=None
        Leave the rows, or scale them to length 1.
    target_type : {"classes", "continuous"}, default="classes"
        With "continuous", `y` is a number for each text. Its fifths, from the lowest
        numbers up, are then the classes.

    Attributes
    ----------
    ngram_weights_ : ndarray of shape (n_ngrams,), dtype=float32
        The weight of each column; never negative.
    classes_ : ndarray of shape (n_classes,)
        The classes, or the column numbers of a multi-label `y`, or the lowest number of
        each fifth.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_ngrams,)
        The names of the columns, if `X` had any.

    See Also
    --------
    NgramExtractor : Makes the counts.
    OneHotConcat : These features beside dense text vectors.

    Examples
    --------
    >>> from sknbon import NBWeighter, NgramExtractor
    >>> counts = NgramExtractor(ngram_range=(1, 1)).fit_transform(["bad film", "good film"])
    >>> NBWeighter().fit_transform(counts, ["neg", "pos"]).toarray().round(2)
    array([[0.69, 0.  , 0.  ],
           [0.  , 0.  , 0.69]], dtype=float32)
    """

    __module__ = "sknbon"
    _added_parameters: ClassVar = {"target_type": "classes"}

    def __init__(
        self, *, alpha: float = 1.0, norm: str | None = None, target_type: str = "classes"
    ) -> None:
        self.alpha = alpha
        self.norm = norm
        self.target_type = target_type

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the weight of each column.

        Parameters
        ----------
        X : sparse matrix or array of shape (n_texts, n_ngrams)
            The counts. Only whether one is zero matters.
        y : array-like of shape (n_texts,) or (n_texts, n_labels)
            The class of each text, or a multi-label indicator matrix; or see `target_type`.
        sample_weight : array-like of shape (n_texts,), default=None
            How many times each text counts.

        Returns
        -------
        self : object
            The fitted weighter.
        """
        check_positive("alpha", self.alpha)
        check_choice("norm", self.norm, None, "l2")
        check_target_type(self.target_type)
        with fitting(self):
            counts = check_counts(self, X, reset=True)
            weights = check_counted_weights(sample_weight, counts.shape[0])
            labels = read_classes(self, y, weights, self.target_type)
            self.classes_ = labels.classes
            bags = LocalBags(lambda: counts)
            labels = limit_influence(labels, *bags.describe())
            self.ngram_weights_ = naive_bayes_weights(bags, labels, self.alpha)
        return self

    def transform(self, X: Any) -> Any:
        """Put each column's weight in the place of its non-zeros.

        Parameters
        ----------
        X : sparse matrix or array of shape (n_texts, n_ngrams)
            The counts.

        Returns
        -------
        weighted : CSR matrix of shape (n_texts, n_ngrams), dtype=float32
            The weights of the n-grams that each text holds.
        """
        check_is_fitted(self)
        counts = check_counts(self, X, reset=False)
        return as_output(weigh_presence(counts, self.ngram_weights_, self.norm))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
