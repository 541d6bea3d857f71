"""OpenVINO's stable TopK takes n * k steps, and its quick one leaves equal values in any order.

So the quick one runs first, and its answer is put right if it shows a tie.

Needed for: OpenVINO 2026.5
Test: tests/runtime_faults/test_arrays.py::test_openvino_shuffles_ties_unless_its_sort_is_the_slow_one
"""

from __future__ import annotations

import math

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import as_written, emit_many, primitive
from graphferry.ir.dtypes import INT32, INTEGERS, UINT32
from graphferry.ir.primitives.ordering import along_last_axis, top_k, top_specs
from graphferry.targets.common.workarounds import works_around
from graphferry.targets.openvino.legalize.int64_emulation import GREATEST, LEAST

_SHORT_ROW, _FEW = 64, 2  # up to either, the stable TopK is as quick


@primitive(indexes=slice(1, 2), finds=slice(1, 2))
def unstable_top_k(x: Value, k: Value) -> list[Value]:
    return emit_many(unstable_top_k, [x, k], top_specs(x, k))


@works_around(top_k)
def stable_top_k(x: Value, k: Value) -> list[Value] | None:
    if x.dtype in INTEGERS and x.dtype != INT32:
        flip = LEAST if x.dtype == UINT32 else 0
        values, positions = top_k(p.cast(x, INT32) ^ flip if flip else p.cast(x, INT32), k)
        return [p.cast(values ^ flip if flip else values, x.dtype), positions]
    length = p.dim(x, -1)
    if length.bounds[1] <= _SHORT_ROW or k.bounds[1] <= _FEW:
        if k.bounds[0] > 0 or not isinstance(x.dims[-1], int):
            return None
        # A k of 0 is rejected where the shape is static.
        with as_written():
            return [_columns(each, 0, k) for each in top_k(x, p.maximum(k, 1))]
    # One more shows a tie between the last that is taken and the first that is not.
    values, positions = unstable_top_k(x, p.minimum(k + 1, length))
    tied = p.any_(p.equal(_columns(values, 1, p.END), _columns(values, 0, -1))) & (k > 0)
    shape = p.vector([p.dims(x, 0, -1), k])
    values, quick = (p.reshape(_columns(each, 0, k), shape) for each in (values, positions))

    def settled() -> list[Value]:
        chosen = _chosen(x, _columns(values, -1, p.END), k)
        order = along_last_axis(chosen, _stable_order(along_last_axis(x, chosen), k))
        return [along_last_axis(x, order), order]

    return [p.reshape(each, shape) for each in p.cond(tied, settled, lambda: [values, quick])]


def _columns(x: Value, start: Value | int, stop: Value | int) -> Value:
    return p.slice_(x, [start], [stop], axes=[-1])


def _chosen(x: Value, least: Value, k: Value) -> Value:
    """The positions of the elements above `least`, and then of the first that equal it; both ascending."""
    length = p.cast(p.dim(x, -1), INT32)
    earliness = -p.arange(length)
    return unstable_top_k(p.where(x > least, earliness + length, p.where(p.equal(x, least), earliness, LEAST)), k)[1]


def _stable_order(x: Value, count: Value) -> Value:
    """Sort whole rows. The rank of each value and its position make a key that has no ties."""
    if count.bounds[1] <= _SHORT_ROW:
        with as_written():
            return top_k(x, count)[1]
    values, order = unstable_top_k(x, count)
    earlier = p.concat(_columns(values, 0, 1), _columns(values, 0, -1), axis=-1)
    ranks = p.cumsum(p.cast(p.not_equal(values, earlier), INT32), axis=-1)
    width = p.cast(count, INT32)
    base = p.constant(GREATEST, INT32) // p.maximum(width, 1)

    def by_digit(order: Value, ranks: Value, positions: Value) -> list[Value]:
        moves = unstable_top_k(-(ranks % base * width + positions), count)[1]
        return [p.reshape_like(along_last_axis(each, moves), x) for each in (order, ranks // base)]

    def iteration(order: Value, ranks: Value) -> list[Value]:
        order, ranks = by_digit(order, ranks, p.arange(width))
        return [p.any_(ranks > 0), order, ranks]

    # In a long row the key outgrows 32 bits, so the rank is sorted a digit at a time, the lowest first.
    order, ranks = by_digit(order, ranks, p.cast(order, INT32))
    return order if count.bounds[1] <= math.isqrt(GREATEST) else p.loop(p.any_(ranks > 0), [order, ranks], iteration)[0]
