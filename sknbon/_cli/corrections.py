"""Replace the labels of texts that have been labelled again."""

from argparse import Namespace
from collections import defaultdict
from typing import Any

from sknbon._cli.labelled import Labelled, read_targets, suspects_header
from sknbon._cli.messages import count, say
from sknbon._cli.reading import read_companion
from sknbon._cli.table import InputTable, as_text, keys_of, without_guard
from sknbon._cli.targets import read_labels, read_numbers, spelling_of


def correct(rows: Labelled, file: str, options: Namespace) -> Labelled:
    """Give every row of a text its label in `file`. A text that no row has is added."""
    given, numbers = _read(file, options, rows.has_tags)
    places = defaultdict(list)
    for row, key in enumerate(keys_of(rows.X)):
        places[key].append(row)

    targets = list(rows.targets)
    firsts: dict[str, int] = {}
    for i, key in enumerate(keys_of(given.X)):
        target = given.targets[i]
        if not key or not given.is_labelled(i):
            continue
        # A suspect that was left as it is must not overrule the other copies of its text.
        if numbers and any(_is_unchanged(rows, own, numbers[i], target) for own in places[key]):
            continue
        first = firsts.setdefault(key, i)
        if _meaning_of(given.targets[first]) != _meaning_of(target):
            raise ValueError(
                f"{file} gives one text two labels, in {given.name_row(first)} and in "
                f"{given.name_row(i)}. Make them agree."
            )
        for row in places[key]:
            targets[row] = target

    pairs = zip(rows.targets, targets, strict=True)
    n_changed = sum(_meaning_of(old) != _meaning_of(new) for old, new in pairs)
    new = [i for key, i in firsts.items() if not places[key]]
    added = f", and added {count(len(new), 'row')} whose text was in no other file" if new else ""
    say(f"{file} changed the label of {count(n_changed, 'row')}{added}.")
    return rows._replace(targets=targets).followed_by(given.select(new))


def note_disagreements(rows: Labelled) -> None:
    """Say how many texts have two labels, as they do when a second file was meant to correct."""
    meanings = defaultdict(set)
    for key, target in zip(keys_of(rows.X), rows.targets, strict=True):
        meanings[key].add(_meaning_of(target))
    if n_texts := sum(len(own) > 1 for key, own in meanings.items() if key):
        say(
            f"Found {count(n_texts, 'text')} with different labels in different rows, and kept "
            "them all. For new labels to replace the old, pass their file as --corrections."
        )


def _read(file: str, options: Namespace, has_tags: bool) -> tuple[Labelled, list[Any] | None]:
    """Return the file's rows; and if --suspects has written it, the numbers that it gives them."""
    table = read_companion(file, options)
    own = suspects_header(options.text, has_files=table.header[:1] == ["file"])
    numbers = None
    if table.header[: len(own)] == own:
        texts, label = own[-len(options.text) :], "label"
        table = table.with_columns(["row", label, *texts])
        targets = _read_suspects(table, options, has_tags)
        numbers = table.cells("row")
    else:
        texts, label = options.text, options.label[0]
        table = table.with_columns([*texts, *options.label])
        targets = read_targets(table, options, options.numeric)
        # A row that was passed over must not lose its tags.
        cells = zip(*map(table.cells, options.label), strict=True)
        pairs = zip(targets, cells, strict=True)
        targets = [own if "".join(map(as_text, row)).strip() else None for own, row in pairs]
    X = table.texts(texts).set_axis(options.text, axis=1)
    given = Labelled(X, targets, [(table, i) for i in range(len(X))], [""] * len(X), has_tags)
    if not has_tags:
        given.require_one_label(label)
    return given, numbers


def _read_suspects(table: InputTable, options: Namespace, has_tags: bool) -> list[Any]:
    if options.numeric:  # we write a point, which a spreadsheet may have saved as a comma
        has_comma = any("," in as_text(cell) for cell in table.cells("label"))
        return read_numbers(table, "label", options.decimal if has_comma else ".")
    found = read_labels(table, ["label"], (options.tags or "|") if has_tags else None)
    return [list(map(without_guard, labels or ())) for labels in found]


def _is_unchanged(rows: Labelled, row: int, number: Any, target: Any) -> bool:
    table, position = rows.places[row]
    is_named = str(table.whole.numbers[position]) == spelling_of(str(number))
    return is_named and _meaning_of(rows.targets[row]) == _meaning_of(target)


def _meaning_of(target: Any) -> Any:
    """Return what a number or some labels have in common with other spellings of them."""
    return frozenset(map(spelling_of, target)) if isinstance(target, list) else target
