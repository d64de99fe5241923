"""The commands and their options. Nothing here imports an estimator."""

import argparse
from pathlib import Path

FORMATS = "csv", "xlsx", "parquet", "jsonl", "fasttext", "lines"


def make_parser() -> argparse.ArgumentParser:
    """Return the parser of both commands."""
    parser = argparse.ArgumentParser(
        prog="sknbon", description="Train a model on a table of texts, and predict with it."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    _add_train(commands.add_parser("train", help="train a model, and report how good it is"))
    _add_predict(commands.add_parser("predict", help="add a model's predictions to a table"))
    return parser


def _add_train(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="the table, or - for standard input")
    add("--text", nargs="+", default=["text"], metavar="COLUMN", help="to read (default: text)")
    add("--label", default="label", metavar="COLUMN", help="to predict (default: label)")
    add("--output", required=True, type=Path, metavar="MODEL", help="the file to save the model in")
    add("--preset", choices=["fast", "accurate"], default="fast", help="(default: fast)")
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--numeric", action="store_true", help="predict a number, not a class")
    kinds.add_argument(
        "--tags", metavar="SEPARATOR", help="a cell has several labels, split by this"
    )
    add("--decimal", choices=".,", default=".", metavar="MARK", help="for --numeric (default: .)")
    add("--unlabeled", metavar="FILE", help="more texts: a table like FILE, or a .txt of lines")
    add(
        "--encoder", metavar="NAME", help="a sentence-transformers model or its folder, to blend in"
    )
    add("--distill", action="store_true", help="keep only n-grams, taught on the --unlabeled texts")
    _add_reading(parser)


def _add_predict(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a file that train has saved")
    add("file", nargs="?", default="-", metavar="FILE", help="the table (default: standard input)")
    add(
        "--output",
        default="-",
        metavar="FILE",
        help="a .csv, .tsv, .xlsx, .parquet or .jsonl file (default: CSV on standard output)",
    )
    add("--explain", action="store_true", help="add a column of the words that decided")
    _add_reading(parser)


def _add_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("how to read FILE").add_argument
    add("--format", choices=FORMATS, help="csv covers any usual separator (default: by the name)")
    add("--encoding", default="utf-8", help="such as cp1252 or utf-16 (default: utf-8)")
    add("--skip-rows", type=_count, default=0, metavar="N", help="the rows above the header")
    add("--sheet", metavar="NAME", help="of a workbook (default: the first)")
    add("--no-quoting", action="store_true", help="a quotation mark is a character like any other")


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"must be a whole number from 0 up; got {text!r}")
    return int(text)
