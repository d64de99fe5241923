"""Write tables a batch at a time, to a file that is whole or not there."""

import csv
import datetime
import functools
import io
import itertools
import json
import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO, cast

from sknbon._cli.messages import count, say
from sknbon._cli.table import FORMULA, RowBatch
from sknbon._runtime.files import write_whole
from sknbon._text.validation import is_missing

_CONTROL, _NOT_XML = (
    re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f]"),
    re.compile("[\ud800-\udfff\ufffe\uffff]"),
)
_LONGEST_CELL, _MOST_ROWS, _MOST_DIGITS = 32_767, 2**20 - 1, 15  # in Excel


def check_outputs(outputs: dict[str, Any], *inputs: str | Path | None) -> None:
    """Refuse, before any work is done, options whose paths cannot or should not be written."""
    paths = {option: Path(own) for option, own in outputs.items() if own not in (None, "-")}
    if len({path.resolve() for path in paths.values()}) < len(paths):
        raise ValueError(f"{' and '.join(paths)} must name different files.")
    for option, path in paths.items():
        if path.is_dir():
            raise ValueError(f"{option} {path} is a folder. Name a file.")
        if not path.parent.is_dir():
            raise ValueError(f"There is no folder {path.parent} to save {path.name} in.")
        if path.exists() and any(
            own and Path(own).exists() and path.samefile(own) for own in inputs
        ):
            raise ValueError(f"{option} {path} would replace an input. Name another file.")


def write_out(data: bytes) -> None:
    """Write to standard output. Unbuffered, it may take only a part at a time."""
    rest = memoryview(data)
    while rest:
        rest = rest[sys.stdout.buffer.write(rest) or 0 :]
    sys.stdout.flush()


def show(text: str) -> None:
    """Print a text, though the terminal may lack some of its letters."""
    write_out(
        f"{text}\n".replace("\n", os.linesep).encode(
            sys.stdout.encoding or "utf-8", "backslashreplace"
        )
    )


class TableWriter:
    """A file whose suffix sets its format, or standard output. Call `survey` before `write`."""

    def __init__(self, option: str, output: str) -> None:
        self._output, self._suffix = (
            output,
            ".csv" if output == "-" else Path(output).suffix.lower() or ".csv",
        )
        self._writers: dict[str, Callable[[BinaryIO, list[str], Iterable[RowBatch]], None]] = {
            ".csv": partial(_to_csv, separator=","),
            ".tsv": partial(_to_csv, separator="\t"),
            ".txt": partial(_to_csv, separator="\t"),
            ".xlsx": _to_xlsx,
            ".parquet": self._to_parquet,
            ".jsonl": _to_jsonl,
        }
        if self._suffix not in self._writers:
            raise ValueError(
                f"{option} must end in one of {', '.join(self._writers)}; got {output}."
            )
        self._types: dict[int, Any] = {}  # of Arrow; None for a column that is written as text

    def survey(self, header: list[str], batches: Iterable[RowBatch]) -> int:
        """Refuse what the format cannot hold, learn the columns' types, and count the rows."""
        n_rows = 0
        if self._suffix in (".jsonl", ".parquet") and len(set(header)) < len(header):
            raise self._refusal("two columns have the same name. Rename one, or write .csv.")
        if self._suffix == ".xlsx":
            self._check_cells("the header", header)
        for batch in batches:
            n_rows += len(batch.numbers)
            if self._suffix == ".parquet":
                for i, column in enumerate(batch.columns):
                    self._types[i] = _widen(self._types.get(i, ...), column)
            elif self._suffix == ".xlsx":
                if n_rows > _MOST_ROWS:
                    raise self._refusal(
                        f"a sheet holds {_MOST_ROWS:,} rows at most. Write .csv or .parquet."
                    )
                for number, row in zip(batch.numbers, _rows_of(batch), strict=True):
                    self._check_cells(f"row {number}", row)
        return n_rows

    def write(self, header: list[str], batches: Iterable[RowBatch]) -> None:
        """Write the rows. They may have more columns at their end than were surveyed."""
        write = self._writers[self._suffix]
        if self._output == "-":
            write(cast(BinaryIO, SimpleNamespace(write=write_out)), header, batches)
        else:
            with write_whole(self._output) as file:
                write(file, header, batches)

    def _check_cells(self, where: str, cells: Iterable[Any]) -> None:
        for cell in map(_flatten, cells):
            if isinstance(cell, str) and (
                len(_escape(cell)) > _LONGEST_CELL or _CONTROL.search(cell)
            ):
                raise self._refusal(
                    f"a cell in {where} has a control character, or over {_LONGEST_CELL:,} "
                    "characters. Write .csv or .parquet."
                )

    def _refusal(self, reason: str) -> ValueError:
        return ValueError(f"The table cannot be written as {self._suffix}: {reason}")

    def _to_parquet(self, file: BinaryIO, header: list[str], batches: Iterable[RowBatch]) -> None:
        import pyarrow as pa
        import pyarrow.parquet

        def as_table(batch: RowBatch) -> Any:
            for i, column in enumerate(batch.columns):
                self._types[i] = self._types[i] if i in self._types else _widen(..., column)
            return pa.table(
                [_to_arrow(own, self._types[i]) for i, own in enumerate(batch.columns)], header
            )

        tables = map(as_table, batches)
        first = next(tables, None) or pa.table([pa.array([], pa.string())] * len(header), header)
        with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
            for table in itertools.chain([first], tables):
                writer.write_table(table)


