"""LGNRVectorizer: label guided n-gram vectors."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from sknbon._bag.bags import Bags
from sknbon._bag.table import Table, require_table
from sknbon._embedding.base import NgramVectorizer, Training
from sknbon._embedding.embedding import Embedding
from sknbon._embedding.label_guided import LabelDescent, Scores, to_vectors
from sknbon._embedding.ngram_choice import NgramChoice
from sknbon._runtime.parameters import check_count, check_positive
from sknbon._runtime.progress import progress_bar
from sknbon._runtime.random import draw_seed, make_generator
from sknbon._supervised.labels import Labels


class LGNRVectorizer(NgramVectorizer):
    """Embed texts as sums of n-gram vectors that predict the labels of their texts.

    The Label Guided N-gram Representation of Li et al. [1]_, a dense relative of naive
    Bayes. The paper uses it beside one-hot features, as `OneHotConcat` does.

    `X` may also be a sparse matrix of counts. Its non-zeros are then trained on, its
    values weight the sum, and the two ranges and the text parameters are unused.

    Parameters
    ----------
    ngram_range : tuple (min_n, max_n), default=(1, 2)
        The fewest and the most words in an n-gram.
    char_ngram_range : tuple (min_n, max_n), default=None
        Add subwords: the character n-grams of these lengths inside each word, which has
        "<" before it and ">" after it. They cover typos, inflections and unseen words;
        (2, 5) suits most languages. The next three parameters treat them as n-grams.
    min_df : int, float or "auto", default="auto"
        Drop n-grams that are in fewer texts: a count, or a float for a share. "auto"
        is 2 for a corpus of at least 100 texts and a million n-grams, and else 1.
    max_df : int or float, default=1.0
        Drop n-grams that are in more texts: a count, or a float for a share.
    max_features : int, default=None
        Keep only this many n-grams, the most frequent. Ties go alphabetically.
    n_components : int or "auto", default="auto"
        The length of a vector. Labels span no more directions than there are labels,
        so "auto" gives each a component, and any further ones are zero. With fewer,
        each label gets a random direction.
    n_epochs : int or "auto", default="auto"
        Passes over the corpus; "auto" is 10. More give rare n-grams longer vectors.
    learning_rate : float, default=0.2
        The step size, which is constant.
    n_negatives : int, default=5
        The n-grams set as counter-examples against each true one.
    weighting : {None, "tfidf", "nb"}, default=None
        An n-gram counts once in a text's sum, however often it occurs. "tfidf"
        multiplies it by its inverse document frequency. "nb" multiplies
        it by ``exp(w / 2)``, where w is its weight in `NBWeighter`.
    target_type : {"classes", "continuous"}, default="classes"
        With "continuous", `y` is a number for each text. Its fifths, from the lowest
        numbers up, are then the classes.
    cv : int, splitter, list of splits or None, default=5
        `fit_transform` embeds each fold's texts with vectors learnt from the other
        folds, so that a text's own label does not leak into its vector. An int gives
        shuffled, stratified folds. None is the paper's plain form.
    center : bool, default=True
        Subtract the mean of the training texts' vectors, and normalise again. This
        suits a linear classifier's default regularisation.
    norm : {"l2", None}, default="l2"
        Scale text vectors to length 1, or leave them.
    lowercase : bool, default=True
        Lower-case texts before they are split. This and the next four parameters act
        whenever a text is read, so fit again after changing one.
    strip_accents : bool or {"unicode", "ascii"}, default=False
        True, or "unicode", reads "café" as "cafe". "ascii" also drops what is left
        outside ASCII.
    preprocessor : {"html", "mail"} or callable, default=None
        "html" keeps the visible text, and "mail" also drops quoted replies: see :ref:`cleaning`.
        A callable maps a text to a text before it is split, in place of lower-casing.
    tokenizer : callable, default=None
        Maps a text to its tokens, in place of the default tokenizer and its Unicode
        normalisation.
    stop_words : "english" or list of str, default=None
        Words to remove before n-grams are formed.
    on_missing : {"error", "empty"}, default="error"
        Whether None, NaN and ``pandas.NA`` are refused, or read as empty texts.
    n_jobs : int, default=-1
        The number of threads; -1 is one for each core. It never changes the result.
    random_state : int or RandomState, default=None
        Pass an int for the same vectors on every fit.
    verbose : int, default=0
        Show a progress bar if not 0.

    Attributes
    ----------
    ngram_vectors_ : ndarray of shape (n_ngrams, n_components)
        The vector of each n-gram: float32, unless `compress` made this copy.
    ngram_scales_ : ndarray of shape (n_ngrams,) or None
        The factor on each int8 vector; None for other types.
    ngram_weights_ : ndarray of shape (n_ngrams,) or None
        The weight of each n-gram in a sum; None without `weighting`.
    mean_ : ndarray of shape (n_components,) or None
        What `center` subtracts.
    vocabulary_ : mapping of str to int
        The row of each n-gram. Read-only, and only after a fit on texts.
    columns_ : ndarray of shape (n_ngrams,)
        The column of `X` behind each row. Only after a fit on counts.
    n_features_in_ : int
        The number of columns of `X`. Only after a fit on counts.
    classes_ : ndarray of shape (n_classes,)
        The classes, or the column numbers of a multi-label `y`.
    n_components_ : int
        The length of a vector.
    min_df_ : int
        The fewest texts that an n-gram had to be in.
    n_epochs_ : int
        The number of epochs run.
    loss_curve_ : list of float
        Each epoch's mean loss for one n-gram in one text.

    See Also
    --------
    TGNRVectorizer : Vectors that need no labels, for long texts.
    OneHotConcat : These vectors beside the one-hot n-grams.

    Notes
    -----
    The label vectors are fixed, and training descends on the expectation of the
    negative-sampling loss in place of drawing samples. So all folds share one space,
    `sample_weight` is exact, and the vectors hold no sampling noise. With two classes
    they have two components, so `most_similar` finds many n-grams at a cosine near 1.

    References
    ----------
    .. [1] B. Li, T. Liu, Z. Zhao, P. Wang and X. Du, "Neural Bag-of-Ngrams", AAAI 2017.

    Examples
    --------
    >>> from sknbon import LGNRVectorizer
    >>> texts = ["a fine film", "fine acting", "a dull film", "dull acting"]
    >>> model = LGNRVectorizer().fit(texts, ["good", "good", "bad", "bad"])
    >>> str(model.classes_[model.get_vector("dull").argmax()])
    'bad'
    """

    __module__ = "sknbon"
    _added_parameters: ClassVar = {
        "strip_accents": False,
        "target_type": "classes",
        "char_ngram_range": None,
    }

    def __init__(
        self,
        *,
        ngram_range: tuple[int, int] = (1, 2),
        char_ngram_range: tuple[int, int] | None = None,
        min_df: float | str = "auto",
        max_df: float = 1.0,
        max_features: int | None = None,
        n_components: int | str = "auto",
        n_epochs: int | str = "auto",
        learning_rate: float = 0.2,
        n_negatives: int = 5,
        weighting: str | None = None,
        target_type: str = "classes",
        cv: Any = 5,
        center: bool = True,
        norm: str | None = "l2",
        lowercase: bool = True,
        strip_accents: bool | str | None = False,
        preprocessor: str | Callable[[str], str] | None = None,
        tokenizer: Callable[[str], list[str]] | None = None,
        stop_words: str | Collection[str] | None = None,
        on_missing: str = "error",
        n_jobs: int | None = -1,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.ngram_range = ngram_range
        self.char_ngram_range = char_ngram_range
        self.min_df = min_df
        self.max_df = max_df
        self.max_features = max_features
        self.n_components = n_components
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.n_negatives = n_negatives
        self.weighting = weighting
        self.target_type = target_type
        self.cv = cv
        self.center = center
        self.norm = norm
        self.lowercase = lowercase
        self.strip_accents = strip_accents
        self.preprocessor = preprocessor
        self.tokenizer = tokenizer
        self.stop_words = stop_words
        self.on_missing = on_missing
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the n-gram vectors, their weights and the centre.

        Parameters
        ----------
        X : iterable of str, list of lists of str, or sparse matrix
            The texts, their tokens, or their n-gram counts.
        y : array-like of shape (n_texts,) or (n_texts, n_labels)
            The class of each text, or a multi-label indicator matrix.
        sample_weight : array-like of shape (n_texts,), default=None
            How many times each text counts toward what is learnt from labels.

        Returns
        -------
        self : object
            The fitted vectorizer.
        """
        return self._fit(X, y, sample_weight)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        """Fit, and return the cross-fitted vectors of `X`.

        This differs from ``fit(X, y).transform(X)``: see `cv`.

        Parameters
        ----------
        X : iterable of str, list of lists of str, or sparse matrix
            As in `fit`.
        y : array-like of shape (n_texts,) or (n_texts, n_labels)
            As in `fit`.
        sample_weight : array-like of shape (n_texts,), default=None
            As in `fit`.

        Returns
        -------
        vectors : ndarray of shape (n_texts, n_components), dtype=float32
            The text vectors.
        """
        return self._fit_transform(X, y, sample_weight)

    def _check_parameters(self) -> NgramChoice:
        check_positive("learning_rate", self.learning_rate)
        check_count("n_components", self.n_components, "auto")
        return super()._check_parameters()

    def _needs_labels(self) -> bool:
        return True

    def _train(self, training: Training) -> Table:
        bags, labels = training.bags, training.labels
        assert labels is not None  # they are always needed
        n_labels = len(labels.classes)
        self.classes_ = labels.classes
        self.n_components_ = n_labels if self.n_components == "auto" else int(self.n_components)
        self.n_epochs_ = 10 if self.n_epochs == "auto" else int(self.n_epochs)
        self._label_seed_ = draw_seed(make_generator(self.random_state))
        require_table(len(bags.frequency), self.n_components_)
        losses = np.zeros((n_labels, self.n_epochs_))
        vectors = self._gather(len(bags.frequency), self._score(bags, labels, losses))
        self.loss_curve_ = losses.sum(axis=0).tolist()
        return Table(vectors)

    def _sum_in_fold(
        self, embedding: Embedding, bags: Bags, labels: Labels, counts: sparse.csr_array
    ) -> np.ndarray:
        # A group of labels at a time, so that no second table is held.
        sums = (
            (group, Table(scores).sum_rows(counts, embedding.weights, self.n_jobs))
            for group, scores in self._score(bags, labels, None)
        )
        return embedding.normalize(self._gather(counts.shape[0], sums))

    def _score(self, bags: Bags, labels: Labels, losses: np.ndarray | None) -> Iterator[Scores]:
        descent = LabelDescent(self.n_epochs_, self.learning_rate, self.n_negatives, self.n_jobs)
        presence = bags.presence(labels.memberships(), labels.weights)
        title, n_labels = type(self).__name__, len(self.classes_)
        with progress_bar(title, n_labels, "label", self.verbose) as advance:
            yield from descent.score_labels(presence, losses, advance)

    def _gather(self, n_rows: int, groups: Iterable[Scores]) -> np.ndarray:
        shape = n_rows, self.n_components_
        return to_vectors(groups, shape, len(self.classes_), self._label_seed_)
