"""Try a file on ONNX Runtime before it is written."""

import warnings

import numpy as np
import onnxruntime

from sknbon._blend.rules import ClassThresholds, LabelThresholds, Number, Rule
from sknbon._frames.columns import Column, NumberColumn
from sknbon.export._answers import as_labels
from sknbon.export._sources import Source

_TOLERANCE = 1e-3


def try_out(source: Source, data: bytes) -> None:
    """Compare the file's answers with the model's, on rows of its own words, knots and levels."""
    generator = np.random.default_rng(0)
    schema = source.schema
    texts = {name: source.make_texts(generator) for name in schema.fields or ["text"]}
    n_rows = len(next(iter(texts.values())))
    cells = {column.name: _make_cells(column, n_rows, generator) for column in schema.columns}
    with warnings.catch_warnings(action="ignore"):
        scores = source.score(texts, cells)

    session = onnxruntime.InferenceSession(data, providers=["CPUExecutionProvider"])
    found = session.run(None, texts | cells)
    rule, link, _ = source.head
    has_labels = rule is not None and not isinstance(rule, Number)
    values = found[1] if has_labels else found[0]
    if link:
        error = abs(values - link.probabilities(scores)).max()
    else:
        unit = source.scale if source.scale != 1 else max(1.0, abs(scores).max())
        error = abs(values.reshape(scores.shape) - scores).max() / (unit or 1)
    fault = None
    if not error < _TOLERANCE:
        fault = f"answers are off by {error:.2g}"
    elif rule and has_labels and not _have_same_labels(rule, found[0], scores):
        fault = "labels differ"
    if fault:
        raise RuntimeError(
            f"The exported model's {fault} under ONNX Runtime {onnxruntime.__version__}, so no "
            "file was written. Please report this."
        )


def _have_same_labels(rule: Rule, found: np.ndarray, scores: np.ndarray) -> bool:
    """Excuse a near tie, which rounding may decide. The empty text's scores are rounded alike."""
    is_multilabel = isinstance(rule, LabelThresholds)
    if is_multilabel or scores.shape[1] == 1:
        gaps = abs(scores - rule.cuts).min(axis=1)
    else:  # a rule may choose among the runners-up too
        n_rivals = 3 if isinstance(rule, ClassThresholds) else 2
        gaps = np.diff(np.sort(scores)[:, -n_rivals:]).min(axis=1)
    is_clear = gaps > _TOLERANCE
    is_clear[0] = True
    if isinstance(rule, ClassThresholds):
        is_near = np.isclose(rule.link.probabilities(scores), rule.thresholds, _TOLERANCE, 0)
        is_clear &= ~is_near.any(axis=1)
    expected = rule.decide(scores)
    expected = expected.toarray() if is_multilabel else as_labels(expected)
    return np.array_equal(found[is_clear], expected[is_clear])


def _make_cells(column: Column, n_rows: int, generator: np.random.Generator) -> np.ndarray:
    if isinstance(column, NumberColumn):
        return 0.9 * generator.choice(column.knots, n_rows)  # between the knots
    return generator.choice(np.array([*column.levels] or ["?"], object), n_rows)
