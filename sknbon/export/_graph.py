"""Build an ONNX graph with Python's operators. Nearly every value is a flat array.

It uses ``GatherElements`` and ``ScatterElements``, since ``Gather`` is slow on such arrays.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from onnx import GraphProto, TensorProto, TypeProto, helper, numpy_helper

INT, FLOAT, DOUBLE, BOOL = (
    TensorProto.INT64,
    TensorProto.FLOAT,
    TensorProto.DOUBLE,
    TensorProto.BOOL,
)
OPSETS = {"": 18, "ai.onnx.ml": 2, "com.microsoft": 1}
_DOMAINS = {"LabelEncoder": "ai.onnx.ml", "Tokenizer": "com.microsoft"}


def tensor_type(kind: int, n_dimensions: int = 1) -> TypeProto:
    """Return the type of a loop's value."""
    return helper.make_tensor_type_proto(kind, [None] * n_dimensions)


class Graph:
    """Nodes and constants. An argument that is not a `Value` becomes a constant."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.declared: list[Any] = []
        self._small: dict[Any, Value] = {}
        self._n_names = 0

    def op(self, kind: str, *inputs: Any, n_outputs: int = 1, **attributes: Any) -> Any:
        """Add a node, and return its output, or a list of them."""
        names = [(own if isinstance(own, Value) else self.constant(own)).name for own in inputs]
        outputs = [self._new_value() for _ in range(n_outputs)]
        domain = _DOMAINS.get(kind)
        self.nodes.append(
            helper.make_node(
                kind, names, [own.name for own in outputs], domain=domain, **attributes
            )
        )
        return outputs if n_outputs > 1 else outputs[0]

    def constant(self, values: Any) -> "Value":
        """Return a constant. Python's integers become int64, and its floats float32."""
        array = np.asarray(values, np.float32 if type(values) is float else None)
        key = (
            (array.dtype, array.shape, array.tobytes())
            if array.size < 9 and array.dtype != object
            else object()
        )
        if key not in self._small:
            self._small[key] = self._new_value()
            self.constants.append(numpy_helper.from_array(array, self._small[key].name))
        return self._small[key]

    def integers(self, values: Any) -> "Value":
        """Return an int64 constant that takes little room in the file. Loading expands it."""
        array = np.asarray(values, np.int64)
        narrow = np.result_type(
            *map(np.min_scalar_type, (array.min(initial=0), array.max(initial=0)))
        )
        return self.constant(array.astype(narrow if narrow.itemsize < 8 else np.int64)).cast(INT)

    def declare(self, value: "Value", kind: int, n_dimensions: int) -> None:
        """State the type of a value. onnx knows none for another domain's, and 1.18 may crash."""
        self.declared.append(helper.make_tensor_value_info(value.name, kind, [None] * n_dimensions))

    def branch(
        self, condition: "Value", then: Callable[[], "Value"], otherwise: Callable[[], "Value"]
    ) -> "Value":
        """Return the flat int64 result of one of two functions. Only that one runs."""
        graphs = self._subgraph(then), self._subgraph(otherwise)
        return self.op("If", condition, then_branch=graphs[0], else_branch=graphs[1])

    def loop(
        self,
        n_steps: "Value",
        body: Callable[..., list["Value"]],
        carried: list[tuple["Value", TypeProto]],
        stacked: list[TypeProto],
    ) -> list["Value"]:
        """Run `body` on each step's number, as an array of one, and on some carried values.

        It returns their next values, and then those that are stacked. So does the loop.
        """
        step, goes_on, *values = (self._new_value() for _ in range(2 + len(carried)))
        outer, self.nodes = self.nodes, []
        declared, self.declared = self.declared, []
        results = [own.op("Identity") for own in (goes_on, *body(step.reshape([1]), *values))]
        types = [tensor_type(BOOL, 0), *(kind for _, kind in carried)]

        def declare(values: list[Value], types: list[TypeProto]) -> list[Any]:
            pairs = zip(values, types, strict=True)
            return [helper.make_value_info(value.name, kind) for value, kind in pairs]

        graph = helper.make_graph(
            self.nodes,
            self._new_value().name,
            declare([step, goes_on, *values], [tensor_type(INT, 0), *types]),
            declare(results, types + stacked),
            value_info=self.declared,
        )
        self.nodes, self.declared = outer, declared
        n_outputs = len(results) - 1
        firsts = (value for value, _ in carried)
        found = self.op(
            "Loop", n_steps.op("Squeeze"), True, *firsts, body=graph, n_outputs=n_outputs
        )
        return found if n_outputs > 1 else [found]

    def map_runs(self, rows: "Value", size: int, function: Callable[["Value"], "Value"]) -> "Value":
        """Join a function's flat int64 results for runs of some rows, with at least one run."""

        def add_run(step: Value, found: Value) -> list[Value]:
            return [found.op("SequenceInsert", function(rows.cut(step * size, (step + 1) * size)))]

        n_runs = ((rows.size() + (size - 1)) // size).at_least(1)
        empty = (
            self.op("SequenceEmpty", dtype=INT),
            helper.make_sequence_type_proto(tensor_type(INT)),
        )
        [runs] = self.loop(n_runs, add_run, [empty], [])
        return runs.op("ConcatFromSequence", axis=0)

    def _subgraph(self, build: Callable[[], "Value"]) -> GraphProto:
        outer, self.nodes = self.nodes, []
        output = helper.make_tensor_value_info(self.op("Identity", build()).name, INT, [None])
        nodes, self.nodes = self.nodes, outer
        return helper.make_graph(nodes, self._new_value().name, [], [output])

    def _new_value(self) -> "Value":
        self._n_names += 1
        return Value(self, f"sknbon/{self._n_names}")


def _operator(kind: str) -> Callable[["Value", Any], "Value"]:
    return lambda one, other: one.graph.op(kind, one, other)


class Value:
    """A tensor in a graph. ``a[b]`` gathers, and ``a.equals(b)`` compares."""

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph, self.name = graph, name

    __add__, __sub__, __mul__ = _operator("Add"), _operator("Sub"), _operator("Mul")
    __truediv__ = __floordiv__ = _operator("Div")
    __lt__, __gt__, equals = _operator("Less"), _operator("Greater"), _operator("Equal")
    __and__, __or__ = _operator("And"), _operator("Or")
    __getitem__ = _operator("GatherElements")
    at_most, at_least = _operator("Min"), _operator("Max")

    def __invert__(self) -> "Value":
        return self.op("Not")

    def op(self, kind: str, *more: Any, **attributes: Any) -> Any:
        """Add a node whose first input is this value."""
        return self.graph.op(kind, self, *more, **attributes)

    def cast(self, kind: int) -> "Value":
        """Return the values in another type."""
        return self.op("Cast", to=kind)

    def where(self, then: Any, otherwise: Any) -> "Value":
        """Choose by this mask."""
        return self.op("Where", then, otherwise)

    def keep(self, mask: "Value") -> "Value":
        """Return the values where a mask is true."""
        return self.op("Compress", mask)

    def cut(self, start: Any, stop: Any = (2**62,)) -> "Value":
        """Return some rows. Each bound is an array of one number."""
        return self.op("Slice", start, stop)

    def join(self, *more: Any, axis: int = 0) -> "Value":
        """Return these values and then `more`."""
        return self.op("Concat", *more, axis=axis)

    def shifted(self, by: int, fill: Any = 0) -> "Value":
        """Return the value `by` places before each, or after it if that is negative."""
        filler = self.graph.constant(np.full(abs(by), fill))
        return filler.join(self).cut([0], [-by]) if by > 0 else self.join(filler).cut([-by])

    def starts_run(self) -> "Value":
        """Tell where each run of equal numbers starts. None may be negative."""
        return ~self.equals(self.shifted(1, -1))

    def cumsum(self, exclusive: bool = False) -> "Value":
        """Return the running sums, of the values before each if `exclusive`."""
        return self.op("CumSum", 0, exclusive=int(exclusive))

    def sqrt(self) -> "Value":
        """Return float32 roots. Older runtimes round those by their place in the array."""
        return self.cast(DOUBLE).op("Sqrt").cast(FLOAT)

    def log(self) -> "Value":
        """Return float32 logarithms, whose rounding does not depend on their place either."""
        return self.cast(DOUBLE).op("Log").cast(FLOAT)

    def ranks(self) -> "Value":
        """Return for each place of this mask the number of the last true one, from 0."""
        return self.cast(INT).cumsum() - 1

    def sort(self) -> list["Value"]:
        """Return the values from the least up, and their places. Equal ones keep their order."""
        return self.op("TopK", self.size(), largest=0, n_outputs=2)

    def places(self) -> "Value":
        """Return where this mask is true."""
        return self.op("NonZero").reshape([-1])

    def size(self) -> "Value":
        """Return the number of rows, as an array of one."""
        return self.op("Shape", end=1)

    def arange(self) -> "Value":
        """Return the numbers from 0 up to this array's one number."""
        return self.graph.op("Range", 0, self.op("Squeeze"), 1)

    def reshape(self, shape: Any) -> "Value":
        """Return the values in another shape."""
        return self.op("Reshape", shape)

    def column(self) -> "Value":
        """Return a flat array as a column."""
        return self.op("Unsqueeze", [1])

    def add_up(
        self, places: "Value", size: "Value", dtype: Any = np.int64, reduction: str = "add"
    ) -> "Value":
        """Return `size` sums, or maxima from 0 up, of the values that go to each place."""
        zeros = size.op("ConstantOfShape", value=numpy_helper.from_array(np.zeros(1, dtype)))
        return zeros.op("ScatterElements", places, self, reduction=reduction)

    def bincount(self, size: "Value") -> "Value":
        """Return how often each of the numbers below `size` occurs."""
        return (self * 0 + 1).add_up(self, size)

    def look_up(self, keys: Iterable[int], values: Iterable[int], default: int = 0) -> "Value":
        """Map integers through a hash table."""
        keys, values = ([int(own) for own in items] for items in (keys, values))
        table = {"keys_int64s": keys or [-1], "values_int64s": values or [default]}
        return self.op("LabelEncoder", **table, default_int64=default)


def expand(starts: Value, lengths: Value) -> tuple[Value, Value]:
    """Return the places in some ranges, one after another, and the range that each is from."""
    ends, total = lengths.cumsum(), lengths.op("ReduceSum")
    owners = ends.bincount(total + 1).cut([0], [-1]).cumsum()
    return total.arange() + (starts - ends + lengths)[owners], owners


def interleave(values: Sequence[Value]) -> Value:
    """Return the first of each array, then the second of each, and so on."""
    if len(values) == 1:
        return values[0]
    return values[0].column().join(*(own.column() for own in values[1:]), axis=1).reshape([-1])
