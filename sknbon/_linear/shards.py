"""Shards: the training features, in one part on this machine or in several on a cluster.

Training is written once, as calls of pure functions on parts. What `call` returns is a *handle*,
which may be passed to other calls, and which `get` turns into a value. Here it is the value.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from sknbon._linear.features import Features
from sknbon._runtime.threads import Workers


class Shards:
    """Part i of k has the rows i, i + k, i + 2k and so on."""

    def __init__(self, parts: list[Any], n_rows: int, n_features: int, n_jobs: int | None) -> None:
        self.parts, self.n_rows, self.n_features, self.n_jobs = parts, n_rows, n_features, n_jobs
        self.rows = [slice(i, None, len(parts)) for i in range(len(parts))]

    @classmethod
    def of(cls, features: Features, n_jobs: int | None) -> "Shards":
        """Return one part."""
        return cls([features], features.n_rows, features.n_features, n_jobs)

    def workers(self) -> Workers:
        """Return the threads that make calls side by side."""
        return Workers(self.n_jobs)

    def call(self, function: Callable[..., Any], *arguments: Any, near: Any = None) -> Any:
        """Call a function that changes no argument, if possible `near` a part."""
        return function(*arguments)

    def update(
        self, function: Callable[..., Any], part: Any, state: tuple[Any, ...], *more: Any
    ) -> tuple[Any, ...]:
        """Call ``function(part, *state, *more)``, which changes `state`.

        Return the new state, and then the function's result. The old state must not be used again.
        """
        return *state, function(part, *state, *more)

    def share(self, value: Any) -> Any:
        """Return a handle on a value that many calls need."""
        return value

    def get(self, handles: list[Any]) -> list[Any]:
        """Return the values of some handles."""
        return handles

    def map(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Return ``function(part, *arguments)`` for each part."""
        return self.get([self.call(function, part, *arguments, near=part) for part in self.parts])

    def map_rows(
        self, function: Callable[..., np.ndarray], rows: np.ndarray, *more: Any
    ) -> np.ndarray:
        """Return ``function(part, its rows, *more)``, which has an item for each of `rows`."""
        places, owners = np.divmod(rows, len(self.parts))
        handles = [
            self.call(function, part, places[owners == i], *more, near=part)
            for i, part in enumerate(self.parts)
        ]
        found = np.concatenate(self.get(handles))
        return found[np.argsort(np.argsort(owners, kind="stable"))] if len(handles) > 1 else found

    def take(self, rows: np.ndarray) -> tuple[Any, np.ndarray]:
        """Return a handle on features that hold some rows, and each row's place in those."""
        return self.parts[0], rows

    def gather(self, rows: np.ndarray) -> Features:
        """Return the features of a few rows."""
        handle, places = self.take(rows)
        return self.get([handle])[0].select(places)
