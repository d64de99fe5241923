"""Documents: texts that are tokenized and counted once, however many estimators read them.

Every estimator takes them as ``X``. That is private: whoever passes them must have read
them with the text parameters of the estimator that gets them.
"""

import dataclasses
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import sparse

from sknbon._bag.bags import Bags, LocalBags
from sknbon._bag.counting import can_count_at_once, learn_and_count, learn_vocabulary
from sknbon._bag.selection import Lengths, Selection
from sknbon._bag.vocabulary import NgramVocabulary, check_counts
from sknbon._text.analyzer import Analyzer
from sknbon._text.corpus import Corpus
from sknbon._text.tokens import Reading, Tokens


class BaseDocuments(ABC):
    """What a fit asks of tokenized texts, on this machine or on a cluster."""

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def n_tokens(self) -> int:
        """The number of tokens in all the texts."""

    @property
    @abstractmethod
    def reading(self) -> Reading:
        """How the texts were read."""

    @abstractmethod
    def learn(self, lengths: Lengths, selection: Selection) -> NgramVocabulary:
        """Return the n-grams and subwords that `selection` chooses."""

    def learn_to_count(self, lengths: Lengths, selection: Selection) -> NgramVocabulary:
        """Do as `learn` does, for a caller that will ask for the vocabulary's counts or bags."""
        return self.learn(lengths, selection)

    @abstractmethod
    def map_tokens(self, function: Callable[[Tokens], Tokens]) -> "BaseDocuments":
        """Return the same texts in other tokens."""

    @abstractmethod
    def bags(self, vocabulary: NgramVocabulary) -> Bags:
        """Return which n-grams of a vocabulary are in which texts."""


class Documents(BaseDocuments):
    """Tokens in memory, and the vocabularies and counts that have been made from them.

    Callers share what is remembered, so they must not change it.
    """

    def __init__(self, tokens: Tokens, n_jobs: int | None) -> None:
        self.tokens, self.n_jobs = tokens, n_jobs
        self._vocabularies: dict[object, NgramVocabulary] = {}
        self._counts: dict[object, sparse.csr_array] = {}
        self._early_counts: dict[object, sparse.csr_array] = {}  # until `count` gives them a type

    def __len__(self) -> int:
        return len(self.tokens)

    @property
    def n_tokens(self) -> int:
        return len(self.tokens.ids)

    @property
    def reading(self) -> Reading:
        return self.tokens.reading

    def learn(self, lengths: Lengths, selection: Selection) -> NgramVocabulary:
        key = lengths, selection
        if key not in self._vocabularies:
            self._vocabularies[key] = learn_vocabulary(self.tokens, *key, self.n_jobs)
        return self._vocabularies[key]

    def learn_to_count(self, lengths: Lengths, selection: Selection) -> NgramVocabulary:
        key = lengths, selection
        if key not in self._vocabularies and can_count_at_once(self.tokens, *key):
            vocabulary, counts = learn_and_count(self.tokens, lengths.words, selection, self.n_jobs)
            self._vocabularies[key], self._early_counts[vocabulary.key] = vocabulary, counts
        return self.learn(*key)

    def map_tokens(self, function: Callable[[Tokens], Tokens]) -> "Documents":
        return Documents(function(self.tokens), self.n_jobs)

    def bags(self, vocabulary: NgramVocabulary) -> LocalBags:
        return LocalBags(functools.partial(self.count, vocabulary))

    def count(self, vocabulary: NgramVocabulary, dtype: Any = bool) -> sparse.csr_array:
        """Return how often each n-gram is in each text; by default, only whether it is."""
        key = vocabulary.key, np.dtype(dtype)
        if (early := self._early_counts.pop(vocabulary.key, None)) is not None:
            check_counts(early.data, dtype)
            early.data = early.data.astype(dtype)
            self._counts[key] = early
        elif key not in self._counts:
            self._counts[key] = self._count(vocabulary, dtype)
        return self._counts[key]

    def select(self, rows: np.ndarray) -> "Documents":
        """Return some of the texts, with their rows of the counts that are remembered."""
        return _Selected(self.tokens.select(rows), self.n_jobs, self._counts, rows)

    def followed_by(self, more: Self) -> "Documents":
        """Return these texts and then `more`. Counting those counts these too."""
        return _Joined(self, more)

    def _count(self, vocabulary: NgramVocabulary, dtype: Any) -> sparse.csr_array:
        return vocabulary.count(self.tokens, self.n_jobs, dtype)


class _Selected(Documents):
    def __init__(
        self, tokens: Tokens, n_jobs: int | None, whole: dict[object, Any], rows: np.ndarray
    ) -> None:
        super().__init__(tokens, n_jobs)
        self._whole, self._rows = whole, rows

    def _count(self, vocabulary: NgramVocabulary, dtype: Any) -> sparse.csr_array:
        known = self._whole.get((vocabulary.key, np.dtype(dtype)))
        return super()._count(vocabulary, dtype) if known is None else known[self._rows]


class _Joined(Documents):
    def __init__(self, first: Documents, more: Documents) -> None:
        tokens = Tokens.concatenate([first.tokens, more.tokens])
        super().__init__(dataclasses.replace(tokens, reading=first.tokens.reading), first.n_jobs)
        self._first, self._more = first, more.tokens

    def learn_to_count(self, lengths: Lengths, selection: Selection) -> NgramVocabulary:
        return self.learn(lengths, selection)

    def _count(self, vocabulary: NgramVocabulary, dtype: Any) -> sparse.csr_array:
        more = vocabulary.count(self._more, self.n_jobs, dtype)
        return sparse.vstack([self._first.count(vocabulary, dtype), more], format="csr")


def read(X: Any, analyzer: Analyzer, name: str = "X") -> Documents:
    """Check and tokenize texts to transform or to predict for."""
    return X if isinstance(X, Documents) else Documents(analyzer.read(X, name), analyzer.n_jobs)


@functools.singledispatch
def read_for_fit(X: Any, analyzer: Analyzer) -> Any:
    """Return the `Documents` of training texts.

    `sknbon.distributed` registers its partitions, which give other `BaseDocuments`.
    """
    if isinstance(X, Documents):
        return X
    return Documents(analyzer.read_for_fit(X), analyzer.n_jobs)


def read_unlabeled(corpus: object, analyzer: Analyzer) -> Documents | None:
    """Tokenize ``X_unlabeled``, if there is any."""
    if corpus is None or isinstance(corpus, Documents):
        return corpus
    documents = read(corpus, analyzer, "X_unlabeled")
    if not len(documents):
        raise ValueError("X_unlabeled holds no texts. Check its source, or leave it out.")
    return documents


def check_unlabeled(corpus: object) -> None:
    """Refuse an ``X_unlabeled`` of the wrong type, before any text is read."""
    if not isinstance(corpus, Corpus | Documents | None):
        raise ValueError(
            f"X_unlabeled must be a Corpus; got a {type(corpus).__name__}, which "
            "cross-validation might cut along with X. Pass sknbon.Corpus(texts)."
        )
