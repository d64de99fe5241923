"""Read the training rows, and find what a fit needs to know of each before it trains."""

import functools
import zlib
from typing import Any, NamedTuple

import numpy as np

from sknbon._frames.records import Records
from sknbon._frames.schema import Schema
from sknbon._runtime.arrays import offsets_of
from sknbon._supervised.copies import digest_rows, first_copies
from sknbon._supervised.near_copies import find_near_copies, join
from sknbon._text.analyzer import Analyzer
from sknbon._text.tokens import require_words

_LONG_WORD = 12  # characters; a longer one, such as a URL, counts as so many


@functools.singledispatch
def read_training(X: Any, analyzer: Analyzer) -> tuple[Schema, Any, Any]:
    """Return the schema, the `Records`, and a table with the columns that are not text.

    `sknbon.distributed` registers its partitions, whose records stay on the workers.
    """
    schema = Schema.fit(X)
    records = schema.read(X, analyzer)
    analyzer.check_training(len(records), records.fields[0].reading.form)
    return schema, records, X


class Survey(NamedTuple):
    """A number for each row, and a count of the words of each length."""

    lengths: np.ndarray  # in tokens
    digests: np.ndarray  # which copies share
    sources: np.ndarray  # which near-copies share; across the parts of a cluster, only copies
    word_sizes: np.ndarray  # how many tokens that start with a letter have so many characters


def survey(records: Records) -> Survey:
    """Describe the rows, which must hold some word."""
    lengths, digests, sources, word_sizes = zip(*records.map(_survey_part), strict=True)
    firsts = offsets_of(list(map(len, lengths)))
    near = np.concatenate(
        [first + first_copies(own) for first, own in zip(firsts, sources, strict=False)]
    )
    rows, all_digests = np.arange(firsts[-1]), np.concatenate(digests)
    if not any(own.any() for own in lengths):
        require_words([])
    joined = join(np.tile(rows, 2), np.append(near, first_copies(all_digests)), len(rows))
    lowest = np.full(joined.max() + 1, all_digests.max())  # numbers that no order of the rows moves
    np.minimum.at(lowest, joined, all_digests)
    ranks = np.argsort(np.argsort(lowest))[joined]
    return Survey(np.concatenate(lengths), all_digests, ranks, np.sum(word_sizes, axis=0))


def _survey_part(records: Records) -> Survey:
    tokens = records.joined.tokens
    # Each part numbers its words in its own way, so their spellings stand for them.
    spellings = (word.encode("utf-8", "surrogatepass") for word in tokens.words)
    hashes = np.fromiter(map(zlib.crc32, spellings), np.uint32, len(tokens.words)).view(np.int32)
    digests = digest_rows(hashes[tokens.ids], tokens.offsets)
    sizes = [min(len(word), _LONG_WORD) if word[:1].isalpha() else 0 for word in tokens.words]
    return Survey(
        np.diff(tokens.offsets),
        digests,
        find_near_copies(tokens.ids, tokens.offsets, digests),
        np.bincount(np.array(sizes, int), tokens.count_words(), _LONG_WORD + 1)
        * np.sign(np.arange(_LONG_WORD + 1)),
    )
