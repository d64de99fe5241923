"""The whole graph of a predictor: its inputs, the sum of its scorers, and its answers."""

import numpy as np
from onnx import ModelProto, TensorProto, helper

from sknbon._blend.blend import Blend
from sknbon._blend.predictor import Predictor
from sknbon._frames.columns import NumberColumn
from sknbon._frames.records import Records
from sknbon._runtime.version import __version__
from sknbon.export._answers import Output, answer, describe
from sknbon.export._characters import Alphabet
from sknbon.export._fields import Field
from sknbon.export._graph import DOUBLE, INT, OPSETS, Graph, Value
from sknbon.export._scorers import GRAPHS, ScorerGraph
from sknbon.export._tokens import Tokenizer

_IR_VERSION = 8  # the first with these operators, so that old runtimes open the file
_LONGEST_CUT = 4  # characters in a view's symbol


def build_model(predictor: Predictor, title: str) -> ModelProto:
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
    first, *others = (own for piece in pieces for own in piece.score_texts(fields))
    scores = _replace_blanks(sum(others, first), fields, blend)
    scores = scores.cut([0], [-1]).cast(DOUBLE)  # without the added row

    columns = [(column, Value(graph, column.name)) for column in schema.columns]
    for piece in pieces:
        for own in piece.score_columns(columns):
            scores = scores + own.cast(DOUBLE)
    scores = scores * np.float64(blend.scale) + np.asarray(blend.intercept)

    model = _assemble(graph, title, inputs, answer(predictor, scores))
    helper.set_model_props(model, {"sknbon_version": __version__} | describe(predictor.rule))
    return model


def _make_tokenizer(graph: Graph, predictor: Predictor, pieces: list[ScorerGraph]) -> Tokenizer:
    """Return one that can tell apart all the words that anything looks up."""
    analyzer = predictor.reader.analyzer
    words = [symbol for piece in pieces for symbol in piece.symbols()]
    words += [*analyzer.stop_words.words, *analyzer.stop_words.contractions]
    words += [word for phrase in analyzer.stop_words.phrases for word in phrase]
    mute = sorted(predictor.blend.blanks.mute) if predictor.blend.blanks else []
    return Tokenizer(Alphabet(graph, words + mute), analyzer, max(_LONGEST_CUT, *map(len, words)))


def _replace_blanks(scores: Value, fields: list[Field], blend: Blend) -> Value:
    """Give a row of which nothing is known the scores that `Blend.score` does."""
    if not blend.blanks:
        return scores
    n_telling = []
    for field in fields:
        is_mute = field.tokenizer.number(field.digests, sorted(blend.blanks.mute)) > 0
        tells = field.is_known & ~is_mute
        n_telling.append(tells.cast(INT).add_up(field.words.rows, field.n_rows))
    is_told = sum(n_telling[1:], n_telling[0]) > 0
    empty = Records.of_blanks(1, len(fields))
    blank = sum(own.score(empty) for own in blend.scorers) + blend.blanks.shift
    return is_told.column().where(scores, np.float32(blank))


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
        outputs=[declare(name, own.kind, ["n", *own.shape]) for name, own in outputs.items()],
        initializer=graph.constants,
    )
    return helper.make_model(
        whole,
        opset_imports=[helper.make_opsetid(*own) for own in OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="sknbon",
        producer_version=__version__,
    )
