"""The whole graph of a predictor: its inputs, the sum of its scorers, and its answers."""

import itertools

import numpy as np
from onnx import ModelProto, TensorProto, helper

from sknbon._blend.blend import Blend
from sknbon._blend.predictor import Predictor
from sknbon._frames.columns import Column, NumberColumn
from sknbon._frames.records import Records
from sknbon._runtime.version import __version__
from sknbon.export._answers import Output, answer, describe
from sknbon.export._characters import Alphabet
from sknbon.export._fields import Field, FieldScores
from sknbon.export._graph import DOUBLE, INT, OPSETS, Graph, Value
from sknbon.export._scorers import GRAPHS, ScorerGraph
from sknbon.export._tokens import Tokenizer, are_among

_IR_VERSION = 8  # the first with these operators, so that old runtimes open the file


def build_model(predictor: Predictor, title: str, with_classes: bool) -> ModelProto:
    """Return the model of a predictor whose scorers are all in `GRAPHS`."""
    graph = Graph()
    blend = predictor.blend
    schema = predictor.reader.schema
    pieces = [GRAPHS[scorer.kind](scorer) for scorer in blend.scorers]

    text_names = schema.fields or ["text"]
    inputs: dict[str, int] = dict.fromkeys(text_names, TensorProto.STRING)
    for column in schema.columns:
        inputs[column.name] = DOUBLE if isinstance(column, NumberColumn) else TensorProto.STRING

    tokenizer = _make_tokenizer(graph, predictor, pieces)
    fields = [Field(tokenizer, Value(graph, name)) for name in text_names]
    columns = [(column, Value(graph, column.name)) for column in schema.columns]
    scores = _score(blend, pieces, fields, columns)

    model = _assemble(graph, title, inputs, answer(predictor, scores, with_classes))
    helper.set_model_props(model, {"sknbon_version": __version__} | describe(predictor.rule))
    return model


def _make_tokenizer(graph: Graph, predictor: Predictor, pieces: list[ScorerGraph]) -> Tokenizer:
    """Return one that can tell apart all the words that anything looks up."""
    analyzer = predictor.reader.analyzer
    words = [character for piece in pieces for character in piece.characters()]
    words += [*analyzer.stop_words.words, *analyzer.stop_words.contractions]
    words += [word for phrase in analyzer.stop_words.phrases for word in phrase]
    if predictor.blend.blanks:
        words += predictor.blend.blanks.mute
    return Tokenizer(Alphabet(graph, words), analyzer)


def _score(
    blend: Blend,
    pieces: list[ScorerGraph],
    fields: list[Field],
    columns: list[tuple[Column, Value]],
) -> Value:
    """Do as `Blend.score` does, and round as it does: a blank row's classes may all tie."""
    by_piece = [
        [(field, own) for i, field in enumerate(fields) if (own := piece.score_field(field, i))]
        for piece in pieces
    ]
    is_told = None
    if blend.blanks:
        is_told = _find_told(list(itertools.chain(*by_piece)), sorted(blend.blanks.mute))
    totals = []
    for scorer, piece, by_field in zip(blend.scorers, pieces, by_piece, strict=True):
        texts = _add([own.scores for _, own in by_field]).cut([0], [-1])  # without the added row
        if is_told is not None:
            texts = is_told.where(texts, scorer.score(Records.of_blanks(1, len(fields))))
        totals.append(_add([texts, *piece.score_columns(columns)]))
    scores = _add(totals).cast(DOUBLE)
    if blend.blanks and is_told is not None:
        scores = is_told.where(scores, scores + np.asarray(blend.blanks.shift, np.float64))
    return scores * np.float64(blend.scale) + np.asarray(blend.intercept)


def _find_told(found: list[tuple[Field, FieldScores]], mute: list[str]) -> Value:
    """Return a column that tells which rows are not blank."""
    n_telling = []
    for field, own in found:
        tells = own.is_known & ~are_among(field.hashes, mute)
        n_telling.append(tells.cast(INT).add_up(field.words.rows, field.n_rows))
    return (_add(n_telling).cut([0], [-1]) > 0).column()


def _add(values: list[Value]) -> Value:
    return sum(values[1:], values[0])


def _assemble(
    graph: Graph, title: str, inputs: dict[str, int], outputs: dict[str, Output]
) -> ModelProto:
    if clashes := [name for name in inputs if name in outputs or not name]:
        raise ValueError(
            f"A column is named {clashes[0]!r}, which an input of an ONNX model with the outputs "
            f"{list(outputs)} cannot be. Rename it, and fit again."
        )
    for name, output in outputs.items():
        graph.nodes.append(helper.make_node("Identity", [output.value.name], [name]))
    declare = helper.make_tensor_value_info
    whole = helper.make_graph(
        graph.nodes,
        title,
        inputs=[declare(name, kind, ["n"]) for name, kind in inputs.items()],
        outputs=[declare(name, own.kind, own.shape) for name, own in outputs.items()],
        initializer=graph.constants,
        value_info=graph.declared,
    )
    return helper.make_model(
        whole,
        opset_imports=[helper.make_opsetid(*own) for own in OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="sknbon",
        producer_version=__version__,
    )
