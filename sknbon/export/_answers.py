"""The outputs of the graph: a model's link and its rule, on its scores."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper
from scipy.special import log_expit, softmax

from sknbon._blend.links import Link
from sknbon._blend.rules import BestClass, ClassThresholds, LabelThresholds, Rule
from sknbon._supervised.doubt import MOST_DOUBT, SUREST, Doubt
from sknbon.export._graph import DOUBLE, FLOAT, INT, Value

_LABEL_TYPES = {"b": bool, "i": np.int64, "u": np.int64, "f": float}  # any other is a string


class Output(NamedTuple):
    """A value, its type, and its shape, in which "n" is the number of rows."""

    value: Value
    kind: int
    shape: tuple[int | str, ...] = ("n",)


class Head(NamedTuple):
    """What is made of `width` scores. Vectors have no rule, and not every classifier has a link."""

    rule: Rule | None
    link: Link | None
    width: int


class OneVsRestLink(Link):
    """Each class's sigmoid, over their sum."""

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(log_expit(scores), axis=1)


@dataclass(frozen=True)
class ShiftedLink(Link):
    """The sigmoid of one score less a `cut`. A large score's own sigmoid would round to 1."""

    cut: float = 0.0

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return super().probabilities(scores - self.cut)


def answer(head: Head, scores: Value, with_classes: bool) -> dict[str, Output]:
    """Return the outputs by their names, given the float64 scores."""
    rule, link, width = head
    if not isinstance(rule, BestClass | ClassThresholds | LabelThresholds):
        if with_classes:
            raise ValueError("with_classes=True is for a classifier, and this model is none.")
        if rule is None:
            return {"vectors": Output(scores.cast(FLOAT), FLOAT, ("n", width))}
        return {"prediction": _without_lone_column(scores, DOUBLE, width)}

    n_classes = len(rule.classes)
    # Two classes have one score, for the second.
    by_class = scores * np.array([0.0, 1.0]) if width < n_classes else scores
    outputs = {"label": _label(rule, by_class)}
    if link:
        probabilities = _probabilities(link, by_class, n_classes).cast(FLOAT)
        outputs["probabilities"] = Output(probabilities, FLOAT, ("n", n_classes))
    else:
        outputs["scores"] = _without_lone_column(scores.cast(FLOAT), FLOAT, width)
    if with_classes:
        names = scores.graph.constant(np.array(list(map(str, rule.classes.tolist())), object))
        outputs["classes"] = Output(names, TensorProto.STRING, (n_classes,))
    return outputs


def _without_lone_column(values: Value, kind: int, width: int) -> Output:
    return Output(values.reshape([-1]), kind) if width == 1 else Output(values, kind, ("n", width))


def describe(rule: Rule | None) -> dict[str, str]:
    """Return a rule's entries in the file's metadata."""
    entries: dict[str, Any] = {}
    if isinstance(rule, BestClass | ClassThresholds | LabelThresholds):
        entries["classes"] = rule.classes.tolist()
    is_on_scores = isinstance(rule, ClassThresholds) and isinstance(rule.link, ShiftedLink)
    if isinstance(rule, ClassThresholds | LabelThresholds) and not is_on_scores:
        entries["thresholds"] = [None if np.isnan(own) else own for own in rule.thresholds.tolist()]
    if isinstance(rule, ClassThresholds):
        entries["unsure"] = rule.unsure
    return {name: json.dumps(own, default=str) for name, own in entries.items()}


def as_labels(answers: np.ndarray) -> np.ndarray:
    """Return some answers in the type that the file gives them."""
    if answers.dtype.kind == "u" and answers.max(initial=0) > np.iinfo(np.int64).max:
        raise ValueError(
            f"The class {answers.max()} is too large for an ONNX label, which is an int64. Fit the "
            "model on the classes as strings."
        )
    if kind := _LABEL_TYPES.get(answers.dtype.kind):
        return answers.astype(kind)
    return np.array(list(map(str, answers.tolist())), object)


def _probabilities(link: Link, scores: Value, n_classes: int) -> Value:
    if link.is_multilabel:
        return scores.op("Sigmoid")
    if isinstance(link, ShiftedLink):
        scores = scores - np.array([0.0, link.cut])
    if isinstance(link, OneVsRestLink):
        scores = scores.at_most(np.float64(0)) - (
            scores.op("Abs").op("Neg").op("Exp") + np.float64(1)
        ).op("Log")
    probabilities = scores.op("Softmax", axis=1)
    if not link.doubt:
        return probabilities
    shares = _doubt(link.doubt, probabilities.op("ReduceMax", [1]), n_classes)
    return probabilities - (probabilities - np.float64(1 / n_classes)) * shares


def _doubt(doubt: Doubt, top: Value, n_classes: int) -> Value:
    """Do as `Doubt.shares` does."""
    finite = top.at_most(np.float64(SUREST))
    log_odds = finite.op("Log") - (finite.op("Neg") + np.float64(1)).op("Log")
    wanted = (log_odds * np.float64(doubt.slope) + np.float64(doubt.shift)).op("Sigmoid")
    lead = (top - np.float64(1 / n_classes)).at_least(np.float64(1 - SUREST))
    return ((top - wanted) / lead).op("Clip", np.float64(doubt.least), np.float64(MOST_DOUBT))


def _label(rule: BestClass | ClassThresholds | LabelThresholds, scores: Value) -> Output:
    if isinstance(rule, LabelThresholds):
        return Output((scores > rule.cuts).cast(INT), INT, ("n", len(rule.classes)))
    if isinstance(rule, ClassThresholds):
        probabilities = _probabilities(rule.link, scores, len(rule.classes))
        names, chosen = as_labels(rule.answers), _choose(rule, probabilities)
    else:
        names, chosen = as_labels(rule.classes), scores.op("ArgMax", axis=1, keepdims=0)
    return Output(
        scores.graph.op("Gather", names, chosen), helper.np_dtype_to_tensor_dtype(names.dtype)
    )


def _choose(rule: ClassThresholds, probabilities: Value) -> Value:
    """Do as `ClassThresholds.choose` does."""
    graph = probabilities.graph
    is_free = np.isnan(rule.thresholds)
    reaches = ~(probabilities < np.where(is_free, np.inf, rule.thresholds))

    def likeliest(is_allowed: Value) -> Value:
        return is_allowed.where(probabilities, np.float64(-1)).op("ArgMax", axis=1, keepdims=0)

    if rule.unsure is None:
        otherwise = likeliest(graph.constant(is_free))
    else:
        if_best = np.where(is_free, np.arange(len(is_free)), rule.place_of_unsure or 0)
        otherwise = graph.constant(if_best)[probabilities.op("ArgMax", axis=1, keepdims=0)]
    n_reaching = reaches.cast(INT).op("ReduceSum", [1], keepdims=0)
    return (n_reaching > 0).where(likeliest(reaches), otherwise)
