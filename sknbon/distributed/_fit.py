"""Fit on a cluster."""

import os
from pathlib import Path
from typing import Any, TypeVar

import dask
from sklearn.utils import get_tags

from sknbon._bag.extractor import NgramExtractor
from sknbon._embedding.tgnr import TGNRVectorizer
from sknbon._runtime.estimator import fitting
from sknbon._runtime.files import draft_of
from sknbon._runtime.mapping import map_array
from sknbon._runtime.parameters import require
from sknbon.distributed import _ring  # noqa: F401 (it registers TGNR's training on a cluster)
from sknbon.distributed._documents import Partitions
from sknbon.distributed._job import Job
from sknbon.distributed._partitions import partitions_of

E = TypeVar("E", NgramExtractor, TGNRVectorizer)


def fit(
    estimator: E, texts: Any, y: Any = None, *, path: str | os.PathLike[str] | None = None
) -> E:
    """Fit on the workers of the current Dask client, with the result of a local fit.

    The vocabulary is the same however the texts are partitioned, and on identical
    processors so is every bit of the vectors. Each worker holds a share of the table.

    Parameters
    ----------
    estimator : NgramExtractor or TGNRVectorizer
        It is fitted in place.
    texts : Dask Bag or Series
        The texts. Lists of tokens need a Bag, since Dask turns a Series' objects into
        strings.
    y : array-like or Dask collection, default=None
        The labels, in the order of the texts. Used by ``weighting="nb"`` alone.
    path : str or path, default=None
        A file on the client's machine for TGNR's table, in NumPy's ``.npy`` format.
        ``ngram_vectors_`` then maps it, and need not fit in memory. A file that is
        there is replaced when the fit has succeeded.

    Returns
    -------
    estimator : NgramExtractor or TGNRVectorizer
        The same object, now an ordinary fitted estimator.

    Raises
    ------
    RuntimeError
        If a worker is lost, or Dask runs a training task twice. The estimator is then
        as it was before.

    Examples
    --------
    >>> import dask.bag
    >>> from dask.distributed import Client
    >>> from sknbon import TGNRVectorizer, distributed
    >>> texts = dask.bag.from_sequence(["a fine film", "a dull film"])
    >>> with Client(processes=False, dashboard_address="127.0.0.1:0"):
    ...     vectorizer = distributed.fit(TGNRVectorizer(n_components=8), texts)
    >>> vectorizer.transform(["a film"]).shape
    (1, 8)
    """
    holds = isinstance(estimator, NgramExtractor | TGNRVectorizer)
    require(holds, "estimator", estimator, "an NgramExtractor or a TGNRVectorizer")
    if path is not None:
        trains = isinstance(estimator, TGNRVectorizer) and estimator.pretrained is None
        require(trains, "path", path, "None, unless a TGNRVectorizer trains new vectors")
        is_file = isinstance(path, str | os.PathLike) and not Path(path).is_dir()
        require(is_file, "path", path, "the name of a file, or None")
    partitions = partitions_of(texts)
    with Job() as job, fitting(estimator):
        if get_tags(estimator).target_tags.required and dask.is_dask_collection(y):
            [y] = job.gather(job.compute([y]))
        if path is None:
            return estimator.fit(Partitions(job, partitions, None), y)
        assert isinstance(estimator, TGNRVectorizer)
        with draft_of(path) as draft:
            estimator.fit(Partitions(job, partitions, draft), y)
            del estimator.ngram_vectors_  # Windows cannot move a mapped file
        estimator.ngram_vectors_ = map_array(path)
    return estimator
