"""Give a text one spelling before it is split."""

import functools
import itertools
import re
import unicodedata
from typing import NamedTuple

import numpy as np

from sknbon._text.characters import ignored_characters

# A model keeps the version that it was fitted with. Version 2 splits off elided words,
# drops stretching and the dot that "İ" leaves, and keeps signs like "™" apart from words.
LATEST_RULES = 2

# Curly quotes, the modifier letter, and the acute accent that some keyboards give.
_APOSTROPHES = "\u2018\u2019\u02bc\u00b4"
_STRETCHERS = "\u0640\u07fa\u180a"  # they lengthen a word in Arabic, N'Ko and Mongolian
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_LONG_RUN_OF_MARKS = re.compile(r"(?:[^\w\x00-\x7f]|[\uff9e\uff9f]){32,}")
# Those of Latin, Greek and Cyrillic, and the vowel points of Hebrew and Arabic. The marks
# of other scripts, such as Devanagari's vowels, are part of the spelling.
ACCENTS = re.compile(
    r"[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7"
    r"\u064b-\u065f\u0670]"
)


class Rules(NamedTuple):
    """How a text is normalised and split."""

    version: int = LATEST_RULES
    lowercase: bool = True
    strip_accents: str | None = None  # or "unicode", or "ascii"


def normalize(text: str, rules: Rules) -> str:
    """Drop invisible characters, straighten apostrophes, apply NFKC, and then `fold`."""
    if text.isascii():
        return text.lower() if rules.lowercase else text
    text = clean(text, rules)
    if not unicodedata.is_normalized("NFKC", text):
        if rules.version >= 2:
            text = _NOT_ASCII.sub(_set_signs_apart, text)
        text = _apply_form("NFKC", text)
    return fold(tidy(text, rules), rules)


def clean(text: str, rules: Rules) -> str:
    """Do what comes before NFKC, which is the same for a character wherever it stands."""
    text = ignored_characters().sub("", text)
    for apostrophe in _APOSTROPHES:
        text = text.replace(apostrophe, "'")
    return _unstretch(text) if rules.version >= 2 else text


def tidy(text: str, rules: Rules) -> str:
    """Undo what NFKC gives for some characters: a stretcher for a ligature, a slash for "½"."""
    return _unstretch(text).replace("\u2044", "/") if rules.version >= 2 else text


def fold(text: str, rules: Rules) -> str:
    """Lower-case a text and strip its accents, as far as the rules ask."""
    if rules.lowercase:
        text = drop_stray_dots(text.lower(), rules)
    if rules.strip_accents is None or text.isascii():
        return text
    text = _apply_form("NFD", text)
    if rules.strip_accents == "ascii":
        return text.encode("ascii", "ignore").decode()
    return _apply_form("NFC", ACCENTS.sub("", text))


def drop_stray_dots(text: str, rules: Rules) -> str:
    """Finish the lower-casing of "İ", which Python turns into "i" and a combining dot."""
    return text.replace("i\u0307", "i") if rules.version >= 2 and rules.lowercase else text


def _unstretch(text: str) -> str:
    for stretcher in _STRETCHERS:
        text = text.replace(stretcher, "")
    return text


def _apply_form(form: str, text: str) -> str:
    """Return a normal form in linear time: Python orders a run of marks by insertion sort."""
    parts = functools.partial(unicodedata.normalize, "NFKD" if form == "NFKC" else "NFD")

    def order_marks(run: re.Match[str]) -> str:
        groups = itertools.groupby(
            "".join(map(parts, run[0])), lambda c: unicodedata.combining(c) > 0
        )
        return "".join("".join(sorted(own, key=unicodedata.combining)) for _, own in groups)

    return unicodedata.normalize(form, _LONG_RUN_OF_MARKS.sub(order_marks, text))  # type: ignore[arg-type]


def _set_signs_apart(run: re.Match[str]) -> str:
    groups = itertools.groupby(run[0], kind_of_sign)
    return "".join(
        "".join(own) if not kind else f" {(' ' if kind == 'single' else '').join(own)} "
        for kind, own in groups
    )


@functools.lru_cache(2**12)
def kind_of_sign(character: str) -> str:
    """Tell what a sign is that NFKC turns into letters or digits; "" for other characters.

    Signs of one kind spell a token together, as "²³" does, unless it is "single".
    """
    spelling, category = unicodedata.normalize("NFKC", character), unicodedata.category(character)
    if spelling == character or not any(map(str.isalnum, spelling)):
        return ""
    style = unicodedata.decomposition(character).partition(" ")[0]
    if category[0] in "LM" or category == "Nd":  # part of a word, unless it is raised as in "ᵀᴹ"
        return "raised" if style == "<super>" and spelling.isupper() else ""
    is_joined = len(spelling) == 1 and (spelling.isalpha() or style in ("<super>", "<sub>"))
    return style + category if is_joined else "single"


def origins(text: str, rules: Rules) -> np.ndarray:
    """Return the (start, stop) in `text` of each character of its normal form."""
    if text.isascii():
        return np.arange(len(text))[:, np.newaxis] + np.array([0, 1])
    # Cut the text wherever normalisation treats the two sides independently.
    cuts, plain = [0], Rules(rules.version, lowercase=False)
    for position, character in enumerate(text[1:], start=1):
        alone = normalize(character, plain)
        if not alone or unicodedata.combining(unicodedata.normalize("NFD", alone)[0]):
            continue
        kind = kind_of_sign(character) if rules.version >= 2 else ""
        if kind not in ("", "single") and kind == kind_of_sign(text[position - 1]):
            continue
        before = text[cuts[-1] : position]
        if normalize(before + character, plain) == normalize(before, plain) + alone:
            cuts.append(position)
    pieces = list(itertools.pairwise([*cuts, len(text)]))
    lengths = [len(normalize(text[start:stop], rules)) for start, stop in pieces]
    return np.repeat(pieces, lengths, axis=0)
