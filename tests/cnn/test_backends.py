"""Each back end against the dense definition of the networks."""

import dataclasses
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sknbon._cnn.backends.devices import open_backend
from sknbon._cnn.backends.interface import Activations, Batch, DropoutMask, OutputTargets, Step
from sknbon._cnn.network.layout import Architecture
from sknbon._cnn.network.regions import RegionTexts, SideInputs
from sknbon._cnn.network.weights import draw_network
from sknbon._runtime.arrays import offsets_of
from tests.cnn.reference import Reference, random_bits, region_starts

N_WORDS = 9
REGIONS = {  # is_bow, region_sizes, strides, variable_stride
    "seq": (False, (3,), (1,), False),
    "seq-strided-branches": (False, (1, 4), (1, 3), False),
    "bow": (True, (3,), (1,), False),
    "bow-strided": (True, (5,), (5,), False),
    "bow-variable-branches": (True, (2, 7), (1, 2), True),
}
OUTPUTS = {"binary": 1, "classes": 3, "labels": 2, "number": 1}
SIDES = {"subwords": (7, 0), "components": (0, 5), "both": (7, 19)}


def lay_out(texts, architecture, side=None):
    words = np.concatenate(texts).astype(np.int32)
    return RegionTexts.lay_out(words, offsets_of(list(map(len, texts))), architecture, side)


