"""Read a file as a table whose index is the row numbers that its user sees."""

import csv
import io
import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

from sknbon._cli.messages import count, say
from sknbon._cli.table import InputTable, find_columns
from sknbon._text.forms import LABEL_PREFIX

_BY_SUFFIX = {
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".parquet": "parquet",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
}
_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # for one column, in which a comma is part of the text


def read_table(file: str, options: Namespace, wanted: list[str]) -> InputTable:
    """Read a file, or standard input, which must have the `wanted` columns."""
    name = "standard input" if file == "-" else file
    data = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
    kind = options.format or _BY_SUFFIX.get(Path(file).suffix.lower())
    if kind == "parquet":
        frame = _parse(name, "Parquet", pd.read_parquet, io.BytesIO(data), dtype_backend="pyarrow")
        frame = frame.reset_index(drop=not any(frame.index.names))
        return InputTable(name, frame.set_axis(range(1, len(frame) + 1)), wanted)
    if kind == "xlsx":
        return InputTable(name, _take_header(name, _read_sheet(name, data, options)), wanted)
    lines = dict(enumerate(io.StringIO(_decode(name, data, options.encoding), newline=""), 1))
    lines = {number: line for number, line in lines.items() if number > options.skip_rows}
    first = next((line for line in lines.values() if line.strip()), None)
    if first is None:
        raise ValueError(f"{name} is empty{' after --skip-rows' * bool(options.skip_rows)}.")
    if kind == "jsonl":
        return InputTable(name, _read_objects(name, lines), wanted)
    if kind == "lines":
        texts = {number: line.rstrip("\r\n") for number, line in lines.items()}
        return InputTable(name, pd.Series(texts, name=wanted[0], dtype=object).to_frame(), wanted)
    if kind == "fasttext" or (kind is None and first.lstrip().startswith(LABEL_PREFIX)):
        return InputTable(name, _read_fasttext(lines), wanted)
    return InputTable(name, _take_header(name, _read_csv(name, lines, options, wanted)), wanted)


def _decode(name: str, data: bytes, encoding: str) -> str:
    remedy = "Pass its own, such as --encoding cp1252 or --encoding utf-16, or its --format."
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise ValueError(f"--encoding {encoding} is not a known encoding of text.") from None
    except UnicodeError as error:
        line = 1 + data.count(b"\n", 0, getattr(error, "start", 0))
        raise ValueError(
            f"Line {line} of {name} is not in the encoding {encoding}. {remedy}"
        ) from None
    if "\0" in text:
        raise ValueError(f"{name} holds NUL bytes, so its encoding is not {encoding}. {remedy}")
    return text


def _parse(name: str, kind: str, parse: Any, *arguments: Any, **keywords: Any) -> Any:
    try:
        return parse(*arguments, **keywords)
    except Exception as error:  # each library has errors of its own for a broken file
        raise ValueError(f"{name} cannot be read as {kind}: {error}") from None


def _read_csv(name: str, lines: dict[int, str], options: Namespace, wanted: list[str]) -> Any:
    """Split by the separator under which the header has the wanted columns."""
    csv.field_size_limit(2**31 - 1)
    has_data = (number for number, line in lines.items() if line.strip(_SEPARATORS + " \r\n"))
    first = next(has_data, min(lines))
    rest = [line for number, line in lines.items() if number >= first]
    quoting: Any = csv.QUOTE_NONE if options.no_quoting else csv.QUOTE_MINIMAL
    headers = {own: next(csv.reader(rest, delimiter=own, quoting=quoting)) for own in _SEPARATORS}
    separator = max(
        headers,
        key=lambda own: (sum(map(bool, find_columns(headers[own], wanted))), len(headers[own])),
    )
    if not all(find_columns(headers[separator], wanted)):  # `InputTable` says which are lacking
        return pd.DataFrame([headers[separator]])
    try:
        frame = pd.read_csv(
            io.StringIO("".join(rest), newline=""),
            sep=separator if len(headers[separator]) > 1 else _NO_SEPARATOR,
            header=None,
            dtype=object,
            keep_default_na=False,
            skip_blank_lines=False,
            quoting=quoting,
            engine="python",  # the other lets a stray quotation mark swallow rows
        )
    except (pd.errors.ParserError, csv.Error) as error:
        raise ValueError(
            f"{name} is not a well-formed table: {str(error).strip()}. A cell that holds "
            f"{separator!r} must be in quotation marks. If the file's quotation marks are only "
            "text, pass --no-quoting."
        ) from None
    frame.index += first
    is_short = frame.isna().any(axis=1) & ~_is_blank(frame)
    if is_short.any():
        raise ValueError(
            f"Row {is_short.idxmax()} of {name} has fewer cells than the header. Complete or "
            "delete it. A cell with a line break must be in quotation marks."
        )
    return frame


def _read_sheet(name: str, data: bytes, options: Namespace) -> Any:
    with _parse(name, "xlsx", pd.ExcelFile, io.BytesIO(data), engine="openpyxl") as book:
        sheets = book.sheet_names
        sheet = options.sheet or sheets[0]
        if sheet not in sheets:
            raise ValueError(f"{name} has no sheet {sheet!r}. It has {sheets}.")
        if len(sheets) > 1 and not options.sheet:
            say(f"Reading the sheet {sheet!r} alone. For another of {sheets}, pass --sheet.")
        frame = _parse(
            name,
            "xlsx",
            pd.read_excel,
            book,
            sheet,
            header=None,
            dtype=object,
            keep_default_na=False,
        )
    return frame.set_axis(range(1, len(frame) + 1)).iloc[options.skip_rows :]


def _take_header(name: str, frame: Any) -> Any:
    """Name the columns by the first row, and drop the rows that hold no data."""
    is_blank = _is_blank(frame)
    if is_blank.all():
        raise ValueError(f"{name} is empty.")
    header, rows = frame[~is_blank].iloc[0], frame.loc[is_blank.idxmin() + 1 :]
    if frame.shape[1] == 1:  # a blank row among others is an empty text
        rows = rows.loc[: is_blank[::-1].idxmin()]
    else:
        rows = rows[~is_blank[rows.index]]
        if (is_header := (rows == header).all(axis=1)).any():
            say(f"Left out {count(is_header.sum(), 'row')} of {name} that repeat the header.")
            rows = rows[~is_header]
    return rows.set_axis(header.fillna("").map(str).tolist(), axis=1)


def _is_blank(frame: Any) -> Any:
    return frame.fillna("").map(lambda cell: not str(cell).strip()).all(axis=1)


def _read_objects(name: str, lines: dict[int, str]) -> Any:
    """Parse line by line: pandas would turn a long identifier beside a null into a float."""
    rows = {}
    for number, line in lines.items():
        if line.strip():
            rows[number] = _parse(f"Line {number} of {name}", "JSON Lines", json.loads, line)
            if not isinstance(rows[number], dict):
                raise ValueError(
                    f"Line {number} of {name} is not an object. JSON Lines has one a line."
                )
    return pd.DataFrame(list(rows.values()), list(rows), dtype=object)


def _read_fasttext(lines: dict[int, str]) -> Any:
    """Return the columns "label", which holds lists, and "text"."""
    rows = {}
    for number, line in lines.items():
        if words := line.split():
            labels = [
                own.removeprefix(LABEL_PREFIX) for own in words if own.startswith(LABEL_PREFIX)
            ]
            rows[number] = (
                labels,
                " ".join(own for own in words if not own.startswith(LABEL_PREFIX)),
            )
    return pd.DataFrame(list(rows.values()), list(rows), ["label", "text"], object)
