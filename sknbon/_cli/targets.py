"""From the cells of the label column to a target. Rows whose cell is empty are left out."""

import math
import re
from collections import Counter, defaultdict
from typing import Any

import pandas as pd

from sknbon._cli.messages import say
from sknbon._cli.table import InputTable, as_text
from sknbon._supervised.labels import plain_spelling


def read_numbers(table: InputTable, column: str, decimal: str) -> Any:
    """Return a Series of numbers."""
    numbers = {}
    for row, cell in table.cells(column).items():
        if text := as_text(cell).strip():
            mark = decimal if isinstance(cell, str) else "."
            is_plain = re.fullmatch(rf"[-+]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][-+]?\d+)?", text)
            numbers[row] = float(text.replace(mark, ".")) if is_plain else math.nan
            if not math.isfinite(numbers[row]):
                what = (
                    f"holds {text[:40]!r}, which is not a plain number with the --decimal {mark!r}"
                )
                raise table.fault(row, column, what)
    return pd.Series(numbers, dtype=float)


def read_labels(table: InputTable, column: str, separator: str | None) -> Any:
    """Return a Series of classes; or if a row can have several labels, a frame of 0 and 1.

    With a separator, a row whose cell is empty has no label, and stays.
    """
    rows = {}
    for row, cell in table.cells(column).items():
        if isinstance(cell, dict):
            raise table.fault(row, column, "holds an object, not a label")
        if not isinstance(cell, list):
            cell = map(str.strip, as_text(cell).split(separator)) if separator else [cell]
        rows[row] = [label for own in cell if (label := as_text(own)).strip()]
    chosen = _merge_spellings(Counter(label for own in rows.values() for label in own))
    if not separator and all(len(own) <= 1 for own in rows.values()):
        return pd.Series({row: chosen[own[0]] for row, own in rows.items() if own}, dtype=object)
    sets = [{chosen[label] for label in own} for own in rows.values()]
    labels = sorted(set(chosen.values()))
    if len(labels) < 2:
        raise ValueError(
            f"The column {column!r} must hold at least 2 different tags; it has {labels}."
        )
    return pd.DataFrame({label: [label in own for own in sets] for label in labels}, list(rows))


def _merge_spellings(counts: Counter[str]) -> dict[str, str]:
    """Map each label to the commonest of those that differ from it only in case or spacing."""
    groups: dict[str, list[str]] = defaultdict(list)
    for label, _ in counts.most_common():
        groups[plain_spelling(label)].append(label)
    chosen = {label: " ".join(own[0].split()) for own in groups.values() for label in own}
    for own in groups.values():
        if len(own) > 1:
            say(f"Merged the labels {', '.join(map(repr, own))} into {chosen[own[0]]!r}.")
    for spelling, own in groups.items():
        if (bare := spelling.rstrip(".,;:")) != spelling and bare in groups:
            say(f"Kept the labels {groups[bare][0]!r} and {own[0]!r} apart. Is one a typing error?")
    return chosen
