"""Write vectors in word2vec's file format."""

import contextlib
import os
import re
from pathlib import Path

import numpy as np
from xopen import xopen

from sknbon._bag.table import Table
from sknbon._runtime.files import can_replace, draft_of

# In a name, \x20 and \x5c are escapes already, and a plain space joins two tokens.
_TO_ESCAPE = re.compile(r"_|[^\S ]|[\ud800-\udfff]|\\(?!x20|x5c)")


def to_key(name: str) -> str:
    """Join an n-gram's tokens with underscores. No two names give the same key."""
    return _TO_ESCAPE.sub(_spell_out, name).replace(" ", "_")


def _spell_out(match: re.Match[str]) -> str:
    point = ord(match[0])
    return f"\\x{point:02x}" if point < 256 else f"\\u{point:04x}"


def write_word2vec(
    path: str | os.PathLike[str], names: np.ndarray, table: Table, binary: bool
) -> None:
    """Write an ordinary file whole, or leave what was there. Its suffix may compress it."""
    width = table.values.shape[1]
    numbers = b" ".join([b"%.9g"] * width)  # enough digits to give back each float32
    target = draft_of(path) if can_replace(path) else contextlib.nullcontext(Path(path))
    with target as draft, draft.open("wb") as packed, xopen(packed, "wb", threads=0) as file:
        file.write(b"%d %d\n" % (len(names), width))
        for rows in table.runs(len(names)):
            for name, vector in zip(names[rows], table.rows(rows).astype("<f4"), strict=True):
                body = vector.tobytes() if binary else numbers % tuple(vector.tolist())
                file.write(b"%s %s\n" % (to_key(name).encode(), body))
