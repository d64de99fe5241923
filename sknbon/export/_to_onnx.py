"""to_onnx: what can be exported, and the trial of the result."""

import importlib.util
import os
import warnings
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from sknbon._bag.documents import read
from sknbon._blend.base import BlendEstimator
from sknbon._blend.blend import Blend
from sknbon._frames.columns import NumberColumn
from sknbon._frames.records import Records, no_strings
from sknbon._runtime.files import write_whole
from sknbon._text.forms import STRINGS

_MOST_BYTES = 2**31 - 1  # of a protocol buffer
_N_TRIAL_TEXTS, _N_TRIAL_WORDS = 64, 6
_TOLERANCE = 1e-3
_NOT_LINEAR = {"cnn": "a CNN", "vectors": "text vectors", "pretrained": "an encoder"}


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
    estimator = _unwrap(model)
    _refuse_other_parts(estimator)
    if not importlib.util.find_spec("onnx"):
        raise ImportError("to_onnx needs the package onnx. Install sknbon with its extra, [onnx].")
    import onnx

    from sknbon.export._model import build_model

    built = build_model(estimator)
    if sum(len(own.raw_data) for own in built.graph.initializer) > _MOST_BYTES * 0.8:
        raise ValueError("An ONNX file holds 2 GB at most. Export model.compress('int8', ...).")
    onnx.checker.check_model(data := built.SerializeToString())
    if importlib.util.find_spec("onnxruntime"):
        _try_out(estimator, data)
    with write_whole(path) as file:
        file.write(data)


def _unwrap(model: Any) -> BlendEstimator:
    if isinstance(model, BlendEstimator):
        return model
    if isinstance(model, FrozenEstimator):
        return _unwrap(model.estimator)
    if isinstance(model, Pipeline) and len(model) == 1:
        return _unwrap(model[0])
    if hasattr(model, "best_estimator_"):
        return _unwrap(model.best_estimator_)
    raise ValueError(
        f"A {type(model).__name__} cannot be exported: only a TextClassifier or a TextRegressor "
        "can. With distill=True, those turn a CNN or an encoder into a model that can be."
    )


def _refuse_other_parts(estimator: Any) -> None:
    blend = Blend.of(estimator)
    if blend.schema.vectors:
        reason = (
            f"reads the vectors in column {blend.schema.vectors[0].name!r}. Fit it without them"
        )
    elif kinds := [_NOT_LINEAR[own.kind] for own in blend.scorers if own.kind != "linear"]:
        reason = f"holds {' and '.join(dict.fromkeys(kinds))}. "
        reason += "Fit it with distill=True and X_unlabeled, which keeps only n-grams"
    elif names := [own for own in ("tokenizer", "preprocessor") if getattr(estimator, own)]:
        reason = f"has a {names[0]}, which is Python code. Fit it without one"
    elif any(
        own.reading.form not in (None, STRINGS)
        for own in blend.linear.featurizer.vocabularies.values()
    ):
        reason = (
            "was fitted on lists of tokens, which no tokenizer of ours gives. Fit it on strings"
        )
    else:
        return
    raise ValueError(f"This model cannot be exported, as it {reason}.")


def _try_out(estimator: Any, data: bytes) -> None:
    """Compare the file's answers with the model's, on rows of its own words, knots and levels."""
    import onnxruntime

    blend, generator = Blend.of(estimator), np.random.default_rng(0)
    vocabularies = blend.linear.featurizer.vocabularies.values()
    words = [word for own in vocabularies for word in own.ngrams.symbols if word.isprintable()]
    inputs: dict[str, Any] = {}
    for name in blend.schema.fields or ["text"]:
        drawn = generator.integers(len(words) + 1, size=(_N_TRIAL_TEXTS, _N_TRIAL_WORDS))
        texts = [" ".join(words[i] if i < len(words) else "É?" for i in row) for row in drawn]
        inputs[name] = ["", *texts[1::2], *map(str.title, texts[2::2])]
    with warnings.catch_warnings(action="ignore"):
        fields = [read(own, blend.analyzer(estimator)) for own in inputs.values()]
    for column in blend.schema.columns:
        is_number = isinstance(column, NumberColumn)
        values: Any = (
            column.knots
            if isinstance(column, NumberColumn)
            else np.array([*column.levels] or ["?"], object)
        )
        inputs[column.name] = generator.choice(values, _N_TRIAL_TEXTS) * (0.9 if is_number else 1)
    columns = [own.encode(inputs[own.name].tolist()) for own in blend.schema.columns]
    scores = blend.score(Records(fields, columns, no_strings))
    session = onnxruntime.InferenceSession(data, providers=["CPUExecutionProvider"])
    found = session.run(
        None, {k: np.array(v, getattr(v, "dtype", object)) for k, v in inputs.items()}
    )[-1]
    if hasattr(estimator, "classes_"):
        error = abs(
            found - blend.probabilities(scores, getattr(estimator, "thresholds_", None))
        ).max()
    else:
        error = abs(found - scores[:, 0]).max() / (blend.scale or 1)
    if not error < _TOLERANCE:
        raise RuntimeError(
            f"The exported model's answers are off by {error:.2g} under ONNX Runtime "
            f"{onnxruntime.__version__}, so no file was written. Please report this."
        )
