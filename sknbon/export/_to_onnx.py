"""to_onnx: what can be exported, and the writing of the file."""

import importlib.util
import os
from typing import Any

from sknbon._blend.base import BlendEstimator
from sknbon._blend.predictor import Predictor
from sknbon._runtime.composites import steps_of
from sknbon._runtime.files import write_whole
from sknbon._text.forms import STRINGS

_MOST_BYTES = 2**31 - 2**24  # of a protocol buffer, less room for what is not counted
_BYTES_PER_INTEGER = 11  # at most, in a node's attribute


def to_onnx(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model as one ONNX file that takes raw strings, and runs on stock ONNX Runtime.

    The file holds the normalisation and the tokenizer too. If ONNX Runtime is installed, it is
    first tried on texts made from the model's own words. See :ref:`onnx` for how to run it.

    Parameters
    ----------
    model : TextClassifier or TextRegressor
        A fitted one that is linear: of the fast preset, or distilled. It may be compressed.
    path : str or path
        The file. It is written whole or not at all.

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
    steps = steps_of(model, keeps_thresholds=True)
    if len(steps) != 1 or not isinstance(steps[0], BlendEstimator):
        raise ValueError(
            f"A {type(model).__name__} cannot be exported: only a TextClassifier or a "
            "TextRegressor can. With distill=True, those turn a CNN or an encoder into a model "
            "that can be."
        )
    predictor = Predictor.of(steps[0])
    if not importlib.util.find_spec("onnx"):
        raise ImportError("to_onnx needs the package onnx. Install sknbon with its extra, [onnx].")
    import onnx

    from sknbon.export._model import build_model

    if reason := _find_obstacle(predictor):
        raise ValueError(f"This model cannot be exported, as it {reason}.")
    built = build_model(predictor, type(steps[0]).__name__)
    if _count_bytes(built) > _MOST_BYTES:
        raise ValueError("An ONNX file holds 2 GB at most. Export model.compress('int8', ...).")
    data = built.SerializeToString()
    onnx.checker.check_model(data)
    if importlib.util.find_spec("onnxruntime"):
        from sknbon.export._trial import try_out

        try_out(predictor, data)
    with write_whole(path) as file:
        file.write(data)


def _count_bytes(built: Any) -> int:
    """Return about the size of a model, which protobuf would fail to measure from 2 GB on."""
    n_integers = sum(len(own.ints) for node in built.graph.node for own in node.attribute)
    return _BYTES_PER_INTEGER * n_integers + sum(
        len(own.raw_data) for own in built.graph.initializer
    )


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
    for name in "tokenizer", "preprocessor":
        if getattr(predictor.reader.analyzer, name):
            return f"has a {name}, which is Python code. Fit it without one"
    blocks = predictor.blend.linear.featurizer.blocks
    if any(own.vocabulary.reading.form not in (None, STRINGS) for own in blocks):
        return "was fitted on lists of tokens, which no tokenizer of ours gives. Fit it on strings"
    return None
