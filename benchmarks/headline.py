"""The README's table: one figure for each start that a user may have, beside its peer's."""

from statistics import fmean, median

from benchmarks.encoders import LABELS_A_CLASS
from benchmarks.markup import Sheet, simple_table
from benchmarks.sixteen_sets import BASELINE
from benchmarks.tuning_tables import all_draws

# CLINC150's draws have 1,500 labels.
_A_HUNDRED_LABELS = LABELS_A_CLASS.keys() - {"clinc150"}


def headline(sheet: Sheet) -> str:
    """Return the table. Each of its figures is a mean or a median of the manual's."""

    def clusters(row: str) -> str:
        return f"{sheet.get('clusters', row, 'in English')['score']:.1f}"

    def few_labels(row: str, case: str) -> str:
        draws = all_draws(sheet, row, case)
        return f"{fmean(own['score'] for own in draws if own['set'] in _A_HUNDRED_LABELS):.1f}%"

    def all_labels(row: str) -> str:
        sets = sheet.parts("suite", row)
        score, seconds = fmean(own["score"] for own in sets), median(own["seconds"] for own in sets)
        return f"{score:.1f}% in {seconds:.1f} s"

    return simple_table(
        [
            ("From", "You get", "Score", "The usual tool"),
            (
                "No labels",
                "Named clusters, with no download",
                f"NMI {clusters('``TextClusterer``')}",
                f"BERTopic, on a transformer: {clusters('BERTopic')}",
            ),
            (
                "100 labels",
                "A tuned transformer",
                few_labels("Tuned", "no pool"),
                f"SetFit: {few_labels('SetFit', 'no pool')}",
            ),
            (
                "100, and unlabeled texts",
                "One file that needs no transformer",
                few_labels("Tuned", "student"),
                "",
            ),
            (
                "Thousands, in six languages",
                "A classifier of n-grams",
                all_labels("TextClassifier()"),
                f"TF-IDF: {all_labels(BASELINE)}; fastText: {all_labels('fastText')}",
            ),
        ]
    )
