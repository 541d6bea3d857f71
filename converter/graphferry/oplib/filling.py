"""Make a tensor by counting or repeating."""

from __future__ import annotations

from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, INT32, INT64, STRING
from graphferry.ir.primitives.functions import abs_
from graphferry.ir.primitives.layout import as_dims
from graphferry.ir.primitives.rearranging import tile
from graphferry.oplib.arguments import is_number, once, scalar, sizes
from graphferry.support.errors import InvalidGraphError


def checked_tile(x: Value, multiples: Value) -> Value:
    counts = sizes(multiples, "multiples")
    counts = once(counts, p.check(p.equal(p.dim(counts, 0), p.rank(x)), "there is not one multiple for each axis"))
    known = as_dims(counts)
    if x.shape is not None and known is not None and all(1 in pair for pair in zip(x.shape, known, strict=True)):
        # Only axes of size 1 grow, and a broadcast is what the runtimes optimise best.
        return p.broadcast_to(x, [p.dim(x, i) if count == 1 else p.gather(counts, i) for i, count in enumerate(known)])
    return tile(x, counts)


def range_(start: Value, limit: Value, delta: Value) -> Value:
    start, limit, delta = scalar(start, "start"), scalar(limit, "limit"), scalar(delta, "delta")
    token = p.check(p.not_equal(delta, 0), "delta is 0")
    towards = ((delta <= 0) | (start <= limit)) & ((delta >= 0) | (start >= limit))
    token += p.check(towards, "delta leads away from the limit")
    if start.dtype in dtypes.FLOATS:
        steps = -p.floor(-((limit - start) / delta))
        count = p.after(p.cast(p.cast(steps, FLOAT32) if steps.dtype.itemsize < 4 else steps, INT64), token)
        return p.cast(p.arange(count), start.dtype) * delta + start
    if is_number(start, 0) and is_number(delta, 1):
        return p.arange(limit)
    if is_number(delta, 1):
        count = p.as_size(p.maximum(limit, start)) - p.as_size(start)
    else:
        shortfall = p.as_size(p.minimum(start, limit)) - p.as_size(p.maximum(start, limit))
        count = -(shortfall // p.maximum(abs_(p.as_size(delta)), 1))
    return p.cast(p.arange(count), start.dtype) * delta + start


def one_hot(indices: Value, depth: Value, on_value: Value, off_value: Value, *, axis: int) -> Value:
    """An index that is out of range gives a row that is all off."""
    if axis < -1:
        raise InvalidGraphError(f"axis is {axis}, but OneHot takes none below -1.")
    on, off = scalar(on_value, "on_value"), scalar(off_value, "off_value")
    count = scalar(depth, "depth")
    indices = indices if indices.dtype == INT64 else p.cast(indices, INT32)
    classes = p.cast(p.arange(once(count, p.check(count >= 0, "depth is negative"))), indices.dtype)
    if axis >= 0:
        classes = p.unsqueeze(classes, axes=range(1, indices.rank - axis + 1))
    is_on = p.equal(p.unsqueeze(indices, axes=[axis]), classes)
    if on.dtype != STRING and is_number(on, 1) and off.const is not None and not any(off.const.tobytes()):
        return p.cast(is_on, on.dtype)
    return p.where(is_on, on, off)
