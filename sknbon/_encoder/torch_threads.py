"""Keep PyTorch within ``n_jobs`` during our calls, and alive after a fork."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator

from sknbon._runtime.threads import count_threads


class _Process:
    """What a fork must renew."""

    lock = threading.RLock()  # for PyTorch's settings, and as a tokenizer refuses two callers
    has_lost_threads = False


def _after_fork() -> None:
    """GNU OpenMP would wait for ever for the parent's threads, unless it needs none."""
    _Process.lock = threading.RLock()
    _Process.has_lost_threads = "torch" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def one_at_a_time() -> contextlib.AbstractContextManager[bool]:
    """Return the lock on loading and running a model."""
    return _Process.lock


@contextlib.contextmanager
def limit_torch(n_jobs: int | None) -> Iterator[None]:
    """Lower PyTorch's threads inside the block, if it has been imported."""
    torch = sys.modules.get("torch")
    most = 1 if _Process.has_lost_threads else count_threads(n_jobs)
    if torch is None or torch.get_num_threads() <= most:
        yield
        return
    with one_at_a_time():
        before = torch.get_num_threads()
        torch.set_num_threads(most)
        try:
            yield
        finally:
            torch.set_num_threads(before)
