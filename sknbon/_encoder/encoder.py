"""The parameter ``encoder``: its check, its use, and what a fitted model keeps of it."""

import os
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.exceptions import NotFittedError

from sknbon._encoder.named import has_gpu, load
from sknbon._runtime.memory import require_memory
from sknbon._runtime.parameters import require
from sknbon._runtime.progress import Advance

NOT_SAVED = "<an object that was not saved>"  # takes its place in a saved, distilled model

_TEXTS_PER_CALL = 256
_MOST_DRIFT = 0.05  # of a probe's vector, whose length is 1; another device only rounds it


def is_named(encoder: Any) -> bool:
    """Tell a name or a folder from an object."""
    return isinstance(encoder, str | os.PathLike)


def check_encoder(encoder: Any) -> None:
    """Check the parameter, and load nothing."""
    if isinstance(encoder, str) and encoder == NOT_SAVED:
        raise ValueError(
            "A distilled model is saved without its encoder. To fit it again, pass one to "
            "set_params(encoder=...), or None."
        )
    has_method = hasattr(encoder, "encode") or hasattr(encoder, "transform")
    holds = bool(str(encoder).strip()) if is_named(encoder) else encoder is None or has_method
    expected = "a model's name or folder, a transformer, an object with encode, or None"
    require(holds and not isinstance(encoder, type | bytes), "encoder", encoder, expected)


class Fingerprint(NamedTuple):
    """What tells the encoder of a fit from others. Of an object, only the width is known."""

    width: int
    name: str | None = None
    revision: str | None = None
    probes: np.ndarray | None = None

    @classmethod
    def fit(
        cls, encoder: Any, texts: list[str], device: str, advance: Advance
    ) -> tuple[Self, np.ndarray]:
        """Return an encoder's fingerprint, and the vectors of some texts."""
        if not is_named(encoder):
            vectors = _encode(encoder, texts, advance)
            return cls(vectors.shape[1]), vectors
        if device == "cuda" and not has_gpu():
            raise RuntimeError("device='cuda' needs a GPU that PyTorch can use, for the encoder.")
        named = load(name := os.fspath(encoder), None, device)
        fingerprint = cls(named.probes.shape[1], name, named.revision, named.probes)
        return fingerprint, _encode(named, texts, advance)

    def encode(self, encoder: Any, texts: list[str], device: str) -> np.ndarray:
        """Return the vectors of some texts, unless this is not the encoder of the fit."""
        require(encoder is not None, "encoder", encoder, "the one that this model was fitted with")
        if not texts:
            return np.zeros((0, self.width), np.float32)
        if is_named(encoder):
            name, device = os.fspath(encoder), "cuda" if device == "cuda" and has_gpu() else "cpu"
            encoder = load(name, self.revision if name == self.name else None, device)
            if self.probes is not None and not _are_alike(self.probes, encoder.probes):
                raise ValueError(
                    f"The encoder {name!r} is not the one that this model was fitted with: it "
                    "gives other vectors. Pass the folder of that one to set_params(encoder=...), "
                    "or fit again."
                )
        vectors = _encode(encoder, texts, lambda fraction: None)
        if vectors.shape[1] != self.width:
            raise ValueError(
                f"The encoder gives vectors of {vectors.shape[1]} numbers, but in the fit they "
                f"had {self.width}. Use the same encoder, or fit again."
            )
        return vectors

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        return self._asdict()

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form."""
        return cls(**saved)


def _are_alike(ones: np.ndarray, others: np.ndarray) -> bool:
    return ones.shape == others.shape and np.linalg.norm(ones - others, axis=1).max() < _MOST_DRIFT


def _encode(encoder: Any, texts: list[str], advance: Advance) -> np.ndarray:
    """Encode each distinct text once. Those of like length go together, which saves padding."""
    distinct = sorted(dict.fromkeys(texts), key=len, reverse=True)
    vectors = np.zeros((0, 0), np.float32)
    for first in range(0, len(distinct), _TEXTS_PER_CALL):
        batch = distinct[first : first + _TEXTS_PER_CALL]
        found = _call(encoder, batch, vectors.shape[1] if first else None)
        if not first:
            shape = len(distinct), found.shape[1]
            purpose = f"Encoding {len(texts):,} texts in {shape[1]:,} numbers each"
            require_memory(8 * len(texts) * shape[1], purpose, "Use a narrower encoder.")
            vectors = np.empty(shape, np.float32)
        vectors[first : first + len(batch)] = found
        advance(len(batch) / len(distinct))
    places = {text: i for i, text in enumerate(distinct)}
    return vectors[[places[text] for text in texts]]


def _call(encoder: Any, texts: list[str], width: int | None) -> np.ndarray:
    try:
        found = encoder.encode(texts) if hasattr(encoder, "encode") else encoder.transform(texts)
    except NotFittedError as error:
        raise NotFittedError(
            "The encoder is used as it is, so fit it first. In a search's grid, wrap it in "
            "FrozenEstimator."
        ) from error
    vectors = np.asarray(found.toarray() if sparse.issparse(found) else found, np.float32)
    if vectors.ndim != 2 or vectors.shape != (len(texts), width or max(1, vectors.shape[1])):
        raise ValueError(
            f"The encoder must give each text a vector of the same length, but for "
            f"{len(texts)} texts it gave the shape {vectors.shape}."
        )
    if not (is_finite := np.isfinite(vectors).all(axis=1)).all():
        raise ValueError(
            f"The encoder gave NaN or infinity for {texts[is_finite.argmin()][:60]!r}."
        )
    return vectors
