"""The labelled rows of one or more files, as `train` and `evaluate` need them."""

from argparse import Namespace
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sknbon._cli.messages import count, say
from sknbon._cli.reading import read_table
from sknbon._cli.table import InputTable, RowBatch, as_text, free_names
from sknbon._cli.targets import merge_spellings, read_labels, read_numbers
from sknbon._cli.writing import TableWriter
from sknbon._runtime.arrays import offsets_of
from sknbon._runtime.sparse import make_csr
from sknbon._supervised.labels import NamedLabels
from sknbon.inspection import Report
from sknbon.inspection._report import name_rows


class Labelled(NamedTuple):
    """`targets` has each row's number, or its list of labels."""

    X: Any
    targets: list[Any]
    places: list[tuple[InputTable, int]]  # each row's table, and its position there
    groups: list[Any] | None
    has_tags: bool

    def name_row(self, row: int) -> str:
        """Call a row as its user does."""
        table, position = self.places[row]
        has_several = self.places[0][0] is not self.places[-1][0]
        return f"row {table.whole.numbers[position]}" + f" of {table.name}" * has_several

    def as_y(self, known: Any = ()) -> Any:
        """Return the target, with labels spelt as the `known` classes are."""
        if not all(isinstance(own, list) for own in self.targets):
            return np.array(self.targets)
        chosen = merge_spellings(Counter(label for own in self.targets for label in own), known)
        if not self.has_tags:
            return np.array([chosen[own[0]] for own in self.targets], object)
        names = list(dict.fromkeys([*known, *sorted(set(chosen.values()) - set(known))]))
        columns = {name: i for i, name in enumerate(names)}
        sets = [sorted({columns[chosen[label]] for label in own}) for own in self.targets]
        indices = np.array([i for own in sets for i in own], int)
        arrays = np.ones(len(indices), bool), indices, offsets_of(list(map(len, sets)))
        return NamedLabels(make_csr(*arrays, len(names)), np.array(names, object))


def read_labelled(options: Namespace, is_numeric: bool, has_tags: bool | None = None) -> Labelled:
    """Read the files. A row with an empty label is left out, unless rows have tags."""
    wanted = [*options.text, *options.label, *filter(None, [options.group])]
    tables = [read_table(file, options, wanted) for file in options.files]
    if is_numeric and len(options.label) > 1:
        raise ValueError(f"A number is read from one --label column; got {options.label}.")
    targets: list[Any] = []
    for table in tables:
        if len({table.positions[own] for own in options.text + options.label}) < len(
            options.text + options.label
        ):
            raise ValueError(f"--text and --label must name different columns; got {wanted}.")
        if is_numeric:
            targets += read_numbers(table, options.label[0], options.decimal)
        else:
            targets += read_labels(table, options.label, options.tags)
    places = [(table, i) for table in tables for i in range(len(table.whole.numbers))]
    several = next((i for i, own in enumerate(targets) if not is_numeric and len(own) > 1), None)
    if has_tags is False and several is not None:
        table, i = places[several]
        raise table.fault(
            table.whole.numbers[i], options.label[0], "has several labels, but the model gives one"
        )
    if has_tags is None:
        has_tags = bool(options.tags) or len(options.label) > 1 or several is not None
    kept = [i for i, own in enumerate(targets) if has_tags or own not in (None, [])]
    if n_left_out := len(targets) - len(kept):
        say(f"Left out {count(n_left_out, 'row')} whose {options.label[0]!r} is empty.")
    X = pd.concat([table.texts(options.text) for table in tables], ignore_index=True).iloc[kept]
    groups = None
    if options.group:  # a row without one is a group of its own
        cells = [as_text(cell).strip() for table in tables for cell in table.cells(options.group)]
        groups = [cells[i] or i for i in kept]
    return Labelled(X, [targets[i] for i in kept], [places[i] for i in kept], groups, has_tags)


def save_report(report: Report, rows: Labelled, options: Namespace, separator: str) -> None:
    """Call a report's rows as the files do, and write any page and table that are asked for."""
    name_rows(report, rows.name_row)
    if options.report:
        report.to_html(options.report)
    if not options.suspects:
        return
    places = [rows.places[row] for row in report.suspects["row"]]
    numbers = [table.whole.numbers[i] for table, i in places]
    columns = {"file": [table.name for table, _ in places]} if len(options.files) > 1 else {}
    columns["row"] = numbers
    for key in "label", "prediction", "confidence":
        values = report.suspects[key].round(4) if key == "confidence" else report.suspects[key]
        columns[key] = [
            separator.join(map(str, own)) if isinstance(own, list) else own
            for own in values.tolist()
        ]
    texts = rows.X.iloc[report.suspects["row"]]
    header = [*columns, *free_names(list(texts), list(columns))]
    batches = [RowBatch(numbers, [*columns.values(), *(own.tolist() for _, own in texts.items())])]
    writer = TableWriter("--suspects", options.suspects)
    writer.survey(header, batches)
    writer.write(header, batches)
