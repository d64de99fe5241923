"""Report: how good a model is, as tables, as text and as a page."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from importlib import resources
from typing import Any

import numpy as np

from sknbon._runtime.files import write_whole
from sknbon._text.display import printable
from sknbon.inspection._curves import Table
from sknbon.inspection._explanation import Explanation, mark_words
from sknbon.inspection._measures import Findings, Measure

N_EXPLAINED = 20  # of the suspects

_N_LISTED = 10  # confusions, suspects and unseen labels, in the text
_MOST_CLASSES = 200  # that are shown
_LONGEST_TEXT = 1500  # characters, on the page
_EXPECTED = "Expected accuracy on the unlabeled rows"
_WHICH_IS_WHICH = (
    "The held-out figure is measured, on rows like the labelled ones. If suggest chose those, they "
    "are harder than most, and it reads low. The expected one is the model's mean confidence."
)


class Report:
    """How good a model is on some labelled rows. `evaluate` and `cross_evaluate` make one.

    Print it, or show it in a notebook. A table is a dict of arrays, for ``pd.DataFrame``.

    Parameters
    ----------
    *parts : object
        Private: what those two functions have found.

    Attributes
    ----------
    score : float
        What an estimator's ``score`` means: the accuracy, the share of rows with every label
        right, or R². For several labels, the text and the page lead with the F1. It is NaN where
        most rows are the only text, or group, of their class.
    margin : float
        Half the width of the score's 95% interval.
    baseline : float
        The score of always guessing the commonest answer, or the mean.
    expected_score : float
        The accuracy to expect on the unlabeled texts, as `expected_score` gives it. It is NaN
        without any, and for numbers or several labels a text.
    top_accuracy : dict
        From ten classes on, the share of rows whose class is among the 3, and the 5, likeliest.
    answered, answered_accuracy : float
        Under a rule with an unsure answer, the share of the rows that get a class, and how many of
        those are right. The `score` counts the others as wrong. Without such a rule they are NaN.
    by_class : dict
        "class", "precision", "recall", "f1" and "rows". It is empty for numbers.
    precision_recall : dict
        "class", "threshold", "precision" and "recall": up to 20 points of each class's curve.
    confusions : dict
        "label", "prediction" and "rows", the commonest first. For several labels, a pair is a
        missed label and one that was given instead.
    coverage : dict
        "confidence", the share of the rows that are "answered" from that up, and their "accuracy".
    suspects : dict
        The rows whose label the model disputes, the likeliest error first: "row" (a position in
        `X`), "label", "prediction", "confidence" and "text". For numbers, the rows that are off
        by about twice the usual error or more.
    n_probably_wrong : int or None
        How many of the first `suspects` probably have a wrong label. The rest are mostly the
        model's own mistakes. It is None for numbers, for several labels a text, and for a model
        that gives no scores.
    unseen_labels : dict
        The number of rows with each label that the model does not have. They count as wrong.
    model : estimator
        The fitted model.

    Examples
    --------
    >>> from sknbon import TextClassifier
    >>> from sknbon.inspection import evaluate
    >>> model = TextClassifier().fit(["a fine film", "a dull film"], ["good", "bad"])
    >>> evaluate(model, ["fine", "dull", "odd"], ["good", "bad", "mixed"]).unseen_labels
    {'mixed': 1}
    """

    __module__ = "sknbon.inspection"

    def __init__(self, *parts: Any) -> None:
        (
            self.model,
            findings,
            self._rows,
            doubtful,
            texts,
            marks,
            self.unseen_labels,
            is_held_out,
            self._notes,
            self.expected_score,
        ) = parts
        self._findings: Findings = findings
        self._marks: list[Explanation | None] = marks
        self._prefix = "Held-out " if is_held_out else ""
        self._name_row: Callable[[int], str] = "row {}".format
        last = self._findings.measures[-1]
        self.score, self.margin, self.baseline = last.value, last.margin, float(last.guess)
        self.by_class, self.confusions = dict(findings.by_class), dict(findings.confusions)
        self.n_probably_wrong = findings.n_probably_wrong
        self.top_accuracy = dict(findings.top_accuracy)
        self.answered, self.answered_accuracy = map(float, findings.answered or (np.nan, np.nan))
        is_probability = hasattr(self.model, "predict_proba")  # or else it only ranks
        self.suspects = {
            "row": self._rows[doubtful],
            "label": findings.labels[doubtful],
            "prediction": findings.rivals[doubtful],
            "confidence": findings.confidence[doubtful] * (1 if is_probability else np.nan),
            "text": np.array(texts, object),
        }
        self.coverage, self.precision_recall = dict(findings.coverage), dict(findings.curves)
        if not is_probability:
            for table, key in (self.coverage, "confidence"), (self.precision_recall, "threshold"):
                table[key] = np.full(len(table[key]), np.nan)

    def to_dict(self) -> dict[str, Any]:
        """Return the report as plain values, ready for ``json.dump``.

        Returns
        -------
        report : dict
            Every attribute but `model`, with each table as a dict of lists and NaN as None. It
            also has "rows", their number; "measures", which for several labels has the F1 and for
            numbers the mean error; and "notes".
        """
        measures = {
            own.name: {"value": own.value, "margin": own.margin, "baseline": own.guess}
            for own in self._findings.measures
        }
        attributes = {k: own for k, own in vars(self).items() if k != "model" and k[0] != "_"}
        more = {"rows": len(self._rows), "measures": measures, "notes": self._notes}
        return _as_plain(more | attributes)

    def to_html(self, path: str | os.PathLike[str]) -> None:
        """Write the report as one page, which needs no network.

        Parameters
        ----------
        path : str or path
            The file. It is written whole or not at all.
        """
        page = self._render(is_page=True)
        with write_whole(path) as file:
            file.write(page.encode())

    def _repr_html_(self) -> str:
        return self._render(is_page=False)

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        measures = self._findings.measures
        if all(np.isnan(own.value) for own in measures):
            yield f"{self._title(measures[-1])}: cannot be estimated"
        elif self._findings.is_right is None:
            error, r2 = map(figures_of, measures)
            yield "{}R2: {} ± {}, with a mean error of {} ± {}".format(
                self._prefix, *r2[:2], *error
            )
            yield f"Always guessing the mean: R2 0, with a mean error of {error[2]}"
        else:
            for measure in measures:
                value, margin, guess = figures_of(measure)
                yield f"{self._title(measure)}: {value} ± {margin}"
                yield f"Always guessing {printable(measure.guessing, 90)}: {guess}"
        yield from self._more_scores()
        if not np.isnan(self.expected_score):
            yield f"{_EXPECTED}: about {self.expected_score:.0%}"
            yield _WHICH_IS_WHICH
        yield from self._notes
        if self.unseen_labels:
            yield f"\n{printable(self._on_unseen(), 900)}"
        classes, note = self._shown_classes()
        if classes:
            yield f"\n{note}{'precision':>9}{'recall':>9}{'rows':>9}  class"
        for own in classes:
            cells = "".join(f"{percent(own[key]):>9}" for key in ("precision", "recall"))
            yield f"{cells}{own['rows']:9,}  {printable(str(own['class']))}"
        if pairs := rows_of(self.confusions, _N_LISTED):
            yield f"\nCommonest confusions ({self._pair()}):"
        for own in pairs:
            names = (printable(str(own[key])) for key in ("label", "prediction"))
            yield f"{own['rows']:7,}  {' -> '.join(names)}"
        if steps := rows_of(self.coverage)[::-4]:
            yield "\nIf only the surest rows are answered:\n answered  accuracy  confidence"
        for own in steps:
            shares = (percent(own[key]) for key in ("answered", "accuracy", "confidence"))
            yield "{:>9}{:>10}{:>12}".format(*shares)
        suspects = rows_of(worth_reading(self), _N_LISTED)
        if len(self.suspects["row"]):
            yield f"\n{self._on_suspects()}"
        if suspects:
            yield "Those that look most wrong:"
        for own in suspects:
            yield f"  {self._name_row(own['row'])}: {printable(_dispute(own), 200)}"
            if own["text"]:
                yield f"      {printable(' '.join(own['text'].split()), 90)}"

    def _more_scores(self) -> Iterator[str]:
        if not np.isnan(self.answered):
            yield (
                f"Answered: {percent(self.answered)} of the rows, of which "
                f"{percent(self.answered_accuracy)} are right. The accuracy counts the rest as "
                "wrong."
            )
        if self.top_accuracy:
            tops = (f"top {k}: {percent(own)}" for k, own in self.top_accuracy.items())
            yield f"Accuracy within the {'; within the '.join(tops)}"

    def _render(self, is_page: bool) -> str:
        import jinja2

        source = resources.files(__package__).joinpath("_report.html").read_text("utf-8")
        template = jinja2.Environment(
            autoescape=True, trim_blocks=True, lstrip_blocks=True
        ).from_string(source)
        classes, note = self._shown_classes()
        suspects = [
            own
            | {
                "name": self._name_row(own["row"]),
                "fields": _fields(own["text"], marks),
                "about": marks and marks.target,
            }
            for own, marks in zip(rows_of(self.suspects, N_EXPLAINED), self._marks, strict=True)
        ]
        page = template.render(
            is_page=is_page,
            n_rows=len(self._rows),
            measures=[(self._title(own), *figures_of(own), own) for own in self._findings.measures],
            expected=None if np.isnan(self.expected_score) else self.expected_score,
            expected_title=_EXPECTED,
            which_is_which=_WHICH_IS_WHICH,
            notes=self._notes,
            unseen=self.unseen_labels and self._on_unseen(),
            more_scores=list(self._more_scores()),
            classes=classes,
            curves=self._curves_of(classes),
            classes_note=note,
            pair=self._pair(),
            confusions=rows_of(self.confusions, 2 * _N_LISTED),
            coverage=rows_of(self.coverage),
            suspects=suspects,
            on_suspects=self._on_suspects(),
            n_probably_wrong=self.n_probably_wrong or 0,
            percent=percent,
            spell=spell,
        )
        return page.encode("utf-8", "replace").decode()  # half a surrogate pair is not UTF-8

    def _curves_of(self, classes: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Return those of some classes that have a curve, each with its points."""
        points = defaultdict(list)
        for own in rows_of(self.precision_recall):
            points[own["class"]].append(own)
        return [own | {"points": points[own["class"]]} for own in classes if own["class"] in points]

    def _title(self, measure: Measure) -> str:
        title = self._prefix + measure.name
        return title[0].upper() + title[1:]

    def _pair(self) -> str:
        return (
            "missed tag -> predicted tag"
            if len(self._findings.measures) > 1
            else "label -> prediction"
        )

    def _on_suspects(self) -> str:
        disputed = f"The model disputes {len(self.suspects['row']):,} of the labels."
        if self.n_probably_wrong is None:
            return f"{disputed} In each row, the model or the label is wrong."
        if self.n_probably_wrong == 0:
            return f"{disputed} None stands out from its own mistakes as probably wrong."
        verb = "is" if self.n_probably_wrong == 1 else "are"
        return f"{disputed} Of those, {self.n_probably_wrong:,} {verb} probably wrong."

    def _on_unseen(self) -> str:
        named = ", ".join(
            f"{label} ({n:,})" for label, n in list(self.unseen_labels.items())[:_N_LISTED]
        )
        more = max(0, len(self.unseen_labels) - _N_LISTED)
        return (
            f"Labels that the model has never seen are on {sum(self.unseen_labels.values()):,} "
            f"rows, which count as wrong: {named}{f' and {more:,} more' * bool(more)}."
        )

    def _shown_classes(self) -> tuple[list[dict[str, Any]], str]:
        """Return all the classes; or of very many, those with the most misses, and a note."""
        table, n_classes = self.by_class, len(self.by_class["class"])
        if n_classes <= _MOST_CLASSES:
            return rows_of(table), ""
        misses = table["rows"] * (1 - np.nan_to_num(table["recall"]))
        worst = np.argsort(-misses, kind="stable")[: 3 * _N_LISTED]
        note = f"Of {n_classes:,} classes, those that are missed most often:\n"
        return rows_of({key: own[worst] for key, own in table.items()}), note


