"""sknbon predict."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from sknbon._blend.predictor import Predictor
from sknbon._blend.rules import ClassThresholds
from sknbon._cli.drift import note_drift
from sknbon._cli.model_file import Saved, load_model
from sknbon._cli.reading import read_table
from sknbon._cli.table import InputTable, RowBatch
from sknbon._cli.writing import TableWriter, check_outputs
from sknbon._runtime.progress import fraction_bar

_N_WORDS = 5
_ROWS_SAMPLED = 500  # of each batch
_ROWS_EXPLAINED_AT_ONCE = 500


def run(options: Namespace) -> None:
    """Write every row of a table, with the model's answers beside it."""
    writer = TableWriter("--output", options.output)
    check_outputs({"--output": options.output}, options.file, options.model)
    saved = load_model(options.model, options.encoder)
    columns = saved.text_columns(options.text)
    table = read_table(options.file, options, columns)
    answerer = Answerer(saved, table, columns, options.top, options.explain)

    samples = []

    def checked() -> Iterator[RowBatch]:
        """Read it all first, so that a fault deep in the file leaves no part of an answer."""
        for batch in table.batches():
            X = table.texts(columns, batch)
            samples.append(X.iloc[:: 1 + len(X) // _ROWS_SAMPLED].copy())
            yield batch

    n_rows = writer.survey(table.header, checked())
    if samples:
        note_drift(saved.model, pd.concat(samples).set_axis(saved.fields, axis=1))
    shows_bar = (
        sys.stderr.isatty()
        and n_rows > 1000
        and not (options.output == "-" and sys.stdout.isatty())
    )
    with fraction_bar("Predicting", shows_bar) as advance:

        def answered() -> Iterator[RowBatch]:
            for batch in table.batches():
                yield answerer.add_to(batch)
                advance(len(batch.numbers) / n_rows)

        writer.write(answerer.header, answered())


class Answerer:
    """Adds a model's columns to the rows of a table."""

    def __init__(
        self, saved: Saved, table: InputTable, columns: list[str], top: int | None, explains: bool
    ) -> None:
        self._saved = saved
        self._predictor = Predictor.of(saved.model)
        self._table = table
        self._columns = columns
        self._top = top
        self._explains = explains
        names = ["prediction"]
        if self._predictor.link is not None:
            ranks = ["", *(f"_{i}" for i in range(2, min(top or 1, len(saved.model.classes_)) + 1))]
            names = [name + rank for rank in ranks for name in ("prediction", "confidence")]
        elif top:
            raise ValueError("--top ranks classes or tags, but this model predicts a number.")
        if explains:
            names.append("words")
        self.header = table.header_with(names)

    def add_to(self, batch: RowBatch) -> RowBatch:
        """Return a batch with the new columns."""
        model = self._saved.model
        X = self._table.texts(self._columns, batch).set_axis(self._saved.fields, axis=1)
        targets: Any
        if self._predictor.link is None:
            added = [model.predict(X).tolist()]
            targets = [None] * len(X)
        elif self._predictor.is_multilabel and not self._top:
            added, targets = self._tags(X)
        else:
            added, targets = self._classes(X)
        if self._explains:
            added.append(_deciding_words(model, X, targets))
        return RowBatch(batch.numbers, batch.columns + added)

    def _classes(self, X: Any) -> tuple[list[list[Any]], np.ndarray]:
        """Return two columns for each of the top answers, the rule's first; and a class to explain.

        An unsure answer has the likeliest class's probability, and that class comes after it.
        """
        predictor, classes = self._predictor, self._saved.model.classes_
        link, rule = predictor.link, predictor.rule
        assert link
        n_ranks = min(self._top or 1, len(classes))

        def rank(_: slice, scores: np.ndarray) -> tuple[np.ndarray, ...]:
            """Return the answers' names, their classes' positions, and their probabilities."""
            best, highest = link.top(scores, n_ranks)
            if not isinstance(rule, ClassThresholds):
                return classes[best], best, highest
            probabilities = link.probabilities(scores)
            chosen = rule.choose(probabilities)[:, np.newaxis]
            others = np.take_along_axis(best, np.argsort(best == chosen, 1, stable=True), 1)[:, :-1]
            places = np.hstack([np.where(chosen < len(classes), chosen, best[:, :1]), others])
            names = rule.answers[np.hstack([chosen, others])]
            return names, places, np.take_along_axis(probabilities, places, axis=1)

        parts = predictor.blend.map_batches(predictor.reader.read(X), rank)
        names, places, probabilities = map(np.concatenate, zip(*parts, strict=True))
        pairs = zip(names.T.tolist(), probabilities.round(4).T.tolist(), strict=True)
        return [column for pair in pairs for column in pair], classes[places[:, 0]]

    def _tags(self, X: Any) -> tuple[list[list[Any]], np.ndarray]:
        """Return two columns: the tags that apply, and the probability of the least sure decision.

        Return too each row's likeliest tag.
        """
        predictor = self._predictor
        classes = self._saved.model.classes_
        separator = self._saved.tags or "|"

        def decide(_: slice, scores: np.ndarray) -> tuple[np.ndarray, ...]:
            assert predictor.link
            applies = predictor.rule.decide(scores).toarray().astype(bool)
            probabilities = predictor.link.probabilities(scores)
            tags = [separator.join(map(str, classes[own])) for own in applies]
            confidence = np.where(applies, probabilities, 1 - probabilities).min(axis=1)
            return np.array(tags, object), confidence.round(4), scores.argmax(axis=1)

        parts = predictor.blend.map_batches(predictor.reader.read(X), decide)
        tags, confidence, likeliest = map(np.concatenate, zip(*parts, strict=True))
        return [tags.tolist(), confidence.tolist()], classes[likeliest]


def _deciding_words(model: Any, X: Any, targets: Any) -> list[str]:
    """List what counted most for each row's class; for a number, what moved it most either way."""
    from sknbon.inspection import explain_each

    found = []
    for first in range(0, len(X), _ROWS_EXPLAINED_AT_ONCE):
        run = slice(first, first + _ROWS_EXPLAINED_AT_ONCE)
        for own in explain_each(model, X.iloc[run], target=targets[run]):
            pairs = zip(own.features, own.contributions.tolist(), strict=True)
            words = dict.fromkeys(name for name, term in pairs if term > 0 or own.target is None)
            found.append("; ".join(list(words)[:_N_WORDS]))
    return found
