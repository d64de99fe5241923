"""Arrays that are mapped from files, and how they are saved."""

import os
from pathlib import Path
from typing import Any

import numpy as np


def map_array(path: str | os.PathLike[str]) -> np.ndarray:
    """Map a ``.npy`` file that may be replaced later, and note which file it is now."""
    array = np.load(path, mmap_mode="r")
    array.file_status = Path(path).stat()
    return array


def without_maps(value: Any) -> Any:
    """Return saved state with a plain view in the place of each ``np.memmap``.

    skops cannot load that class. joblib still sends such a view to its workers as a file
    name, so the view of a file that has been replaced hides where it is from.
    """
    if isinstance(value, np.memmap):
        return np.asarray(value.data if _is_replaced(value) else value)
    if type(value) is dict:
        return {key: without_maps(item) for key, item in value.items()}
    return list(map(without_maps, value)) if type(value) is list else value


def _is_replaced(array: Any) -> bool:
    try:
        return not os.path.samestat(array.file_status, Path(array.filename).stat())
    except AttributeError:  # joblib mapped it
        return False
    except OSError:
        return True
