"""The shape of a network, and its weights in the layout that all back ends read."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sknbon._runtime.arrays import padded_zeros
from sknbon._runtime.estimator import damaged, require_array
from sknbon._runtime.simd import WIDE

SLAB = WIDE  # filters that are stored, and computed, together

Array = Any  # on a back end's device: NumPy's or CuPy's

_WIDEST_NARROW_REGION = 5  # the sum of more rows would leave each too few bits


@dataclass(frozen=True)
class Architecture:
    """All that shapes a network. It has a parallel branch for each region size."""

    is_bow: bool
    region_sizes: tuple[int, ...]
    strides: tuple[int, ...]
    variable_stride: bool
    n_filters: int
    is_max: bool
    n_units: int
    n_words: int
    n_outputs: int
    n_subwords: int = 0
    n_components: int = 0  # of the region embedding
    region_unit: float = 0.0  # the input that a component of 1 stands for

    @property
    def n_branches(self) -> int:
        """The number of parallel convolutions."""
        return len(self.region_sizes)

    @property
    def n_slabs(self) -> int:
        """The slabs of one branch."""
        return -(-self.n_filters // SLAB)

    @property
    def rows_per_word(self) -> list[int]:
        """The rows of weights that a word has in each branch."""
        return [1 if self.is_bow else size for size in self.region_sizes]

    @property
    def filter_shapes(self) -> list[tuple[int, int, int]]:
        """The shape of each branch's convolution weights."""
        return [(self.n_slabs, (self.n_words + 1) * rows + 1, SLAB) for rows in self.rows_per_word]

    @property
    def has_side(self) -> bool:
        """Whether a token has *side inputs* beside its one-hot word: subwords or a vector."""
        return bool(self.n_subwords or self.n_components)

    @property
    def can_be_narrow(self) -> bool:
        """Whether a pooled response is the largest of some short sums, which integers can hold."""
        is_plain = self.is_max and not self.is_bow and not self.has_side
        return is_plain and max(self.region_sizes) <= _WIDEST_NARROW_REGION

    @property
    def side_shapes(self) -> list[tuple[int, int, int]]:
        """The shape of each branch's weights for the side inputs, if there are any."""
        shape = self.n_slabs, self.n_subwords + self.n_components, SLAB
        return [shape] * (self.n_branches if self.has_side else 0)

    @property
    def top_shape(self) -> tuple[int, int, int, int]:
        """The shape of the top layer's weights."""
        return self.n_branches, self.n_slabs, self.n_units * self.n_outputs, SLAB

    @property
    def n_bytes(self) -> int:
        """The size of the weights."""
        return 4 * sum(map(math.prod, [*self.filter_shapes, *self.side_shapes, self.top_shape]))


