"""sknbon cluster."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np

from sknbon._cli.messages import count, say
from sknbon._cli.reading import read_table
from sknbon._cli.table import RowBatch
from sknbon._cli.writing import TableWriter, check_outputs, show
from sknbon._clustering.clusterer import TextClusterer
from sknbon._clustering.clusters import NO_CLUSTER
from sknbon._text.display import printable

_N_EXAMPLES = 3


def run(options: Namespace) -> None:
    """Print the clusters of a table's texts, and write each row's if that is asked for."""
    writer = TableWriter("--output", options.output or "-")
    check_outputs({"--output": options.output}, options.file)
    columns = options.text or ["text"]
    table = read_table(options.file, options, columns)
    X = table.texts(columns)
    if not len(X):
        raise ValueError(f"{table.name} has no rows under its header.")
    writer.survey(table.header, table.batches())
    model = TextClusterer(
        options.n_clusters,
        encoder=options.encoder,
        preprocessor=options.preprocessor,
        random_state=0,
        verbose=sys.stderr.isatty(),
    ).fit(X)
    if options.output:
        header = table.header_with(["cluster", "cluster_name"])
        writer.write(header, _with_clusters(table.batches(), model))
    tell = say if options.output == "-" else show
    tell("\n".join(_describe(model, X)))


def _with_clusters(batches: Iterator[RowBatch], model: TextClusterer) -> Iterator[RowBatch]:
    names = np.append(model.cluster_names_, "")  # the last is where -1 points
    first = 0
    for batch in batches:
        labels = model.labels_[first : first + len(batch.numbers)]
        yield RowBatch(batch.numbers, [*batch.columns, labels.tolist(), names[labels].tolist()])
        first += len(labels)


def _describe(model: TextClusterer, X: Any) -> Iterator[str]:
    yield f"Found {count(model.n_clusters_, 'cluster')} in {count(len(X), 'row')}."
    for cluster, name in enumerate(model.cluster_names_):
        size = np.count_nonzero(model.labels_ == cluster)
        yield f"\n{cluster}: {printable(name, 80)} ({count(int(size), 'row')})"
        for row in model.cluster_examples_[cluster][:_N_EXAMPLES]:
            yield f"      {printable(' '.join(' | '.join(X.iloc[row]).split()), 90)}"
    if n_left := int(np.count_nonzero(model.labels_ == NO_CLUSTER)):
        yield f"\n{NO_CLUSTER}: blank, or like no other text ({count(n_left, 'row')})"
