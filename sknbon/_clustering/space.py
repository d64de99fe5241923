"""Space: the vectors in which texts are clustered."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sknbon._bag.documents import Documents
from sknbon._bag.selection import Lengths
from sknbon._bag.table import Table
from sknbon._clustering.features import Features
from sknbon._clustering.sample import Sample
from sknbon._embedding.centring import center_rows, mean_of_rows, normalize_rows
from sknbon._embedding.embedding import Embedding
from sknbon._embedding.tgnr import TGNRVectorizer
from sknbon._frames.records import Records
from sknbon._runtime.estimator import require_array
from sknbon._runtime.random import draw_seed

N_COMPONENTS = 128

_SHARE_OF_ENCODER = 0.65  # of a vector's squared length; the two beat either alone


@dataclass(frozen=True)
class Space:
    """A text's TGNR vector, beside that of any encoder. Both are centred, and the whole 1 long."""

    features: Features
    embedding: Embedding
    encoder_mean: np.ndarray | None

    @classmethod
    def learn(
        cls, sample: Sample, lengths: Lengths, generator: np.random.Generator, verbose: int
    ) -> Self:
        """Train TGNR on the sample."""
        texts = sample.records.joined
        features = Features.learn(sample, lengths)
        tgnr = TGNRVectorizer(
            n_components=N_COMPONENTS,
            min_df=1,
            weighting="tfidf",
            n_jobs=texts.n_jobs,
            random_state=draw_seed(generator) % 2**32,
            verbose=verbose,
        )
        whole = Embedding.of(tgnr.fit(features.find(texts)))
        embedding = whole.with_rows(*whole.compress(np.int8, None))
        encoded = sample.records.encoded
        if encoded is None:
            return cls(features, embedding, None)
        return cls(features, embedding, mean_of_rows([_unit(encoded)], encoded.shape[1]))

    @property
    def width(self) -> int:
        """The number of components in a vector."""
        own = self.embedding.table.values.shape[1]
        return own if self.encoder_mean is None else own + len(self.encoder_mean)

    def embed(self, records: Records) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's vector, and whether anything is known of the row."""
        texts = records.joined
        counts = self.features.find(texts)
        vectors = replace(self.embedding, n_jobs=texts.n_jobs).embed(counts)
        if self.encoder_mean is None:
            return vectors, np.diff(counts.indptr) > 0
        assert records.encoded is not None
        encoded = _unit(records.encoded)
        is_known = (np.diff(counts.indptr) > 0) | encoded.any(axis=1)
        center_rows(encoded, self.encoder_mean)
        parts = _SHARE_OF_ENCODER**0.5 * _unit(encoded), (1 - _SHARE_OF_ENCODER) ** 0.5 * vectors
        return _unit(np.hstack(parts)), is_known & _has_tokens(texts)

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        return {
            "features": self.features.to_arrays(),
            "vectors": self.embedding.table.values,
            "scales": self.embedding.table.scales,
            "ngram_weights": self.embedding.weights,
            "mean": self.embedding.mean,
            "encoder_mean": self.encoder_mean,
        }

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form."""
        features = Features.from_arrays(saved["features"])
        table = Table(saved["vectors"], saved["scales"])
        embedding = Embedding(table, saved["ngram_weights"], saved["mean"], True, 1)
        if saved["encoder_mean"] is not None:
            require_array("the encoder's mean", saved["encoder_mean"], (None,))
        return cls(features, embedding.check(len(features)), saved["encoder_mean"])


def _has_tokens(texts: Documents) -> np.ndarray:
    return np.diff(texts.tokens.offsets) > 0


def _unit(vectors: np.ndarray) -> np.ndarray:
    scaled = np.array(vectors, np.float32)
    normalize_rows(scaled)
    return scaled
