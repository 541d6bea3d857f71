"""Ops that read a shape, or change it and keep the elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphferry.frontends.registry import Effect, Role
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.composites.formulas import conj
from graphferry.ir.dtypes import INT32, DType
from graphferry.oplib.arguments import once
from graphferry.oplib.reshaping import (
    aligned_shapes,
    broadcast_args,
    broadcast_to,
    expand_dims,
    reshape,
    squeeze,
    transpose,
)
from graphferry.support.errors import InvalidGraphError


@translates("Shape", effect=Effect.MEASURES)
def shape(x: Any, *, out_type: DType) -> Value:
    if not isinstance(x, Value):
        from graphferry.frontends.tensorflow.ops.control_flow.ragged_lists import RaggedList  # which few models need

        if isinstance(x, RaggedList):
            return p.cast(p.vector([x.length]), out_type)
    return p.cast(p.shape_of(x), out_type)


@translates("ShapeN", effect=Effect.MEASURES)
def shape_n(tensors: list[Value], *, out_type: DType) -> list[Value]:
    return [shape(x, out_type=out_type) for x in tensors]


@translates("Size", effect=Effect.MEASURES)
def size(x: Value, *, out_type: DType) -> Value:
    return p.cast(p.size(x), out_type)


@translates("Rank", effect=Effect.MEASURES)
def rank(x: Value) -> Value:
    return p.cast(p.rank(x), INT32)


translates("Reshape", takes={"shape": Role.SIZE})(reshape)
translates("ExpandDims")(expand_dims)
translates("Squeeze")(squeeze)


@translates("ConjugateTranspose")
def conjugate_transpose(x: Value, perm: Value) -> Value:
    return conj(transpose(x, perm))


translates("Transpose")(transpose)


@translates("EnsureShape")
def ensure_shape(x: Value, *, shape: Sequence[int | None] | None) -> Value:
    if shape is None:
        return x
    if not shapes.compatible(x.shape, shape):
        raise InvalidGraphError(f"{x} does not have the shape {shapes.describe(shape)}.")
    cause = f"the tensor does not have the shape {shapes.describe(shape)}"
    have = p.shape_of(x)
    if x.shape is None:
        have = p.reshape(p.after(have, p.check(p.equal(p.rank(x), len(shape)), cause)), [len(shape)])
    wanted = p.vector([p.gather(have, axis) if dim is None else dim for axis, dim in enumerate(shape)])
    return p.reshape(x, once(wanted, p.check_shape(have, wanted, cause)))


translates("BroadcastTo", takes={"shape": Role.SIZE})(broadcast_to)
translates("BroadcastArgs")(broadcast_args)


@translates("BroadcastGradientArgs")
def broadcast_gradient_args(first: Value, second: Value) -> list[Value]:
    """For each shape, its axes of size 1; but none at all when the shapes are the same."""
    a, b = aligned_shapes(first, second)
    differ = ~(p.equal(p.dim(first, 0), p.dim(second, 0)) & p.all_(p.equal(a, b)))
    return [p.cast(p.nonzero(p.equal(padded, 1) & differ), first.dtype) for padded in (a, b)]
