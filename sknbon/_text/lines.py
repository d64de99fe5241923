"""Read the lines of a text file."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from xopen import xopen


def read_lines(path: Path, encoding: str | None, keep_blank: bool) -> Iterator[str]:
    """Yield the lines of a file, stripped."""
    n_lines = 0
    try:
        # Given no file name, xopen tells the compression from the contents.
        with path.open("rb") as named, open(named.fileno(), "rb", closefd=False) as packed:
            file: Any = xopen(packed, "rb", threads=0)
            name = encoding or json.detect_encoding(file.peek(4)[:4])  # by the byte order mark
            with io.TextIOWrapper(file, name) as lines:
                for line in lines:
                    n_lines += 1
                    if not encoding and "\0" in line and re.search(r"^\0|\0\s|\s\0", line):
                        raise UnicodeError  # half of each UTF-16 space and line break
                    if (text := line.removeprefix("\ufeff").strip()) or keep_blank:
                        yield text
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):  # the decoder reads ahead of the lines
            ahead = error.object[: error.start].decode(error.encoding, "replace")
            n_lines += 1 + len(re.findall(r"\r\n?|\n", ahead))
        raise ValueError(
            f"Line {max(1, n_lines)} of {path} is not {name} text. Pass the file's own encoding, "
            "such as encoding='cp1252' or encoding='utf-16-le'."
        ) from None
    except LookupError:  # an unknown encoding, which the message names
        raise
    except Exception as error:  # each of xopen's decompressors has errors of its own
        raise OSError(f"{path} cannot be read: {error}") from error
