"""The whole graph of a model: its inputs, its scores, and its answers."""

from onnx import ModelProto, TensorProto, helper

from sknbon._frames.columns import NumberColumn
from sknbon._runtime.version import __version__
from sknbon.export._answers import Output, answer, describe
from sknbon.export._characters import Alphabet
from sknbon.export._fields import Texts
from sknbon.export._graph import DOUBLE, OPSETS, Graph, Value
from sknbon.export._sources import Source
from sknbon.export._tokens import Tokenizer

_IR_VERSION = 8  # the first with these operators, so that old runtimes open the file


def build_model(source: Source, title: str, with_classes: bool) -> ModelProto:
    """Return the model, with its metadata."""
    graph = Graph()
    schema = source.schema
    text_names = schema.fields or ["text"]
    inputs: dict[str, int] = dict.fromkeys(text_names, TensorProto.STRING)
    for column in schema.columns:
        inputs[column.name] = DOUBLE if isinstance(column, NumberColumn) else TensorProto.STRING

    texts = Texts(_make_tokenizer(graph, source), [Value(graph, name) for name in text_names])
    columns = [(column, Value(graph, column.name)) for column in schema.columns]
    outputs = answer(source.head, source.build(texts, columns), with_classes)

    model = _assemble(graph, title, inputs, outputs)
    helper.set_model_props(model, {"sknbon_version": __version__} | describe(source.head.rule))
    return model


def _make_tokenizer(graph: Graph, source: Source) -> Tokenizer:
    """Return one that can tell apart all the words that anything looks up."""
    stop_words = source.analyzer.stop_words
    words = [*source.characters(), *stop_words.words, *stop_words.contractions]
    words += [word for phrase in stop_words.phrases for word in phrase]
    return Tokenizer(Alphabet(graph, words), source.analyzer)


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
