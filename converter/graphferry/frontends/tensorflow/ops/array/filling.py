"""Ops that make a tensor by filling, counting or repeating."""

from __future__ import annotations

from graphferry.frontends.registry import Effect, Role
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.oplib.arguments import once, scalar, sizes
from graphferry.oplib.filling import checked_tile, one_hot, range_


@translates("Fill", takes={"dims": Role.SIZE})
def fill(dims: Value, value: Value) -> Value:
    return p.full(sizes(dims, "dims"), scalar(value, "the value"))


@translates("ZerosLike", effect=Effect.MEASURES)
def zeros_like(x: object) -> object:
    if isinstance(x, Value):
        return p.zeros(p.shape_of(x), x.dtype)
    from graphferry.frontends.tensorflow.ops.control_flow.list_passing import contents  # which few models need

    return contents(x).zeroed()


@translates("OnesLike", effect=Effect.MEASURES)
def ones_like(x: Value) -> Value:
    return p.full(p.shape_of(x), 1, x.dtype)


translates("Tile", takes={"multiples": Role.SIZE})(checked_tile)
translates("Range", takes={"start": Role.SIZE, "limit": Role.SIZE, "delta": Role.SIZE})(range_)


@translates("LinSpace", takes={"num": Role.SIZE})
def lin_space(start: Value, stop: Value, num: Value) -> Value:
    start, stop, count = scalar(start, "start"), scalar(stop, "stop"), p.as_size(scalar(num, "num"))
    position, final = p.arange(once(count, p.check(count > 0, "num is not positive"))), p.maximum(count - 1, 1)
    inner = start + (stop - start) / p.cast(final, start.dtype) * p.cast(position, start.dtype)
    return p.where(p.equal(position, final), stop, p.where(p.equal(position, 0), start, inner))


translates("OneHot", takes={"indices": Role.CLASS, "depth": Role.SIZE})(one_hot)
