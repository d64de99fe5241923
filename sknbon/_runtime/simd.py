"""A value of 16 float32 lanes for kernels, which LLVM lowers for any processor.

LLVM's own vectorizer does much worse on loops that carry several sums at once.
These functions exist in compiled code only, and never check bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16

_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)

# mypy would take the typing context for an argument that callers must pass.
_intrinsic: Callable[[Any], Callable[..., Any]] = intrinsic


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="sknbon_float32x16")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_lanes = _Lanes()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Point at ``table[row, column]``, given as the first three arguments."""
    table_type = signature.args[0]
    table = context.make_array(table_type)(context, builder, arguments[0])
    index = [context.cast(builder, arguments[i], signature.args[i], types.intp) for i in (1, 2)]
    pointer = cgutils.get_item_pointer(context, builder, table_type, table, index)
    return builder.bitcast(pointer, _VECTOR.as_pointer())


def _call(builder: Any, name: str, result: Any, arguments: Any) -> Any:
    function_type = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, function_type, name)
    return builder.call(function, arguments)


def _shuffle(builder: Any, vector: Any, lanes: Any) -> Any:
    mask = ir.Constant(ir.VectorType(_INT, len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, vector, mask)


@_intrinsic
def load(typing: Any, table: Any, row: Any, column: Any) -> Any:
    """Return ``table[row, column : column + LANES]``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _lanes(table, row, column), generate


@_intrinsic
def store(typing: Any, table: Any, row: Any, column: Any, value: Any) -> Any:
    """Set ``table[row, column : column + LANES]``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

    return types.void(table, row, column, _lanes), generate


@_intrinsic
def prefetch(typing: Any, table: Any, row: Any, column: Any) -> Any:
    """Start moving the cache line of ``table[row, column]`` toward the processor."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        address = builder.bitcast(address, cgutils.voidptr_t)
        read, locality, data = _INT(0), _INT(3), _INT(1)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, read, locality, data])

    return types.void(table, row, column), generate


@_intrinsic
def splat(typing: Any, value: Any) -> Any:
    """Return `value` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), arguments[0], _INT(0))
        return _shuffle(builder, first, [0] * LANES)

    return _lanes(types.float32), generate


@_intrinsic
def add(typing: Any, a: Any, b: Any) -> Any:
    """Return ``a + b``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments)

    return _lanes(_lanes, _lanes), generate


@_intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """Return ``a * b + c``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.v{LANES}f32", _VECTOR, arguments)

    return _lanes(_lanes, _lanes, _lanes), generate


@_intrinsic
def total(typing: Any, value: Any) -> Any:
    """Return the sum of the lanes, added in the same order on every processor."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, width = arguments[0], LANES
        while width > 1:
            low = _shuffle(builder, vector, range(width // 2))
            high = _shuffle(builder, vector, range(width // 2, width))
            vector, width = builder.fadd(low, high), width // 2
        return builder.extract_element(vector, _INT(0))

    return types.float32(_lanes), generate
