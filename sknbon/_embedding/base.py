"""What the n-gram vectorizers share: everything but how the vectors are trained."""

import dataclasses
import os
from abc import ABCMeta, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sknbon._bag.bags import Bags, LocalBags
from sknbon._bag.documents import BaseDocuments, check_unlabeled, read, read_for_fit, read_unlabeled
from sknbon._bag.table import Table
from sknbon._bag.validation import check_counts
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._bag.weighting import inverse_document_frequency, naive_bayes_weights
from sknbon._embedding.centring import mean_of_rows
from sknbon._embedding.embedding import Embedding
from sknbon._embedding.neighbors import find_rows, nearest_rows
from sknbon._embedding.ngram_choice import NgramChoice
from sknbon._embedding.pretrained import copy_with_rows, source_of
from sknbon._embedding.word2vec import write_word2vec
from sknbon._runtime.estimator import Estimator, damaged, fitting, require_array
from sknbon._runtime.packing import check_compression
from sknbon._runtime.parameters import check_choice, check_count, check_flag
from sknbon._runtime.random import check_seed, make_generator
from sknbon._supervised.copies import limit_influence
from sknbon._supervised.labels import Labels, check_counted_weights, check_weights
from sknbon._supervised.numbers import check_target_type, read_classes
from sknbon._supervised.splits import Fold, check_cv, make_folds
from sknbon._text.pretrained import analyzer_of


class Training(NamedTuple):
    """The texts of a fit."""

    documents: BaseDocuments | None  # those of `X`, then the unlabeled ones; None for counts
    bags: Bags  # of the same texts
    bags_of_X: Bags
    labels: Labels | None  # of `X`; None if nothing is learnt from labels


