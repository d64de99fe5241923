"""The progress bar that ``verbose`` turns on, and a hook for each finished epoch."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar

Advance = Callable[[float], None]  # takes a fraction of some work
Watcher = Callable[[float], object]

_watchers: ContextVar[tuple[Watcher, ...]] = ContextVar("watchers", default=())
_row_watcher: ContextVar[Advance | None] = ContextVar("row_watcher", default=None)


@contextlib.contextmanager
def progress_bar(title: str, total: int, unit: str, verbose: int) -> Iterator[Callable[..., None]]:
    """Give a function to call after each unit of work, with the loss if there is one."""
    if not verbose:  # even a disabled bar starts a thread and takes a lock
        yield lambda loss=None: None
        return
    from tqdm import tqdm

    with tqdm(total=total, desc=title, unit=unit) as bar:

        def advance(loss: float | None = None) -> None:
            if loss is not None:
                bar.set_postfix(loss=f"{loss:.4f}", refresh=False)
            bar.update()

        yield advance


def follow_epochs(losses: Iterable[float], title: str, total: int, verbose: int) -> Iterator[float]:
    """Pass on the loss of each epoch, once the bar and any watcher have been told of it."""
    with progress_bar(title, total, "epoch", verbose) as advance:
        for loss in losses:
            advance(loss)
            for watcher in _watchers.get():
                watcher(loss)
            yield loss


@contextlib.contextmanager
def watch_epochs(watcher: Watcher) -> Iterator[None]:
    """Call `watcher` with the loss of each epoch that this thread finishes inside the block."""
    token = _watchers.set((*_watchers.get(), watcher))
    try:
        yield
    finally:
        _watchers.reset(token)


@contextlib.contextmanager
def fraction_bar(title: str, verbose: int) -> Iterator[Advance]:
    """Give a function to call with each further fraction of the work that is done."""
    if not verbose:
        yield lambda fraction: None
        return
    from tqdm import tqdm

    lock, form = threading.Lock(), "{l_bar}{bar}| [{elapsed}<{remaining}]"
    with tqdm(total=1.0, desc=title, bar_format=form) as bar:

        def advance(fraction: float) -> None:
            with lock:
                bar.update(min(fraction, 1 - bar.n))

        yield advance
        advance(1.0)


def part_of(advance: Advance, share: float) -> Advance:
    """Return the function for a piece of the work, which is this `share` of the whole."""
    return lambda fraction: advance(share * fraction)


@contextlib.contextmanager
def watch_rows(title: str, n_rows: int, verbose: int) -> Iterator[None]:
    """Show a bar for the rows that this thread passes to `rows_done` inside the block."""
    with fraction_bar(title, verbose) as advance:
        token = _row_watcher.set(part_of(advance, 1 / max(1, n_rows)))
        try:
            yield
        finally:
            _row_watcher.reset(token)


def rows_done(n_rows: int) -> None:
    """Tell any bar of `watch_rows`."""
    if advance := _row_watcher.get():
        advance(n_rows)
