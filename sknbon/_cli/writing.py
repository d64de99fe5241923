"""Write tables and models, whole or not at all."""

import csv
import io
import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from sknbon._cli.messages import count, say
from sknbon._runtime.files import can_replace, draft_of
from sknbon._text.validation import is_missing

# What a spreadsheet would run. Without a call or a link, "-5" and "@name" can do no harm.
_FORMULA = re.compile(r"\s*(=|[-+@].*(\w\(|\|.*!))", re.DOTALL)
_LONGEST_CELL = 32_767  # in Excel


def check_output(path: Path, *inputs: str | Path | None) -> None:
    """Refuse, before any work is done, a path that cannot or should not be written."""
    if path.is_dir():
        raise ValueError(f"--output {path} is a folder. Name a file.")
    if not path.parent.is_dir():
        raise ValueError(f"There is no folder {path.parent} to save {path.name} in.")
    if path.exists() and any(own and Path(own).exists() and path.samefile(own) for own in inputs):
        raise ValueError(f"--output {path} would replace an input. Name another file.")


def write_file(path: Path, data: bytes) -> None:
    """Replace a file at one stroke. A pipe or a device is simply written to."""
    if can_replace(path):
        with draft_of(path) as draft:
            draft.write_bytes(data)
    else:
        path.write_bytes(data)


def table_writer(output: str) -> Callable[[Any], None]:
    """Return the function that writes a frame to a file, or to standard output."""
    suffix = ".csv" if output == "-" else Path(output).suffix.lower() or ".csv"
    if suffix not in _ENCODERS:
        raise ValueError(f"--output must end in one of {', '.join(_ENCODERS)}; got {output}.")

    def write(frame: Any) -> None:
        try:
            data = _ENCODERS[suffix](frame)
        except (ValueError, TypeError) as error:
            raise ValueError(f"The table cannot be written as {suffix}: {error}") from None
        if output == "-":
            sys.stdout.buffer.write(data)
            sys.stdout.flush()
        else:
            write_file(Path(output), data)

    return write


def _to_csv(frame: Any, separator: str) -> bytes:
    formulas = []

    def disarm(cell: Any) -> Any:
        if isinstance(cell, str) and _FORMULA.match(cell):
            formulas.append(cell)
            return f"'{cell}"
        return cell

    rows = [list(map(disarm, row)) for row in [list(frame.columns), *_rows_of(frame)]]
    if formulas:
        say(
            f"Put ' before {count(len(formulas), 'cell')} that a spreadsheet would run as a "
            "formula. An .xlsx, .parquet or .jsonl output keeps every cell as it is."
        )
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode()


def _to_xlsx(frame: Any) -> bytes:
    for number, row in zip(frame.index, _rows_of(frame), strict=True):
        for cell in row:
            if isinstance(cell, str) and (
                len(cell) > _LONGEST_CELL or ILLEGAL_CHARACTERS_RE.search(cell)
            ):
                raise ValueError(
                    f"a cell in row {number} has a control character, or over {_LONGEST_CELL:,} "
                    "characters. Write .csv or .parquet."
                )
    file = io.BytesIO()
    with pd.ExcelWriter(file, engine="openpyxl") as book:
        frame.to_excel(book, sheet_name="predictions", index=False)
        for row in book.sheets["predictions"].iter_rows():
            for cell in row:
                if isinstance(cell.value, str):
                    cell.data_type = "s"  # not a formula, whatever it starts with
    return file.getvalue()


def _to_parquet(frame: Any) -> bytes:
    """Write as text a column of mixed types, such as a spreadsheet gives."""
    frame = frame.copy()
    for name in frame.columns[frame.dtypes == np.dtype(object)]:
        if pd.api.types.infer_dtype(frame[name]) in ("mixed", "mixed-integer"):
            frame[name] = frame[name].map(str, na_action="ignore")
    return bytes(frame.to_parquet(index=False))


def _to_jsonl(frame: Any) -> bytes:
    if frame.columns.has_duplicates:
        raise ValueError("two columns have the same name. Rename one, or write .csv.")
    rows = (dict(zip(frame.columns, row, strict=True)) for row in _rows_of(frame))
    lines = (json.dumps(row, ensure_ascii=False, default=str) + "\n" for row in rows)
    return "".join(lines).encode(errors="backslashreplace")


def _rows_of(frame: Any) -> list[list[Any]]:
    columns = (series.to_list() for _, series in frame.items())
    return [[None if is_missing(own) else own for own in row] for row in zip(*columns, strict=True)]


_ENCODERS: dict[str, Callable[[Any], bytes]] = {
    ".csv": lambda frame: _to_csv(frame, ","),
    ".tsv": lambda frame: _to_csv(frame, "\t"),
    ".txt": lambda frame: _to_csv(frame, "\t"),
    ".xlsx": _to_xlsx,
    ".parquet": _to_parquet,
    ".jsonl": _to_jsonl,
}
