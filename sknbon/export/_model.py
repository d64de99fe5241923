"""The whole graph of an estimator: its inputs, its blend and its answers."""

import json
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper
from scipy.special import logit

from sknbon._blend.blend import Blend
from sknbon._frames.columns import CategoryColumn, Column, NumberColumn
from sknbon._frames.records import Records
from sknbon._linear.model import LinearModel
from sknbon._runtime.version import __version__
from sknbon.export._characters import Alphabet
from sknbon.export._features import Field, multiply
from sknbon.export._graph import DOUBLE, FLOAT, INT, OPSETS, Graph, Value
from sknbon.export._tokens import Tokenizer

_IR_VERSION = 8  # the first with these operators, so that old runtimes open the file
_GAPS = "", "nan", "NaN", "None", "null", "<NA>"
_TRUTHS = {"1": ("True", "true", "TRUE"), "0": ("False", "false", "FALSE")}


def build_model(estimator: Any) -> ModelProto:
    """Return the model of an estimator whose scorers are all linear."""
    blend, graph = Blend.of(estimator), Graph()
    texts, columns = blend.schema.fields or ["text"], blend.schema.columns
    inputs = dict.fromkeys(texts, TensorProto.STRING)
    inputs |= {
        own.name: DOUBLE if isinstance(own, NumberColumn) else TensorProto.STRING for own in columns
    }
    scores = _score_texts(estimator, [Value(graph, name) for name in texts]).cast(DOUBLE)
    for scorer in _linear(blend):
        first = scorer.featurizer.firsts[-1]
        for column in columns:
            own, first = np.arange(first, first + column.width), first + column.width
            scales = scorer.featurizer.column_scales[own - scorer.featurizer.firsts[-1], np.newaxis]
            scores = scores + _score_column(
                Value(graph, column.name), column, scorer.table[own].multiply(scales).tocsr()
            ).cast(DOUBLE)
    outputs = _answer(estimator, scores * np.float64(blend.scale) + np.asarray(blend.intercept))
    if clashes := [name for name in inputs if name in outputs or not name]:
        raise ValueError(
            f"A column is named {clashes[0]!r}, which an input of an ONNX model with the outputs "
            f"{list(outputs)} cannot be. Rename it, and fit again."
        )
    graph.nodes += [
        helper.make_node("Identity", [own[0].name], [name]) for name, own in outputs.items()
    ]
    described = (
        [helper.make_tensor_value_info(name, kind, ["n"]) for name, kind in inputs.items()],
        [
            helper.make_tensor_value_info(name, kind, ["n", *shape])
            for name, (_, kind, shape) in outputs.items()
        ],
    )
    model = helper.make_model(
        helper.make_graph(graph.nodes, type(estimator).__name__, *described, graph.constants),
        opset_imports=[helper.make_opsetid(*own) for own in OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="sknbon",
        producer_version=__version__,
    )
    metadata = {"sknbon_version": __version__}
    for name in "classes", "thresholds":
        if hasattr(estimator, f"{name}_"):
            metadata[name] = json.dumps(getattr(estimator, f"{name}_").tolist(), default=str)
    helper.set_model_props(model, metadata)
    return model


def _linear(blend: Blend) -> list[LinearModel]:
    return [own for own in blend.scorers if isinstance(own, LinearModel)]


def _score_texts(estimator: Any, strings: list[Value]) -> Value:
    """Return what the text fields add to the scores."""
    blend, graph = Blend.of(estimator), strings[0].graph
    analyzer, trees = blend.analyzer(estimator), []
    for block in (block for scorer in _linear(blend) for block in scorer.featurizer.blocks):
        trees += [block.vocabulary.ngrams, *filter(None, [block.vocabulary.subwords])]
    words = [word for tree in trees for word in tree.symbols]
    words += [*analyzer.stop_words.words, *analyzer.stop_words.contractions]
    words += [word for phrase in analyzer.stop_words.phrases for word in phrase]
    mute = sorted(blend.blanks.mute if blend.blanks else ())
    tokenizer = Tokenizer(Alphabet(graph, words + mute), analyzer, max(4, *map(len, words)))
    parts, n_told = [], []
    for i, field in enumerate(Field(tokenizer, own) for own in strings):
        for scorer in _linear(blend):
            blocks, firsts = scorer.featurizer.blocks, scorer.featurizer.firsts
            if own := [j for j, block in enumerate(blocks) if block.field == i]:
                table = scorer.table[firsts[own[0]] : firsts[own[-1] + 1]]
                parts.append(field.score(blocks[own[0] : own[-1] + 1], table))
        tells = field.is_known & tokenizer.number(field.digests, mute).equals(0)
        n_told.append(tells.cast(INT).add_up(field.words.rows, field.n_rows))
    scores = sum(parts[1:], parts[0])
    if blend.blanks:
        empty = Records.of_blanks(1, len(strings))
        blank = sum(own.score(empty) for own in blend.scorers) + blend.blanks.shift
        scores = (sum(n_told[1:], n_told[0]) > 0).column().where(scores, np.float32(blank))
    return scores.cut([0], [-1])


def _score_column(cells: Value, column: Column, table: Any) -> Value:
    rows = cells.size().arange()
    if isinstance(column, CategoryColumn):
        levels = dict.fromkeys(_GAPS, len(column.levels))
        for level, i in column.levels.items():
            spellings = [*_TRUTHS.get(level, ()), *[f"{level}.0"] * level.lstrip("-").isdecimal()]
            levels |= dict.fromkeys(spellings, i)
        levels |= column.levels
        found = cells.op(
            "LabelEncoder",
            keys_strings=list(levels),
            values_int64s=list(levels.values()),
            default_int64=-1,
        )
        return multiply(rows, found.at_least(0), (found > -1).cast(FLOAT), cells.size(), table)
    knots, is_gap = np.asarray(column.knots, np.float64), cells.op("IsNaN")
    steps = (is_gap.where(knots[0], cells).column() - knots) / np.append(np.diff(knots), 1)
    ends = np.append(np.ones(len(knots) - 1), 0)
    places = steps.at_least(np.float64(0)).at_most(ends).op("ReduceSum", [1], keepdims=0)
    lower = is_gap.where(len(knots), places.cast(INT))
    share = (places - places.op("Floor")).cast(FLOAT)
    entries = (
        rows.join(rows),
        lower.join((lower + 1).at_most(len(knots))),
        (share * -1.0 + 1.0).join(share),
    )
    return multiply(*entries, cells.size(), table)


def _answer(estimator: Any, scores: Value) -> dict[str, tuple[Value, int, list[int]]]:
    """Return each output, its type, and its shape beyond the rows."""
    if not hasattr(estimator, "classes_"):
        return {"prediction": (scores.reshape([-1]), DOUBLE, [])}
    classes, shape = np.asarray(estimator.classes_), [len(estimator.classes_)]
    if hasattr(estimator, "thresholds_"):
        label = (scores > np.float64(0)).cast(INT), INT, shape
        probabilities = (scores + logit(estimator.thresholds_)).op("Sigmoid")
    else:
        scores = (scores * np.array([0.0, 1.0])) if len(classes) == 2 else scores
        names = classes.astype(
            {"b": bool, "i": np.int64, "u": np.int64, "f": float}.get(classes.dtype.kind, object)
        )
        label = (
            scores.graph.op("Gather", names, scores.op("ArgMax", axis=1, keepdims=0)),
            helper.np_dtype_to_tensor_dtype(names.dtype),
            [],
        )
        doubt = Blend.of(estimator).doubt
        probabilities = scores.op("Softmax", axis=1) * np.float64(1 - doubt) + np.float64(
            doubt / len(classes)
        )
    return {"label": label, "probabilities": (probabilities.cast(FLOAT), FLOAT, shape)}
