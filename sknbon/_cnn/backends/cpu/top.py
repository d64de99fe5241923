"""From pooled responses to the loss, and back.

A cell's responses z become ``z / sqrt(1 + z @ z)``, pass dropout, and meet the top
layer. The norm is one number, so each slab works out its share of the products before
the norm is known, and only those shares cross threads. BLAS is not used: its sums
depend on the batch and on the number of threads. `Activations` gives the layouts.
"""

import math
from typing import Any

import numpy as np

from sknbon._cnn.backends.cpu.adagrad import step_row
from sknbon._cnn.network.layout import SLAB
from sknbon._runtime.jit import kernel
from sknbon._runtime.random import random_bits
from sknbon._runtime.simd import fma, if_greater, load_row, multiply, splat_wide, store_row, total


@kernel("kept", "shares")
def project(
    top: np.ndarray,
    pooled: np.ndarray,
    rows: np.ndarray,
    first_slab: int,
    key: int,
    threshold: int,
    boost: float,
    kept: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Apply dropout, and write some slabs' shares. `first_slab` counts over all branches."""
    n_outputs = shares.shape[2] - 1
    n_units = top.shape[1] // n_outputs
    for slab in range(len(top)):
        weights, own_pooled, own_kept = top[slab], pooled[slab], kept[slab]
        for unit in range(n_units):  # outermost, so that its weights stay in the cache
            first = ((first_slab + slab) * n_units + unit) * SLAB
            for i, text in enumerate(rows):
                cell, text_key = np.uint64(i * n_units + unit), random_bits(key, text)
                for column in range(SLAB):
                    stays = random_bits(text_key, first + column) >= np.uint32(threshold)
                    factor = np.float32(boost) if stays else np.float32(0)
                    own_kept[cell, column] = own_pooled[cell, column] * factor
                values = load_row(own_kept, cell)
                for output in range(n_outputs):
                    row = load_row(weights, unit * n_outputs + output)
                    shares[slab, cell, output] = total(multiply(values, row))
                values = load_row(own_pooled, cell)
                shares[slab, cell, n_outputs] = total(multiply(values, values))


@kernel("sums", "scores")
def score(
    shares: np.ndarray, intercept: np.ndarray, n_units: int, sums: np.ndarray, scores: np.ndarray
) -> None:
    """Add up the slabs' shares, and write each row of `scores`."""
    n_branches, n_slabs, _, width = shares.shape
    for i in range(len(scores)):
        for output in range(width - 1):
            scores[i, output] = intercept[output]
        for branch in range(n_branches):
            for cell in range(i * n_units, (i + 1) * n_units):
                own = sums[branch, cell]
                own[:] = 0
                for slab in range(n_slabs):
                    for k in range(width):
                        own[k] += shares[branch, slab, np.uint64(cell), k]
                own[-1] = norm = np.float32(math.sqrt(1 + own[-1]))
                for output in range(width - 1):
                    scores[i, output] += own[output] / norm


@kernel("errors", "losses")
def compare(
    scores: np.ndarray,
    rows: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    output_weights: np.ndarray,
    is_squared: bool,
    errors: np.ndarray,
    losses: np.ndarray,
) -> None:
    """Write each text's weighted loss, and its gradient. `OutputTargets` explains the arrays."""
    n_outputs = scores.shape[1]
    is_exclusive = y.shape[1] < n_outputs
    for i, text in enumerate(rows):
        log_total = 0.0
        if is_exclusive and not is_squared:
            highest = -math.inf
            for output in range(n_outputs):
                highest = max(highest, scores[i, output])
            for output in range(n_outputs):
                log_total += math.exp(scores[i, output] - highest)
            log_total = highest + math.log(log_total)
        loss = 0.0
        for output in range(n_outputs):
            value: Any = np.float64(scores[i, output])
            target = 1.0 * (y[text, 0] == output) if is_exclusive else 1.0 * y[text, output]
            if is_squared:
                error = value - (2 * target - 1)
                own_loss = error * error / 2
            elif is_exclusive:
                error, own_loss = math.exp(value - log_total) - target, target * (log_total - value)
            else:
                error = 1 / (1 + math.exp(-value)) - target
                own_loss = max(value, 0) - target * value + math.log1p(math.exp(-abs(value)))
            weight = weights[text] * output_weights[output, int(target > 0.5)]
            errors[i, output] = weight * error
            loss += weight * own_loss
        losses[text] = loss


@kernel("top", "history", "gradients")
def descend_top(
    top: np.ndarray,
    history: np.ndarray,
    pooled: np.ndarray,
    kept: np.ndarray,
    sums: np.ndarray,
    errors: np.ndarray,
    boost: float,
    rate: float,
    gradients: np.ndarray,
) -> None:
    """Write the gradient of some slabs' pooled responses, and step on their top layer."""
    n_texts, n_outputs = errors.shape
    n_units = top.shape[1] // n_outputs
    zero = splat_wide(0.0)
    inverse_norms, pulls = np.empty((2, n_texts), np.float32)
    for unit in range(n_units):
        for i in range(n_texts):
            cell, pull = i * n_units + unit, np.float32(0)
            for output in range(n_outputs):
                pull -= errors[i, output] * sums[cell, output]
            inverse_norms[i] = inverse = 1 / sums[cell, n_outputs]
            pulls[i] = pull * inverse * inverse * inverse  # through the norm
        for slab in range(len(top)):
            weights, own_pooled, own_kept = top[slab], pooled[slab], kept[slab]
            own_gradients, own_history = gradients[slab], history[slab]
            for i in range(n_texts):
                cell, gradient = i * n_units + unit, zero
                for output in range(n_outputs):
                    row = load_row(weights, unit * n_outputs + output)
                    gradient = fma(splat_wide(errors[i, output]), row, gradient)
                gradient = multiply(gradient, splat_wide(boost * inverse_norms[i]))
                gradient = if_greater(load_row(own_kept, cell), zero, gradient, zero)
                gradient = fma(splat_wide(pulls[i]), load_row(own_pooled, cell), gradient)
                store_row(own_gradients, cell, gradient)
            for output in range(n_outputs):
                gradient = zero
                for i in range(n_texts):
                    error = splat_wide(errors[i, output] * inverse_norms[i])
                    gradient = fma(error, load_row(own_kept, i * n_units + unit), gradient)
                step_row(weights, own_history, unit * n_outputs + output, gradient, rate)
