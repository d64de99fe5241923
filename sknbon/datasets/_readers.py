"""Read the published archives into rows."""

import html
import re
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from sknbon.datasets._rows import Row

Subsets = dict[str, list[Row]]


def _members(archive: Path, pattern: str) -> Iterator[tuple[tuple[str, ...], bytes]]:
    """Yield the name's groups and the content of each matching file. Nothing is unpacked."""
    with tarfile.open(archive) as tar:
        for member in tar:
            match = re.fullmatch(rf"(?:\./)?{pattern}", member.name)
            if match and member.isfile() and (file := tar.extractfile(member)):
                yield match.groups(), file.read()


def _read_numbered_files(archive: Path, pattern: str, encoding: str) -> Subsets:
    """Read one text a file, where `pattern` finds its subset, class and number."""
    subsets = defaultdict(list)
    files = sorted(_members(archive, pattern), key=lambda file: (file[0][1], int(file[0][2])))
    for (subset, label, _), content in files:
        text = content.decode(encoding)
        if label == "unsup":
            subsets[label].append({"text": text})
        else:
            subsets[subset].append({"text": text, "label": label})
    return subsets


def read_imdb(archive: Path) -> Subsets:
    pattern = r"aclImdb/(train|test)/(neg|pos|unsup)/(\d+)_\d+\.txt"
    return _read_numbered_files(archive, pattern, "utf-8")


def read_20news(archive: Path) -> Subsets:
    return _read_numbered_files(archive, r"20news-bydate-(train|test)/([^/]+)/(\d+)", "latin-1")


def _lines(content: bytes, encoding: str) -> list[str]:
    """Split at line feeds alone: byte 0x85, a line break in Latin-1, occurs within lines."""
    return [text for line in content.decode(encoding).split("\n") if (text := line.strip())]


def read_mr(archive: Path) -> Subsets:
    files = sorted(_members(archive, r"rt-polaritydata/rt-polarity\.(neg|pos)"))
    return {
        "all": [
            {"text": text, "label": label}
            for (label,), content in files
            for text in _lines(content, "cp1252")
        ]
    }


def read_rt2k(archive: Path) -> Subsets:
    files = sorted(_members(archive, r"txt_sentoken/(neg|pos)/cv(\d{3})_\d+\.txt"))
    return {
        "all": [
            {"text": content.decode("latin-1"), "label": label, "fold": int(number) // 100}
            for (label, number), content in files
        ]
    }


def read_trec(train: Path, test: Path) -> Subsets:
    subsets = defaultdict(list)
    for subset, path in (("train", train), ("test", test)):
        for line in _lines(path.read_bytes(), "latin-1"):
            fine, _, text = line.partition(" ")
            subsets[subset].append({"text": text, "label": fine.partition(":")[0], "fine": fine})
    return subsets


def read_reuters(archive: Path) -> Subsets:
    """Read the ModApte split, cut to the topics that both of its sides have."""
    subsets = defaultdict(list)
    for _, content in sorted(_members(archive, r"reut2-(\d{3})\.sgm")):
        stories = re.findall(r"<REUTERS (.*?)>(.*?)</REUTERS>", content.decode("latin-1"), re.S)
        for attributes, story in stories:
            side = re.search(r'LEWISSPLIT="(TRAIN|TEST)"', attributes)
            if side and 'TOPICS="YES"' in attributes:
                topics = re.findall(r"<D>(.*?)</D>", _element("TOPICS", story))
                subsets[side[1].lower()].append({"text": _story_text(story), "labels": topics})
    train, test = ({t for row in subsets[side] for t in row["labels"]} for side in subsets)
    for rows in subsets.values():
        for row in rows:
            row["labels"] = sorted(train & test & set(row["labels"]))
        rows[:] = [row for row in rows if row["labels"]]
    return subsets


def _element(tag: str, markup: str) -> str:
    match = re.search(rf"<{tag}\b[^>]*>(.*?)</{tag}>", markup, re.S)
    return match[1] if match else ""


def _story_text(story: str) -> str:
    """Return the title and the body; a few stories have plain text in their place."""
    text = f"{_element('TITLE', story).strip()}\n{_element('BODY', story)}".strip()
    text = html.unescape(text or _element("TEXT", story))
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", "", text).strip()
