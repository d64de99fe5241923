"""Labelled texts to try the estimators on."""

from sknbon.datasets._docstrings import load_docstrings
from sknbon.datasets._fetch import (
    fetch_20news,
    fetch_imdb,
    fetch_mr,
    fetch_reuters,
    fetch_rt2k,
    fetch_trec,
)

__all__ = [
    "fetch_20news",
    "fetch_imdb",
    "fetch_mr",
    "fetch_reuters",
    "fetch_rt2k",
    "fetch_trec",
    "load_docstrings",
]
