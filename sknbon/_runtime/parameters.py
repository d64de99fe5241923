"""Checks of estimator parameters. Unlike ``check_scalar``, they refuse NaN and True."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np


def require(holds: object, name: str, value: object, expected: str) -> None:
    """Raise a ValueError that names the parameter, unless the condition holds."""
    if not holds:
        raise ValueError(f"{name} must be {expected}; got {value!r}.")


def is_integer(value: object) -> bool:
    """Tell whether `value` is an integer and not a boolean."""
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_number(value: object) -> bool:
    """Tell whether `value` is a finite real number and not a boolean."""
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def check_count(name: str, value: Any, *words: str | None) -> None:
    """Require an integer of at least 1, or one of `words`."""
    holds = (is_integer(value) and value >= 1) or _is_among(value, words)
    require(holds, name, value, " or ".join(["an integer of at least 1", *map(repr, words)]))


def check_positive(name: str, value: Any, *words: str | None) -> None:
    """Require a finite number above 0, or one of `words`."""
    holds = (is_number(value) and value > 0) or _is_among(value, words)
    require(holds, name, value, " or ".join(["a finite number above 0", *map(repr, words)]))


def check_share(name: str, value: Any) -> None:
    """Require a number from 0 up to, but not including, 1."""
    require(is_number(value) and 0 <= value < 1, name, value, "a number of at least 0 and under 1")


def check_choice(name: str, value: object, *words: str | None) -> None:
    """Require one of `words`."""
    require(_is_among(value, words), name, value, " or ".join(map(repr, words)))


def check_flag(name: str, value: object) -> None:
    """Require a boolean."""
    require(isinstance(value, bool | np.bool_), name, value, "True or False")


def _is_among(value: object, words: tuple[str | None, ...]) -> bool:
    return isinstance(value, str | None) and value in words
