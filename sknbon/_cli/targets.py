"""From the cells of the label columns to each row's labels, or its number."""

import ast
import contextlib
import json
import math
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from sknbon._cli.messages import count, say
from sknbon._cli.table import InputTable, as_text, find_columns
from sknbon._supervised.labels import plain_spelling

_YES, _NO = ("1", "true", "yes", "y", "x"), ("0", "false", "no", "n")
_LIKELY_SEPARATORS = "|#;,"


def read_numbers(table: InputTable, column: str, decimal: str) -> list[float | None]:
    """Return each row's number, or None if its cell is empty."""
    numbers: list[float | None] = []
    for row, cell in zip(table.whole.numbers, table.cells(column), strict=True):
        text, mark = as_text(cell).strip(), decimal if isinstance(cell, str) else "."
        is_plain = re.fullmatch(rf"[-+]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][-+]?\d+)?", text)
        number = float(text.replace(mark, ".")) if is_plain else math.nan
        if text and not math.isfinite(number):
            what = f"holds {text[:40]!r}, which is not a plain number with the --decimal {mark!r}"
            raise table.fault(row, column, what)
        numbers.append(number if text else None)
    return numbers


def read_labels(table: InputTable, columns: list[str], separator: str | None) -> list[Any]:
    """Return each row's labels: those in one column's cell, or the names of its 0/1 columns.

    Where those say no outright, a row that has none of them filled in gets None.
    """
    _warn_of_rejections(table, columns)
    if len(columns) > 1:
        return _read_flags(table, columns)
    rows, cells = [], list(map(_parse_cell, table.cells(columns[0])))
    widths = {len(cell) if isinstance(cell, list) else 0 for cell in cells if cell}
    are_flags = (
        len(widths) == 1
        and min(widths) > 1
        and all(own in (0, 1) for cell in cells for own in cell or ())
    )
    for row, cell in zip(table.whole.numbers, cells, strict=True):
        is_list = isinstance(cell, list)
        if isinstance(cell, dict) or (is_list and (are_flags or not all(map(_is_label, cell)))):
            what = (
                f"holds {repr(cell)[:60]}. It must hold a label, or a list of labels' names. For a "
                "0/1 column for each label, name them all after --label"
            )
            raise table.fault(row, columns[0], what)
        if not is_list:
            cell = map(str.strip, as_text(cell).split(separator)) if separator else [cell]
        rows.append([label for own in cell if (label := as_text(own)).strip()])
    if not separator:
        _suggest_tags({label for own in rows for label in own})
    return rows


def _parse_cell(cell: Any) -> Any:
    """Read a list or a dict that has been saved as text."""
    if not (
        isinstance(cell, str)
        and re.fullmatch(r"\s*(\[.*\]|\{.*\}|\(['\"].*\))\s*", cell, re.DOTALL)
    ):
        return cell
    # NumPy prints a list without commas, and Python would join its strings.
    listed = cell if "," in cell else re.sub(r"(?<=['\"\d.])\s+(?=['\"\d])", ",", cell)
    for read, text in (json.loads, cell), (ast.literal_eval, listed.strip()):
        with (
            contextlib.suppress(ValueError, SyntaxError, TypeError),
            warnings.catch_warnings(action="ignore"),
        ):
            value = read(text)
            return sorted(value, key=str) if isinstance(value, set | tuple) else value
    return cell


def _is_label(value: Any) -> bool:
    is_share = isinstance(value, float) and math.isfinite(value) and not value.is_integer()
    return not (is_share or isinstance(value, list | tuple | dict))


def _read_flags(table: InputTable, columns: list[str]) -> list[list[str] | None]:
    """Read an empty cell as a no, unless others in its column say no outright: then it is a gap."""
    words = {name: [spelling_of(as_text(cell)) for cell in table.cells(name)] for name in columns}
    says_no = {name for name, own in words.items() if set(_NO) & set(own)}
    rows: list[list[str] | None] = []
    for i, number in enumerate(table.whole.numbers):
        row = {name: own[i] for name, own in words.items()}
        if says_no and not any(row.values()):
            rows.append(None)
            continue
        for name, word in row.items():
            if word not in (*_YES, *(_NO if name in says_no else [""])):
                what = f"holds {word[:40]!r}. With several --label columns, each must hold 0 or 1"
                raise table.fault(number, name, what)
        rows.append([name for name, word in row.items() if word in _YES])
    return rows


def _warn_of_rejections(table: InputTable, columns: list[str]) -> None:
    for place in set(find_columns(table.header, ["answer"])[0]) - {
        table.positions[own] for own in columns
    }:
        if n_rows := sum(cell in ("reject", "ignore") for cell in table.whole.cells(place)):
            say(
                f"Warning: the column {table.header[place]!r} of {table.name} says 'reject' or "
                f"'ignore' in {count(n_rows, 'row')}, whose labels are still taken as right. "
                "Remove those rows first."
            )


def _suggest_tags(labels: set[str]) -> None:
    for separator in _LIKELY_SEPARATORS:
        parts = {label: [own.strip() for own in label.split(separator)] for label in sorted(labels)}
        counts = Counter(part for own in parts.values() for part in own if part)
        for label, own in parts.items():
            if len(own) > 1 and all(own) and any(counts[part] > 1 for part in own):
                return say(
                    f"{label!r} is read as one class. For several tags, pass --tags '{separator}'."
                )
    # Many a class has a space in its name, so here several must be made of other labels.
    spaced = [own for own in sorted(labels) if len(labels.intersection(own.split()) - {own}) > 1]
    if len(spaced) > 1:
        say(f'{spaced[0]!r} is read as one class. For several tags, pass --tags " ".')
    return None


def spelling_of(label: str) -> str:
    """Return what labels share that differ only in case, in spacing, or as 1 and 1.0 do."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", plain_spelling(label))


def merge_spellings(counts: Counter[str], known: Iterable[Any] = ()) -> dict[str, Any]:
    """Map each label to the `known` class that it spells, or else to its commonest spelling."""
    groups: dict[str, list[str]] = defaultdict(list)
    for label, _ in counts.most_common():
        groups[spelling_of(label)].append(label)
    exact = {as_text(own): own for own in known}
    best = {key: " ".join(own[0].split()) for key, own in groups.items()}
    best |= {spelling_of(text): own for text, own in exact.items()}
    chosen = {label: exact.get(label, best[key]) for key, own in groups.items() for label in own}
    for own in groups.values():
        if len(own) > len({chosen[label] for label in own}):
            say(f"Merged the labels {', '.join(map(repr, own))} into {chosen[own[0]]!r}.")
    for spelling, own in groups.items():
        if (bare := spelling.rstrip(".,;:")) != spelling and bare in groups:
            say(f"Kept the labels {groups[bare][0]!r} and {own[0]!r} apart. Is one a typing error?")
    return chosen
