"""What "auto" and each preset come to, for the training texts at hand."""

from typing import Any

import numpy as np

from sknbon._bag.documents import Documents
from sknbon._bag.selection import Lengths, check_range
from sknbon._blend.cnn_member import FEWEST_COMPONENTS, CNNMember, count_region_components
from sknbon._blend.folds import is_wide
from sknbon._blend.linear_member import LinearMember, is_much_work
from sknbon._blend.members import Member, Task
from sknbon._blend.pretrained_member import PretrainedMember
from sknbon._blend.vector_member import VectorMember
from sknbon._cnn.network.layout import Architecture
from sknbon._cnn.training.loop import Schedule
from sknbon._cnn.training.trainer import Recipe, count_epochs
from sknbon._embedding.tgnr import TGNRVectorizer
from sknbon._supervised.targets import Targets

_SUBWORDS, _ONE_LENGTH = (2, 5), (2, 4)  # characters: the usual range, and the limits of one length
_MANY_CLASSES = 10
_FEWEST_BATCHES = 20  # in an epoch
_LARGE_CORPUS = 5_000_000  # tokens
_LONG_TEXT = 100  # tokens
_TOKENS_OF_A_RICH_CLASS = 1_000_000
_MOST_TOKENS_FOR_OWN_REGIONS = 20_000_000  # each takes 128 bytes


def check_lengths(estimator: Any) -> tuple[Any, Any]:
    """Return ``ngram_range`` and ``char_ngram_range``, each as a tuple, "auto" or None."""
    words, characters = estimator.ngram_range, estimator.char_ngram_range
    if not _is_auto(words):
        words = check_range("ngram_range", words, "auto")
    if not _is_auto(characters) and characters is not None:
        characters = check_range("char_ngram_range", characters, "auto", None)
    return words, characters


def choose_lengths(
    estimator: Any, sizes: np.ndarray, word_sizes: np.ndarray, targets: Targets
) -> Lengths:
    """Resolve "auto", given the `Survey` of the texts.

    Where a class has much long text, trigrams pay and subwords do not. Many classes of long
    texts need only the subwords that are about as long as the language's words.
    """
    words, characters = check_lengths(estimator)
    is_rich = _is_rich(sizes, len(targets.labels.classes))
    if _is_auto(words):
        words = (1, 3) if is_rich else (1, 2)
    if _is_auto(characters):
        characters = None if is_rich else _SUBWORDS
        if characters and sizes.mean() >= _LONG_TEXT and is_much_work(sizes.sum(), targets):
            mean = word_sizes @ np.arange(len(word_sizes)) / max(1, word_sizes.sum())
            characters = (int(np.clip(mean, *_ONE_LENGTH)),) * 2
    return Lengths(words, characters)


def choose_members(task: Task, lengths: Lengths, preset: str, device: str) -> list[Member]:
    """Return the members that learn from the real labels. The linear one is the first."""
    members: list[Member] = [LinearMember(task, lengths), *_pretrained(task)]
    is_accurate = preset == "accurate" and not is_wide(task.targets)  # a CNN's top layer is dense
    # An encoder knows more of the words than TGNR would learn from the unlabeled texts.
    learns_words = task.unlabeled is not None and (is_accurate or task.records.encoded is None)
    if learns_words or (is_accurate and has_long_texts(task.documents)):
        members.append(VectorMember(task, _tgnr(task, lengths, is_accurate)))
    if is_accurate:
        has_regions = task.unlabeled is not None or (
            _is_rich(np.diff(task.documents.tokens.offsets), len(task.targets.labels.classes))
            and task.documents.n_tokens <= _MOST_TOKENS_FOR_OWN_REGIONS
        )
        members.append(CNNMember(task, _cnn(task, lengths, device, has_regions), has_regions))
    return members


def choose_students(task: Task, lengths: Lengths, distill: bool) -> list[Member]:
    """Return the members that also learn from a teacher's guesses."""
    return [LinearMember(task, lengths), *([] if distill else _pretrained(task))]


