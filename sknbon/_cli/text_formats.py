"""Tables in text: CSV, JSON, fastText's files and plain lines."""

import csv
import functools
import itertools
import json
import re
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from sknbon._cli.messages import count, say
from sknbon._cli.rows import Rows, Source, in_batches, take_header
from sknbon._cli.table import find_columns
from sknbon._text.forms import LABEL_PREFIX

Lines = Callable[[], Iterator[tuple[int, str]]]

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # for one column, in which a comma is part of the text


def read_csv(name: str, lines: Lines, options: Namespace, wanted: list[str]) -> Source:
    """Split by the separator under which the header has the wanted columns."""
    csv.field_size_limit(2**31 - 1)
    quoting: Any = csv.QUOTE_NONE if options.no_quoting else csv.QUOTE_MINIMAL
    first = next((number for number, line in lines() if line.strip(_SEPARATORS + " \r\n")), 0)

    if not first:
        raise ValueError(f"{name} is empty.")

    def split(separator: str, strict: bool = False) -> Iterator[list[str]]:
        rest = (line for number, line in lines() if number >= first)
        return csv.reader(rest, delimiter=separator, quoting=quoting, strict=strict)

    def fitness(separator: str) -> tuple[int, int]:
        if options.no_header:  # only the true separator gives every row as many cells
            widths = {len(row) for row in itertools.islice(split(separator), 100) if row}
            return len(widths) == 1 and widths != {1}, max(widths)
        header = next(split(separator))
        return sum(map(bool, find_columns(header, wanted))), len(header)

    separator = max(_SEPARATORS, key=fitness)
    separator = separator if len(next(split(separator))) > 1 else _NO_SEPARATOR
    remedy = (
        f"A cell that holds {separator!r} must be in quotation marks. If the file's quotation "
        "marks are only text, pass --no-quoting."
    )

    def rows() -> Rows:
        number = first - 1
        try:
            for number, row in enumerate(split(separator, strict=True), first):
                yield number, row
        except csv.Error as error:
            raise ValueError(
                f"{name} is not a well-formed table: {error} in row {number + 1}. {remedy}"
            ) from None

    if not (options.no_header or all(find_columns(header := next(split(separator)), wanted))):
        return header, lambda: iter(())  # `InputTable` says which columns are lacking
    return take_header(name, rows, not options.no_header, remedy)


def read_json(name: str, lines: Lines, first: str, wanted: list[str]) -> Source:
    """Read an object on each line, or one array of them. pandas would round a long identifier."""
    is_array = first.lstrip().startswith("[")

    def objects() -> Iterator[tuple[int, dict[str, Any]]]:
        found: Any = (
            (number, parse(f"Line {number} of {name}", "JSON Lines", json.loads, line))
            for number, line in lines()
            if line.strip()
        )
        if is_array:
            found = enumerate(
                parse(name, "JSON", json.loads, "".join(own for _, own in lines())), 1
            )
        for number, row in found:
            if not isinstance(row, dict):
                raise ValueError(
                    f"{'Item' if is_array else 'Line'} {number} of {name} is not an object, "
                    "as each row must be."
                )
            yield number, row

    counts, n_rows = Counter[str](), 0
    for _, row in objects():
        counts.update(row.keys())
        n_rows += 1
    header = list(counts)
    for key in (header[i] for places in find_columns(header, wanted) for i in places):
        if counts[key] < n_rows:
            say(
                f"{name} has {count(n_rows - counts[key], 'row')} without the key {key!r}, "
                "read as empty."
            )
    return header, lambda: in_batches(
        (number, list(map(row.get, header))) for number, row in objects()
    )


def read_lines(lines: Lines, wanted: list[str]) -> Source:
    """Take each line for a text."""
    return wanted[:1], lambda: in_batches((n, [line.rstrip("\r\n")]) for n, line in lines())


def read_fasttext(name: str, lines: Lines) -> Source:
    """Return the columns "label", which holds lists, and "text". Only ASCII spaces end a label."""
    note = functools.cache(say)

    def rows() -> Rows:
        glued: list[tuple[str, int]] = []
        for number, line in lines():
            if words := re.findall(r"\S+", line, re.ASCII):
                labels = [
                    own.removeprefix(LABEL_PREFIX) for own in words if own.startswith(LABEL_PREFIX)
                ]
                glued = glued or [(own, number) for own in labels if re.search(r"[,;]\S", own)]
                yield (
                    number,
                    [labels, " ".join(own for own in words if not own.startswith(LABEL_PREFIX))],
                )
        for label, number in glued[:1]:
            note(
                f"Warning: the label {label!r} in line {number} of {name} looks glued to its text. "
                "In fastText's format only a space or a tab ends a label."
            )

    return ["label", "text"], lambda: in_batches(rows())


def parse(name: str, kind: str, function: Any, *arguments: Any, **keywords: Any) -> Any:
    """Call a library's reader, and say what it could not read."""
    try:
        return function(*arguments, **keywords)
    except Exception as error:  # each library has errors of its own for a broken file
        raise ValueError(f"{name} cannot be read as {kind}: {error}") from None
