"""TextClassifier: one line that chooses for the user."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sknbon._blend.base import BlendEstimator
from sknbon._blend.fitting import Fit
from sknbon._blend.folds import has_estimate
from sknbon._blend.goals import Goals, check_unsure, choose_thresholds, score_under
from sknbon._blend.links import Link
from sknbon._blend.out_of_fold import OutOfFold
from sknbon._blend.parameters import HoldsOut, Parameters
from sknbon._blend.predictor import Predictor
from sknbon._blend.rules import BestClass, ClassThresholds, LabelThresholds, Rule
from sknbon._frames.label_columns import label_names, score_labels
from sknbon._runtime.estimator import copy_estimator, require_array
from sknbon._runtime.parameters import check_count, is_number, require
from sknbon._runtime.sparse import as_output
from sknbon._supervised.class_weights import check_class_weight, weigh_classes
from sknbon._supervised.confidence import accuracy_by_confidence, least_confidence
from sknbon._supervised.labels import check_labels, read_target
from sknbon._supervised.targets import ClassTargets
from sknbon._supervised.track_record import TrackRecord

_FEWEST_SPARSE_LABELS = 5000


class TextClassifier(ClassifierMixin, BlendEstimator):
    """Classify texts in any language, with nothing to choose or tune.

    It trains several models on part of the texts, and weighs them by how well they score
    the rest. That also sets the regularisation, calibrates the probabilities and estimates
    the accuracy. It takes two classes, many classes, or several labels a text.

    Parameters
    ----------
    preset : {"fast", "accurate"}, default="fast"
        The models to blend. "fast" has linear ones, and trains in seconds. "accurate" adds
        a CNN, and TGNR if the texts are long, where they help. It takes several times as long.
        With over 500 classes or labels it adds nothing.
    encoder : str, path or object, default=None
        A pretrained model whose vectors join the blend: the name or the folder of a
        sentence-transformers model, which needs the extra ``encoder``; a fitted transformer; or
        any object with ``encode``. It reads the texts as they were given, or as a named
        `preprocessor` leaves them, and must not have learnt from their labels. Its own rounding may
        depend on the batch. See :ref:`encoders`.
    fine_tune : bool, default=False
        Train a private copy of a sentence-transformers `encoder` on the labels. If held-out texts
        do better without that, the model is the one that False gives. See :ref:`fine-tuning`.
    distill : bool, default=False
        Keep only a fast model of n-grams, which needs no encoder. It gets what an `encoder` knows
        of single words, and learns from the whole blend's labels for any ``X_unlabeled``. It
        needs at least one of the two. See :ref:`students`.
    ngram_range : tuple (min_n, max_n) or "auto", default="auto"
        The fewest and the most words in an n-gram. "auto" is (1, 2), or (1, 3) for long
        texts with a million words for each class.
    char_ngram_range : tuple (min_n, max_n), "auto" or None, default="auto"
        The lengths of subwords, which cover typos, inflections and unseen words. Several
        lengths bring n-grams of the words' stems and ends with them. "auto" is (2, 5); one
        length for many classes of long texts; or None where `ngram_range` would be (1, 3).
    class_weight : dict or "balanced", default=None
        The factor on the loss of each class's texts; "balanced" gives all classes the
        same total, and the probabilities are then those for classes of equal size. With a
        multi-label `y` it weighs the texts that have a label against those that lack it,
        and the keys are those of `classes_`.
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
    classes_ : ndarray of shape (n_classes,)
        The classes. For a multi-label `y`, its column names if it is a frame, or else numbers.
    validation_score_ : float
        An estimate of `score` on new texts, from held-out ones.
    thresholds_ : ndarray of shape (n_labels,)
        For a multi-label `y`, the probability above which each label applies, tuned for F1.
        Otherwise only after `with_thresholds`, with NaN for a class that has none. Changing them
        changes the answers, and no probability.
    unsure_ : object
        The answer where no class reaches its threshold. Only after `with_thresholds`.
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
    TextRegressor : The same for a numeric target.
    sknbon.inspection.explain : The words behind a prediction.

    Examples
    --------
    >>> from sknbon import TextClassifier
    >>> texts = ["lost my card", "my card is gone", "refund the payment", "I want a refund"]
    >>> model = TextClassifier(random_state=0).fit(texts, ["card", "card", "refund", "refund"])
    >>> model.predict(["Refnud please!", "where are my cards?"]).tolist()
    ['refund', 'card']
    """

    __module__ = "sknbon"

    _parts: ClassVar = BlendEstimator._parts | {"_record_": TrackRecord}  # noqa: SLF001  # our base

    _link_: Link
    _record_: TrackRecord | None

    def __init__(
        self,
        *,
        preset: str = "fast",
        encoder: Any = None,
        fine_tune: bool = False,
        distill: bool = False,
        ngram_range: tuple[int, int] | str = "auto",
        char_ngram_range: tuple[int, int] | str | None = "auto",
        class_weight: Any = None,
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
        self.class_weight = class_weight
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

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the calibrated scores, which are log-odds.

        Parameters
        ----------
        X : iterable of str, list of lists of str, or DataFrame
            The texts, their tokens, or a frame that has the columns of the fit.

        Returns
        -------
        scores : ndarray of shape (n_texts,) or (n_texts, n_classes), dtype=float64
            With two classes, one score, which is above 0 for ``classes_[1]``. With more, the
            highest wins. That holds until `with_thresholds` gives classes a rule. A label's score
            is shifted so that it applies above 0.
        """
        margins = self._predictor().margins(X)
        return margins[:, 0] if margins.shape[1] == 1 else margins

    def predict(self, X: Any) -> np.ndarray:
        """Return the class, or the labels, of each text.

        Parameters
        ----------
        X : iterable of str, list of lists of str, or DataFrame
            The texts, their tokens, or a frame that has the columns of the fit.

        Returns
        -------
        y : ndarray of shape (n_texts,) or (n_texts, n_labels)
            Members of `classes_` or any `unsure_`; or an indicator matrix. From 5,000 labels on,
            that is sparse.
        """
        predictor = self._predictor()
        if not predictor.is_multilabel:
            return predictor.predict(X)
        if len(self.classes_) < _FEWEST_SPARSE_LABELS:
            return predictor.indicators(X)
        return as_output(predictor.predict(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the calibrated probability of each class or label.

        Parameters
        ----------
        X : iterable of str, list of lists of str, or DataFrame
            The texts, their tokens, or a frame that has the columns of the fit.

        Returns
        -------
        probabilities : ndarray of shape (n_texts, n_classes), dtype=float64
            In the order of `classes_`.
        """
        return self._predictor().probabilities(X)

    def predict_top(self, X: Any, k: int = 5) -> tuple[np.ndarray, np.ndarray]:
        """Return each text's likeliest classes or labels, and their probabilities.

        Unlike `predict_proba`, it never holds a value for every text and class.

        Parameters
        ----------
        X : iterable of str, list of lists of str, or DataFrame
            The texts, their tokens, or a frame that has the columns of the fit.
        k : int, default=5
            How many to give for each text. With fewer classes, all are given.

        Returns
        -------
        labels : ndarray of shape (n_texts, k)
            Members of `classes_`, the likeliest first.
        probabilities : ndarray of shape (n_texts, k), dtype=float64
            Their values in `predict_proba`.

        Examples
        --------
        >>> from sknbon import TextClassifier
        >>> model = TextClassifier().fit(["lost card", "late refund", "no login"], ["a", "b", "c"])
        >>> labels, probabilities = model.predict_top(["a late refund for my card"], k=2)
        >>> labels.tolist()
        [['b', 'a']]
        """
        check_count("k", k)
        best, probabilities = self._predictor().top(X, k)
        return self.classes_[best], probabilities

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. With several labels a text, all must be right.

        Parameters
        ----------
        X : iterable of str, list of lists of str, or DataFrame
            The texts, their tokens, or a frame that has the columns of the fit.
        y : array-like of shape (n_texts,) or (n_texts, n_labels)
            The true classes, or an indicator matrix, which may be sparse. A frame's columns are
            matched by name with those of the fit.
        sample_weight : array-like of shape (n_texts,), default=None
            The weight of each text.

        Returns
        -------
        score : float
            The share of the texts that get the right answer. An unsure one is not right.
        """
        predictor = self._predictor()
        predicted = predictor.predict(X)
        if predictor.is_multilabel:
            return score_labels(y, predicted, self.classes_, sample_weight)
        if getattr(self, "unsure_", None) is not None:  # it may be of another type than y
            is_right = read_target(self, y, len(predicted), narrow=False) == predicted
            return float(np.average(is_right, weights=sample_weight))
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def with_thresholds(
        self,
        thresholds: Any = None,
        *,
        precision: Any = None,
        recall: Any = None,
        unsure: Any = None,
    ) -> Self:
        """Return a copy that decides by a threshold on each class's probability.

        `predict`, `score`, reports, `compress` and ONNX all follow that rule, and no probability
        changes. A new fit forgets it. See :ref:`thresholds` for how it decides.

        Each of the first three is a dict by class, or a number for all the classes that no dict
        names. Any other class has no threshold, so a second call replaces the rule. With several
        labels a text, any other label keeps its own.

        Parameters
        ----------
        thresholds : float or dict, default=None
            The probability from which a class is given.
        precision : float or dict, default=None
            The share of a class's answers that should be right. It gets the lowest threshold at
            which the fit's held-out rows had that.
        recall : float or dict, default=None
            The share of a class's texts that should be found. It gets the highest threshold at
            which the held-out rows had that.
        unsure : str or number, default=None
            The answer where the likeliest class misses its threshold, and no other reaches its
            own. It is needed if every class has one, and is not for several labels a text.

        Returns
        -------
        estimator : object
            A fitted copy. Its `validation_score_` is that under the rule, or NaN if a threshold is
            lower than the held-out probabilities that the model has kept.

        Raises
        ------
        ValueError
            If the held-out rows cannot support a target. It says what they do support.

        Examples
        --------
        >>> from sknbon import TextClassifier
        >>> from sknbon.datasets import load_docstrings
        >>> model = TextClassifier(random_state=0).fit(*load_docstrings(return_X_y=True))
        >>> careful = model.with_thresholds(precision=0.9, unsure="ask a person")
        >>> careful.predict(["Hello"]).tolist()
        ['ask a person']
        """
        check_is_fitted(self)
        is_multilabel, classes = self._link_.is_multilabel, self.classes_.tolist()
        unsure = check_unsure(unsure, is_multilabel)
        given = {"thresholds": thresholds, "precision": precision, "recall": recall}
        goals = Goals.of(classes, given, unsure)
        found = goals.thresholds
        if not is_multilabel:  # a missing `unsure` comes before a target that is out of reach
            ClassThresholds.of(
                self.classes_, np.where(goals.has_target, 1, found), unsure, self._link_
            )
        if goals.has_target.any():
            if self._record_ is None:
                raise ValueError(
                    "This model has no held-out rows to choose a threshold by: each class had one "
                    "text, or version 0.3.0 or earlier fitted it. Fit it again, or pass thresholds."
                )
            found = choose_thresholds(
                goals, self._record_, classes, is_multilabel, unsure is not None
            )

        ruled = copy_estimator(self)
        ruled.thresholds_ = found
        if is_multilabel:
            ruled.thresholds_ = np.where(np.isnan(found), self.thresholds_, found)
        else:
            ruled.unsure_ = unsure
        if is_multilabel and (earlier := request_of(self)):
            goals = Goals.of(classes, {kind: earlier[kind] for kind in given}, None).updated(goals)
        # In pairs, since a saved dict's keys may be turned into strings.
        ruled._request_ = {"unsure": unsure} | {
            kind: [[classes[i], own[i].item()] for i in np.flatnonzero(~np.isnan(own))]
            for kind, own in goals._asdict().items()
        }
        ruled.validation_score_ = score_under(Predictor.of(ruled).rule, self._record_)
        return ruled

    def confidence_threshold(self, accuracy: float) -> float:
        """Return the top probability from which held-out answers were this accurate.

        Accept an answer if ``predict_proba(X).max(axis=1)`` is at least this, and send the
        other texts to a person. It is not for a multi-label target. The accuracy is that of all
        classes together, so a rare one may be mostly wrong: `with_thresholds` has one for each.

        Parameters
        ----------
        accuracy : float
            The share of the accepted answers that should be right, from 0 to 1.

        Returns
        -------
        threshold : float
            The lowest such probability. It is infinity, which accepts nothing, if too few
            held-out answers were that accurate.

        Examples
        --------
        >>> from sknbon import TextClassifier
        >>> from sknbon.datasets import load_docstrings
        >>> model = TextClassifier(random_state=0).fit(*load_docstrings(return_X_y=True))
        >>> 0 < model.confidence_threshold(0.9) < model.confidence_threshold(0.99) < 1
        True
        """
        check_is_fitted(self)
        holds = is_number(accuracy) and 0 <= accuracy <= 1
        require(holds, "accuracy", accuracy, "a number from 0 to 1")
        if self._link_.is_multilabel:
            raise ValueError(
                "confidence_threshold needs one class for each text, but this model was fitted "
                "on a multi-label y. Use predict_proba's probability of each label."
            )
        return least_confidence(self._confidence_curve_, accuracy)

    def _check_parameters(self, holds_out: HoldsOut) -> Parameters:
        check_class_weight(self.class_weight)
        return super()._check_parameters(holds_out)

    def _read_targets(self, y: Any, weights: np.ndarray, rows: np.ndarray) -> ClassTargets:
        labels = check_labels(self, y, weights)[rows]
        if labels.is_multilabel and (names := label_names(y)) is not None:
            labels = replace(labels, classes=names)
        self.classes_ = labels.classes
        return ClassTargets.of(labels, weigh_classes(self.class_weight, labels))

    def _conclude(self, fit: Fit, targets: ClassTargets) -> OutOfFold:
        held_out = fit.held_out
        labels = targets.labels[held_out.rows]
        probabilities = held_out.probabilities()
        self._blend_ = fit.blend
        self._link_ = Link(labels.is_multilabel, held_out.doubt)
        if labels.is_multilabel:
            # With weights, the user has said where to cut.
            cuts = np.zeros(labels.n_outputs) if self.class_weight else held_out.find_cuts()
            self.thresholds_ = expit(cuts)
            predicted = held_out.labels_above(cuts)
            is_right = (sparse.csr_array(predicted) != labels.y).sum(axis=1) == 0
        else:
            best = held_out.best_classes()
            predicted = self.classes_[best]
            is_right = best == labels.y
            confidence = probabilities[np.arange(len(best)), best]
            self._confidence_curve_ = accuracy_by_confidence(confidence, is_right, labels.weights)
        self.validation_score_ = float(np.average(is_right, weights=labels.weights))
        self._record_ = None
        if has_estimate(held_out.is_fair):
            truth = (
                labels.y
                if labels.is_multilabel
                else sparse.eye_array(len(self.classes_), format="csr")[labels.y]
            )
            self._record_ = TrackRecord.of(probabilities, truth, labels.weights, held_out.is_fair)
        return OutOfFold(held_out.rows, predicted, probabilities)

    def _rule(self) -> Rule:
        require_array("classes_", self.classes_, (max(2, self._blend_.n_outputs),))
        if self._link_.is_multilabel:
            return LabelThresholds.of(self.classes_, self.thresholds_)
        if hasattr(self, "unsure_"):
            return ClassThresholds.of(self.classes_, self.thresholds_, self.unsure_, self._link_)
        return BestClass(self.classes_)

    def _migrate(self, state: dict[str, Any], version: int) -> None:
        super()._migrate(state, version)
        if "_blend_" in state:
            state.setdefault("_record_", None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def request_of(model: Any) -> dict[str, Any] | None:
    """Return the arguments of `with_thresholds` that give a new fit a model's rule, if any."""
    if (request := getattr(model, "_request_", None)) is None:
        return None
    return {kind: own if kind == "unsure" else dict(own) for kind, own in request.items()}


def record_of(model: Any) -> TrackRecord | None:
    """Return what a model has kept of its held-out rows, if anything."""
    return getattr(model, "_record_", None)
