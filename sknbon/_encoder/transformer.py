"""How a sentence-transformers model reads texts: as texts, and a long one in two windows."""

import sys
from typing import Any

import numpy as np

from sknbon._encoder.torch_threads import one_at_a_time

# In tokens. A cut word may fall into more pieces, which must not push the text's end out.
_SHORTEST_END = 32
_SPARE = 4


def is_transformer(encoder: Any) -> bool:
    """Tell a SentenceTransformer from other objects, and import nothing."""
    module = sys.modules.get("sentence_transformers")
    return module is not None and isinstance(encoder, module.SentenceTransformer)


def find_window(model: Any) -> int | None:
    """Return how many of a text's tokens the model reads, or None if it tells no limit."""
    tokenizer = getattr(model, "tokenizer", None)
    if not getattr(tokenizer, "is_fast", False) or not isinstance(model.max_seq_length, int):
        return None
    prompt = model.prompts.get(model.default_prompt_name) or ""
    with one_at_a_time():
        return model.max_seq_length - len(model.tokenizer(prompt)["input_ids"])


def embed(model: Any, texts: list[str], window: int | None, normalizes: bool) -> np.ndarray:
    """Return each text's vector; for one that is over the `window`, the mean with its end's."""
    # Half a surrogate pair would stop the tokenizer.
    texts = [text.encode("utf-8", "replace").decode() for text in texts]
    with one_at_a_time():
        vectors = _run(model, texts, normalizes)
        if window and (ends := _find_ends(model.tokenizer, texts, window)):
            both = vectors[list(ends)] + _run(model, list(ends.values()), normalizes)
            lengths = np.linalg.norm(both, axis=1, keepdims=True) if normalizes else 2
            vectors[list(ends)] = both / lengths
    return vectors


def _run(model: Any, texts: list[str], normalizes: bool) -> np.ndarray:
    inputs: list[Any] = texts
    if set(model.modalities) - {"text"}:  # it would take a URL or a path for a picture to fetch
        inputs = [{"text": text} for text in texts]
    vectors = model.encode(inputs, normalize_embeddings=normalizes, show_progress_bar=False)
    return np.asarray(vectors, np.float32)


def _find_ends(tokenizer: Any, texts: list[str], window: int) -> dict[int, str]:
    """Return, for each row that is too long, what follows the first window, or its last window."""
    ends = {}
    for row, text in enumerate(texts):
        if len(text.encode()) <= window:  # a token has at least a byte
            continue
        found = tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        spans = found["offset_mapping"]
        if len(spans) > window:
            n_tokens = min(max(len(spans) - window, _SHORTEST_END), max(1, window - _SPARE))
            ends[row] = text[spans[-n_tokens][0] :]
    return ends
