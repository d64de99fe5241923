"""What every estimator promises: a fit that is all or nothing, and a stable format."""

import contextlib
from collections.abc import Iterator
from typing import Any, ClassVar

from sklearn.base import BaseEstimator

FORMAT_VERSION = 1


class Estimator(BaseEstimator):
    """The base of all estimators.

    The saved state holds arrays and plain values only, so that private classes can
    move. A fitted attribute that is an instance of one is listed in `_parts`, and is
    saved as the dict of arrays that its ``to_arrays`` gives and ``from_arrays`` takes.
    """

    _parts: ClassVar[dict[str, Any]] = {}

    @contextlib.contextmanager
    def _fitting(self) -> Iterator[None]:
        """Forget the last fit, and bring it back if this one fails or is interrupted."""
        before = dict(vars(self))
        try:
            for name in before:
                if name.endswith("_"):
                    delattr(self, name)
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = dict(super().__getstate__(), _format_version=FORMAT_VERSION)
        for name in self._parts.keys() & state.keys():
            state[name] = state[name].to_arrays()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_format_version")
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was saved in format version {version} by a "
                f"newer sknbon; this one reads up to version {FORMAT_VERSION}. Upgrade sknbon."
            )
        for name in self._parts.keys() & state.keys():
            state[name] = self._parts[name].from_arrays(state[name])
        super().__setstate__(state)
