"""The tables of the suite, whose figures are relative to the strong baseline's."""

from statistics import fmean, geometric_mean

from benchmarks.fifteen_sets import BASELINE, SETS, SUITES
from benchmarks.markup import Sheet, contest, simple_table
from benchmarks.measure import Result

_MODELS = [row.name for row in SUITES["suite"]]


def _results(sheet: Sheet) -> dict[str, list[Result]]:
    found = {model: sheet.parts("suite", model) for model in _MODELS}
    return {model: own for model, own in found.items() if own}


def _summary(sheet: Sheet) -> list[tuple[str, ...]]:
    results = _results(sheet)
    lines = [
        ("Model", "Error ratio", "Wins, losses", "Fit speed", "Prediction speed", "All fits (s)")
    ]
    for model, own in results.items():
        pairs = list(zip(own, results[BASELINE], strict=True))
        errors = geometric_mean((100 - a["score"]) / (100 - b["score"]) for a, b in pairs)
        leads = [a["score"] - b["score"] for a, b in pairs]
        tally = f"{sum(lead > 0 for lead in leads)}, {sum(lead < 0 for lead in leads)}"
        speeds = (
            f"{geometric_mean(b[key] / a[key] for a, b in pairs):.1f}" if key in own[0] else ""
            for key in ("seconds", "predict_ms")
        )
        total = f"{sum(result['seconds'] for result in own):.0f}"
        lines.append((model, f"{errors:.3f}", tally if any(leads) else "", *speeds, total))
    return lines


def summary(sheet: Sheet) -> str:
    """Return each model's geometric means over the sets."""
    return sheet.table(*_summary(sheet), is_timed=True)


def headline(sheet: Sheet) -> str:
    """Return the summary's main columns, for the README."""
    return simple_table([line[:4] for line in _summary(sheet)])


def by_set(sheet: Sheet) -> str:
    """Return each model's accuracy on each set, and in brackets the seconds of its fit."""
    results = _results(sheet)
    _, *scores = zip(*contest(results, zip(*results.values(), strict=True)), strict=True)
    lines = [("Set", *results)]
    for i, title in enumerate(SETS.values()):
        times = (own[i]["seconds"] for own in results.values())
        lines.append((title, *(f"{a} ({b:.1f})" for a, b in zip(scores[i], times, strict=True))))
    return sheet.table(*lines, is_timed=True)


def calibration(sheet: Sheet) -> str:
    """Return how well the probabilities and `validation_score_` hold on the larger test sets."""
    lines = [("Model", "Calibration error", "Its estimate, less the test accuracy")]
    for model, own in _results(sheet).items():
        if large := [
            result for result in own if result.get("ece_percent") and result["texts"] >= 1000
        ]:
            gaps = [result["estimate"] - result["score"] for result in large]
            spread = f"{fmean(gaps):+.1f}, from {min(gaps):+.1f} to {max(gaps):+.1f}"
            lines.append((model, f"{fmean(r['ece_percent'] for r in large) / 100:.3f}", spread))
    return sheet.table(*lines)
