"""Space: the vectors in which texts are clustered."""

import contextlib
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from sknbon._bag.documents import Documents
from sknbon._bag.selection import Lengths, NoNgramError, Selection
from sknbon._bag.table import Table
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._clustering.sample import Sample
from sknbon._embedding.centring import center_rows, mean_of_rows, normalize_rows
from sknbon._embedding.embedding import Embedding
from sknbon._embedding.tgnr import TGNRVectorizer
from sknbon._frames.records import Records
from sknbon._runtime.estimator import require_array
from sknbon._runtime.random import draw_seed

N_COMPONENTS = 128

_MOST_FEATURES = 300_000
_SHARE_OF_ENCODER = 0.65  # of a vector's squared length; the two beat either alone


@dataclass(frozen=True)
class Space:
    """A text's TGNR vector, beside that of any encoder. Both are centred, and the whole 1 long."""

    vocabulary: NgramVocabulary
    embedding: Embedding
    encoder_mean: np.ndarray | None

    @classmethod
    def learn(
        cls, sample: Sample, lengths: Lengths, generator: np.random.Generator, verbose: int
    ) -> Self:
        """Train TGNR on the sample."""
        texts = sample.records.joined
        vocabulary, counts = _choose_features(sample, lengths)
        tgnr = TGNRVectorizer(
            n_components=N_COMPONENTS,
            min_df=1,
            weighting="tfidf",
            n_jobs=texts.n_jobs,
            random_state=draw_seed(generator) % 2**32,
            verbose=verbose,
        )
        whole = Embedding.of(tgnr.fit(counts))
        embedding = whole.with_rows(*whole.compress(np.int8, None))
        encoded = sample.records.encoded
        if encoded is None:
            return cls(vocabulary, embedding, None)
        return cls(vocabulary, embedding, mean_of_rows([_unit(encoded)], encoded.shape[1]))

    @property
    def width(self) -> int:
        """The number of components in a vector."""
        own = self.embedding.table.values.shape[1]
        return own if self.encoder_mean is None else own + len(self.encoder_mean)

    def embed(self, records: Records) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's vector, and whether anything is known of the row."""
        texts = records.joined
        counts = texts.count(self.vocabulary)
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
            "vocabulary": self.vocabulary.to_arrays(),
            "vectors": self.embedding.table.values,
            "scales": self.embedding.table.scales,
            "ngram_weights": self.embedding.weights,
            "mean": self.embedding.mean,
            "encoder_mean": self.encoder_mean,
        }

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form."""
        vocabulary = NgramVocabulary.from_arrays(saved["vocabulary"])
        table = Table(saved["vectors"], saved["scales"])
        embedding = Embedding(table, saved["ngram_weights"], saved["mean"], True, 1)
        if saved["encoder_mean"] is not None:
            require_array("the encoder's mean", saved["encoder_mean"], (None,))
        return cls(vocabulary, embedding.check(len(vocabulary)), saved["encoder_mean"])


def _choose_features(sample: Sample, lengths: Lengths) -> tuple[NgramVocabulary, sparse.csr_array]:
    """Return those that two sources share, with their counts: a saved model spells them.

    Where half of the texts would then have none, the texts can be told apart only by all.
    """
    texts = sample.records.joined
    with contextlib.suppress(NoNgramError):
        vocabulary = texts.learn(lengths, Selection(2, len(texts), _MOST_FEATURES, True))
        shared = np.flatnonzero(sample.find_shared(vocabulary))
        counts = texts.count(vocabulary)[:, shared]
        if np.count_nonzero(np.diff(counts.indptr)) > len(texts) / 2:
            return vocabulary.select(shared), counts
    vocabulary = texts.learn(lengths, Selection(1, len(texts), _MOST_FEATURES, True))
    return vocabulary, texts.count(vocabulary)


def _has_tokens(texts: Documents) -> np.ndarray:
    return np.diff(texts.tokens.offsets) > 0


def _unit(vectors: np.ndarray) -> np.ndarray:
    scaled = np.array(vectors, np.float32)
    normalize_rows(scaled)
    return scaled
