"""The keys of `_linear.keys`, in int64, whose products wrap around as those of uint64 do."""

import numpy as np
from onnx import TensorProto

from sknbon._linear.keys import FACTOR, POSITION_STEP, SHIFT
from sknbon.export._graph import INT, Value


def mix(value: Value) -> Value:
    """Stir the bits."""
    value = value * FACTOR.view(np.int64)
    high = value.cast(TensorProto.UINT64).op("BitShift", SHIFT, direction="RIGHT").cast(INT)
    return value.op("BitwiseXor", high)


def hash_characters(points: Value, positions: Value) -> Value:
    """Return what each adds to its symbol's sum. The first one has position 1."""
    return mix(mix(positions * int(POSITION_STEP) + points))


def finish_symbols(totals: Value) -> Value:
    """Return the symbols' hashes, given those sums."""
    return totals + mix(mix(totals))
