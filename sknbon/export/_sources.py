"""The kinds of model that can be exported, each as what it reads, scores and answers."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.utils.validation import check_is_fitted

from sknbon._bag.documents import read
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._blend.base import BlendEstimator
from sknbon._blend.links import Link
from sknbon._blend.predictor import Predictor
from sknbon._blend.pretrained_member import reads_encoder
from sknbon._blend.rules import BestClass, LabelThresholds
from sknbon._cnn.estimators.base import CNNClassifier
from sknbon._cnn.fitted.cnn import FittedCNN
from sknbon._frames.columns import Column
from sknbon._frames.records import Records, no_strings
from sknbon._frames.schema import Schema
from sknbon._linear.views import PLAIN, VIEWS
from sknbon._runtime.composites import steps_of
from sknbon._text.analyzer import Analyzer
from sknbon._text.forms import STRINGS
from sknbon._text.normalization import LATEST_RULES
from sknbon._text.pretrained import analyzer_of
from sknbon.export._answers import Head
from sknbon.export._cnn import cnn_characters, score_cnn
from sknbon.export._features import Vectors, find_blocks
from sknbon.export._fields import Texts
from sknbon.export._graph import DOUBLE, Value
from sknbon.export._linear_heads import read_linear
from sknbon.export._scorers import GRAPHS, score_blend
from sknbon.export._wrappers import with_wrapper

_N_ROWS = 64  # to try a model on
_N_WORDS = 6  # in each
_UNKNOWN_WORD = "É?"

Cells = dict[str, np.ndarray]


class Source(ABC):
    """A model to export."""

    head: Head
    scale = 1.0  # of a number that it predicts

    def __init__(
        self, analyzer: Analyzer, vocabularies: list[NgramVocabulary], schema: Schema
    ) -> None:
        """Refuse a way of reading texts that has no graph. The vocabularies are of whole words."""
        self.analyzer = analyzer
        self.schema = schema
        self._vocabularies = vocabularies
        if analyzer.cleaner:
            raise _refusal(
                "cleans its texts of HTML, which ONNX cannot. Clean the texts first, both to fit a "
                "model without a preprocessor and before you pass them to its file"
            )
        for name in "tokenizer", "preprocessor":
            if getattr(analyzer, name):
                raise _refusal(f"has a {name}, which is Python code. Fit it without one")
        if any(own.reading.form not in (None, STRINGS) for own in vocabularies):
            raise _refusal(
                "was fitted on lists of tokens, which no tokenizer of ours gives. Fit it on strings"
            )
        if analyzer.rules.version < LATEST_RULES:
            raise _refusal("splits texts as version 0.1.0 did. Fit it again")

    def make_texts(self, generator: np.random.Generator) -> np.ndarray:
        """Return an empty text, and then some of its words in lower case and in title case."""
        words = [word for own in self._vocabularies for word in own.ngrams.symbols]
        words = [*filter(str.isprintable, words), _UNKNOWN_WORD]
        drawn = generator.integers(len(words), size=(_N_ROWS, _N_WORDS))
        texts = [" ".join(words[i] for i in row) for row in drawn]
        return np.array(["", *texts[1::2], *map(str.title, texts[2::2])], object)

    @abstractmethod
    def characters(self) -> set[str]:
        """Return the characters that it must be able to tell apart."""

    @abstractmethod
    def build(self, texts: Texts, columns: list[tuple[Column, Value]]) -> Value:
        """Return the float64 scores, or vectors, of the input's rows."""

    @abstractmethod
    def score(self, texts: Cells, cells: Cells) -> np.ndarray:
        """Return the same in Python, given each text field and each other column."""


class BlendSource(Source):
    """A `TextClassifier` or a `TextRegressor`."""

    def __init__(self, estimator: BlendEstimator) -> None:
        reader, self._blend, link, rule = Predictor.of(estimator)
        if vectors := reader.schema.vectors:
            raise _refusal(f"reads the vectors in column {vectors[0].name!r}. Fit it without them")
        if reads_encoder(self._blend.scorers):
            raise _refusal("holds an encoder. Fit it with distill=True, which keeps only n-grams")
        if kinds := [own.kind for own in self._blend.scorers if own.kind not in GRAPHS]:
            raise _refusal(f"holds a member of the kind {kinds[0]!r}, which has no graph")
        blocks = self._blend.linear.featurizer.blocks
        plain = [own.vocabulary for own in blocks if VIEWS[own.view] is PLAIN]
        super().__init__(reader.analyzer, plain, reader.schema)
        self.head = Head(rule, link, self._blend.n_outputs)
        self.scale = self._blend.scale
        self._pieces = [GRAPHS[own.kind](own) for own in self._blend.scorers]

    def characters(self) -> set[str]:
        mute = "".join(self._blend.blanks.mute) if self._blend.blanks else ""
        return set(mute).union(*(own.characters() for own in self._pieces))

    def build(self, texts: Texts, columns: list[tuple[Column, Value]]) -> Value:
        return score_blend(self._blend, self._pieces, texts, columns)

    def score(self, texts: Cells, cells: Cells) -> np.ndarray:
        fields = [read(own, self.analyzer) for own in texts.values()]
        columns = [own.encode(cells[own.name].tolist()) for own in self.schema.columns]
        return self._blend.score(Records(fields, columns, no_strings))


