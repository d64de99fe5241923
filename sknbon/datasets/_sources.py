"""The table of downloadable sets: where each is published, and how it is read."""

import re
import tarfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from sknbon.datasets._rows import Row

Subsets = dict[str, list[Row]]


@dataclass(frozen=True)
class Source:
    """A published set."""

    description: str
    subsets: tuple[str, ...]
    files: dict[str, str]  # the SHA-256 of each URL
    read: Callable[..., Subsets]  # from the downloaded files, in that order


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


def _read_imdb(archive: Path) -> Subsets:
    pattern = r"aclImdb/(train|test)/(neg|pos|unsup)/(\d+)_\d+\.txt"
    return _read_numbered_files(archive, pattern, "utf-8")


SOURCES = {
    "imdb": Source(
        "Film reviews, negative or positive. Maas, Daly, Pham, Huang, Ng and Potts, "
        "Learning Word Vectors for Sentiment Analysis, ACL 2011.",
        ("train", "test", "unsup"),
        {
            "https://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz": (
                "c40f74a18d3b61f90feba1e17730e0d38e8b97c05fde7008942e91923d1658fe"
            )
        },
        _read_imdb,
    ),
}
