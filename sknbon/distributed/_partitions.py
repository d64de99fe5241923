"""The Dask collections that hold texts, and what Dask may have done to their rows."""

import re
from collections.abc import Iterator
from typing import Any

import dask
import dask.array
import dask.bag
from dask.utils import key_split

# As str() writes a list or an array, of strings or of numbers.
_PRINTED_LIST = re.compile(r"\[(\s*(np\.\w+\()?('|-?\.?\d|True|False).*)?\]", re.DOTALL)

KEEP_OBJECTS = (
    "To keep objects as they are, call dask.config.set({'dataframe.convert-string': False}) "
    "before the frame is made."
)


def partitions_of(rows: Any, name: str = "texts", optimizes: bool = True) -> list[Any]:
    """Return a delayed list, Series, frame or array for each partition.

    Collections that are not optimised keep the tasks that they have in common.
    """
    if isinstance(rows, dask.array.Array):
        whole_rows = rows.rechunk(dict.fromkeys(range(1, rows.ndim), -1))
        partitions = whole_rows.to_delayed(optimize_graph=optimizes).ravel()
    elif isinstance(rows, dask.bag.Bag) or hasattr(rows, "to_bag"):
        with dask.config.set({"optimization.tune.active": False}):  # it would merge partitions
            partitions = rows.to_delayed(optimize_graph=optimizes)
    else:
        raise ValueError(
            f"{name} must be a Dask Bag or Series; got a {type(rows).__name__}. Pass "
            "dask.bag.from_sequence(texts), or dask.bag.read_text(paths) for files."
        )
    return [dask.delayed(_open)(partition, name) for partition in partitions]


def find_shuffles(partitions: list[Any]) -> set[Any]:
    """Return a task of each shuffle that gives its rows in another order every time it runs.

    In those, the rows are gathered as they arrive, up to a barrier.
    """
    return {key for key in partitions[0].__dask_graph__() if "barrier" in key_split(key)}


def _open(rows: Any, name: str) -> Any:
    if isinstance(rows, Iterator):
        return list(rows)
    if hasattr(rows, "iloc"):
        for label, column in rows.items() if rows.ndim == 2 else [(None, rows)]:
            if _holds_printed_lists(column):
                where = name if label is None else f"Column {label!r} of {name}"
                raise ValueError(
                    f"{where} holds lists or vectors that Dask has turned into strings, such as "
                    f"{column.dropna().iloc[0][:40]!r}. {KEEP_OBJECTS}"
                )
    return rows


def _holds_printed_lists(column: Any) -> bool:
    if column.dtype != "string":
        return False
    cells = column.dropna()
    return all(map(_PRINTED_LIST.fullmatch, cells)) and any(cell != "[]" for cell in cells)