class Case:
    """A network with large random weights, and a shuffled batch of awkward texts."""

    def __init__(
        self,
        regions,
        pooling,
        n_units,
        outputs="binary",
        loss="log",
        lengths=(),
        n_filters=70,
        side=(0, 0),
    ):
        rng = self.rng = np.random.default_rng(0)
        n_outputs = OUTPUTS.get(outputs, outputs)
        shape = n_filters, pooling == "max", n_units, N_WORDS, n_outputs, *side, 0.001
        self.architecture = Architecture(*REGIONS[regions], *shape)
        self.texts = [
            rng.integers(1, N_WORDS + 1, n) * (rng.random(n) < 0.7)
            for n in (8, 0, 1, 2, 23, 11, *lengths)
        ] + [np.zeros(9, int), np.array([4, *[0] * 12, 4, 4, 2])]
        n_texts = len(self.texts)
        self.rows = rng.permutation(np.arange(1, n_texts))
        self.network = draw_network(self.architecture, rng.normal(size=n_outputs), rng, 1)
        for array in (*self.network.filters, self.network.top, *self.network.side):
            array *= 30
        self.network.scale = 0.75
        y = rng.integers(2, size=(n_texts, n_outputs))
        y = rng.integers(n_outputs, size=(n_texts, 1)) if outputs == "classes" else y
        y = rng.normal(size=y.shape) if outputs == "number" else y
        weights = rng.uniform(0.5, 2, n_texts), rng.uniform(0.5, 2, (n_outputs, 2))
        if outputs == "classes":
            weights[1][:] = 1
        self.targets = OutputTargets(*map(np.float32, (y, *weights)), loss == "squared")
        self.dropout = DropoutMask.draw(0.3, rng)
        self.side, sides = self.draw_side(*side) if any(side) else (None, None)
        self.reference = Reference(self.architecture, self.texts, self.rows, self.dropout, sides)

    def draw_side(self, n_subwords, n_components):
        """Return side inputs, and for each text its spellings and a dense row for each token."""
        rng, words = self.rng, np.concatenate(self.texts)
        spellings = np.where(words, words, rng.choice([0, N_WORDS + 1, N_WORDS + 2], len(words)))
        lengths = np.append(0, rng.integers(5, size=N_WORDS + 2)) * (n_subwords > 0)
        subwords = [rng.integers(n_subwords, size=n) if n else np.zeros(0, int) for n in lengths]
        regions = rng.integers(-127, 128, (len(words), n_components), np.int8)
        counts = [
            2 * np.bincount(own, minlength=n_subwords) / max(1, len(own)) ** 0.5 for own in subwords
        ]
        dense = np.hstack([np.array(counts)[spellings], self.architecture.region_unit * regions])
        cuts = offsets_of(list(map(len, self.texts)))[1:-1]
        arrays = (
            spellings.astype(np.int32),
            offsets_of(lengths),
            np.concatenate(subwords).astype(np.int32),
        )
        sides = zip(np.split(spellings, cuts), np.split(dense, cuts), strict=True)
        return SideInputs(*arrays, regions), list(sides)

    def step(self, device, first_history, rate, n_steps=1):
        """Return the scores, the losses, the network and the history after some steps."""
        with open_backend(device, 1) as backend:
            network = self.network.map(np.copy).map(backend.put)
            history = self.network.map(
                lambda a: backend.put(np.full(a.shape[:-1] or a.shape, first_history, np.float32))
            )
            texts = lay_out(self.texts, self.architecture, self.side).map(backend.put)
            batch = Batch(texts, backend.put(self.rows), self.dropout)
            activations = Activations.allocate(backend, self.architecture, len(self.rows) + 1)
            losses = backend.empty((len(texts),), np.float32)
            targets, step = self.targets.map(backend.put), Step(float(rate), float(rate))
            for _ in range(n_steps):
                backend.forward(network, batch, activations)
                backend.backward(network, history, batch, activations, targets, step, losses)
            scores, losses = backend.get(activations.scores)[:-1], backend.get(losses)[self.rows]
            return scores, losses, network.map(backend.get), history.map(backend.get)

    def gradients(self, device):
        """Under a huge history, AdaGrad's step is the gradient itself."""
        _, _, moved, _ = self.step(device, 2.0**60, 2.0**30)
        return [
            before - after for before, after in zip(self.network.arrays, moved.arrays, strict=True)
        ]

    def slope(self, index, direction):
        """Return the summed loss's finite difference along a change in one array."""
        losses = []
        for change in (1e-6 * direction, -1e-6 * direction):
            network = self.network.map(np.float64)
            is_filters = index - len(network.filters) not in (0, 1)  # the top layer's two arrays
            network.arrays[index][...] += change / network.scale if is_filters else change
            losses.append(self.reference.losses(network, self.targets).sum())
        return (losses[0] - losses[1]) / 2e-6

    def check(self, device):
        scores, losses, _, _ = self.step(device, 1, 0)
        assert_allclose(scores, self.reference.scores(self.network), atol=2e-5)
        assert_allclose(losses, self.reference.losses(self.network, self.targets), 2e-5, 2e-5)
        for index, gradient in enumerate(self.gradients(device)):
            is_free = self.network.arrays[index] != 0
            assert not gradient[~is_free].any()  # unknown words, and filters that fill a slab
            assert gradient.any()
            for _ in range(3):
                direction = self.rng.normal(size=gradient.shape) * is_free
                error = (gradient * direction).sum() - self.slope(index, direction)
                assert abs(error) < 1e-4 * np.linalg.norm(gradient)


@pytest.mark.parametrize("loss", ["log", "squared"])
@pytest.mark.parametrize(("n_units", "outputs"), [(1, "binary"), (4, "classes"), (3, "labels")])
@pytest.mark.parametrize("pooling", ["max", "average"])
@pytest.mark.parametrize("regions", REGIONS)
def test_scores_and_gradients(device, regions, pooling, n_units, outputs, loss):
    Case(regions, pooling, n_units, outputs, loss).check(device)


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("pooling", ["max", "average"])
@pytest.mark.parametrize("regions", REGIONS)
def test_side_inputs(device, regions, pooling, side):
    # Only sums restart; and among so many regions, a maximum would be too near a tie.
    lengths = (520,) if pooling == "average" else ()
    Case(regions, pooling, 2, "classes", lengths=lengths, side=SIDES[side]).check(device)


def test_a_number_as_the_target(device):
    Case("seq", "max", 1, "number", "squared").check(device)


