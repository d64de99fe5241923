"""What TextClassifier and TextRegressor share: everything but the kind of target."""

import os
from abc import ABCMeta, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.utils import Tags

from sknbon._bag.documents import check_unlabeled, read_unlabeled
from sknbon._blend.blend import Blend
from sknbon._blend.choices import check_lengths, choose_lengths
from sknbon._blend.fitting import fit_blend
from sknbon._blend.folds import can_estimate, make_blend_folds
from sknbon._blend.held_out import HeldOut
from sknbon._blend.members import Task
from sknbon._blend.out_of_fold import OutOfFold
from sknbon._blend.survey import read_training, survey
from sknbon._cnn.backends.devices import check_device
from sknbon._encoder.encoder import NOT_SAVED, check_encoder, is_named
from sknbon._frames.leaks import warn_of_row_numbers
from sknbon._frames.schema import Schema
from sknbon._runtime.estimator import Estimator, copy_estimator, fitting
from sknbon._runtime.frames import column_labels
from sknbon._runtime.packing import check_compression
from sknbon._runtime.parameters import check_choice, check_flag
from sknbon._runtime.random import make_generator
from sknbon._supervised.labels import check_groups, check_weights
from sknbon._supervised.targets import Targets
from sknbon._text.analyzer import Analyzer
from sknbon._text.corpus import Corpus
from sknbon._text.validation import is_stream


class Scores(NamedTuple):
    """A fitted estimator's scores for some input, which are made a batch at a time."""

    estimator: Any
    X: Any

    def map(self, function: Callable[[np.ndarray], Any], is_full: bool = False) -> Any:
        """Return a function of them. It `is_full` if it has a value for each class."""
        blend, X = Blend.of(self.estimator), self.X
        if is_full and (isinstance(X, list | tuple) or len(getattr(X, "shape", ()))):
            blend.require_room(X.shape[0] if hasattr(X, "shape") else len(X))  # before any work
        records = blend.read(self.estimator, X)
        if is_full:
            blend.require_room(len(records))
        return blend.map_scores(records, function)


