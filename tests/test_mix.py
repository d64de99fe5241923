"""The search for a blend's weights."""

import numpy as np
import pytest
from scipy.special import expit

from sknbon._supervised.calibration import LOG_ODDS_PER_MARGIN, Evidence, fit_mix


@pytest.mark.parametrize("n_rows", [4000, 16_000, 64_000])
@pytest.mark.parametrize("offset", [-1.5, -1.0, -0.75, 1.25])
@pytest.mark.parametrize("spread", [0.1, 0.2, 0.4])
def test_scores_that_lean_to_one_class_are_blended_well(n_rows, offset, spread):
    """Held-out scores lean so after oversampling, and a bold step then lands on a plateau."""
    generator = np.random.default_rng(0)
    signs = generator.choice([-1.0, 1.0], (n_rows, 1))
    scores = offset + spread * (0.7 * signs + generator.normal(size=(2, n_rows, 1)))

    def loss(margins):
        return np.logaddexp(0, -signs * margins).sum(), -signs * expit(-signs * margins)

    evidence = Evidence(loss, LOG_ODDS_PER_MARGIN, False, np.ones(1, bool))
    mix = fit_mix(scores.astype(np.float32), evidence, np.array([0.5, 0.5]))
    best = loss(1.4 / spread * (scores - offset).sum(axis=0))[0]
    assert loss(mix.apply(scores))[0] < 1.02 * best