@pytest.mark.parametrize("pooling", ["max", "average"])
@pytest.mark.parametrize("regions", ["seq", "bow", "bow-variable-branches"])
def test_texts_long_enough_to_restart_the_sums(device, regions, pooling):
    Case(regions, pooling, 3, lengths=(510, 511, 1300), n_filters=5).check(device)


@pytest.mark.parametrize(("n_filters", "n_outputs"), [(1, 1), (33, 300), (64, 9), (129, 33)])
def test_other_widths(device, n_filters, n_outputs):
    Case("seq", "max", 2, n_outputs, n_filters=n_filters).check(device)


@pytest.mark.parametrize(
    ("regions", "pooling"), list(itertools.product(REGIONS, ["max", "average"]))
)
def test_a_step_is_row_wise_adagrad(device, regions, pooling):
    case = Case(regions, pooling, 3, "classes", side=SIDES["both"])
    _, _, moved, history = case.step(device, 0.01, 0.1)
    arrays = case.network.arrays, case.gradients(device), moved.arrays, history.arrays
    for before, gradient, after, squares in zip(*arrays, strict=True):
        rows = gradient.reshape(squares.size, -1)
        expected = 0.01 + (rows**2).mean(axis=1, keepdims=True)
        assert_allclose(squares.reshape(-1, 1), expected, 1e-4)
        assert_allclose((before - after).reshape(rows.shape), 0.1 * rows / expected**0.5, atol=1e-5)


@pytest.mark.parametrize(
    ("regions", "pooling"), list(itertools.product(REGIONS, ["max", "average"]))
)
def test_no_gradient_is_left_over_for_the_next_step(device, regions, pooling):
    case = Case(regions, pooling, 2, side=SIDES["both"])
    once, thrice = (case.step(device, 0, 0, n_steps)[3] for n_steps in (1, 3))
    for first, summed in zip(once.arrays, thrice.arrays, strict=True):
        assert_allclose(summed, 3 * first, 1e-5)


def test_word_dropout_takes_a_word_out_of_a_whole_text(device):
    rng = np.random.default_rng(0)
    texts = [rng.integers(400, size=n) for n in (0, 1, 700, 31, 3000)]
    architecture = dataclasses.replace(Case("bow", "max", 1).architecture, n_words=400)
    mask = DropoutMask.draw(0.25, rng)
    with open_backend(device, 1) as backend:
        laid_out = lay_out(texts, architecture).map(backend.put)
        kept = backend.empty(laid_out.words.shape, np.int32)
        backend.drop_words(laid_out.words, laid_out.offsets, mask, kept)
        kept = backend.get(kept)
    bits = [random_bits(random_bits(mask.key, i), text) for i, text in enumerate(texts)]
    assert_array_equal(kept, np.concatenate(texts) * (np.concatenate(bits) >= mask.threshold))
    assert 0.2 < np.mean(kept == 0) < 0.3


def test_scale(device):
    values = np.arange(3000, dtype=np.float32).reshape(3, -1)
    with open_backend(device, 1) as backend:
        source, target = backend.put(values.copy()), backend.empty(values.shape, np.float32)
        backend.scale(source, 0.5, source)
        backend.scale(source, 3.0, target)
        assert_array_equal(backend.get(target), 1.5 * values)


@given(
    st.lists(st.lists(st.sampled_from([0, 0, 1, 2]), max_size=20), min_size=1, max_size=4),
    st.integers(1, 6).flatmap(lambda size: st.tuples(st.just(size), st.integers(1, size))),
    st.booleans(),
)
def test_regions_follow_the_stride_and_cover_every_known_word(texts, shape, is_variable):
    size, stride = shape
    architecture = Architecture(True, (size,), (stride,), is_variable, 1, True, 1, 2, 1)
    [(starts, offsets)] = lay_out(texts, architecture).branches
    for text, own in zip(texts, np.split(starts, offsets[1:-1]), strict=True):
        assert (own + size - 1).tolist() == region_starts(text, size, stride, is_variable)
        assert set(np.flatnonzero(text)) <= {start + j for start in own for j in range(size)}
