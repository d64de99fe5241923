"""Apply a fitted model to each partition."""

import uuid
from typing import Any

import dask
import dask.array
import distributed
import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from sknbon._runtime.sparse import as_output
from sknbon._text.validation import WRONG_INPUT
from sknbon.distributed._partitions import find_shuffles, partitions_of


def transform(model: Any, texts: Any) -> dask.array.Array:
    """Return the features of texts, as a lazy Dask array.

    Parameters
    ----------
    model : fitted transformer or Pipeline
        It goes to the cluster now, and once to each worker that computes a chunk. If
        the workers that hold it are lost, Dask cancels the result: call this again.
    texts : Dask Bag, Series, DataFrame or Array
        The input of `model`. Nothing is read before the result is computed, unless
        `model` cannot take an empty text: one row then tells the shape of its output.

    Returns
    -------
    features : Dask array of shape (n_texts, n_features)
        A chunk for each partition, sparse if the model's output is. The lengths of the
        chunks are unknown.

    Examples
    --------
    >>> import dask.bag
    >>> from sknbon import NgramExtractor, distributed
    >>> extractor = NgramExtractor().fit(["fine", "dull"])
    >>> counts = distributed.transform(extractor, dask.bag.from_sequence(["dull, dull"]))
    >>> counts.compute().toarray()
    array([[2, 0]])
    """
    return _apply(model, "transform", texts)


def predict(model: Any, texts: Any) -> dask.array.Array:
    """Return the predictions for texts, as a lazy Dask array.

    Parameters
    ----------
    model : fitted classifier, regressor or Pipeline
        As in `transform`.
    texts : Dask Bag, Series, DataFrame or Array
        As in `transform`.

    Returns
    -------
    y : Dask array of shape (n_texts,) or (n_texts, n_labels)
        A chunk for each partition, so it can be assigned to the frame that `texts` is from.

    Examples
    --------
    >>> import dask.bag
    >>> from sknbon import SeqCNNClassifier, distributed
    >>> model = SeqCNNClassifier(random_state=0).fit(["fine", "dull"], ["good", "bad"])
    >>> distributed.predict(model, dask.bag.from_sequence(["dull", "fine"])).compute().tolist()
    ['bad', 'good']
    """
    return _apply(model, "predict", texts)


def _apply(model: Any, method: str, texts: Any) -> dask.array.Array:
    if not hasattr(model, method):
        raise ValueError(
            f"model must have a {method} method; this {type(model).__name__} has none."
        )
    check_is_fitted(model)
    partitions = partitions_of(texts)
    if find_shuffles(partitions):
        raise ValueError(
            "Dask shuffles these texts, as it does for drop_duplicates, merge or sort_values, and "
            "gives their rows in another order every time. So the results could not be paired with "
            "their rows. Call persist() on the frame first, and take the texts from that."
        )
    empty = _sample(model, method, partitions)[:0]
    shared, call = _share(model), dask.delayed(_call, pure=False)
    chunks = [
        dask.array.from_delayed(
            call(shared, method, rows, empty), (np.nan, *empty.shape[1:]), meta=empty
        )
        for rows in partitions
    ]
    return dask.array.concatenate(chunks)


def _share(model: Any) -> Any:
    """Return one key for the model, which each worker fetches once for all its tasks."""
    try:
        client = distributed.get_client()
    except ValueError:
        return dask.delayed(model, name=f"model-{uuid.uuid4().hex}", traverse=False)
    return client.scatter([model], hash=False)[0]


def _sample(model: Any, method: str, partitions: list[Any]) -> Any:
    """Return an output, for its type and width."""
    try:
        return _call(model, method, [""], None)
    except WRONG_INPUT:  # it takes a frame, say; a real row brings back any other fault
        for rows in partitions:
            if _count_rows(first := rows[:1].compute()):
                return _call(model, method, first, None)
        raise


def _count_rows(rows: Any) -> int:
    return rows.shape[0] if sparse.issparse(rows) else len(rows)


def _call(model: Any, method: str, rows: Any, empty: Any) -> Any:
    if not _count_rows(rows):  # scikit-learn's estimators refuse it
        return empty
    output = getattr(model, method)(rows)
    if not sparse.issparse(output):
        return np.asarray(output)
    # A worker has its own sparse_interface, so the client's sample sets the type.
    return as_output(output) if empty is None else type(empty)(output)
