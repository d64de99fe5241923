"""A sentence-transformers model, by its name on the hub or its folder. A process loads it once."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache

from sknbon._encoder.hub import PROBES, open_any_copy, open_folder, open_from_hub
from sknbon._encoder.precision import mixed_precision
from sknbon._encoder.torch_threads import limit_torch, one_at_a_time
from sknbon._encoder.transformer import embed, find_window

_MOST_LOADED = 2
_MOST_BYTES_OF_VECTORS = 2**28  # for each of those
_BYTES_AROUND_A_VECTOR = 500  # its key, and Python's objects

_loaded: dict[tuple[Any, ...], "NamedEncoder"] = {}


class NamedEncoder(NamedTuple):
    """A loaded model."""

    model: Any
    revision: str | None  # its commit on the hub, or None for a folder
    window: int | None  # from `find_window`
    probes: np.ndarray  # its vectors of `PROBES`
    is_stand_in: bool  # a cached copy in the place of that commit, which only the probes can judge
    recent: LRUCache[tuple[bytes, int | None], np.ndarray]  # vectors, by a text's digest and window

    def encode(self, texts: list[str]) -> np.ndarray:
        """Return a vector of length 1 for each text. A recent text is not encoded again."""
        keys = [(_digest(text), self.window) for text in texts]
        with one_at_a_time():
            vectors = [self.recent.get(key) for key in keys]
            if new := [i for i, own in enumerate(vectors) if own is None]:
                with mixed_precision(self.model):
                    found = embed(self.model, [texts[i] for i in new], self.window, normalizes=True)
                for i, own in zip(new, found, strict=True):
                    vectors[i] = self.recent[keys[i]] = own.copy()  # a view would hold them all
        return np.array(vectors)


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=16).digest()


def load(
    name: str, revision: str | None, device: str, n_jobs: int | None, has_probes: bool = False
) -> NamedEncoder:
    """Return the encoder, at this revision if one is given. A changed folder is loaded again.

    Without the hub, a caller that `has_probes` may get a stand-in.
    """
    files = sorted(Path(name).rglob("*")) if Path(name).is_dir() else []
    key = name, device, *((own.absolute(), own.stat().st_mtime_ns) for own in files)
    with one_at_a_time():
        encoder = _loaded.pop(key, None)
        if (
            encoder is None
            or revision not in (None, encoder.revision)
            or (encoder.is_stand_in and not has_probes)
        ):
            encoder = _load(name, revision, device, n_jobs, has_probes)
        _loaded[key] = encoder
        if len(_loaded) > _MOST_LOADED:
            del _loaded[next(iter(_loaded))]
    return encoder


def has_gpu() -> bool:
    """Tell whether PyTorch can use a CUDA card."""
    try:
        import torch
    except ImportError:
        return False
    return bool(torch.cuda.is_available())


def _load(
    name: str, revision: str | None, device: str, n_jobs: int | None, has_probes: bool
) -> NamedEncoder:
    try:
        import sentence_transformers  # noqa: F401  # and with it PyTorch, whose threads are limited
    except ImportError as error:
        raise ImportError(
            f"The encoder {name!r} needs sentence-transformers. Install sknbon with its "
            "extra, [encoder]."
        ) from error
    is_stand_in = False
    with limit_torch(n_jobs):
        if Path(name).is_dir():
            model = open_folder(name, device)
            revision = None
        else:
            try:
                model, revision = open_from_hub(name, revision, device)
            except OSError:
                if not has_probes:
                    raise
                model = open_any_copy(name, revision, device)
                is_stand_in = True
        probes = embed(model, PROBES, None, normalizes=True)
    recent: Any = LRUCache(_MOST_BYTES_OF_VECTORS, lambda own: own.nbytes + _BYTES_AROUND_A_VECTOR)
    return NamedEncoder(model, revision, find_window(model), probes, is_stand_in, recent)
