"""Try a file on ONNX Runtime before it is written."""

import warnings

import numpy as np
import onnxruntime

from sknbon._bag.documents import read
from sknbon._blend.predictor import Predictor
from sknbon._blend.rules import ClassThresholds
from sknbon._frames.columns import Column, NumberColumn
from sknbon._frames.records import Records, no_strings
from sknbon._linear.views import PLAIN, VIEWS
from sknbon.export._answers import as_labels

_N_ROWS = 64
_N_WORDS = 6  # in a text
_UNKNOWN_WORD = "É?"
_TOLERANCE = 1e-3


def try_out(predictor: Predictor, data: bytes) -> None:
    """Compare the file's answers with the model's, on rows of its own words, knots and levels."""
    generator = np.random.default_rng(0)
    schema = predictor.reader.schema
    texts = {name: _make_texts(predictor, generator) for name in schema.fields or ["text"]}
    cells = {column.name: _make_cells(column, generator) for column in schema.columns}

    with warnings.catch_warnings(action="ignore"):
        fields = [read(own, predictor.reader.analyzer) for own in texts.values()]
    columns = [own.encode(cells[own.name].tolist()) for own in schema.columns]
    scores = predictor.blend.score(Records(fields, columns, no_strings))

    session = onnxruntime.InferenceSession(data, providers=["CPUExecutionProvider"])
    found = session.run(None, texts | cells)
    if predictor.link:
        probabilities = predictor.link.probabilities(scores)
        error = abs(found[1] - probabilities).max()
        if not _have_same_labels(predictor, found[0], scores):
            error = 1.0
    else:
        error = abs(found[0] - scores[:, 0]).max() / (predictor.blend.scale or 1)
    if not error < _TOLERANCE:
        raise RuntimeError(
            f"The exported model's answers are off by {error:.2g} under ONNX Runtime "
            f"{onnxruntime.__version__}, so no file was written. Please report this."
        )


def _have_same_labels(predictor: Predictor, found: np.ndarray, scores: np.ndarray) -> bool:
    """Excuse a near tie, which rounding may decide. The empty text's scores are rounded alike."""
    rule = predictor.rule
    if predictor.is_multilabel or scores.shape[1] == 1:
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
    expected = expected.toarray() if predictor.is_multilabel else as_labels(expected)
    return np.array_equal(found[is_clear], expected[is_clear])


def _make_texts(predictor: Predictor, generator: np.random.Generator) -> np.ndarray:
    """Return an empty text, and then others in lower case and in title case."""
    blocks = predictor.blend.linear.featurizer.blocks
    vocabularies = (own.vocabulary for own in blocks if VIEWS[own.view] is PLAIN)
    words = [word for own in vocabularies for word in own.ngrams.symbols if word.isprintable()]
    words.append(_UNKNOWN_WORD)
    drawn = generator.integers(len(words), size=(_N_ROWS, _N_WORDS))
    texts = [" ".join(words[i] for i in row) for row in drawn]
    return np.array(["", *texts[1::2], *map(str.title, texts[2::2])], object)


def _make_cells(column: Column, generator: np.random.Generator) -> np.ndarray:
    if isinstance(column, NumberColumn):
        return 0.9 * generator.choice(column.knots, _N_ROWS)  # between the knots
    return generator.choice(np.array([*column.levels] or ["?"], object), _N_ROWS)
