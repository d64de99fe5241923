"""sknbon suggest."""

import sys
from argparse import Namespace
from typing import Any

import numpy as np

from sknbon._cli.messages import count, say
from sknbon._cli.model_file import Saved, is_model_file, load_model
from sknbon._cli.predict import Answerer
from sknbon._cli.reading import read_companion, read_table
from sknbon._cli.table import InputTable, RowBatch, as_text, find_columns, keys_of
from sknbon._cli.writing import TableWriter, check_outputs
from sknbon._clustering.clusterer import TextClusterer
from sknbon._runtime.progress import watch_rows
from sknbon.inspection import suggest
from sknbon.inspection._expected import mean_confidence


def run(options: Namespace) -> None:
    """Write the rows that are most worth labelling, with any model's answers beside them."""
    if options.file is None and not (options.model and is_model_file(options.model)):
        options.model, options.file = None, options.model and str(options.model)
    if options.file is None and options.exclude and sys.stdin.isatty():
        raise ValueError("Put FILE before --exclude, which takes all the names after it.")
    file = options.file or "-"
    writer = TableWriter("--output", options.output)
    check_outputs({"--output": options.output}, file, options.model, *options.exclude)
    saved = load_model(options.model, options.encoder) if options.model else None
    if saved and options.preprocessor not in (None, saved.model.preprocessor):
        raise ValueError("A model reads texts as it did in training. Give --preprocessor to train.")
    columns = saved.text_columns(options.text) if saved else options.text or ["text"]
    labels = options.label or (saved.label if saved else ["label"])
    table = read_table(file, options, columns)
    label_places = dict(zip(labels, find_columns(table.header, labels), strict=True))
    X = table.texts(columns)
    open_rows = _find_open(table, X, [i for own in label_places.values() for i in own], options)
    rows = open_rows[_choose(saved, X.iloc[open_rows], options)]

    numbers, *cells = (
        [own[row] for row in rows] for own in (table.whole.numbers, *table.whole.columns)
    )
    chosen = RowBatch(numbers, cells)
    writer.survey(table.header, [chosen])
    header = table.header
    if saved:
        answerer = Answerer(saved, table, columns, None, False)
        header, chosen = answerer.header, answerer.add_to(chosen)
    lacking = [name for name, places in label_places.items() if not places]
    blanks = [[""] * len(rows) for _ in lacking]
    writer.write(header + lacking, [RowBatch(numbers, chosen.columns + blanks)])


def _find_open(
    table: InputTable, X: Any, label_places: list[int], options: Namespace
) -> np.ndarray:
    """Return the rows whose text has no label anywhere, and is in no file of --exclude."""
    keys = keys_of(X)
    labelled = {
        key
        for place in label_places
        for key, cell in zip(keys, table.whole.cells(place), strict=True)
        if as_text(cell).strip() not in ("", "[]")
    }
    excluded: set[str] = set()
    for file in options.exclude:
        known = read_companion(file, options).with_columns(list(X))
        excluded.update(keys_of(known.texts(list(X))))
    if n_labelled := sum(key in labelled for key in keys):
        say(f"Skipped {count(n_labelled, 'row')} whose text has a label already.")
    if options.exclude:
        n_excluded = sum(key in excluded and key not in labelled for key in keys)
        say(f"Skipped {count(n_excluded, 'row')} whose text is in a file of --exclude.")
    rows = [i for i, key in enumerate(keys) if key and key not in labelled and key not in excluded]
    if not rows:
        advice = " To choose among labelled rows, name a new column with --label." * bool(labelled)
        raise ValueError(f"{table.name} has no text left to label.{advice}")
    return np.array(rows)


def _choose(saved: Saved | None, X: Any, options: Namespace) -> np.ndarray:
    is_watched = sys.stderr.isatty()
    if saved is None:
        clusterer = TextClusterer(
            encoder=options.encoder,
            preprocessor=options.preprocessor,
            random_state=0,
            verbose=is_watched,
        )
        return suggest(clusterer, X, options.n)
    X = X.set_axis(saved.fields, axis=1)
    with watch_rows("Scoring", len(X), is_watched):
        rows = suggest(saved.model, X, options.n)
    if not np.isnan(expected := mean_confidence(saved.model, X)):
        say(
            f"Expected accuracy on the {count(len(X), 'row')} left to label: about {expected:.0%}. "
            "That is the model's mean confidence there."
        )
    return rows
