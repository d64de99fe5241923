"""A sentence-transformers model, by its name on the hub or its folder. A process loads it once."""

import threading
from pathlib import Path
from typing import Any

import numpy as np

# Their vectors are saved with a model, to tell another encoder of the same name. Never change them.
_PROBES = ["The parcel arrived two days late.", "¿Dónde está mi tarjeta? 42", "退款 refund возврат"]
_MOST_LOADED = 2

_lock = threading.RLock()  # a tokenizer refuses two callers at once
_loaded: dict[tuple[Any, ...], "NamedEncoder"] = {}


class NamedEncoder:
    """A loaded model. `revision` is its commit on the hub, or None for a folder."""

    def __init__(self, name: str, revision: str | None, device: str) -> None:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise ImportError(
                f"The encoder {name!r} needs sentence-transformers. Install sknbon with its "
                "extra, [encoder]."
            ) from error
        settings: Any = {"revision": revision, "device": device, "trust_remote_code": False}
        try:  # the cache first, which spares asking the hub about every file
            self._model = SentenceTransformer(name, local_files_only=True, **settings)
        except OSError:
            self._model = _download(SentenceTransformer, name, settings)
        self.revision = None if Path(name).is_dir() else revision or _cached_revision(name)
        self.probes = self.encode(_PROBES)

    def encode(self, texts: list[str]) -> np.ndarray:
        """Return a vector of length 1 for each text."""
        # Half a surrogate pair would stop the tokenizer.
        texts = [text.encode("utf-8", "replace").decode() for text in texts]
        with _lock:
            vectors = self._model.encode(texts, normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vectors, np.float32)


def load(name: str, revision: str | None, device: str) -> NamedEncoder:
    """Return the encoder, at this revision if one is given. A changed folder is loaded again."""
    files = sorted(Path(name).rglob("*")) if Path(name).is_dir() else []
    key = name, device, *((own.absolute(), own.stat().st_mtime_ns) for own in files)
    with _lock:
        encoder = _loaded.pop(key, None)
        if encoder is None or revision not in (None, encoder.revision):
            encoder = NamedEncoder(name, revision, device)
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


def _download(kind: Any, name: str, settings: dict[str, Any]) -> Any:
    try:
        return kind(name, **settings)
    except OSError as error:
        raise OSError(
            f"The encoder {name!r} cannot be loaded. It is not a folder that holds a model, there "
            "is no cached copy, and the download failed: there is no network, or the Hugging Face "
            "hub has no such model. Check the name, or pass the folder of a saved copy."
        ) from error


def _cached_revision(name: str) -> str | None:
    from huggingface_hub import try_to_load_from_cache

    for repository in name, f"sentence-transformers/{name}":
        for file in "modules.json", "config.json":
            if isinstance(path := try_to_load_from_cache(repository, file), str):
                return Path(path).parent.name
    return None
