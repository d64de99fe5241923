"""suggest: the rows that are most worth labelling next."""

import heapq
import warnings
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import clone, is_classifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.utils.validation import check_is_fitted

from sknbon._bag.extractor import NgramExtractor
from sknbon._blend.rules import ClassThresholds
from sknbon._clustering.centres import MOST_CLUSTERS
from sknbon._clustering.clusterer import TextClusterer
from sknbon._runtime.frames import pick_rows
from sknbon._runtime.parameters import check_count
from sknbon._supervised.copies import find_distinct
from sknbon._text.analyzer import Analyzer
from sknbon._text.normalization import Rules
from sknbon._text.tokenizer import tokenize
from sknbon.inspection._rows import answer, as_rows, find_predictor, texts_of

_TINY = 1e-12
_CANDIDATES_PER_ROW = 10
_MOST_CANDIDATES = 4000  # whose similarities are all held


def suggest(model: Any, X: Any, n: int = 20) -> np.ndarray:
    """Return the rows to label next: those that the model is unsure of, and unlike each other.

    Of the ``10 * n`` rows with the least gap between their two best answers, it takes in turn the
    one that best stands for the others. A regressor tells no doubt, so its rows are drawn evenly.
    With no model yet, it finds `n` clusters and takes the most typical text of each.

    Parameters
    ----------
    model : estimator or None
        A fitted model of texts. A classifier needs ``predict_proba`` or ``decision_function``.
        For the first labels pass None; or a `TextClusterer`, whose parameters are used.
    X : iterable of str, list of lists of str, or DataFrame
        Rows that have no label yet.
    n : int, default=20
        How many to choose. There are fewer if `X` has fewer distinct texts.

    Returns
    -------
    rows : ndarray of shape (n,)
        Positions in `X`, the most useful first. None is empty, or a copy of another.

    Examples
    --------
    >>> from sknbon import TextClassifier
    >>> from sknbon.inspection import suggest
    >>> model = TextClassifier().fit(["a fine film", "a dull film"], ["good", "bad"])
    >>> sorted(suggest(model, ["a long film", "A long film", "", "so dull"], n=3).tolist())
    [0, 3]
    >>> texts = ["lost my card", "my card is gone", "new card", "refund me", "I want a refund"]
    >>> ["card" in texts[row] for row in suggest(None, texts, n=2)]
    [True, False]
    """
    model = TextClusterer(random_state=0) if model is None else model
    if not isinstance(model, TextClusterer):
        check_is_fitted(model)
    check_count("n", n)
    texts = texts_of(X := as_rows(X), " ")
    if isinstance(model, TextClusterer):
        tokens = Analyzer.of(model).read_quietly(texts)
    else:
        tokens = tokenize(texts, Rules(), -1)
    rows = np.random.default_rng(0).permutation(find_distinct(tokens))
    if not len(rows):
        raise ValueError("X holds no text to choose from.")
    if isinstance(model, TextClusterer):
        typical = _find_typical(model, texts, min(n, len(rows), MOST_CLUSTERS))
        return np.append(typical, rows[~np.isin(rows, typical)])[:n]
    if is_classifier(model):
        rows = rows[np.argsort(_find_gaps(model, pick_rows(X, rows)), kind="stable")]
    candidates = rows[: min(_CANDIDATES_PER_ROW * n, _MOST_CANDIDATES)]
    chosen = candidates[_cover([texts[row] for row in candidates], n)]
    return np.append(chosen, rows[len(candidates) :])[:n]


def _find_typical(clusterer: TextClusterer, texts: list[str], n: int) -> np.ndarray:
    """Return a row for each cluster, the largest first. There may be fewer than `n`."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Found only")
        fitted = clone(clusterer).set_params(n_clusters=n).fit(texts)
    return np.array([own[0] for own in fitted.cluster_examples_])


def _find_gaps(model: Any, X: Any) -> np.ndarray:
    """Return how far each row's answer is from changing."""
    _, predicted, probabilities, *_ = answer(model, X)
    if probabilities is None:
        raise ValueError(
            f"This {type(model).__name__} has neither predict_proba nor decision_function."
        )
    shape = probabilities.shape[0], -1
    values, columns = probabilities.data.reshape(shape), probabilities.indices.reshape(shape)
    ours = find_predictor(model)
    rule = ours[0].rule if ours else None
    if isinstance(rule, ClassThresholds):
        return _find_gaps_under(rule.thresholds[columns], values)
    if predicted.ndim == 2:
        cuts = np.broadcast_to(rule.cuts if rule else 0.0, probabilities.shape[1])
        return abs(logit(values) - cuts[columns]).min(axis=1)
    return np.diff(np.sort(values)[:, -2:])[:, 0]


def _find_gaps_under(thresholds: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Return the log-odds to the nearest threshold, or between two rivals that are judged alike."""
    log_odds, cuts = (logit(np.clip(own, _TINY, 1 - _TINY)) for own in (probabilities, thresholds))
    gaps = np.nanmin(abs(log_odds - cuts), axis=1, initial=np.inf)
    best_two = np.argsort(probabilities, axis=1)[:, -2:]
    are_alike = np.diff(np.take_along_axis(np.isnan(cuts), best_two, axis=1))[:, 0] == 0
    between = np.diff(np.take_along_axis(log_odds, best_two, axis=1))[:, 0]
    return np.where(are_alike, np.minimum(gaps, between), gaps)


def _cover(texts: list[str], n: int) -> list[int]:
    """Choose texts in turn, each adding most to every text's likeness to its nearest chosen one."""
    counts = NgramExtractor(ngram_range=(1, 1), char_ngram_range=(2, 5)).fit_transform(texts)
    features = TfidfTransformer(sublinear_tf=True).fit_transform(counts).astype(np.float32)
    likeness, covered, chosen = (features @ features.T).toarray(), np.zeros(len(texts)), list[int]()
    waiting = [(-np.inf, i) for i in range(len(texts))]
    while waiting and len(chosen) < n:  # a gain never grows, so an old one bounds it
        _, i = heapq.heappop(waiting)
        gain = np.maximum(likeness[i] - covered, 0).sum()
        if waiting and gain < -waiting[0][0]:
            heapq.heappush(waiting, (-gain, i))
        else:
            chosen.append(i)
            covered = np.maximum(covered, likeness[i])
    return chosen
