"""Open a sentence-transformers model from a folder, the hub's cache or the hub, and only whole.

Where a file is missing, the library falls back on defaults without a word.
"""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from sknbon._encoder.transformer import embed

# Their vectors are saved with a model, to tell another encoder of the same name. Never change them.
PROBES = ["The parcel arrived two days late.", "¿Dónde está mi tarjeta? 42", "退款 refund возврат"]

_MOST_ROUNDING = 1e-3


class UnusableEncoderError(ValueError):
    """No download would mend it."""


def open_folder(folder: str, device: str) -> Any:
    """Return the model in a folder."""
    try:
        return _open(folder, device=device, local_files_only=True)
    except (OSError, TypeError) as error:
        raise OSError(f"The folder {folder!r} holds no whole encoder: {error}") from error


def open_from_hub(name: str, revision: str | None, device: str) -> tuple[Any, str | None]:
    """Return a model and its commit. The cache comes first, which spares asking the hub."""
    from huggingface_hub import model_info

    repository = _repository_of(name)
    model = None
    if _has_settings(repository, revision):
        model = _open_cached(repository, revision, device)
    if model is None:
        try:
            model_info(repository, revision=revision)  # without the hub, it would use the cache
        except Exception as error:  # each HTTP client has errors of its own
            raise _not_found(name) from error
        try:
            model = _open(repository, revision=revision, device=device)
        except (OSError, TypeError) as error:
            raise _not_found(name) from error
    return model, revision or _cached_commit(repository)


def open_any_copy(name: str, revision: str | None, device: str) -> Any:
    """Return a cached copy at any commit, which may lack settings. The caller must check it."""
    for commit in dict.fromkeys([revision, None]):
        if (model := _open_cached(_repository_of(name), commit, device)) is not None:
            return model
    raise _not_found(name)


def _open_cached(repository: str, revision: str | None, device: str) -> Any:
    """Return None unless the cached copy opens. A missing file can raise any of three errors."""
    try:
        return _open(repository, revision=revision, device=device, local_files_only=True)
    except UnusableEncoderError:
        raise
    except (OSError, TypeError, ValueError):
        return None


def _open(name: str, **settings: Any) -> Any:
    import torch
    from sentence_transformers import SentenceTransformer

    def load() -> Any:
        try:
            return SentenceTransformer(name, trust_remote_code=False, **settings)
        except ValueError as error:
            if "trust_remote_code" not in str(error):
                raise
            raise _needs_code(name, "it needs the code in its own repository") from None

    with torch.random.fork_rng(devices=[]):
        before = torch.get_rng_state()
        model = load()
        _require_words(model)
        # Some weights were drawn. They do no harm if they are then loaded, or are never used.
        if not torch.equal(before, torch.get_rng_state()):
            one, other = (embed(own, PROBES, None, normalizes=True) for own in (model, load()))
            if not np.allclose(one, other, atol=_MOST_ROUNDING):
                raise _needs_code(name, "some of its weights are left random")
    return model


def _require_words(model: Any) -> None:
    tokenizer: Any = getattr(model, "tokenizer", None)
    marks = getattr(tokenizer, "added_tokens_decoder", None)
    if marks is not None and len(tokenizer) <= len(marks) + 1:  # some add a mark for a space
        raise OSError("its tokenizer has no vocabulary.")


def _needs_code(name: str, fault: str) -> UnusableEncoderError:
    return UnusableEncoderError(
        f"The encoder {name!r} cannot be loaded, as {fault}. sknbon never runs a repository's "
        "code. Choose another model; or load this one yourself, and pass the object as encoder."
    )


def _not_found(name: str) -> OSError:
    return OSError(
        f"The encoder {name!r} cannot be loaded. It is not a folder that holds a model, there is "
        "no whole cached copy, and the download failed: there is no network, or the Hugging Face "
        "hub has no such model. Check the name, or pass the folder of a saved copy as encoder "
        "(--encoder on the command line)."
    )


def _repository_of(name: str) -> str:
    from huggingface_hub.utils import HFValidationError, validate_repo_id
    from sentence_transformers.util import ORIGINAL_TRANSFORMER_MODELS

    try:
        validate_repo_id(name)
    except HFValidationError:  # the path of a folder that is gone
        raise _not_found(name) from None
    is_complete = "/" in name or name.lower() in ORIGINAL_TRANSFORMER_MODELS
    return name if is_complete else f"sentence-transformers/{name}"


def _look_up(repository: str, file: str, revision: str | None) -> Any:
    """Return a cached file's path; a mark if the hub has said that there is none; or else None."""
    from huggingface_hub import try_to_load_from_cache

    cache = os.getenv("SENTENCE_TRANSFORMERS_HOME")
    return try_to_load_from_cache(repository, file, cache_dir=cache, revision=revision)


def _has_settings(repository: str, revision: str | None) -> bool:
    """Tell whether the cache knows of every file that has a silent default."""
    listing = _look_up(repository, "modules.json", revision)
    files = ["modules.json", "tokenizer_config.json"]
    if isinstance(listing, str):
        modules = json.loads(Path(listing).read_bytes())
        folders = [own["path"] for own in modules if own["type"].endswith(".Transformer")]
        names = "sentence_bert_config.json", "tokenizer_config.json"
        files = [Path(folder, name).as_posix() for folder in folders for name in names]
    return all(_look_up(repository, file, revision) is not None for file in files)


def _cached_commit(repository: str) -> str | None:
    for file in "modules.json", "config.json":
        if isinstance(path := _look_up(repository, file, None), str):
            return Path(path).parent.name
    return None
