"""Running products, and integer reductions built on scans, which never pass through a float."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

from graphferry.ir.composites.arrays import as_size, dim, dims, full, product, rank, reshape_like, wrap_negative
from graphferry.ir.graph import Value
from graphferry.ir.primitives.control import loop
from graphferry.ir.primitives.elementwise import mul
from graphferry.ir.primitives.indexing import gather
from graphferry.ir.primitives.layout import END, concat, reshape, shape_of, slice_, squeeze
from graphferry.ir.primitives.reductions import cumsum, identity_of


def around(x: Value, axis: Value) -> Value:
    """As [outer, n, inner], for an axis that counts from the start. This works for unknown ranks."""
    return reshape(x, [product(dims(x, 0, axis)), gather(shape_of(x), axis), product(dims(x, axis + 1))])


def scan(x: Value, combine: Callable[[Value, Value], Value], neutral: float, *, axis: int) -> Value:
    """Inclusive running results, in steps that each double the run of elements taken in."""
    rows = around(x, wrap_negative(as_size(axis), rank(x)))
    length = dim(rows, 1)

    def step(span: Value, partial: Value) -> list[Value]:
        filler, doubled = full([dim(rows, 0), span, dim(rows, 2)], neutral, x.dtype), span + span
        earlier = concat(filler, slice_(partial, [0], [length - span], axes=[1]), axis=1)
        return [doubled < length, doubled, combine(partial, reshape_like(earlier, partial))]

    more, span = length > 1, as_size(1)
    while more.const is not None and more.const:
        more, span, rows = step(span, rows)
    return reshape_like(loop(more, [span, rows], step)[1], x)


def cumprod(x: Value, *, axis: int) -> Value:
    return scan(x, mul, 1, axis=axis)


def prepend(x: Value, fill: float, *, axis: int) -> Value:
    """With one more slice at the start of the axis."""
    later = [] if axis == -1 else [dims(x, axis + 1)]
    return concat(full([dims(x, 0, axis), 1, *later], fill, x.dtype), x, axis=axis)


def reduce_by_scan(x: Value, *, kind: Literal["sum", "prod"], axes: Sequence[int], keepdims: bool) -> Value:
    running = cumsum if kind == "sum" else cumprod
    for axis in axes:
        if dim(x, axis).bounds[0] < 1:
            x = prepend(x, identity_of(kind, x.dtype), axis=axis)
        x = slice_(running(x, axis=axis), [-1], [END], axes=[axis])
    return x if keepdims else squeeze(x, axes=axes)
