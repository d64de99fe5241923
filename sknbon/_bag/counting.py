"""Learn a vocabulary of n-grams from tokenized texts."""

import numpy as np

from sknbon._bag.counting_kernels import extend_ngrams, sort_nodes
from sknbon._bag.selection import Selection
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._runtime.threads import offsets_of, split_rows, thread_map
from sknbon._text.tokens import Tokens

_TOKENS_PER_TASK = 2**19


def learn_vocabulary(
    tokens: Tokens,
    ngram_range: tuple[int, int],
    selection: Selection,
    n_jobs: int | None,
    binary: bool = False,
) -> NgramVocabulary:
    """Count the n-grams, and keep those that `selection` chooses.

    With `binary`, ``max_features`` ranks n-grams by texts and not by occurrences.
    """
    tokens.require_words()
    shortest, longest = ngram_range
    levels = _count_levels(tokens, longest, selection.min_df, n_jobs)
    first_eligible = sum(level.shape[1] for level in levels[: shortest - 1])
    prefix, last_word, n_texts, n_occurrences = np.concatenate(levels, axis=1)
    del levels
    order = np.empty(len(prefix), np.int64)
    sort_nodes(prefix, order)
    order = order[order >= first_eligible]
    chosen = selection.choose(n_texts[order], (n_texts if binary else n_occurrences)[order])
    return NgramVocabulary.from_tree(tokens.words, prefix, last_word, order[chosen])


def _count_levels(
    tokens: Tokens, longest: int, min_df: int, n_jobs: int | None
) -> list[np.ndarray]:
    """Return the (prefix, last word, texts, occurrences) of the nodes of each length.

    No n-gram is in more texts than its prefix, so only those that reach `min_df` are
    extended, and the mass of rare ones is never stored.
    """
    text_of = np.repeat(np.arange(len(tokens), dtype=np.int32), np.diff(tokens.offsets))
    # The empty n-gram, node -1, starts at every token.
    nodes = np.array([-1])
    starts = np.arange(len(tokens.ids), dtype=np.int32 if len(tokens.ids) < 2**31 else np.int64)
    bounds = np.array([0, len(starts)])

    def extend(run: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        own = bounds[run[0] : run[1] + 1]
        found = np.empty((own[-1] - own[0], 4), np.int64)
        regrouped = np.empty(len(found), starts.dtype)
        tally = np.zeros((len(tokens.words), 4), np.int64)
        fewest = min_df if levels else 1  # every word is a node
        n_found, n_starts = extend_ngrams(
            tokens.ids, text_of, starts, own, len(levels), fewest, found, regrouped, tally
        )
        found[:n_found, 0] = nodes[run[0] + found[:n_found, 0]]
        return found[:n_found].copy(), regrouped[:n_starts]

    levels: list[np.ndarray] = []
    n_nodes = 0
    while len(levels) < longest and len(nodes):
        parts = thread_map(extend, split_rows(bounds, _TOKENS_PER_TASK), n_jobs)
        found, starts = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        del parts
        bounds = offsets_of(found[:, 3])
        order = np.argsort(found[:, 0] * len(tokens.words) + found[:, 1])
        nodes = np.empty_like(order)
        nodes[order] = n_nodes + np.arange(len(order))
        n_nodes += len(order)
        levels.append(found[order].T)
    return levels
