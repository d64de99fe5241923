"""Read text files as users save them."""

import bz2
import codecs
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

_OPENERS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
# UTF-32 comes first, since its mark starts with that of UTF-16.
_MARKS = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
}

# Undecodable bytes become a lone surrogate, which no valid file holds. Unlike an
# exception from the decoder, which reads ahead, it shows up in the line at fault.
_UNDECODABLE = "\udcff"
codecs.register_error("sknbon.mark", lambda error: (_UNDECODABLE, getattr(error, "end", 0)))


def read_lines(path: Path, encoding: str | None) -> Iterator[str]:
    """Yield the lines of a file that are not blank, stripped."""
    try:
        encoding = encoding or _detect_encoding(path)
        with _open(path, "rt", encoding=encoding, errors="sknbon.mark") as lines:
            for number, line in enumerate(lines, start=1):
                if _UNDECODABLE in line:
                    raise ValueError(
                        f"Line {number} of {path} is not valid {encoding}. Pass the file's "
                        "own encoding, such as encoding='cp1252'."
                    )
                if text := line.removeprefix("\ufeff").strip():
                    yield text
    except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
        raise OSError(f"{path} cannot be read: {error}") from error


def _open(path: Path, mode: str, **options: Any) -> IO[Any]:
    with path.open("rb") as file:
        head = file.read(10)
    opener = next((opener for magic, opener in _OPENERS.items() if re.match(magic, head)), open)
    return opener(path, mode, **options)


def _detect_encoding(path: Path) -> str:
    with _open(path, "rb") as file:
        head = file.read(4096)
    for marks, encoding in _MARKS.items():
        if head.startswith(marks):
            return encoding
    # The high bytes of most alphabets are control codes, which would pass for UTF-8.
    if 4 * len(re.findall(rb"[\x00-\x08\x0e-\x1a]", head)) > len(head):
        raise ValueError(
            f"{path} is full of control bytes, like UTF-16 without a byte order mark. "
            "Pass its encoding, such as encoding='utf-16-le'."
        )
    return "utf-8"
