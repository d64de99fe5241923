"""Name each cluster by the phrases that its texts have and the others lack."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sknbon._bag.selection import Lengths, NoNgramError, Selection
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._clustering.clusters import NO_CLUSTER, Clusters
from sknbon._text.characters import is_punctuation
from sknbon._text.tokens import Tokens, unescape
from sknbon._text.unspaced import is_mostly_unspaced, is_unspaced, join_tokens

_N_PHRASES = 3
_LONGEST_PHRASE = 3  # words
_LONGEST_UNSPACED_PHRASE = 10  # characters
_LONGEST_QUOTE = 6  # words
_FEWEST_ROWS_TO_QUOTE = 10  # or a tenth of a small pile: a quote spells what is not shared
_LONGEST_WORD = 30  # characters; more is an address or a code
_N_CANDIDATES = 300  # for each cluster
_FLOOR = 0.003  # added to each share of the texts, so that rare phrases have no huge ratios
_TELLING_RATIO = 1.4  # four times as common as in the other clusters
_LEAST_SHARE_OF_BEST = 0.12  # of the first phrase's score
_LEAST_SHARE_OF_A_PART = 0.4  # of the texts with a phrase, for a longer one to take its place
_STEM = 5  # characters


class Phrase(NamedTuple):
    """A candidate for a name."""

    words: list[str]
    n_texts: float = 0.0  # of the cluster
    ratio: float = 0.0  # the log-count ratio of the cluster against the rest
    has_telling_ends: bool = True

    @property
    def score(self) -> float:
        """How well it names the cluster."""
        return _score(self.n_texts, self.ratio)

    @property
    def stems(self) -> set[str]:
        """What it shares with other forms of its words."""
        return {word[:_STEM].removesuffix("s") for word in self.words}

    def holds(self, part: "Phrase") -> bool:
        """Tell whether another phrase is inside this one."""
        return f" {' '.join(part.words)} " in f" {' '.join(self.words)} "


def name_clusters(clusters: Clusters) -> list[str]:
    """Return a name for each, with no two alike."""
    sample = clusters.sample
    labels = clusters.labels[sample.rows]
    rows = np.flatnonzero(labels != NO_CLUSTER)
    shape = len(clusters.centres), len(labels)
    members = sparse.csr_array((sample.n_copies[rows], (labels[rows], rows)), shape, np.float32)
    fewest = min(_FEWEST_ROWS_TO_QUOTE, sample.n_copies.sum() / _FEWEST_ROWS_TO_QUOTE)

    names: dict[frozenset[str], str] = {}
    for cluster, phrases in enumerate(_rank_phrases(clusters, members)):
        inside = np.flatnonzero(labels == cluster)
        by_source = np.bincount(sample.sources[inside], sample.n_copies[inside], minlength=1)
        if by_source.max() >= fewest and by_source.max() > by_source.sum() / 2:
            main = inside[sample.sources[inside] == by_source.argmax()]
            phrases = _quote(sample.records.joined.tokens, main) or phrases
        plain = Phrase(["all", "texts"] if len(clusters.centres) == 1 else ["other"])
        chosen = next(own for own in _choices(phrases or [plain]) if frozenset(own) not in names)
        names[frozenset(chosen)] = ", ".join(chosen)
    return list(names.values())


def _rank_phrases(clusters: Clusters, members: sparse.csr_array) -> Iterator[list[Phrase]]:
    """Yield each cluster's phrases, the most telling first. Only shared ones may be spelt."""
    if len(clusters.centres) == 1:  # there is no rest to tell it from
        yield []
        return
    texts = clusters.sample.records.joined
    longest = _LONGEST_UNSPACED_PHRASE if is_mostly_unspaced(texts.tokens) else _LONGEST_PHRASE
    try:
        vocabulary = texts.learn(Lengths((1, longest)), Selection(2, len(texts), None, True))
    except NoNgramError:
        yield from ([] for _ in clusters.centres)
        return
    is_shared = clusters.sample.find_shared(vocabulary)
    presence = members @ texts.count(vocabulary)
    sizes = members.sum(axis=1)
    whole = presence.sum(axis=0)
    for cluster, size in enumerate(sizes):
        row = presence[[cluster]]
        columns = row.indices[is_shared[row.indices]]
        inside = row.data[is_shared[row.indices]]
        # The rest is scaled to as many n-grams, or long texts would have more of every word.
        outside = (whole[columns] - inside) * row.sum() / max(whole.sum() - row.sum(), 1)
        floor = max(_FLOOR * size, 0.5)
        ratios = np.log((inside + floor) / (outside + floor))
        yield _without_repeats(_find_candidates(vocabulary, columns, inside, ratios))