def _pretrained(task: Task) -> list[Member]:
    columns = [None] * (task.records.encoded is not None) + [*range(len(task.records.vectors))]
    return [PretrainedMember(task, column) for column in columns]


def has_long_texts(documents: Documents) -> bool:
    """Tell whether the texts are paragraphs and more, and not sentences."""
    return bool(np.median(np.diff(documents.tokens.offsets)) >= _LONG_TEXT)


def _is_rich(sizes: np.ndarray, n_classes: int) -> bool:
    """Tell it from the number of tokens in each text."""
    return bool(
        sizes.sum() >= _TOKENS_OF_A_RICH_CLASS * n_classes and np.median(sizes) >= _LONG_TEXT
    )


def _tgnr(task: Task, lengths: Lengths, is_accurate: bool) -> TGNRVectorizer:
    documents, is_long = task.documents, has_long_texts(task.documents)
    corpora = [documents] if task.unlabeled is None else [documents, task.unlabeled]
    tgnr = TGNRVectorizer(
        ngram_range=(1, 3) if is_long else lengths.words,
        char_ngram_range=None if is_long else lengths.characters,
        min_df=2 if sum(map(len, corpora)) >= 100 else 1,
        n_components=128,
        weighting="tfidf" if is_wide(task.targets) else "nb",
        n_jobs=documents.n_jobs,
        random_state=int(task.generator.integers(2**32)),
    )
    n_texts, n_tokens = sum(map(len, corpora)), sum(own.n_tokens for own in corpora)
    if n_tokens < _LARGE_CORPUS or n_texts < 1000:
        return tgnr
    if is_accurate:  # with a table of 2 GB at most
        return tgnr.set_params(min_df=3, n_components=256, max_features=2_000_000)
    # The commonest n-grams would take much of the time, and the linear member has them.
    # In texts of a few codes, there are no others.
    max_df = 0.1 if len(documents.tokens.words) >= 1000 else 1.0
    return tgnr.set_params(min_df=5, max_df=max_df, n_epochs=4, learning_rate=0.2, subsample=None)


def _cnn(task: Task, lengths: Lengths, device: str, has_regions: bool) -> Recipe:
    """On long texts, subwords add little to a CNN, and with few texts they ruin it."""
    documents, targets, is_long = task.documents, task.targets, has_long_texts(task.documents)
    if has_regions or documents.n_tokens >= _TOKENS_OF_A_RICH_CLASS * len(targets.labels.classes):
        n_filters, batch_size, rate, dropout = 512 if is_long else 256, 100, 0.03, 0.5
        n_epochs = count_epochs(len(documents), batch_size, 10 if has_regions else 20)
        if has_regions and count_region_components(task) > FEWEST_COMPONENTS:
            n_filters, rate = 256, 0.04  # each filter reads them all, and more add little
    else:  # it only adds phrases to the linear member, and a larger one would overfit
        has_many = targets.n_outputs >= _MANY_CLASSES
        n_filters, rate = 256 if has_many else 128, 0.05
        batch_size = int(np.clip(len(documents) // _FEWEST_BATCHES, 10, 100))
        dropout = 0.25 if has_many and targets.is_exclusive else 0.5
        n_epochs = count_epochs(len(documents), batch_size, 12)
    architecture = Architecture(
        is_bow=False,
        region_sizes=(3,),
        strides=(1,),
        variable_stride=False,
        n_filters=n_filters,
        is_max=True,
        n_units=1,
        n_words=0,
        n_outputs=targets.n_outputs,
    )
    schedule = Schedule(n_epochs, batch_size, rate, alpha=0.2, dropout=dropout, word_dropout=0.15)
    subwords = None if is_long else lengths.characters
    return Recipe(architecture, 30_000, subwords, schedule, device, documents.n_jobs)


def _is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"
