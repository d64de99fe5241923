"""Count the labels that are probably wrong, among all those that a model disputes.

A label is taken to be either right, and so drawn from the text's probabilities, or a slip, which is
drawn from the classes' shares whatever the text. The likeliest rate of slips is fitted together
with a temperature, since a model that was calibrated on slips is too unsure of the right labels.
A right label may also be one that the model is blind to. That looks like a slip, but happens where
the model is unsure, and slips happen anywhere.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logsumexp

# Gaussian priors, under which a few rows prove nothing. The usual rate is about 4%.
_USUAL_LOG_ODDS = -3.2
_LOG_ODDS_SPREAD = 0.6
_LOG_TEMPERATURE_SPREAD = 0.5
_USUAL_BLINDNESS = -2.0  # in log-odds, where the model has no confidence at all
_BLINDNESS_SPREAD = 2.0

_SHARE_OF_FLOOR = 0.999  # so that the least likely class stays possible
_TINY = 1e-12
_N_SCALINGS = 20
_EXTRA_ROWS = 10  # for each class, so that chance moves no small one


def without_doubt(probabilities: sparse.csr_array) -> sparse.csr_array:
    """Take off the *doubt*, which all classes get evenly. It would excuse any label."""
    values = probabilities.data.reshape(probabilities.shape[0], -1)
    values = values - _SHARE_OF_FLOOR * values.min(axis=1, keepdims=True)
    arrays = values.ravel(), probabilities.indices, probabilities.indptr
    return sparse.csr_array(arrays, probabilities.shape)


def find_wrong_labels(
    probabilities: sparse.csr_array, labels: np.ndarray, confidence: np.ndarray
) -> np.ndarray:
    """Tell which labels are likelier wrong than right.

    Every row has as many probabilities: all, or its highest. `labels` are their columns.
    """
    n_rows, n_classes = probabilities.shape
    values = probabilities.data.reshape(n_rows, -1).astype(np.float64)
    given = np.maximum(probabilities[np.arange(n_rows), labels], values.min(axis=1))
    sizes = np.bincount(labels, minlength=n_classes)
    shifts = _find_shifts(probabilities, sizes)
    log_values = np.log(values + _TINY)
    log_values += shifts[probabilities.indices].reshape(values.shape)
    log_given = np.log(given + _TINY) + shifts[labels]
    log_shares = np.log(sizes[labels] / n_rows)

    def log_chances(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return those of each label as a right one, and as a slip."""
        sharpness = np.exp(point[0])
        log_right = sharpness * log_given - logsumexp(sharpness * log_values, axis=1)
        blind = expit(point[2]) * np.square(1 - confidence)
        log_right = np.logaddexp(np.log1p(-blind) + log_right, np.log(blind + _TINY) + log_shares)
        return log_expit(-point[1]) + log_right, log_expit(point[1]) + log_shares

    usual = np.array([0.0, _USUAL_LOG_ODDS, _USUAL_BLINDNESS])
    spreads = np.array([_LOG_TEMPERATURE_SPREAD, _LOG_ODDS_SPREAD, _BLINDNESS_SPREAD])

    def loss(point: np.ndarray) -> float:
        prior = np.square((point - usual) / spreads).sum() / 2
        return float(prior - np.logaddexp(*log_chances(point)).sum()) / n_rows

    found = minimize(loss, usual, bounds=[(-3, 3), (-12, 0), (-12, 12)])
    right, slip = log_chances(found.x)
    return slip > right


def _find_shifts(probabilities: sparse.csr_array, sizes: np.ndarray) -> np.ndarray:
    """Return log factors under which the classes' probabilities add up to about their sizes.

    A model with class weights favours the rare classes, which is no fault of the labels.
    """
    factors = np.ones(len(sizes))
    for _ in range(_N_SCALINGS):
        masses = (1 / (probabilities @ factors + _TINY)) @ probabilities
        factors = (sizes + _EXTRA_ROWS) / (masses + _EXTRA_ROWS)
    return np.log(factors)