def _find_candidates(
    vocabulary: NgramVocabulary, columns: np.ndarray, n_texts: np.ndarray, ratios: np.ndarray
) -> list[Phrase]:
    """Return the best n-grams of words, in order. The ratios make a stop list needless."""
    telling = set(columns[ratios >= _TELLING_RATIO].tolist())
    scores = _score(n_texts, ratios)
    phrases = []
    for i in np.argsort(-scores, kind="stable")[: min(np.count_nonzero(scores), _N_CANDIDATES)]:
        words = vocabulary.name(columns[i]).split(" ")
        is_fragment = len(words) == 1 and is_unspaced(words[0])
        if all(map(_is_word, words)) and not is_fragment:
            ends = [word for word in (words[0], words[-1]) if not is_unspaced(word)]
            has_telling_ends = telling.issuperset(vocabulary.locate_words(ends).tolist())
            phrases.append(Phrase(words, n_texts[i], ratios[i], has_telling_ends))
    return phrases


def _without_repeats(candidates: list[Phrase]) -> list[Phrase]:
    """Take each in turn that has no word of those before, in the longest form that is usual."""
    candidates = [own for own in candidates if own.has_telling_ends] or candidates
    chosen: list[Phrase] = []
    while candidates and len(chosen) < 2 * _N_PHRASES:
        best = candidates[0]
        least = _LEAST_SHARE_OF_A_PART * best.n_texts
        forms = [own for own in candidates if own.n_texts >= least and own.holds(best)]
        longest = max(forms, key=lambda own: len(own.words))
        chosen.append(best._replace(words=longest.words))
        candidates = [own for own in candidates if not own.stems & longest.stems]
    return chosen


def _score(n_texts: Any, ratio: Any) -> Any:
    """Return a phrase's worth. The cube keeps out words such as "when", which many clusters use."""
    return n_texts * np.maximum(ratio, 0) ** 3


def _is_word(token: str) -> bool:
    return any(map(str.isalpha, token)) and len(token) <= _LONGEST_WORD


def _quote(tokens: Tokens, rows: np.ndarray) -> list[Phrase]:
    """Return the first words that some variants of a text all have, but for any with a digit."""
    common = set.intersection(*(set(tokens.row(row)) for row in rows))
    words = [tokens.words[i] for i in tokens.row(rows[0]) if i in common]
    words = [own for own in words if not any(map(str.isdigit, own)) and not is_punctuation(own)]
    words = [own for own in words if len(own) <= _LONGEST_WORD]
    if not words:
        return []
    return [Phrase(words[: _LONGEST_UNSPACED_PHRASE if is_unspaced(words[0]) else _LONGEST_QUOTE])]


def _choices(phrases: list[Phrase]) -> Iterator[list[str]]:
    """Yield a name's phrases; and in case that it is taken, more of them, and then a number."""
    spelt = [join_tokens(map(unescape, own.words)) for own in phrases]
    n_telling = sum(own.score >= _LEAST_SHARE_OF_BEST * phrases[0].score for own in phrases)
    for n_phrases in range(min(n_telling, _N_PHRASES), len(spelt) + 1):
        yield spelt[:n_phrases]
    for number in itertools.count(2):
        yield [f"{spelt[0]} ({number})"]
