"""Predictor: all that a fitted TextClassifier or TextRegressor needs to answer."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sknbon._blend.blend import Blend
from sknbon._blend.links import Link
from sknbon._blend.reader import Reader
from sknbon._blend.rules import Rule
from sknbon._frames.records import Records, RowTerms
from sknbon._runtime.memory import require_memory
from sknbon._runtime.sparse import stack

_SCORES_UNCHECKED = 2**24  # asking for the free memory would slow a small batch


class Answers(NamedTuple):
    """The rule's answers, with each row's likeliest classes by position, and how likely."""

    predicted: Any
    best: np.ndarray
    probabilities: np.ndarray


class Predictor(NamedTuple):
    """It reads rows, scores them, and turns the scores into probabilities and into answers."""

    reader: Reader
    blend: Blend
    link: Link | None  # numbers have no probabilities
    rule: Rule

    @staticmethod
    def of(estimator: Any) -> "Predictor":
        """Return that of a fitted estimator, under its present parameters and attributes."""
        return estimator._predictor()  # noqa: SLF001  # its parts change between releases

    @property
    def is_multilabel(self) -> bool:
        """Whether a text can have any number of labels."""
        return self.link is not None and self.link.is_multilabel

    def predict(self, X: Any) -> Any:
        """Return the rule's answers. Several labels a text come as a sparse matrix."""
        records = self.reader.read(X)
        return stack(self.blend.map_batches(records, lambda _, scores: self.rule.decide(scores)))

    def indicators(self, X: Any) -> np.ndarray:
        """Return the labels of each text as a dense matrix."""
        return self._fill(X, lambda scores: (scores > self.rule.cuts).astype(np.int64))

    def margins(self, X: Any) -> np.ndarray:
        """Return by how much each score is above the rule's cut."""
        return self._fill(X, lambda scores: scores - self.rule.cuts)

    def probabilities(self, X: Any) -> np.ndarray:
        """Return those of each class or label."""
        assert self.link
        return self._fill(X, self.link.probabilities)

    def top(self, X: Any, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions of each row's `k` likeliest classes, and their probabilities."""
        link = self.link
        assert link
        parts = self.blend.map_batches(self.reader.read(X), lambda _, scores: link.top(scores, k))
        best, probabilities = map(stack, zip(*parts, strict=True))
        return best, probabilities

    def answer(self, X: Any, k: int) -> Answers:
        """Return what `predict` and `top` do, from one reading of the rows."""
        link = self.link
        assert link
        parts = self.blend.map_batches(
            self.reader.read(X), lambda _, scores: (self.rule.decide(scores), *link.top(scores, k))
        )
        return Answers(*map(stack, zip(*parts, strict=True)))

    def terms(self, records: Records, outputs: np.ndarray) -> list[tuple[RowTerms, float]]:
        """Share out one margin of each row. Return too its baseline, which is what is left."""
        cuts = np.broadcast_to(self.rule.cuts, self.blend.n_outputs)[outputs].tolist()
        found = zip(self.blend.terms(records, outputs), cuts, strict=True)
        return [(terms, baseline - cut) for (terms, baseline), cut in found]

    def _fill(self, X: Any, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Return a function of the scores that has a value for each class, and hold it once."""
        if isinstance(X, list | tuple) or len(getattr(X, "shape", ())):  # before any work
            self._require_room(X.shape[0] if hasattr(X, "shape") else len(X))
        records = self.reader.read(X)
        self._require_room(len(records))
        if len(records) == 1:
            return function(self.blend.score(records))
        empty = function(np.zeros((0, self.blend.n_outputs)))
        whole = np.empty((len(records), empty.shape[1]), empty.dtype)

        def fill(run: slice, scores: np.ndarray) -> None:
            whole[run] = function(scores)

        self.blend.map_batches(records, fill)
        return whole

    def _require_room(self, n_rows: int) -> None:
        n_outputs = self.blend.n_outputs
        if n_rows * n_outputs > _SCORES_UNCHECKED:
            require_memory(
                8 * n_rows * n_outputs,
                f"An array of {n_rows:,} texts by {n_outputs:,} classes",
                "Use predict_top, which gives only the best of each text, or pass fewer texts.",
            )
