"""InputTable: a file's rows in batches, and the columns that a command asks for."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from sknbon._cli.messages import say
from sknbon._supervised.labels import plain_spelling
from sknbon._text.validation import is_missing

# What a spreadsheet would run. It leaves alone a plain number, and "@name" with no call.
FORMULA = re.compile(r"\s*(=|[-+](?![\d.,]*([eE][-+]?\d+)?%?\s*\Z)|@.*(\w\s*\(|!))", re.DOTALL)


class NoValue(str):
    """A workbook's error, such as "#N/A", or a formula that was never worked out."""

    __slots__ = ()


class RowBatch(NamedTuple):
    """Some rows, with the numbers that their user sees. A column is a list, or an Arrow array."""

    numbers: list[int]
    columns: list[Any]

    def cells(self, position: int) -> list[Any]:
        """Return one column as a list."""
        column = self.columns[position]
        return column if isinstance(column, list) else _as_list(column)


def _as_list(column: Any) -> list[Any]:
    """Return an Arrow array's values; as strings, if Python has no type that holds them."""
    if getattr(column.type, "extension_name", None) == "pandas.period":
        return [None if own is pd.NaT else str(own) for own in column.to_pandas()]
    try:
        return column.to_pylist()
    except (OverflowError, ValueError):  # such as a date past the year 9999
        return list(map(_as_value, column))


def _as_value(scalar: Any) -> Any:
    try:
        return scalar.as_py()
    except (OverflowError, ValueError):
        if isinstance(getattr(scalar, "value", None), int):
            return scalar.cast("string").as_py()
        if hasattr(scalar, "items") and hasattr(scalar, "keys"):
            return {name: _as_value(own) for name, own in scalar.items()}
        return list(map(_as_value, scalar.values))


def find_columns(header: Sequence[Any], wanted: list[str]) -> list[list[int]]:
    """Return each wanted name's positions. Failing an exact match, ignore case and spacing."""
    exact, plain = list(map(str, header)), [plain_spelling(str(own)) for own in header]
    return [
        [i for i, own in enumerate(exact) if own == name]
        or [i for i, own in enumerate(plain) if own == plain_spelling(name)]
        for name in wanted
    ]


def free_names(names: list[str], taken: list[str]) -> list[str]:
    """Return the names of new columns, with "_new" after those that are taken."""
    free: list[str] = []
    for name in names:
        while name in taken or name in free:
            name += "_new"
        free.append(name)
    return free


def as_text(cell: Any) -> str:
    """Return what a cell shows in a spreadsheet."""
    if type(cell) is str:
        return cell
    if is_missing(cell) or isinstance(cell, NoValue):
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def without_guard(cell: str) -> str:
    """Take off the quotation mark that keeps a spreadsheet from running a cell of our CSV."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell, 1) else cell


def keys_of(texts: Any) -> list[str]:
    """Return for each row of a frame what its copies share, in any file. A blank one has ""."""
    rows = (map(plain_spelling, map(without_guard, row)) for row in texts.to_numpy())
    return ["\t".join(row).rstrip("\t") for row in rows]


class InputTable:
    """`batches` reads the rows afresh each time that it is called."""

    def __init__(
        self,
        name: str,
        header: list[str],
        batches: Callable[[], Iterator[RowBatch]],
        wanted: list[str],
    ) -> None:
        self.name, self.header, self.batches = name, header, batches
        found = dict(zip(wanted, find_columns(header, wanted), strict=True))
        if lacking := [own for own, places in found.items() if not places]:
            raise ValueError(
                f"{name} has no column {' or '.join(map(repr, lacking))}. Its header is "
                f"{[own[:40] for own in header[:30]]}. Name your columns with --text and --label. "
                "If rows stand above the header, pass --skip-rows. If there is none, pass "
                "--no-header and the columns' numbers, or --format lines for one text a line."
            )
        if repeated := [own for own, places in found.items() if len(places) > 1]:
            raise ValueError(f"{name} has more than one column {repeated[0]!r}. Rename one.")
        self.positions = {own: places[0] for own, places in found.items()}

    def with_columns(self, wanted: list[str]) -> "InputTable":
        """Return the table with other wanted columns, which no option can help it to have."""
        for name, places in zip(wanted, find_columns(self.header, wanted), strict=True):
            if not places:
                raise ValueError(
                    f"{self.name} must have the column {name!r} too, named in its first row. That "
                    f"row is {[own[:40] for own in self.header[:30]]}."
                )
        return InputTable(self.name, self.header, self.batches, wanted)

    @functools.cached_property
    def whole(self) -> RowBatch:
        """All the rows, as lists."""
        whole = RowBatch([], [[] for _ in self.header])
        for batch in self.batches():
            whole.numbers.extend(batch.numbers)
            for i, column in enumerate(whole.columns):
                column.extend(batch.cells(i))
        return whole

    def cells(self, column: str) -> list[Any]:
        """Return all the cells of a wanted column."""
        return self.whole.cells(self.positions[column])

    def texts(self, columns: list[str], batch: RowBatch | None = None) -> Any:
        """Return some wanted columns as a frame of strings: of a batch, or of all the rows."""
        batch, texts = batch or self.whole, []
        for column in columns:
            cells = batch.cells(self.positions[column])
            if not set(map(type, cells)) <= {str}:
                for row, cell in zip(batch.numbers, cells, strict=True):
                    if isinstance(cell, list | dict | bytes):
                        raise self.fault(
                            row, column, f"holds a {type(cell).__name__} value, not a text"
                        )
                cells = list(map(as_text, cells))
            texts.append(cells)
        return pd.DataFrame(dict(enumerate(texts)), dtype=object).set_axis(columns, axis=1)

    def header_with(self, names: list[str]) -> list[str]:
        """Return the header with more columns, and say so if a name was taken."""
        free = free_names(names, self.header)
        for name, own in zip(names, free, strict=True):
            if own != name:
                say(f"{self.name} already has a column {name!r}, so the new one is {own!r}.")
        return self.header + free

    def fault(self, row: int, column: str, what: str) -> ValueError:
        """Return the error for a cell."""
        return ValueError(f"In row {row} of {self.name}, the column {column!r} {what}.")
