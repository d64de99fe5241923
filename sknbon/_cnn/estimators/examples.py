"""Labelled texts, to train on or to hold out."""

from typing import Any, NamedTuple, Self

import numpy as np

from sknbon._bag.documents import read
from sknbon._supervised.labels import Labels, check_labels_like
from sknbon._text.analyzer import Analyzer
from sknbon._text.tokens import Tokens


class Examples(NamedTuple):
    """Texts and their labels."""

    tokens: Tokens
    labels: Labels

    def select(self, mask: np.ndarray) -> Self:
        """Return the examples where `mask` is true."""
        if mask.all():
            return self
        return type(self)(self.tokens.select(np.flatnonzero(mask)), self.labels[mask])


def check_validation(X_val: Any, y_val: Any, are_used: bool) -> None:
    """Refuse held-out texts that nothing would use, or that lack their labels."""
    if not are_used and (X_val is not None or y_val is not None):
        raise ValueError("X_val and y_val need early_stopping or tune_thresholds.")
    if (X_val is None) != (y_val is None):
        raise ValueError("X_val and y_val must be passed together.")


def read_validation(analyzer: Analyzer, X_val: Any, y_val: Any, labels: Labels) -> Examples:
    """Check held-out texts, whose labels must be of the kind of `labels`."""
    tokens = read(X_val, analyzer, "X_val").tokens
    if not len(tokens):
        raise ValueError("X_val holds no texts. Leave it out to hold out a part of X.")
    return Examples(tokens, check_labels_like(labels, y_val, "y_val", len(tokens)))
