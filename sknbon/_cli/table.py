"""InputTable: a file's rows, and the columns that a command asks for."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from sknbon._supervised.labels import plain_spelling
from sknbon._text.validation import is_missing


def find_columns(header: Sequence[Any], wanted: list[str]) -> list[list[int]]:
    """Return each wanted name's positions. Failing an exact match, ignore case and spacing."""
    exact, plain = list(map(str, header)), [plain_spelling(str(own)) for own in header]
    return [
        [i for i, own in enumerate(exact) if own == name]
        or [i for i, own in enumerate(plain) if own == plain_spelling(name)]
        for name in wanted
    ]


def as_text(cell: Any) -> str:
    """Return what a cell shows in a spreadsheet."""
    if is_missing(cell):
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


class InputTable:
    """`frame` is all that the file holds, with the user's row numbers for its index."""

    def __init__(self, name: str, frame: Any, wanted: list[str]) -> None:
        self.name, self.frame = name, frame
        found = dict(zip(wanted, find_columns(frame.columns, wanted), strict=True))
        if lacking := [own for own, places in found.items() if not places]:
            header = repr([own[:40] for own in map(str, frame.columns[:30])])
            raise ValueError(
                f"{name} has no column {' or '.join(map(repr, lacking))}. Its header is {header}. "
                "If rows stand above the header, pass --skip-rows. If it has one text a line "
                "and no header, pass --format lines."
            )
        if repeated := [own for own, places in found.items() if len(places) > 1]:
            raise ValueError(f"{name} has more than one column {repeated[0]!r}. Rename one.")
        self.positions = {own: places[0] for own, places in found.items()}

    def cells(self, column: str) -> dict[int, Any]:
        """Return a wanted column's cells, by row number."""
        series = self.frame.iloc[:, self.positions[column]]
        return dict(zip(self.frame.index.tolist(), series.to_list(), strict=True))

    def texts(self, columns: list[str]) -> Any:
        """Return some wanted columns as a frame of strings."""
        texts = {}
        for column in columns:
            cells = self.cells(column)
            for row, cell in cells.items():
                if isinstance(cell, list | dict | bytes):
                    raise self.fault(
                        row, column, f"holds a {type(cell).__name__} value, not a text"
                    )
            texts[column] = list(map(as_text, cells.values()))
        return pd.DataFrame(texts, self.frame.index, dtype=object)

    def fault(self, row: int, column: str, what: str) -> ValueError:
        """Return the error for a cell."""
        return ValueError(f"In row {row} of {self.name}, the column {column!r} {what}.")
