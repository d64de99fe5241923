"""TextRegressor: one line that predicts a number from a text."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from sknbon._blend.base import BlendEstimator
from sknbon._blend.fitting import Fit
from sknbon._blend.out_of_fold import OutOfFold
from sknbon._blend.rules import Number, Rule
from sknbon._supervised.numbers import check_numbers
from sknbon._supervised.targets import NumberTargets


class TextRegressor(RegressorMixin, BlendEstimator):
    """Predict a number from a text in any language, with nothing to choose or tune.

    It is `TextClassifier` with the squared error: it trains several models on part of the
    texts, and weighs them by how well they predict the rest. For a skewed target, such as a
    price, wrap it in a ``TransformedTargetRegressor`` that takes the logarithm.

    Parameters
    ----------
    preset : {"fast", "accurate"}, default="fast"
        The models to blend. "fast" has linear ones, and trains in seconds. "accurate" adds
        a CNN, and TGNR if the texts are long, where they help. It takes several times as long.
    encoder : str, path or object, default=None
        A pretrained model whose vectors join the blend: the name or the folder of a
        sentence-transformers model, which needs the extra ``encoder``; a fitted transformer; or
        any object with ``encode``. It reads the texts as they were given, and must not have learnt
        from their labels. Its own rounding may depend on the batch. See :ref:`encoders`.
    fine_tune : bool, default=False
        Train a private copy of a sentence-transformers `encoder` on the labels. If held-out texts
        do better without that, the model is the one that False gives. See :ref:`fine-tuning`.
    distill : bool, default=False
        Keep only a fast model of n-grams, which needs no encoder. It gets what an `encoder` knows
        of single words, and learns from the whole blend's labels for any ``X_unlabeled``. It
        needs at least one of the two. See :ref:`students`.
    ngram_range : tuple (min_n, max_n) or "auto", default="auto"
        The fewest and the most words in an n-gram. "auto" is (1, 2), or (1, 3) for long
        texts with two million words in all.
    char_ngram_range : tuple (min_n, max_n), "auto" or None, default="auto"
        The lengths of subwords, which cover typos, inflections and unseen words. Several
        lengths bring n-grams of the words' stems and ends with them. "auto" is (2, 5), or None
        where `ngram_range` would be (1, 3).
    device : {"cpu", "cuda"}, default="cpu"
        Where to train a CNN, which predicts on the CPU; and where to run and tune a named
        encoder, which predicts on the CPU if there is then no GPU.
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
        The number of threads; -1 is one for each core. It changes no result, but through an
        encoder's rounding.
    random_state : int or RandomState, default=None
        Pass an int for the same model on every fit.
    verbose : int, default=0
        From 1, show a progress bar. From 2, first print what will be trained.

    Attributes
    ----------
    validation_score_ : float
        An estimate of `score`, which is R², on new texts, from held-out ones.
    fine_tuned_ : bool
        Whether the encoder was tuned, for the blend or for its teacher.
    ngram_range_ : tuple (min_n, max_n)
        The lengths of n-grams used.
    char_ngram_range_ : tuple (min_n, max_n) or None
        The lengths of subwords used.
    feature_names_in_ : ndarray of shape (n_columns,)
        The names of the columns of `X`. Only after a fit on a frame.

    See Also
    --------
    TextClassifier : The same for classes and labels.
    sknbon.inspection.explain : The words behind a prediction.

    Examples
    --------
    >>> from sknbon import TextRegressor
    >>> texts = ["superb meal", "superb staff", "awful meal", "awful staff"]
    >>> model = TextRegressor(random_state=0).fit(texts, [5, 4.5, 1, 1.5])
    >>> good, bad = model.predict(["Superb!", "just awfull"])
    >>> bool(good > 3 > bad)
    True
    """

    __module__ = "sknbon"

    def __init__(
        self,
        *,
        preset: str = "fast",
        encoder: Any = None,
        fine_tune: bool = False,
        distill: bool = False,
        ngram_range: tuple[int, int] | str = "auto",
        char_ngram_range: tuple[int, int] | str | None = "auto",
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
        self.preset = preset
        self.encoder = encoder
        self.fine_tune = fine_tune
        self.distill = distill
        self.ngram_range = ngram_range
        self.char_ngram_range = char_ngram_range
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

    def predict(self, X: Any) -> np.ndarray:
        """Return the number for each text.

        Parameters
        ----------
        X : iterable of str, list of lists of str, or DataFrame
            The texts, their tokens, or a frame that has the columns of the fit.

        Returns
        -------
        y : ndarray of shape (n_texts,), dtype=float64
            The predictions. They may lie a little outside the range of the training target.
        """
        return self._predictor().predict(X)

    def _read_targets(self, y: Any, weights: np.ndarray, rows: np.ndarray) -> NumberTargets:
        return NumberTargets.of(check_numbers(self, y, len(weights))[rows], weights[rows])

    def _conclude(self, fit: Fit, targets: NumberTargets) -> OutOfFold:
        intercept = targets.mean + targets.spread * fit.blend.intercept
        self._blend_ = replace(fit.blend, intercept=intercept, scale=float(targets.spread))
        self._link_ = None
        rows = fit.held_out.rows
        scores = fit.held_out.scores[:, 0]
        self.validation_score_ = float("nan")
        if len(rows) > 1:
            weights = targets.labels.weights[rows]
            score = r2_score(targets.values[rows], scores, sample_weight=weights)
            self.validation_score_ = float(score)
        return OutOfFold(rows, targets.mean + targets.spread * scores)

    def _rule(self) -> Rule:
        return Number()
