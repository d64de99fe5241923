"""to_onnx: build the graph, try it, and write the file."""

import importlib.util
import os
from typing import Any

from sknbon._runtime.files import write_whole
from sknbon._runtime.parameters import check_flag

_MOST_BYTES = 2**31 - 2**24  # of a protocol buffer, less room for what is not counted
_BYTES_PER_ITEM = 11  # at most, in a node's attribute


def to_onnx(model: Any, path: str | os.PathLike[str], *, with_classes: bool = False) -> None:
    """Write a model as one ONNX file that takes raw strings, and runs on stock ONNX Runtime.

    The file holds the normalisation and the tokenizer too. If ONNX Runtime is installed, it is
    first tried on texts made from the model's own words. See :ref:`onnx` for how to run it.

    Parameters
    ----------
    model : estimator
        A fitted `TextClassifier` or `TextRegressor` that keeps no encoder; a CNN classifier; a
        Pipeline of our transformers under a linear model; or a vectorizer alone. It may be
        compressed, have thresholds, or be in one of scikit-learn's two threshold wrappers.
    path : str or path
        The file. It is written whole or not at all.
    with_classes : bool, default=False
        Add the output ``classes``, with their names as strings, for a runtime that cannot read the
        file's metadata, as in JavaScript.

    Raises
    ------
    ValueError
        If the model has a part that cannot be exported.

    Examples
    --------
    >>> import onnxruntime, tempfile
    >>> from sknbon import TextClassifier
    >>> from sknbon.export import to_onnx
    >>> model = TextClassifier().fit(["a fine film", "a dull film"], ["good", "bad"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     to_onnx(model, f"{folder}/model.onnx")
    ...     session = onnxruntime.InferenceSession(f"{folder}/model.onnx")
    >>> session.run(["label"], {"text": ["So DULL!"]})[0].tolist()
    ['bad']
    """
    check_flag("with_classes", with_classes)
    if not importlib.util.find_spec("onnx"):
        raise ImportError("to_onnx needs the package onnx. Install sknbon with its extra, [onnx].")
    import onnx

    from sknbon.export._model import build_model
    from sknbon.export._sources import find_source

    source = find_source(model)
    built = build_model(source, type(model).__name__, with_classes)
    if _count_bytes(built.graph) > _MOST_BYTES:
        raise ValueError("An ONNX file holds 2 GB at most. Export model.compress('int8', ...).")
    data = built.SerializeToString()
    onnx.checker.check_model(data)
    if importlib.util.find_spec("onnxruntime"):
        from sknbon.export._trial import try_out

        try_out(source, data)
    with write_whole(path) as file:
        file.write(data)


def _count_bytes(graph: Any) -> int:
    """Return about the size of a graph, which protobuf would fail to measure from 2 GB on."""
    total = sum(len(own.raw_data) + sum(map(len, own.string_data)) for own in graph.initializer)
    for own in (own for node in graph.node for own in node.attribute):
        total += _BYTES_PER_ITEM * (len(own.ints) + len(own.strings)) + sum(map(len, own.strings))
        if own.HasField("g"):
            total += _count_bytes(own.g)
    return total
