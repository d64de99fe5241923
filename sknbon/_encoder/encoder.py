"""Encoder: a named model or the user's object, ready to turn many texts into checked vectors."""

import os
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.exceptions import NotFittedError

from sknbon._encoder.named import NamedEncoder, has_gpu, load
from sknbon._encoder.parameter import check_tunable, is_named
from sknbon._encoder.torch_threads import limit_torch
from sknbon._encoder.transformer import embed, find_window, is_transformer
from sknbon._runtime.memory import require_memory
from sknbon._runtime.progress import Advance

_TEXTS_PER_CALL = 256


@dataclass(frozen=True)
class Encoder:
    """`source` is a `NamedEncoder`, the user's object, or a tuned copy of either."""

    source: Any
    n_jobs: int | None
    window: int | None = None  # of a SentenceTransformer object; a named one has its own

    @classmethod
    def for_fit(cls, encoder: Any, device: str, n_jobs: int | None) -> Self:
        """Load it, if it is named."""
        if not is_named(encoder):
            return cls(encoder, n_jobs, find_window(encoder) if is_transformer(encoder) else None)
        if device == "cuda" and not has_gpu():
            raise RuntimeError("device='cuda' needs a GPU that PyTorch can use, for the encoder.")
        return cls(load(os.fspath(encoder), None, device, n_jobs), n_jobs)

    @property
    def is_transformer(self) -> bool:
        """Whether it is a sentence-transformers model, by name or as an object."""
        return isinstance(self.source, NamedEncoder) or is_transformer(self.source)

    def transformer(self) -> tuple[Any, int | None]:
        """Return the sentence-transformers model, and its window."""
        if isinstance(self.source, NamedEncoder):
            return self.source.model, self.source.window
        check_tunable(self.source)
        return self.source, self.window

    def encode(
        self, texts: list[str], advance: Advance = lambda fraction: None, width: int | None = None
    ) -> np.ndarray:
        """Encode each distinct text once. Those of like length go together, which saves padding.

        Any `width` is that of earlier vectors, which these must have too.
        """
        distinct = sorted(dict.fromkeys(texts), key=len, reverse=True)
        vectors = np.zeros((0, 0), np.float32)
        for first in range(0, len(distinct), _TEXTS_PER_CALL):
            batch = distinct[first : first + _TEXTS_PER_CALL]
            found = _check_vectors(self._call(batch), batch, width)
            if not first:
                width = found.shape[1]
                purpose = f"Encoding {len(texts):,} texts in {width:,} numbers each"
                require_memory(8 * len(texts) * width, purpose, "Use a narrower encoder.")
                vectors = np.empty((len(distinct), width), np.float32)
            vectors[first : first + len(batch)] = found
            advance(len(batch) / len(distinct))
        places = {text: i for i, text in enumerate(distinct)}
        return vectors[[places[text] for text in texts]]

    def _call(self, texts: list[str]) -> Any:
        source = self.source
        try:
            with limit_torch(self.n_jobs):
                if is_transformer(source):
                    return embed(source, texts, self.window, normalizes=False)
                return (
                    source.encode(texts) if hasattr(source, "encode") else source.transform(texts)
                )
        except NotFittedError as error:
            raise NotFittedError(
                "The encoder is used as it is, so fit it first. In a search's grid, wrap it in "
                "FrozenEstimator."
            ) from error


def are_alike(ones: np.ndarray, others: np.ndarray, drift: float) -> bool:
    """Tell whether each vector has moved by at most this share of its length."""
    if ones.shape != others.shape:
        return False
    gaps = np.linalg.norm(ones - others, axis=1)
    return bool((gaps <= drift * np.linalg.norm(ones, axis=1)).all())


def _check_vectors(found: Any, texts: list[str], width: int | None) -> np.ndarray:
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
