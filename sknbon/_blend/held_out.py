"""The scores of rows that the members had not seen: all of them, or those of a few candidates."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sknbon._blend.blend import SCORES_AT_ONCE
from sknbon._blend.folds import find_fair
from sknbon._blend.members import FoldScores, Task
from sknbon._runtime.arrays import cut_into_runs
from sknbon._supervised.calibration import Evidence, Mix
from sknbon._supervised.candidates import Candidates, choose_candidates
from sknbon._supervised.decisions import decide, to_probabilities
from sknbon._supervised.doubt import Doubt
from sknbon._supervised.targets import ClassTargets, Targets
from sknbon._supervised.thresholds import (
    find_candidates_threshold,
    find_shared_threshold,
    lower_for_rare_labels,
)

# Trained on all the texts, the models give larger scores than their gain in accuracy warrants.
_FINAL_FACTOR = 0.92


@dataclass(frozen=True, kw_only=True)
class HeldOut(ABC):
    """Each model's scores for the held-out rows, and once it is `calibrated`, their blend."""

    targets: Targets  # of all the rows
    rows: np.ndarray
    # A text whose class its fold never saw says nothing of a fit that has seen all classes.
    is_fair: np.ndarray
    by_model: np.ndarray  # (n_models, n_rows, the outputs that are kept)
    mix: Mix | None = None
    doubt: Doubt | None = None

    @classmethod
    @abstractmethod
    def collect(cls, task: Task, folds: Iterable[FoldScores], shares: np.ndarray) -> Self:
        """Score the held-out rows of each of the task's lessons, with models of these `shares`."""

    @abstractmethod
    def evidence(self) -> Evidence:
        """Return what the fair rows say of their blended scores."""

    @abstractmethod
    def calibrated(self, mix: Mix) -> Self:
        """Return these rows, with the likeliest mix of the models or an adjustment of it."""

    @abstractmethod
    def final_mix(self) -> Mix:
        """Return the mix for models that are trained on all the rows, with every output's shift."""

    @abstractmethod
    def probabilities(self) -> Any:
        """Return each row's probability of each class or label."""

    @abstractmethod
    def best_classes(self) -> np.ndarray:
        """Return each row's class, by position."""

    @abstractmethod
    def labels_above(self, cuts: np.ndarray) -> Any:
        """Return the indicator matrix of the labels whose scores are above their cuts."""

    @abstractmethod
    def find_cuts(self) -> np.ndarray:
        """Return a cut on each label's scores, for a high F1."""

    def with_doubt(self) -> Self:
        """Return these calibrated rows of one class each, with the fair ones' doubt."""
        targets = self.targets
        assert isinstance(targets, ClassTargets)
        labels = targets.labels[self.rows]
        best = self.best_classes()
        top = self.probabilities()[np.arange(len(best)), best]
        weights = labels.weights * targets.class_weights[labels.y] * self.is_fair
        return replace(
            self, doubt=Doubt.fit(top, best == labels.y, weights) if weights.any() else None
        )

    @functools.cached_property
    def scores(self) -> np.ndarray:
        """The blend's scores."""
        assert self.mix is not None
        return self.mix.apply(self.by_model).astype(np.float64)


@dataclass(frozen=True, kw_only=True)
class AllScores(HeldOut):
    """A score for every row and output."""

    @classmethod
    def collect(cls, task: Task, folds: Iterable[FoldScores], shares: np.ndarray) -> Self:
        by_model = np.concatenate([score(slice(None)) for score in folds], axis=1)
        rows, is_fair = _held_out_rows(task)
        return cls(targets=task.targets, rows=rows, is_fair=is_fair, by_model=by_model)

    def evidence(self) -> Evidence:
        return Evidence.of(self.targets, self.rows[self.is_fair])

    def calibrated(self, mix: Mix) -> Self:
        return replace(self, mix=mix)

    def final_mix(self) -> Mix:
        assert self.mix is not None
        factor = _FINAL_FACTOR if self.targets.is_exclusive else 1.0
        return Mix(factor * self.mix.weights, factor * self.mix.intercept.astype(np.float64))

    def probabilities(self) -> np.ndarray:
        found = to_probabilities(self.scores, self.targets.labels.is_multilabel)
        return self.doubt.spread(found, found.shape[1]) if self.doubt else found

    def best_classes(self) -> np.ndarray:
        return decide(self.scores, is_multilabel=False)

    def labels_above(self, cuts: np.ndarray) -> np.ndarray:
        return decide(self.scores - cuts, is_multilabel=True)

    def find_cuts(self) -> np.ndarray:
        labels = self.targets.labels[self.rows]
        shared = find_shared_threshold(self.scores, labels.dense(), labels.weights)
        n_positives = self.targets.labels.y.sum(axis=0)
        return lower_for_rare_labels(shared, self.scores, labels.dense(), n_positives)


