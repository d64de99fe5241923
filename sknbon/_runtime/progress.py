"""The progress bar that ``verbose`` turns on."""

import contextlib
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress_bar(
    title: str, total: int, unit: str, verbose: int
) -> Iterator[Callable[[float], None]]:
    """Give a function to call, with the loss, each time that a unit of work is done."""
    if not verbose:  # even a disabled bar starts a thread and takes a lock
        yield lambda loss: None
        return
    from tqdm import tqdm

    with tqdm(total=total, desc=title, unit=unit) as bar:

        def advance(loss: float) -> None:
            bar.set_postfix(loss=f"{loss:.4f}", refresh=False)
            bar.update()

        yield advance
