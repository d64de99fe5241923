"""Open a file as a table, by its format."""

import os
import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from sknbon._cli.binary_formats import read_parquet, read_sheet
from sknbon._cli.table import InputTable
from sknbon._cli.text_formats import Lines, read_csv, read_fasttext, read_json, read_lines
from sknbon._text.forms import LABEL_PREFIX
from sknbon._text.lines import BadLine, decode_lines

_BY_SUFFIX = {
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".parquet": "parquet",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
}
_PACKED = ".gz", ".bz2", ".xz", ".zst"


def plain_suffix(file: str) -> str:
    """Return the suffix that tells a file's format, before any of compression."""
    path = Path(file.lower())
    return (path.with_suffix("") if path.suffix in _PACKED else path).suffix


def read_table(file: str, options: Namespace, wanted: list[str]) -> InputTable:
    """Open a file, or standard input, which must have the `wanted` columns.

    It stays open until `options.files_in_use` is closed.
    """
    name = "standard input" if file == "-" else file
    kind = options.format or _BY_SUFFIX.get(plain_suffix(file))
    if plain_suffix(file) == ".zip":
        raise ValueError(f"{name} is a zip archive. Unpack it, and pass the table that is in it.")
    source = _open(file, options)
    if kind == "parquet":
        return InputTable(name, *read_parquet(name, source), wanted)
    if kind == "xlsx":
        return InputTable(name, *read_sheet(name, source, options), wanted)
    lines = _lines_of(name, source, options)
    first = next((line for _, line in lines() if line.strip()), None)
    if first is None:
        raise ValueError(f"{name} is empty{' after --skip-rows' * bool(options.skip_rows)}.")
    if kind == "jsonl":
        return InputTable(name, *read_json(name, lines, first, wanted), wanted)
    if kind == "lines":
        return InputTable(name, *read_lines(lines, wanted), wanted)
    if kind == "fasttext" or (kind is None and first.lstrip().startswith(LABEL_PREFIX)):
        return InputTable(name, *read_fasttext(name, lines), wanted)
    return InputTable(name, *read_csv(name, lines, options, wanted), wanted)


def read_companion(file: str, options: Namespace) -> InputTable:
    """Open a file such as our commands write. The options of how to read FILE are not for it."""
    plain = Namespace(
        format=None,
        encoding=None,
        skip_rows=0,
        no_header=False,
        sheet=None,
        no_quoting=False,
        files_in_use=options.files_in_use,
    )
    return read_table(file, plain, [])


def _open(file: str, options: Namespace) -> BinaryIO:
    """Copy a pipe to a temporary file, since it can be read only once."""
    keep = options.files_in_use.enter_context
    source: Any = sys.stdin.buffer if file == "-" else keep(Path(file).open("rb"))  # noqa: SIM115
    if file != "-" and source.seekable():
        return source
    copy = keep(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(source, copy)
    copy.flush()
    return copy


def _lines_of(name: str, source: BinaryIO, options: Namespace) -> Lines:
    encoding = options.encoding or "utf-8"
    remedy = "Pass its own, such as --encoding cp1252 or --encoding utf-16, or its --format."
    if options.encoding is None:
        remedy = "--encoding is not for this file: save it as UTF-8, or as a workbook."

    def lines() -> Iterator[tuple[int, str]]:
        os.lseek(source.fileno(), 0, os.SEEK_SET)
        try:
            for number, (line, _) in enumerate(decode_lines(source, name, encoding), 1):
                # UTF-16 has one in or after its first line break. A later one is part of a cell.
                if (number == 1 and "\0" in line) or (number == 2 and line.startswith("\0")):
                    raise ValueError(
                        f"{name} has a NUL byte in its first line. Remove that, if it is a stray "
                        f"one. Otherwise its encoding is not {encoding}. {remedy}"
                    )
                if number > options.skip_rows:
                    yield number, line
        except LookupError:
            raise ValueError(f"--encoding {encoding} is not a known encoding of text.") from None
        except BadLine as error:
            raise ValueError(
                f"Line {error.args[0]} of {name} is not in the encoding {encoding}. {remedy}"
            ) from None

    return lines
