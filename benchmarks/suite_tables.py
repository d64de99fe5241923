"""The tables of the suite, whose figures are relative to the strong baseline's."""

from collections.abc import Collection
from statistics import fmean, geometric_mean
from typing import NamedTuple

from benchmarks.encoders import LABELS_A_CLASS
from benchmarks.markup import Sheet, number, scores, timed_scores
from benchmarks.measure import Result
from benchmarks.sixteen_sets import BASELINE, ENGLISH, SETS, SUITES

_MODELS = [row.name for row in SUITES["suite"]]


class Standing(NamedTuple):
    """A model's geometric means over some sets, and how many of them it wins, draws and loses."""

    error_ratio: float
    outcomes: tuple[int, int, int]
    fit_time: float  # this and the next are in times the baseline's
    prediction_time: float


def _results(sheet: Sheet) -> dict[str, dict[str, Result]]:
    found = {model: {own["part"]: own for own in sheet.parts("suite", model)} for model in _MODELS}
    return {model: own for model, own in found.items() if own}


def count_outcomes(pairs: list[tuple[Result, Result]]) -> tuple[int, int, int]:
    """Count wins, draws and losses. A score within the baseline's 95% interval is a draw."""
    n_wins = n_losses = 0
    for own, baseline in pairs:
        noise = 1.96 * (baseline["score"] * (100 - baseline["score"]) / baseline["texts"]) ** 0.5
        n_wins += own["score"] > baseline["score"] + noise
        n_losses += own["score"] < baseline["score"] - noise
    return n_wins, len(pairs) - n_wins - n_losses, n_losses


def standings(sheet: Sheet, sets: Collection[str] = SETS) -> dict[str, Standing]:
    """Return the standing of each model that has run on all these sets."""
    results, found = _results(sheet), {}
    for model, own in results.items():
        if own.keys() >= set(sets):
            pairs = [(own[name], results[BASELINE][name]) for name in sets]
            fit, prediction = (
                geometric_mean(a[key] / b[key] for a, b in pairs)
                for key in ("seconds", "predict_ms")
            )
            found[model] = Standing(
                geometric_mean((100 - a["score"]) / (100 - b["score"]) for a, b in pairs),
                count_outcomes(pairs),
                fit,
                prediction,
            )
    return found


def summary(sheet: Sheet) -> str:
    """Return each model's geometric means over the sets."""
    header = (
        "Model",
        "Error ratio",
        "In English",
        "Wins, draws, losses",
        "Fit time",
        "Prediction time",
    )
    everywhere, lines = standings(sheet), []
    for model, english in standings(sheet, ENGLISH).items():
        own = everywhere.get(model, english)
        lines.append(
            (
                model,
                f"{own.error_ratio:.3f}" if model in everywhere else "",
                f"{english.error_ratio:.3f}",
                "" if model == BASELINE else ", ".join(map(str, own.outcomes)),
                f"{own.fit_time:.2f}",
                f"{own.prediction_time:.2f}",
            )
        )
    return sheet.table(header, *lines, is_timed=True)


def by_set(sheet: Sheet) -> str:
    """Return each model's accuracy on each set, and in brackets the seconds of its fit."""
    results = _results(sheet)
    lines = [("Set", *results)]
    for name, title in SETS.items():
        lines.append((title, *timed_scores([own.get(name, {}) for own in results.values()])))
    return sheet.table(*lines)


def calibration(sheet: Sheet) -> str:
    """Return how well the probabilities and `validation_score_` hold on the larger test sets."""
    lines = [("Model", "Calibration error", "Its estimate, less the test accuracy")]
    for model, own in _results(sheet).items():
        if large := [r for r in own.values() if r.get("ece_percent") and r["texts"] >= 1000]:
            gaps = [result["estimate"] - result["score"] for result in large]
            spread = f"{fmean(gaps):+z.1f}, from {min(gaps):+z.1f} to {max(gaps):+z.1f}"
            lines.append((model, f"{fmean(r['ece_percent'] for r in large) / 100:.3f}", spread))
    return sheet.table(*lines)


def few_labels(sheet: Sheet) -> str:
    """Return the few-label suite: each set's accuracy, their mean, and the estimates' errors."""
    lines = [("Labels a class", *(f"{SETS[name]}, {n}" for name, n in LABELS_A_CLASS.items()))]
    lines[0] += ("Mean", "Estimate off by")
    for row in ((suite, row) for suite in ("few", "words") for row in sheet.rows(suite)):
        found = [sheet.get(*row, name) for name in LABELS_A_CLASS]
        means = (
            f"{fmean(own[key] for own in found):.1f}" if all(key in own for own in found) else ""
            for key in ("score", "estimate_gap")
        )
        lines.append((row[1], *(number(own, "score") for own in found), *means))
    return sheet.table(*lines)


def with_encoders(sheet: Sheet) -> str:
    """Return each set's accuracy with all its labels, and the error ratios."""
    rows = [("suite", "TextClassifier()")]
    rows += [(suite, row) for suite in ("words-all", "encoders") for row in sheet.rows(suite)]
    lines = [("Set", *(row for _, row in rows))]
    lines += [
        (title, *scores(sheet.get(*row, name) for row in rows)) for name, title in SETS.items()
    ]
    others = [name for name in SETS if name not in ENGLISH]
    for title, names in ("Error ratio, English", ENGLISH), ("Error ratio, others", others):
        cells = []
        for row in rows:
            pairs = [(sheet.get(*row, name), sheet.get("suite", BASELINE, name)) for name in names]
            ratios = ((100 - a["score"]) / (100 - b["score"]) for a, b in pairs)
            cells.append(f"{geometric_mean(ratios):.3f}" if all(map(all, pairs)) else "")
        lines.append((title, *cells))
    return sheet.table(*lines)
