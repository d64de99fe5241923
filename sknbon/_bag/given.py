"""A vocabulary that the user gives, in place of one that is learnt."""

import dataclasses
import reprlib
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from sknbon._bag.selection import Lengths
from sknbon._bag.subwords import PREFIX, parse_name
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._runtime.parameters import require
from sknbon._runtime.warn import warn
from sknbon._text.analyzer import Analyzer
from sknbon._text.forms import STRINGS
from sknbon._text.normalization import drop_stray_dots
from sknbon._text.stop_words import StopWords
from sknbon._text.tokens import Reading


def check_vocabulary(vocabulary: Any, lengths: Lengths) -> list[str]:
    """Return the names of a given vocabulary, in column order."""
    is_collection = isinstance(vocabulary, Collection) and not isinstance(vocabulary, str)
    holds = is_collection and len(vocabulary) and all(isinstance(n, str) for n in vocabulary)
    require(holds, "vocabulary", vocabulary, "None, or a non-empty list or mapping of strings")
    if isinstance(vocabulary, Mapping):
        name_of = {column: name for name, column in vocabulary.items()}
        if name_of.keys() != set(range(len(vocabulary))):
            raise ValueError("vocabulary must map its n names to 0, ..., n - 1, each once.")
        names = [name_of[column] for column in range(len(name_of))]
    else:
        names = sorted(vocabulary) if isinstance(vocabulary, set | frozenset) else list(vocabulary)
    seen, ngram_range = set(), lengths.words
    for name in names:
        if name in seen:
            raise ValueError(f"vocabulary holds {name!r} twice. Remove one.")
        if lengths.characters and name.startswith(PREFIX):
            if not lengths.characters[0] <= len(parse_name(name)[1]) <= lengths.characters[1]:
                raise ValueError(
                    f"vocabulary holds {name!r}, which char_ngram_range={lengths.characters} "
                    "would never count. Widen char_ngram_range, or remove it."
                )
        elif not ngram_range[0] <= name.count(" ") + 1 <= ngram_range[1]:
            raise ValueError(
                f"vocabulary holds {name!r}, which ngram_range={ngram_range} would never "
                "count. Widen ngram_range, or remove it."
            )
        seen.add(name)
    return names


def read_vocabulary(
    entries: list[str], lengths: Lengths, analyzer: Analyzer, reading: Reading
) -> NgramVocabulary:
    """Return the vocabulary of some entries, for texts that were read in this way.

    Under the default tokenizer an entry is read as a text is, so "C++" is found. The
    preprocessor is left out, as entries are spelt as its results are. So is the stop list,
    which would turn "not good" into another n-gram.
    """
    has_subwords = lengths.characters is not None
    if reading.form not in (STRINGS, None):
        spellings = entries
    elif analyzer.tokenizer is not None:
        spellings = [drop_stray_dots(entry, analyzer.rules) for entry in entries]
    else:
        plain = dataclasses.replace(analyzer, preprocessor=None, stop_words=StopWords())
        tokens = plain.read_quietly(entries)
        words = np.split(np.array(tokens.decode(), object), tokens.offsets[1:-1])
        spellings = [" ".join(own) or entry for own, entry in zip(words, entries, strict=True)]
    # Of entries that are read alike, the one that is spelt so gets the counts, or else the first.
    names, taken, unused = list(entries), set(entries), []
    for column, spelling in enumerate(spellings):
        if has_subwords and entries[column].startswith(PREFIX):
            continue
        if spelling not in taken:
            names[column] = spelling
            taken.add(spelling)
        elif spelling != entries[column]:
            unused.append(entries[column])
    if unused:
        warn(
            f"vocabulary holds {reprlib.repr(unused)}, whose columns stay zero: each is read "
            "as the same tokens as another entry. Remove them, or pass a tokenizer."
        )
    return NgramVocabulary.from_names(names, has_subwords, reading, entries)
