"""CGNRVectorizer: context guided n-gram vectors."""

from collections.abc import Callable, Collection
from typing import Any, ClassVar

from sknbon._bag.documents import Documents
from sknbon._embedding.base import Training
from sknbon._embedding.context_guided import Occurrences, choose_rate, count_epochs, run_epochs
from sknbon._embedding.ngram_choice import NgramChoice
from sknbon._embedding.tiles import Descent, Plan
from sknbon._embedding.unsupervised import UnsupervisedVectorizer
from sknbon._runtime.parameters import check_count, check_positive


class CGNRVectorizer(UnsupervisedVectorizer):
    """Embed texts as sums of n-gram vectors that predict the n-grams around them.

    The Context Guided N-gram Representation of Li et al. [1]_: skip-gram, with n-grams
    for words. N-grams that can take each other's place get similar vectors, "good" and
    "bad" among them, so it suits looking up n-grams better than classifying texts.

    Parameters
    ----------
    ngram_range : tuple (min_n, max_n), default=(1, 2)
        The fewest and the most words in an n-gram.
    min_df : int, float or "auto", default="auto"
        Drop n-grams that are in fewer texts: a count, or a float for a share. "auto"
        is 2 for a corpus of at least 100 texts and a million n-grams, and else 1.
    max_df : int or float, default=1.0
        Drop n-grams that are in more texts: a count, or a float for a share.
    max_features : int, default=None
        Keep only this many n-grams, the most frequent. Ties go alphabetically.
    n_components : int, default=500
        The length of a vector. The model takes 4 bytes per component and n-gram.
    n_epochs : int or "auto", default="auto"
        Passes over the corpus. "auto" goes from 2 for a large corpus to 10 for a small one.
    learning_rate : float or "auto", default="auto"
        The first step size. It falls linearly to 0. "auto" is 0.075 up to bigrams. Each
        token has more pairs with longer n-grams, and the rate falls in proportion.
    n_negatives : int, default=5
        The n-grams drawn as counter-examples to each true context.
    window : int, default=5
        How many tokens the context reaches on each side of an n-gram, at most. It
        is cut to the length of the longest text.
    subsample : float or None, default=1e-4
        An n-gram found at more than about this share of the tokens has some of its
        occurrences skipped, by word2vec's rule, unless it is rare (under about 50
        occurrences). None trains on all.
    weighting : {None, "tfidf", "nb"}, default=None
        An n-gram counts once in a text's sum, however often it occurs. "tfidf"
        multiplies it by its inverse document frequency. "nb" needs `y`, and multiplies
        it by ``exp(w / 2)``, where w is its weight in `NBWeighter`.
    target_type : {"classes", "continuous"}, default="classes"
        With "continuous", `y` is a number for each text. Its fifths, from the lowest
        numbers up, are then the classes for "nb".
    cv : int, splitter, list of splits or None, default=5
        With "nb", `fit_transform` weights each fold's texts by the labels of the other
        folds, so that a text's own label does not leak into its vector. An int gives
        shuffled, stratified folds. None is the paper's plain form.
    center : bool, default=True
        Subtract the mean of the training texts' vectors, and normalise again. This
        suits a linear classifier's default regularisation.
    norm : {"l2", None}, default="l2"
        Scale text vectors to length 1, or leave them.
    pretrained : FrozenEstimator, default=None
        A frozen vectorizer, fitted on texts, whose n-grams, vectors and way of
        splitting texts are used in place of the parameters here. `fit` then learns
        only the weights and the centre.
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
        The row of each n-gram. Read-only.
    min_df_ : int
        The fewest texts that an n-gram had to be in.
    learning_rate_ : float
        The first step size used. Not with `pretrained`.
    n_epochs_ : int
        The number of epochs run.
    loss_curve_ : list of float
        Each epoch's mean loss for one n-gram and one of its contexts.

    See Also
    --------
    TGNRVectorizer : Vectors guided by whole texts, which classify better.

    Notes
    -----
    The paper's Equation 2 bounds the offset t of a context of m words from a target of
    n words by ``-window < t < window + n - m``. We read both bounds as inclusive, since
    its Figure 3 shows contexts at ``window=1``, where strict bounds would leave a word
    none. So a context is an n-gram of any length within `window` tokens of the target:
    it may overlap the target, but is not the target itself. As in word2vec, the reach
    is drawn anew from 1 to `window` at each token, which favours near contexts.

    References
    ----------
    .. [1] B. Li, T. Liu, Z. Zhao, P. Wang and X. Du, "Neural Bag-of-Ngrams", AAAI 2017.

    Examples
    --------
    >>> from sknbon import CGNRVectorizer
    >>> texts = ["a good film", "a bad film", "we saw it twice"] * 50
    >>> model = CGNRVectorizer(ngram_range=(1, 1), subsample=None, random_state=0).fit(texts)
    >>> model.most_similar("good", topn=1)[0][0]
    'bad'
    """

    __module__ = "sknbon"
    _takes_counts: ClassVar = False

    def __init__(
        self,
        *,
        ngram_range: tuple[int, int] = (1, 2),
        min_df: float | str = "auto",
        max_df: float = 1.0,
        max_features: int | None = None,
        n_components: int = 500,
        n_epochs: int | str = "auto",
        learning_rate: float | str = "auto",
        n_negatives: int = 5,
        window: int = 5,
        subsample: float | None = 1e-4,
        weighting: str | None = None,
        target_type: str = "classes",
        cv: Any = 5,
        center: bool = True,
        norm: str | None = "l2",
        pretrained: Any = None,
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
        self.min_df = min_df
        self.max_df = max_df
        self.max_features = max_features
        self.n_components = n_components
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.n_negatives = n_negatives
        self.window = window
        self.subsample = subsample
        self.weighting = weighting
        self.target_type = target_type
        self.cv = cv
        self.center = center
        self.norm = norm
        self.pretrained = pretrained
        self.lowercase = lowercase
        self.strip_accents = strip_accents
        self.preprocessor = preprocessor
        self.tokenizer = tokenizer
        self.stop_words = stop_words
        self.on_missing = on_missing
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _check_parameters(self) -> NgramChoice:
        check_positive("learning_rate", self.learning_rate, "auto")
        check_count("window", self.window)
        check_positive("subsample", self.subsample, None)
        return super()._check_parameters()

    def _plan(self, training: Training) -> Plan:
        assert isinstance(training.documents, Documents)  # neither counts nor a cluster
        tokens, n_ngrams = training.documents.tokens, len(self.vocabulary_)
        found = Occurrences(self.vocabulary_.locate(tokens, self.n_jobs), tokens.offsets, n_ngrams)
        self.n_epochs_ = count_epochs(found) if self.n_epochs == "auto" else int(self.n_epochs)
        rate = self.learning_rate
        self.learning_rate_ = choose_rate(found) if rate == "auto" else float(rate)
        # Not quite zero, so that an n-gram with no context still has a direction.
        descent = Descent.start(self._settings(self.learning_rate_), (n_ngrams,) * 2, (0.01, 1.0))
        epochs = run_epochs(descent, found, int(self.window), self.subsample, self.n_epochs_)
        return Plan(epochs, descent.finish)
