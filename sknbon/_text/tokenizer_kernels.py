"""Find and number the tokens in an array of code points.

The grammar is specified by the pattern in ``tests/test_tokenizer.py``. The array
always ends in a space, so looking one past any other character stays inside it.
"""

import numpy as np

from sknbon._runtime.jit import helper, kernel
from sknbon._text.characters import DIGIT, EMOJI, FLAG, LETTER, MARK, SPACE

APOSTROPHE, JOINER, INSIDE_NUMBERS = "'", "\u200d", ".,/:"
EYES, NOSE, MOUTHS = ":;", "-", "()DPdp"  # of an emoticon

_A, _Z, _BLANK, _APOSTROPHE, _NOSE, _JOINER = map(ord, ("a", "z", " ", APOSTROPHE, NOSE, JOINER))
_INSIDE_NUMBERS, _EYES, _MOUTHS = (tuple(map(ord, own)) for own in (INSIDE_NUMBERS, EYES, MOUTHS))

# French, Italian and Catalan words that lose their last vowel before another, as in "l'eau".
ELIDED = (
    "c d j l m n s t v qu jusqu lorsqu puisqu quoiqu quelqu presqu un all coll dall dell nell "
    "sull gl agl dagl degl negl sugl quest quell bell buon sant tutt mezz senz anch com cos dov "
    "quand quant nient alcun nessun ciascun qualcun qualcos"
)
AFTER_ELISION = "aeiouyhàáâäèéêëìíîïòóôöùúûüæœ"

# Each word as a number in base 32, where "a" is 1.
_ELIDED_KEYS = np.array(
    [sum((ord(c) & 31) << 5 * i for i, c in enumerate(word[::-1])) for word in ELIDED.split()]
)
_CAN_FOLLOW = np.isin(np.arange(0x180), list(map(ord, AFTER_ELISION + AFTER_ELISION.upper())))


@helper
def _is_alphanumeric(kind: int) -> bool:
    return (kind == LETTER) | (kind == DIGIT)


@helper
def _is_elision(text: np.ndarray, kinds: np.ndarray, start: int, end: int) -> bool:
    """Tell whether ``text[start:end]`` is an elided word, given an apostrophe at `end`."""
    after = text[end + 1]
    if end - start > 8 or not (
        kinds[after] == DIGIT or (after < len(_CAN_FOLLOW) and _CAN_FOLLOW[after])
    ):
        return False
    key = 0
    for i in range(start, end):
        if not _A <= text[i] | 32 <= _Z:
            return False
        key = key << 5 | text[i] & 31
    is_listed = False
    for known in _ELIDED_KEYS:
        is_listed |= known == key
    return is_listed


@helper
def _end_of_word(text: np.ndarray, kinds: np.ndarray, start: int, elides: bool) -> tuple[int, int]:
    """Return where a word ends, and where the next token may start."""
    end = start + 1
    while True:
        kind = kinds[text[end]]
        if kind == SPACE:
            return end, end
        if not (_is_alphanumeric(kind) or kind == MARK):
            before, after = kinds[text[end - 1]], kinds[text[end + 1]]
            in_word = text[end] == _APOSTROPHE and _is_alphanumeric(after)
            in_number = before == DIGIT and after == DIGIT and text[end] in _INSIDE_NUMBERS
            if not (in_word or in_number):
                return end, end
            if in_word and elides and _is_elision(text, kinds, start, end):
                return end, end + 1
        end += 1


@helper
def _end_of_symbol(text: np.ndarray, kinds: np.ndarray, start: int) -> int:
    end = start + 1
    if text[start] in _EYES:
        mouth = end + 1 if text[end] == _NOSE else end
        if text[mouth] in _MOUTHS and not _is_alphanumeric(kinds[text[mouth + 1]]):
            return mouth + 1
    first = kinds[text[start]]
    if first == FLAG and kinds[text[end]] == FLAG:
        end += 1
    while kinds[text[end]] == MARK or (
        first == EMOJI and text[end - 1] == _JOINER and kinds[text[end]] == EMOJI
    ):
        end += 1
    return end


@kernel("spans")
def find_tokens(text: np.ndarray, kinds: np.ndarray, elides: bool, spans: np.ndarray) -> int:
    """Write each token's (start, stop) to `spans`, and return how many there are.

    `text` is (n_characters,) uint32, and `spans` (n_characters, 2) int64. If `elides`, "l'eau"
    gives "l" and "eau".
    """
    n_tokens = start = 0
    while start < len(text):
        kind = kinds[text[start]]
        if kind == SPACE:
            start += 1
            continue
        if _is_alphanumeric(kind):
            end, following = _end_of_word(text, kinds, start, elides)
        else:
            end = following = _end_of_symbol(text, kinds, start)
        spans[n_tokens, 0] = start
        spans[n_tokens, 1] = end
        n_tokens += 1
        start = following
    return n_tokens


@kernel("ids", "words", "slots")
def number_tokens(
    text: np.ndarray, spans: np.ndarray, ids: np.ndarray, words: np.ndarray, slots: np.ndarray
) -> int:
    """Give equal tokens equal `ids`, in order of appearance.

    Each distinct token is written to `words`, with a space after it, and the length
    used is returned, or -1 if the words fill more than half of `slots`. That is a zeroed
    hash table, (a power of two, 2): a row holds a word's id plus one, and its start in
    `words`.
    """
    mask = len(slots) - 1
    n_words = used = 0
    for token in range(len(spans)):
        start, length = spans[token, 0], spans[token, 1] - spans[token, 0]
        digest = 0
        for i in range(length):
            digest = (digest + text[start + i]) * 0x2545F491 & 0xFFFFFFFF
        slot = (digest ^ (digest >> 15)) & mask
        while slots[slot, 0]:
            known = slots[slot, 1]
            same = 0
            while same < length and words[known + same] == text[start + same]:
                same += 1
            if same == length and words[known + length] == _BLANK:
                break
            slot = (slot + 1) & mask
        else:
            n_words += 1
            if 2 * n_words > len(slots):
                return -1
            slots[slot, 0] = n_words
            slots[slot, 1] = used
            for i in range(length):
                words[used + i] = text[start + i]
            words[used + length] = _BLANK
            used += length + 1
        ids[token] = slots[slot, 0] - 1
    return used
