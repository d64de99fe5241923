"""Learn a vocabulary of n-grams from tokenized texts, exactly and in bounded memory.

The words are cut into ranges, and the n-grams that start in one range are counted
together. So the memory of a task is a share of that of the ids, and an n-gram that
`min_df` or ``max_features`` rules out is dropped with its range.

A *tally* is an int64 array with a row (length, last word, texts, occurrences) for each
n-gram, in alphabetical order. Every prefix of an n-gram is in it too.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import sparse

from sknbon._bag.counting_kernels import link_rows, merge_rows, tally_ngrams
from sknbon._bag.postings import Postings, join_pieces
from sknbon._bag.row_kernels import count_texts_with_subwords
from sknbon._bag.selection import Lengths, Selection
from sknbon._bag.subwords import LONGEST_WORD, Splits, alphabet_of, spell_words
from sknbon._bag.tree import NgramTree
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._runtime.arrays import count_values, number_places, offsets_of, split_rows
from sknbon._runtime.threads import count_threads, thread_map
from sknbon._text.tokens import Reading, Tokens, escape, require_words

LENGTH, WORD, TEXTS, OCCURRENCES = range(4)

_TOKENS_PER_TASK = 2**19
_MOST_RANGES = 64  # each one reads all the ids
_LONGEST_POSTED = 5
_MOST_INT32_PLACES = 2**31 - 256  # the search for places looks a little past the end
_LONG_NGRAM, _MOST_LONG_NGRAMS = 100, 100_000


def learn_vocabulary(
    tokens: Tokens, lengths: Lengths, selection: Selection, n_jobs: int | None
) -> NgramVocabulary:
    """Count the n-grams and subwords, and keep those that `selection` chooses."""
    require_words(tokens.words)
    frequency, ngram_range = tokens.count_words(), lengths.words

    def tally_range(words: tuple[int, int]) -> np.ndarray:
        rows = tally(tokens.ids, tokens.offsets, frequency, words, ngram_range[1], selection.min_df)
        return shortlist(rows, ngram_range[0], selection)

    def tallies() -> Iterator[np.ndarray]:
        ranges, at_once = cut_words(frequency, _TOKENS_PER_TASK), 4 * count_threads(n_jobs)
        for first in range(0, len(ranges), at_once):
            yield from thread_map(tally_range, ranges[first : first + at_once], n_jobs)

    subwords = None
    if lengths.characters:
        tree = list_subwords(tokens.words, lengths.characters)
        subwords = tree, count_subwords(tree, tokens, n_jobs)
    return choose_vocabulary(
        tokens.words, tallies(), ngram_range[0], subwords, selection, tokens.reading
    )


def can_count_at_once(tokens: Tokens, lengths: Lengths, selection: Selection) -> bool:
    """Tell whether `learn_and_count` applies: it holds every n-gram's texts, as int32."""
    is_small = lengths.words[1] <= _LONGEST_POSTED and _fits_int32(tokens.ids, tokens.offsets)
    return is_small and lengths.characters is None and selection.max_features is None


def learn_and_count(
    tokens: Tokens, ngram_range: tuple[int, int], selection: Selection, n_jobs: int | None
) -> tuple[NgramVocabulary, sparse.csr_array]:
    """Return what `learn_vocabulary` does, and the counts, without finding an n-gram twice."""
    require_words(tokens.words)
    frequency, (shortest, longest) = tokens.count_words(), ngram_range

    def tally_range(words: tuple[int, int]) -> tuple[np.ndarray, Postings]:
        postings = np.empty((longest * frequency[slice(*words)].sum() + 1, 2), np.int32)
        rows = tally(
            tokens.ids, tokens.offsets, frequency, words, longest, selection.min_df, postings
        )
        is_kept = (rows[:, LENGTH] >= shortest) & selection.admits(rows[:, TEXTS])
        return rows.astype(np.int32), Postings.of(postings, rows[:, TEXTS], is_kept, len(tokens))

    found = thread_map(tally_range, cut_words(frequency, _TOKENS_PER_TASK), n_jobs)
    tallies, pieces = map(list, zip(*found, strict=True))
    del found
    counts = join_pieces(pieces)
    del pieces  # the vocabulary is built in their memory
    return choose_vocabulary(
        tokens.words, tallies, shortest, None, selection, tokens.reading
    ), counts