class CNNSource(Source):
    """One of the two CNN classifiers."""

    def __init__(self, estimator: CNNClassifier) -> None:
        cnn = FittedCNN.of(estimator)
        self._cnn = FittedCNN(cnn.network, cnn.inputs, "cpu", cnn.n_jobs)
        super().__init__(analyzer_of(estimator), [cnn.inputs.vocabulary], Schema([], []))
        classes, is_multilabel = estimator.classes_, vars(estimator)["_is_multilabel_"]
        names = vars(estimator)["_label_names_"]
        rule = BestClass(classes)
        self.head = Head(
            LabelThresholds.of(classes if names is None else names, 0.5) if is_multilabel else rule,
            Link(is_multilabel) if hasattr(estimator, "predict_proba") else None,
            cnn.network.architecture.n_outputs,
        )

    def characters(self) -> set[str]:
        return cnn_characters(self._cnn)

    def build(self, texts: Texts, columns: list[tuple[Column, Value]]) -> Value:
        return score_cnn(self._cnn, texts.joined).cut([0], [-1]).cast(DOUBLE)

    def score(self, texts: Cells, cells: Cells) -> np.ndarray:
        return self._cnn.score(read(texts["text"], self.analyzer).tokens).astype(np.float64)


class PipelineSource(Source):
    """The papers' transformers, under a linear model or alone."""

    def __init__(self, transformers: list[Any], last: Any) -> None:
        self._transformers = transformers
        self._blocks = find_blocks(transformers)
        reader = getattr(transformers[0], "vectorizer_", transformers[0])
        super().__init__(analyzer_of(reader), [transformers[0].vocabulary_], Schema([], []))
        self._linear = None
        if last is not None:
            features = self._transform(self.make_texts(np.random.default_rng(0)))
            self._linear = read_linear(last, features)
            self.head = self._linear.head
        elif len(self._blocks) == 1 and isinstance(self._blocks[0], Vectors):
            self.head = Head(None, None, self._blocks[0].width)
        else:
            raise _refusal(
                f"ends in a {type(transformers[-1]).__name__}, whose output is sparse. Put a "
                "linear model after it"
            )

    def characters(self) -> set[str]:
        return set().union(*(own.characters() for own in self._blocks))

    def build(self, texts: Texts, columns: list[tuple[Column, Value]]) -> Value:
        if self._linear is None:
            assert isinstance(self._blocks[0], Vectors)
            return self._blocks[0].vectors(texts.joined).cut([0], [-1]).cast(DOUBLE)
        coefficients, intercept, _ = self._linear
        parts = np.split(coefficients, np.cumsum([own.width for own in self._blocks])[:-1])
        first, *others = (
            block.score(texts.joined, own) for block, own in zip(self._blocks, parts, strict=True)
        )
        return sum(others, first).cut([0], [-1]).cast(DOUBLE) + intercept.astype(np.float64)

    def score(self, texts: Cells, cells: Cells) -> np.ndarray:
        features = self._transform(texts["text"])
        if self._linear is None:
            return np.asarray(features, np.float64)
        return np.asarray(features @ self._linear.coefficients + self._linear.intercept, np.float64)

    def _transform(self, texts: np.ndarray) -> Any:
        rows: Any = texts
        for step in self._transformers:
            rows = step.transform(rows)
        return rows


def find_source(model: Any) -> Source:
    """Look inside any Pipelines, searches and threshold wrappers, or raise the reason why not."""
    # A sampler, as of imbalanced-learn, acts only in a fit.
    steps = [own for own in steps_of(model) if not hasattr(own, "fit_resample")]
    if not steps or not all(hasattr(own, "fit") for own in steps):
        raise _refusal(f"is a {type(model).__name__}, and not an estimator")
    *before, last = steps
    if hasattr(last, "cv_results_"):
        raise _refusal("is a search with no best_estimator_. Fit it with refit=True")
    source: Source
    if isinstance(last, BlendEstimator | CNNClassifier):
        if before:
            raise _refusal(
                f"has a {type(before[-1]).__name__} before its last step. Export that step alone, "
                "and prepare its input before you pass it"
            )
        source = BlendSource(last) if isinstance(last, BlendEstimator) else CNNSource(last)
    else:
        for step in steps:
            check_is_fitted(step)
        is_model = is_classifier(last) or is_regressor(last)
        source = (
            PipelineSource(before, last) if before and is_model else PipelineSource(steps, None)
        )
    source.head = with_wrapper(source.head, model)
    return source


def _refusal(reason: str) -> ValueError:
    return ValueError(f"This model cannot be exported, as it {reason}.")
