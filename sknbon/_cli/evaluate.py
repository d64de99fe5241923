"""sknbon evaluate."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np

from sknbon._blend.predictor import Predictor
from sknbon._cli.drift import note_drift
from sknbon._cli.labelled import Labelled, read_labelled, save_report
from sknbon._cli.messages import count
from sknbon._cli.model_file import Saved, load_model
from sknbon._cli.targets import spelling_of
from sknbon._cli.writing import TableWriter, check_outputs, show
from sknbon._runtime.progress import watch_rows
from sknbon._text.display import printable
from sknbon.inspection import Report, evaluate
from sknbon.inspection._report import figures_of, findings_of, percent, rows_of, spell

_N_CLASSES, _N_ROWS = 30, 10  # that a comparison lists


def run(options: Namespace) -> None:
    """Print how a model does on labelled rows, and how that differs from an older one."""
    outputs = {"--report": options.report, "--json": options.json, "--suspects": options.suspects}
    check_outputs(outputs, *options.files, options.model, options.against)
    TableWriter("--suspects", options.suspects or "-")
    saved = load_model(options.model, options.encoder)
    old = load_model(options.against) if options.against else None
    if old and (_kind_of(old), len(old.fields)) != (_kind_of(saved), len(saved.fields)):
        raise ValueError(
            f"The two models cannot be compared: one predicts {_kind_of(saved)} from "
            f"{saved.fields}, and the other {_kind_of(old)} from {old.fields}."
        )
    options.text, options.label = saved.text_columns(options.text), options.label or saved.label
    options.tags, kind = options.tags or saved.tags, _kind_of(saved)
    rows, _ = read_labelled(options, kind == "a number", kind == "tags").split(options.label[0])
    if not len(rows.X):
        raise ValueError(f"No row has a label in {options.label[0]!r}.")
    report = _evaluate(saved, rows)
    note_drift(saved.model, _as_input(saved, rows))
    save_report(report, rows, options, options.tags or "|")
    show(f"Scored {count(len(rows.X), 'row')}.\n\n{report}")
    if old:
        show(
            "\n".join(
                [f"\nAgainst {options.against}:", *_compare(_evaluate(old, rows), report, rows)]
            )
        )


def _kind_of(saved: Saved) -> str:
    predictor = Predictor.of(saved.model)
    if predictor.link is None:
        return "a number"
    return "tags" if predictor.is_multilabel else "a class"


def _as_input(saved: Saved, rows: Labelled) -> Any:
    """Return the texts under a model's names. Two models may have them in another order."""
    if set(rows.X) == set(saved.fields):
        return rows.X[saved.fields]
    return rows.X.set_axis(saved.fields, axis=1)


def _evaluate(saved: Saved, rows: Labelled) -> Report:
    X = _as_input(saved, rows)
    y = rows.as_y(getattr(saved.model, "classes_", np.zeros(0)).tolist())
    with watch_rows("Scoring", len(X), sys.stderr.isatty()):
        return evaluate(saved.model, X, y)


def _compare(old: Report, new: Report, rows: Labelled) -> Iterator[str]:
    before, after = findings_of(old), findings_of(new)
    for was, now in zip(before.measures, after.measures, strict=True):
        change, margin = now.change_from(was)
        form = "{:+.1%} ± {:.1%}" if now.is_share else "{:+.4g} ± {:.4g}"
        verdict = "more than noise" if abs(change) > margin else "within the noise"
        move = f"from {figures_of(was)[0]} to {figures_of(now)[0]}"
        yield f"The {now.name} went {move}: {form.format(change, margin)}, which is {verdict}."
    f1 = {spelling_of(str(own["class"])): own["f1"] for own in rows_of(old.by_class)}
    classes = [
        own | {"was": f1.get(spelling_of(str(own["class"])), 0.0)}
        for own in rows_of(new.by_class)
        if own["rows"]
    ]
    classes.sort(key=lambda own: -abs(own["f1"] - own["was"]) * own["rows"])
    if classes:
        yield "\n   F1 was      now   change     rows  class, from the most changed"
    for own in classes[:_N_CLASSES]:
        figures = f"{percent(own['was']):>9}{percent(own['f1']):>9}{own['f1'] - own['was']:+9.1%}"
        yield f"{figures}{own['rows']:9,}  {printable(str(own['class']))}"
    if before.is_right is None or after.is_right is None:
        moves = abs(after.predictions - before.predictions)
        flips = {
            "changed, the most first": np.argsort(-moves, kind="stable")[: np.count_nonzero(moves)]
        }
    else:
        flips = {
            "became right": np.flatnonzero(after.is_right > before.is_right),
            "became wrong": np.flatnonzero(after.is_right < before.is_right),
        }
    for title, flipped in flips.items():
        yield f"\n{count(len(flipped), 'row')} {title}{':' if len(flipped) else '.'}"
        for row in flipped[:_N_ROWS]:
            answers = (
                spell(own[row]) for own in (after.labels, before.predictions, after.predictions)
            )
            yield f"  {rows.name_row(row)}: " + printable(
                "{}; it said {}, and now {}".format(*answers), 200
            )
            yield f"      {printable(' '.join(' | '.join(rows.X.iloc[row]).split()), 90)}"
