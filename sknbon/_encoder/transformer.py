"""How a sentence-transformers model reads texts: as texts, and a long one in two windows."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from sknbon._encoder.torch_threads import one_at_a_time

# In tokens. A cut word may fall into more pieces, which must not push the text's end out.
_SHORTEST_END = 32
_SPARE = 4

_TOKENS_IN_A_BATCH = 1024
_TOKENS_IN_A_GPU_BATCH = 16_384
_CHARACTERS_PER_TOKEN = 4


def is_transformer(encoder: Any) -> bool:
    """Tell a SentenceTransformer from other objects, and import nothing."""
    module = sys.modules.get("sentence_transformers")
    return module is not None and isinstance(encoder, module.SentenceTransformer)


def find_window(model: Any) -> int | None:
    """Return how many of a text's tokens the model reads, or None if it tells no limit."""
    if not _has_fast_tokenizer(model) or not isinstance(model.max_seq_length, int):
        return None
    with one_at_a_time():
        return model.max_seq_length - len(model.tokenizer(prompt_of(model))["input_ids"])


def embed(model: Any, texts: list[str], window: int | None, normalizes: bool) -> np.ndarray:
    """Return each text's vector; for one that is over the `window`, the mean with its end's."""
    texts = _without_surrogates(texts)
    with one_at_a_time():
        vectors = _run(model, texts, normalizes)
        if window and (ends := _find_ends(model, texts, window)):
            both = vectors[list(ends)] + _run(model, list(ends.values()), normalizes)
            lengths = np.linalg.norm(both, axis=1, keepdims=True) if normalizes else 2
            vectors[list(ends)] = both / lengths
    return vectors


def cut_middles(model: Any, texts: list[str], most_tokens: int | None) -> list[str]:
    """Return the texts for training: of one that has more tokens, only the start and the end."""
    texts = _without_surrogates(texts)
    if most_tokens:
        half = max(1, (most_tokens - _SPARE) // 2)
        for row, spans in _find_long(model, texts, most_tokens):
            texts[row] = f"{texts[row][: spans[half - 1][1]]} {texts[row][spans[-half][0] :]}"
    return texts


def run_for_training(model: Any, texts: list[str]) -> Any:
    """Return the texts' vectors as a tensor, with their gradients."""
    from sentence_transformers.util import batch_to_device

    with one_at_a_time():
        features = model.preprocess(_as_inputs(model, texts), prompt=prompt_of(model) or None)
    vectors = model(batch_to_device(features, model.device))["sentence_embedding"]
    return vectors[:, : model.truncate_dim]


def count_tokens(model: Any, texts: list[str]) -> np.ndarray:
    """Return about how many tokens of each text the model reads."""
    if not _has_fast_tokenizer(model):
        return np.array([1 + len(text) // _CHARACTERS_PER_TOKEN for text in texts])
    with one_at_a_time():
        found = model.tokenizer(texts, truncation=True)
    return np.array(list(map(len, found["input_ids"])))


def find_inputs(model: Any, words: list[str]) -> np.ndarray | None:
    """Return the sum of each word's rows in the first layer's table, if there is one."""
    import torch

    if not _has_fast_tokenizer(model) or set(model.modalities) != {"text"}:
        return None
    if not isinstance(model.transformers_model, torch.nn.Module):  # as with ONNX
        return None
    table = model.transformers_model.get_input_embeddings().weight.detach().cpu().float().numpy()
    with one_at_a_time():
        found = model.tokenizer(_without_surrogates(words), add_special_tokens=False, verbose=False)
    return np.array([table[ids].sum(axis=0) for ids in found["input_ids"]])


def _run(model: Any, texts: list[str], normalizes: bool) -> np.ndarray:
    """Encode batches of like length. A processor's hold few tokens, so as to stay in its cache."""
    lengths = count_tokens(model, texts) if len(texts) > 1 else np.ones(1, int)
    rows = np.argsort(-lengths, kind="stable")
    n_tokens = _TOKENS_IN_A_BATCH if model.device.type == "cpu" else _TOKENS_IN_A_GPU_BATCH
    inputs = _as_inputs(model, [texts[row] for row in rows])
    parts = []
    first = 0
    while first < len(rows):
        size = max(1, n_tokens // max(1, int(lengths[rows[first]])))
        settings = {"normalize_embeddings": normalizes, "show_progress_bar": False}
        parts.append(model.encode(inputs[first : first + size], batch_size=size, **settings))
        first += size
    return np.concatenate(parts, dtype=np.float32)[np.argsort(rows)]


def _as_inputs(model: Any, texts: list[str]) -> list[Any]:
    if set(model.modalities) - {"text"}:  # it would take a URL or a path for a picture to fetch
        return [{"text": text} for text in texts]
    return texts


def prompt_of(model: Any) -> str:
    """Return what the model puts before each text."""
    return model.prompts.get(model.default_prompt_name) or ""


def _has_fast_tokenizer(model: Any) -> bool:
    return getattr(getattr(model, "tokenizer", None), "is_fast", False)


def _without_surrogates(texts: list[str]) -> list[str]:
    """Replace half a surrogate pair, which would stop the tokenizer."""
    return [text.encode("utf-8", "replace").decode() for text in texts]


def _find_ends(model: Any, texts: list[str], window: int) -> dict[int, str]:
    """Return, for each row that is too long, what follows the first window, or its last window."""
    ends = {}
    for row, spans in _find_long(model, texts, window):
        n_tokens = min(max(len(spans) - window, _SHORTEST_END), max(1, window - _SPARE))
        ends[row] = texts[row][spans[-n_tokens][0] :]
    return ends


def _find_long(
    model: Any, texts: list[str], most_tokens: int
) -> Iterator[tuple[int, list[tuple[int, int]]]]:
    """Yield each row that has more tokens, with where in its text each of them lies."""
    for row, text in enumerate(texts):
        if len(text.encode()) <= most_tokens:  # a token has at least a byte
            continue
        with one_at_a_time():
            found = model.tokenizer(
                text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
            )
        if len(spans := found["offset_mapping"]) > most_tokens:
            yield row, spans