def _widen(known: Any, column: Any) -> Any:
    """Return the Arrow type that holds a column and the batches before it, or None if none does."""
    import pyarrow as pa

    if known is None or not isinstance(column, list):
        return known and column.type
    try:
        kinds = [pa.array(column, from_pandas=True).type, *([] if known is ... else [known])]
        schemas = [pa.schema({"": kind}) for kind in kinds]
        kind = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except (pa.ArrowException, OverflowError, UnicodeError):
        return None
    return None if "struct<>" in str(kind) else kind


def _to_arrow(column: Any, kind: Any) -> Any:
    import pyarrow as pa

    if not isinstance(column, list):
        return column
    if kind is None:
        texts = (
            None if is_missing(own) else _NOT_XML.sub("\ufffd", str(_flatten(own)))
            for own in column
        )
        return pa.array(texts, pa.string())
    return pa.array(column, kind, from_pandas=True)


def _to_csv(file: BinaryIO, header: list[str], batches: Iterable[RowBatch], separator: str) -> None:
    n_formulas = 0

    def disarm(cell: Any) -> Any:
        nonlocal n_formulas
        if isinstance(cell, str) and FORMULA.match(cell):
            n_formulas += 1
            return f"'{cell}"
        return cell

    for rows in itertools.chain([[header]], map(_rows_of, batches)):
        text = io.StringIO()
        csv.writer(text, delimiter=separator).writerows(map(disarm, row) for row in rows)
        file.write(text.getvalue().encode(errors="replace"))
    if n_formulas:
        say(
            f"Put ' before {count(n_formulas, 'cell')} that a spreadsheet would run as a "
            "formula. An .xlsx, .parquet or .jsonl output keeps every cell as it is."
        )


def _to_xlsx(file: BinaryIO, header: list[str], batches: Iterable[RowBatch]) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet, note = book.create_sheet("predictions"), functools.cache(say)

    def as_cell(value: Any) -> Any:
        if not isinstance(value := _flatten(value), str):
            return value
        text = _NOT_XML.sub("\ufffd", _CONTROL.sub("\ufffd", value))
        if text != value:
            note("Wrote U+FFFD for characters that a workbook cannot hold, such as half an emoji.")
        cell = openpyxl.cell.WriteOnlyCell(sheet, _escape(text))
        cell.data_type = "s"  # not a formula, whatever it starts with
        return cell

    try:
        for row in itertools.chain([header], itertools.chain.from_iterable(map(_rows_of, batches))):
            sheet.append(list(map(as_cell, row)))
    finally:
        book.save(file)  # which also removes its temporary file


def _escape(text: str) -> str:
    """Write a carriage return as a workbook must, and keep what looks like such an escape."""
    return re.sub(r"\r|_(?=x[0-9A-Fa-f]{4}_)", lambda match: f"_x{ord(match[0]):04X}_", text)


def _flatten(cell: Any) -> Any:
    """Return as text a value that a workbook would round or refuse."""
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, int | Decimal):
        return cell if len(Decimal(cell).as_tuple().digits) <= _MOST_DIGITS else str(cell)
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else str(cell)
    is_time = isinstance(cell, datetime.date | datetime.time | datetime.timedelta)
    return cell if cell is None or (is_time and not getattr(cell, "tzinfo", None)) else str(cell)


def _to_jsonl(file: BinaryIO, header: list[str], batches: Iterable[RowBatch]) -> None:
    for batch in batches:
        rows = (dict(zip(header, row, strict=True)) for row in _rows_of(batch))
        lines = (json.dumps(_finite(row), ensure_ascii=False, default=str) + "\n" for row in rows)
        file.write("".join(lines).encode(errors="backslashreplace"))


def _finite(value: Any) -> Any:
    """JSON has no NaN, which becomes null, and no infinity, which becomes a string."""
    if isinstance(value, dict):
        return {key: _finite(own) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def _rows_of(batch: RowBatch) -> Iterator[Any]:
    columns = map(batch.cells, range(len(batch.columns)))
    return zip(
        *(
            [None if type(own) is not str and is_missing(own) else own for own in cells]
            for cells in columns
        ),
        strict=True,
    )
