"""The manual's tables of fine-tuning."""

from statistics import fmean, geometric_mean

from benchmarks.encoders import LABELS_A_CLASS
from benchmarks.fine_tuning import ALL_LABELS
from benchmarks.markup import Sheet, contest, number, scores
from benchmarks.measure import Result
from benchmarks.sixteen_sets import SETS

# A line's title, the row that it is from, and the case.
_ACCURACIES = [
    ("SetFit", "SetFit", "no pool"),
    ("Tuned MiniLM", "Tuned", "no pool"),
    ("Tuned, with the pool", "Tuned", "pool"),
    ("Its student, in ONNX", "Tuned", "student"),
]
_TIMES = [*_ACCURACIES[:2], ("Frozen, with the pool", "Frozen", "pool"), _ACCURACIES[2]]


def all_draws(sheet: Sheet, row: str, case: str) -> list[Result]:
    """Return a model's result for each draw of each set."""
    found = [own for suite in ("tuned", "tuned-again") for own in sheet.parts(suite, row)]
    return [own for own in found if own["case"] == case]


def few_labels_tuned(sheet: Sheet) -> str:
    """Return each set's mean accuracy in the three draws, and how honest the models were."""
    by_line = [all_draws(sheet, row, case) for _, row, case in _ACCURACIES]
    columns = [
        [{"score": fmean(own["score"] for own in line if own["set"] in names)} for line in by_line]
        for names in (*([name] for name in LABELS_A_CLASS), LABELS_A_CLASS)
    ]
    header = "Model", *map(SETS.get, LABELS_A_CLASS), "Mean", "Estimate off by", "Calibration error"
    lines = []
    for cells, line in zip(contest((own[0] for own in _ACCURACIES), columns), by_line, strict=True):
        honesty = "", ""
        if "estimate_gap" in line[0]:
            gap, error = (
                fmean(own[key] for own in line) for key in ("estimate_gap", "ece_percent")
            )
            honesty = f"{gap:.1f}", f"{error / 100:.3f}"
        lines.append((*cells, *honesty))
    return sheet.table(header, *lines)


def tuning_times(sheet: Sheet) -> str:
    """Return the seconds of each fit of the first draw, and the most memory that any took."""
    lines = [("Seconds", *map(SETS.get, LABELS_A_CLASS), "In all", "Peak GB")]
    for title, row, case in _TIMES:
        found = [own for own in sheet.parts("tuned", row) if own["case"] == case]
        total = sum(own["seconds"] for own in found)
        peak = max(own["peak_gb"] for own in found)
        cells = (number(own, "seconds", 0) for own in found)
        lines.append((title, *cells, f"{total:.0f}", f"{peak:.1f}"))
    return sheet.table(*lines, is_timed=True)


def all_labels_tuned(sheet: Sheet) -> str:
    """Return the accuracy with all the labels, and the errors for each of the frozen encoder's."""
    frozen = [sheet.get("encoders", "With MiniLM", name) for name in ALL_LABELS]
    tuned = [sheet.get("tuned-all", "With tuned MiniLM", name) for name in ALL_LABELS]
    pairs = list(zip(frozen, tuned, strict=True))
    ratio = geometric_mean((100 - b["score"]) / (100 - a["score"]) for a, b in pairs)
    frozen_cells, tuned_cells = zip(*map(scores, pairs), strict=True)
    return sheet.table(
        ("MiniLM", *map(SETS.get, ALL_LABELS), "Relative errors"),
        ("Frozen", *frozen_cells, "1.000"),
        ("Tuned", *tuned_cells, f"{ratio:.3f}"),
    )
