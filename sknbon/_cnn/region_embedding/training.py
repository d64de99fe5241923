"""Learn a region embedding: a region's n-grams predict the words around it.

The method is Johnson and Zhang's (NIPS 2015). The parts are separate models, so each thread
trains its own, and the result does not depend on their number.
"""

import itertools

import numpy as np
from threadpoolctl import threadpool_limits

from sknbon._bag.documents import Documents
from sknbon._bag.selection import Lengths, Selection
from sknbon._cnn.network.layout import SLAB
from sknbon._cnn.region_embedding.embedding import RegionEmbedding, embed_parts
from sknbon._cnn.region_embedding.kernels import train_regions
from sknbon._runtime.arrays import cut_segments, number_places, padded_width, padded_zeros
from sknbon._runtime.memory import require_memory
from sknbon._runtime.progress import Advance
from sknbon._runtime.random import draw_seed, fill_randomly
from sknbon._runtime.threads import Workers
from sknbon._text.stop_words import english_stop_words
from sknbon._text.tokens import Tokens

_RADII = 2, 4, 1, 3  # of the parts in turn: regions of 5, 9, 3 and 7 words
_COMPONENTS_PER_PART = 64  # a part is twice as wide, and whitening keeps the main directions
_MOST_NGRAMS, _MOST_TARGETS = 300_000, 30_000
_LEARNING_RATE, _FIRST_HISTORY = 0.05, 1e-5
_TOKENS_PER_SEGMENT, _SEGMENTS_PER_CALL = 256, 2048
_TELLING = {"not", "no", "never", "nor", "nothing", "cannot", "but", "very", "too", "!", "?"}
_WHITENING_POWER, _SPREAD = -0.4, 24  # the latter in units of int8


def count_components(n_labelled_tokens: int) -> int:
    """Resolve "auto". A longer embedding pays only where there are labels enough to read it."""
    return 256 if n_labelled_tokens >= 2_000_000 else 128


def learn_region_embedding(
    documents: Documents,
    n_components: int,
    generator: np.random.Generator,
    advance: Advance,
    most_epochs: int = 30,
) -> RegionEmbedding:
    """Train on all the texts, labelled or not."""
    tokens, n_texts = documents.tokens, len(documents)
    selection = Selection(2 if n_texts >= 100 else 1, n_texts, _MOST_NGRAMS, False)
    vocabulary = documents.learn(Lengths((1, 3)), selection)
    columns = vocabulary.locate(tokens, documents.n_jobs)
    n_parts = -(-n_components // _COMPONENTS_PER_PART)
    width, radii = (
        padded_width(-(-2 * n_components // n_parts)),
        [_RADII[i % 4] for i in range(n_parts)],
    )
    require_memory(
        4 * (len(vocabulary) + 2 * _MOST_TARGETS) * width * n_parts,
        f"A region embedding of {len(vocabulary):,} n-grams",
        "Lower n_region_components.",
    )
    targets, noise = _choose_targets(tokens, generator)
    segments = cut_segments(tokens.offsets, _TOKENS_PER_SEGMENT)
    n_epochs = int(np.clip(2e8 // len(targets), 5, most_epochs))
    n_calls = n_epochs * (1 + len(segments) // _SEGMENTS_PER_CALL)

    def train(part: tuple[int, np.random.Generator]) -> np.ndarray:
        radius, own = part
        table, outputs = (
            padded_zeros(len(vocabulary), width),
            padded_zeros(2 * targets.max() + 2, width),
        )
        fill_randomly(table, 0.1, own)
        first, second = (np.full(len(t), _FIRST_HISTORY, np.float32) for t in (table, outputs))
        epochs = (
            np.array_split(own.permutation(segments), n_calls // n_epochs) for _ in range(n_epochs)
        )
        for call, run in enumerate(itertools.chain.from_iterable(epochs)):
            if workers.is_stopping:
                break
            settings = radius, _LEARNING_RATE * (1 - call / n_calls), draw_seed(own)
            train_regions(columns, targets, run, noise, *settings, table, first, outputs, second)
            advance(1 / (n_calls * n_parts))
        return table

    with Workers(documents.n_jobs) as workers:
        tables = workers.map(train, zip(radii, generator.spawn(n_parts), strict=True))
    runs = generator.permutation(segments)[:500, :2].tolist()
    sample = [embed_parts(columns, tokens.offsets, a, b - a, radii, tables) for a, b in runs]
    return RegionEmbedding(
        vocabulary, radii, tables, *_whiten(np.concatenate(sample), n_components)
    )


def _choose_targets(
    tokens: Tokens, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return each token's number among the words to predict, or -1; and a sample of those.

    The commonest function words and punctuation are left out: they would teach only grammar.
    """
    counts, stop_words = tokens.count_words(), english_stop_words()
    order = np.argsort(-counts, kind="stable")[:_MOST_TARGETS]
    is_left_out = np.zeros(len(order), bool)
    for rank, word_id in enumerate(order[: min(150, len(order) // 20)]):
        word = tokens.words[word_id]
        is_function = (
            word in stop_words or not word.isalnum() or counts[word_id] > len(tokens.ids) / 200
        )
        is_left_out[rank] = is_function and word not in _TELLING and not word.endswith("n't")
    targets = number_places(order[~is_left_out], len(counts))[tokens.ids]
    return targets, generator.choice(targets[targets >= 0], 2**16)


def _whiten(sample: np.ndarray, n_components: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the slabs and the shift that centre vectors like these, and nearly whiten them."""
    mean = sample.mean(axis=0)
    with threadpool_limits(1):  # BLAS's sums depend on its threads
        sample = sample - mean
        variances, axes = np.linalg.eigh((sample.T @ sample).astype(np.float64) / len(sample))
        variances, axes = variances[::-1][:n_components], axes[:, ::-1][:, :n_components]
        factors = np.maximum(variances, 1e-4 * variances[0] + 1e-12) ** _WHITENING_POWER
        axes = axes * factors * _SPREAD / np.sqrt(np.mean(variances * factors**2) + 1e-12)
        shift = -mean @ axes
    slabs = np.pad(axes, [(0, 0), (0, -n_components % SLAB)]).reshape(len(axes), -1, SLAB)
    return np.ascontiguousarray(slabs.transpose(1, 0, 2), np.float32), shift.astype(np.float32)
