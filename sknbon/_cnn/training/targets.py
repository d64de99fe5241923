"""What a network is trained toward, and how held-out scores are judged."""

import numpy as np
from scipy.special import logit

from sknbon._cnn.backends.interface import OutputTargets
from sknbon._supervised.class_weights import class_masses
from sknbon._supervised.decisions import decide
from sknbon._supervised.labels import Labels


def make_targets(labels: Labels, class_weights: np.ndarray, is_squared: bool) -> OutputTargets:
    """Return the targets on the host, with weights whose mean is 1."""
    weights, output_weights = labels.weights / labels.weights.max(), class_weights
    if labels.y.ndim == 1:
        weights = weights * class_weights[labels.y]
        output_weights = np.ones((labels.n_outputs, 2))
    if not weights.any():
        raise ValueError(
            "class_weight must give a weight above zero to some of the training texts, and of the "
            "held-out ones."
        )
    y = labels.dense().reshape(len(weights), -1).astype(np.float32)
    weights = (weights / weights.mean()).astype(np.float32)
    return OutputTargets(y, weights, output_weights.astype(np.float32), is_squared)


def prior_scores(targets: OutputTargets) -> np.ndarray:
    """Return the scores that are best for a text of which nothing is known."""
    _, weights, output_weights, is_squared = targets
    y = targets.y.astype(np.int32)
    is_exclusive = y.shape[1] < len(output_weights)
    if is_exclusive:
        masses = class_masses(y[:, 0], weights, len(output_weights)) + 0.5
        share = masses / masses.sum()
    else:
        masses = class_masses(y, weights, len(output_weights)) * output_weights + 0.5
        share = (masses[:, 1] / masses.sum(axis=1)).clip(1e-12, 1 - 1e-12)
    if is_squared:
        return 2 * share - 1
    return np.log(share) if is_exclusive else logit(share)


def judge(targets: OutputTargets, is_multilabel: bool, scores: np.ndarray) -> tuple[float, float]:
    """Return the weighted accuracy, or micro-F1 if multi-label, and a tie-break.

    On few texts the first often stands still while the network learns, and a loss on the
    margins then decides. A loss alone is no guide: it rises while accuracy still does.
    """
    y, weights = targets.y.astype(np.int32), targets.weights.astype(np.float64)
    predicted = decide(scores, is_multilabel)
    if is_multilabel:
        cells = weights[:, np.newaxis] * targets.output_weights[np.arange(y.shape[1]), y]
        score = 2 * (cells * y * predicted).sum() / ((cells * (y + predicted)).sum() or 1)
    else:
        score = np.average(predicted == y[:, 0], weights=weights)
    if y.shape == scores.shape:
        margins = scores * (2 * y - 1)
    else:
        margins = np.take_along_axis(scores, y, axis=1) - scores
    return float(score), -float(weights @ np.logaddexp(0, -margins).sum(axis=1))
