"""A model's file: skops's format, which unlike a pickle runs no code when it is opened.

That is a zip archive. One more entry, which skops ignores, says how the labels were written.
"""

import io
import json
import sys
import zipfile
from argparse import Namespace
from pathlib import Path
from typing import Any, NamedTuple

from sknbon._blend.base import BlendEstimator
from sknbon._runtime.files import write_whole

_TRUSTED = ["sknbon.TextClassifier", "sknbon.TextRegressor"]
_OPTIONS = "sknbon.json"


class Saved(NamedTuple):
    """An estimator, and the options of the `train` that saved it."""

    model: Any
    tags: str | None
    label: list[str]

    @property
    def fields(self) -> list[str]:
        """The names of the columns that it reads."""
        return list(getattr(self.model, "feature_names_in_", ["text"]))

    def text_columns(self, given: list[str] | None) -> list[str]:
        """Return the columns of a file that stand for the `fields`."""
        if given and len(given) != len(self.fields):
            raise ValueError(
                f"--text must name a column for each of the model's, {self.fields}; got {given}."
            )
        return given or self.fields


def save_model(model: Any, options: Namespace) -> None:
    """Save an estimator, and how its labels were written."""
    data = io.BytesIO(_skops().dumps(model, compression=zipfile.ZIP_DEFLATED, compresslevel=1))
    with zipfile.ZipFile(data, "a") as archive:
        archive.writestr(_OPTIONS, json.dumps({"tags": options.tags, "label": options.label}))
    with write_whole(options.output) as file:
        file.write(data.getbuffer())


def is_model_file(path: Path) -> bool:
    """Tell a model from a table, even from a workbook, which is a zip archive too."""
    if not (path.is_file() and zipfile.is_zipfile(path)):
        return False
    with zipfile.ZipFile(path) as archive:
        return "schema.json" in archive.namelist()


def load_model(path: Path, encoder: str | None = None) -> Saved:
    """Open a model's file. Any `encoder` takes the place of its own."""
    data = path.read_bytes()
    skops = _skops()
    try:
        model = skops.loads(data, trusted=_TRUSTED)
        options = _read_options(data, model)
    except Exception as error:  # a file can be wrong in as many ways as it has parts
        raise ValueError(f"{path} is not a model that sknbon train has saved: {error}") from None
    if not isinstance(model, BlendEstimator):
        raise ValueError(f"{path} holds a {type(model).__name__}, not a model from sknbon train.")
    if encoder is not None:
        model.set_params(encoder=encoder)
    return Saved(model, options["tags"], options["label"])


def _read_options(data: bytes, model: Any) -> dict[str, Any]:
    """Before format version 5 they were attributes of the model. One from Python has none."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if _OPTIONS in archive.namelist():
            return json.loads(archive.read(_OPTIONS))
    return {
        "tags": getattr(model, "_tag_separator_", None),
        "label": getattr(model, "_label_columns_", ["label"]),
    }


def _skops() -> Any:
    """Import it without the array libraries that it would wake by listing all of scikit-learn."""
    hidden = {"cupy", "dask", "torch"} - sys.modules.keys()
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import skops.io
    finally:
        for name in hidden:
            del sys.modules[name]
    return skops.io
