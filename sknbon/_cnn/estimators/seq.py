"""SeqCNNClassifier: regions that keep the order of their words."""

from collections.abc import Callable, Collection
from typing import Any

from sknbon._cnn.estimators.base import CNNClassifier


class SeqCNNClassifier(CNNClassifier):
    """Classify texts by short phrases, with a convolution over one-hot words.

    The seq-CNN of Johnson and Zhang [1]_. A filter has a weight for each word at each
    place in a region, so it tells "not good" from "good, not", and responds to phrases
    that it never saw.

    The weights take about ``4 * max_features * region_size * n_filters`` bytes in training,
    which is 370 MB. Under max pooling, the fitted ones take half as much.

    Parameters
    ----------
    region_size : int or tuple of int, default=3
        The words in a region. A tuple gives parallel branches, one for each size.
    stride : int, default=1
        The words from one region to the next; at most `region_size`.
    n_filters : int, default=1000
        The filters of each branch. They are computed in groups of 64.
    pooling : {"max", "average"}, default="max"
        Keep a filter's strongest response, as suits sentiment, or its mean response,
        as suits topics.
    n_pooling_units : int, default=1
        The equal parts of a text that are pooled apart, so that position can matter.
    max_features : int or None, default=30000
        Know only this many words, the most frequent. Ties go alphabetically. An
        unknown word keeps its place in the text, and adds nothing to a region.
    char_ngram_range : tuple (min_n, max_n), default=None
        Also read the 30,000 commonest subwords of these lengths, which cover typos,
        inflections and unseen words; (2, 5) suits most languages.
        A region reads those of its middle word.
    n_region_components : int or "auto", default="auto"
        The length of the region embedding that `fit` learns from `X_unlabeled`; "auto" is
        128, or 256 if `X` has two million words. Training holds a byte for each component at
        each word of `X`.
    pretrained : FrozenEstimator, default=None
        A frozen CNN that was fitted with `X_unlabeled`. Its region embedding and its way
        of splitting texts are used, and nothing that it learnt from labels.
    loss : {"log_loss", "squared_error"}, default="log_loss"
        The paper's is the squared error, here from targets of -1 and 1. It gives no
        `predict_proba`.
    alpha : float, default=0.2
        The strength of L2 regularisation of the filters, applied as weight decay: they
        shrink by ``exp(-alpha)`` an epoch at first, and by less as the rate falls.
    dropout : float, default=0.5
        The share of the pooled features that each training text hides.
    word_dropout : float, default=0.15
        The share of its distinct words that each training text reads as unknown. The last
        tenth of the epochs reads them all, as prediction will. With subwords or a region
        embedding, 30% of the other words are read by those alone.
    learning_rate : float, default=0.03
        The first step size of AdaGrad, at most 10. It falls linearly to 0.
    n_epochs : int or "auto", default="auto"
        Passes over the texts. "auto" is 20 epochs, or 10 with a region embedding, or
        enough for 100 updates if that is more.
    batch_size : int, default=100
        The texts in one step.
    class_weight : dict or "balanced", default=None
        The factor on the loss of each class's texts; "balanced" gives all classes the
        same total. With a multi-label `y` it weighs the texts that have a label against
        those that lack it, and the keys are column numbers.
    tune_thresholds : bool, default=False
        Give each label, or the second of two classes, the threshold with the best F1 on
        held-out texts. Without `X_val` or `early_stopping`, the network is then trained
        again on all of `X`, which doubles the time.
    early_stopping : bool, default=False
        Stop when the accuracy on held-out texts, or their micro-F1 with a multi-label
        `y`, no longer improves, and keep the best epoch. This holds a second copy of the
        weights.
    validation_fraction : float, default=0.1
        The stratified share of `X` that those two hold out, unless `fit` gets `X_val`.
    n_iter_no_change : int, default=5
        The epochs without improvement after which `early_stopping` stops.
    device : {"cpu", "cuda"}, default="cpu"
        Where to train and predict. "cuda" needs CuPy and an NVIDIA GPU. The fitted
        weights are NumPy arrays, so this can be changed after `fit`.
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
        Words to remove before regions are formed.
    on_missing : {"error", "empty"}, default="error"
        Whether None, NaN and ``pandas.NA`` are refused, or read as empty texts.
    n_jobs : int, default=-1
        The number of threads; -1 is one for each core. It never changes the result.
    random_state : int or RandomState, default=None
        Pass an int for the same network on every fit.
    verbose : int, default=0
        Show a progress bar if not 0.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes, or the column numbers of a multi-label `y`.
    vocabulary_ : mapping of str to int
        The rank of each known word, the commonest first; then any subwords. Read-only.
    n_region_components_ : int
        The length of the region embedding; 0 without one.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The top layer's weights for the result of `transform`. Read-only.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        Its intercepts, less any `thresholds_`. Read-only.
    stride_ : int or tuple of int
        The stride of each branch.
    n_epochs_ : int
        The number of epochs run.
    best_epoch_ : int
        The epoch whose weights were kept, counted from 1.
    loss_curve_ : list of float
        Each epoch's mean loss on the training texts, under both kinds of dropout.
    validation_scores_ : list of float or None
        Each epoch's score on the held-out texts; None without `early_stopping`.
    thresholds_ : ndarray of shape (n_labels,) or (1,)
        What `decision_function` has subtracted. Only with `tune_thresholds`. Read-only.

    See Also
    --------
    BowCNNClassifier : Wide regions without word order, for topics.

    References
    ----------
    .. [1] R. Johnson and T. Zhang, "Effective Use of Word Order for Text Categorization
       with Convolutional Neural Networks", NAACL 2015.

    Examples
    --------
    >>> from sknbon import SeqCNNClassifier
    >>> texts = ["good, not bad", "not bad at all", "bad, not good", "not good at all"]
    >>> model = SeqCNNClassifier(random_state=0).fit(texts, ["yes", "yes", "no", "no"])
    >>> model.predict(["it is not bad", "it is not good"]).tolist()
    ['yes', 'no']
    """

    __module__ = "sknbon"
    _is_bow = False

    def __init__(
        self,
        *,
        region_size: int | tuple[int, ...] = 3,
        stride: int = 1,
        n_filters: int = 1000,
        pooling: str = "max",
        n_pooling_units: int = 1,
        max_features: int | None = 30000,
        char_ngram_range: tuple[int, int] | None = None,
        n_region_components: int | str = "auto",
        pretrained: Any = None,
        loss: str = "log_loss",
        alpha: float = 0.2,
        dropout: float = 0.5,
        word_dropout: float = 0.15,
        learning_rate: float = 0.03,
        n_epochs: int | str = "auto",
        batch_size: int = 100,
        class_weight: Any = None,
        tune_thresholds: bool = False,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        device: str = "cpu",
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
        self.region_size = region_size
        self.stride = stride
        self.n_filters = n_filters
        self.pooling = pooling
        self.n_pooling_units = n_pooling_units
        self.max_features = max_features
        self.char_ngram_range = char_ngram_range
        self.n_region_components = n_region_components
        self.pretrained = pretrained
        self.loss = loss
        self.alpha = alpha
        self.dropout = dropout
        self.word_dropout = word_dropout
        self.learning_rate = learning_rate
        self.n_epochs = n_epochs
        self.batch_size = batch_size
        self.class_weight = class_weight
        self.tune_thresholds = tune_thresholds
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.device = device
        self.lowercase = lowercase
        self.strip_accents = strip_accents
        self.preprocessor = preprocessor
        self.tokenizer = tokenizer
        self.stop_words = stop_words
        self.on_missing = on_missing
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _stride_for(self, region_size: int) -> Any:
        return self.stride
