"""Labelled texts to try the estimators on."""

from sknbon.datasets._docstrings import load_docstrings
from sknbon.datasets._fetch import fetch_imdb

__all__ = ["fetch_imdb", "load_docstrings"]