def list_subwords(words: list[str], lengths: tuple[int, int]) -> NgramTree:
    """Return all the subwords of some distinct words, with their columns in alphabetical order."""
    points, offsets = spell_words(words)
    alphabet = np.flatnonzero(np.bincount(points))
    ids = np.searchsorted(alphabet, points).astype(np.int32)
    frequency, longest = count_values(ids, len(alphabet)), min(lengths[1], LONGEST_WORD + 2)
    ranges = cut_words(frequency, _TOKENS_PER_TASK)
    rows = np.concatenate([tally(ids, offsets, frequency, own, longest, 1) for own in ranges])
    node, prefix, last = _as_tree(rows, len(alphabet))
    symbols = [escape(chr(point)) for point in alphabet]
    column = number_places(node[rows[:, LENGTH] >= lengths[0]], len(prefix))
    return NgramTree(symbols, prefix, last, column)


def count_subwords(tree: NgramTree, tokens: Tokens, n_jobs: int | None) -> np.ndarray:
    """Return two rows: the number of texts that hold each subword, and of its occurrences."""
    splits, n_subwords = (
        Splits.of(tokens.words, tree, alphabet_of(tree), n_jobs),
        tree.column.max() + 1,
    )

    def count_run(run: tuple[int, int]) -> np.ndarray:
        zeros = [np.zeros(n, np.int32) for n in (len(tokens.words), n_subwords, n_subwords)]
        count_texts_with_subwords(tokens.ids, tokens.offsets[run[0] : run[1] + 1], *splits, *zeros)
        return zeros[-1]

    runs = split_rows(tokens.offsets, max(_TOKENS_PER_TASK // 8, len(tokens.ids) // _MOST_RANGES))
    per_subword = tokens.count_words().repeat(np.diff(splits.offsets))
    n_occurrences = np.bincount(splits.columns, per_subword, n_subwords)
    return np.array([sum(thread_map(count_run, runs, n_jobs)), n_occurrences], np.int64)


def cut_words(frequency: np.ndarray, fewest_tokens: int) -> list[tuple[int, int]]:
    """Return (start, stop) ranges of word ids, with about as many tokens in each."""
    size = max(fewest_tokens, int(frequency.sum()) // _MOST_RANGES)
    return split_rows(offsets_of(frequency), size)


def tally(
    ids: np.ndarray,
    offsets: np.ndarray,
    frequency: np.ndarray,
    words: tuple[int, int],
    longest: int,
    min_df: int,
    postings: np.ndarray | None = None,
) -> np.ndarray:
    """Return the tally of the n-grams that start in a range of `words`, and reach `min_df`."""
    _limit_long_ngrams(offsets, longest)
    dtype = np.int32 if _fits_int32(ids, offsets) else np.int64
    places = np.empty((frequency[slice(*words)].sum() + 1, 2), dtype)
    scratch = np.zeros((len(frequency), 4), dtype)
    longest = min(longest, len(ids))
    postings = np.empty((0, 2), np.int32) if postings is None else postings
    return tally_ngrams(ids, offsets, *words, longest, min_df, places, scratch, postings).copy()


def _fits_int32(ids: np.ndarray, offsets: np.ndarray) -> bool:
    return max(len(ids), len(offsets)) < _MOST_INT32_PLACES


def _limit_long_ngrams(offsets: np.ndarray, longest: int) -> None:
    """Refuse lengths whose n-grams would grow in number as the square of a text's length."""
    if longest <= _LONG_NGRAM:
        return
    n_starts = np.maximum(np.diff(offsets) - float(_LONG_NGRAM), 0)
    n_lengths = np.minimum(n_starts, min(longest, 2**62) - _LONG_NGRAM)
    if (n_long := (n_lengths * (n_starts - (n_lengths - 1) / 2)).sum()) > _MOST_LONG_NGRAMS:
        raise ValueError(
            f"With n-grams of up to {longest} words, the texts hold {n_long:,.0f} of over "
            f"{_LONG_NGRAM} words; the limit is {_MOST_LONG_NGRAMS:,}. Shorten ngram_range: "
            "n-grams of over 3 words rarely help."
        )


def merge_tallies(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return the tally of two sets of texts, from theirs with ``min_df=1``."""
    merged = np.empty((len(one) + len(other), 4), np.int64)
    return merged[: merge_rows(one, other, merged)]


def choose_vocabulary(
    words: list[str],
    tallies: Iterable[np.ndarray],
    shortest: int,
    subwords: tuple[NgramTree, np.ndarray] | None,
    selection: Selection,
    reading: Reading,
) -> NgramVocabulary:
    """Return the vocabulary that `selection` chooses: first the word n-grams, then the subwords.

    `tallies` gives those of all ranges in turn. `subwords` has the results of `list_subwords`
    and `count_subwords`.
    """
    held: list[np.ndarray] = []
    for rows in tallies:
        held.append(rows)
        if selection.max_features and sum(map(len, held)) > 4 * selection.max_features:
            held = [shortlist(np.concatenate(held), shortest, selection)]
    rows = np.concatenate(held)
    del held
    candidates = np.flatnonzero(rows[:, LENGTH] >= shortest)
    counts = rows[candidates, TEXTS], rows[candidates, OCCURRENCES]
    if subwords:
        theirs = subwords[1] * (subwords[1][0] >= selection.min_subword_df)
        counts = np.append(counts[0], theirs[0]), np.append(counts[1], theirs[1])
    chosen = selection.choose(*counts)
    n_texts = counts[0][chosen]
    del counts
    node, prefix, last_word = _as_tree(rows, len(words))
    del rows
    column = number_places(node[candidates[chosen[chosen < len(candidates)]]], len(prefix))
    characters = None
    if subwords:
        columns = number_places(chosen, len(candidates) + subwords[1].shape[1])
        characters = subwords[0].renumber(columns[len(candidates) :])
    ngrams = NgramTree.pruned(words, prefix, last_word, column)
    vocabulary = NgramVocabulary(ngrams, characters, reading)
    vocabulary.n_texts = n_texts.astype(np.min_scalar_type(n_texts.max()))
    return vocabulary


def shortlist(rows: np.ndarray, shortest: int, selection: Selection) -> np.ndarray:
    """Keep the ``max_features`` commonest n-grams. A kept n-gram's prefix is always kept."""
    if selection.max_features is None or len(rows) <= selection.max_features:
        return rows
    order = selection.rank(rows[:, TEXTS], rows[:, OCCURRENCES])
    is_rival = (rows[:, LENGTH] >= shortest) & selection.admits(rows[:, TEXTS])
    n_kept = np.searchsorted(np.cumsum(is_rival[order]), selection.max_features) + 1
    return rows[np.sort(order[:n_kept])]


def _as_tree(rows: np.ndarray, n_words: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the node of each row, and the prefix and the last word of each node."""
    sizes = np.bincount(rows[:, LENGTH], minlength=2)
    sizes[1] = n_words  # each word has a node, and its id is its number
    node = np.empty(len(rows), np.int32)
    prefix, last_word = np.full(sizes.sum(), -1, np.int32), np.arange(sizes.sum(), dtype=np.int32)
    link_rows(rows, offsets_of(sizes), node, prefix, last_word)
    return node, prefix, last_word
