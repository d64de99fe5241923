"""What "auto" and each preset come to, for the training texts at hand."""

from typing import Any

import numpy as np

from sknbon._bag.documents import Documents
from sknbon._bag.selection import Lengths, check_range
from sknbon._blend.linear_member import LinearMember
from sknbon._blend.members import Member, Task
from sknbon._blend.vector_member import VectorMember
from sknbon._embedding.tgnr import TGNRVectorizer

_LONG_TEXT = 100  # tokens
_TOKENS_PER_CLASS_FOR_WORDS_ALONE = 1_000_000


def check_lengths(estimator: Any) -> tuple[Any, Any]:
    """Return ``ngram_range`` and ``char_ngram_range``, each as a tuple, "auto" or None."""
    words, characters = estimator.ngram_range, estimator.char_ngram_range
    if not _is_auto(words):
        words = check_range("ngram_range", words, "auto")
    if not _is_auto(characters) and characters is not None:
        characters = check_range("char_ngram_range", characters, "auto", None)
    return words, characters


def choose_lengths(estimator: Any, documents: Documents, n_classes: int) -> Lengths:
    """Resolve "auto". Where a class has much long text, trigrams pay and subwords do not."""
    words, characters = check_lengths(estimator)
    is_rich = documents.n_tokens >= _TOKENS_PER_CLASS_FOR_WORDS_ALONE * n_classes
    is_rich &= has_long_texts(documents)
    if _is_auto(words):
        words = (1, 3) if is_rich else (1, 2)
    if _is_auto(characters):
        characters = None if is_rich else (2, 5)
    return Lengths(words, characters)


def choose_members(task: Task, lengths: Lengths) -> list[Member]:
    """Return the members of the blend. The linear one is the first."""
    members: list[Member] = [LinearMember(task, lengths)]
    if task.unlabeled is not None:
        members.append(VectorMember(task, _small_tgnr(task, lengths)))
    return members


def has_long_texts(documents: Documents) -> bool:
    """Tell whether the texts are paragraphs and more, and not sentences."""
    return bool(np.median(np.diff(documents.tokens.offsets)) >= _LONG_TEXT)


def _small_tgnr(task: Task, lengths: Lengths) -> TGNRVectorizer:
    documents = task.documents
    n_tokens = documents.n_tokens + (task.unlabeled.n_tokens if task.unlabeled else 0)
    n_texts = len(documents) + len(task.unlabeled or ())
    is_long = has_long_texts(documents)
    return TGNRVectorizer(
        ngram_range=(1, 3) if is_long else lengths.words,
        char_ngram_range=None if is_long else lengths.characters,
        min_df=1 if n_texts < 100 else 2 if n_tokens < 5_000_000 else 5,
        n_components=128,
        weighting="nb",
        n_jobs=documents.n_jobs,
        random_state=int(task.generator.integers(2**32)),
    )


def _is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"
