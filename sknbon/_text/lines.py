"""Read the lines of a text file."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from xopen import xopen

# The decoder reads ahead of the lines, so it marks what it cannot read, with what no text holds.
_MARK = "\udfff"
codecs.register_error("sknbon.mark", lambda error: (_MARK, getattr(error, "end", 0)))


class BadLine(UnicodeError):
    """Its arguments are the number of a line that is not text, and the encoding."""


def read_lines(path: Path, encoding: str | None, keep_blank: bool) -> Iterator[str]:
    """Yield the lines of a file, stripped."""
    try:
        with path.open("rb") as file:
            for number, (line, name) in enumerate(decode_lines(file, str(path), encoding), 1):
                if not encoding and "\0" in line and re.search(r"^\0|\0\s|\s\0", line):
                    raise BadLine(number, name)  # half of each UTF-16 space and line break
                if (text := line.strip()) or keep_blank:
                    yield text
    except BadLine as error:
        raise ValueError(
            f"Line {error.args[0]} of {path} is not {error.args[1]} text. Pass the file's own "
            "encoding, such as encoding='cp1252' or encoding='utf-16-le'."
        ) from None


def decode_lines(packed: BinaryIO, name: str, encoding: str | None) -> Iterator[tuple[str, str]]:
    """Yield each line of a file, unpacked and without a byte order mark; and its encoding."""
    n_lines = 0
    try:
        # Given no file name, xopen tells the compression from the contents.
        with open(packed.fileno(), "rb", closefd=False) as nameless:
            file: Any = xopen(nameless, "rb", threads=0)
            encoding = encoding or json.detect_encoding(file.peek(4)[:4])  # by the byte order mark
            with io.TextIOWrapper(file, encoding, "sknbon.mark", newline="") as lines:
                for line in lines:
                    n_lines += 1
                    if _MARK in line:
                        raise UnicodeError
                    yield line.removeprefix("\ufeff"), encoding
    except UnicodeError:
        raise BadLine(max(1, n_lines), encoding) from None
    except LookupError:  # an unknown encoding, which the message names
        raise
    except Exception as error:  # each of xopen's decompressors has errors of its own
        raise OSError(f"{name} cannot be read: {error}") from error
