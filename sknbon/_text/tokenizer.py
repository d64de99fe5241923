"""The default tokenizer."""

from collections.abc import Sequence

import numpy as np

from sknbon._runtime.arrays import offsets_of, split_rows
from sknbon._runtime.threads import thread_map
from sknbon._text.characters import character_kinds
from sknbon._text.normalization import Rules, normalize, origins
from sknbon._text.tokenizer_kernels import find_tokens, number_tokens
from sknbon._text.tokens import Tokens, sort_words

_CHARACTERS_PER_TASK = 2**19
_FIRST_SLOTS = 2**15  # a hash table that stays in the cache, and holds a task's words as a rule


def tokenize(texts: list[str], rules: Rules, n_jobs: int | None = 1) -> Tokens:
    """Normalise and split some texts. The words of the result are sorted."""

    def split(run: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        normal = [normalize(text, rules) for text in texts[slice(*run)]]
        characters, spans = _scan(" ".join(normal), rules)
        bounds = spans[:, 0].searchsorted(offsets_of([len(text) + 1 for text in normal]))
        return *_number(characters, spans, _FIRST_SLOTS), bounds[1:] - bounds[:-1]

    runs = split_rows(offsets_of(list(map(len, texts))), _CHARACTERS_PER_TASK)
    spellings, ids, lengths = zip(*thread_map(split, runs, n_jobs), strict=True)
    spelling, new_ids = _merge(spellings)
    words, rank = sort_words(spelling.tobytes().decode("utf-32-le").split(" ")[:-1])
    offsets = offsets_of(np.concatenate(lengths))
    renamed = np.empty(offsets[-1], np.int32)
    for (start, stop), new, own in zip(runs, new_ids, ids, strict=True):
        rank[new].take(own, out=renamed[offsets[start] : offsets[stop]], mode="clip")  # unbuffered
    return Tokens(words, renamed, offsets)


def _number(
    characters: np.ndarray, spans: np.ndarray, n_slots: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct tokens' code points, with a space after each, and the tokens' ids."""
    ids = np.empty(len(spans), np.int32)
    spelling = np.empty(len(characters) + len(spans), "<u4")
    slots = np.zeros((min(n_slots, 2 << len(spans).bit_length()), 2), np.uint32)
    used = number_tokens(characters, spans, ids, spelling, slots)
    return (spelling[:used].copy(), ids) if used >= 0 else _number(characters, spans, 8 * n_slots)


def _merge(spellings: Sequence[np.ndarray]) -> tuple[np.ndarray, Sequence[np.ndarray | slice]]:
    """Return the distinct words of several runs, and the new id of each run's words."""
    if len(spellings) == 1:
        return spellings[0], [slice(None)]
    characters = np.concatenate(spellings)
    stops = np.flatnonzero(characters == ord(" "))
    spans = np.column_stack([np.append(0, stops + 1)[:-1], stops])
    spelling, ids = _number(characters, spans, 8 * _FIRST_SLOTS)
    ends = np.cumsum(list(map(len, spellings)))
    return spelling, np.split(ids, np.searchsorted(stops, ends[:-1]))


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