@dataclass
class Network:
    """The weights, cut into slabs of filters that share no memory.

    In a slab of `filters`, word w has row w in a bow network. In a seq network, it has
    row ``w * region_size + j`` at place j of a region. Word 0 stands for all unknown
    words and stays zero, and the last row is the bias. In a slab of `top`, a pooling
    unit has row ``unit * n_outputs + output``. Filters that only fill up the last slab
    are zero, so they never fire and never learn.

    A slab of `side` has a row for each subword, then for each component. A seq region adds
    the side inputs of its middle token, and a bow region those of all its tokens.

    All are float32, except that training ends with int16 `filters` where they can be narrow.
    """

    architecture: Architecture
    filters: list[Array]
    top: Array
    intercept: Array
    scale: float = 1.0  # of `filters` and `side`: L2 shrinks this, in place of every weight
    side: list[Array] = dataclasses.field(default_factory=list)

    def check(self, n_columns: int, n_components: int) -> None:
        """Refuse a network that kernels could not read safely, given the sizes of its inputs."""
        shape = self.architecture
        counts = shape.n_branches, shape.n_filters, shape.n_units, shape.n_outputs, *shape.strides
        if not (
            min(*counts, *shape.region_sizes) >= 1
            and len(shape.strides) == len(self.filters) == shape.n_branches
            and len(self.side) == len(shape.side_shapes)
            and min(shape.n_words, shape.n_subwords) >= 0
            and (shape.n_words + shape.n_subwords, shape.n_components) == (n_columns, n_components)
        ):
            raise damaged(f"{shape} does not fit its weights, or its inputs")
        expected = *shape.filter_shapes, shape.top_shape, (shape.n_outputs,), *shape.side_shapes
        for i, (array, own) in enumerate(zip(self.arrays, expected, strict=True)):
            narrow = [np.int16] if shape.can_be_narrow and i < shape.n_branches else []
            require_array("an array of weights", array, own, [np.float32, *narrow])

    @property
    def arrays(self) -> list[Array]:
        """All the weights."""
        return [*self.filters, self.top, self.intercept, *self.side]

    def map(self, function: Callable[[Array], Array]) -> Self:
        """Return the network with `function` applied to each of its arrays."""
        filters, side = (list(map(function, own)) for own in (self.filters, self.side))
        top, intercept = function(self.top), function(self.intercept)
        return dataclasses.replace(self, filters=filters, top=top, intercept=intercept, side=side)

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form. Its keys are part of the format, whatever the fields are named.

        A branch lists its weights by the input that they read, so it can gain inputs.
        """
        shape = self.architecture
        branches: list[dict[str, Any]] = [
            {
                "kind": "bow" if shape.is_bow else "seq",
                "region_size": size,
                "stride": stride,
                "variable_stride": shape.variable_stride,
                "weights": {"words": filters},
            }
            for size, stride, filters in zip(
                shape.region_sizes, shape.strides, self.filters, strict=True
            )
        ]
        for branch, side in zip(branches, self.side, strict=False):
            branch["weights"]["side"] = side
        return {
            "branches": branches,
            "n_words": shape.n_words,
            "n_subwords": shape.n_subwords,
            "n_components": shape.n_components,
            "region_unit": shape.region_unit,
            "n_filters": shape.n_filters,
            "scale": self.scale,
            "pooling": "max" if shape.is_max else "average",
            "n_pooling_units": shape.n_units,
            "n_outputs": shape.n_outputs,
            "top": self.top,
            "intercept": self.intercept,
        }

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form."""
        branches = saved["branches"]
        kinds = {(branch["kind"], branch["variable_stride"]) for branch in branches}
        if len(kinds) != 1:
            raise damaged("its network must have branches, all of one kind")
        [(kind, variable_stride)] = kinds
        architecture = Architecture(
            is_bow=kind == "bow",
            region_sizes=tuple(branch["region_size"] for branch in branches),
            strides=tuple(branch["stride"] for branch in branches),
            variable_stride=variable_stride,
            n_filters=saved["n_filters"],
            is_max=saved["pooling"] == "max",
            n_units=saved["n_pooling_units"],
            n_words=saved["n_words"],
            n_outputs=saved["n_outputs"],
            n_subwords=saved["n_subwords"],
            n_components=saved["n_components"],
            region_unit=saved["region_unit"],
        )
        filters = [branch["weights"]["words"] for branch in branches]
        side = [branch["weights"]["side"] for branch in branches if "side" in branch["weights"]]
        return cls(architecture, filters, saved["top"], saved["intercept"], saved["scale"], side)


def upgrade_network(saved: dict[str, Any]) -> dict[str, Any]:
    """Return the saved form of a network, from that of format version 2."""
    architecture = Architecture(**saved["architecture"])
    arrays = (saved[name] for name in ("filters", "top", "intercept", "scale"))
    return Network(architecture, *arrays).to_arrays()


def to_features(slabs: np.ndarray, n_filters: int) -> np.ndarray:
    """Turn (n, n_branches, n_units, n_slabs, SLAB) into n rows, without the filling."""
    n_rows, n_branches, n_units, n_slabs, _ = slabs.shape
    joined = slabs.reshape(n_rows, n_branches * n_units, n_slabs * SLAB)[..., :n_filters]
    return joined.reshape(n_rows, n_branches * n_units * n_filters)


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    """Return zeros whose rows, of one slab each, start on cache lines."""
    width = SLAB * np.dtype(dtype).itemsize // 4
    return padded_zeros(math.prod(shape[:-1]), width).view(dtype).reshape(shape)
