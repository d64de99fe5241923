"""Which n-grams become columns: ``min_df``, ``max_df`` and ``max_features``."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from sknbon._runtime.parameters import check_count, is_integer, is_number, require


class NoNgramError(ValueError):
    """The limits leave no n-gram."""


class Lengths(NamedTuple):
    """The fewest and the most words in an n-gram, and characters in a subword if there are any."""

    words: tuple[int, int]
    characters: tuple[int, int] | None = None

    @classmethod
    def of(cls, estimator: Any) -> Self:
        """Check ``ngram_range`` and ``char_ngram_range``."""
        characters = getattr(estimator, "char_ngram_range", None)
        if characters is not None:
            characters = check_range("char_ngram_range", characters, None)
        return cls(check_range("ngram_range", estimator.ngram_range), characters)


def check_range(name: str, value: Any, *others: str | None) -> tuple[int, int]:
    """Return the two lengths. `others` are the values that the caller has dealt with."""
    is_pair = isinstance(value, tuple | list) and len(value) == 2
    holds = is_pair and all(map(is_integer, value)) and 1 <= value[0] <= value[1]
    expected = ", or ".join(["two integers with 1 <= min_n <= max_n", *map(repr, others)])
    require(holds, name, value, expected)
    return int(value[0]), int(value[1])


def check_lengths(name: str, value: Any, *keywords: str | None) -> Any:
    """Return one of the `keywords`, or the two lengths."""
    is_keyword = isinstance(value, str | None) and value in keywords
    return value if is_keyword else check_range(name, value, *keywords)


def check_limits(min_df: Any, max_df: Any, max_features: Any) -> None:
    """Check the parameters, which needs no text."""
    for name, value in ("min_df", min_df), ("max_df", max_df):
        holds = value >= 1 if is_integer(value) else is_number(value) and 0 <= value <= 1
        require(holds, name, value, "an integer of at least 1, or a float from 0.0 to 1.0")
    check_count("max_features", max_features, None)


@dataclass(frozen=True)
class Selection:
    """Limits on the n-grams to keep, in whole numbers of texts."""

    min_df: int
    max_df: int
    max_features: int | None
    binary: bool  # rank by texts, and not by occurrences
    min_subword_df: int = 1  # a further limit, on subwords alone

    @classmethod
    def resolve(
        cls, min_df: Any, max_df: Any, max_features: Any, n_texts: int, binary: bool = False
    ) -> Self:
        """Turn shares of the texts into counts. `check_limits` has passed the parameters."""
        fewest = max(1, math.ceil(_count_texts(min_df, n_texts)))
        most = math.floor(_count_texts(max_df, n_texts))
        if most < fewest:
            raise ValueError(
                f"No n-gram can be in at least {fewest} (min_df={min_df}) and at most {most} "
                f"(max_df={max_df}) of the {n_texts} texts. Lower min_df or raise max_df."
            )
        return cls(fewest, most, max_features, binary)

    def admits(self, n_texts: np.ndarray) -> np.ndarray:
        """Tell which n-grams are in neither too few nor too many texts."""
        return (n_texts >= self.min_df) & (n_texts <= self.max_df)

    def rank(self, n_texts: np.ndarray, n_occurrences: np.ndarray) -> np.ndarray:
        """Return the positions of the n-grams, the commonest first, and the earlier in a tie."""
        return np.argsort(-(n_texts if self.binary else n_occurrences), kind="stable")

    def choose(self, n_texts: np.ndarray, n_occurrences: np.ndarray) -> np.ndarray:
        """Return the positions of the n-grams to keep, rising."""
        kept = np.flatnonzero(self.admits(n_texts))
        if not len(kept):
            raise NoNgramError(
                f"No n-gram is in at least {self.min_df} (min_df) and at most {self.max_df} "
                "(max_df) texts. Lower min_df, raise max_df, or shorten ngram_range."
            )
        if self.max_features is not None and len(kept) > self.max_features:
            commonest = self.rank(n_texts[kept], n_occurrences[kept])[: self.max_features]
            kept = np.sort(kept[commonest])
        return kept


def _count_texts(value: Any, n_texts: int) -> float:
    return float(value if is_integer(value) else value * n_texts)
