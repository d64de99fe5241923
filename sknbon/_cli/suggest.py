"""sknbon suggest."""

import sys
from argparse import Namespace

from sknbon._cli.model_file import load_model
from sknbon._cli.predict import Answerer
from sknbon._cli.reading import read_table
from sknbon._cli.table import RowBatch
from sknbon._cli.writing import TableWriter, check_outputs
from sknbon._runtime.progress import watch_rows
from sknbon.inspection import suggest


def run(options: Namespace) -> None:
    """Write the rows that are most worth labelling, with the model's answers beside them."""
    writer = TableWriter("--output", options.output)
    check_outputs({"--output": options.output}, options.file, options.model)
    saved = load_model(options.model, options.encoder)
    columns = saved.text_columns(options.text)
    table = read_table(options.file, options, columns)
    X = table.texts(columns).set_axis(saved.fields, axis=1)
    with watch_rows("Scoring", len(X), sys.stderr.isatty()):
        rows = suggest(saved.model, X, options.n)
    numbers, *cells = (
        [own[row] for row in rows] for own in (table.whole.numbers, *table.whole.columns)
    )
    writer.survey(table.header, [chosen := RowBatch(numbers, cells)])
    answerer = Answerer(saved, table, columns, None, False)
    writer.write(answerer.header, [answerer.add_to(chosen)])
