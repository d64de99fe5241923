"""TGNRVectorizer: text guided n-gram vectors."""

import dataclasses
from collections.abc import Callable, Collection
from typing import Any, ClassVar

from sknbon._embedding.base import Training
from sknbon._embedding.ngram_choice import NgramChoice
from sknbon._embedding.text_guided import choose_subsample, count_epochs, plan_training
from sknbon._embedding.tiles import Plan
from sknbon._embedding.unsupervised import UnsupervisedVectorizer
from sknbon._runtime.parameters import check_positive


class TGNRVectorizer(UnsupervisedVectorizer):
    """Embed texts as sums of n-gram vectors that predict the texts they occur in.

    The Text Guided N-gram Representation of Li et al. [1]_. N-grams that share texts
    get similar vectors, which so capture topic and sentiment without any label.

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
        is 2 for at least 100 texts that hold 200 n-grams each or a million in all, and
        else 1.
    max_df : int or float, default=1.0
        Drop n-grams that are in more texts: a count, or a float for a share.
    max_features : int, default=None
        Keep only this many n-grams, the most frequent. Ties go alphabetically.
    n_components : int, default=500
        The length of a vector. The model takes 4 bytes per component and n-gram.
    n_epochs : int or "auto", default="auto"
        Passes over the corpus. "auto" goes from 10 for long texts or a large corpus, or 8
        if they are subsampled, to 50 for a small corpus of sentences.
    learning_rate : float, default=0.1
        The first step size. It falls linearly to 0.
    n_negatives : int, default=5
        The texts drawn as counter-examples to each true one.
    subsample : float, "auto" or None, default="auto"
        Give the commonest n-grams fewer updates, which saves time. An n-gram that is in more
        than this share of the texts, and in over 20, is trained on in each with the chance
        ``sqrt(subsample / its share)``. None trains on all, as the paper does. "auto" is
        0.02 if the texts hold 100 distinct n-grams on average and 2 million in all, else None.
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
        The row of each n-gram. Read-only, and only after a fit on texts.
    columns_ : ndarray of shape (n_ngrams,)
        The column of `X` behind each row. Only after a fit on counts.
    n_features_in_ : int
        The number of columns of `X`. Only after a fit on counts.
    min_df_ : int
        The fewest texts that an n-gram had to be in.
    subsample_ : float or None
        The share used. Not with `pretrained`.
    n_epochs_ : int
        The number of epochs run.
    loss_curve_ : list of float
        Each epoch's mean loss for one n-gram in one text.

    See Also
    --------
    LGNRVectorizer : Vectors guided by labels, for short texts and small sets.
    OneHotConcat : These vectors beside the one-hot n-grams.

    References
    ----------
    .. [1] B. Li, T. Liu, Z. Zhao, P. Wang and X. Du, "Neural Bag-of-Ngrams", AAAI 2017.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> from sknbon import TGNRVectorizer
    >>> texts = ["a fine film", "fine acting", "a dull film", "dull acting"]
    >>> model = make_pipeline(TGNRVectorizer(random_state=0), LogisticRegression())
    >>> model.fit(texts, ["good", "good", "bad", "bad"]).predict(["so dull"]).tolist()
    ['bad']
    """

    __module__ = "sknbon"
    _added_parameters: ClassVar = {
        "strip_accents": False,
        "target_type": "classes",
        "char_ngram_range": None,
        "subsample": None,
    }

    def __init__(
        self,
        *,
        ngram_range: tuple[int, int] = (1, 2),
        char_ngram_range: tuple[int, int] | None = None,
        min_df: float | str = "auto",
        max_df: float = 1.0,
        max_features: int | None = None,
        n_components: int = 500,
        n_epochs: int | str = "auto",
        learning_rate: float = 0.1,
        n_negatives: int = 5,
        subsample: float | str | None = "auto",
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
        self.char_ngram_range = char_ngram_range
        self.min_df = min_df
        self.max_df = max_df
        self.max_features = max_features
        self.n_components = n_components
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.n_negatives = n_negatives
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
        check_positive("learning_rate", self.learning_rate)
        check_positive("subsample", self.subsample, "auto", None)
        # The n-grams that only one long text holds learn it by heart, which helps no new text.
        return dataclasses.replace(super()._check_parameters(), long_text=200)

    def _plan(self, training: Training) -> Plan:
        bags = training.bags
        given = (
            choose_subsample(bags.n_texts, bags.n_pairs)
            if self.subsample == "auto"
            else self.subsample
        )
        self.subsample_ = None if given is None else float(given)
        automatic = count_epochs(bags.n_texts, bags.n_pairs, given is not None)
        self.n_epochs_ = automatic if self.n_epochs == "auto" else int(self.n_epochs)
        settings = self._settings(float(self.learning_rate))
        return plan_training(bags, settings, self.n_epochs_, self.subsample_)
