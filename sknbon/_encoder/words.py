"""An encoder's vectors of single words.

Those of a sentence-transformers model's *own* vocabulary are the same in every fit, and tell
nothing of a user's texts, so they are kept on disk.
"""

import contextlib
import hashlib
import os
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import platformdirs
from sklearn.preprocessing import normalize

from sknbon._encoder.encoder import Encoder, are_alike
from sknbon._encoder.torch_threads import one_at_a_time
from sknbon._encoder.transformer import find_inputs, prompt_of
from sknbon._runtime.files import draft_of
from sknbon._runtime.progress import Advance, part_of

_MOST_WORDS = 60_000  # of one script
_N_PROBES = 8
_MOST_DRIFT = 0.01  # of a probe's vector, which float16 and another device round
_FORMAT = 1  # raise it with any change to what a file holds


class WordVectors(NamedTuple):
    """Words, the commoner first, and a vector of length 1 for each."""

    words: list[str]
    vectors: np.ndarray


def script_of(word: str) -> str | None:
    """Return the script of a word's first letter, as Unicode's names have it."""
    letter = next(filter(str.isalpha, word), None)
    return letter and unicodedata.name(letter, "").partition(" ")[0]


def encode_words(encoder: Encoder, words: list[str], advance: Advance) -> np.ndarray:
    """Return a vector of length 1, or of zeros, for each word.

    A transformer has two for a word: what it makes of it alone, and what it starts from. Their
    sum tells classes apart better than either.
    """
    if not words:
        return np.zeros((0, 0), np.float32)
    vectors = normalize(encoder.encode(words, advance))
    if encoder.is_transformer:
        inputs = find_inputs(encoder.transformer()[0], words)
        if inputs is not None and inputs.shape == vectors.shape:
            vectors = normalize(vectors + normalize(inputs))
    return vectors


def find_own_words(encoder: Encoder, scripts: list[str], advance: Advance) -> list[WordVectors]:
    """Return those of each script. An encoder of another kind has none."""
    if not encoder.is_transformer:
        return []
    model, _ = encoder.transformer()
    tokenizer = _find_tokenizer(model)
    if tokenizer is None:
        return []
    folder = _find_folder(_digest(model, tokenizer))
    bare = Encoder(model, encoder.n_jobs)  # a named one would keep the vectors in memory too
    found = []
    for script in scripts:
        path = folder and folder / f"{script.lower()}.npz"
        own = path and _read(path)
        if not own or not _are_from(bare, own):
            words = _list_whole_words(tokenizer, script)
            vectors = encode_words(bare, words, part_of(advance, 1 / len(scripts)))
            own = WordVectors(words, vectors.astype(np.float16))
            if path:
                _write(path, own)
        found.append(own)
    return found


def _find_folder(digest: str) -> Path | None:
    """Return that of one model's files, or None if the user has no home."""
    try:
        cache = Path(os.environ.get("SKNBON_CACHE") or platformdirs.user_cache_dir("sknbon"))
        return cache.expanduser() / "words" / digest
    except RuntimeError:
        return None


def _are_from(encoder: Encoder, saved: WordVectors) -> bool:
    """Encode a few of the words again. Settings and adapters change a model, and not its digest."""
    some = slice(None, None, 1 + len(saved.words) // _N_PROBES)
    fresh = encode_words(encoder, saved.words[some], lambda fraction: None)
    return are_alike(fresh, saved.vectors[some], _MOST_DRIFT)


def _find_tokenizer(model: Any) -> Any:
    """Return the model's tokenizer as the library ``tokenizers`` has it, or None."""
    from tokenizers import Tokenizer

    given = getattr(model, "tokenizer", None)
    tokenizer = getattr(given, "backend_tokenizer", given)
    return tokenizer if isinstance(tokenizer, Tokenizer) else None


def _digest(model: Any, tokenizer: Any) -> str:
    """Tell models apart by what they are: a name, a folder or an object can change."""
    import torch

    with one_at_a_time():
        vocabulary = sorted(tokenizer.get_vocab().items())
    prompt = prompt_of(model)
    digest = hashlib.sha256(repr((_FORMAT, model, prompt, model.truncate_dim, vocabulary)).encode())
    for weights in model.parameters():
        digest.update(weights.detach().cpu().reshape(-1).view(torch.uint8).numpy())
    return digest.hexdigest()[:32]


def _list_whole_words(tokenizer: Any, script: str) -> list[str]:
    """Return the pieces that the tokenizer leaves whole when they stand alone, in its own order."""
    with one_at_a_time():
        pieces = tokenizer.decode_batch([[i] for i in range(tokenizer.get_vocab_size())])
        pieces = dict.fromkeys(map(str.strip, pieces))
        words = [own for own in pieces if own[:1].isalpha() and script_of(own) == script]
        found = tokenizer.encode_batch([f" {word}" for word in words], add_special_tokens=False)
    # Where a script has no spaces, a character may follow a piece that stands for the space.
    pairs = zip(words, found, strict=True)
    whole = [word for word, own in pairs if len(word) == 1 or sum(own.attention_mask) == 1]
    return whole[:_MOST_WORDS]


def _read(path: Path) -> WordVectors | None:
    """Return None if the file is missing or damaged, which its checksums tell."""
    try:
        with path.open("rb") as file, np.load(file) as saved:
            return WordVectors(saved["words"].tolist(), saved["vectors"])
    except Exception:  # a damaged archive raises errors of many kinds
        return None


def _write(path: Path, own: WordVectors) -> None:
    with contextlib.suppress(OSError):  # a full or read-only cache costs only time
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft_of(path) as draft:
            np.savez(draft, words=np.array(own.words, str), vectors=own.vectors)
