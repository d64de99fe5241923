"""The commands and their options. Nothing here imports an estimator."""

import argparse
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

FORMATS = "csv", "xlsx", "parquet", "jsonl", "fasttext", "lines"

_TABLES = "a .csv, .tsv, .xlsx, .parquet or .jsonl file"


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    """Return the command and its options, or exit with a message."""
    parser = argparse.ArgumentParser(
        prog="sknbon", description="Train a model on a table of texts, judge it, and use it."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name, add_options, summary in (
        ("cluster", _add_cluster, "see what is in a table of texts that have no labels"),
        ("train", _add_train, "train a model, and report how good it is"),
        ("evaluate", _add_evaluate, "score a model on labelled rows"),
        ("suggest", _add_suggest, "choose the rows to label next"),
        ("predict", _add_predict, "add a model's predictions to a table"),
        ("export", _add_export, "write a model as an ONNX file"),
    ):
        add_options(commands.add_parser(name, help=summary))
    return parser.parse_args(argv)


def _add_cluster(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="the table, or - for standard input")
    add("--output", metavar="FILE", help=f"write the rows with their clusters to {_TABLES}")
    _add_columns(parser, "--text", "to read (default: text)")
    add(
        "--n-clusters",
        "--n",
        type=lambda text: text if text == "auto" else _count(text, least=1),
        default="auto",
        metavar="N",
        help="(default: auto, which is at most 40)",
    )
    add("--encoder", metavar="NAME", help="a sentence-transformers model or its folder, to add")
    _add_preprocessor(parser)
    _add_reading(parser)


def _add_train(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="the tables, or - for standard input")
    add("--output", required=True, type=Path, metavar="MODEL", help="the file to save the model in")
    _add_columns(parser, "--text", "to read (default: text)")
    _add_columns(parser, "--label", "to predict, or several of 0 and 1 (default: label)")
    add("--group", metavar="COLUMN", help="such as the customer, whose rows are held out together")
    add("--preset", choices=["fast", "accurate"], default="fast", help="(default: fast)")
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--numeric", action="store_true", help="predict a number, not a class")
    kinds.add_argument(
        "--tags", metavar="SEPARATOR", help="a cell has several labels, split by this"
    )
    _add_files(parser, "--corrections", "whose labels replace those of the same texts")
    add("--unlabeled", metavar="FILE", help="more texts: a table like FILE, or a .txt of lines")
    add(
        "--encoder", metavar="NAME", help="a sentence-transformers model or its folder, to blend in"
    )
    add("--fine-tune", action="store_true", help="train a copy of the --encoder on the labels")
    add(
        "--distill",
        action="store_true",
        help="keep only n-grams, which an --encoder or the --unlabeled texts teach",
    )
    add("--class-weight", choices=["balanced"], help="give all classes the same total weight")
    _add_preprocessor(parser)
    add = parser.add_argument_group("how to decide").add_argument
    for option, summary in (
        ("--precision", "the share of a class's answers that should be right"),
        ("--recall", "the share of a class's rows that should be found"),
    ):
        add(option, type=_target, action="append", default=[], metavar="[CLASS=]P", help=summary)
    add("--unsure", metavar="LABEL", help="the answer for a row that reaches no threshold")
    _add_reporting(parser)
    _add_reading(parser)


def _add_evaluate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _add_model(parser)
    _add_encoder(parser)
    add("files", nargs="+", metavar="FILE", help="the tables, or - for standard input")
    _add_columns(parser, "--text", "to read (default: as in training)")
    _add_columns(parser, "--label", "with the right answers (default: as in training)")
    add("--tags", metavar="SEPARATOR", help="between a cell's labels (default: as in training)")
    add("--against", type=Path, metavar="OLD_MODEL", help="tell what has changed since that one")
    parser.set_defaults(group=None)
    _add_reporting(parser)
    _add_reading(parser)


def _add_suggest(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", nargs="?", type=Path, metavar="MODEL", help="if train has saved one already")
    _add_answering(parser)
    add("--n", type=partial(_count, least=1), default=20, help="rows (default: 20)")
    _add_columns(parser, "--label", "to fill in (default: as in training, or label)")
    _add_files(parser, "--exclude", "whose texts are not to be suggested")
    _add_preprocessor(parser)


def _add_predict(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _add_model(parser)
    _add_answering(parser)
    parser.set_defaults(file="-")
    add("--top", type=partial(_count, least=1), metavar="K", help="give the K likeliest answers")
    add("--explain", action="store_true", help="add a column of the words that decided")


def _add_export(parser: argparse.ArgumentParser) -> None:
    _add_model(parser)
    add = parser.add_argument
    add("--output", required=True, type=Path, metavar="FILE.onnx", help="to write")
    add("--compress", choices=["int8", "float16", "float32"], help="the type of the weights")
    add(
        "--max-features",
        type=partial(_count, least=1),
        metavar="N",
        help="keep those that matter most",
    )
    add("--with-classes", action="store_true", help="add an output with the classes' names")


def _add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a file that train has saved")


def _add_encoder(parser: argparse.ArgumentParser) -> None:
    summary = "the folder or the name of the model's encoder (default: as in training)"
    parser.add_argument("--encoder", metavar="NAME", help=summary)


def _add_preprocessor(parser: argparse.ArgumentParser) -> None:
    summary = "read only the visible text of HTML; for mail, without quoted replies"
    parser.add_argument("--preprocessor", choices=["html", "mail"], help=summary)


def _add_columns(parser: argparse.ArgumentParser, option: str, summary: str) -> None:
    parser.add_argument(option, nargs="+", action="extend", metavar="COLUMN", help=summary)


def _add_files(parser: argparse.ArgumentParser, option: str, summary: str) -> None:
    parser.add_argument(
        option, nargs="+", action="extend", default=[], metavar="FILE", help=f"tables {summary}"
    )


def _add_answering(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _add_encoder(parser)
    add("file", nargs="?", metavar="FILE", help="the table (default: standard input)")
    add(
        "--output", default="-", metavar="FILE", help=f"{_TABLES} (default: CSV on standard output)"
    )
    _add_columns(parser, "--text", "to read, in the order of the model's (default: as in training)")
    _add_reading(parser)


def _add_reporting(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--decimal", choices=".,", default=".", metavar="MARK", help="in a number (default: .)")
    add("--report", type=Path, metavar="FILE.html", help="write the report as a page too")
    add("--json", type=Path, metavar="FILE", help="write the report as JSON too")
    add("--suspects", metavar="FILE", help=f"write the rows whose labels look wrong to {_TABLES}")


def _add_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("how to read FILE").add_argument
    add("--format", choices=FORMATS, help="csv covers any usual separator (default: by the name)")
    add("--encoding", default="utf-8", help="such as cp1252 or utf-16 (default: utf-8)")
    add("--skip-rows", type=_count, default=0, metavar="N", help="the rows above the header")
    add("--no-header", action="store_true", help="the columns are named 1, 2 and so on")
    add("--sheet", metavar="NAME", help="of a workbook (default: the first)")
    add("--no-quoting", action="store_true", help="a quotation mark is a character like any other")


def _target(text: str) -> tuple[str | None, float]:
    name, equals, number = text.rpartition("=")
    if not re.fullmatch(r"\d*\.?\d+", number) or not 0 < float(number) <= 1:
        raise argparse.ArgumentTypeError(
            f"must be a share such as 0.9, or a class and a share, as in spam=0.9; got {text!r}"
        )
    return name if equals else None, float(number)


def _count(text: str, least: int = 0) -> int:
    if not text.isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"must be a whole number from {least} up; got {text!r}")
    return int(text)
