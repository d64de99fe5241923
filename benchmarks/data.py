"""The benchmark sets, read from the folder that ``SKNBON_DATA`` names."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import PredefinedSplit, StratifiedKFold, train_test_split
from sklearn.preprocessing import MultiLabelBinarizer

from sknbon import datasets
from sknbon.datasets._rows import data_folder, read_rows

CROSS_VALIDATED = ("mr", "cr", "subj", "mpqa", "rt2k")


class Split(NamedTuple):
    """Texts and labels to train on, and to score."""

    train: list[str]
    y_train: np.ndarray
    test: list[str]
    y_test: np.ndarray


def rows(name: str, subset: str) -> list[dict[str, Any]]:
    """Read a subset from the data folder."""
    return read_rows(data_folder(None) / name / f"{subset}.jsonl.xz")


def load(name: str, subset: str) -> tuple[list[str], Any]:
    """Return the texts and labels of a subset, downloading it if we have a fetcher."""
    if fetch := getattr(datasets, f"fetch_{name}", None):
        return fetch(return_X_y=True, **({} if subset == "all" else {"subset": subset}))
    read = rows(name, subset)
    return [row["text"] for row in read], np.array([row.get("label", "") for row in read])


def splits(name: str) -> Iterator[Split]:
    """Yield a set's one split, or its folds."""
    if name not in CROSS_VALIDATED:
        yield Split(*load(name, "train"), *load(name, "test"))
        return
    texts, y = load(name, "all")
    if name == "rt2k":  # it has published folds
        folds = PredefinedSplit([row["fold"] for row in rows(name, "all")])
    else:
        folds = StratifiedKFold(10, shuffle=True, random_state=0)
    for train, test in folds.split(texts, y):
        yield Split([texts[i] for i in train], y[train], [texts[i] for i in test], y[test])


def one_split(name: str) -> Split:
    """Return a set's own split, or if it has none a stratified one of 70 to 30."""
    if name not in CROSS_VALIDATED:
        return next(splits(name))
    texts, y = load(name, "all")
    train, test, y_train, y_test = train_test_split(
        texts, y, test_size=0.3, stratify=y, random_state=0
    )
    return Split(train, y_train, test, y_test)


def numeric_split(name: str) -> Split:
    """Return a set with a number for each text."""
    train, test = (
        ([row["text"] for row in own], np.array([row["target"] for row in own]))
        for own in (rows(name, "train"), rows(name, "test"))
    )
    return Split(*train, *test)


def multilabel_split(name: str) -> Split:
    """Return a set with several labels a text, as indicator matrices."""
    train, test, labels = rows(name, "train"), rows(name, "test"), MultiLabelBinarizer()
    y_train = labels.fit_transform(row["labels"] for row in train)
    y_test = labels.transform(row["labels"] for row in test)
    return Split([row["text"] for row in train], y_train, [row["text"] for row in test], y_test)
