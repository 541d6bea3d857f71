"""Sorting strings, which no runtime does."""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.composites.sortedness import stable_order
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.spans import Spans

_WIDTH = 3  # bytes in one int32 key; each has 257 values, since a string's end sorts before any byte


def bytewise_order(text: Spans) -> Value:
    """The positions that sort the strings stably: a radix sort, from their last bytes to their first."""
    data, count = v.append(text.data, 0), p.dim(text.lengths, 0)

    def by_the_bytes_before(stop: Value, order: Value) -> list[Value]:
        picked, keys = text.take(p.checked_indices(order, count, "a position")), v.int32(0)
        for offset in range(-_WIDTH, 0):
            at = p.maximum(stop + offset, 0)
            byte = p.gather(data, picked.begins + p.minimum(at, picked.lengths))
            keys = keys * 257 + p.where(at < picked.lengths, byte + 1, 0)
        return [stop > _WIDTH, stop - _WIDTH, p.reshape(p.gather(order, stable_order(keys)), [count])]

    stop = (p.largest(text.lengths, 0) + (_WIDTH - 1)) // _WIDTH * _WIDTH
    _, order = v.repeat(stop > 0, [stop, p.arange(count)], by_the_bytes_before)
    return p.checked_indices(order, count, "a position")
