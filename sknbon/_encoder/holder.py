"""EncoderHolder: how an estimator with the parameter ``encoder`` is cloned and saved."""

import os
from typing import Any, Self

from sknbon._encoder.parameter import is_named
from sknbon._runtime.estimator import Estimator, copy_estimator


class EncoderHolder(Estimator):
    """An estimator that uses its encoder as it is."""

    encoder: Any

    def __sklearn_clone__(self) -> Self:
        """Share the encoder, which no fit changes. A copy would be large, or would lose its fit."""
        bare = copy_estimator(self)
        bare.encoder = None
        new = super(EncoderHolder, bare).__sklearn_clone__()
        new.encoder = self.encoder
        return new

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if is_named(self.encoder):
            state["encoder"] = os.fspath(self.encoder)  # a path's class belongs to one system
        return state