class NgramVectorizer(TransformerMixin, Estimator, metaclass=ABCMeta):
    """A text's vector is the weighted sum of the vectors of its n-grams."""

    _parts: ClassVar = {"vocabulary_": NgramVocabulary}
    _added_parameters: ClassVar = {"strip_accents": False, "target_type": "classes"}
    _takes_counts: ClassVar = True

    ngram_range: tuple[int, int]
    min_df: float | str
    max_df: float
    max_features: int | None
    n_epochs: int | str
    n_negatives: int
    weighting: str | None
    target_type: str
    cv: Any
    center: bool
    norm: str | None
    n_jobs: int | None
    random_state: Any
    verbose: int

    ngram_weights_: np.ndarray | None
    mean_: np.ndarray | None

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
            counts = read(X, analyzer_of(self)).count(self.vocabulary_)
            return Embedding.of(self).embed(counts)
        if not sparse.issparse(X):
            raise ValueError(
                f"This {type(self).__name__} was fitted on counts, so X must be a sparse matrix "
                f"with the same columns; got a {type(X).__name__}."
            )
        require_array("columns_", self.columns_, (None,))
        if not 0 <= self.columns_.min() <= self.columns_.max() < self.n_features_in_:
            raise damaged(f"columns_ goes beyond the {self.n_features_in_} columns of the counts")
        return Embedding.of(self).embed(check_counts(self, X, reset=False)[:, self.columns_])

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

    def get_vector(self, ngram: str | Sequence[str]) -> np.ndarray:
        """Return the vector of one n-gram, or raise a KeyError if it has none.

        Parameters
        ----------
        ngram : str or tuple of str
            A name in `vocabulary_`, a text to tokenize, or the tokens themselves.

        Returns
        -------
        vector : ndarray of shape (n_components,), dtype=float32
            A copy of its row of `ngram_vectors_`, expanded if that is compressed. With
            subwords, a word that has no row gets the mean of theirs.

        Examples
        --------
        >>> from sknbon import TGNRVectorizer
        >>> model = TGNRVectorizer(n_components=8).fit(["not good", "very good"])
        >>> model.get_vector("Not good").shape
        (8,)
        """
        rows = self._rows_of(ngram)
        return Embedding.of(self).table.rows(rows).mean(axis=0)

    def most_similar(self, ngram: str | Sequence[str], topn: int = 10) -> list[tuple[str, float]]:
        """Return the other n-grams whose vectors point most like that of `ngram`.

        Parameters
        ----------
        ngram : str or tuple of str
            A name in `vocabulary_`, a text to tokenize, or the tokens themselves.
        topn : int, default=10
            How many to return, at most.

        Returns
        -------
        neighbors : list of (str, float)
            Names and cosine similarities, the most similar first. Subwords are left out.

        Examples
        --------
        >>> from sknbon import LGNRVectorizer
        >>> model = LGNRVectorizer().fit(["fine", "superb", "dull"], ["good", "good", "bad"])
        >>> [name for name, cosine in model.most_similar("fine")]
        ['superb', 'dull']
        """
        check_count("topn", topn)
        rows, table = self._rows_of(ngram), Embedding.of(self).table
        is_candidate = ~self.vocabulary_.is_subword
        is_candidate[rows] = False
        vector = table.rows(rows).mean(axis=0)
        nearest = nearest_rows(table, vector, is_candidate, topn, self.n_jobs)
        return [(self.vocabulary_.name(other), cosine) for other, cosine in nearest]

    def compress(self, dtype: Any, max_features: int | None = None) -> Self:
        """Return a smaller copy, whose text vectors suit the classifier of the original.

        Parameters
        ----------
        dtype : {"int8", "float16", "float32"}, or such a NumPy dtype
            The type of `ngram_vectors_`. With int8, each row has a factor in `ngram_scales_`.
        max_features : int, default=None
            Keep only this many n-grams: those whose weighted vectors are longest, which
            as a rule are the commonest.

        Returns
        -------
        vectorizer : object
            A fitted copy. It transforms straight from the small table.

        Examples
        --------
        >>> from sknbon import TGNRVectorizer
        >>> model = TGNRVectorizer(n_components=8).fit(["not good", "very good"])
        >>> model.ngram_vectors_.nbytes, model.compress("int8").ngram_vectors_.nbytes
        (160, 40)
        """
        check_is_fitted(self)
        check_compression(dtype, max_features)
        return copy_with_rows(self, *Embedding.of(self).compress(dtype, max_features))

    def save_word2vec(self, path: str | os.PathLike[str], *, binary: bool = False) -> None:
        r"""Write the n-gram vectors for gensim's ``KeyedVectors.load_word2vec_format``.

        Underscores join an n-gram's tokens: ``not_good``. An underscore, a backslash or
        white space inside a token is spelt out, as in ``\x5f``.

        Parameters
        ----------
        path : str or path
            The file. It is compressed if its name ends in ``.gz``, ``.bz2``, ``.xz`` or ``.zst``.
        binary : bool, default=False
            Write the binary form, which is a third of the size and far quicker.
        """
        check_flag("binary", binary)
        write_word2vec(path, self._named().names(), Embedding.of(self).table, binary)

    def _named(self) -> NgramVocabulary:
        check_is_fitted(self)
        if not hasattr(self, "vocabulary_"):
            raise ValueError(
                f"This {type(self).__name__} was fitted on counts, so its n-grams have no names. "
                "Use ngram_vectors_ with columns_, or fit it on texts."
            )
        return self.vocabulary_

    def _rows_of(self, ngram: str | Sequence[str]) -> np.ndarray:
        return find_rows(self._named(), analyzer_of(self), ngram)

    @abstractmethod
    def _train(self, training: Training) -> Table:
        """Return a vector for each column; set `n_epochs_` and `loss_curve_`."""

    def _sum_in_fold(
        self, embedding: Embedding, bags: Bags, labels: Labels, counts: sparse.csr_array
    ) -> np.ndarray:
        """Return the sums of `counts`, with the vectors of a fit that had only these labels."""
        return embedding.sum(counts)

    def _needs_labels(self) -> bool:
        return self.weighting == "nb"

    def _check_parameters(self) -> NgramChoice:
        """Check them all, and return those that choose the n-grams."""
        check_count("n_epochs", self.n_epochs, "auto")
        check_count("n_negatives", self.n_negatives)
        check_choice("weighting", self.weighting, None, "tfidf", "nb")
        check_target_type(self.target_type)
        check_cv(self.cv)
        check_seed(self.random_state)
        check_flag("center", self.center)
        check_choice("norm", self.norm, "l2", None)
        return NgramChoice.of(self)

    def _fit(self, X: Any, y: Any, sample_weight: Any, X_unlabeled: Any = None) -> Self:
        with fitting(self):
            self._learn_centre(self._learn_vectors(X, y, sample_weight, X_unlabeled))
        return self

    def _fit_transform(
        self, X: Any, y: Any, sample_weight: Any, X_unlabeled: Any = None
    ) -> np.ndarray:
        with fitting(self):
            [sums] = self._learn_vectors(X, y, sample_weight, X_unlabeled)
            self._learn_centre([sums])
            return Embedding.of(self).center(sums)

    def _learn_vectors(
        self, X: Any, y: Any, sample_weight: Any, X_unlabeled: Any
    ) -> Iterator[np.ndarray]:
        """Learn the vectors and weights. Return the sums of `X`, computed only if they are read."""
        choice, analyzer = self._check_parameters(), analyzer_of(self)
        check_unlabeled(X_unlabeled)
        if sparse.issparse(X) and self._takes_counts:
            training = self._read_counts(choice, X, y, sample_weight, X_unlabeled)
        else:
            documents = read_for_fit(X, analyzer)
            labels = self._read_labels(y, sample_weight, len(documents))
            unlabeled = read_unlabeled(X_unlabeled, analyzer)
            both = documents if unlabeled is None else documents.followed_by(unlabeled)
            if (source := source_of(self)) is None:
                self.vocabulary_, self.min_df_ = choice.in_texts(both)
            else:
                self.vocabulary_, self.min_df_ = source.vocabulary_, source.min_df_
            bags = both.bags(self.vocabulary_)
            bags_of_X = bags if unlabeled is None else documents.bags(self.vocabulary_)
            training = Training(both, bags, bags_of_X, labels)
        labels, folds = training.labels, []
        if labels is not None:
            digests, lengths = training.bags_of_X.describe()
            labels = limit_influence(labels, digests, lengths)
            training = training._replace(labels=labels)
            if self.cv is not None:  # before training, which takes long
                folds = make_folds(self.cv, labels, digests, make_generator(self.random_state))
        self.ngram_vectors_, self.ngram_scales_ = self._train(training)
        self.ngram_weights_, self.mean_ = None, None
        if self.weighting == "tfidf":
            self.ngram_weights_ = inverse_document_frequency(
                training.bags.n_texts, training.bags.frequency
            )
        if labels is None:
            return map(Embedding.of(self).sum, training.bags_of_X.batches())
        self.ngram_weights_ = self._weights_from(training.bags_of_X, labels)
        return self._cross_fit(training.bags_of_X, labels, folds)

    def _read_counts(
        self, choice: NgramChoice, X: Any, y: Any, sample_weight: Any, X_unlabeled: Any
    ) -> Training:
        counts = check_counts(self, X, reset=True)
        labels = self._read_labels(y, sample_weight, counts.shape[0])
        for name, value in ("X_unlabeled", X_unlabeled), ("pretrained", source_of(self)):
            if value is not None:
                raise ValueError(f"{name} needs X to be texts, but X is a sparse matrix.")
        self.columns_, self.min_df_ = choice.in_counts(counts)
        counts = counts[:, self.columns_]
        bags = LocalBags(lambda: counts)
        return Training(None, bags, bags, labels)

    def _read_labels(self, y: Any, sample_weight: Any, n_texts: int) -> Labels | None:
        if self._needs_labels():
            weights = check_counted_weights(sample_weight, n_texts)
            return read_classes(self, y, weights, self.target_type)
        check_weights(sample_weight, n_texts)
        return None

    def _cross_fit(self, bags: Bags, labels: Labels, folds: list[Fold]) -> Iterator[np.ndarray]:
        """Yield the sums of batches of texts, each from the labels outside its fold."""
        whole = Embedding.of(self)
        if not folds:
            yield from map(whole.sum, bags.batches())
            return
        known = [labels.known_only(fold.known) for fold in folds]
        embeddings = [
            dataclasses.replace(whole, weights=self._weights_from(bags, k)) for k in known
        ]
        fold_of, first = np.full(bags.n_texts, -1, np.int32), 0
        for number, fold in enumerate(folds):
            fold_of[fold.held_out] = number
        for counts in bags.batches():
            own = fold_of[first : first + counts.shape[0]]
            sums = np.empty((len(own), whole.table.values.shape[1]), np.float32)
            sums[own < 0] = whole.sum(counts[own < 0])
            for i, embedding in enumerate(embeddings):
                sums[own == i] = self._sum_in_fold(embedding, bags, known[i], counts[own == i])
            first += len(sums)
            yield sums

    def _weights_from(self, bags: Bags, labels: Labels) -> np.ndarray | None:
        """Return the weights that a fit would give if it had only these labels."""
        if self.weighting != "nb":
            return self.ngram_weights_
        # From 1 up, so that the n-grams of unlabeled texts alone still count.
        return np.exp(naive_bayes_weights(bags, labels) / 2)

    def _learn_centre(self, sums: Iterable[np.ndarray]) -> None:
        if self.center:
            self.mean_ = mean_of_rows(sums, self.ngram_vectors_.shape[1])

    def _migrate(self, state: dict[str, Any], version: int) -> None:
        if version < 2 and "ngram_vectors_" in state:
            state["ngram_scales_"] = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.sparse = self._takes_counts
        tags.input_tags.two_d_array = False
        tags.target_tags.required = self._needs_labels()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