class BlendEstimator(Estimator, metaclass=ABCMeta):
    """A sum of models, whose weights are fitted on held-out texts."""

    __metadata_request__fit: ClassVar = {"X_unlabeled": True, "groups": True}
    _parts: ClassVar = {"_blend_": Blend}
    _added_parameters: ClassVar = {"encoder": None, "distill": False}

    preset: str
    encoder: Any
    distill: bool
    device: str
    random_state: Any
    verbose: int
    _blend_: Blend

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        X_unlabeled: Corpus | None = None,
        groups: Any = None,
    ) -> Self:
        """Choose the features, train the models on folds, weigh them, and train them on all.

        Parameters
        ----------
        X : iterable of str, list of lists of str, or DataFrame
            The texts, their tokens, or a pandas, polars or Arrow frame. In a frame, each column
            of strings is a text field of its own. Numbers may have any scale, and gaps.
            Booleans and categorical columns are read as categories, and a column of lists
            or arrays as embeddings.
        y : array-like of shape (n_texts,) or (n_texts, n_labels)
            For the classifier, the class of each text or a multi-label indicator matrix.
            For the regressor, a number for each text.
        sample_weight : array-like of shape (n_texts,), default=None
            The factor on each text's loss. Only their ratios matter, and a text of
            weight 0 is left out.
        X_unlabeled : Corpus, default=None
            More texts of the same kind, without labels. With an `encoder` or `distill`, the
            blend labels up to 50,000 of them, and learns from those too. Otherwise text vectors
            that are trained on them join the blend. The accurate preset's CNN gets a region
            embedding.
        groups : array-like of shape (n_texts,), default=None
            The source of each text, such as its customer or thread. A group stays on one side
            of every inner split, so `validation_score_` and the probabilities are for new groups.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._fit(X, y, sample_weight, X_unlabeled, groups)
        return self

    def compress(self, dtype: Any, max_features: int | None = None) -> Self:
        """Return a copy that saves to a far smaller file, and gives nearly the same answers.

        Parameters
        ----------
        dtype : {"int8", "float16", "float32"}, or such a NumPy dtype
            The type in which the weights are saved. They are expanded on loading.
        max_features : int, default=None
            Keep only this many n-grams and subwords in each model of the blend: those that
            matter most. This saves memory too.

        Returns
        -------
        estimator : object
            A fitted copy. Its `validation_score_` is still that of the original.

        Examples
        --------
        >>> import pickle
        >>> from sknbon import TextClassifier
        >>> from sknbon.datasets import load_docstrings
        >>> model = TextClassifier(random_state=0).fit(*load_docstrings(return_X_y=True))
        >>> small = model.compress("int8", max_features=20_000)
        >>> len(pickle.dumps(small)) < len(pickle.dumps(model)) / 10
        True
        """
        blend = Blend.of(self)
        check_compression(dtype, max_features)
        return self._packed_copy({"_blend_": blend.prune(dtype, max_features)}, dtype)

    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        X_unlabeled: Any = None,
        groups: Any = None,
        n_scores: int = 0,
    ) -> OutOfFold:
        with fitting(self):
            self._check_parameters()
            check_unlabeled(X_unlabeled)
            analyzer, generator = Analyzer.of(self), make_generator(self.random_state)
            X = list(X) if self.encoder is not None and is_stream(X) else X  # it is read twice
            schema, records, table = read_training(X, analyzer)
            self._check_distill(schema, X_unlabeled)
            weights = check_weights(sample_weight, len(records))
            rows = np.flatnonzero(weights)
            targets = self._read_targets(y, weights, rows)
            records = records if weights.all() else records.select(rows)
            unlabeled = read_unlabeled(X_unlabeled, analyzer)
            sizes, digests, sources, word_sizes = survey(records)
            warn_of_row_numbers(schema.numbers(table), rows, targets.labels)
            groups = None if groups is None else check_groups(groups, len(weights))[rows]
            folds = make_blend_folds(sources, targets.labels, groups, generator, n_scores)
            task = Task(records, targets, digests, folds, unlabeled, generator, {})
            lengths = choose_lengths(self, sizes, word_sizes, targets)
            self.ngram_range_, self.char_ngram_range_ = lengths
            if schema.fields:
                self.feature_names_in_ = np.array(list(map(str, column_labels(table))), object)
            blend, held_out = fit_blend(self, task, schema, lengths, X_unlabeled, n_scores)
            found = self._conclude(blend, held_out, targets)
            if not can_estimate(held_out.is_fair, digests, targets.labels, groups):
                self.validation_score_ = float("nan")
        return found._replace(rows=rows[found.rows])

    def _check_parameters(self) -> None:
        check_choice("preset", self.preset, "fast", "accurate")
        check_lengths(self)
        check_encoder(self.encoder)
        check_flag("distill", self.distill)
        if self.encoder is None or self.preset == "accurate":
            check_device(self.device)
        else:  # only the encoder would use a GPU, and it needs no CuPy
            check_choice("device", self.device, "cpu", "cuda")

    def _check_distill(self, schema: Schema, X_unlabeled: Any) -> None:
        if self.distill and X_unlabeled is None:
            raise ValueError(
                "distill=True needs X_unlabeled: the student learns from the texts that the "
                "teacher labels for it. Pass X_unlabeled=Corpus(texts)."
            )
        if self.distill and schema.vectors:
            raise ValueError(
                f"distill=True cannot use the vectors in column {schema.vectors[0].name!r}, as "
                "the unlabeled texts have none. Drop it, and pass their source as encoder."
            )

    @abstractmethod
    def _read_targets(self, y: Any, weights: np.ndarray, rows: np.ndarray) -> Targets:
        """Check `y`, and return the targets of the `rows` that have a weight."""

    @abstractmethod
    def _conclude(self, blend: Blend, held_out: HeldOut, targets: Any) -> OutOfFold:
        """Keep the blend and what the held-out texts tell, and return their predictions."""

    def _read_and_score(self, X: Any) -> Scores:
        return Scores(self, X)

    def __sklearn_clone__(self) -> Self:
        """Share the encoder, which is frozen. A copy would be large, or would lose its fit."""
        bare = copy_estimator(self)
        bare.encoder = None
        new = super(BlendEstimator, bare).__sklearn_clone__()
        new.encoder = self.encoder
        return new

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        is_student = self.distill and "_blend_" in vars(self) and not self._blend_.encoder
        if is_student and self.encoder is not None and not is_named(self.encoder):
            state["encoder"] = NOT_SAVED
        elif is_named(self.encoder):
            state["encoder"] = os.fspath(self.encoder)  # a path's class belongs to one system
        return state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags
