"""A labelled set that needs no download: the prose of SciPy's docstrings."""

import functools
import importlib
import inspect
import re
import warnings
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy
from sklearn.feature_extraction.text import TfidfVectorizer

from sknbon._runtime.parameters import check_choice
from sknbon.datasets._rows import Row, to_bunch

_MODULES = (
    "cluster.hierarchy cluster.vq fft integrate interpolate io linalg ndimage optimize signal "
    "signal.windows sparse sparse.csgraph sparse.linalg spatial spatial.distance special stats"
)
_FEWEST_WORDS = 12
_FEWEST_ROWS = 100
_NEAR_DUPLICATE = 0.6  # the cosine of two paragraphs' sets of words and word pairs
_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}$", re.MULTILINE)
_NOT_PROSE = re.compile(r"^(\s|\.\. |>>>|[=+|*-]{2})", re.MULTILINE)


def load_docstrings(*, subset: str = "train", return_X_y: bool = False) -> Any:
    """Load the prose paragraphs of SciPy's docstrings, labelled by subpackage.

    About 2,200 short texts, read from the installed SciPy, with whose version they
    vary. Near-duplicates are removed, and so are classes of under 100 texts. All the
    paragraphs of one function or class are on the same side of the split.

    Parameters
    ----------
    subset : {"train", "test", "all"}, default="train"
        About three quarters of the texts, the rest, or both.
    return_X_y : bool, default=False
        Return ``(data, target)`` in place of a Bunch.

    Returns
    -------
    bunch : Bunch
        ``data`` (the texts), ``target`` (positions in ``target_names``),
        ``target_names``, ``groups`` (the function that each text is from) and ``DESCR``.

    Examples
    --------
    >>> from sknbon.datasets import load_docstrings
    >>> "stats" in load_docstrings().target_names
    True
    """
    check_choice("subset", subset, "train", "test", "all")
    rows = [row for row in _find_rows() if subset in ("all", _side_of(row["group"]))]
    description = f"Paragraphs of the docstrings of SciPy {scipy.__version__} (BSD-3-Clause)."
    return to_bunch(rows, description, return_X_y)


@functools.cache
def _find_rows() -> list[Row]:
    rows = list(_read_paragraphs())
    if not rows:
        raise RuntimeError("SciPy's docstrings are empty. Run Python without -OO.")
    rows = _drop_near_duplicates(rows)
    sizes = Counter(row["label"] for row in rows)
    return [row for row in rows if sizes[row["label"]] >= _FEWEST_ROWS]


def _side_of(function: str) -> str:
    return "train" if zlib.crc32(function.encode()) % 4 else "test"


def _read_paragraphs() -> Iterator[Row]:
    for path in _MODULES.split():
        module = importlib.import_module(f"scipy.{path}")
        for name in sorted(module.__all__):
            with warnings.catch_warnings(action="ignore"):  # some names are deprecated
                member = getattr(module, name, None)
            if callable(member):
                label = path.partition(".")[0]
                for text in _prose(inspect.cleandoc(member.__doc__ or "")):
                    yield {"text": text, "label": label, "group": f"scipy.{path}.{name}"}


def _prose(docstring: str) -> Iterator[str]:
    """Yield the paragraphs of running text, without code, tables or parameter lists."""
    summary, *rest = _HEADING.split(docstring)
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    for section in (summary, sections.get("Notes", ""), sections.get("Examples", "")):
        for paragraph in re.split(r"\n\s*\n", section.strip("\n")):
            words = paragraph.split()
            if sum(map(str.isalpha, words)) >= _FEWEST_WORDS and not _NOT_PROSE.search(paragraph):
                yield " ".join(words)


def _drop_near_duplicates(rows: list[Row]) -> list[Row]:
    """Keep each paragraph that is not too like an earlier one."""
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), binary=True, use_idf=False, dtype=np.float32)
    bags = vectorizer.fit_transform(row["text"] for row in rows)
    is_copy = np.tril((bags @ bags.T).toarray() > _NEAR_DUPLICATE, -1).any(axis=1)
    return [row for row, copy in zip(rows, is_copy, strict=True) if not copy]
