"""to_onnx: what can be exported, and the writing of the file."""

import importlib.util
import os
from typing import Any

from sknbon._blend.predictor import Predictor
from sknbon._runtime.files import write_whole
from sknbon._runtime.parameters import check_flag
from sknbon._text.forms import STRINGS
from sknbon.export._wrappers import find_ours

_MOST_BYTES = 2**31 - 2**24  # of a protocol buffer, less room for what is not counted
_BYTES_PER_ITEM = 11  # at most, in a node's attribute


def to_onnx(model: Any, path: str | os.PathLike[str], *, with_classes: bool = False) -> None:
    """Write a model as one ONNX file that takes raw strings, and runs on stock ONNX Runtime.

    The file holds the normalisation and the tokenizer too. If ONNX Runtime is installed, it is
    first tried on texts made from the model's own words. See :ref:`onnx` for how to run it.

    Parameters
    ----------
    model : TextClassifier or TextRegressor
        A fitted one that is linear: of the fast preset, or distilled. It may be compressed, have
        thresholds, or be inside ``FixedThresholdClassifier`` or ``TunedThresholdClassifierCV``.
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
    estimator = find_ours(model)
    predictor = Predictor.of(estimator)
    if with_classes and predictor.link is None:
        raise ValueError("with_classes=True is for a classifier, but this model predicts a number.")
    if not importlib.util.find_spec("onnx"):
        raise ImportError("to_onnx needs the package onnx. Install sknbon with its extra, [onnx].")
    import onnx

    from sknbon.export._model import build_model

    if reason := _find_obstacle(predictor):
        raise ValueError(f"This model cannot be exported, as it {reason}.")
    built = build_model(predictor, type(estimator).__name__, with_classes)
    if _count_bytes(built.graph) > _MOST_BYTES:
        raise ValueError("An ONNX file holds 2 GB at most. Export model.compress('int8', ...).")
    data = built.SerializeToString()
    onnx.checker.check_model(data)
    if importlib.util.find_spec("onnxruntime"):
        from sknbon.export._trial import try_out

        try_out(predictor, data)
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


def _find_obstacle(predictor: Predictor) -> str | None:
    """Say what part of a model has no graph, if any, and what to do."""
    from sknbon.export._scorers import GRAPHS

    if vectors := predictor.reader.schema.vectors:
        return f"reads the vectors in column {vectors[0].name!r}. Fit it without them"
    if nouns := [own.noun for own in predictor.blend.scorers if own.kind not in GRAPHS]:
        return (
            f"holds {' and '.join(dict.fromkeys(nouns))}. Fit it with distill=True, and "
            "an encoder or X_unlabeled, which keeps only n-grams"
        )
    if predictor.reader.analyzer.cleaner:
        return (
            "cleans its texts of HTML, which ONNX cannot. Clean the texts first, both to fit a "
            "model without a preprocessor and before you pass them to its file"
        )
    for name in "tokenizer", "preprocessor":
        if getattr(predictor.reader.analyzer, name):
            return f"has a {name}, which is Python code. Fit it without one"
    blocks = predictor.blend.linear.featurizer.blocks
    if any(own.vocabulary.reading.form not in (None, STRINGS) for own in blocks):
        return "was fitted on lists of tokens, which no tokenizer of ours gives. Fit it on strings"
    return None
