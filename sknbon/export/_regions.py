"""Lay a batch's tokens in one line, and a CNN's regions over them."""

import numpy as np

from sknbon.export._fields import Field
from sknbon.export._graph import DOUBLE, INT, Value, tensor_type


class Line:
    """Each text has a gap of empty places before it, and the last has one after it too."""

    def __init__(self, field: Field, gap: int) -> None:
        rows, lengths = field.words.rows, field.n_tokens
        firsts = (lengths + gap).cumsum(exclusive=True)
        self.size = (lengths + gap).op("ReduceSum") + gap
        self.places = rows.size().arange() + (rows + 1) * gap  # of the tokens
        self.rows = firsts.bincount(self.size).cumsum() - 1  # of the places
        self._positions = self.size.arange() - (firsts + gap)[self.rows]  # in their texts
        self._is_before_end = self._positions < lengths[self.rows]
        self.is_token = self._is_before_end & (self._positions > -1)

    def spread(self, by_token: Value) -> Value:
        """Return an integer for each place, with 0 in the gaps."""
        return by_token.add_up(self.places, self.size)

    def place_regions(self, size: int, stride: int, is_known: Value | None) -> Value:
        """Do as `place_regions` does. With `is_known`, for each place, the stride is variable."""
        from_first = self._positions + (size - 1)
        can_start = self._is_before_end & (from_first > -1)
        if is_known is None:
            return (can_start & from_first.op("Mod", stride).equals(0)).places()
        is_entering = is_known.shifted(1 - size, False) if size > 1 else is_known
        has_changed = is_known.shifted(1, False) | is_entering
        if stride == 1:
            return (can_start & (has_changed | from_first.equals(0))).places()

        places = self.size.arange()
        next_change = has_changed.places().join(self.size)[has_changed.cast(INT).cumsum()]
        later = next_change.at_least(places + stride).at_most(self.size - 1)
        later = (can_start[later] & self.rows[later].equals(self.rows)).where(later, places)
        return self._follow(later, (can_start & from_first.equals(0)).cast(INT)).places()

    def _follow(self, later: Value, is_reached: Value) -> Value:
        """Tell which places are reached from some, by doubling the jumps to the `later` ones."""

        def double(_: Value, jumps: Value, reached: Value) -> list[Value]:
            return [jumps[jumps], (reached + reached.add_up(jumps, self.size)).at_most(1)]

        n_steps = (self.size.cast(DOUBLE).op("Log") / np.log(2)).cast(INT) + 1
        carried = [(own, tensor_type(INT)) for own in (later, is_reached)]
        return later.graph.loop(n_steps, double, carried, [])[1] > 0
