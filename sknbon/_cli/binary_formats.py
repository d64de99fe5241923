"""Tables in Parquet files and in workbooks."""

import re
import warnings
from argparse import Namespace
from collections.abc import Iterator
from typing import Any, BinaryIO

from sknbon._cli.messages import count, say
from sknbon._cli.rows import Source, take_header
from sknbon._cli.table import NoValue, RowBatch
from sknbon._cli.text_formats import parse

_ROWS_PER_BATCH = 10_000
# As Excel writes a carriage return, and the underscore of what only looks like one.
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-Fa-f]|005[Ff])_")


def read_parquet(name: str, source: BinaryIO) -> Source:
    """Put first an index that pandas has saved, or leave it out if it has no name."""
    import pandas as pd
    import pyarrow as pa
    import pyarrow.parquet

    pa.array(pd.array([], "period[D]"))  # which makes pandas tell Arrow of its types
    file = parse(
        name, "Parquet", pyarrow.parquet.ParquetFile, source, buffer_size=2**20, pre_buffer=False
    )
    names, index = (
        file.schema_arrow.names,
        (file.schema_arrow.pandas_metadata or {}).get("index_columns", []),
    )
    ranges = [own for own in index if isinstance(own, dict) and own["name"] not in (None, *names)]
    places = sorted(range(len(names)), key=lambda i: names[i] not in index)
    places = [i for i in places if not re.fullmatch(r"__index_level_\d+__", names[i])]

    def batches() -> Iterator[RowBatch]:
        first, stored = 0, file.iter_batches(_ROWS_PER_BATCH)
        while (batch := parse(name, "Parquet", next, stored, None)) is not None:
            rows, first = range(first, first + len(batch)), first + len(batch)
            counted = [
                pa.array([own["start"] + own["step"] * row for row in rows]) for own in ranges
            ]
            yield RowBatch([row + 1 for row in rows], counted + [batch.column(i) for i in places])

    return [*(str(own["name"]) for own in ranges), *(names[i] for i in places)], batches


def read_sheet(name: str, source: BinaryIO, options: Namespace) -> Source:
    """Read the values that are stored. A cell that is merged downward fills its rows."""
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # of styles and extensions
        book = parse(name, "xlsx", openpyxl.load_workbook, source, data_only=True)
        formulas = parse(name, "xlsx", openpyxl.load_workbook, source, read_only=True)
    titles = [own.title for own in book.worksheets]
    title = options.sheet or titles[0]
    if title not in titles:
        raise ValueError(f"{name} has no sheet {title!r}. It has {titles}.")
    if len(titles) > 1 and not options.sheet:
        say(f"Reading the sheet {title!r} alone. For another of {titles}, pass --sheet.")
    sheet, faults = book[title], []
    formulas[title].reset_dimensions()
    rows = [[_value_of(cell) for cell in row] for row in formulas[title].iter_rows()]
    for number, row in enumerate(rows, 1):
        for i in (i for i, value in enumerate(row) if isinstance(value, NoValue)):
            row[i] = _value_of(cell := sheet.cell(number, i + 1))
            # A formula that gives an empty text is stored as a string with no value.
            row[i] = NoValue() if cell.value is None and cell.data_type == "n" else row[i]
            faults += [cell.coordinate] * (
                isinstance(row[i], NoValue) and number > options.skip_rows
            )
    width = max(
        (
            i
            for row in rows
            for i, own in enumerate(row, 1)
            if own != "" or isinstance(own, NoValue)
        ),
        default=0,
    )
    rows = [(row + [""] * width)[:width] for row in rows]
    for merged in sheet.merged_cells.ranges:
        if merged.min_col <= width and merged.min_row <= len(rows):
            for row in rows[merged.min_row : merged.max_row]:
                row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    if faults:
        say(
            f"{name} has {count(len(faults), 'cell')} with an error, or a formula with no stored "
            f"value: {', '.join(faults[:5])}. They are read as empty. To work out the formulas, "
            "open and save the workbook."
        )
    numbered = list(enumerate(rows, 1))[options.skip_rows :]
    return take_header(name, lambda: iter(numbered), not options.no_header)


def _value_of(cell: Any) -> Any:
    value = "" if cell.value is None else cell.value
    if cell.data_type in ("e", "f"):
        return NoValue(value)
    if isinstance(value, str):
        return _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), value)
    return int(value) if isinstance(value, float) and value.is_integer() else value
