"""Corpus: texts that cross-validation leaves whole."""

import os
import reprlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

from sknbon._runtime.parameters import check_flag
from sknbon._text.lines import read_lines
from sknbon._text.validation import is_stream, rows_of

_Path = str | os.PathLike[str]


class Corpus:
    """A source of texts that can be read again and again.

    As `X`, it is read a few megabytes at a time, and only the ids of its words are kept.
    ``X_unlabeled`` must be one: scikit-learn cuts any fit parameter that is as long
    as `X` along with the folds, and a Corpus has no length.

    Parameters
    ----------
    texts : iterable of str, or of lists of str
        The texts or their tokens, in any container that `X` may be. An iterator that
        can be read only once is stored.

    Examples
    --------
    >>> from sknbon import Corpus, TGNRVectorizer
    >>> more = Corpus(text.strip() for text in ["a superb film ", "a dire film "])
    >>> "superb" in TGNRVectorizer().fit(["a film"], X_unlabeled=more).vocabulary_
    True
    """

    __module__ = "sknbon"
    _keep_blank = False  # here, for those that were pickled without it

    def __init__(self, texts: Iterable[Any]) -> None:
        if isinstance(texts, str | os.PathLike):
            raise ValueError(
                f"Corpus takes many texts; got a single string or path, {reprlib.repr(texts)}. "
                "To read a file, use Corpus.from_lines."
            )
        is_source = is_stream(texts) and not isinstance(texts, Iterator)
        self._texts = texts if is_source else rows_of(texts)
        self._files: list[Path] = []
        self._encoding: str | None = None

    @classmethod
    def from_lines(
        cls,
        paths: _Path | Iterable[_Path],
        *,
        encoding: str | None = None,
        keep_blank: bool = False,
    ) -> Self:
        """Read one text from each line of some files, each time that it is asked for.

        Files compressed with gzip, bzip2, xz or Zstandard are unpacked.

        Parameters
        ----------
        paths : path, or iterable of paths
            The files, in the order to read them.
        encoding : str, default=None
            By default UTF-8, or what a file's byte order mark says.
        keep_blank : bool, default=False
            Read a blank line as an empty text, so that each line has its row in a prediction.
            By default it is skipped.

        Returns
        -------
        corpus : Corpus
            The lines, without white space at their ends.
        """
        check_flag("keep_blank", keep_blank)
        corpus = cls([])
        corpus._encoding, corpus._keep_blank = encoding, keep_blank
        for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
            if not path.is_file():
                raise FileNotFoundError(f"Corpus.from_lines needs files, but {path} is not one.")
            corpus._files.append(path.absolute())
        if not corpus._files:
            raise ValueError("paths is empty: Corpus.from_lines needs at least one file.")
        return corpus

    def __iter__(self) -> Iterator[Any]:
        yield from self._texts
        for path in self._files:
            yield from read_lines(path, self._encoding, self._keep_blank)
