"""The calls of the linear models' training, as pure tasks."""

import copy
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from distributed import Future

from sknbon._linear.features import Features
from sknbon._linear.shards import Shards
from sknbon._runtime.arrays import padded_zeros
from sknbon._runtime.simd import LANES
from sknbon._runtime.threads import Workers
from sknbon.distributed._job import ClusterJob


class ClusterShards(Shards):
    """One part on each of some workers, its `homes`. A handle is a future."""

    def __init__(
        self, job: ClusterJob, parts: list[Future], homes: list[str], n_rows: int, n_features: int
    ) -> None:
        super().__init__(parts, n_rows, n_features, len(parts))
        self._job, self._homes = job, dict(zip(parts, homes, strict=True))

    def workers(self) -> Workers:
        return Workers(len(self.parts), is_waiting=True)

    def call(self, function: Callable[..., Any], *arguments: Any, near: Any = None) -> Future:
        return self._job.submit(function, *arguments, on=self._homes.get(near))

    def update(
        self, function: Callable[..., Any], part: Any, state: tuple[Any, ...], *more: Any
    ) -> tuple[Any, ...]:
        found = self.call(_update_copy, function, part, list(state), *more, near=part)
        return tuple(
            self.call(operator.getitem, found, i, near=part) for i in range(len(state) + 1)
        )

    def share(self, value: Any) -> Future:
        return self._job.send([value])[0]

    def get(self, handles: list[Any]) -> list[Any]:
        return self._job.gather(handles) if handles else []

    def take(self, rows: np.ndarray) -> tuple[Future, np.ndarray]:
        places, owners = np.divmod(rows, len(self.parts))
        keys, positions = np.unique(owners * self.n_rows + places, return_inverse=True)
        pieces = [
            self.call(
                Features.select, part, keys[keys // self.n_rows == i] % self.n_rows, near=part
            )
            for i, part in enumerate(self.parts)
        ]
        return self.call(Features.stack, pieces), positions


def _update_copy(
    function: Callable[..., Any], part: Any, state: list[Any], *more: Any
) -> list[Any]:
    """Leave the old state as it is, for Dask may run this again."""
    state = list(map(_copy, state))
    return [*state, function(part, *state, *more)]


def _copy(value: Any) -> Any:
    if not (isinstance(value, np.ndarray) and value.shape[1:] == (LANES,)):
        return copy.deepcopy(value)
    table = padded_zeros(*value.shape)  # its rows must start on cache lines
    table[:] = value
    return table
