"""The outputs of the graph: the predictor's link and its rule, on the blend's scores."""

import json
from typing import NamedTuple

import numpy as np
from onnx import helper

from sknbon._blend.links import Link
from sknbon._blend.predictor import Predictor
from sknbon._blend.rules import BestClass, LabelThresholds, Rule
from sknbon._supervised.doubt import MOST_DOUBT, SUREST, Doubt
from sknbon.export._graph import DOUBLE, FLOAT, INT, Value

_LABEL_TYPES = {"b": bool, "i": np.int64, "u": np.int64, "f": float}  # any other is a string


class Output(NamedTuple):
    """A value, its type, and its shape beyond the rows."""

    value: Value
    kind: int
    shape: tuple[int, ...] = ()


def answer(predictor: Predictor, scores: Value) -> dict[str, Output]:
    """Return the outputs by their names, given the float64 scores."""
    rule = predictor.rule
    if predictor.link is None:
        return {"prediction": Output(scores.reshape([-1]), DOUBLE)}
    assert isinstance(rule, BestClass | LabelThresholds)
    n_classes = len(rule.classes)
    if predictor.blend.n_outputs < n_classes:  # two classes have one score, for the second
        scores = scores * np.array([0.0, 1.0])
    probabilities = _probabilities(predictor.link, scores, n_classes).cast(FLOAT)
    return {
        "label": _label(rule, scores),
        "probabilities": Output(probabilities, FLOAT, (n_classes,)),
    }


def describe(rule: Rule) -> dict[str, str]:
    """Return a rule's entries in the file's metadata."""
    arrays = {}
    if isinstance(rule, BestClass | LabelThresholds):
        arrays["classes"] = rule.classes
    if isinstance(rule, LabelThresholds):
        arrays["thresholds"] = rule.thresholds
    return {name: json.dumps(own.tolist(), default=str) for name, own in arrays.items()}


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


def _label(rule: BestClass | LabelThresholds, scores: Value) -> Output:
    if isinstance(rule, LabelThresholds):
        return Output((scores > rule.cuts).cast(INT), INT, (len(rule.classes),))
    names = np.asarray(rule.classes).astype(_LABEL_TYPES.get(rule.classes.dtype.kind, object))
    best = scores.op("ArgMax", axis=1, keepdims=0)
    return Output(
        scores.graph.op("Gather", names, best), helper.np_dtype_to_tensor_dtype(names.dtype)
    )
