"""What every estimator promises: a fit that is all or nothing, and a stable format."""

import contextlib
import copy
from collections.abc import Collection, Iterator
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator

from sknbon._runtime.mapping import without_maps
from sknbon._runtime.packing import pack, unpack

# What a saved state holds from each version on, and an older one lacks:
#
# 1. The six transformers.
# 2. `ngram_scales_` in the vectorizers; the two CNNs.
# 3. A CNN's network by branch; a vocabulary's token rules (1 in older states) and the form of its
#    input; subwords, region embeddings and int16 filters; TextClassifier and TextRegressor; the
#    packed arrays of a compressed model. OneHotConcat leaves out a vocabulary that it shares.
# 4. The factors of a frame's columns, apart from their weights; rising integers packed as their
#    steps; the idf of unseen n-grams; the rule for blank texts; heads on pretrained vectors, and
#    the encoder's fingerprint; the share of the probability that over 500 classes get evenly.
# 5. A blend's schema, fingerprint and link as parts of their own; the labels' thresholds apart
#    from its intercept; the command line's options beside the model; hidden features, and the idf
#    of unseen subwords; a doubt for each row; an encoder's window, folder, probes and tuned
#    weights; the names of a CNN's labels; the view "lexicon"; TextClusterer; a classifier's track
#    record, and its classes' thresholds; a hidden layer on TGNR's vectors.
FORMAT_VERSION = 5

E = TypeVar("E")


def require_array(
    name: str, array: object, shape: tuple[int | None, ...], dtypes: Collection[Any] = ()
) -> None:
    """Refuse a fitted array that was damaged or replaced. None is any length above 0."""
    if not isinstance(array, np.ndarray):
        raise damaged(f"{name} is a {type(array).__name__}, not an array")
    pairs = zip(array.shape, shape, strict=False)
    if array.ndim != len(shape) or not all(n == (max(n, 1) if m is None else m) for n, m in pairs):
        raise damaged(f"{name} has shape {array.shape}, not {str(shape).replace('None', 'any')}")
    if dtypes and array.dtype not in dtypes:
        expected = " or ".join(np.dtype(dtype).name for dtype in dtypes)
        raise damaged(f"{name} has dtype {array.dtype}, not {expected}")


def damaged(fault: str) -> ValueError:
    """Return the error for fitted state that compiled code must not be given."""
    return ValueError(f"The model is damaged: {fault}. Fit or load it again.")


@contextlib.contextmanager
def fitting(estimator: BaseEstimator) -> Iterator[None]:
    """Forget the last fit, and bring it back if this one fails or is interrupted."""
    before = dict(vars(estimator))
    try:
        for name in before:
            if name.endswith("_"):
                delattr(estimator, name)
        yield
    except BaseException:
        estimator.__dict__ = before
        raise


def copy_estimator(estimator: E) -> E:
    """Return a copy that shares the fitted arrays, but no list or dict."""
    new = object.__new__(type(estimator))
    for name, value in vars(estimator).items():  # set_output, for one, changes a dict in place
        vars(new)[name] = copy.copy(value) if isinstance(value, dict | list) else value
    return new


class Estimator(BaseEstimator):
    """The base of all estimators.

    The saved state holds arrays and plain values only, so that private classes can
    move. A fitted attribute that is an instance of one is listed in `_parts`, and is
    saved as the dict of arrays that its ``to_arrays`` gives and ``from_arrays`` takes. A
    compressed copy holds the small form of some parts in ``_packed_``, and saves only that.

    A parameter that a released class has gained is listed in `_added_parameters`, with
    the value that gives the behaviour from before. Models saved without it get that value.
    """

    _parts: ClassVar[dict[str, Any]] = {}
    _added_parameters: ClassVar[dict[str, Any]] = {}
    _packed_: dict[str, Any]

    def _migrate(self, state: dict[str, Any], version: int) -> None:
        """Bring the saved state of this or an older format version up to date."""

    def _packed_copy(self, parts: dict[str, Any], dtype: Any) -> Self:
        """Return a copy with other `parts`, which are rounded to `dtype` and saved packed."""
        small = copy_estimator(self)
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):  # so that a change to its thresholds is its own
                setattr(small, name, np.array(value))
        saved = {name: part and part.to_arrays() for name, part in parts.items()}
        small._packed_ = pack(saved, dtype)
        for name, arrays in unpack(small._packed_).items():
            setattr(small, name, arrays and self._parts[name].from_arrays(arrays))
        return small

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = dict(super().__getstate__(), _format_version=FORMAT_VERSION)
        for name in state.get("_packed_", ()):
            del state[name]
        for name in self._parts.keys() & state.keys():
            state[name] = None if state[name] is None else state[name].to_arrays()
        return state | {name: without_maps(state[name]) for name in state if name.endswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_format_version")
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was saved in format version {version} by a "
                f"newer sknbon; this one reads up to version {FORMAT_VERSION}. Upgrade sknbon."
            )
        for name, value in self._added_parameters.items():
            state.setdefault(name, value)
        state |= unpack(state.get("_packed_", {}))
        self._migrate(state, version)
        for name in self._parts.keys() & state.keys():
            if state[name] is not None:
                state[name] = self._parts[name].from_arrays(state[name])
        super().__setstate__(state)
