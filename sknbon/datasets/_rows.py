"""The cache format: ``<name>/<subset>.jsonl.xz``, one JSON object for each text."""

import json
import lzma
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from sknbon._runtime.files import draft_of

Row = dict[str, Any]


def data_folder(data_home: str | os.PathLike[str] | None) -> Path:
    """Return the folder that holds the cached sets."""
    return Path(data_home or os.environ.get("SKNBON_DATA") or "~/sknbon_data").expanduser()


def read_rows(path: Path) -> list[Row]:
    """Read one cached subset."""
    try:
        with lzma.open(path) as lines:
            return [json.loads(line) for line in lines]
    except (lzma.LZMAError, EOFError, ValueError) as error:
        raise OSError(f"{path} is damaged ({error}). Delete it, and fetch it again.") from error


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    """Write one subset, so that a reader finds all of it or no file."""
    with (
        draft_of(path) as draft,
        lzma.open(draft, "wt", encoding="utf-8", newline="\n", preset=1) as file,
    ):
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def to_bunch(rows: list[Row], description: str, return_X_y: bool) -> Any:
    """Return rows in the form of scikit-learn's loaders."""
    texts = [row["text"] for row in rows]
    names: list[str] = []
    target = None
    if "label" in rows[0]:
        names = sorted({row["label"] for row in rows})
        target = np.searchsorted(names, [row["label"] for row in rows])
    elif "labels" in rows[0]:
        names = sorted({label for row in rows for label in row["labels"]})
        target = np.array([[name in row["labels"] for name in names] for row in rows], np.int64)
    if return_X_y:
        return texts, target
    bunch = Bunch(data=texts, target=target, target_names=names, DESCR=description)
    for key in rows[0].keys() & {"fold", "group"}:
        bunch[f"{key}s"] = np.array([row[key] for row in rows])
    return bunch