@dataclass(frozen=True, kw_only=True)
class CandidateScores(HeldOut):
    """For very many outputs: only the scores of each row's `candidates`. Results are sparse."""

    candidates: Candidates

    @classmethod
    def collect(cls, task: Task, folds: Iterable[FoldScores], shares: np.ndarray) -> Self:
        targets = task.targets
        assert isinstance(targets, ClassTargets)
        kept, outputs = [], []
        for lesson, score in zip(task.lessons, folds, strict=True):
            held_out = lesson.fold.held_out
            n_runs = 1 + len(held_out) * targets.n_outputs // SCORES_AT_ONCE
            for run in cut_into_runs(len(held_out), n_runs):
                scores = score(run)
                total = np.einsum("m,mto->to", shares, scores)
                chosen = choose_candidates(total, targets.labels[held_out[run]], task.generator)
                outputs.append(chosen)
                kept.append(np.take_along_axis(scores, chosen[np.newaxis], axis=2))
        rows, is_fair = _held_out_rows(task)
        return cls(
            targets=targets,
            rows=rows,
            is_fair=is_fair,
            by_model=np.concatenate(kept, axis=1),
            candidates=Candidates.of(np.concatenate(outputs), targets, rows),
        )

    def evidence(self) -> Evidence:
        return self.candidates.evidence(self.is_fair)

    def calibrated(self, mix: Mix) -> Self:
        if self.candidates.is_multilabel:
            scores = mix.apply(self.by_model).astype(np.float64)
            factor, shift = self.candidates.fit_top_labels(scores, self.is_fair)
            mix = Mix(np.float32(factor) * mix.weights, factor * mix.intercept + shift)
        return replace(self, mix=mix)

    def final_mix(self) -> Mix:
        assert self.mix is not None
        shifts = np.full(self.targets.n_outputs, self.mix.intercept[0], np.float64)
        return Mix(self.mix.weights, shifts)

    def probabilities(self) -> Any:
        found = np.exp(self.candidates.log_probabilities(self.scores))
        if self.doubt:
            found = self.doubt.spread(found, self.candidates.n_outputs)
        return self.candidates.to_sparse(found)

    def best_classes(self) -> np.ndarray:
        return self.candidates.outputs[np.arange(len(self.rows)), self.scores.argmax(axis=1)]

    def labels_above(self, cuts: np.ndarray) -> Any:
        applies = self.scores > cuts[self.candidates.outputs]
        found = self.candidates.to_sparse(applies.astype(np.int64))
        found.eliminate_zeros()
        return found

    def find_cuts(self) -> np.ndarray:
        labels = self.targets.labels[self.rows]
        is_member = self.candidates.is_member
        missed = float(np.sum(labels.weights * (labels.y.sum(axis=1) - is_member.sum(axis=1))))
        cut = find_candidates_threshold(self.scores, is_member, labels.weights, missed)
        return np.full(labels.n_outputs, cut)


def _held_out_rows(task: Task) -> tuple[np.ndarray, np.ndarray]:
    """Return those of each lesson in turn, and whether each is fair."""
    folds = [lesson.fold for lesson in task.lessons]
    rows = np.concatenate([fold.held_out for fold in folds])
    return rows, find_fair(folds, task.targets.labels, task.targets.is_exclusive)
