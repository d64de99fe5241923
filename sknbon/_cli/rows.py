"""From numbered rows of cells to a header and batches."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from sknbon._cli.messages import count, say
from sknbon._cli.table import NoValue, RowBatch

Rows = Iterator[tuple[int, list[Any]]]
Source = tuple[list[str], Callable[[], Iterator[RowBatch]]]  # a header, and the batches under it

_ROWS_PER_BATCH, _CHARACTERS_PER_BATCH = 20_000, 2**23


def in_batches(rows: Rows) -> Iterator[RowBatch]:
    """Gather rows that are all as wide."""
    waiting, size = [], 0
    for number, cells in rows:
        waiting.append((number, cells))
        size += sum(len(own) for own in cells if type(own) is str)
        if len(waiting) == _ROWS_PER_BATCH or size > _CHARACTERS_PER_BATCH:
            yield _as_batch(waiting)
            waiting, size = [], 0
    if waiting:
        yield _as_batch(waiting)


def _as_batch(rows: list[tuple[int, list[Any]]]) -> RowBatch:
    numbers, cells = zip(*rows, strict=True)
    return RowBatch(list(numbers), list(map(list, zip(*cells, strict=True))))


def take_header(
    name: str, rows: Callable[[], Rows], has_header: bool, too_long: str = ""
) -> Source:
    """Name the columns by the first row, or by their numbers, and drop the rows with no data."""
    first, cells = next((own for own in rows() if not _is_blank(own[1])), (0, []))
    if not cells:
        raise ValueError(f"{name} is empty.")
    note = functools.cache(say)

    def body() -> Rows:
        blanks, n_headers = list[Any](), 0
        for number, row in itertools.dropwhile(lambda own: own[0] < first + has_header, rows()):
            if _is_blank(row):  # in one column, a blank row among others is an empty text
                blanks += [(number, row[:1] or [""])] * (len(cells) == 1)
            elif len(row) > len(cells):
                raise ValueError(
                    f"{name} is not a well-formed table: line {number} has {len(row)} cells, and "
                    f"the first has {len(cells)}. {too_long}"
                )
            elif len(row) < len(cells):
                raise ValueError(
                    f"Row {number} of {name} has fewer cells than the header. Complete or "
                    "delete it. A cell with a line break must be in quotation marks."
                )
            elif has_header and len(cells) > 1 and row == cells:
                n_headers += 1
            else:
                yield from blanks
                blanks.clear()
                yield number, row
        if n_headers:
            note(f"Left out {count(n_headers, 'row')} of {name} that repeat the header.")

    header = list(map(str, cells if has_header else range(1, len(cells) + 1)))
    return header, lambda: in_batches(body())


def _is_blank(row: list[Any]) -> bool:
    return not any(isinstance(cell, NoValue) or str(cell).strip() for cell in row)
