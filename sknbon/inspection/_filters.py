"""What a CNN's filters have learnt, and the text vectors that they give."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sknbon._cnn.estimators.base import CNNClassifier
from sknbon._cnn.fitted.cnn import FittedCNN
from sknbon._cnn.fitted.prediction import find_firing, pool_features
from sknbon._cnn.fitted.responses import BranchView
from sknbon._runtime.composites import steps_of
from sknbon._runtime.parameters import check_count, require
from sknbon._text.pretrained import analyzer_of
from sknbon._text.tokens import Tokens


def pooled_features(cnn: Any, texts: Any) -> np.ndarray:
    """Return the vectors that a CNN's top layer reads.

    Parameters
    ----------
    cnn : SeqCNNClassifier or BowCNNClassifier
        A fitted classifier.
    texts : iterable of str, or list of lists of str
        The texts or their tokens.

    Returns
    -------
    features : ndarray of shape (n_texts, n_features), dtype=float32
        The pooled and normalised responses, by branch, then pooling unit, then filter.
        ``features @ cnn.coef_.T + cnn.intercept_`` is the decision function.

    Examples
    --------
    >>> from sknbon import SeqCNNClassifier
    >>> from sknbon.inspection import pooled_features
    >>> cnn = SeqCNNClassifier(n_filters=50).fit(["a fine film", "a dull film"], [1, 0])
    >>> pooled_features(cnn, ["so dull"]).shape
    (1, 50)
    """
    cnn, tokens = _read(cnn, texts)
    return FittedCNN.of(cnn).run(pool_features, tokens)


def top_regions(
    cnn: Any, texts: Any, *, n_filters: int = 5, n_regions: int = 5
) -> list[dict[str, Any]]:
    """Return the regions that most excite the filters that count most for each class.

    These are Tables 5 and 6 of the CNN paper: pass training texts for the first, and
    new ones for the second. ``pandas.DataFrame`` takes the result.

    Parameters
    ----------
    cnn : SeqCNNClassifier or BowCNNClassifier
        A fitted classifier.
    texts : iterable of str, or list of lists of str
        The texts to search, or their tokens.
    n_filters : int, default=5
        The filters for each class. Those that respond to none of the texts are passed over.
    n_regions : int, default=5
        The most regions for each filter. They all differ, and come from different texts.

    Returns
    -------
    rows : list of dict
        For each class, its filters from the heaviest down. The keys are ``"class"``,
        ``"region_size"``, ``"filter"`` (its number in its branch), ``"weight"`` (in the top
        layer, summed over the pooling units), ``"regions"`` (tokens joined by spaces, the
        strongest first) and ``"responses"``.

    Examples
    --------
    >>> from sknbon import SeqCNNClassifier
    >>> from sknbon.inspection import top_regions
    >>> texts = ["a fine film", "a dull film"] * 50
    >>> cnn = SeqCNNClassifier(region_size=1, random_state=0).fit(texts, ["good", "bad"] * 50)
    >>> [(row["class"], row["regions"][0]) for row in top_regions(cnn, texts, n_filters=1)]
    [('bad', 'dull'), ('good', 'fine')]
    """
    check_count("n_filters", n_filters)
    check_count("n_regions", n_regions)
    cnn, tokens = _read(cnn, texts)
    tokens = tokens.select(np.flatnonzero(np.diff(tokens.offsets)))
    fitted = FittedCNN.of(cnn)
    network = fitted.network
    architecture = network.architecture
    shape = -1, architecture.n_branches, architecture.n_units, architecture.n_filters
    weights = cnn.coef_.reshape(shape).sum(axis=2).reshape(architecture.n_outputs, -1)
    if len(weights) < len(cnn.classes_):
        weights = np.concatenate([-weights, weights])
    firing = np.flatnonzero(fitted.run(find_firing, tokens).any(axis=0))
    heaviest = firing[np.argsort(-weights[:, firing], axis=1, kind="stable")[:, :n_filters]]
    branches, numbers = np.divmod(heaviest, architecture.n_filters)
    laid_out, found = fitted.lay_out(tokens), {}
    for branch in np.unique(branches):
        view, own = BranchView(network, laid_out, branch), np.unique(numbers[branches == branch])
        for number, responses, regions in zip(
            own, *_best_of_each_text(view, len(tokens), own), strict=True
        ):
            found[branch, number] = _strongest(view, tokens, responses, regions, n_regions)
    return [
        {
            "class": label,
            "region_size": architecture.region_sizes[branch],
            "filter": int(number),
            "weight": float(weight),
            "regions": list(found[branch, number]),
            "responses": list(found[branch, number].values()),
        }
        for i, label in enumerate(cnn.classes_.tolist())
        for branch, number, weight in zip(
            branches[i], numbers[i], weights[i, heaviest[i]], strict=True
        )
    ]


def _read(model: Any, texts: Any) -> tuple[CNNClassifier, Tokens]:
    steps = steps_of(model)
    holds = len(steps) == 1 and isinstance(steps[0], CNNClassifier)
    require(holds, "cnn", model, "a SeqCNNClassifier or a BowCNNClassifier")
    check_is_fitted(steps[0])
    return steps[0], analyzer_of(steps[0]).read(texts, "texts")


def _best_of_each_text(
    view: BranchView, n_texts: int, filters: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return, as (n_filters, n_texts), the strongest response and the region that gave it."""
    best = np.zeros((n_texts, len(filters)))
    winners = np.zeros(best.shape, np.int64)
    for run, responses in view.respond(np.arange(len(view.firsts)), filters):
        texts = view.text_of[run]
        own, firsts = np.unique(texts, return_index=True)
        best[own] = np.maximum(best[own], np.maximum.reduceat(responses, firsts))
        region, column = np.nonzero((responses == best[texts]) & (responses > 0))
        winners[texts[region], column] = run[region]
    return best.T, winners.T


def _strongest(
    view: BranchView, tokens: Tokens, responses: np.ndarray, regions: np.ndarray, n_regions: int
) -> dict[str, float]:
    """Return the distinct regions of the highest responses, with those."""
    strongest: dict[str, float] = {}
    for text in np.argsort(-responses, kind="stable"):
        if len(strongest) == n_regions or responses[text] == 0:
            break
        ids = tokens.ids[view.firsts[regions[text]] : view.stops[regions[text]]]
        strongest.setdefault(" ".join(tokens.words[i] for i in ids), float(responses[text]))
    return strongest
