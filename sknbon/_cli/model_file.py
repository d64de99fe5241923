"""A model's file: skops's format, which unlike a pickle runs no code when it is opened."""

import zipfile
from pathlib import Path
from typing import Any

import skops.io

from sknbon._blend.base import BlendEstimator
from sknbon._cli.writing import write_file

_TRUSTED = ["sknbon.TextClassifier", "sknbon.TextRegressor"]
_TAG_SEPARATOR = "_tag_separator_"


def save_model(model: Any, tag_separator: str | None, path: Path) -> None:
    """Save an estimator, and how `predict` should join its labels."""
    if tag_separator:
        setattr(model, _TAG_SEPARATOR, tag_separator)
    write_file(path, skops.io.dumps(model, compression=zipfile.ZIP_DEFLATED, compresslevel=1))


def load_model(path: Path) -> tuple[Any, str]:
    """Return the estimator, and its separator of labels."""
    data = path.read_bytes()
    try:
        model = skops.io.loads(data, trusted=_TRUSTED)
    except Exception as error:  # a file can be wrong in as many ways as it has parts
        raise ValueError(f"{path} is not a model that sknbon train has saved: {error}") from None
    if not isinstance(model, BlendEstimator):
        raise ValueError(f"{path} holds a {type(model).__name__}, not a model from sknbon train.")
    return model, getattr(model, _TAG_SEPARATOR, "|")
