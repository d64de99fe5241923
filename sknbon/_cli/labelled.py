"""The labelled rows of one or more files, as `train` and `evaluate` need them."""

import json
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
from sknbon._runtime.files import write_whole
from sknbon._runtime.sparse import make_csr
from sknbon._supervised.labels import NamedLabels
from sknbon.inspection import Report
from sknbon.inspection._report import name_rows, worth_reading


class Labelled(NamedTuple):
    """`targets` has each row's number or its list of labels; or None, if it is not labelled."""

    X: Any
    targets: list[Any]
    places: list[tuple[InputTable, int]]  # each row's table, and its position there
    groups: list[str]  # "" for a row that has none
    has_tags: bool

    @property
    def has_several_files(self) -> bool:
        """Whether the rows come from more than one."""
        return self.places[0][0] is not self.places[-1][0]

    def is_labelled(self, row: int) -> bool:
        """Tell whether a row has a target. With tags, to have none is one."""
        return self.targets[row] is not None and (self.has_tags or self.targets[row] != [])

    def select(self, rows: list[int]) -> "Labelled":
        """Return some of the rows."""
        return self._replace(
            X=self.X.iloc[rows],
            targets=[self.targets[i] for i in rows],
            places=[self.places[i] for i in rows],
            groups=[self.groups[i] for i in rows],
        )

    def followed_by(self, more: "Labelled") -> "Labelled":
        """Return these rows and then `more`."""
        return self._replace(
            X=pd.concat([self.X, more.X], ignore_index=True),
            targets=self.targets + more.targets,
            places=self.places + more.places,
            groups=self.groups + more.groups,
        )

    def split(self, column: str) -> tuple["Labelled", Any]:
        """Return the rows that have a label in `column`, and the texts of the others."""
        rows = range(len(self.targets))
        unlabeled = [row for row in rows if not self.is_labelled(row)]
        if unlabeled:
            say(f"Left out {count(len(unlabeled), 'row')} whose {column!r} is empty.")
        return self.select(list(filter(self.is_labelled, rows))), self.X.iloc[unlabeled]

    def require_one_label(self, column: str) -> None:
        """Refuse a row that has several."""
        for (table, i), target in zip(self.places, self.targets, strict=True):
            if isinstance(target, list) and len(target) > 1:
                fault = "has several labels, but the model gives one"
                raise table.fault(table.whole.numbers[i], column, fault)

    def name_row(self, row: int) -> str:
        """Call a row as its user does."""
        table, position = self.places[row]
        return f"row {table.whole.numbers[position]}" + f" of {table.name}" * self.has_several_files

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
    """Read all the rows of the files, those with an empty label too."""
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
        targets += read_targets(table, options, is_numeric)
    places = [(table, i) for table in tables for i in range(len(table.whole.numbers))]
    if has_tags is None:
        has_several = not is_numeric and any(len(own or ()) > 1 for own in targets)
        has_tags = bool(options.tags) or len(options.label) > 1 or has_several
    X = pd.concat([table.texts(options.text) for table in tables], ignore_index=True)
    groups = [""] * len(X)
    if options.group:
        groups = [as_text(cell).strip() for table in tables for cell in table.cells(options.group)]
    rows = Labelled(X, targets, places, groups, has_tags)
    if not has_tags:
        rows.require_one_label(options.label[0])
    return rows


def read_targets(table: InputTable, options: Namespace, is_numeric: bool) -> list[Any]:
    """Return each row's number, or its labels."""
    if is_numeric:
        return read_numbers(table, options.label[0], options.decimal)
    return read_labels(table, options.label, options.tags)


def suspects_header(texts: list[str], has_files: bool) -> list[str]:
    """Return the columns of a --suspects file."""
    own = ["row", "label", "prediction", "confidence"]
    if has_files:
        own.insert(0, "file")
    return own + free_names(texts, own)


def save_report(report: Report, rows: Labelled, options: Namespace, separator: str) -> None:
    """Call a report's rows as the files do, and write the files that are asked for."""
    name_rows(report, rows.name_row)
    if options.report:
        report.to_html(options.report)
    if options.json:
        found = report.to_dict()
        found["suspects"]["name"] = list(map(rows.name_row, report.suspects["row"]))
        with write_whole(options.json) as file:
            file.write(json.dumps(found, indent=1).encode())
    if not options.suspects:
        return
    suspects = worth_reading(report)
    places = [rows.places[row] for row in suspects["row"]]
    numbers = [table.whole.numbers[i] for table, i in places]
    has_files = len(options.files) > 1 or rows.has_several_files
    columns: list[Any] = [[table.name for table, _ in places]] if has_files else []
    columns.append(numbers)
    for key in "label", "prediction":
        values = suspects[key].tolist()
        columns.append([separator.join(map(str, v)) if isinstance(v, list) else v for v in values])
    columns.append(suspects["confidence"].round(4).tolist())
    columns += [own.tolist() for _, own in rows.X.iloc[suspects["row"]].items()]
    header = suspects_header(list(rows.X), has_files)
    batches = [RowBatch(numbers, columns)]
    writer = TableWriter("--suspects", options.suspects)
    writer.survey(header, batches)
    writer.write(header, batches)
