"""Scripts without spaces, such as Chinese, in which each character is a token."""

import itertools
from collections.abc import Iterable

import numpy as np

from sknbon._text.characters import OTHER, character_kinds
from sknbon._text.tokens import Tokens


def is_unspaced(token: str) -> bool:
    """Tell whether a token is one character of such a script, with any marks."""
    is_short = sum(map(str.isalpha, token)) == 1
    return is_short and token[0].isalpha() and character_kinds()[ord(token[0])] == OTHER


def is_mostly_unspaced(tokens: Tokens) -> bool:
    """Tell whether most tokens are."""
    is_character = np.array(list(map(is_unspaced, tokens.words)), bool)
    return bool(tokens.count_words()[is_character].sum() > len(tokens.ids) / 2)


def join_tokens(tokens: Iterable[str]) -> str:
    """Write tokens as a phrase, with spaces only where the script has them."""
    runs = itertools.groupby(tokens, is_unspaced)
    return " ".join(("" if are_unspaced else " ").join(run) for are_unspaced, run in runs)
