"""The forms that rows come in, and warnings of those that are likely mistakes."""

import reprlib
from collections.abc import Container

import numpy as np

from sknbon._runtime.warn import warn
from sknbon._text.characters import OTHER, character_kinds
from sknbon._text.tokens import Tokens, unescape

# The values are saved with each model.
STRINGS, TOKEN_LISTS, WRAPPED_TEXTS = "strings", "token lists", "wrapped texts"

_SAMPLE = 2000
_SEVERAL = "To explain several texts, use explain_each."
LABEL_PREFIX = "__label__"


def form_of_lists(tokens: Tokens, known: Container[str]) -> str:
    """Tell whether lists hold tokens, or whole texts as ``frame.values.tolist()`` gives them.

    A token may be a phrase, so it takes many long ones that the model does not know.
    """
    sample = tokens.ids[:: 1 + len(tokens.ids) // _SAMPLE]
    words = (tokens.words[i] for i in sample)
    counted = ((word, _count_words(unescape(word))) for word in words)
    sizes = np.array([1 if size > 1 and word in known else size for word, size in counted])
    shares = [(3, 0.5), (6, 0.1)]  # of the tokens, with at least so many words
    if len(tokens.ids) > 1 and np.diff(tokens.offsets).max() == 1:
        shares.append((2, 0.25))
    is_wrapped = any(np.mean(sizes >= n_words) >= share for n_words, share in shares)
    return WRAPPED_TEXTS if is_wrapped else TOKEN_LISTS


def _count_words(token: str) -> int:
    """Count three characters as a word, in a script without spaces."""
    if token.isascii():
        return len(token.split())
    kinds = character_kinds()
    return max(
        len(token.split()), sum(c.isalpha() and kinds[ord(c)] == OTHER for c in token[:99]) // 3
    )


def warn_of_form(name: str, form: str | None, fitted: str | None) -> None:
    """Warn if texts are wrapped in lists, now or in the fit, or if the two forms differ."""
    remedy = "Pass each text as a string, as in [row[0] for row in X] or frame['text']"
    if form == WRAPPED_TEXTS:
        warn(
            f"{name} has lists that seem to hold whole texts. A list is read as tokens, so each "
            f"text is read as one token, and its words count for nothing. {remedy}. {_SEVERAL}"
        )
    elif form and fitted == WRAPPED_TEXTS:
        warn(
            "This model was fitted on lists that seemed to hold whole texts, each of which was "
            f"read as one token. {remedy}, and fit it again."
        )
    elif form and fitted and form != fitted:
        warn(
            f"{name} holds {form}, but this model was fitted on {fitted}. Strings are "
            "normalised and split, while each item of a list is one token, so the tokens may "
            f"not match. Pass the same form as in fit. {_SEVERAL}"
        )


def find_labels(tokens: Tokens) -> list[str]:
    """Return fastText's labels among the words, if most texts have one."""
    if LABEL_PREFIX not in " ".join(tokens.words):
        return []
    ids = [i for i, word in enumerate(tokens.words) if word.startswith(LABEL_PREFIX)]
    return (
        sorted(tokens.words[i] for i in ids)
        if 2 * tokens.count_words()[ids].sum() >= len(tokens)
        else []
    )


def warn_of_labels(name: str, labels: list[str]) -> None:
    """Warn of the result of `find_labels`."""
    if labels:
        warn(
            f"{name} holds fastText's labels, {reprlib.repr(labels)}, which would be read as "
            "words. Take them out of the texts, and pass them as y."
        )
