"""Fingerprint: what a fitted model keeps of its encoder, to find it and to tell it from others."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from sknbon._encoder.changes import Changes
from sknbon._encoder.encoder import Encoder, are_alike
from sknbon._encoder.hub import PROBES
from sknbon._encoder.named import has_gpu, load
from sknbon._encoder.parameter import is_named
from sknbon._runtime.parameters import require

_WORDS_IN_A_PROBE = 20
_MOST_DRIFT = 0.05  # of a probe's vector, for its length; another device only rounds it


class Fingerprint(NamedTuple):
    """The last four are from format version 5, as are the probes of an object."""

    width: int
    name: str | None = None
    revision: str | None = None
    probes: np.ndarray | None = None  # the vectors of the `probe_texts`
    probe_texts: Sequence[str] = PROBES
    folder: str | None = None  # the whole path, if the name is one
    window: int | None = None  # from `find_window`; None cuts a long text
    changes: Changes | None = None  # if it was tuned; the probes are of the model without them

    @classmethod
    def take(cls, given: Any, encoder: Encoder, width: int, words: Collection[str]) -> Self:
        """Return that of the encoder that was `given`.

        An object may know no word of the usual probes, so it gets one of some `words` that the
        model spells anyway.
        """
        if not is_named(given):
            few = sorted(words)[:: 1 + len(words) // _WORDS_IN_A_PROBE]
            texts = [*PROBES, " ".join(few)] if few else PROBES
            texts = [text for text in texts if _is_repeatable(encoder, text)]
            probes = encoder.encode(texts) if texts else None
            return cls(width, probes=probes, probe_texts=texts, window=encoder.window)
        name = os.fspath(given)
        named = encoder.source
        folder = str(Path(name).absolute()) if Path(name).is_dir() else None
        return cls(width, name, named.revision, named.probes, PROBES, folder, named.window)

    def encode(self, given: Any, texts: list[str], device: str, n_jobs: int | None) -> np.ndarray:
        """Return the vectors of some texts, unless this is not the encoder of the fit."""
        require(given is not None, "encoder", given, "the one that this model was fitted with")
        if not texts:
            return np.zeros((0, self.width), np.float32)
        if is_named(given):
            encoder = self._load(os.fspath(given), device, n_jobs)
        else:
            encoder = Encoder(given, n_jobs, self.window)
        vectors = (self.changes.apply_once(encoder) if self.changes else encoder).encode(texts)
        if vectors.shape[1] != self.width:
            raise ValueError(
                f"The encoder gives vectors of {vectors.shape[1]} numbers, but in the fit they "
                f"had {self.width}. Use the same encoder, or fit again."
            )
        if not is_named(given) and not self._has_probes_of(encoder):
            raise ValueError(
                "The encoder gives other vectors than it did in the fit, as it would after a new "
                "fit of its own. Pass the earlier one to set_params(encoder=...), or fit again."
            )
        return vectors

    def _load(self, name: str, device: str, n_jobs: int | None) -> Encoder:
        revision = self.revision if name == self.name else None
        if name == self.name and self.folder and Path(self.folder).is_dir():
            name = self.folder
        device = "cuda" if device == "cuda" and has_gpu() else "cpu"
        named = load(name, revision, device, n_jobs, has_probes=self.probes is not None)
        encoder = Encoder(named._replace(window=self.window), n_jobs)
        if self.name is None:  # the fit had an object, whose probes are others
            is_same = self._has_probes_of(encoder)
        else:
            is_same = self.probes is None or are_alike(self.probes, named.probes, _MOST_DRIFT)
        if not is_same or self.window not in (None, named.window):
            raise ValueError(
                f"The encoder {name!r} is not the one that this model was fitted with: it gives "
                "other vectors. Pass the folder of that one to set_params(encoder=...), or to "
                "--encoder on the command line; or fit again."
            )
        return encoder

    def _has_probes_of(self, encoder: Encoder) -> bool:
        if self.probes is None:
            return True
        return are_alike(self.probes, encoder.encode([*self.probe_texts]), _MOST_DRIFT)

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        return self._asdict() | {"changes": self.changes and self.changes.to_arrays()}

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form."""
        changes = saved.get("changes")
        return cls(**saved)._replace(changes=changes and Changes.from_arrays(changes))


def _is_repeatable(encoder: Encoder, text: str) -> bool:
    """Tell whether an object gives a text one vector. It may draw them, or look them up."""
    try:
        return are_alike(encoder.encode([text]), encoder.encode([text]), _MOST_DRIFT / 10)
    except (LookupError, ValueError):
        return False
