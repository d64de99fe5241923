"""The default tokenizer."""

import numpy as np

from sknbon._runtime.arrays import offsets_of, split_rows
from sknbon._runtime.threads import thread_map
from sknbon._text.characters import character_kinds
from sknbon._text.normalization import Rules, normalize, origins
from sknbon._text.tokenizer_kernels import find_tokens, number_tokens
from sknbon._text.tokens import Tokens, sort_words

_CHARACTERS_PER_TASK = 2**19
_FIRST_SLOTS = 2**15  # a hash table that stays in the cache, and holds a task's words as a rule

_Part = tuple[
    np.ndarray, np.ndarray, np.ndarray
]  # the results of `_number`, and the texts' offsets


def tokenize(texts: list[str], rules: Rules, n_jobs: int | None = 1, sorts: bool = True) -> Tokens:
    """Normalise and split some texts. Unless it `sorts` the words, they are as they first occur."""

    def split(run: tuple[int, int]) -> _Part:
        normal = [normalize(text, rules) for text in texts[slice(*run)]]
        characters, spans = _scan(" ".join(normal), rules)
        bounds = spans[:, 0].searchsorted(offsets_of([len(text) + 1 for text in normal]))
        return *_number(characters, spans, _FIRST_SLOTS), bounds

    runs = split_rows(offsets_of(list(map(len, texts))), _CHARACTERS_PER_TASK)
    parts = thread_map(split, runs, n_jobs)
    spelling, ids, offsets = parts[0] if len(parts) == 1 else _merge(parts)
    words = spelling.tobytes().decode("utf-32-le").split(" ")[:-1]
    return Tokens(sort_words(words, ids) if sorts else words, ids, offsets)


def _number(
    characters: np.ndarray, spans: np.ndarray, n_slots: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct tokens' code points, with a space after each, and the tokens' ids."""
    ids = np.empty(len(spans), np.int32)
    spelling = np.empty(len(characters) + len(spans), "<u4")
    slots = np.zeros((min(n_slots, 2 << len(spans).bit_length()), 2), np.uint32)
    used = number_tokens(characters, spans, ids, spelling, slots)
    return (spelling[:used].copy(), ids) if used >= 0 else _number(characters, spans, 8 * n_slots)


def _merge(parts: list[_Part]) -> _Part:
    """Join several runs of texts, each with its own distinct words."""
    spellings, own_ids, bounds = zip(*parts, strict=True)
    characters = np.concatenate(spellings)
    stops = np.flatnonzero(characters == ord(" "))
    spans = np.column_stack([np.append(0, stops + 1)[:-1], stops])
    spelling, new_ids = _number(characters, spans, 8 * _FIRST_SLOTS)
    firsts = stops.searchsorted(offsets_of(list(map(len, spellings))))
    ends = offsets_of(list(map(len, own_ids)))
    ids = np.empty(ends[-1], np.int32)
    for i, own in enumerate(own_ids):
        new_ids[firsts[i] :].take(own, out=ids[ends[i] : ends[i + 1]], mode="clip")  # unbuffered
    return spelling, ids, offsets_of(np.concatenate(list(map(np.diff, bounds))))


def token_spans(text: str, rules: Rules) -> np.ndarray:
    """Return the (start, stop) in `text` of each of its tokens.

    Tokens that normalisation makes out of one character share its span.
    """
    _, spans = _scan(normalize(text, rules), rules)
    origin = origins(text, rules)
    return np.column_stack([origin[spans[:, 0], 0], origin[spans[:, 1] - 1, 1]])


def _scan(text: str, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
    """Return the code points of a normalised text, and its tokens' spans in them."""
    characters = np.frombuffer((text + " ").encode("utf-32-le", "surrogatepass"), "<u4")
    spans = np.empty((len(characters), 2), np.int64)
    n_tokens = find_tokens(characters, character_kinds(), rules.version >= 2, spans)
    return characters, spans[:n_tokens]
