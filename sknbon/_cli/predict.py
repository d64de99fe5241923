"""sknbon predict."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from sknbon._cli.messages import say
from sknbon._cli.model_file import load_model
from sknbon._cli.reading import read_table
from sknbon._cli.writing import check_output, table_writer
from sknbon.inspection import Explanation, explain_each

_N_WORDS = 5


def run(options: Namespace) -> None:
    """Write every row of a table, with the model's answers beside it."""
    write = table_writer(options.output)
    if options.output != "-":
        check_output(Path(options.output), options.file, options.model)
    model, tag_separator = load_model(options.model)
    columns = list(getattr(model, "feature_names_in_", ["text"]))
    table = read_table(options.file, options, columns)
    X, frame = table.texts(columns), table.frame.copy()
    for name, values in _answer(model, X, tag_separator, options.explain).items():
        free = name
        while free in frame.columns:
            free += "_new"
        if free != name:
            say(f"{table.name} already has a column {name!r}, so the new one is {free!r}.")
        frame[free] = values
    write(frame)


def _answer(model: Any, X: Any, tag_separator: str, explains: bool) -> dict[str, Any]:
    """Return the new columns."""
    if not hasattr(model, "classes_"):
        columns, targets = {"prediction": model.predict(X)}, [None] * len(X)
    else:
        probabilities = model.predict_proba(X)
        targets, confidence = (
            model.classes_[probabilities.argmax(axis=1)],
            probabilities.max(axis=1),
        )
        columns = {"prediction": targets}
        if hasattr(model, "thresholds_"):
            applies = probabilities > model.thresholds_
            columns = {
                "prediction": [tag_separator.join(map(str, model.classes_[own])) for own in applies]
            }
            confidence = np.where(applies, probabilities, 1 - probabilities).min(axis=1)
        columns["confidence"] = confidence.round(4)
    if explains:
        columns["words"] = list(map(_deciding_words, explain_each(model, X, target=targets)))
    return columns


def _deciding_words(explanation: Explanation) -> str:
    """List what counted most for a class; for a number, what moved it most either way."""
    pairs = zip(explanation.features, explanation.contributions, strict=True)
    words = dict.fromkeys(name for name, term in pairs if term > 0 or explanation.target is None)
    return "; ".join(list(words)[:_N_WORDS])
