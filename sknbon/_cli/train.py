"""sknbon train."""

import copy
import sys
from argparse import Namespace
from pathlib import Path

from sknbon._blend.classifier import TextClassifier
from sknbon._blend.out_of_fold import fit_out_of_fold
from sknbon._blend.regressor import TextRegressor
from sknbon._cli.messages import count, say
from sknbon._cli.model_file import save_model
from sknbon._cli.reading import read_table
from sknbon._cli.report import report
from sknbon._cli.targets import read_labels, read_numbers
from sknbon._cli.writing import check_output
from sknbon._text.corpus import Corpus


def run(options: Namespace) -> None:
    """Fit a model, save it, and print how it did on held-out rows."""
    if options.distill and options.unlabeled is None:
        raise ValueError("--distill needs --unlabeled FILE, whose texts the teacher labels.")
    check_output(options.output, options.file, options.unlabeled)
    wanted = [*options.text, options.label]
    table = read_table(options.file, options, wanted)
    if len(set(table.positions.values())) < len(wanted):
        raise ValueError(f"--text and --label must name different columns; got {wanted}.")
    if options.numeric:
        y = read_numbers(table, options.label, options.decimal)
    else:
        y = read_labels(table, options.label, options.tags)
    if n_left_out := len(table.frame) - len(y):
        say(f"Left out {count(n_left_out, 'row')} whose {options.label!r} is empty.")
    if len(y.drop_duplicates()) < 2:
        raise ValueError(f"The column {options.label!r} must hold at least 2 different values.")
    X, unlabeled = table.texts(options.text).loc[y.index], _read_unlabeled(options)
    kind = TextRegressor if options.numeric else TextClassifier
    model = kind(
        preset=options.preset,
        encoder=options.encoder,
        distill=options.distill,
        on_missing="empty",
        random_state=0,
        verbose=sys.stderr.isatty(),
    )
    held_out = fit_out_of_fold(model, X, y, X_unlabeled=unlabeled)
    save_model(model.set_params(verbose=0), options.tags, options.output)
    print("\n".join(report(model, X, y, held_out)))
    print(f"\nSaved the model in {options.output}.")


def _read_unlabeled(options: Namespace) -> Corpus | None:
    if options.unlabeled is None:
        return None
    own = copy.copy(options)
    is_lines = Path(options.unlabeled).suffix.lower() == ".txt"
    own.format, own.skip_rows, own.sheet = "lines" if is_lines else None, 0, None
    columns = options.text[:1] if is_lines else options.text
    rows = read_table(options.unlabeled, own, columns).texts(columns).to_numpy()
    return Corpus([text for row in rows if (text := "\n".join(row).strip())])
