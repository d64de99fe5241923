"""The default tokenizer."""

from collections.abc import Iterable

import numpy as np

from sknbon._runtime.threads import offsets_of
from sknbon._text.characters import character_kinds, normalize, origins
from sknbon._text.tokenizer_kernels import find_tokens, number_tokens
from sknbon._text.tokens import Tokens


def tokenize(texts: Iterable[str], lowercase: bool) -> Tokens:
    """Normalise and split some texts."""
    normal = [normalize(text, lowercase) for text in texts]
    characters, spans = _scan(" ".join(normal))
    ids = np.empty(len(spans), np.int32)
    words = np.empty(len(characters) + len(spans), "<u4")
    slots = np.zeros((2 << len(spans).bit_length(), 2), np.uint32)
    used = number_tokens(characters, spans, ids, words, slots)
    text_starts = offsets_of([len(text) + 1 for text in normal])
    return Tokens(
        words[:used].tobytes().decode("utf-32-le").split(" ")[:-1],
        ids,
        np.searchsorted(spans[:, 0], text_starts),
    )


def token_spans(text: str, lowercase: bool) -> np.ndarray:
    """Return the (start, stop) in `text` of each of its tokens.

    Tokens that normalisation makes out of one character share its span.
    """
    _, spans = _scan(normalize(text, lowercase))
    origin = origins(text, lowercase)
    return np.column_stack([origin[spans[:, 0], 0], origin[spans[:, 1] - 1, 1]])


def _scan(text: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the code points of a normalised text, and its tokens' spans in them."""
    characters = np.frombuffer((text + " ").encode("utf-32-le", "surrogatepass"), "<u4")
    spans = np.empty((len(characters), 2), np.int64)
    return characters, spans[: find_tokens(characters, character_kinds(), spans)]
