"""sknbon train."""

import copy
import sys
from argparse import Namespace
from typing import Any

import pandas as pd

from sknbon._blend.classifier import TextClassifier
from sknbon._blend.parameters import HoldsOut
from sknbon._blend.regressor import TextRegressor
from sknbon._cli.corrections import correct, note_disagreements
from sknbon._cli.labelled import read_labelled, save_report
from sknbon._cli.messages import say
from sknbon._cli.model_file import save_model
from sknbon._cli.reading import plain_suffix, read_table
from sknbon._cli.rule import read_rule
from sknbon._cli.table import keys_of
from sknbon._cli.writing import TableWriter, check_outputs, show
from sknbon._text.corpus import Corpus
from sknbon.inspection._evaluate import fit_and_report
from sknbon.inspection._report import findings_of


def run(options: Namespace) -> None:
    """Fit a model, save it, and print how it did on held-out rows."""
    if options.distill and options.unlabeled is None and options.encoder is None:
        raise ValueError(
            "--distill needs --unlabeled FILE, whose texts a teacher labels, or --encoder NAME, "
            "whose words the student keeps."
        )
    if options.class_weight and options.numeric:
        raise ValueError("--class-weight is for classes or tags, not for --numeric.")
    if options.fine_tune and options.encoder is None:
        raise ValueError("--fine-tune needs --encoder NAME, the model to train.")
    outputs = {
        f"--{name}": getattr(options, name) for name in ("output", "report", "json", "suspects")
    }
    check_outputs(outputs, *options.files, options.unlabeled, *options.corrections)
    TableWriter("--suspects", options.suspects or "-")
    options.text, options.label = options.text or ["text"], options.label or ["label"]
    rows = read_labelled(options, options.numeric)
    for file in options.corrections:
        rows = correct(rows, file, options)
    rows, without_label = rows.split(options.label[0])
    note_disagreements(rows)
    if rows.has_tags and (n_bare := rows.targets.count([])) > len(rows.X) / 2:
        say(
            f"Learnt that no tag applies to the {n_bare:,} rows that have none. If they are not "
            "labelled yet, move them to a file for --unlabeled."
        )
    y, named = rows.as_y(), " and ".join(map(repr, options.label))
    if rows.has_tags and len(y.names) < 2:
        raise ValueError(f"{named} must hold at least 2 different tags; it has {y.names.tolist()}.")
    if not rows.has_tags and len(set(y)) < 2:
        raise ValueError(f"The column {named} must hold at least 2 different values.")
    classes = y.names.tolist() if rows.has_tags else sorted(set(map(str, y)))
    request = read_rule(options, classes, rows.has_tags)
    model = (TextRegressor if options.numeric else TextClassifier)(
        preset=options.preset,
        encoder=options.encoder,
        fine_tune=options.fine_tune,
        distill=options.distill,
        preprocessor=options.preprocessor,
        on_missing="empty",
        random_state=0,
        verbose=sys.stderr.isatty(),
    )
    if options.class_weight:
        model.set_params(class_weight=options.class_weight)
    needs_all = options.report or options.json or options.suspects or request
    holds_out: HoldsOut = "all" if needs_all else "many"
    pool = _read_unlabeled(options)
    params = {"X_unlabeled": None if pool is None else _as_corpus(pool)}
    # A row without a group is one of its own.
    groups = [own or i for i, own in enumerate(rows.groups)] if options.group else None
    unlabeled = _still_unlabeled(rows.X, without_label, pool)
    report = fit_and_report(model, rows.X, y, groups, params, holds_out, unlabeled, request)
    model = report.model
    if options.fine_tune and not model.fine_tuned_:
        say(
            "The encoder was left as it is: a student gains from tuning only through --unlabeled."
            if options.distill and options.unlabeled is None
            else "The encoder was left as it is: the rows are too few or the classes too many to "
            "tune it, or held-out rows did better without that."
        )
    save_model(model.set_params(verbose=0), options)
    save_report(report, rows, options, options.tags or "|")
    n_held_out = len(findings_of(report).labels)
    show(
        f"Trained on {len(rows.X):,} rows, of which {n_held_out:,} were first held out and scored."
    )
    show(f"\n{report}\n\nSaved the model in {options.output}.")


def _read_unlabeled(options: Namespace) -> Any:
    if options.unlabeled is None:
        return None
    own = copy.copy(options)
    is_lines = plain_suffix(options.unlabeled) == ".txt"
    own.format, own.skip_rows, own.sheet = "lines" if is_lines else None, 0, None
    columns = options.text[:1] if is_lines else options.text
    return read_table(options.unlabeled, own, columns).texts(columns)


def _as_corpus(X: Any) -> Corpus:
    return Corpus([text for row in X.to_numpy() if (text := "\n".join(row).strip())])


def _still_unlabeled(labelled: Any, *others: Any) -> Any:
    """Return the rows of some frames whose text is not blank, and has no label."""
    X = pd.concat([own for own in others if own is not None]).fillna("")
    if not len(X):
        return None
    known = {"", *keys_of(labelled)}
    return X[[key not in known for key in keys_of(X)]]
