"""The outputs of the graph: the predictor's link and its rule, on the blend's scores."""

import json
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper

from sknbon._blend.links import Link
from sknbon._blend.predictor import Predictor
from sknbon._blend.rules import BestClass, ClassThresholds, LabelThresholds, Rule
from sknbon._supervised.doubt import MOST_DOUBT, SUREST, Doubt
from sknbon.export._graph import DOUBLE, FLOAT, INT, Value

_LABEL_TYPES = {"b": bool, "i": np.int64, "u": np.int64, "f": float}  # any other is a string


class Output(NamedTuple):
    """A value, its type, and its shape, in which "n" is the number of rows."""

    value: Value
    kind: int
    shape: tuple[int | str, ...] = ("n",)


def answer(predictor: Predictor, scores: Value, with_classes: bool) -> dict[str, Output]:
    """Return the outputs by their names, given the float64 scores."""
    rule = predictor.rule
    if predictor.link is None:
        return {"prediction": Output(scores.reshape([-1]), DOUBLE)}
    assert isinstance(rule, BestClass | ClassThresholds | LabelThresholds)
    n_classes = len(rule.classes)
    if predictor.blend.n_outputs < n_classes:  # two classes have one score, for the second
        scores = scores * np.array([0.0, 1.0])
    probabilities = _probabilities(predictor.link, scores, n_classes)
    outputs = {
        "label": _label(rule, scores, probabilities),
        "probabilities": Output(probabilities.cast(FLOAT), FLOAT, ("n", n_classes)),
    }
    if with_classes:
        names = scores.graph.constant(np.array(list(map(str, rule.classes.tolist())), object))
        outputs["classes"] = Output(names, TensorProto.STRING, (n_classes,))
    return outputs


def describe(rule: Rule) -> dict[str, str]:
    """Return a rule's entries in the file's metadata."""
    entries: dict[str, Any] = {}
    if isinstance(rule, BestClass | ClassThresholds | LabelThresholds):
        entries["classes"] = rule.classes.tolist()
    if isinstance(rule, ClassThresholds | LabelThresholds):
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


def _label(
    rule: BestClass | ClassThresholds | LabelThresholds, scores: Value, probabilities: Value
) -> Output:
    if isinstance(rule, LabelThresholds):
        return Output((scores > rule.cuts).cast(INT), INT, ("n", len(rule.classes)))
    if isinstance(rule, ClassThresholds):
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