def findings_of(report: Report) -> Findings:
    """Return a report's answers for each row, to compare with another's."""
    return vars(report)["_findings"]


def worth_reading(report: Report) -> Table:
    """Return the suspects whose labels are probably wrong; or all, if that cannot be told."""
    return {key: own[: report.n_probably_wrong] for key, own in report.suspects.items()}


def name_rows(report: Report, name: Callable[[int], str]) -> None:
    """Let a report call its rows as a file's user does."""
    vars(report)["_name_row"] = name


def rows_of(table: Table, most: int | None = None) -> list[dict[str, Any]]:
    """Return the first rows of a table."""
    rows = zip(*(own[:most].tolist() for own in table.values()), strict=True)
    return [dict(zip(table, row, strict=True)) for row in rows]


def percent(share: float) -> str:
    """Write a share, which may be NaN."""
    return "-" if np.isnan(share) else f"{share:.1%}"


def figures_of(measure: Measure) -> list[str]:
    """Write a measure's value, its margin, and the value of guessing."""
    values = measure.value, measure.margin, measure.guess
    return [percent(own) if measure.is_share else f"{own:.4g}" for own in values]


def spell(label: Any) -> str:
    """Write a class, a number or a list of labels."""
    if isinstance(label, list):
        return ", ".join(map(str, label)) or "no tag"
    return f"{label:.6g}" if isinstance(label, float) else str(label)


def _as_plain(value: Any) -> Any:
    """Return what JSON can hold. A label of another type, such as a date, becomes a string."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _as_plain(own) for key, own in value.items()}
    if isinstance(value, list):
        return list(map(_as_plain, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)


def _dispute(suspect: dict[str, Any]) -> str:
    sureness = "" if np.isnan(suspect["confidence"]) else f" ({suspect['confidence']:.0%})"
    return f"{spell(suspect['label'])}, but looks like {spell(suspect['prediction'])}{sureness}"


def _fields(text: str, explanation: Explanation | None) -> dict[Any, list[tuple[str, float]]]:
    """Return the start of each field, in pieces that have a strength."""
    fields = {}
    for name, pieces in (
        (explanation and mark_words(explanation)) or {None: [(text, 0.0, 0.0)]}
    ).items():
        kept, room = [], _LONGEST_TEXT
        for piece, _, strength in pieces:
            if room > 0:
                kept.append((piece[:room], strength))
            room -= len(piece)
        fields[name] = kept + [("…", 0.0)] * (room < 0)
    return fields
